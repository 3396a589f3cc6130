; A streaming loop: under a lock, fetch one tile of 32 lines and store another; then work on them.
        .include "threads.inc"
        .macro  body
        vload   R2,0x2800
        vlload  R2,R2,0xC20
        vload   R3,0x4000
        ishl    R4,R12,8
        add     R4,R4,R3
        iadd    R4,R4,0x1000
lock:   vload   R1,1
        cas     R1,R3,R5
        jnz     R1,lock
        iwr     R2,R4,0
        iwr     R2,R12,12
        vload   R1,32
        iwr     R2,R1,16
        iadd    R1,R12,128
        iwr     R2,R1,12
        vlload  R1,R3,32
        iwr     R2,R1,16
        write   R3,R5
        vwait
        move    R1,R12
        vload   R13,32
line:   ird     R18,R1,0
        .rept   6
        mult0   R19,R18,R17
        iashr   R19,R19,4
        add     R18,R18,R19
        bwxor   R18,R18,R16
        .endr
        iwr     R1,R18,1024
        iadd    R1,R1,4
        dec     R13,R13
        jnz     R13,line
        .endm
        benchmark
