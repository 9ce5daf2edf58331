; Vector, scalar, constant and tied operands reach the text, and results come back from both banks.
; check: s_add_{{(co_)?}}u32 {{s\d+}}, {{s\d+}}, 7
; run: mix(40, 2) == 89
define i32 @mix(i32 %lane, i32 inreg %uniform) {
  %pair = call { i32, i32 } asm "v_lshlrev_b32 $0, 1, $0\0As_add_u32 $1, $3, $4", "=v,=s,0,s,n,~{scc}"(i32 %lane, i32 %uniform, i32 7)
  %doubled = extractvalue { i32, i32 } %pair, 0
  %sum = extractvalue { i32, i32 } %pair, 1
  %result = add i32 %doubled, %sum
  ret i32 %result
}
