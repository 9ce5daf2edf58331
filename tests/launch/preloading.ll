; Leading `inreg` arguments arrive in registers as far as those reach, after a prologue for older firmware.
; check[gfx90a gfx942 gfx950]: s_branch
; check[gfx90a]: .amdhsa_user_sgpr_kernarg_preload_length 10
; check[gfx942 gfx950]: .amdhsa_user_sgpr_kernarg_preload_length 14
; run: sum(i64[] to [255], 1, 2, 4, 8, 16, 32, 64, 128), block 1
define amdgpu_kernel void @sum(ptr addrspace(1) inreg %out, i8 inreg %a, i16 inreg %b, i64 inreg %c, i64 inreg %d,
                               i64 inreg %e, i64 inreg %f, i64 inreg %g, i64 inreg %h) {
  %a.wide = zext i8 %a to i64
  %b.wide = zext i16 %b to i64
  %s1 = add i64 %a.wide, %b.wide
  %s2 = add i64 %s1, %c
  %s3 = add i64 %s2, %d
  %s4 = add i64 %s3, %e
  %s5 = add i64 %s4, %f
  %s6 = add i64 %s5, %g
  %s7 = add i64 %s6, %h
  store i64 %s7, ptr addrspace(1) %out, align 8
  ret void
}
