; A long switch becomes a search tree, and neighbouring cases share one range test.
; run: f([0, 1, 3, 4, 5, 8, 13, 21, 34, 55, 89, 144, 145, -1, -2]) == [0, 4, 12, 77, 25, 48, 91, 168, 306, 550, 979, 1728, 77, -5, 77]
define i32 @f(i32 %x) {
  switch i32 %x, label %done [
    i32 0, label %case0
    i32 1, label %case1
    i32 2, label %case1
    i32 3, label %case1
    i32 5, label %case2
    i32 8, label %case3
    i32 13, label %case4
    i32 21, label %case5
    i32 34, label %case6
    i32 55, label %case7
    i32 89, label %case8
    i32 144, label %case9
    i32 -1, label %case2
  ]
case0:
  %v0 = mul i32 %x, 3
  br label %done
case1:
  %v1 = mul i32 %x, 4
  br label %done
case2:
  %v2 = mul i32 %x, 5
  br label %done
case3:
  %v3 = mul i32 %x, 6
  br label %done
case4:
  %v4 = mul i32 %x, 7
  br label %done
case5:
  %v5 = mul i32 %x, 8
  br label %done
case6:
  %v6 = mul i32 %x, 9
  br label %done
case7:
  %v7 = mul i32 %x, 10
  br label %done
case8:
  %v8 = mul i32 %x, 11
  br label %done
case9:
  %v9 = mul i32 %x, 12
  br label %done
done:
  %r = phi i32 [ 77, %0 ], [ %v0, %case0 ], [ %v1, %case1 ], [ %v2, %case2 ], [ %v3, %case3 ], [ %v4, %case4 ],
               [ %v5, %case5 ], [ %v6, %case6 ], [ %v7, %case7 ], [ %v8, %case8 ], [ %v9, %case9 ]
  ret i32 %r
}
