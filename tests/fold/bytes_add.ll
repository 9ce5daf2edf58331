; Four byte additions are one packed addition and two that write a byte each.
; check-count-2[gfx900 gfx906 gfx90a gfx942 gfx950 gfx1030]: UNUSED_PRESERVE
; check-count-2[gfx1100 gfx1201]: v_pk_add_u16
; run: f(<255, 255, 128, 1>, <1, 2, 128, 255>) == <0, 1, 0, 0>
define <4 x i8> @f(<4 x i8> %a, <4 x i8> %b) {
  %sum = add <4 x i8> %a, %b
  ret <4 x i8> %sum
}
