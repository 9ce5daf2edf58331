; Shuffles with a fixed pattern need no trip through LDS.
; check-not: ds_
; run: permute([1, 2, 3, 4]) == [4, 6, 4, 6]
; run: swizzle([1, 2, 3, 4]) == [2, 1, 4, 3]
define i32 @permute(i32 %a) {
  %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
  %partner = xor i32 %lane, 2
  %address = shl i32 %partner, 2
  %other = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %a)
  %sum = add i32 %other, %a
  ret i32 %sum
}

define i32 @swizzle(i32 %a) {
  %other = call i32 @llvm.amdgcn.ds.swizzle(i32 %a, i32 1055)
  ret i32 %other
}
