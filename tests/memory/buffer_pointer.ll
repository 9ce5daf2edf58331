; A buffer pointer is a resource and an offset. Past the end, loads give zero and stores are dropped.
; check: buffer_atomic_add
; run: shift(i32[1, 2, 3, 4, 5, 6] to [12, 3, 4, 0, 5, 6]), block 6
define amdgpu_kernel void @shift(ptr addrspace(1) %data) {
  %resource = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %data, i16 0, i64 16, i32 822243328)
  %start = addrspacecast ptr addrspace(8) %resource to ptr addrspace(7)
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(7) %start, i32 %lane
  %next = getelementptr i8, ptr addrspace(7) %own, i32 4
  %value = load i32, ptr addrspace(7) %next
  store i32 %value, ptr addrspace(7) %own
  fence syncscope("agent") seq_cst
  %is.first = icmp eq ptr addrspace(7) %own, %start
  %amount = select i1 %is.first, i32 10, i32 0
  %old = atomicrmw add ptr addrspace(7) %start, i32 %amount monotonic
  ret void
}
