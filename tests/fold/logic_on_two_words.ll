; Logic on two words takes the 32-bit truth table.
; check[gfx950]: v_bitop3_b32
; run: f(<0xf0, 0xf000>, <0xcc, 0xcc00>, <0xaa, 0xaa00>) == <0x6a, 0x6a00>
define <2 x i16> @f(<2 x i16> %a, <2 x i16> %b, <2 x i16> %c) {
  %both = and <2 x i16> %a, %b
  %result = xor <2 x i16> %both, %c
  ret <2 x i16> %result
}
