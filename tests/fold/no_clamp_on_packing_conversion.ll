; Hardware ignores the modifiers of `v_cvt_pkrtz_f16_f32`.
; check-not: v_cvt_pk{{_?}}rtz{{.*}} clamp
; run: f(3, -3) == <1, 0>
define <2 x half> @f(float %a, float %b) {
  %pair = call <2 x half> @llvm.amdgcn.cvt.pkrtz(float %a, float %b)
  %raised = call <2 x half> @llvm.maxnum.v2f16(<2 x half> %pair, <2 x half> zeroinitializer)
  %clamped = call <2 x half> @llvm.minnum.v2f16(<2 x half> %raised, <2 x half> splat (half 1.0))
  ret <2 x half> %clamped
}
