; Small operands go through floats, which must still be exact.
; run: udiv([-1, -2, -1, -7, 49], [1, -1, -1, 2, 7]) == [-1, 0, 1, 0x7ffc, 7]
; run: urem([-1, -2, -1, -7, 49], [1, -1, -1, 2, 7]) == [0, -2, 0, 1, 0]
; run: sdiv([-1, -2, -1, -7, 49], [1, -1, -1, 2, 7]) == [-1, 2, 1, -3, 7]
; run: srem([-1, -2, -1, -7, 49], [1, -1, -1, 2, 7]) == [0, 0, 0, -1, 0]
define i16 @udiv(i16 %a, i16 %b) {
  %r = udiv i16 %a, %b
  ret i16 %r
}

define i16 @urem(i16 %a, i16 %b) {
  %r = urem i16 %a, %b
  ret i16 %r
}

define i16 @sdiv(i16 %a, i16 %b) {
  %r = sdiv i16 %a, %b
  ret i16 %r
}

define i16 @srem(i16 %a, i16 %b) {
  %r = srem i16 %a, %b
  ret i16 %r
}
