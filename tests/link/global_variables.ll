; Constant, initialised and zeroed variables each get their section, and a stored address is filled in on loading.
; run: lookup([0, 1, 2]) == [111, 122, 133]
@table = internal addrspace(4) constant [4 x i32] [i32 0, i32 11, i32 22, i32 33], align 4
@cursor = addrspace(1) global ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @table, i64 4), align 8
@base = addrspace(1) global i32 100, align 4
@zeros = addrspace(1) global [1000 x i32] zeroinitializer, align 4

define i32 @lookup(i32 %index) {
  %start = load ptr addrspace(4), ptr addrspace(1) @cursor, align 8
  %place = getelementptr i32, ptr addrspace(4) %start, i32 %index
  %entry = load i32, ptr addrspace(4) %place, align 4
  %base = load i32, ptr addrspace(1) @base, align 4
  %zero = load i32, ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @zeros, i64 999), align 4
  %partial = add i32 %entry, %base
  %sum = add i32 %partial, %zero
  ret i32 %sum
}
