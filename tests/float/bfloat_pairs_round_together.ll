; One instruction rounds two floats and packs them.
; target: gfx950
; check-count-1: v_cvt_pk_bf16_f32
; check-not: v_perm
; run: pair(<1.0, -2.01>) == 0xc0013f80
define i32 @pair(<2 x float> %x) {
  %rounded = fptrunc <2 x float> %x to <2 x bfloat>
  %bits = bitcast <2 x bfloat> %rounded to i32
  ret i32 %bits
}
