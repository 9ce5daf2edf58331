; The low half of this divisor is zero, which must not make the dividend look like a remainder by zero.
; run: sum([7, 0x80000001], [1, 3]) == [14, 0x100000002]
define i64 @sum(i32 %a, i32 %b) {
  %dividend = zext i32 %a to i64
  %high = zext i32 %b to i64
  %divisor = shl i64 %high, 32
  %remainder = urem i64 %dividend, %divisor
  %sum = add i64 %remainder, %dividend
  ret i64 %sum
}
