; A volatile store is complete before the next access. On gfx12 it must not pass an earlier store either.
; check: _store_{{short|b16}}
; check[gfx1201]: s_wait_storecnt 0x0
; check[gfx803 gfx900 gfx906 gfx90a gfx1030]: _store_dword
; check[gfx942 gfx950]: _store_dword {{.*}} sc0 sc1
; check[gfx1100]: _store_b32 {{.*}} dlc
; check[gfx1201]: _store_b32 {{.*}} scope:SCOPE_SYS
; check: {{vmcnt\(0\)|vscnt null, 0x0|storecnt 0x0}}
; check: _store_{{byte|b8}}
define amdgpu_kernel void @test(ptr addrspace(1) %flag, ptr addrspace(1) %data, ptr addrspace(3) %local) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr i32, ptr addrspace(1) %flag, i32 %id
  store i16 1, ptr addrspace(1) %data
  store volatile i32 1, ptr addrspace(1) %mine
  store i8 1, ptr addrspace(1) %data
  ret void
}
