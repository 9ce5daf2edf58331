; The hardware drops a 64-bit flat atomic that lands in private memory, so such an address is tested first.
; target: gfx942 gfx1100
; check-count-1: flat_atomic_add
; run: either(i64[10, 0] to [15, 25]), block 2
define amdgpu_kernel void @either(ptr %memory) {
  %own = alloca i64
  store i64 20, ptr %own
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %is_first = icmp eq i32 %lane, 0
  %pointer = select i1 %is_first, ptr %memory, ptr %own
  %old = atomicrmw add ptr %pointer, i64 5 monotonic
  %new = load i64, ptr %pointer
  %place = getelementptr i64, ptr %memory, i32 %lane
  store i64 %new, ptr %place
  ret void
}
