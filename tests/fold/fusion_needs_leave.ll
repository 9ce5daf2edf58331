; Only operations marked `contract` fuse. The exact product is 1 + 2^-11 + 2^-24.
; target: gfx900 gfx942 gfx1100
; check-count-1: v_fma
; run: fused(0x3f800800, 1) == 0x3a000400
; run: apart(0x3f800800, 1) == 0x3a000000
define float @fused(float %a, float %c) {
  %product = fmul contract float %a, %a
  %difference = fsub contract float %product, %c
  ret float %difference
}

define float @apart(float %a, float %c) {
  %product = fmul float %a, %a
  %difference = fsub contract float %product, %c
  ret float %difference
}
