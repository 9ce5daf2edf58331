; Both numbers fit a float, but a quotient through the reciprocal would come out one too large.
; run: divide([0xbf2758, 0xffffff, 0x7ffffe, 0xfffffe], [0xbf2759, 1, 0x7fffff, 3]) == [0, 0xffffff, 0, 0x555554]
define i32 @divide(i32 %a, i32 %b) {
  %dividend = and i32 %a, 16777215
  %divisor = and i32 %b, 16777215
  %quotient = udiv i32 %dividend, %divisor
  ret i32 %quotient
}
