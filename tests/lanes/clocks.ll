; Each generation has its own way to the two clocks.
; target: gfx803 gfx942 gfx1030 gfx1100 gfx1201
; check[gfx803 gfx942 gfx1030]: s_memtime
; check[gfx803 gfx942 gfx1030]: s_memrealtime
; check[gfx1100 gfx1201]: s_getreg_b32
; check[gfx1100 gfx1201]: s_sendmsg_rtn_b64
define amdgpu_kernel void @clocks(ptr addrspace(1) %out) {
  %cycles = call i64 @llvm.readcyclecounter()
  %time = call i64 @llvm.readsteadycounter()
  %sum = add i64 %cycles, %time
  store i64 %sum, ptr addrspace(1) %out
  ret void
}
