; Something for every view: two threads, a mask, output, and a transfer in flight.
        .macro li register, value
        vload   \register,HIGH(\value)
        vlload  \register,\register,LOW(\value)
        .endm

main_thread:
        li      R5,0x24000004
        vload   R0,'!'
        write   R5,R0
        vload   R0,5                    ; calls thread 1
        swi     R0,R0
        ldix    R16
        vload   R1,0
rows:   write   R1,R16
        iadd    R16,R16,16
        iadd    R1,R1,4
        iadd    R2,R1,-64
        jnz     R2,rows
        li      R2,0x28000C20
        li      R3,picture
        li      R4,0x40000010
        iwr     R2,R3,0
        iwr     R2,R4,16
        vwait
        vload   R0,2
        iwr     R2,R0,16
        vload   R0,300
        lt      R17,R16,R0
        nop | wherez 9
masked: vload   R18,-7
        vwait | endwhere
        remTh

(0x2000)
helper: vload   R0,0
        clri    R0
        vload   R1,200
1:      dec     R1,R1
        jnz     R1,1b
        remTh

        .bss
picture: .skip  16 * 256
