; A frozen pair is one fixed value in all its uses.
; run: f(0x123456789, 0) == 0
define i64 @f(i64 %x, i1 %c) {
  %fixed = freeze i64 poison
  %chosen = select i1 %c, i64 %x, i64 %fixed
  %r = xor i64 %chosen, %fixed
  ret i64 %r
}
