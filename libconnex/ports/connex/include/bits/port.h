/* Connex's side of <bits/system.h>. */
#ifndef _BITS_PORT_H
#define _BITS_PORT_H

#define __THREADS __MACHINE_THREADS__

#define __SERIAL ((volatile unsigned *)0x24000000)
#define __TIMER ((volatile unsigned *)0x2A000000)
#define __HOST ((volatile unsigned *)0x2B000000)

static inline unsigned __thread_index(void) {
    unsigned index;
    __asm__("ldix %0" : "=r"(index));
    return index;
}

/* Atomically stores `desired` if the word holds `expected`, and returns what it held. */
static inline unsigned __swap_if(volatile void *word, unsigned expected, unsigned desired) {
    __asm__ volatile("cas %0,%1,%2" : "+r"(desired) : "r"(word), "r"(expected) : "memory");
    return desired;
}

/* For a wait loop. A division holds this thread for some time and leaves its issue slots to the others. */
static inline void __pause(void) {
    int dividend = 1, divisor = 1;
    __asm__ volatile("" : "+r"(dividend), "+r"(divisor));
    __asm__ volatile("" : : "r"(dividend / divisor) : "memory");
}

/* The result of every host call where no host answers, as on the bare machine. */
#define __NO_HOST (-1)

/* `request` is a host call's number and its six arguments. */
static inline long __host_request(long *request) {
    __asm__ volatile("iwr %0,%1,4" : : "r"(__HOST), "r"(request) : "memory");
    return request[0];
}

#endif
