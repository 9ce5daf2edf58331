; run: choose([<5, 0>, <5, 1>, <5, 2>, <0, 1>]) == [10, 20, 30, 30]
define i32 @choose(<2 x i64> %halves) {
entry:
  %key = bitcast <2 x i64> %halves to i128
  switch i128 %key, label %exit [ i128 5, label %small
                                  i128 18446744073709551621, label %large ]
small:
  br label %exit
large:
  br label %exit
exit:
  %result = phi i32 [ 10, %small ], [ 20, %large ], [ 30, %entry ]
  ret i32 %result
}
