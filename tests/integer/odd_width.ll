; The bits above a narrow integer never reach a result.
; run: f([0, 96, 4192, -4001]) == [2001, -2048, 13, -1]
define i32 @f(i32 %x) {
  %narrow = trunc i32 %x to i13
  %sum = add i13 %narrow, 4000
  %zeros = call i13 @llvm.ctlz.i13(i13 %sum, i1 false)
  %half = ashr i13 %sum, 1
  %r = add i13 %half, %zeros
  %wide = sext i13 %r to i32
  ret i32 %wide
}
