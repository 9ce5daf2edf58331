; The truth table of logic that reads one gate twice is taken over the whole graph.
; check-count-1[gfx950]: v_bitop3_b32
; run: f(0xf0, 0xcc, 0xaa) == 0x4c
define i32 @f(i32 %a, i32 %b, i32 %c) {
  %both = and i32 %a, %c
  %some = and i32 %b, %both
  %either = or i32 %some, %b
  %not = xor i32 %both, -1
  %result = and i32 %either, %not
  ret i32 %result
}
