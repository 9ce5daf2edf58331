; The low byte of the high word is byte 2.
; check[gfx900 gfx906 gfx90a gfx942 gfx950 gfx1030]: v_add_{{.*}}_sdwa {{.*}}_sel:BYTE_2
; run: f(1, 0x12f45678) == 0xf5
define i32 @f(i32 %a, i32 %b) {
  %word = lshr i32 %b, 16
  %byte = and i32 %word, 255
  %sum = add i32 %a, %byte
  ret i32 %sum
}
