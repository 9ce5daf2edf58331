; Only `b + 1` is known to fit in 24 bits, so the product is not taken apart.
; run: f(3, [-1, 0xfffffe]) == [0, 0x2fffffd]
define i32 @f(i32 %a, i32 %b) {
  %x = and i32 %a, 16777215
  %next = add i32 %b, 1
  %y = and i32 %next, 16777215
  %product = mul i32 %x, %y
  ret i32 %product
}
