; An intrinsic that is called with the wrong types is refused.
; target: gfx942
; error: `llvm.smax.i32` with these types or arguments is not supported
define i32 @f(i32 %a, i64 %b) {
  %r = call i32 @llvm.smax.i32(i32 %a, i64 %b)
  ret i32 %r
}
