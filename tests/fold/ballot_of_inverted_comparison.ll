; A ballot has zeros for inactive lanes, and its complement has ones.
; target: gfx900 gfx942
; run: f(i64[] to [0xfffffffffffffffc, 0xc]), block 4
define amdgpu_kernel void @f(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %is_low = icmp ult i32 %lane, 2
  %low = call i64 @llvm.amdgcn.ballot.i64(i1 %is_low)
  %others = xor i64 %low, -1
  store i64 %others, ptr addrspace(1) %out
  %is_high = xor i1 %is_low, true
  %high = call i64 @llvm.amdgcn.ballot.i64(i1 %is_high)
  %second = getelementptr i64, ptr addrspace(1) %out, i32 1
  store i64 %high, ptr addrspace(1) %second
  ret void
}
