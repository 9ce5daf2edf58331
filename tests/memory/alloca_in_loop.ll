; An object whose address outlives its iteration is new each time.
; run: previous([2, 3, 9]) == [0, 1, 7]
define i32 @previous(i32 %count) {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %before = phi ptr addrspace(5) [ poison, %entry ], [ %cell, %loop ]
  %cell = alloca i32, addrspace(5)
  store i32 %index, ptr addrspace(5) %cell
  %next = add i32 %index, 1
  %is.done = icmp eq i32 %next, %count
  br i1 %is.done, label %exit, label %loop
exit:
  %result = load i32, ptr addrspace(5) %before
  ret i32 %result
}
