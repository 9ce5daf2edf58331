; Atomics on bytes and halves work on the word around them, and leave their neighbours alone.
; target: gfx900 gfx1201
; run: add(i8[255, 1, 2, 3, 4] to [1, 3, 4, 5, 4]), block 8
; run: exchange(i16[7, 8, 7, 7] to [0, 8, 2, 3], i32[0 * 4] to [107, 8, 107, 107]), block 4
define amdgpu_kernel void @add(ptr addrspace(1) %bytes) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %index = and i32 %lane, 3
  %byte = getelementptr i8, ptr addrspace(1) %bytes, i32 %index
  %old = atomicrmw add ptr addrspace(1) %byte, i8 1 monotonic
  ret void
}

define amdgpu_kernel void @exchange(ptr addrspace(1) %halves, ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %half = getelementptr i16, ptr addrspace(1) %halves, i32 %lane
  %new = trunc i32 %lane to i16
  %pair = cmpxchg ptr addrspace(1) %half, i16 7, i16 %new monotonic monotonic
  %old = extractvalue { i16, i1 } %pair, 0
  %swapped = extractvalue { i16, i1 } %pair, 1
  %wide = zext i16 %old to i32
  %mark = select i1 %swapped, i32 100, i32 0
  %sum = add i32 %wide, %mark
  %place = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %sum, ptr addrspace(1) %place
  ret void
}
