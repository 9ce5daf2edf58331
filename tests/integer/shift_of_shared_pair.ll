; The halves of the sum are made apart and put together for a later block. The shift must read the joined pair.
; run: shift(i64[] to [0x1ff, 0x1ffe00000], 0x200000000, 0), block 1
define amdgpu_kernel void @shift(ptr addrspace(1) %out, i64 %x, i32 %spins) {
entry:
  %sum = sub i64 %x, 2097152
  %shifted = lshr i64 %sum, 24
  %field = and i64 %shifted, 65535
  br label %loop
loop:
  %kept = phi i64 [ %field, %entry ], [ 0, %loop ]
  %again = icmp ne i32 %spins, 0
  br i1 %again, label %loop, label %done
done:
  store i64 %kept, ptr addrspace(1) %out
  %next = getelementptr i64, ptr addrspace(1) %out, i32 1
  %least = call i64 @llvm.umin.i64(i64 %x, i64 %sum)
  store i64 %least, ptr addrspace(1) %next
  ret void
}
