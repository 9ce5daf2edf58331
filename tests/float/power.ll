; run: power([2, -2, -2, -2, 0, 1, -1, nan, -0.0, -inf], [10, 3, 4, 0.5, -1, nan, inf, 0, -3, 0.5]) == [1024, -8, 16, nan, inf, 1, 1, 1, -inf, inf], ulp 2
; run: whole_power([2, -3, 5, 2], [10, 3, 0, -2]) == [1024, -27, 1, 0.25]
; run: inverse_cube([2, -0.5]) == [0.125, -8]
; run: fraction([2.75, -2, -inf, -0.25]) == [0.75, -0.0, -0.0, -0.25]
define float @power(float %base, float %exponent) {
  %result = call float @llvm.pow.f32(float %base, float %exponent)
  ret float %result
}

define double @whole_power(double %base, i32 %exponent) {
  %result = call double @llvm.powi.f64.i32(double %base, i32 %exponent)
  ret double %result
}

define float @inverse_cube(float %base) {
  %result = call float @llvm.powi.f32.i32(float %base, i32 -3)
  ret float %result
}

define float @fraction(float %x) {
  %parts = call { float, float } @llvm.modf.f32(float %x)
  %result = extractvalue { float, float } %parts, 0
  ret float %result
}
