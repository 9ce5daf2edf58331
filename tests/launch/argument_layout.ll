; Each argument lies at its natural alignment; a three-element vector takes the room of four.
; check: .amdhsa_kernarg_size 64
; run: gather(i64[] to [1, 2, 3, 6, 7, 8], 1, 2, 3, <4, 5, 6>, 7, 8), block 1
define amdgpu_kernel void @gather(ptr addrspace(1) %out, i8 %a, i16 %b, i64 %c, <3 x i32> %d, i8 %e, i64 %f) {
  %last = extractelement <3 x i32> %d, i32 2
  %a.wide = zext i8 %a to i64
  %b.wide = zext i16 %b to i64
  %d.wide = zext i32 %last to i64
  %e.wide = zext i8 %e to i64
  %v0 = insertelement <6 x i64> poison, i64 %a.wide, i32 0
  %v1 = insertelement <6 x i64> %v0, i64 %b.wide, i32 1
  %v2 = insertelement <6 x i64> %v1, i64 %c, i32 2
  %v3 = insertelement <6 x i64> %v2, i64 %d.wide, i32 3
  %v4 = insertelement <6 x i64> %v3, i64 %e.wide, i32 4
  %v5 = insertelement <6 x i64> %v4, i64 %f, i32 5
  store <6 x i64> %v5, ptr addrspace(1) %out, align 8
  ret void
}
