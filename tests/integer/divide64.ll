; Division of pairs is exact at the ends of the range.
; run: udiv([-1, -1, -2], [1, 3, -1]) == [-1, 0x5555555555555555, 0]
; run: udiv([0x8000000000000000, -7, 0x123456789abcdef], [0x100000001, 2, 0x123456789abcdf0]) == [0x7fffffff, 0x7ffffffffffffffc, 0]
; run: urem([-1, -1, -2], [1, 3, -1]) == [0, 0, -2]
; run: urem([0x8000000000000000, -7, 0x123456789abcdef], [0x100000001, 2, 0x123456789abcdf0]) == [0x80000001, 1, 0x123456789abcdef]
; run: sdiv([-1, -1, -2], [1, 3, -1]) == [-1, 0, 2]
; run: sdiv([0x8000000000000000, -7, 0x123456789abcdef], [0x100000001, 2, 0x123456789abcdf0]) == [0xffffffff80000001, -3, 0]
; run: srem([-1, -1, -2], [1, 3, -1]) == [0, -1, 0]
; run: srem([0x8000000000000000, -7, 0x123456789abcdef], [0x100000001, 2, 0x123456789abcdf0]) == [0xffffffff7fffffff, -1, 0x123456789abcdef]
define i64 @udiv(i64 %a, i64 %b) {
  %r = udiv i64 %a, %b
  ret i64 %r
}

define i64 @urem(i64 %a, i64 %b) {
  %r = urem i64 %a, %b
  ret i64 %r
}

define i64 @sdiv(i64 %a, i64 %b) {
  %r = sdiv i64 %a, %b
  ret i64 %r
}

define i64 @srem(i64 %a, i64 %b) {
  %r = srem i64 %a, %b
  ret i64 %r
}
