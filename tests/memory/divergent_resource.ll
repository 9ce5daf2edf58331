; A buffer resource that differs between lanes is used in a loop, once for each value.
; target: gfx803 gfx900 gfx942
; check: v_readfirstlane_b32
; check: buffer_load_dword
; check: s_cbranch_execnz
; run: f(i32[10, 11], i32[20, 21], [0, 1, 2, 3]) == [10, 21, 13, 24]
define i32 @f(ptr addrspace(1) %p, ptr addrspace(1) %q, i32 %x) {
  %odd = trunc i32 %x to i1
  %base = select i1 %odd, ptr addrspace(1) %q, ptr addrspace(1) %p
  %resource = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %base, i16 0, i64 8, i32 159744)
  %second = and i32 %x, 2
  %offset = shl i32 %second, 1
  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %resource, i32 %offset, i32 0, i32 0)
  %r = add i32 %v, %x
  ret i32 %r
}
