; Registers only, each instruction with a destination of its own.
        .include "threads.inc"
        .macro  body
        add     R18,R16,R17
        sub     R19,R18,R16
        bwxor   R20,R19,R17
        mult0   R21,R20,R18
        ishr    R22,R21,3
        iadd    R23,R22,77
        bwand   R24,R23,R19
        abs     R25,R24
        add     R26,R25,R14
        ishl    R27,R26,1
        bwor    R28,R27,R20
        add     R17,R17,R28
        .endm
        benchmark
