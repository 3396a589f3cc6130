/* provides: __transfer_in __transfer_out __transfer_wait */
/* assumes: arguments R0 R1 R2 R3 R4, scalar_callee_saved R6 R7 R8 R9 R11 R13 */
/* Transfers between main and local memory, from any thread:
 *
 *     void __transfer_in(unsigned local, int count, const void *main, int cell_stride, int line_stride);
 *
 * The engine's registers are shared and cannot be read back, hence the lock. Its queue cannot be
 * inspected either, so each thread waits for its own after starting its share. Every tile of an
 * offloaded loop comes through here, so the usual path has no frame and fits one fetch block. */

        .macro li register, value
        vload   \register,HIGH(\value)
        vlload  \register,\register,LOW(\value)
        .endm

/* Leaves in R5 the address of this thread's word of a table. */
        .macro own table
        li      R12,\table
        ldix    R5
        ishl    R5,R5,2
        add     R5,R5,R12
        .endm

        .macro return_unless_lines
        iadd    R5,R1,-1
        ishr    R5,R5,31
        jnz     R5,.Lreturn
        .endm

        .equ ENGINE, 0x28000C20
        .equ TO_MAIN, 0x40000000
        .equ SHARE, __MACHINE_TRANSFER_QUEUE__ / __MACHINE_THREADS__

        .text
        .globl __transfer_in, __transfer_out, __transfer_wait
        .align 128
__transfer_out:
        return_unless_lines
        li      R5,TO_MAIN
        add     R1,R1,R5
        jmp     .Lstart

__transfer_in:
        return_unless_lines
.Lstart:
        own     .Lroom
        ird     R12,R5,0
        jz      R12,.Lfull
.Lhas_room:
        iadd    R12,R12,-1
        iwr     R5,R12,0
        iand    R12,R5,-32
.Ltake_lock:
        cas     R5,R12,R12
        bwxor   R5,R5,R12
        jnz     R5,.Lheld
        ird     R5,R12,4
        iwr     R5,R2,0
        iwr     R5,R3,4
        iwr     R5,R4,8
        iwr     R5,R0,12
        iwr     R5,R1,16
        iwr     R12,R12,0
.Lreturn:
        ajmp    R15

.Lfull:
        vwait
        vload   R12,SHARE
        jmp     .Lhas_room

__transfer_wait:
        own     .Lroom
        vload   R12,SHARE
        iwr     R5,R12,0
        vwait
        ajmp    R15

/* A handler might be waiting for the thread that it interrupted. */
.Lheld:
        own     __in_interrupt
        ird     R5,R5,0
        li      R12,.Llock
        jz      R5,.Ltake_lock
        li      R0,.Lhandler_message
        li      R1,__fatal
        ajmp    R1

        .section .rodata
.Lhandler_message:
        .ascii "an interrupt handler started a transfer\n"
        .byte 0

        .data
/* The lock is free while it holds its own address, so that taking it needs only two registers. */
        .align 32
.Llock: .word .Llock, ENGINE
/* For each thread, how many more transfers it may start before it waits. */
.Lroom: .word SHARE, SHARE, SHARE, SHARE
