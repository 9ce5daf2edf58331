; The remainder is exact, however far apart the exponents are, and has the sign of the dividend.
; target: gfx900 gfx942 gfx1100
; run: single([1e10, 5, -4, 1, inf], [3, inf, 2, 0, 1]) == [1, 5, -0.0, nan, nan]
; run: single([1, 0x7f61b1e6], [0x3dcccccd, 0x7]) == [0x3dcccccb, 0x4]
; run: double(0x7fee42d130773b76, 0x17b8) == 0x6c8
; run: double(0xe974e718d7d7625a, 0x3fb999999999999a) == 0xbfaafaec4b358c74
; run: double(0x3fefffffffffffff, 0x3fe0000000000001) == 0x3fdffffffffffffc
define float @single(float %a, float %b) {
  %r = frem float %a, %b
  ret float %r
}

define double @double(double %a, double %b) {
  %r = frem double %a, %b
  ret double %r
}
