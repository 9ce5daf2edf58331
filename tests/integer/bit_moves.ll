; A choice on one bit between zero and another bit is a shift, and bits that do not meet are a sum.
; check-not: v_cndmask
; check-not: v_xor
; run: swizzle([0, 32, 64, 127]) == [8, 12, 264, 268]
define i32 @swizzle(i32 %x) {
  %low = and i32 %x, 32
  %low.is.clear = icmp eq i32 %low, 0
  %down = select i1 %low.is.clear, i32 0, i32 4
  %high = and i32 %x, 64
  %high.is.set = icmp ne i32 %high, 0
  %up = select i1 %high.is.set, i32 256, i32 0
  %both = xor i32 %down, %up
  %result = xor i32 %both, 8
  ret i32 %result
}
