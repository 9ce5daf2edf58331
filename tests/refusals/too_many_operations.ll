; One line can stand for millions of instructions.
; target: gfx942
; error: a function that expands to more than
define amdgpu_kernel void @product(ptr addrspace(1) %place) {
  %value = load volatile <256 x i2048>, ptr addrspace(1) %place
  %square = mul <256 x i2048> %value, %value
  store <256 x i2048> %square, ptr addrspace(1) %place
  ret void
}
