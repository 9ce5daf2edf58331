; A ballot has no bits for inactive lanes, even if its mask was made while they were on.
; target: gfx803 gfx942 gfx1100 gfx1201-w64
; run: f([0, 1, 2, 3, 5 * 60]) == [10 * 4, -1 * 60]
define i64 @f(i32 %x) {
  %odd = trunc i32 %x to i1
  %small = icmp ult i32 %x, 4
  br i1 %small, label %vote, label %done
vote:
  %votes = call i64 @llvm.amdgcn.ballot.i64(i1 %odd)
  br label %done
done:
  %r = phi i64 [ %votes, %vote ], [ -1, %0 ]
  ret i64 %r
}
