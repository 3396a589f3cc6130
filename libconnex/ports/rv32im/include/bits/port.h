/* The side of <bits/system.h> for single-threaded RV32IM under Linux. */
#ifndef _BITS_PORT_H
#define _BITS_PORT_H

#define __THREADS 1

static inline unsigned __thread_index(void) { return 0; }

static inline unsigned __swap_if(volatile void *__word, unsigned __expected, unsigned __desired) {
    unsigned __old = *(volatile unsigned *)__word;
    if (__old == __expected) *(volatile unsigned *)__word = __desired;
    return __old;
}

static inline void __pause(void) {}

long __host_request(long *__request);

#endif
