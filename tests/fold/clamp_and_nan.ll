; Only the order that takes NaN to zero is a clamp.
; check-count-1: {{v_.*}} clamp
; run: raised_first([nan, 3, -3, 0.5], 1) == [0, 1, 0, 0.5]
; run: lowered_first([nan, 3, -3, 0.5], 1) == [1, 1, 0, 0.5]
define float @raised_first(float %a, float %b) {
  %x = fmul float %a, %b
  %raised = call float @llvm.maxnum.f32(float %x, float 0.0)
  %clamped = call float @llvm.minnum.f32(float %raised, float 1.0)
  ret float %clamped
}

define float @lowered_first(float %a, float %b) {
  %x = fmul float %a, %b
  %lowered = call float @llvm.minnum.f32(float %x, float 1.0)
  %clamped = call float @llvm.maxnum.f32(float %lowered, float 0.0)
  ret float %clamped
}
