; A lane mask made in a loop has bits for only the lanes of the last iteration.
; run: f([1, 2, 3, 4, 5, 8]) == [10, 20, 10, 20, 10, 20]
define i32 @f(i32 %n) {
  br label %loop
loop:
  %i = phi i32 [ 0, %0 ], [ %next, %loop ]
  %next = add i32 %i, 1
  %mixed = xor i32 %i, %n
  %low = icmp ult i32 %mixed, 2
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  %r = select i1 %low, i32 10, i32 20
  ret i32 %r
}
