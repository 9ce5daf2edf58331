; A scalar load is skipped when no lane enters its block, since it would run regardless of EXEC.
; check: s_cbranch_execz
; check: s_load
; run: f([1, 2], i32[5], 100000000) == [1, 2]
; run: f([1, 9], i32[5], 0) == [1, 5]
define i32 @f(i32 %x, ptr addrspace(4) %p, i32 inreg %index) {
  %c = icmp eq i32 %x, 9
  br i1 %c, label %then, label %done
then:
  %at = getelementptr i32, ptr addrspace(4) %p, i32 %index
  %v = load i32, ptr addrspace(4) %at
  br label %done
done:
  %r = phi i32 [ %v, %then ], [ %x, %0 ]
  ret i32 %r
}
