; Comparisons, flags, nested masks and reductions.
        .include "threads.inc"
        .macro  body
        mult0   R17,R17,R0
        iadd    R17,R17,1
        lt      R18,R17,R16
        add     R19,R19,R17 | wherenz 10
        sub     R20,R20,R17
        ugt     R21,R20,R19
        inc     R22,R22 | wherez 9
        bwxor   R23,R23,R20 | elsew
        add     R23,R23,R16 | endwhere
        red     R1,R23,19
        ishr    R20,R20,1 | endwhere
        add     R24,R24,R1
        add     R25,R25,R24
        move    R27,R25 | wherenz 12
        red     R2,R16,16
        inc     R26,R26 | endwhere
        .endm
        benchmark
