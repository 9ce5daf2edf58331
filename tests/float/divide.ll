; Division is correctly rounded, denormals and overflow included.
; check: v_div_fixup_f32
; run: f(0x3f800000, 0x40400000) == 0x3eaaaaab
; run: f(0x6ce3ee, 0x40e00000) == 0xf8e47
; run: f(0x7f61b1e6, 0x3f000000) == 0x7f800000
; run: f(0x116c2, 0x2ca) == 0x42c7e4c0
; run: f(0x4b7fffff, 0x4b7ffffd) == 0x3f800001
; run: f([0, 1, inf], [0, 0, inf]) == [nan, inf, nan]
define float @f(float %a, float %b) {
  %r = fdiv float %a, %b
  ret float %r
}
