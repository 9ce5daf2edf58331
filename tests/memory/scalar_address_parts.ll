; A scalar load drops the low two bits of its base, its offset and its immediate before it adds them. So where only
; their sum is aligned, they are added first.
; check: {{s_load_(dword|b32)}}
; run: by_constant(i32[] to [20], i32[10, 20, 30], 3), block 1
; run: by_offset(i32[] to [30], i32[10, 20, 30], 3, 5), block 1
define amdgpu_kernel void @by_constant(ptr addrspace(1) %out, ptr addrspace(1) %in, i64 %skew) {
  %base = getelementptr i8, ptr addrspace(1) %in, i64 %skew
  %address = getelementptr i8, ptr addrspace(1) %base, i64 1
  %value = load i32, ptr addrspace(1) %address, align 4
  store i32 %value, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @by_offset(ptr addrspace(1) %out, ptr addrspace(1) %in, i64 %skew, i32 %bytes) {
  %base = getelementptr i8, ptr addrspace(1) %in, i64 %skew
  %offset = zext i32 %bytes to i64
  %address = getelementptr i8, ptr addrspace(1) %base, i64 %offset
  %value = load i32, ptr addrspace(1) %address, align 4
  store i32 %value, ptr addrspace(1) %out
  ret void
}
