; A sign-extending selection on `v_cndmask_b32` is no negation, and two conditions can be live at once.
; check[gfx900 gfx906 gfx90a gfx942 gfx950 gfx1030]: v_cndmask_b32_sdwa {{.*}}sext(
; run: f([1, 5], 3, 0x1234f678) == [0xfffff678, 0x12]
define i32 @f(i32 %a, i32 %b, i32 %x) {
  %less = icmp ult i32 %a, %b
  %more = icmp ugt i32 %a, 4
  %low = trunc i32 %x to i16
  %word = sext i16 %low to i32
  %byte = lshr i32 %x, 24
  %first = select i1 %less, i32 %word, i32 %a
  %second = select i1 %more, i32 %byte, i32 %first
  ret i32 %second
}
