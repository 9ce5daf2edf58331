; -0 is no inline constant, so it cannot stand beside the literal of `v_fmaak_f32`.
; run: f(3) == 255
define float @f(float %a) {
  %result = call float @llvm.fma.f32(float %a, float -0.0, float 255.0)
  ret float %result
}
