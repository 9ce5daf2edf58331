; A dividend of 32 bits needs no division of 64, whatever the divisor.
; check-not: v_rcp_f64
; check-count-2: v_rcp_iflag_f32
; run: signed([-2147483648, -7, 7, 0], [-1, 2, -2, 5]) == [2147483648, -3, -3, 0]
; run: unsigned([0xffffffff, 100, 100, 5], [0x100000000, 7, 0x100000007, 1]) == [0xffffffff, 16, 100, 5]
define i64 @signed(i32 %a, i32 %b) {
  %wide_a = sext i32 %a to i64
  %wide_b = sext i32 %b to i64
  %quotient = sdiv i64 %wide_a, %wide_b
  ret i64 %quotient
}

define i64 @unsigned(i32 %a, i64 %b) {
  %wide = zext i32 %a to i64
  %quotient = udiv i64 %wide, %b
  %remainder = urem i64 %wide, %b
  %sum = add i64 %quotient, %remainder
  ret i64 %sum
}
