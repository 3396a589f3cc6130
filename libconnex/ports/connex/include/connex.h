/* The controller's services: the cycle counter, threads, locks and interrupts. */
#ifndef _CONNEX_H
#define _CONNEX_H

#include <bits/port.h>
#include <stdint.h>

#define CONNEX_THREADS __MACHINE_THREADS__

/* Cycles since reset. No memory access or call moves across it. */
static inline uint64_t connex_cycles(void) {
    uint32_t __high, __low, __again;
    do __asm__ volatile("mcr %0,3\n\tmcr %1,2\n\tmcr %2,3" : "=r"(__high), "=r"(__low), "=r"(__again) : : "memory");
    while (__builtin_expect(__high != __again, 0));
    return (uint64_t)__high << 32 | __low;
}

/* Instructions that this hardware thread has issued, modulo 2^32. */
static inline uint32_t connex_instructions(void) {
    uint32_t __count;
    __asm__ volatile("mcr %0,4" : "=r"(__count) : : "memory");
    return __count;
}

/* The hardware thread that is running, from 0. */
static inline int connex_thread(void) { return (int)__thread_index(); }

/* Holds off timer interrupts on this thread. The result is for connex_restore_interrupts. */
static inline int connex_disable_interrupts(void) {
    int __were_disabled;
    __asm__ volatile("mcr %0,1\n\tmrc R0,R0,0x11" : "=r"(__were_disabled) : : "memory");
    return __were_disabled;
}

static inline void connex_restore_interrupts(int __were_disabled) {
    if (!__were_disabled) __asm__ volatile("mrc R0,R0,0x10" : : : "memory");
}

/* Calls `handler` once every `ticks` ticks, on whichever thread takes the interrupt. */
#define CONNEX_CYCLES_PER_TICK __MACHINE_TIMER_PERIOD__
void connex_start_timer(uint32_t __ticks, void (*__handler)(void));
void connex_stop_timer(void);

/* connex_interrupt makes hardware thread `receiver`, running or stopped, call the handler. It
 * returns 0, or -1 when the machine has no such thread. */
void connex_on_interrupt(void (*__handler)(int __sender, uint32_t __message));
int connex_interrupt(int __receiver, uint32_t __message);

/* Atomically stores the variable `value` at `address` if the word there equals `expected`.
 * Either way, `value` receives the old word. */
#define compareAndSwap(address, expected, value) \
    ((value) = (__typeof__(value))__swap_if(address, (unsigned)(expected), (unsigned)(value)))

/* A number that is never 0 and that no other live thread has. */
int getSWThreadId(void);

/* A recursive mutex, free when zeroed. The functions return 0 on success. */
struct mutex {
    volatile int threadId;
    int lockCount;
};
int mutex_init(struct mutex *);
int mutex_lock(struct mutex *);
int mutex_trylock(struct mutex *);
int mutex_unlock(struct mutex *);

#endif
