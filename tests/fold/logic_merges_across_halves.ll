; Divergent logic on pairs is split, so that it merges across the halves.
; check-count-1[gfx950]: v_bitop3_b32
; check-count-1[gfx950]: v_xor_b32
; run: f(<0xf0, 0xf000>, <0xcc, 0xcc00>) == 0x3c3c
define i32 @f(<2 x i32> %a, <2 x i32> %b) {
  %differences = xor <2 x i32> %a, %b
  %x = extractelement <2 x i32> %differences, i32 0
  %y = extractelement <2 x i32> %differences, i32 1
  %any = or i32 %x, %y
  ret i32 %any
}
