; `omod` works only without IEEE mode, and only where denormals are flushed.
; check-count-1[gfx1201]: mul:4
; check-not[gfx803 gfx900 gfx942 gfx1030 gfx1100]: mul:4
; run: flushing(f32[3] to [36]), block 1
; run: keeping(f32[0x1b000000] to [0x00000020]), block 1
define amdgpu_kernel void @flushing(ptr addrspace(1) %values) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr float, ptr addrspace(1) %values, i32 %lane
  %value = load float, ptr addrspace(1) %place
  %square = fmul nsz float %value, %value
  %scaled = fmul nsz float %square, 4.0
  store float %scaled, ptr addrspace(1) %place
  ret void
}

define amdgpu_kernel void @keeping(ptr addrspace(1) %values) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr float, ptr addrspace(1) %values, i32 %lane
  %value = load float, ptr addrspace(1) %place
  %square = fmul nsz float %value, %value
  %scaled = fmul nsz float %square, 4.0
  store float %scaled, ptr addrspace(1) %place
  ret void
}
