; A boolean that meets after a divergent branch takes each lane from its own side.
; run: f([0, 1, 2], i32[0, 1]) == [6, 5, 5]
define i32 @f(i32 %x, ptr addrspace(1) %p) {
  %inside = icmp ult i32 %x, 2
  br i1 %inside, label %look, label %done
look:
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %x
  %v = load i32, ptr addrspace(1) %at
  %is.set = icmp ne i32 %v, 0
  br label %done
done:
  %b = phi i1 [ %is.set, %look ], [ true, %0 ]
  %r = select i1 %b, i32 5, i32 6
  ret i32 %r
}
