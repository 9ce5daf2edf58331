; A branch on a uniform value stays a scalar branch, and EXEC is left alone.
; check: s_cbranch_scc
; check-not: saveexec
; run: f(3, [1, 2], i32[0] to [3]) == [1, 2]
; run: f(-3, [1, 2], i32[0] to [0]) == 7
define i32 @f(i32 inreg %n, i32 %x, ptr addrspace(1) %p) {
  %c = icmp sgt i32 %n, 0
  br i1 %c, label %then, label %done
then:
  store i32 %n, ptr addrspace(1) %p
  br label %done
done:
  %r = phi i32 [ %x, %then ], [ 7, %0 ]
  ret i32 %r
}
