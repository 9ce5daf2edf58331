; The loop over a buffer's resources starts new blocks, after which M0 has to allow LDS accesses again.
; target: gfx803
; run: copy(i32[5, 6], [0, 4]) == [5, 6]
@words = internal addrspace(3) global [64 x i32] poison

define i32 @copy(ptr addrspace(1) %buffer, i32 %skip) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(3) @words, i32 %id
  store volatile i32 0, ptr addrspace(3) %own
  %start = getelementptr i8, ptr addrspace(1) %buffer, i32 %skip
  %resource = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %start, i16 0, i64 4, i32 159744)
  %loaded = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %resource, i32 0, i32 0, i32 0)
  store volatile i32 %loaded, ptr addrspace(3) %own
  %value = load volatile i32, ptr addrspace(3) %own
  ret i32 %value
}
