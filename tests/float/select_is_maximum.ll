; A select becomes a maximum only where a NaN and a negative zero come out the same.
; check-count-1: v_max
; run: relu([-1, 1.5, nan, -0.0]) == [0, 3, 0, 0]
; run: keeps_nan([-1, 1.5, nan, -0.0]) == [0, 3, nan, -0.0]
define float @relu(float %x) {
  %y = fmul float %x, 2.0
  %c = fcmp ogt float %y, 0.0
  %r = select i1 %c, float %y, float 0.0
  ret float %r
}

define float @keeps_nan(float %x) {
  %y = fmul float %x, 2.0
  %c = fcmp olt float %y, 0.0
  %r = select i1 %c, float 0.0, float %y
  ret float %r
}
