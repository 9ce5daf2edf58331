; A divergent funnel shift counts modulo its width.
; check: v_alignbit_b32
; run: fshl32(0x81234567, 0x76543211, 0) == 0x81234567
; run: fshl32(0x81234567, 0x76543211, 31) == 0xbb2a1908
; run: fshl32(0x81234567, 0x76543211, 32) == 0x81234567
; run: fshl32(0x81234567, 0x76543211, -1) == 0xbb2a1908
; run: fshr32(0x81234567, 0x76543211, 0) == 0x76543211
; run: fshr32(0x81234567, 0x76543211, 31) == 0x2468ace
; run: fshr32(0x81234567, 0x76543211, 32) == 0x76543211
; run: fshr32(0x81234567, 0x76543211, -1) == 0x2468ace
; run: fshl64(0x8123456789abcdef, 0xfedcba9876543211, 0) == 0x8123456789abcdef
; run: fshl64(0x8123456789abcdef, 0xfedcba9876543211, 31) == 0xc4d5e6f7ff6e5d4c
; run: fshl64(0x8123456789abcdef, 0xfedcba9876543211, 32) == 0x89abcdeffedcba98
; run: fshl64(0x8123456789abcdef, 0xfedcba9876543211, -1) == 0xff6e5d4c3b2a1908
; run: fshr64(0x8123456789abcdef, 0xfedcba9876543211, 0) == 0xfedcba9876543211
; run: fshr64(0x8123456789abcdef, 0xfedcba9876543211, 31) == 0x13579bdffdb97530
; run: fshr64(0x8123456789abcdef, 0xfedcba9876543211, 32) == 0x89abcdeffedcba98
; run: fshr64(0x8123456789abcdef, 0xfedcba9876543211, -1) == 0x2468acf13579bdf
define i32 @fshl32(i32 %a, i32 %b, i32 %n) {
  %r = call i32 @llvm.fshl.i32(i32 %a, i32 %b, i32 %n)
  ret i32 %r
}

define i32 @fshr32(i32 %a, i32 %b, i32 %n) {
  %r = call i32 @llvm.fshr.i32(i32 %a, i32 %b, i32 %n)
  ret i32 %r
}

define i64 @fshl64(i64 %a, i64 %b, i64 %n) {
  %r = call i64 @llvm.fshl.i64(i64 %a, i64 %b, i64 %n)
  ret i64 %r
}

define i64 @fshr64(i64 %a, i64 %b, i64 %n) {
  %r = call i64 @llvm.fshr.i64(i64 %a, i64 %b, i64 %n)
  ret i64 %r
}
