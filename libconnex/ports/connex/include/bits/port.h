/* Connex's side of <bits/system.h>. */
#ifndef _BITS_PORT_H
#define _BITS_PORT_H

#define __THREADS __MACHINE_THREADS__

#define __SERIAL ((volatile unsigned *)0x24000000)
#define __TIMER ((volatile unsigned *)0x2A000000)
#define __HOST ((volatile unsigned *)0x2B000000)

static inline unsigned __thread_index(void) {
    unsigned __index;
    __asm__("ldix %0" : "=r"(__index));
    return __index;
}

/* Atomically stores `desired` if the word holds `expected`, and returns what it held. */
static inline unsigned __swap_if(volatile void *__word, unsigned __expected, unsigned __desired) {
    __asm__ volatile("cas %0,%1,%2" : "+r"(__desired) : "r"(__word), "r"(__expected) : "memory");
    return __desired;
}

/* For a wait loop. A division holds this thread for some time and leaves its issue slots to the others. */
static inline void __pause(void) {
    int __dividend = 1, __divisor = 1;
    __asm__ volatile("" : "+r"(__dividend), "+r"(__divisor));
    __asm__ volatile("" : : "r"(__dividend / __divisor) : "memory");
}

/* The result of every host call where no host answers, as on the bare machine. */
#define __NO_HOST (-1)

/* `request` is a host call's number and its six arguments. */
static inline long __host_request(long *__request) {
    __asm__ volatile("iwr %0,%1,4" : : "r"(__HOST), "r"(__request) : "memory");
    return __request[0];
}

#endif
