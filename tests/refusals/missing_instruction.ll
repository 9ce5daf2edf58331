; An intrinsic that the target has no instruction for is refused, with a target that has one.
; target: gfx900
; error: `llvm.amdgcn.sdot4` is not available on gfx900
; error: which gfx906 has
define i32 @f(i32 %a, i32 %b) {
  %r = call i32 @llvm.amdgcn.sdot4(i32 %a, i32 %b, i32 0, i1 false)
  ret i32 %r
}
