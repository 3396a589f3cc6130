; Runs the including file's `body` macro ROUNDS times on each of THREADS threads.
; A thread's 256 lines begin at R12, and R11 holds 1. R13 and R14 are taken.
        .macro  benchmark
        vload   R0,4
start:  inc     R0,R0
        vload   R1,4+THREADS
        sub     R1,R1,R0
        jz      R1,work
        swi     R0,R0
taken:  rirlo   R1,0
        iand    R1,R1,4
        jnz     R1,taken
        jmp     start

        .align  0x2000
        clri    R0
work:   ldix    R12
        ishl    R12,R12,10
        vload   R11,1
        ldix    R16
        vload   R0,0x6B35
        mult0   R17,R16,R0
        vload   R14,HIGH(ROUNDS)
        vlload  R14,R14,LOW(ROUNDS)
again:  body
        dec     R14,R14
        jnz     R14,again
        remTh
        .endm
