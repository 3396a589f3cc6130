/* provides: __claim_hardware_thread __launch __free_vector_stack __limit_vector_stack __is_in_interrupt */
/* Connex's side of <bits/thread.h>. */
#include <bits/mailbox.h>
#include <bits/thread.h>
#include <connex.h>

/* A job record, as start.s and launch.s read it. */
static struct launch {
    _Alignas(16) void (*enter)(void);
    void (*serve)(struct launch *);
    unsigned vector_top;
    void (*entry)(void);
} launches[__THREADS];

void __enter_thread(void);

struct vector_stack __free_vector_stack(void) {
    unsigned top;
    __asm__ volatile("move %0,R10" : "=r"(top));
    return (struct vector_stack){top, __vector_stack_limit[__thread_index()]};
}

void __limit_vector_stack(unsigned limit) { __vector_stack_limit[__thread_index()] = limit; }
int __is_in_interrupt(void) { return __in_interrupt[__thread_index()] != 0; }

unsigned __claim_hardware_thread(void) {
    for (;; __pause()) {
        unsigned busy = __threads_busy, index = 1;
        while (busy >> index & 1) index++;
        if (index < __THREADS && __swap_if(&__threads_busy, busy, busy | 1 << index) == busy) return index;
        if (index == __THREADS && __loops_with_calls) return 0;
    }
}

/* Once the thread counts as idle a new job may take it over, so nothing else can be left to do. */
static void serve(struct launch *launch) {
    launch->entry();
    connex_disable_interrupts();
    __atomic_fetch_and(&__threads_busy, ~(1u << __thread_index()), __ATOMIC_SEQ_CST);
    __thread_stop();
}

void __launch(unsigned index, void (*entry)(void), unsigned vector_top) {
    launches[index] = (struct launch){__enter_thread, serve, vector_top, entry};
    call_thread(index, (unsigned)&launches[index], 0);
}
