; Stack objects that are never in use together share their bytes; one that is in use meanwhile does not.
; check: .amdhsa_private_segment_fixed_size 8
; run: k(i32[0] to [321], 1), block 1
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %x) {
  %kept = alloca i32, addrspace(5)
  %early = alloca i32, addrspace(5)
  %late = alloca i32, addrspace(5)
  store volatile i32 %x, ptr addrspace(5) %kept
  store volatile i32 20, ptr addrspace(5) %early
  %a = load volatile i32, ptr addrspace(5) %early
  store volatile i32 300, ptr addrspace(5) %late
  %b = load volatile i32, ptr addrspace(5) %late
  %c = load volatile i32, ptr addrspace(5) %kept
  %some = add i32 %a, %b
  %all = add i32 %some, %c
  store i32 %all, ptr addrspace(1) %out
  ret void
}
