; An `or` may not reach fine-grained memory across PCIe, unless the target or the metadata says that it does.
; target: gfx90a gfx942
; check-count-1[gfx90a]: atomic_or
; check-count-2[gfx942]: atomic_or
; run: set(i32[0] to [7]), block 2
define amdgpu_kernel void @set(ptr addrspace(1) %bits) {
  %a = atomicrmw or ptr addrspace(1) %bits, i32 1 monotonic
  %b = atomicrmw or ptr addrspace(1) %bits, i32 2 syncscope("agent") monotonic
  %c = atomicrmw or ptr addrspace(1) %bits, i32 4 monotonic, !amdgpu.no.fine.grained.memory !{}
  ret void
}
