; The inverse of an ordered comparison holds for NaN.
; run: inverse([nan, 2, 3], 2) == [1, 1, 0]
; run: constant([nan, 2, 3], 7) == [2, 2, 7]
define i32 @inverse(float %a, float %b) {
  %differ = fcmp one float %a, %b
  %not = xor i1 %differ, true
  %number = zext i1 %not to i32
  ret i32 %number
}

define float @constant(float %x, float %y) {
  %differ = fcmp one float %x, 2.0
  %result = select i1 %differ, float %y, float 2.0
  ret float %result
}
