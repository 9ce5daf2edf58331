; `a - b` and `b - a` keep their own halves.
; run: f(<1, 8>, <2, 64>) == <6, -6>
define <2 x half> @f(<2 x half> %a, <2 x half> %b) {
  %x = extractelement <2 x half> %a, i32 1
  %y = extractelement <2 x half> %b, i32 0
  %forward = fsub half %x, %y
  %backward = fsub half %y, %x
  %low = insertelement <2 x half> poison, half %forward, i32 0
  %both = insertelement <2 x half> %low, half %backward, i32 1
  ret <2 x half> %both
}
