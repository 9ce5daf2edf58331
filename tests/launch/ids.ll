; The z ids arrive where the descriptor says, although y is never read.
; check: .amdhsa_system_vgpr_workitem_id 2
; run: ids(i32[0 * 6] to [0, 1, 2, 3, 4, 5]), grid 2x2x2, block 2x2x3
define amdgpu_kernel void @ids(ptr addrspace(1) %out) {
  %group = call i32 @llvm.amdgcn.workgroup.id.z()
  %item = call i32 @llvm.amdgcn.workitem.id.z()
  %first = mul i32 %group, 3
  %index = add i32 %first, %item
  %place = getelementptr i32, ptr addrspace(1) %out, i32 %index
  store i32 %index, ptr addrspace(1) %place, align 4
  ret void
}

declare i32 @llvm.amdgcn.workgroup.id.z()
declare i32 @llvm.amdgcn.workitem.id.z()
