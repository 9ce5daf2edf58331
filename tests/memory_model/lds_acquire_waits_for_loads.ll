; A load that is still in flight could fill the cache again after it is invalidated.
; target: gfx1030 gfx1100
; check: global_load
; check: s_waitcnt vmcnt(0)
; check: buffer_gl0_inv
define amdgpu_kernel void @acquire(ptr addrspace(1) %data, ptr addrspace(3) %flag) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %early = load i32, ptr addrspace(1) %place
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %seen = load atomic i32, ptr addrspace(3) %flag syncscope("workgroup") acquire, align 4
  %sum = add i32 %early, %seen
  store i32 %sum, ptr addrspace(1) %place
  ret void
}
