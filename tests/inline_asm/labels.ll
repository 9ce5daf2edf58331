; A loop in the text, which comes twice in the code. Its load needs a wait on the way round.
; target: gfx803 gfx900 gfx942 gfx1030 gfx1100
; run: twice(i32[5], 3) == 90
define internal i32 @times(ptr addrspace(1) %factor, i32 %count) alwaysinline {
  %result = call { i32, i32, i32 } asm sideeffect "v_mov_b32 $0, 0\0As_mov_b32 $1, 0\0As_branch 1f\0Aagain${:uid}: flat_load_dword $2, $3\0Av_mad_u32_u24 $0, $2, 1, $0\0As_add_u32 $1, $1, 1\0A1: s_cmp_lt_u32 $1, $4\0As_cbranch_scc1 again${:uid}", "=&v,=&s,=&v,v,s"(ptr addrspace(1) %factor, i32 %count)
  %product = extractvalue { i32, i32, i32 } %result, 0
  ret i32 %product
}

define i32 @twice(ptr addrspace(1) %factor, i32 %count) {
  %first = call i32 @times(ptr addrspace(1) %factor, i32 %count)
  %second = call i32 @times(ptr addrspace(1) %factor, i32 %first)
  %result = add i32 %first, %second
  ret i32 %result
}
