; A clamped constant is what the hardware would make of it, in the function's mode.
; run: f(i32[7] to [0]), block 1
define amdgpu_kernel void @f(ptr addrspace(1) %out) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %clamped = call float @llvm.amdgcn.fmed3.f32(float 0x36A0000000000000, float 0.0, float 1.0)
  store float %clamped, ptr addrspace(1) %out
  ret void
}
