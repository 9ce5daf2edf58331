; Atomics return the old value, in global memory and in LDS.
; run: k(i64[100, 0] to [147, 100]), block 1
@count = internal addrspace(3) global i64 poison

define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  store i64 7, ptr addrspace(3) @count
  %swapped = cmpxchg ptr addrspace(3) @count, i64 7, i64 40 syncscope("workgroup") acq_rel acquire
  %old = extractvalue { i64, i1 } %swapped, 0
  %new = atomicrmw umax ptr addrspace(3) @count, i64 1 monotonic
  %sum = add i64 %old, %new
  %before = atomicrmw add ptr addrspace(1) %p, i64 %sum syncscope("agent") seq_cst
  %next = getelementptr i64, ptr addrspace(1) %p, i32 1
  store i64 %before, ptr addrspace(1) %next
  ret void
}
