; The upper bytes of an arithmetic shift are copies of the sign, not bytes of the source.
; check-count-1: v_perm_b32
; run: f([0x80112233, 0x7f112233], 0x44556677) == [0x44ffff80, 0x4400007f]
define i32 @f(i32 %a, i32 %b) {
  %byte = ashr i32 %a, 24
  %low = and i32 %byte, 16777215
  %top = and i32 %b, -16777216
  %both = or i32 %low, %top
  ret i32 %both
}
