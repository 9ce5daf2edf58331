; A sum of the distances between bytes is one instruction.
; check-count-1: v_sad_u8
; check-not: v_max
; run: f(<255, 0, 7, 100>, <0, 255, 9, 100>) == 512
define i32 @f(<4 x i8> %a, <4 x i8> %b) {
  %x = zext <4 x i8> %a to <4 x i32>
  %y = zext <4 x i8> %b to <4 x i32>
  %differences = sub <4 x i32> %x, %y
  %distances = call <4 x i32> @llvm.abs.v4i32(<4 x i32> %differences, i1 false)
  %sum = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %distances)
  ret i32 %sum
}
