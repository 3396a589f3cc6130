/* The side of <bits/system.h> for single-threaded RV32IM under Linux. */
#ifndef _BITS_PORT_H
#define _BITS_PORT_H

#define __THREADS 1

static inline unsigned __thread_index(void) { return 0; }

static inline unsigned __swap_if(volatile void *word, unsigned expected, unsigned desired) {
    unsigned old = *(volatile unsigned *)word;
    if (old == expected) *(volatile unsigned *)word = desired;
    return old;
}

static inline void __pause(void) {}

long __host_request(long *request);

#endif
