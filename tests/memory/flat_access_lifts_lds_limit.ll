; On gfx803, M0 bounds LDS for flat instructions too.
; target: gfx803
; check: s_mov_b32 m0, -1
; check: flat_store_dword
define amdgpu_kernel void @store(ptr addrspace(1) %table) {
  %anywhere = load volatile ptr, ptr addrspace(1) %table
  store i32 1, ptr %anywhere
  ret void
}
