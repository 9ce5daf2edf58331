; One lane makes a uniform update for all active lanes, and each gets the value that it would have seen in its turn.
; check: s_bcnt1
; run: update(i32[10, 5, 9] to [1, 6, 7], i32[] to [0, 0, 0, 10, 5, 9, 7, 6, 7, 4, 5, 7], 3), block 4
define amdgpu_kernel void @update(ptr addrspace(1) %sum, ptr addrspace(1) %out, i32 %step) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %is_first = icmp eq i32 %id, 0
  br i1 %is_first, label %end, label %others
others:
  %parity = getelementptr i32, ptr addrspace(1) %sum, i64 1
  %least = getelementptr i32, ptr addrspace(1) %sum, i64 2
  %a = atomicrmw sub ptr addrspace(1) %sum, i32 %step monotonic
  %b = atomicrmw xor ptr addrspace(1) %parity, i32 %step monotonic
  %c = atomicrmw umin ptr addrspace(1) %least, i32 7 monotonic
  %to_a = getelementptr [3 x i32], ptr addrspace(1) %out, i32 %id, i32 0
  %to_b = getelementptr [3 x i32], ptr addrspace(1) %out, i32 %id, i32 1
  %to_c = getelementptr [3 x i32], ptr addrspace(1) %out, i32 %id, i32 2
  store i32 %a, ptr addrspace(1) %to_a
  store i32 %b, ptr addrspace(1) %to_b
  store i32 %c, ptr addrspace(1) %to_c
  br label %end
end:
  ret void
}

; Where the target needs a loop for the update, values that differ are combined first.
; run: differing(i32[10] to [4], i64[-5] to [3], i64[] to [20, 20, 19, 16]), block 4
define amdgpu_kernel void @differing(ptr addrspace(1) %sum, ptr addrspace(1) %most, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %wide = zext i32 %id to i64
  %a = atomicrmw sub ptr addrspace(1) %sum, i32 %id monotonic
  %b = atomicrmw max ptr addrspace(1) %most, i64 %wide monotonic
  %wide_a = zext i32 %a to i64
  %is_first = icmp eq i64 %b, -5
  %seen = select i1 %is_first, i64 0, i64 %b
  %twice = shl i64 %wide_a, 1
  %both = add i64 %twice, %seen
  %to = getelementptr i64, ptr addrspace(1) %out, i32 %id
  store i64 %both, ptr addrspace(1) %to
  ret void
}
