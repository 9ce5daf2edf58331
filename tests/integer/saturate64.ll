; Saturating arithmetic on 64 bits stops at both ends.
; run: uadd_sat([0x7fffffffffffffff, 0x8000000000000000, 0x8000000000000000], [1, -1, 1]) == [0x8000000000000000, -1, 0x8000000000000001]
; run: usub_sat([0x7fffffffffffffff, 0x8000000000000000, 0x8000000000000000], [1, -1, 1]) == [0x7ffffffffffffffe, 0, 0x7fffffffffffffff]
; run: sadd_sat([0x7fffffffffffffff, 0x8000000000000000, 0x8000000000000000], [1, -1, 1]) == [0x7fffffffffffffff, 0x8000000000000000, 0x8000000000000001]
; run: ssub_sat([0x7fffffffffffffff, 0x8000000000000000, 0x8000000000000000], [1, -1, 1]) == [0x7ffffffffffffffe, 0x8000000000000001, 0x8000000000000000]
define i64 @uadd_sat(i64 %a, i64 %b) {
  %r = call i64 @llvm.uadd.sat.i64(i64 %a, i64 %b)
  ret i64 %r
}

define i64 @usub_sat(i64 %a, i64 %b) {
  %r = call i64 @llvm.usub.sat.i64(i64 %a, i64 %b)
  ret i64 %r
}

define i64 @sadd_sat(i64 %a, i64 %b) {
  %r = call i64 @llvm.sadd.sat.i64(i64 %a, i64 %b)
  ret i64 %r
}

define i64 @ssub_sat(i64 %a, i64 %b) {
  %r = call i64 @llvm.ssub.sat.i64(i64 %a, i64 %b)
  ret i64 %r
}
