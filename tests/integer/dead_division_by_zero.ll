; A remainder is below its divisor. One by zero, on a path that is never taken, says nothing about its dividend.
; run: twice([7, 0x80000001], 0) == [14, 2]
define i32 @twice(i32 %a, i32 inreg %divides) {
entry:
  %taken = icmp ne i32 %divides, 0
  br i1 %taken, label %divide, label %join
divide:
  %remainder = urem i32 %a, 0
  br label %join
join:
  %value = phi i32 [ %remainder, %divide ], [ %a, %entry ]
  %half = lshr i32 %a, 1
  %odd = and i32 %a, 1
  %even = shl i32 %half, 1
  %whole = or i32 %even, %odd
  %sum = add i32 %value, %whole
  ret i32 %sum
}
