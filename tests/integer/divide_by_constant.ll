; Division by a constant is a multiplication.
; check-not: v_rcp
; run: udiv32_7([-1, 0x80000000, 0x7fffffff, 7]) == [0x24924924, 0x12492492, 0x12492492, 1]
; run: udiv32_14([-1, 0x80000000, 0x7fffffff, 14]) == [0x12492492, 0x9249249, 0x9249249, 1]
; run: urem32_10([-1, 0x80000000, 0x7fffffff, 10]) == [5, 8, 7, 0]
; run: sdiv32_7([-1, 0x80000000, 0x7fffffff, 7]) == [0, 0xedb6db6e, 0x12492492, 1]
; run: sdiv32_8([-1, 0x80000000, 0x7fffffff, 8]) == [0, 0xf0000000, 0xfffffff, 1]
; run: srem32_3([-1, 0x80000000, 0x7fffffff, 3]) == [-1, -2, 1, 0]
; run: udiv8_3([-1, -128, 127, 3]) == [85, 42, 42, 1]
; run: udiv64_7([-1, 0x8000000000000000, 0x7fffffffffffffff, 7]) == [0x2492492492492492, 0x1249249249249249, 0x1249249249249249, 1]
; run: urem64_1000([-1, 0x8000000000000000, 0x7fffffffffffffff, 1000]) == [615, 808, 807, 0]
; run: sdiv64_10([-1, 0x8000000000000000, 0x7fffffffffffffff, 10]) == [0, 0xf333333333333334, 0xccccccccccccccc, 1]
define i32 @udiv32_7(i32 %a) {
  %r = udiv i32 %a, 7
  ret i32 %r
}

define i32 @udiv32_14(i32 %a) {
  %r = udiv i32 %a, 14
  ret i32 %r
}

define i32 @urem32_10(i32 %a) {
  %r = urem i32 %a, 10
  ret i32 %r
}

define i32 @sdiv32_7(i32 %a) {
  %r = sdiv i32 %a, 7
  ret i32 %r
}

define i32 @sdiv32_8(i32 %a) {
  %r = sdiv i32 %a, 8
  ret i32 %r
}

define i32 @srem32_3(i32 %a) {
  %r = srem i32 %a, -3
  ret i32 %r
}

define i8 @udiv8_3(i8 %a) {
  %r = udiv i8 %a, 3
  ret i8 %r
}

define i64 @udiv64_7(i64 %a) {
  %r = udiv i64 %a, 7
  ret i64 %r
}

define i64 @urem64_1000(i64 %a) {
  %r = urem i64 %a, 1000
  ret i64 %r
}

define i64 @sdiv64_10(i64 %a) {
  %r = sdiv i64 %a, 10
  ret i64 %r
}
