; Reducing the range of a small negative angle would round its digits away.
; target: gfx900 gfx942 gfx1100
; run: f([-0.000001, 0.5]) == [-0.000001, 0.47942555], ulp 4
define float @f(float %x) {
  %r = call float @llvm.sin.f32(float %x)
  ret float %r
}
