; A small index goes in a 32-bit offset beside a scalar base, and its constant in the instruction.
; target: gfx900 gfx942 gfx1100
; check: global_store_{{.*}} s[{{.*}}] offset:8
; run: k(i32[9, 9, 9, 9] to [9, 9, 0, 1]), block 2
define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %index = add i32 %id, 2
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %index
  store i32 %id, ptr addrspace(1) %at
  ret void
}
