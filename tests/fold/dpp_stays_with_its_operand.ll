; A lane pattern is not folded into a reversed subtraction or shift, nor moved to make room for a constant.
; check-not: v_subrev{{.*}}u32_dpp
; run: subtract([1, 2], 10) == [8, 9]
; run: shift([1, 2], [3, 4]) == [16, 16]
; run: constant([1, 2]) == [1002, 1001]
define i32 @subtract(i32 %a, i32 %b) {
  %other = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %a, i32 177, i32 15, i32 15, i1 true)
  %difference = sub i32 %b, %other
  ret i32 %difference
}

define i32 @shift(i32 %a, i32 %b) {
  %other = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %a, i32 177, i32 15, i32 15, i1 true)
  %shifted = shl i32 %other, %b
  ret i32 %shifted
}

define i32 @constant(i32 %a) {
  %other = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %a, i32 177, i32 15, i32 15, i1 true)
  %sum = add i32 %other, 1000
  ret i32 %sum
}
