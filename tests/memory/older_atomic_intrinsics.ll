; Libraries built with LLVM 15 still call the intrinsics that `atomicrmw` has replaced.
; run: count(i32[0] to [2], f32[1] to [3.5]), block 5
define amdgpu_kernel void @count(ptr addrspace(1) %counter, ptr addrspace(1) %total) {
  %count = call i32 @llvm.amdgcn.atomic.inc.i32.p1(ptr addrspace(1) %counter, i32 2, i32 2, i32 0, i1 false)
  %sum = call float @llvm.amdgcn.global.atomic.fadd.f32.p1.f32(ptr addrspace(1) %total, float 0.5)
  ret void
}
