; Lanes that break out of a nested block stay off for the rest of the loop.
; run: f([0, 1, 4, 7, 30, 100], 9) == [1006, 1004, 1006, 1012, 48, 48]
define i32 @f(i32 %x, i32 inreg %n) {
  br label %loop
loop:
  %i = phi i32 [ 0, %0 ], [ %next, %latch ]
  %sum = phi i32 [ 0, %0 ], [ %total, %latch ]
  %at = add i32 %x, %i
  %odd = trunc i32 %at to i1
  br i1 %odd, label %test, label %latch
test:
  %enough = icmp ugt i32 %sum, %x
  br i1 %enough, label %early, label %bonus
bonus:
  %more = add i32 %sum, 3
  br label %latch
latch:
  %kept = phi i32 [ %sum, %loop ], [ %more, %bonus ]
  %total = add i32 %kept, %i
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %late
early:
  %marked = add i32 %sum, 1000
  ret i32 %marked
late:
  ret i32 %total
}
