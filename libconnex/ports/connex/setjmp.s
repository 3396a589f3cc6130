/* provides: setjmp longjmp __call_on_stacks */
/* assumes: arguments R0 R1 R2, results R12, callee_saved R6 R7 R11 R13 */
/* A jump buffer holds the callee-saved registers, both stack pointers, the return address and the
 * mask of the `where` that setjmp was called in. */

        .macro find_mask address, spare
        vload   \address,HIGH(__where_mask)
        vlload  \address,\address,LOW(__where_mask)
        ldix    \spare
        ishl    \spare,\spare,2
        add     \address,\address,\spare
        .endm

        .text
        .globl setjmp, longjmp, __call_on_stacks
setjmp:
        iwr     R0,R6,0
        iwr     R0,R7,4
        iwr     R0,R10,8
        iwr     R0,R11,12
        iwr     R0,R13,16
        iwr     R0,R14,20
        iwr     R0,R15,24
        find_mask R2,R3
        ird     R2,R2,0
        iwr     R0,R2,28
        vload   R12,0
        ajmp    R15

longjmp:
        find_mask R2,R3
        ird     R3,R0,28
        iwr     R2,R3,0
        ird     R6,R0,0
        ird     R7,R0,4
        ird     R10,R0,8
        ird     R11,R0,12
        ird     R13,R0,16
        ird     R15,R0,24
        move    R12,R1
        ird     R14,R0,20
        jnz     R12,.Lreturn
        vload   R12,1
.Lreturn:
        ajmp    R15

__call_on_stacks:
        move    R14,R1
        move    R10,R2
        find_mask R2,R3
        vload   R15,0
        iwr     R2,R15,0
        ajmp    R0
