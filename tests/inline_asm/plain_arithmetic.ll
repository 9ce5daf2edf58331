; Arithmetic takes its operands where they are.
; check-not[gfx942 gfx1100]: v_mov_b32
; run: scaled_inverse([2, 4], [3, -1]) == [-1.5, 0.25]
define float @scaled_inverse(float %a, float %b) {
  %result = call float asm "v_rcp_f32 $0, $1\0As_nop 0\0Av_mul_f32 $0, -$0, $2", "=&v,v,v"(float %a, float %b)
  ret float %result
}
