; The value whose bytes a result keeps has no selection, so its shift stays.
; run: f(0x1111, 0x2222, 0xabcd1234) == 0x3333abcd
define i32 @f(i32 %a, i32 %b, i32 %c) {
  %sum = add i32 %a, %b
  %high = shl i32 %sum, 16
  %low = lshr i32 %c, 16
  %both = or i32 %high, %low
  ret i32 %both
}
