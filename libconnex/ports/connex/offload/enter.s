/* provides: __offload_enter */
/* Where a borrowed thread starts, with its `struct helper` (job.c) in R0 and no stack. */

        .text
        .globl __offload_enter
__offload_enter:
        ird     R1,R0,4
        swi     R1,R1
        vload   R14,HIGH(__stacks)
        vlload  R14,R14,LOW(__stacks)
        ldix    R1
        ishl    R1,R1,24
        sub     R14,R14,R1
        move    R6,R0
        ird     R10,R6,8
        ird     R2,R6,12
        ird     R0,R6,16
        ird     R1,R6,20
        call    R2
        vload   R14,0
        iwr     R6,R14,24
        remTh
