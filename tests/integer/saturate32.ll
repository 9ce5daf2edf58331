; Saturating arithmetic on 32 bits stops at both ends.
; run: uadd_sat([0x7fffffff, 0x80000000, 0x80000000], [1, -1, 1]) == [0x80000000, -1, 0x80000001]
; run: usub_sat([0x7fffffff, 0x80000000, 0x80000000], [1, -1, 1]) == [0x7ffffffe, 0, 0x7fffffff]
; run: sadd_sat([0x7fffffff, 0x80000000, 0x80000000], [1, -1, 1]) == [0x7fffffff, 0x80000000, 0x80000001]
; run: ssub_sat([0x7fffffff, 0x80000000, 0x80000000], [1, -1, 1]) == [0x7ffffffe, 0x80000001, 0x80000000]
define i32 @uadd_sat(i32 %a, i32 %b) {
  %r = call i32 @llvm.uadd.sat.i32(i32 %a, i32 %b)
  ret i32 %r
}

define i32 @usub_sat(i32 %a, i32 %b) {
  %r = call i32 @llvm.usub.sat.i32(i32 %a, i32 %b)
  ret i32 %r
}

define i32 @sadd_sat(i32 %a, i32 %b) {
  %r = call i32 @llvm.sadd.sat.i32(i32 %a, i32 %b)
  ret i32 %r
}

define i32 @ssub_sat(i32 %a, i32 %b) {
  %r = call i32 @llvm.ssub.sat.i32(i32 %a, i32 %b)
  ret i32 %r
}
