; Quotients just below an integer are where an estimate from the reciprocal goes wrong.
; run: udiv([0xbf2758, -1, -1, -7, 0x80000000], [0xbf2759, 1, -2, 2, 3]) == [0, -1, 1, 0x7ffffffc, 0x2aaaaaaa]
; run: urem([0xbf2758, -1, -1, -7, 0x80000000], [0xbf2759, 1, -2, 2, 3]) == [0xbf2758, 0, 1, 1, 2]
; run: sdiv([0xbf2758, -1, -1, -7, 0x80000000], [0xbf2759, 1, -2, 2, 3]) == [0, -1, 0, -3, 0xd5555556]
; run: srem([0xbf2758, -1, -1, -7, 0x80000000], [0xbf2759, 1, -2, 2, 3]) == [0xbf2758, 0, -1, -1, -2]
define i32 @udiv(i32 %a, i32 %b) {
  %r = udiv i32 %a, %b
  ret i32 %r
}

define i32 @urem(i32 %a, i32 %b) {
  %r = urem i32 %a, %b
  ret i32 %r
}

define i32 @sdiv(i32 %a, i32 %b) {
  %r = sdiv i32 %a, %b
  ret i32 %r
}

define i32 @srem(i32 %a, i32 %b) {
  %r = srem i32 %a, %b
  ret i32 %r
}
