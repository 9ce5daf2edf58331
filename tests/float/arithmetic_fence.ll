; The product is rounded before the sum, although both may fuse.
; run: fenced(0x3f800001, -1.0000002384185791) == 0
define float @fenced(float %a, float %c) {
  %product = fmul contract float %a, %a
  %rounded = call float @llvm.arithmetic.fence.f32(float %product)
  %sum = fadd contract float %rounded, %c
  ret float %sum
}
