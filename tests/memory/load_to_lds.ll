; A load can go straight to LDS, each lane's dword after that of the lane before.
; target: gfx942 gfx950
; check: buffer_load_dword {{.*}} lds
; run: k(i32[5, 6, 7, 8], i32[0, 0, 0, 0] to [8, 7, 6, 5]), block 4
@tile = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %resource = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 16, i32 159744)
  %offset = shl i32 %id, 2
  call void @llvm.amdgcn.raw.ptr.buffer.load.lds(ptr addrspace(8) %resource, ptr addrspace(3) @tile, i32 4, i32 %offset, i32 0, i32 0, i32 0)
  %mirrored = sub i32 3, %id
  %from = getelementptr i32, ptr addrspace(3) @tile, i32 %mirrored
  %v = load i32, ptr addrspace(3) %from
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %v, ptr addrspace(1) %to
  ret void
}
