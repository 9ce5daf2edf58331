; These two floats look like one 64-bit constant, which a packed instruction cannot take.
; target: gfx90a gfx942
; run: add_pair(<1.0, 1.0>) == <1.0, 3.0>
define <2 x float> @add_pair(<2 x float> %x) {
  %sum = fadd <2 x float> %x, <float 0.0, float 2.0>
  ret <2 x float> %sum
}
