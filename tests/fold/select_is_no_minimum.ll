; A comparison and a selection say which operand wins on NaN and between zeros.
; run: f([1, nan, 0x80000000, 0], [nan, 1, 0, 0x80000000]) == [nan, 1, 0x00000000, 0x80000000]
define float @f(float %a, float %b) {
  %less = fcmp olt float %a, %b
  %result = select i1 %less, float %a, float %b
  ret float %result
}
