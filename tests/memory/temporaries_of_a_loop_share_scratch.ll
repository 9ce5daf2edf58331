; Each is written whole before it is read, so the two need not both last through the loop.
; check: .amdhsa_private_segment_fixed_size 4
; run: twice(i32[] to [12], 3), block 1
define amdgpu_kernel void @twice(ptr addrspace(1) %out, i32 %rounds) {
entry:
  %first = alloca i32, addrspace(5)
  %second = alloca i32, addrspace(5)
  br label %loop
loop:
  %i = phi i32 [ 1, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %with_b, %loop ]
  store volatile i32 %i, ptr addrspace(5) %first
  %a = load volatile i32, ptr addrspace(5) %first
  %with_a = add i32 %sum, %a
  store volatile i32 %i, ptr addrspace(5) %second
  %b = load volatile i32, ptr addrspace(5) %second
  %with_b = add i32 %with_a, %b
  %next = add i32 %i, 1
  %goes_on = icmp sle i32 %next, %rounds
  br i1 %goes_on, label %loop, label %end
end:
  store i32 %with_b, ptr addrspace(1) %out
  ret void
}
