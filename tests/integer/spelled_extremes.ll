; tinygrad spells a maximum as a select, and a mask as a product.
; check-not: v_mul
; check: v_max_i32
; run: keep_larger([5, 5, -7, -7], [9, 9, -3, 1], [1, 0, 1, 1]) == [9, 5, -3, 1]
define i32 @keep_larger(i32 %best, i32 %index, i32 %key) {
  %matches = icmp ne i32 %key, 0
  %flag = zext i1 %matches to i32
  %candidate = mul i32 %flag, %index
  %is.larger = icmp slt i32 %best, %candidate
  %result = select i1 %is.larger, i32 %candidate, i32 %best
  ret i32 %result
}
