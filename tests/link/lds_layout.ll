; A variable that a called function uses has one address in both kernels; dynamic LDS follows the static, aligned.
; check: .amdhsa_group_segment_fixed_size 32
; run: first(i32[] to [1, 2, 3]), block 1, dynamic_lds 4
; run: second(i32[] to [4]), block 1
@shared = internal addrspace(3) global i32 poison, align 4
@own = internal addrspace(3) global [2 x i32] poison, align 8
@dynamic = external addrspace(3) global [0 x i32], align 32

define internal void @set(i32 %value) noinline {
  store volatile i32 %value, ptr addrspace(3) @shared, align 4
  ret void
}

define amdgpu_kernel void @first(ptr addrspace(1) %out) {
  store volatile i32 3, ptr addrspace(3) @dynamic, align 4
  store volatile <2 x i32> <i32 2, i32 2>, ptr addrspace(3) @own, align 8
  call void @set(i32 1)
  %a = load volatile i32, ptr addrspace(3) @shared, align 4
  %b = load volatile i32, ptr addrspace(3) @own, align 4
  %c = load volatile i32, ptr addrspace(3) @dynamic, align 4
  %v0 = insertelement <3 x i32> poison, i32 %a, i32 0
  %v1 = insertelement <3 x i32> %v0, i32 %b, i32 1
  %v2 = insertelement <3 x i32> %v1, i32 %c, i32 2
  store <3 x i32> %v2, ptr addrspace(1) %out, align 4
  ret void
}

define amdgpu_kernel void @second(ptr addrspace(1) %out) {
  call void @set(i32 4)
  %a = load volatile i32, ptr addrspace(3) @shared, align 4
  store i32 %a, ptr addrspace(1) %out, align 4
  ret void
}
