; Square roots are correctly rounded, from denormals to infinity.
; run: single([0x40000000, 0x7, 0x7f61b1e6, 0x3f800001]) == [0x3fb504f3, 0x1aef7751, 0x5f705ece, 0x3f800000]
; run: single([-0.0, inf, -1]) == [-0.0, inf, nan]
; run: double(0x4000000000000000) == 0x3ff6a09e667f3bcd
; run: double(0x1) == 0x1e60000000000000
; run: double(0x7fee42d130773b76) == 0x5fef1e4ca52e6b9a
define float @single(float %x) {
  %r = call float @llvm.sqrt.f32(float %x)
  ret float %r
}

define double @double(double %x) {
  %r = call double @llvm.sqrt.f64(double %x)
  ret double %r
}
