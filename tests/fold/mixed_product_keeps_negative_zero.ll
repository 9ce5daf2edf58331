; A product done as a multiply-add has the addend -0.
; check[gfx906 gfx942 gfx1100]: v_fma_mix_f32
; run: f([-1, 3], [0, 2]) == [0x80000000, 6]
define float @f(half %a, half %b) {
  %x = fpext half %a to float
  %y = fpext half %b to float
  %product = fmul float %x, %y
  ret float %product
}
