; An update that the target lacks becomes a loop around a compare-and-exchange. Four lanes contend for each place.
; target: gfx803 gfx942 gfx1100
; check: cmpswap
; run: floats(f32[10] to [4], f32[1] to [7], f64[0.5] to [6.5]), block 4
; run: integers(i32[9] to [9], i32[9] to [1], i32[9] to [0], i32[1] to [3]), block 4
define amdgpu_kernel void @floats(ptr addrspace(1) %difference, ptr addrspace(1) %most, ptr addrspace(1) %sum) {
  %a = atomicrmw fsub ptr addrspace(1) %difference, float 1.5 monotonic
  %b = atomicrmw fmax ptr addrspace(1) %most, float 7.0 monotonic
  %c = atomicrmw fadd ptr addrspace(1) %sum, double 1.5 seq_cst
  ret void
}

define amdgpu_kernel void @integers(ptr %flipped, ptr %some, ptr %saturated, ptr %wrapped) {
  %a = atomicrmw nand ptr %flipped, i32 -1 monotonic
  %b = atomicrmw usub_cond ptr %some, i32 4 monotonic
  %c = atomicrmw usub_sat ptr %saturated, i32 4 monotonic
  %d = atomicrmw udec_wrap ptr %wrapped, i32 5 monotonic
  ret void
}
