; A release at system scope writes the cache back, where the target has one to write, and waits for earlier stores.
; check: _store_{{short|b16}}
; check[gfx90a]: buffer_wbl2
; check[gfx942 gfx950]: buffer_wbl2 sc0 sc1
; check[gfx1201]: global_wb scope:SCOPE_SYS
; check[gfx803 gfx900 gfx906 gfx90a gfx942 gfx950]: s_waitcnt vmcnt(0)
; check[gfx1030 gfx1100]: s_waitcnt_vscnt null, 0x0
; check[gfx1201]: s_wait_storecnt 0x0
; check: _store_{{dword|b32}}
define amdgpu_kernel void @test(ptr addrspace(1) %flag, ptr addrspace(1) %data, ptr addrspace(3) %local) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr i32, ptr addrspace(1) %flag, i32 %id
  store i16 1, ptr addrspace(1) %data
  store atomic i32 1, ptr addrspace(1) %mine release, align 4
  ret void
}
