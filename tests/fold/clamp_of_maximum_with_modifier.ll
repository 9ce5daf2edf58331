; `max(x, |x|)` is not `x`.
; run: f([-0.5, 2], 1) == [0.5, 1]
define float @f(float %a, float %b) {
  %x = fmul float %a, %b
  %size = call float @llvm.fabs.f32(float %x)
  %larger = call float @llvm.maxnum.f32(float %x, float %size)
  %raised = call float @llvm.maxnum.f32(float %larger, float 0.0)
  %clamped = call float @llvm.minnum.f32(float %raised, float 1.0)
  ret float %clamped
}
