; Each lane takes its own amount of stack, and a callee's comes on top of it and is given back.
; check: .amdhsa_uses_dynamic_stack 1
; run: triangle([1, 2, 10, 40]) == [2, 6, 110, 1640]
define internal i32 @sum_to(i32 %count) noinline {
entry:
  %array = alloca i32, i32 %count, align 32, addrspace(5)
  br label %fill
fill:
  %index = phi i32 [ 0, %entry ], [ %next, %fill ]
  %next = add i32 %index, 1
  %slot = getelementptr i32, ptr addrspace(5) %array, i32 %index
  store i32 %next, ptr addrspace(5) %slot
  %is.full = icmp eq i32 %next, %count
  br i1 %is.full, label %add, label %fill
add:
  %left = phi i32 [ %count, %fill ], [ %below, %add ]
  %sum = phi i32 [ 0, %fill ], [ %more, %add ]
  %below = sub i32 %left, 1
  %place = getelementptr i32, ptr addrspace(5) %array, i32 %below
  %term = load i32, ptr addrspace(5) %place
  %more = add i32 %sum, %term
  %is.done = icmp eq i32 %below, 0
  br i1 %is.done, label %exit, label %add
exit:
  ret i32 %more
}

define i32 @triangle(i32 %count) {
entry:
  %wide = zext i32 %count to i64
  %kept = alloca i32, i64 %wide, addrspace(5)
  %first = call i32 @sum_to(i32 %count)
  store volatile i32 %first, ptr addrspace(5) %kept
  br label %repeat
; Without the restore, this would take more than the whole stack.
repeat:
  %round = phi i32 [ 0, %entry ], [ %next, %repeat ]
  %mark = call ptr addrspace(5) @llvm.stacksave.p5()
  %large = alloca [64 x i32], i32 %count, addrspace(5)
  store volatile i32 -1, ptr addrspace(5) %large
  %second = call i32 @sum_to(i32 %count)
  call void @llvm.stackrestore.p5(ptr addrspace(5) %mark)
  %next = add i32 %round, 1
  %is.done = icmp eq i32 %next, 5
  br i1 %is.done, label %exit, label %repeat
exit:
  %again = load volatile i32, ptr addrspace(5) %kept
  %both = add i32 %again, %second
  ret i32 %both
}
