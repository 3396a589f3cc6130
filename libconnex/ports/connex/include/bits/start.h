/* What start.s defines for the rest of the port. The arrays have a word for each hardware thread. */
#ifndef _BITS_START_H
#define _BITS_START_H

/* A mailbox's low word holds the called thread's number, these flags, and perhaps a job record's address. */
enum { CALLING = 4, IS_MESSAGE = 8 };

/* A bit for each hardware thread that has work. */
extern volatile unsigned __threads_busy;
/* How many loops are running whose bodies make calls, and so may wait for any thread. */
extern volatile unsigned __loops_with_calls;
extern volatile unsigned __in_interrupt[];
extern unsigned __vector_stack_limit[], __tls_offset[], __where_mask[];

/* What the two interrupt entries call, unless it is null. */
extern void (*volatile __timer_dispatch)(void), (*volatile __software_dispatch)(int sender, unsigned message);

_Noreturn void __thread_stop(void);

#endif
