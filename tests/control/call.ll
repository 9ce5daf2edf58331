; A function that is not inlined gets its arguments, the work-item id and a frame of its own.
; check: s_swappc_b64
; run: k(i64[0, 0, 0] to [10, 13, 16]), block 3
define internal { i64, i1 } @sum(i32 %n) noinline {
  %slot = alloca i32, align 64, addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  store volatile i32 %id, ptr addrspace(5) %slot
  %back = load volatile i32, ptr addrspace(5) %slot
  %address = ptrtoint ptr addrspace(5) %slot to i32
  %skew = and i32 %address, 63
  %aligned = icmp eq i32 %skew, 0
  %total = add i32 %n, %back
  %wide = zext i32 %total to i64
  %first = insertvalue { i64, i1 } poison, i64 %wide, 0
  %both = insertvalue { i64, i1 } %first, i1 %aligned, 1
  ret { i64, i1 } %both
}

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %one = call { i64, i1 } @sum(i32 10)
  %two = call { i64, i1 } @sum(i32 %id)
  %a = extractvalue { i64, i1 } %one, 0
  %b = extractvalue { i64, i1 } %two, 0
  %aligned = extractvalue { i64, i1 } %two, 1
  %total = add i64 %a, %b
  %r = select i1 %aligned, i64 %total, i64 -1
  %at = getelementptr i64, ptr addrspace(1) %out, i32 %id
  store i64 %r, ptr addrspace(1) %at
  ret void
}
