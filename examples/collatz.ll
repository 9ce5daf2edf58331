; steps[i] counts the Collatz steps from i + 1 down to 1. Lanes leave the loop at different times.
define amdgpu_kernel void @collatz(ptr addrspace(1) %steps) #0 {
entry:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %start = add nuw i32 %item, 1
  %is.one = icmp eq i32 %item, 0
  br i1 %is.one, label %done, label %loop

loop:
  %n = phi i32 [ %start, %entry ], [ %next, %loop ]
  %count = phi i32 [ 0, %entry ], [ %counted, %loop ]
  %low = and i32 %n, 1
  %is.even = icmp eq i32 %low, 0
  %half = lshr i32 %n, 1
  %triple = mul i32 %n, 3
  %raised = add i32 %triple, 1
  %next = select i1 %is.even, i32 %half, i32 %raised
  %counted = add i32 %count, 1
  %arrived = icmp eq i32 %next, 1
  br i1 %arrived, label %done, label %loop

done:
  %total = phi i32 [ 0, %entry ], [ %counted, %loop ]
  %index = zext i32 %item to i64
  %place = getelementptr inbounds i32, ptr addrspace(1) %steps, i64 %index
  store i32 %total, ptr addrspace(1) %place, align 4
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,64" }
