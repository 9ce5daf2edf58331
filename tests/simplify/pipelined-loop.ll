; What Triton's pipeliner leaves: a buffer number that stays 0, and a select that repeats the branch before it.
; check-not: v_cndmask
; run: pipelined(3, [1, 2]) == [49, 196]
; run: pipelined(0, [1, 2]) == [1, 2]
define i32 @pipelined(i32 inreg %count, i32 %x) {
entry:
  br label %test
test:
  %index = phi i32 [ 0, %entry ], [ %next, %body ]
  %buffer = phi i32 [ 0, %entry ], [ %wrapped, %body ]
  %sum = phi i32 [ %x, %entry ], [ %more, %body ]
  %goes.on = icmp slt i32 %index, %count
  br i1 %goes.on, label %body, label %after
body:
  %next = add i32 %index, 1
  %following = add i32 %buffer, 1
  %is.inside = icmp slt i32 %following, 1
  %wrapped = select i1 %is.inside, i32 %following, i32 0
  %twice = shl i32 %x, 1
  %term = add i32 %twice, %buffer
  %more = add i32 %sum, %term
  br label %test
after:
  %has.run = icmp ne i32 %count, 0
  br i1 %has.run, label %last, label %join
last:
  call void @llvm.amdgcn.s.sleep(i32 1)
  %square = mul i32 %sum, %sum
  br label %join
join:
  %either = phi i32 [ %square, %last ], [ %x, %after ]
  %result = select i1 %has.run, i32 %either, i32 %sum
  ret i32 %result
}
