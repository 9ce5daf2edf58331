; Division of doubles is correctly rounded.
; run: f(0x3ff0000000000000, 0x4008000000000000) == 0x3fd5555555555555
; run: f(0x730d67819e8d2, 0x401c000000000000) == 0x106fa112845d5
; run: f(0x7fe1ccf385ebc8a0, 0x7fc55c576d815726) == 0x400aaaaaaaaaaaab
; run: f(0x1, 0x7e8) == 0x3f403091b51f5e1a
define double @f(double %a, double %b) {
  %r = fdiv double %a, %b
  ret double %r
}
