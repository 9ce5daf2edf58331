; An acquire at agent scope reads past the first caches, waits, and then invalidates them.
; check[gfx803 gfx900 gfx906 gfx90a gfx1100]: _load_{{.*}} glc
; check[gfx942 gfx950]: _load_{{.*}} sc1
; check[gfx1030]: _load_{{.*}} glc dlc
; check[gfx1201]: _load_{{.*}} scope:SCOPE_DEV
; check: {{vmcnt\(0\)|loadcnt 0x0}}
; check[gfx803 gfx900 gfx906 gfx90a]: buffer_wbinvl1_vol
; check[gfx942 gfx950]: buffer_inv sc1
; check[gfx1030 gfx1100]: buffer_gl1_inv
; check[gfx1030 gfx1100]: buffer_gl0_inv
; check[gfx1201]: global_inv scope:SCOPE_DEV
define amdgpu_kernel void @test(ptr addrspace(1) %flag, ptr addrspace(1) %data, ptr addrspace(3) %local) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr i32, ptr addrspace(1) %flag, i32 %id
  %seen = load atomic i32, ptr addrspace(1) %mine syncscope("agent") acquire, align 4
  store i32 1, ptr addrspace(1) %data
  ret void
}
