; Without immediate offsets, each store would need an address of its own.
; target: gfx803
; check-not: flat_store_byte
; run: bytes(i8[] to [1, 2, 4, 3, 2, 1, 2, 1, 0, 0, 1, 2], 1, 2, 0x0304), block 1
define amdgpu_kernel void @bytes(ptr addrspace(1) %out, i8 %a, i8 %b, i16 %word) {
  %at0 = getelementptr i8, ptr addrspace(1) %out, i64 0
  store i8 %a, ptr addrspace(1) %at0, align 1
  %at1 = getelementptr i8, ptr addrspace(1) %out, i64 1
  store i8 %b, ptr addrspace(1) %at1, align 1
  %at2 = getelementptr i8, ptr addrspace(1) %out, i64 2
  store i16 %word, ptr addrspace(1) %at2, align 1
  %at4 = getelementptr i8, ptr addrspace(1) %out, i64 4
  store i8 %b, ptr addrspace(1) %at4, align 1
  %at5 = getelementptr i8, ptr addrspace(1) %out, i64 5
  store i8 %a, ptr addrspace(1) %at5, align 1
  %at6 = getelementptr i8, ptr addrspace(1) %out, i64 6
  store i8 %b, ptr addrspace(1) %at6, align 1
  %at7 = getelementptr i8, ptr addrspace(1) %out, i64 7
  store i8 %a, ptr addrspace(1) %at7, align 1
  %at10 = getelementptr i8, ptr addrspace(1) %out, i64 10
  store i8 %a, ptr addrspace(1) %at10, align 1
  %at11 = getelementptr i8, ptr addrspace(1) %out, i64 11
  store i8 %b, ptr addrspace(1) %at11, align 1
  ret void
}
