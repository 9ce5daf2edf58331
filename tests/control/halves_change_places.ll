; Three 16-bit values rotate through phis, two of them in the halves of one register.
; run: rotate(<1, 2>, 3, [1, 2, 3, 4]) == [<1, 2>, <2, 3>, <3, 1>, <1, 2>]
define <2 x i16> @rotate(<2 x i16> %first, i16 %third, i32 %rounds) {
entry:
  br label %loop
loop:
  %pair = phi <2 x i16> [ %first, %entry ], [ %next.pair, %loop ]
  %spare = phi i16 [ %third, %entry ], [ %low, %loop ]
  %left = phi i32 [ %rounds, %entry ], [ %next.left, %loop ]
  %low = extractelement <2 x i16> %pair, i32 0
  %swapped = shufflevector <2 x i16> %pair, <2 x i16> poison, <2 x i32> <i32 1, i32 0>
  %next.pair = insertelement <2 x i16> %swapped, i16 %spare, i32 1
  %next.left = sub i32 %left, 1
  %is.done = icmp eq i32 %next.left, 0
  br i1 %is.done, label %exit, label %loop
exit:
  ret <2 x i16> %pair
}
