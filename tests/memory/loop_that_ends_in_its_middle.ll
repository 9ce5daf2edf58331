; A test before the latch bounds the counter too, so neighbouring elements share one address.
; target: gfx942 gfx1100
; check-count-1: s_ashr_i32
; run: sum(i32[9, 1, 2, 3, 4, 5, 6, 7], i32[] to [28], 1), block 1
define amdgpu_kernel void @sum(ptr addrspace(4) %in, ptr addrspace(1) %out, i32 %start) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %rest ]
  %sum = phi i32 [ 0, %entry ], [ %both, %rest ]
  %first = add nsw i32 %i, %start
  %at_first = getelementptr inbounds i32, ptr addrspace(4) %in, i32 %first
  %a = load i32, ptr addrspace(4) %at_first
  %half = add i32 %sum, %a
  %is_last = icmp eq i32 %i, 6
  br i1 %is_last, label %end, label %rest
rest:
  %odd = or disjoint i32 %i, 1
  %second = add nsw i32 %odd, %start
  %at_second = getelementptr inbounds i32, ptr addrspace(4) %in, i32 %second
  %b = load i32, ptr addrspace(4) %at_second
  %both = add i32 %half, %b
  %next = add i32 %i, 2
  br label %loop
end:
  store i32 %half, ptr addrspace(1) %out
  ret void
}
