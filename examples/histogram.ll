; Counts bytes by their high four bits: each work-group in LDS first, then all of them in global memory.
@bins = internal addrspace(3) global [16 x i32] poison, align 4

define amdgpu_kernel void @histogram(ptr addrspace(1) %counts, ptr addrspace(1) readonly %bytes, i32 %group.size) #0 {
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %owns.bin = icmp ult i32 %item, 16
  %own.bin = getelementptr i32, ptr addrspace(3) @bins, i32 %item
  br i1 %owns.bin, label %clear, label %count

clear:
  store i32 0, ptr addrspace(3) %own.bin, align 4
  br label %count

count:
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %first = mul nuw i32 %group, %group.size
  %i = add nuw i32 %first, %item
  %index = zext i32 %i to i64
  %place = getelementptr inbounds i8, ptr addrspace(1) %bytes, i64 %index
  %byte = load i8, ptr addrspace(1) %place, align 1
  %high = lshr i8 %byte, 4
  %number = zext i8 %high to i32
  %bin = getelementptr inbounds i32, ptr addrspace(3) @bins, i32 %number
  %before = atomicrmw add ptr addrspace(3) %bin, i32 1 syncscope("workgroup") monotonic, align 4
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br i1 %owns.bin, label %publish, label %done

publish:
  %local = load i32, ptr addrspace(3) %own.bin, align 4
  %wide = zext i32 %item to i64
  %total = getelementptr inbounds i32, ptr addrspace(1) %counts, i64 %wide
  %earlier = atomicrmw add ptr addrspace(1) %total, i32 %local syncscope("agent") monotonic, align 4
  br label %done

done:
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="16,256" }
