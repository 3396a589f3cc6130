/* Calls from one hardware thread to another, in the form that start.s receives them. */
#ifndef _BITS_MAILBOX_H
#define _BITS_MAILBOX_H

#include <bits/start.h>
#include <connex.h>

/* Whether the last call that this thread made has yet to be taken. */
static inline int is_calling(void) {
    unsigned low[4];
    __asm__ volatile("rirlo %0,0\n\trirlo %1,1\n\trirlo %2,2\n\trirlo %3,3"
                     : "=r"(low[0]), "=r"(low[1]), "=r"(low[2]), "=r"(low[3]));
    return low[__thread_index()] & CALLING;
}

/* A mailbox holds one call, so this waits for the one before. It waits for its own too, except in a
 * handler, which might be what keeps the call from being taken. */
static inline void call_thread(unsigned index, unsigned low, unsigned high) {
    int interrupts = connex_disable_interrupts();
    while (is_calling()) __pause();
    __asm__ volatile("swi %0,%1" : : "r"(low | CALLING | index), "r"(high) : "memory");
    connex_restore_interrupts(interrupts);
    while (!__in_interrupt[__thread_index()] && is_calling()) __pause();
}

#endif
