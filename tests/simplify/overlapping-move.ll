; A `memmove` of a length known only at run time copies in the direction that is safe.
; target: gfx942
; run: move(i8[1, 2, 3, 4, 5] to [1, 1, 2, 3, 5], 1, 0, 3), block 1
; run: move(i8[1, 2, 3, 4, 5] to [2, 3, 4, 4, 5], 0, 1, 3), block 1
define amdgpu_kernel void @move(ptr addrspace(1) %bytes, i32 %to, i32 %from, i32 %count) {
  %target = getelementptr i8, ptr addrspace(1) %bytes, i32 %to
  %source = getelementptr i8, ptr addrspace(1) %bytes, i32 %from
  call void @llvm.memmove.p1.p1.i32(ptr addrspace(1) %target, ptr addrspace(1) %source, i32 %count, i1 false)
  ret void
}
