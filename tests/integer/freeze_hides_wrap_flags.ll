; A frozen sum has its wrapped value, so its constant may not move out into the address.
; run: f(0x7ffffff8) == 0
define i64 @f(i32 %x) {
  %sum = add nsw i32 %x, 16
  %fixed = freeze i32 %sum
  %wide = sext i32 %fixed to i64
  %at = getelementptr i8, ptr addrspace(1) null, i64 %wide
  %address = ptrtoint ptr addrspace(1) %at to i64
  %r = sub i64 %address, %wide
  ret i64 %r
}
