/* provides: setjmp longjmp __call_on_stacks */
/* assumes: callee_saved s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 */
/* A jump buffer holds the return address, the stack pointer and the callee-saved registers. */

        .macro each_saved operation
        \operation ra,0(a0)
        \operation sp,4(a0)
        \operation s0,8(a0)
        \operation s1,12(a0)
        \operation s2,16(a0)
        \operation s3,20(a0)
        \operation s4,24(a0)
        \operation s5,28(a0)
        \operation s6,32(a0)
        \operation s7,36(a0)
        \operation s8,40(a0)
        \operation s9,44(a0)
        \operation s10,48(a0)
        \operation s11,52(a0)
        .endm

        .text
        .globl setjmp, longjmp, __call_on_stacks
setjmp:
        each_saved sw
        li      a0,0
        ret

longjmp:
        each_saved lw
        seqz    a0,a1
        add     a0,a0,a1
        ret

__call_on_stacks:
        mv      sp,a1
        li      ra,0
        jr      a0
