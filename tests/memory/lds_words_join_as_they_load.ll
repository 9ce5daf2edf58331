; Two words from LDS go into the halves of one register, in either order, where the target keeps the other half.
; check-count-2[gfx900 gfx1030 gfx1100 gfx1201]: u16_d16_hi
; check-not[gfx942]: d16_hi
; run: join(256, 0x1111, 0x2222) == <0x22221111, 0x11112222>
define <2 x i32> @join(ptr addrspace(3) %lds, i16 %a, i16 %b) {
  %far = getelementptr i8, ptr addrspace(3) %lds, i32 100
  store i16 %a, ptr addrspace(3) %lds
  store i16 %b, ptr addrspace(3) %far
  fence syncscope("workgroup") seq_cst
  %a1 = load i16, ptr addrspace(3) %lds
  %b1 = load i16, ptr addrspace(3) %far
  fence syncscope("workgroup") seq_cst
  %a2 = load i16, ptr addrspace(3) %lds
  %b2 = load i16, ptr addrspace(3) %far
  %w0 = insertelement <4 x i16> poison, i16 %a1, i32 0
  %w1 = insertelement <4 x i16> %w0, i16 %b1, i32 1
  %w2 = insertelement <4 x i16> %w1, i16 %b2, i32 2
  %w3 = insertelement <4 x i16> %w2, i16 %a2, i32 3
  %both = bitcast <4 x i16> %w3 to <2 x i32>
  ret <2 x i32> %both
}
