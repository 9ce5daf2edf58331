; Conversions to 64 bits truncate towards zero.
; run: single([-0.75, -1.5, 4294967296, -1099511627776]) == [0, -1, 4294967296, -1099511627776]
; run: double([-0.75, -4294967297.5, 9007199254740991]) == [0, -4294967297, 9007199254740991]
; run: unsigned([0.75, 18446744073709549568]) == [0, 0xfffffffffffff800]
define i64 @single(float %x) {
  %r = fptosi float %x to i64
  ret i64 %r
}

define i64 @double(double %x) {
  %r = fptosi double %x to i64
  ret i64 %r
}

define i64 @unsigned(double %x) {
  %r = fptoui double %x to i64
  ret i64 %r
}
