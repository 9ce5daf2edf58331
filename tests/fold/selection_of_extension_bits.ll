; The high word of a sign-extended high word is only its sign.
; run: f(1, [0x80001234, 0x7fff1234]) == [0x10000, 1]
define i32 @f(i32 %a, i32 %b) {
  %word = ashr i32 %b, 16
  %again = lshr i32 %word, 16
  %sum = add i32 %a, %again
  ret i32 %sum
}
