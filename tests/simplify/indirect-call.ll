; A call through a pointer tests for each function whose address is taken, lane by lane.
; target: gfx942 gfx1030
; run: apply(i32[5, 5, 5, 5] to [10, -5, 10, -5]), block 4
@table = addrspace(4) constant [2 x ptr] [ptr @double, ptr @negate]

define internal i32 @double(i32 %x) {
  %y = add i32 %x, %x
  ret i32 %y
}

define internal i32 @negate(i32 %x) noinline {
  %y = sub i32 0, %x
  ret i32 %y
}

define amdgpu_kernel void @apply(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = and i32 %lane, 1
  %entry = getelementptr ptr, ptr addrspace(4) @table, i32 %odd
  %function = load ptr, ptr addrspace(4) %entry
  %place = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %x = load i32, ptr addrspace(1) %place
  %y = call i32 %function(i32 %x)
  store i32 %y, ptr addrspace(1) %place
  ret void
}
