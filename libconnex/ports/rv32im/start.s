/* provides: _start _Exit __fatal __host_request __write __read __guards __tls_offset */
/* assumes: arguments a0 a1 a2, results a0, link ra, stack_pointer sp, stack_alignment 16,
 * callee_saved gp tp t1 t2 t3 t4 t5 t6 a6 s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 */
/* Entry from Linux, and its system calls. */

        .equ READ_CALL, 63
        .equ WRITE_CALL, 64
        .equ EXIT_CALL, 93

        .section .vectors,"ax"
        .globl _start, _Exit, __fatal, __host_request, __write, __read
        .weak __save_thread_locals

_start:
        lw      s0,0(sp)
        addi    s1,sp,4
        andi    sp,sp,-16
        lui     t0,%hi(__save_thread_locals)
        addi    t0,t0,%lo(__save_thread_locals)
        beq     t0,zero,.Lmain
        jalr    ra,0(t0)
.Lmain:
        addi    a0,s0,0
        addi    a1,s1,0
        lui     t0,%hi(__run_program)
        addi    t0,t0,%lo(__run_program)
        jalr    ra,0(t0)

__fatal:
        addi    a1,a0,0
.Lmeasure:
        lbu     t0,0(a0)
        addi    a0,a0,1
        bne     t0,zero,.Lmeasure
        sub     a2,a0,a1
        addi    a2,a2,-1
        addi    a0,zero,2
        jal     ra,__write
        addi    a0,zero,125
_Exit:
        addi    a7,zero,EXIT_CALL
        ecall

__host_request:
        lw      a7,0(a0)
        lw      a1,8(a0)
        lw      a2,12(a0)
        lw      a3,16(a0)
        lw      a4,20(a0)
        lw      a5,24(a0)
        lw      a0,4(a0)
        ecall
        jalr    zero,0(ra)

__write:
        addi    a7,zero,WRITE_CALL
        ecall
        jalr    zero,0(ra)

__read:
        addi    a7,zero,READ_CALL
        ecall
        jalr    zero,0(ra)

        .section .rodata
        .globl __guards
        .balign 4
/* Start, end and kind: 1 is a null dereference and 2 a write to code. */
__guards:
        .word 0, 0x1000, 1
        .word __text_start, __text_end, 2
        .word 0, 0, 0

        .data
        .globl __tls_offset
        .balign 4
__tls_offset:
        .word 0
