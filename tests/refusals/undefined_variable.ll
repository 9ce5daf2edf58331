; target: gfx942
; error: test.ll:3:1: `elsewhere` is used but not defined
@elsewhere = external addrspace(1) global i32

define amdgpu_kernel void @user() {
  store i32 1, ptr addrspace(1) @elsewhere, align 4
  ret void
}
