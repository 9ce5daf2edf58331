; Only the workgroup sees LDS, whatever the scope says. On RDNA its waves can be behind two caches of global memory.
; check-not: {{buffer_wbl2|global_wb|buffer_inv|buffer_wbinvl1|buffer_gl1_inv}}
; check: ds_add
; check[gfx1030 gfx1100]: buffer_gl0_inv
; check[gfx1201]: global_inv scope:SCOPE_SE
define amdgpu_kernel void @test(ptr addrspace(1) %flag, ptr addrspace(1) %data, ptr addrspace(3) %local) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr i32, ptr addrspace(1) %flag, i32 %id
  %seen = atomicrmw add ptr addrspace(3) %local, i32 %id seq_cst
  store i32 %seen, ptr addrspace(1) %mine
  ret void
}
