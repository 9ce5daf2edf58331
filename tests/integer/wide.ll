; Carries and shifts cross the dwords of a 128-bit integer.
; target: gfx900 gfx942 gfx1100
; run: add(<0xffffffffffffffff, 0xfedcba9876543210>, <0x45, 0x7>) == <0x44, 0xfedcba9876543218>
; run: sub(<0xffffffffffffffff, 0xfedcba9876543210>, <0x45, 0x7>) == <0xffffffffffffffba, 0xfedcba9876543209>
; run: mul(<0xffffffffffffffff, 0xfedcba9876543210>, <0x45, 0x7>) == <0xffffffffffffffbb, 0xb17e4b17e4b17e8d>
; run: udiv(<0xffffffffffffffff, 0xfedcba9876543210>, <0x45, 0x7>) == <0x2468acf13579be01, 0x0>
; run: shl(<0xffffffffffffffff, 0xfedcba9876543210>, <0x45, 0x0>) == <0x0, 0xffffffffffffffe0>
; run: ashr(<0xffffffffffffffff, 0xfedcba9876543210>, <0x45, 0x0>) == <0xfff6e5d4c3b2a190, 0xffffffffffffffff>
define <2 x i64> @add(<2 x i64> %x, <2 x i64> %y) {
  %a = bitcast <2 x i64> %x to i128
  %b = bitcast <2 x i64> %y to i128
  %r = add i128 %a, %b
  %v = bitcast i128 %r to <2 x i64>
  ret <2 x i64> %v
}

define <2 x i64> @sub(<2 x i64> %x, <2 x i64> %y) {
  %a = bitcast <2 x i64> %x to i128
  %b = bitcast <2 x i64> %y to i128
  %r = sub i128 %a, %b
  %v = bitcast i128 %r to <2 x i64>
  ret <2 x i64> %v
}

define <2 x i64> @mul(<2 x i64> %x, <2 x i64> %y) {
  %a = bitcast <2 x i64> %x to i128
  %b = bitcast <2 x i64> %y to i128
  %r = mul i128 %a, %b
  %v = bitcast i128 %r to <2 x i64>
  ret <2 x i64> %v
}

define <2 x i64> @udiv(<2 x i64> %x, <2 x i64> %y) {
  %a = bitcast <2 x i64> %x to i128
  %b = bitcast <2 x i64> %y to i128
  %r = udiv i128 %a, %b
  %v = bitcast i128 %r to <2 x i64>
  ret <2 x i64> %v
}

define <2 x i64> @shl(<2 x i64> %x, <2 x i64> %y) {
  %a = bitcast <2 x i64> %x to i128
  %b = bitcast <2 x i64> %y to i128
  %r = shl i128 %a, %b
  %v = bitcast i128 %r to <2 x i64>
  ret <2 x i64> %v
}

define <2 x i64> @ashr(<2 x i64> %x, <2 x i64> %y) {
  %a = bitcast <2 x i64> %x to i128
  %b = bitcast <2 x i64> %y to i128
  %r = ashr i128 %a, %b
  %v = bitcast i128 %r to <2 x i64>
  ret <2 x i64> %v
}
