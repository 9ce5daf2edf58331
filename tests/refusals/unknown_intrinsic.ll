; An unknown intrinsic is refused by name.
; target: gfx942
; error: the intrinsic `llvm.amdgcn.make.coffee` is not supported
define amdgpu_kernel void @k() {
  call void @llvm.amdgcn.make.coffee()
  ret void
}
