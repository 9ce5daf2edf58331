; Functions that call each other get a dynamic stack, and the inputs that either of them reads.
; check: .uses_dynamic_stack: true
; run: walk(i32[] to [0, 3, 10, 21]), block 4
define internal i32 @double(i32 %n) noinline {
  %twice = shl i32 %n, 1
  %less = sub i32 %n, 1
  %rest = call i32 @descend(i32 %less)
  %sum = add i32 %twice, %rest
  ret i32 %sum
}

define internal i32 @descend(i32 %n) noinline {
entry:
  %is.done = icmp eq i32 %n, 0
  br i1 %is.done, label %done, label %deeper

deeper:
  %below = call i32 @double(i32 %n)
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %sum = add i32 %below, %lane
  ret i32 %sum

done:
  ret i32 0
}

define amdgpu_kernel void @walk(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %total = call i32 @descend(i32 %lane)
  %place = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %total, ptr addrspace(1) %place, align 4
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
