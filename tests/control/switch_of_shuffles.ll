; A switch among byte shuffles of two dwords is one permute with a chosen selector.
; check-count-1: v_perm_b32
; check-not: v_alignbit
; check-not: exec
; run: f(0x77665544, 0x33221100, [0, 1, 2, 7]) == [0x33221100, 0x44332211, 0x55443322, 0x66554433]
define i32 @f(i32 %a, i32 %b, i32 %offset) {
  %bytes = and i32 %offset, 3
  switch i32 %bytes, label %done [ i32 1, label %one  i32 2, label %two  i32 3, label %three ]
one:
  %by8 = call i32 @llvm.fshl.i32(i32 %a, i32 %b, i32 24)
  br label %done
two:
  %by16 = call i32 @llvm.fshl.i32(i32 %a, i32 %b, i32 16)
  br label %done
three:
  %by24 = call i32 @llvm.fshl.i32(i32 %a, i32 %b, i32 8)
  br label %done
done:
  %r = phi i32 [ %b, %0 ], [ %by8, %one ], [ %by16, %two ], [ %by24, %three ]
  ret i32 %r
}
