; A flat pointer that is not `inbounds` may lie before its LDS variable, where a 32-bit pointer would have wrapped.
; target: gfx803 gfx942 gfx1201
; run: is_below([-8, 8]) == [1, 0]
; run: distance([-8, 8]) == [-8, 8]
@bytes = internal addrspace(3) global [16 x i8] poison

define i32 @is_below(i32 %offset) {
  %start = addrspacecast ptr addrspace(3) @bytes to ptr
  store volatile i8 0, ptr %start
  %moved = getelementptr i8, ptr %start, i32 %offset
  %below = icmp ult ptr %moved, %start
  %result = zext i1 %below to i32
  ret i32 %result
}

define i64 @distance(i32 %offset) {
  %start = addrspacecast ptr addrspace(3) @bytes to ptr
  store volatile i8 0, ptr %start
  %moved = getelementptr i8, ptr %start, i32 %offset
  %from = ptrtoint ptr %start to i64
  %to = ptrtoint ptr %moved to i64
  %result = sub i64 %to, %from
  ret i64 %result
}
