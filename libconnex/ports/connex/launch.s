/* provides: __enter_thread */
/* Where a launched thread starts, with its `struct launch` (threads.c) in R0 and no stack. It goes
 * on to the record's second word with both kinds of interrupt enabled. */

        .text
        .globl __enter_thread
__enter_thread:
        vload   R2,HIGH(__stacks)
        vlload  R2,R2,LOW(__stacks)
        ldix    R1
        ishl    R1,R1,24
        sub     R14,R2,R1
        ird     R1,R0,4
        ird     R10,R0,8
        vload   R15,0
        mrc     R0,R0,0x10
        swiret  R1
