; Two LDS reads from one base are one instruction.
; check: s_barrier
; check: {{ds_(read2|load_2addr)_b32}}
; run: k(i32[0, 0] to [100, 102]), block 128
@tile = internal addrspace(3) global [128 x i32] poison

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr i32, ptr addrspace(3) @tile, i32 %id
  store i32 %id, ptr addrspace(3) %mine
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %low = and i32 %id, 1
  %near = getelementptr i32, ptr addrspace(3) @tile, i32 %low
  %far = getelementptr i32, ptr addrspace(3) %near, i32 100
  %a = load i32, ptr addrspace(3) %near
  %b = load i32, ptr addrspace(3) %far
  %sum = add i32 %a, %b
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %low
  store i32 %sum, ptr addrspace(1) %at
  ret void
}
