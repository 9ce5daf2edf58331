; A short divergent block costs one instruction to enter and one to leave, and is not worth skipping.
; check: s_and_saveexec
; check: s_mov_b{{32|64}} exec
; check-not: s_cbranch_execz
; run: f([0, 1000000, 2, 3], i32[10, 11, 12]) == [10, -1, 12, -1]
define i32 @f(i32 %x, ptr addrspace(1) %p) {
  %c = icmp ult i32 %x, 3
  br i1 %c, label %then, label %done
then:
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %x
  %v = load i32, ptr addrspace(1) %at
  br label %done
done:
  %r = phi i32 [ %v, %then ], [ -1, %0 ]
  ret i32 %r
}
