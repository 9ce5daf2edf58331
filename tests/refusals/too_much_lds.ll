; target: gfx942 gfx950
; error[gfx942]: `large` needs 200000 bytes of LDS, and gfx942 has 65536
; error[gfx950]: `large` needs 200000 bytes of LDS, and gfx950 has 163840
@tile = internal addrspace(3) global [50000 x i32] poison, align 4

define amdgpu_kernel void @large() {
  store volatile i32 1, ptr addrspace(3) @tile, align 4
  ret void
}
