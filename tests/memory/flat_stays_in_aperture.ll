; A constant may not leave a flat address's index, since the rest of it would point below LDS.
; run: k(i32[0] to [5], -8, 1), block 1
@slots = internal addrspace(3) global [4 x i32] poison

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n, i32 %choice) {
  %lds = addrspacecast ptr addrspace(3) @slots to ptr
  %global = addrspacecast ptr addrspace(1) %out to ptr
  %is.lds = icmp ne i32 %choice, 0
  %base = select i1 %is.lds, ptr %lds, ptr %global
  %index = add nsw i32 %n, 8
  %at = getelementptr inbounds i32, ptr %base, i32 %index
  store i32 5, ptr %at
  %v = load volatile i32, ptr addrspace(3) @slots
  store i32 %v, ptr addrspace(1) %out
  ret void
}
