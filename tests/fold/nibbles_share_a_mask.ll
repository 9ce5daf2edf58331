; One mask isolates four nibbles, and the conversions select their bytes.
; check-count-1: 0xf0f0f0f
; check: v_cvt_f32_ubyte3
; run: f(<0xf1, 0xe2, 0xd3, 0xcf>) == <1, 2, 3, 15>
define <4 x float> @f(<4 x i8> %a) {
  %bytes = zext <4 x i8> %a to <4 x i32>
  %nibbles = and <4 x i32> %bytes, splat (i32 15)
  %floats = uitofp <4 x i32> %nibbles to <4 x float>
  ret <4 x float> %floats
}
