; Only the active lanes take part. The first wave of either size has the same two of them.
; run: reduce([3, -8, 0 * 62]) == [<-5, 5, -8, -8>, <-5, 5, -8, -8>, 0 * 62]
; run: largest([1.5, 4, 0 * 62]) == [4, 4, 0 * 62]
; run: active([1, 0, 1, 0 * 61]) == [5, 0, 5, 0 * 61]
define <4 x i32> @reduce(i32 %x) {
entry:
  %takes.part = icmp ne i32 %x, 0
  br i1 %takes.part, label %reduce, label %exit
reduce:
  %add = call i32 @llvm.amdgcn.wave.reduce.add.i32(i32 %x, i32 0)
  %sub = call i32 @llvm.amdgcn.wave.reduce.sub.i32(i32 %x, i32 1)
  %min = call i32 @llvm.amdgcn.wave.reduce.min.i32(i32 %x, i32 2)
  %umax = call i32 @llvm.amdgcn.wave.reduce.umax.i32(i32 %x, i32 0)
  %one = insertelement <4 x i32> poison, i32 %add, i32 0
  %two = insertelement <4 x i32> %one, i32 %sub, i32 1
  %three = insertelement <4 x i32> %two, i32 %min, i32 2
  %four = insertelement <4 x i32> %three, i32 %umax, i32 3
  br label %exit
exit:
  %result = phi <4 x i32> [ zeroinitializer, %entry ], [ %four, %reduce ]
  ret <4 x i32> %result
}

define float @largest(float %x) {
entry:
  %takes.part = fcmp one float %x, 0.0
  br i1 %takes.part, label %reduce, label %exit
reduce:
  %max = call float @llvm.amdgcn.wave.reduce.fmax.f32(float %x, i32 0)
  br label %exit
exit:
  %result = phi float [ 0.0, %entry ], [ %max, %reduce ]
  ret float %result
}

define i64 @active(i32 %x) {
entry:
  %takes.part = icmp ne i32 %x, 0
  br i1 %takes.part, label %read, label %exit
read:
  %lanes = call i64 @llvm.read_register.i64(metadata !0)
  br label %exit
exit:
  %result = phi i64 [ 0, %entry ], [ %lanes, %read ]
  ret i64 %result
}

!0 = !{!"exec"}
