; target: gfx90a gfx942 gfx950
; run: through([1, 2]) == [1, 2]
define i64 @through(i64 %x) {
  %low = trunc i64 %x to i32
  %moved = call i32 asm "v_accvgpr_mov_b32 $0, $1", "=a,a"(i32 %low)
  %wide = zext i32 %moved to i64
  %result = call i64 asm sideeffect "", "=a,0"(i64 %wide)
  ret i64 %result
}
