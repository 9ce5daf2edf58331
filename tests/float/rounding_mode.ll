; The same sum before, between and after two changes of the mode.
; check: v_add_f32
; check: s_setreg
; check: v_add_f32
; check: s_setreg
; check: _fma
; run: sums(1.0, 0.5, 0) == 1.5
; run: is_below([1, nan, 3], 2) == [1, 1, 0]
define <3 x float> @sums(float %a, float %b, i32 inreg %mode) strictfp {
  %before = call float @llvm.experimental.constrained.fadd.f32(float %a, float %b, metadata !"round.dynamic", metadata !"fpexcept.strict")
  call void @llvm.amdgcn.s.setreg(i32 2049, i32 %mode)
  %upward = call float @llvm.experimental.constrained.fadd.f32(float %a, float %b, metadata !"round.dynamic", metadata !"fpexcept.strict")
  call void @llvm.amdgcn.s.setreg(i32 2049, i32 0)
  %after = call float @llvm.experimental.constrained.fma.f32(float %a, float 1.0, float %b, metadata !"round.dynamic", metadata !"fpexcept.strict")
  %one = insertelement <3 x float> poison, float %before, i32 0
  %two = insertelement <3 x float> %one, float %upward, i32 1
  %three = insertelement <3 x float> %two, float %after, i32 2
  ret <3 x float> %three
}

define i32 @is_below(float %a, float %b) strictfp {
  %holds = call i1 @llvm.experimental.constrained.fcmp.f32(float %a, float %b, metadata !"ult", metadata !"fpexcept.strict")
  %result = zext i1 %holds to i32
  ret i32 %result
}
