; The counter is uniform inside the loop, but each lane must keep the value that it left with.
; check: s_add
; check: s_cbranch_execnz
; run: f([1, 5, 2, 9]) == [17, 85, 34, 153]
define i32 @f(i32 %n) {
  br label %loop
loop:
  %i = phi i32 [ 0, %0 ], [ %next, %loop ]
  %next = add i32 %i, 1
  %scaled = shl i32 %next, 4
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  %r = add i32 %scaled, %n
  ret i32 %r
}
