; The 1-2-1 filter on 100 rows: lines, shifts and additions.
        .include "threads.inc"
        .macro  body
        move    R1,R12
        vload   R13,100
row:    ird     R18,R1,0
        ird     R19,R1,32
        ird     R20,R1,64
        add     R18,R18,R20
        ishl    R19,R19,1
        add     R18,R18,R19
        ishr    R18,R18,2
        lshr    R18,R11
        shget   R19
        rshr    R18,R11
        shget   R20
        add     R19,R19,R20
        ishl    R18,R18,1
        add     R18,R18,R19
        ishr    R18,R18,2
        iwr     R1,R18,4096
        iadd    R1,R1,4
        dec     R13,R13
        jnz     R13,row
        .endm
        benchmark
