; Where denormals are flushed, division is still correctly rounded, with no change of mode.
; check-not: s_setreg
; check-not: s_denorm_mode
; run: f(0x3f800000, 0x40400000) == 0x3eaaaaab
; run: f(0x7f61b1e6, 0x7f5a2bf8) == 0x3f8469ee
; run: f(0xd9c7dd, 0x12355e6) == 0x3f2aaaaa
; run: f(0x4b7fffff, 0x4b7ffffd) == 0x3f800001
define float @f(float %a, float %b) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %r = fdiv float %a, %b
  ret float %r
}
