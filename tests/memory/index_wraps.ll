; Without `nsw`, a constant must stay inside the index: here the sum wraps to a small number.
; run: f(i32[10, 11, 12, 13], [2147483645, 2147483647]) == [10, 12]
define i32 @f(ptr addrspace(1) %p, i32 %x) {
  %index = add i32 %x, 2147483647
  %twice = add i32 %index, 4
  %wide = sext i32 %twice to i64
  %at = getelementptr i32, ptr addrspace(1) %p, i64 %wide
  %v = load i32, ptr addrspace(1) %at
  ret i32 %v
}
