; The value for a skipped loop is the one that the loop starts with, and is set once.
; target: gfx900 gfx942
; check-count-1: 0x4d2
; run: sum(3, [1, 2]) == [33319, 33320]
; run: sum(0, 1) == 1234
define i32 @sum(i32 inreg %rounds, i32 %x) {
entry:
  %runs = icmp sgt i32 %rounds, 0
  br i1 %runs, label %loop, label %end
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 1234, %entry ], [ %more, %loop ]
  %tripled = mul i32 %sum, 3
  %is_last = icmp eq i32 %i, 2
  %extra = select i1 %is_last, i32 %x, i32 0
  %more = add i32 %tripled, %extra
  %next = add i32 %i, 1
  %goes_on = icmp slt i32 %next, %rounds
  br i1 %goes_on, label %loop, label %end
end:
  %result = phi i32 [ 1234, %entry ], [ %more, %loop ]
  ret i32 %result
}
