/* The inside of a thread, and what the scheduler asks of a port. */
#ifndef _BITS_THREAD_H
#define _BITS_THREAD_H

#include <bits/system.h>
#include <setjmp.h>
#include <threads.h>

enum { KEYS = 64 };

struct __thread_record {
    thrd_start_t start;
    void *argument;
    int id, result;
    /* Set once by whichever comes first of its end and its detaching. */
    volatile unsigned released;
    /* From a thread-local variable's own address to this thread's copy. */
    unsigned locals_offset;
    /* A value belongs to its key only while their generations agree. */
    struct { void *value; unsigned generation; } keys[KEYS];
    struct __thread_record *next_waiting;
    jmp_buf exit;
};

/* Set by the first tss_create: runs the destructors of a thread that is ending. */
extern void (*__end_keys)(void);

/* The lines of local memory that a vector stack may use. It grows down from `top`. */
struct vector_stack {
    unsigned top, limit;
};

/* What is left of the caller's vector stack. */
struct vector_stack __free_vector_stack(void);
void __limit_vector_stack(unsigned limit);
int __is_in_interrupt(void);

/* Calls `entry`, which never returns, on other stacks and with every cell active. */
_Noreturn void __call_on_stacks(void (*entry)(void), void *stack_top, unsigned vector_top);

/* Waits for an idle hardware thread, and reserves it. Gives 0 if they are lent to a loop that may itself be waiting. */
unsigned __claim_hardware_thread(void);
/* Has a reserved thread call `entry` on its own stack. It is idle again when that returns. */
void __launch(unsigned index, void (*entry)(void), unsigned vector_top);

#endif
