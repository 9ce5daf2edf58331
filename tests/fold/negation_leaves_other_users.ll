; `nsz` on a negation does not free the sum that others read.
; run: f(1, -1) == 0x00000000
define float @f(float %a, float %b) {
  %sum = fadd float %a, %b
  %negated = fneg nsz float %sum
  %is_small = fcmp olt float %negated, 1.0
  %result = select i1 %is_small, float %sum, float %negated
  ret float %result
}
