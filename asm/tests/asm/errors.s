// Blank lines part the cases. Each must fail at the line that says `// error:`, with that text.

ad R1,R2,R3 // error: no instruction `ad`

vlaod R1,2 // error: did you mean `vload`?

iaddd R1,R1,2 // error: did you mean `iadd`?

add R1,R2 // error: at the end of the line

add R1,R16,R2 // error: expected a register from R0 to R15, found `R16,R2`

iadd R1,R1,R2 // error: expected a value

vload R1,65536 // error: the value 65536 is outside -32768 to 65535

vload R1,BIG // error: outside
.equ BIG, 1 << 20

iadd R1,R1,1 | rst // error: cannot carry

jmp far // error: the distance 40004 is outside
.skip 40000
far:

jmp 1f // error: the label `1f` is not defined

nop
jmp nowhere // error: undefined symbol `nowhere`

twice:
twice: // error: `twice` is already defined

.byte 256 // error: does not fit 8 bits

.word 1 / 0 // error: division by zero

.equ a, a + 1 // error: in terms of itself

here: .word here * 2 // error: only the linker knows

.skip later // error: defined before this line
.equ later, 4

.byte 1
nop // error: misaligned

.bss
.word 1 // error: only zeros

.align 3 // error: power of two

.skip 0x7FFFFFFF // error: at most 512 MiB

.ascii "open // error: a closed string

.macro again
again
.endm
again // error: nest more than 64 deep

.rept 1 << 30 // error: past the limit
nop
.endr

.if 1 // error: no `.endif`

.macro open // error: no `.endm`

.include "absent.s" // error: cannot find

.machine "v2 connex" // error: version

.frobnicate // error: unknown directive

.word 1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*(1+1*( // error: expected a complete operand after the operator

.skip 4, 256 // error: does not fit 8 bits

.fill 2, 2, 65536 // error: does not fit 16 bits

.comm block, 4, 0x100000004 // error: out of range

.exitm // error: outside any macro

.rept 2 // error: has a label
jmp 1f
1: .endr
1: nop

.weak other_name
.set other_name, elsewhere // error: must equal a number or a label of this file
.word other_name
