; run: signed([1, 64, -64, -65, -1], [6, 1, 1, 1, 7]) == [64, 127, -128, -128, -128]
; run: unsigned([1, 3, 0], [63, 63, 5]) == [0x8000000000000000, -1, 0]
; run: pair(<1, 0x4000>, <15, 2>) == <0x8000, 0xffff>
define i8 @signed(i8 %value, i8 %count) {
  %result = call i8 @llvm.sshl.sat.i8(i8 %value, i8 %count)
  ret i8 %result
}

define i64 @unsigned(i64 %value, i64 %count) {
  %result = call i64 @llvm.ushl.sat.i64(i64 %value, i64 %count)
  ret i64 %result
}

define <2 x i16> @pair(<2 x i16> %value, <2 x i16> %count) {
  %result = call <2 x i16> @llvm.ushl.sat.v2i16(<2 x i16> %value, <2 x i16> %count)
  ret <2 x i16> %result
}
