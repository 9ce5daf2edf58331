; Tests for NaN merge with a comparison of the same halves, and not with one of other halves.
; check-count-1: v_cmp_nge_f32
; run: same([nan, 1, 1, 2], [1, nan, 2, 1]) == [1, 1, 1, 0]
; run: other(<nan, 1>) == 0
; run: other(<1, nan>) == 1
define i32 @same(float %a, float %b) {
  %first = fcmp uno float %a, 0.0
  %second = fcmp uno float %b, 0.0
  %either = or i1 %first, %second
  %less = fcmp olt float %a, %b
  %any = or i1 %either, %less
  %number = zext i1 %any to i32
  ret i32 %number
}

define i32 @other(<2 x half> %pair) {
  %low = extractelement <2 x half> %pair, i32 0
  %high = extractelement <2 x half> %pair, i32 1
  %is_nan = fcmp uno half %high, 0.0
  %less = fcmp olt half %low, 0.5
  %any = or i1 %is_nan, %less
  %number = zext i1 %any to i32
  ret i32 %number
}
