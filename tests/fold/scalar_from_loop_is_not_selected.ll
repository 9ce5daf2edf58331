; A byte of a scalar that a loop changes is read after the loop from the lane's own copy.
; run: f([1, 2, 3], 0x100) == [2, 4, 6]
define i32 @f(i32 %count, i32 inreg %step) {
entry:
  br label %loop
loop:
  %round = phi i32 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ 0, %entry ], [ %sum, %loop ]
  %sum = add i32 %total, %step
  %shifted = lshr i32 %sum, 8
  %byte = and i32 %shifted, 255
  %next = add i32 %round, 1
  %again = icmp ult i32 %next, %count
  br i1 %again, label %loop, label %done
done:
  %result = add i32 %byte, %count
  ret i32 %result
}
