; A value that lives across inline assembly stays out of the registers that it clobbers.
; run: across(5) == 22
define i32 @across(i32 %x) {
  %before = mul i32 %x, 3
  %seven = call i32 asm sideeffect "v_mov_b32 v0, 7\0Av_mov_b32 v1, v0\0Av_mov_b32 v2, v1\0Av_mov_b32 $0, v2", "=v,~{v0},~{v[1:2]}"()
  %result = add i32 %before, %seven
  ret i32 %result
}
