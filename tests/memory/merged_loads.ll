; Neighbouring loads merge, but not across a store that may change one of them.
; check-count-1: {{(global|flat)_load_(dwordx2|b64)}}
; run: k(i32[2, 5, 0], i32[0] to [5]), block 1
define amdgpu_kernel void @k(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %first = getelementptr [3 x i32], ptr addrspace(1) %p, i32 %id
  %second = getelementptr i32, ptr addrspace(1) %first, i32 1
  %third = getelementptr i32, ptr addrspace(1) %first, i32 2
  %a = load i32, ptr addrspace(1) %first
  %b = load i32, ptr addrspace(1) %second
  %changed = getelementptr i32, ptr addrspace(1) %p, i32 %a
  store i32 %b, ptr addrspace(1) %changed
  %c = load i32, ptr addrspace(1) %third
  store i32 %c, ptr addrspace(1) %q
  ret void
}
