; The high word of a constant is taken before the constant goes into a 16-bit operand.
; run: f(<1, 5>, <3, 3>) == <1, 0>
; run: f(<5, 1>, <3, 3>) == <0, 1>
define <2 x i16> @f(<2 x i16> %a, <2 x i16> %b) {
  %less = icmp ult <2 x i16> %a, %b
  %numbers = zext <2 x i1> %less to <2 x i16>
  ret <2 x i16> %numbers
}
