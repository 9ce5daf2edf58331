; The amount of a funnel shift counts modulo the width, on either unit.
; run: divergent(0x80000001, 0x40000003, [0, 31, 32, -1]) == [0x80000001, 0xa0000001, 0x80000001, 0xa0000001]
; run: uniform(0x80000001, 0x40000003, 0) == 0x80000001
; run: uniform(0x80000001, 0x40000003, 31) == 0xa0000001
; run: uniform(0x80000001, 0x40000003, 32) == 0x80000001
; run: uniform(0x80000001, 0x40000003, -1) == 0xa0000001
; run: constant(0x80000001, 0x40000003) == 0x20000000
define i32 @divergent(i32 %a, i32 %b, i32 %n) {
  %result = call i32 @llvm.fshl.i32(i32 %a, i32 %b, i32 %n)
  ret i32 %result
}

define i32 @uniform(i32 inreg %a, i32 inreg %b, i32 inreg %n) {
  %result = call i32 @llvm.fshl.i32(i32 %a, i32 %b, i32 %n)
  ret i32 %result
}

define i32 @constant(i32 inreg %a, i32 inreg %b) {
  %by_width = call i32 @llvm.fshl.i32(i32 %a, i32 %b, i32 32)
  %by_minus_one = call i32 @llvm.fshl.i32(i32 %a, i32 %b, i32 -1)
  %both = xor i32 %by_width, %by_minus_one
  ret i32 %both
}
