; Saturating arithmetic on 8 bits stops at both ends.
; run: uadd_sat([127, -128, -128], [1, -1, 1]) == [-128, -1, -127]
; run: usub_sat([127, -128, -128], [1, -1, 1]) == [126, 0, 127]
; run: sadd_sat([127, -128, -128], [1, -1, 1]) == [127, -128, -127]
; run: ssub_sat([127, -128, -128], [1, -1, 1]) == [126, -127, -128]
define i8 @uadd_sat(i8 %a, i8 %b) {
  %r = call i8 @llvm.uadd.sat.i8(i8 %a, i8 %b)
  ret i8 %r
}

define i8 @usub_sat(i8 %a, i8 %b) {
  %r = call i8 @llvm.usub.sat.i8(i8 %a, i8 %b)
  ret i8 %r
}

define i8 @sadd_sat(i8 %a, i8 %b) {
  %r = call i8 @llvm.sadd.sat.i8(i8 %a, i8 %b)
  ret i8 %r
}

define i8 @ssub_sat(i8 %a, i8 %b) {
  %r = call i8 @llvm.ssub.sat.i8(i8 %a, i8 %b)
  ret i8 %r
}
