; Null in LDS is -1, narrow lanes are packed, and a distance is from the start of its variable.
; run: read(i32[] to [-1, 0x0c41, 42]), block 1
@answer = addrspace(1) global [2 x i32] [i32 0, i32 42]
@table = addrspace(1) global { ptr addrspace(3), <3 x i5>, i32 } {
  ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3)),
  <3 x i5> <i5 1, i5 2, i5 3>,
  i32 trunc (i64 sub (i64 ptrtoint (ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @answer, i64 4) to i64),
                      i64 ptrtoint (ptr addrspace(1) @table to i64)) to i32) }

define amdgpu_kernel void @read(ptr addrspace(1) %out) {
  %fields = load <3 x i32>, ptr addrspace(1) @table, align 4
  %distance = extractelement <3 x i32> %fields, i32 2
  %place = getelementptr i8, ptr addrspace(1) @table, i32 %distance
  %answer = load i32, ptr addrspace(1) %place
  %result = insertelement <3 x i32> %fields, i32 %answer, i32 2
  store <3 x i32> %result, ptr addrspace(1) %out, align 4
  ret void
}
