; Each value lies just above a tie, so rounding through a float first would go the wrong way.
; run: to_half(0x3ff0020000001000) == 0x3c01
; run: to_half(0xbff0020000000000) == 0xbc00
; run: to_bfloat(0x40400001) == 0x4e81
; run: to_float([0x1000001000000001, 0x1000001000000000, -1, 0]) == [0x5d800001, 0x5d800000, -1, 0]
define half @to_half(double %x) {
  %r = fptrunc double %x to half
  ret half %r
}

define bfloat @to_bfloat(i32 %x) {
  %r = uitofp i32 %x to bfloat
  ret bfloat %r
}

define float @to_float(i64 %x) {
  %r = sitofp i64 %x to float
  ret float %r
}
