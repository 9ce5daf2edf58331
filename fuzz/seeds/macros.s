.altmacro
.set count, 2*(1+1)
.macro put to:req, from=0, rest:vararg /* a comment */
.ifc \from, 0
.exitm
.elseif \to > 3 && count != 1
l\@: v_mov_b32 v[\to], \from \rest
.else
.error "small"
.endif
.endm
.rept count
put %count+1, <v1>, row_shl:1
.endr
.irp r, 1, 2
1: s_cbranch_scc0 1b
.endr
.irpc c, 12
s_mov_b32 s\c\(), late@gotpcrel32@lo+4
.endr
.purgem put
