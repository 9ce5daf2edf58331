; target: gfx942
; error: `large` needs {{\d+}} bytes of scratch for each lane, and gfx942 has 131056
define amdgpu_kernel void @large(i32 %index) {
  %array = alloca [50000 x i32], align 4, addrspace(5)
  %place = getelementptr i32, ptr addrspace(5) %array, i32 %index
  store volatile i32 1, ptr addrspace(5) %place, align 4
  ret void
}
