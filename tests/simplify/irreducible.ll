; Lanes enter a cycle at different blocks.
; target: gfx942 gfx1100
; run: walk([1, 2, 3, 4]) == [190, 190, 158, 158]
define i32 @walk(i32 %x) {
start:
  %odd = trunc i32 %x to i1
  br i1 %odd, label %add, label %double
add:
  %a = phi i32 [ %x, %start ], [ %doubled, %double ]
  %sum = add i32 %a, 1
  br label %double
double:
  %b = phi i32 [ %x, %start ], [ %sum, %add ]
  %doubled = shl i32 %b, 1
  %more = icmp ult i32 %doubled, 100
  br i1 %more, label %add, label %done
done:
  ret i32 %doubled
}
