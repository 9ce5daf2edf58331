; Each argument starts at a multiple of four bytes, whatever its alignment.
; run: pass([1, 2], 0x100000000) == [0x100000008, 0x100000009]
define internal i64 @sum(i32 %first, ...) {
  %list = alloca ptr, addrspace(5)
  call void @llvm.va_start.p5(ptr addrspace(5) %list)
  %start = load ptr, ptr addrspace(5) %list
  %second = load i32, ptr %start, align 4
  %next = getelementptr i8, ptr %start, i32 4
  %third = load i64, ptr %next, align 4
  call void @llvm.va_end.p5(ptr addrspace(5) %list)
  %narrow = add i32 %first, %second
  %wide = zext i32 %narrow to i64
  %result = add i64 %wide, %third
  ret i64 %result
}

define i64 @pass(i32 %a, i64 %b) {
  %result = call i64 (i32, ...) @sum(i32 7, i32 %a, i64 %b)
  ret i64 %result
}
