; The bytes of a dot product are named by their dword, for each source by itself.
; check-count-1[gfx906 gfx942 gfx1100]: v_dot4
; run: f(<1, 2, 3, 4, 5, 6, 7, 8>, <10, 20, 30, 40, 50, 60, 70, 80>) == 700
define i32 @f(<8 x i8> %a, <8 x i8> %b) {
  %low = shufflevector <8 x i8> %a, <8 x i8> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %high = shufflevector <8 x i8> %b, <8 x i8> poison, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
  %x = zext <4 x i8> %low to <4 x i32>
  %y = zext <4 x i8> %high to <4 x i32>
  %products = mul <4 x i32> %x, %y
  %sum = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %products)
  ret i32 %sum
}
