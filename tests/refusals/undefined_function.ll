; target: gfx942
; error: test.ll:6:3: cannot call `__ocml_sync`: it is not defined
; error: call void @__ocml_sync()
; error: --link
define amdgpu_kernel void @caller() {
  call void @__ocml_sync()
  ret void
}

declare void @__ocml_sync()
