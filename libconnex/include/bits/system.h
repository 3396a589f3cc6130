/* What the portable library asks of a port, and the lock built on it.
 *
 * A port's <bits/port.h> supplies __THREADS, __thread_index, __swap_if, __pause and __host_request;
 * its sources supply the functions declared here. */
#ifndef _BITS_SYSTEM_H
#define _BITS_SYSTEM_H

#include <bits/port.h>
#include <bits/size.h>

/* Host calls have the numbers of Linux on RISC-V, and fail with a negated errno. */
enum {
    __UNLINKAT = 35,
    __OPENAT = 56,
    __CLOSE = 57,
    __LLSEEK = 62,
    __READ = 63,
    __WRITE = 64,
    __BRK = 214,
    __RENAMEAT2 = 276,
    __CLOCK_GETTIME = 403,
    __CURRENT_FOLDER = -100,
};
#define __host_call(...) __host_request((long[7]){__VA_ARGS__})

/* Turns a host call's failure into errno and -1. */
long __checked(long result);

long __read(int descriptor, void *data, size_t size);
long __write(int descriptor, const void *data, size_t size);

/* Extends the heap, contiguously, and returns the new part or null. */
void *__grow_heap(size_t size);

/* Reports a broken rule of the runtime on standard error and exits with status 125. */
_Noreturn void __fatal(const char *message);

/* Takes a spin lock, unless this hardware thread holds it already, so that neither a nested call
 * nor an interrupt handler can deadlock. The result is for __unlock. */
static inline unsigned __lock(volatile unsigned *lock) {
    if (__THREADS == 1) return 0;
    unsigned self = __thread_index() + 1, holder;
    do holder = __swap_if(lock, 0, self);
    while (holder && holder != self);
    return holder;
}

static inline void __unlock(volatile unsigned *lock, unsigned previous) {
    __asm__ volatile("" ::: "memory");
    if (__THREADS > 1) *lock = previous;
}

#endif
