; With lanes masked off, a move folds only if its old value is the identity of its user.
; check-count-1: v_add{{.*}}_dpp
; check-count-1: v_mov_b32_dpp
; run: identity([1, 2], 10) == [12, 11, 12, 11, 10 * 12]
; run: other([1, 2], 10) == [12, 11, 12, 11, 15 * 12]
define i32 @identity(i32 %a, i32 %b) {
  %other = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %a, i32 177, i32 15, i32 1, i1 true)
  %sum = add i32 %other, %b
  ret i32 %sum
}

define i32 @other(i32 %a, i32 %b) {
  %other = call i32 @llvm.amdgcn.update.dpp.i32(i32 5, i32 %a, i32 177, i32 15, i32 1, i1 true)
  %sum = add i32 %other, %b
  ret i32 %sum
}
