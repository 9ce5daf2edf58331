; A conversion from fp8 takes a byte selection, but no sign extension or negation.
; target: gfx942
; check-not: sext(
; check-not: v_cvt_f32_fp8{{.*}} -v
; run: f(0x0000c000) == -1
define float @f(i32 %a) {
  %negated = xor i32 %a, -2147483648
  %raised = shl i32 %negated, 16
  %byte = ashr i32 %raised, 24
  %value = call float @llvm.amdgcn.cvt.f32.fp8(i32 %byte, i32 0)
  ret float %value
}
