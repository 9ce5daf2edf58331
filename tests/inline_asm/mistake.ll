; A mistake in the text gets the assembler's reason.
; target: gfx942
; error: in the inline assembly: unknown instruction `v_mov_b23`
define i32 @wrong() {
  %result = call i32 asm "v_mov_b23 $0, 0", "=v"()
  ret i32 %result
}
