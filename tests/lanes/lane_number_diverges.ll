; The lane number differs between lanes though its operands are constants, so a branch on it needs masks.
; target: gfx803 gfx942 gfx1100
; run: f(i32[10, 11]) == [10, 11, 7 * 62]
define i32 @f(ptr addrspace(1) %p) {
  %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %first = icmp ult i32 %low, 2
  br i1 %first, label %then, label %done
then:
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %low
  %v = load i32, ptr addrspace(1) %at
  br label %done
done:
  %seen = phi i32 [ %v, %then ], [ 7, %0 ]
  %early = icmp ult i32 %id, 32
  %r = select i1 %early, i32 %seen, i32 7
  ret i32 %r
}
