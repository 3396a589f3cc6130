/* provides: __transfer_in __transfer_out __transfer_wait */
/* Transfers between main and local memory, from any thread.
 *
 * The engine's registers are shared and cannot be read back, hence the lock. Its queue cannot be
 * inspected either, so each thread waits for its own after starting its share. */
#include <bits/system.h>

enum { MAIN_ADDRESS, CELL_STRIDE, LINE_STRIDE, LOCAL_ADDRESS, LINE_COUNT };
enum { TO_MAIN = 0x40000000, QUEUE_SHARE = __MACHINE_TRANSFER_QUEUE__ / __THREADS };

extern volatile unsigned __engine_lock, __in_interrupt[];
extern unsigned __transfers_started[];

void __transfer_wait(void) {
    __asm__ volatile("vwait" : : : "memory");
    __transfers_started[__thread_index()] = 0;
}

static inline void start(unsigned local, unsigned command, const void *main, int cell_stride, int line_stride) {
    unsigned thread = __thread_index();
    if (__transfers_started[thread] >= QUEUE_SHARE) __transfer_wait();
    __transfers_started[thread]++;
    while (__builtin_expect(__swap_if(&__engine_lock, 0, 1), 0))
        if (__in_interrupt[thread]) __fatal("an interrupt handler started a transfer\n");
    __ENGINE[MAIN_ADDRESS] = (unsigned)main;
    __ENGINE[CELL_STRIDE] = cell_stride;
    __ENGINE[LINE_STRIDE] = line_stride;
    __ENGINE[LOCAL_ADDRESS] = local;
    __ENGINE[LINE_COUNT] = command;
    __engine_lock = 0;
}

void __transfer_in(unsigned local, int count, const void *main, int cell_stride, int line_stride) {
    if (count > 0) start(local, count, main, cell_stride, line_stride);
}

void __transfer_out(unsigned local, int count, void *main, int cell_stride, int line_stride) {
    if (count > 0) start(local, count | TO_MAIN, main, cell_stride, line_stride);
}
