.pushsection .rodata.x,"a",@progbits
.p2align 3
.globl late
.type late,@object
late: .byte 1, 'a', end-late
.short max(1, 2), alignto(5, 4)
.quad late+8, other
.float 0x1.8p1
.double -1e3
.sleb128 -65
.asciz "a\n\101\x41"
.fill 3, 2, 7
.balign 16, 1
.org 128
end: .size late, end-late
.popsection
.comm zeros, 64, 8
.weak other
alias = late+1
.data
.long alias-.
