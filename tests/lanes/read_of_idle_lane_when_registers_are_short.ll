; A value that another lane reads is not made again in a block that its own lane skips.
; target: gfx900 gfx1100
; run: sum(i32[0 * 16] to [12000, 12000, 12000, 12000, 0 * 12], 2), block 16
define amdgpu_kernel void @sum(ptr addrspace(1) %o, i32 %n) "amdgpu-num-vgpr"="24" {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(1) %o, i32 %t
  %x = load i32, ptr addrspace(1) %p
  %a = xor i32 %x, 1000
  %b = xor i32 %x, 2000
  %c = xor i32 %x, 3000
  %low = icmp ult i32 %t, 4
  br i1 %low, label %loop, label %end
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  %s = phi i32 [ 0, %entry ], [ %s3, %loop ]
  %l = add i32 %i, 8
  %ra = call i32 @llvm.amdgcn.readlane.i32(i32 %a, i32 %l)
  %rb = call i32 @llvm.amdgcn.readlane.i32(i32 %b, i32 %l)
  %rc = call i32 @llvm.amdgcn.readlane.i32(i32 %c, i32 %l)
  %s1 = add i32 %s, %ra
  %s2 = add i32 %s1, %rb
  %s3 = add i32 %s2, %rc
  %j = add i32 %i, 1
  %more = icmp ult i32 %j, %n
  br i1 %more, label %loop, label %out
out:
  store i32 %s3, ptr addrspace(1) %p
  br label %end
end:
  ret void
}
