; A rounded average of bytes is one instruction.
; check-count-1: v_lerp_u8
; check-not: v_perm
; run: f(<255, 0, 1, 200>, <255, 1, 3, 101>) == <255, 1, 2, 151>
define <4 x i8> @f(<4 x i8> %a, <4 x i8> %b) {
  %x = zext <4 x i8> %a to <4 x i16>
  %y = zext <4 x i8> %b to <4 x i16>
  %sum = add <4 x i16> %x, %y
  %raised = add <4 x i16> %sum, splat (i16 1)
  %half = lshr <4 x i16> %raised, splat (i16 1)
  %bytes = trunc <4 x i16> %half to <4 x i8>
  ret <4 x i8> %bytes
}
