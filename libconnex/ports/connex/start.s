/* provides: __stacks _start _Exit __fatal __vector_stack_overflow __thread_stop __guards __tls_offset
 * __vector_stack_limit __where_mask __in_interrupt __threads_busy __loops_with_calls __timer_dispatch
 * __software_dispatch */
/* assumes: arguments R0 R1, link R15, stack_pointer R14, vector_stack_pointer R10, stack_alignment 16 */
/* Reset, and the two interrupt entries. Every link includes this file, and assembly costs a link
 * far less than C does. It uses few kinds of instruction, so that a description can remove the others.
 *
 * The last MiB of main memory stays unused, because offloaded loops may read past an array.
 * Thread n's stack is the upper half of the nth 16 MiB below that, and the lower half is its
 * guard. A stopped thread has R14 = 0, which is how an interrupt tells it from a running one
 * without touching a register. <bits/start.h> declares what the port's C uses from here. */

        .macro li register, value
        vload   \register,HIGH(\value)
        vlload  \register,\register,LOW(\value)
        .endm

        .equ ENGINE, 0x28000C20
        .equ HOST, 0x2B000000
        .equ STACKS, 0x1FF00000
        .equ __stacks, STACKS
        .globl __stacks
        .equ WRITE_CALL, 64
        .equ ARGUMENTS_CALL, 1024

        .section .vectors,"ax"
        .globl _start, _Exit, __fatal, __vector_stack_overflow, __thread_stop
        .weak __save_thread_locals

_start:
        li      R14,STACKS-32
        li      R10,__local_end

/* Initialized vector variables are copied in from their image in main memory. */
        li      R0,__local_data_start
        li      R1,__local_data_end
        sub     R1,R1,R0
        jz      R1,.Larguments
        li      R2,ENGINE
        li      R3,__local_image
        iwr     R2,R3,0
        iwr     R2,R0,12
        ishr    R1,R1,2
        iwr     R2,R1,16
        vwait

/* One host call measures the arguments and a second copies them to the stack. */
.Larguments:
        li      R2,HOST
        move    R3,R14
        vload   R4,ARGUMENTS_CALL
        iwr     R3,R4,0
        iwr     R2,R3,4
        ird     R5,R3,0
        vload   R6,0
        iadd    R7,R14,-8
        iadd    R0,R5,-1
        ishr    R0,R0,31
        jnz     R0,.Lrun
        sub     R11,R14,R5
        iwr     R3,R4,0
        iwr     R3,R11,4
        iwr     R3,R5,8
        iwr     R2,R3,4
        iand    R7,R11,-4
        iadd    R7,R7,-8
/* Walking back through them builds argv, below the zeros that end it and the empty environment. */
        iadd    R3,R14,-1
.Lprevious_byte:
        iadd    R3,R3,-1
        byterd  R0,R3
        jnz     R0,.Lprevious_byte
        iadd    R0,R3,1
        iadd    R7,R7,-4
        iwr     R7,R0,0
        iadd    R6,R6,1
        sub     R0,R0,R11
        jnz     R0,.Lprevious_byte

.Lrun:
        iand    R14,R7,-16
        li      R0,__save_thread_locals
        jz      R0,.Lmain
        call    R0
.Lmain:
        move    R0,R6
        move    R1,R7
        li      R2,__run_program
        call    R2

/* With no host to end the run, the thread stops. */
_Exit:
        li      R1,HOST
        iwr     R1,R0,0
__thread_stop:
        mrc     R0,R0,0x11
        vload   R14,0
        remTh

__vector_stack_overflow:
        li      R0,.Loverflow_message
__fatal:
        move    R1,R0
.Lmeasure:
        byterd  R2,R1
        iadd    R1,R1,1
        jnz     R2,.Lmeasure
        sub     R1,R1,R0
        iadd    R1,R1,-1
        iadd    R14,R14,-32
        vload   R2,WRITE_CALL
        iwr     R14,R2,0
        vload   R2,2
        iwr     R14,R2,4
        iwr     R14,R0,8
        iwr     R14,R1,12
        li      R2,HOST
        iwr     R2,R14,4
        vload   R0,125
        jmp     _Exit

/* Timer interrupt: R9 is the return address. */
        .align 4096
__timer_entry:
        iadd    R14,R14,-48
        iwr     R14,R15,0
        loadPc  R15
        jmp     .Lsave
        li      R2,__timer_dispatch
        loadPc  R15
        jmp     .Ldispatch
        loadPc  R15
        jmp     .Lrestore
        ird     R15,R14,0
        iadd    R14,R14,48
        irqret  R9

/* The next three are entered by loadPc and jmp, so they return one instruction past R15. They keep
 * in the 48-byte frame what C may clobber. */
.Lsave:
        iwr     R14,R0,4
        iwr     R14,R1,8
        iwr     R14,R2,12
        iwr     R14,R3,16
        iwr     R14,R4,20
        iwr     R14,R5,24
        iwr     R14,R12,28
        extget  R0
        iwr     R14,R0,32
.Lreturn:
        iadd    R15,R15,4
        ajmp    R15

.Lrestore:
        ird     R0,R14,32
        ldext   R0
        ird     R0,R14,4
        ird     R1,R14,8
        ird     R2,R14,12
        ird     R3,R14,16
        ird     R4,R14,20
        ird     R5,R14,24
        ird     R12,R14,28
        jmp     .Lreturn

/* Calls the function whose address is stored at R2, with __in_interrupt raised. */
.Ldispatch:
        ird     R2,R2,0
        jz      R2,.Lreturn
        iwr     R14,R15,36
        li      R3,__in_interrupt
        ldix    R4
        ishl    R4,R4,2
        add     R3,R3,R4
        ird     R4,R3,0
        iwr     R14,R3,40
        iwr     R14,R4,44
        iwr     R3,R3,0
        call    R2
        ird     R3,R14,40
        ird     R4,R14,44
        iwr     R3,R4,0
        ird     R15,R14,36
        jmp     .Lreturn

/* Software interrupt: R8 is the return address if the thread was running.
 *
 * The sender's low mailbox word ends in 4 | this thread. With bit 3 clear, the rest is the address
 * of a job record: control goes to the record's first word with the record in R0, no stack and
 * both kinds of interrupt disabled, and the job ends at __thread_stop or with R14 still 0.
 * With bit 3 set, the high word is a message for the program's handler. */
        .align 4096
__software_entry:
        jnz     R14,.Lwas_running
        ldix    R2
        ior     R2,R2,4
        rirlo   R0,0
        bwxor   R0,R0,R2
        iand    R1,R0,15
        jnz     R1,.Lfind_sender
        clri    R1
.Lstart_job:
        ird     R1,R0,0
        ajmp    R1

.Lwas_running:
        iadd    R14,R14,-48
        iwr     R14,R15,0
        loadPc  R15
        jmp     .Lsave

/* Leaves the sender in R3, its message in R1 and its low word, less the last three bits, in R0. */
        .macro try_sender thread
        vload   R3,\thread
        rirlo   R0,\thread
        rirhi   R1,\thread
        bwxor   R0,R0,R2
        iand    R4,R0,7
        jz      R4,.Lfound
        .endm
.Lfind_sender:
        ldix    R2
        ior     R2,R2,4
        try_sender 0
        try_sender 1
        try_sender 2
        try_sender 3
.Lfound:
        clri    R3
        iand    R4,R0,8
        jz      R4,.Lstart_job
        move    R0,R3
        li      R2,__software_dispatch
        jz      R14,.Lborrow_stack
        loadPc  R15
        jmp     .Ldispatch
        mcr     R0,5
        jnz     R0,.Lresume
        mrc     R0,R0,0x10
.Lresume:
        loadPc  R15
        jmp     .Lrestore
        ird     R15,R14,0
        iadd    R14,R14,48
        swiret  R8

.Lborrow_stack:
        li      R14,STACKS-48
        ldix    R3
        ishl    R3,R3,24
        sub     R14,R14,R3
        loadPc  R15
        jmp     .Ldispatch
        jmp     __thread_stop

        .section .rodata
        .globl __guards
        .align 4
/* Start, end and kind: 1 is a null dereference, 2 a write to code, 3 a stack overflow. */
__guards:
        .word 0, 0x1000, 1
        .word 0x1000, __text_end, 2
        .word STACKS-0x1000000, STACKS-0x0800000, 3
        .word STACKS-0x2000000, STACKS-0x1800000, 3
        .word STACKS-0x3000000, STACKS-0x2800000, 3
        .word STACKS-0x4000000, STACKS-0x3800000, 3
        .word 0, 0, 0
.Loverflow_message:
        .ascii "vector stack overflow: local memory has no room for this call's vectors\n"
        .byte 0

        .data
        .globl __vector_stack_limit, __tls_offset, __where_mask, __in_interrupt
        .globl __threads_busy, __loops_with_calls, __timer_dispatch, __software_dispatch
        .align 4
/* One word for each hardware thread. */
__vector_stack_limit: .word __local_free, __local_end, __local_end, __local_end
__tls_offset:         .word 0, 0, 0, 0
__where_mask:         .word 0, 0, 0, 0
__in_interrupt:       .word 0, 0, 0, 0

__threads_busy:       .word 1
__loops_with_calls:   .word 0
__timer_dispatch:     .word 0
__software_dispatch:  .word 0
