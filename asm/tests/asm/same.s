// Blank lines part the cases. In each, the two sides of `// is` must link to the same bytes.

.word 1 + 2 * 3, (1 + 2) * 3, -7 / 2, -7 % 2, 1 << 4 | 1, ~0 & 0xF0 ^ 0x11, 2 > 1 && !0, 'A', '\n', 0b101
// is
.word 7, 9, -3, -1, 17, 0xE1, 1, 65, 10, 5

.word 8 - 2 - 1, 64 / 4 / 2, 1 + 2 << 3 - 1, 3 >= 3 == 2 > 1, 0 && 1 || 2 & 6 ^ 2 | 4, -+-2 * -3
// is
.word 5, 8, 12, 1, 1, -6

.short 0x1234; a comment
.long 65536 // another
.quad -2 /* and a
third */
.float 1.5
// is
.byte 0x34 0x12 0 0 1 0, 254,255,255,255,255,255,255,255, 0,0,0xC0,0x3F

.ascii "a;b//c", "\x41\101\\\"é"
.asciz "z"
// is
.byte 97,59,98,47,47,99, 65,65,92,34,0xC3,0xA9, 122,0

ADD r1 R2 r3 | WHERENZ 2|8
vload R0,65535
vload R1,R1,5
ior R1,R1,1|2
// is
add R1,R2,R3 | wherenz 10
vload R0,-1
vlload R1,R1,5
ior R1,R1,3

vload R0,HIGH(far+8)
vlload R0,R0,LOW(far+8)
vload R1,end-start
ishl R1,R1,LATER
.equ far, 0x1234FFF0 + LATER
.equ LATER, 3
start: .word ., end
end:
// is
vload R0,0x1234
vlload R0,R0,0xFFFB
vload R1,8
ishl R1,R1,3
.word 16, 24

1: jmp 1f
1: jmp 1b
jz R0,1f
jmp 0
1:
// is
a: jmp b
b: jmp b
jz R0,.+8
jmp a

.set i, 1
.rept 3
.byte i
.set i, i * 2
.endr
.irp value, 7, 8
.byte \value
.endr
size = . - .
.byte size, __MACHINE_THREADS__
// is
.byte 1,2,4,7,8,0,4

.macro count from, to=3
.if \from > \to
.exitm
.endif
.byte \from
count (\from+1), \to
.endm
.macro all first:req, rest:vararg
own\@: .byte \rest, \first
.endm
count 1
count to=6, from=5
all 1, 2, 3
all 4, 5
// is
.byte 1,2,3,5,6,2,3,1,5,4

.equ A, 0
.ifdef B
.error "not reached"
.elseif A
.byte 1
.else
.ifndef A
.byte 2
.endif
.byte 3
.endif
// is
.byte 3

.byte 1
.align 4
.skip 2, 9
.balign 16,,3
.fill 2, 2, 0x0102
.p2align 2
.byte 5
// is
.byte 1,0,0,0, 9,9, 2,1,2,1, 0,0, 5

.data
datum: .word code, zeros
.pushsection .rodata
.word datum
.popsection
.word absent
.weak absent
.comm zeros, 4, 4
.text
code: nop
// is
.word 0, 8, 0, 20, 0

jmp there
(0x10)
there: .word there * 2, datum
.data
datum: .word 1, 2, 3, 4
// is
jmp .+16
.word 0,0,0, 32, 24, 1,2,3,4

.machine "v1 rv32im"
lw a0,(sp); lw a1,%lo(0x1804)(a0) # two on a line
.align 4
lui a0,%hi(0x1804)
// is
.word 0x00012503, 0x80452583, 0x13, 0x13, 0x00002537

.section .data,"ax"
f: jmp f
.section own,"ax"
nop
.data
.word f, __data_start
.section own
nop
// is
jmp .
nop
nop
.word 0, 12

.data
table: .word 0
.set next, table
.set here, .
.rept 2000
.set next, next + 4
.set here, here + 1
.endr
.word next, here
// is
.word 0, 8000, 2004

.irp n, -1, 0, 1
.irp test, lt, le, gt, ge
.if\test \n
.byte 1
.else
.byte 0
.endif
.endr
.endr
// is
.byte 1,1,0,0, 0,1,0,1, 0,0,1,1

(8)
first: .word 1
.skip 16 - .
.if first == 8
.word 2
.endif
.org . + 4
.word 3
// is
.word 0, 0, 1, 0, 2, 0, 3

.comm block, 4, 4
.comm block, 8, 8
.comm after, 4, 4
.word block, after, 0
// is
.word 16, 24, 0

.section .rodata
.byte 1
.section .init_array,"aw"
.word __init_array_start
// is
.word 1, 4
