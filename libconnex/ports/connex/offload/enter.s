/* provides: __offload_enter */
/* Where a borrowed thread starts, with its `struct crew` (job.c) in R0 and no stack. Its interrupts
 * stay disabled until it has stopped, so a call for the next job waits until then. */

        .text
        .globl __offload_enter
__offload_enter:
        vload   R14,HIGH(__stacks)
        vlload  R14,R14,LOW(__stacks)
        ldix    R1
        ishl    R1,R1,24
        sub     R14,R14,R1
        vload   R1,HIGH(__offload_help)
        vlload  R1,R1,LOW(__offload_help)
        call    R1
        vload   R14,0
        remTh
