; A register that a byte is written into is still needed as it was.
; check[gfx900 gfx906 gfx90a gfx942 gfx950 gfx1030]: dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE
; run: f(0xf0, 0x21, 0xaabbccdd) == <0xaabb11dd, 0xaabbccdd>
define <2 x i32> @f(i32 %a, i32 %b, i32 %c) {
  %sum = add i32 %a, %b
  %raised = shl i32 %sum, 8
  %byte = and i32 %raised, 65280
  %rest = and i32 %c, -65281
  %merged = or i32 %rest, %byte
  %first = insertelement <2 x i32> poison, i32 %merged, i32 0
  %both = insertelement <2 x i32> %first, i32 %c, i32 1
  ret <2 x i32> %both
}
