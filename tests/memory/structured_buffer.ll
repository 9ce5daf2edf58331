; Records of eight bytes, of which there are two.
; check: buffer_load_{{.*}} idxen
; run: copy_field(i32[1, 2, 3, 4, 5, 6] to [2, 9, 4, 11, 5, 6]), block 3
define amdgpu_kernel void @copy_field(ptr addrspace(1) %data) {
  %resource = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %data, i16 8, i64 2, i32 16936960)
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %field = call i32 @llvm.amdgcn.struct.ptr.buffer.load.i32(ptr addrspace(8) %resource, i32 %lane, i32 4, i32 0, i32 0)
  call void @llvm.amdgcn.struct.ptr.buffer.store.i32(i32 %field, ptr addrspace(8) %resource, i32 %lane, i32 0, i32 0, i32 0)
  %old = call i32 @llvm.amdgcn.struct.ptr.buffer.atomic.add.i32(i32 7, ptr addrspace(8) %resource, i32 %lane, i32 4, i32 0, i32 0)
  ret void
}
