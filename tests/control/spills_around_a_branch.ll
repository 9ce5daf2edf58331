; The assembly leaves no registers, so scalars and vectors spill in a branch that some lanes take, or none, or all. They
; must be back in every lane at the join.
; check: .sgpr_spill_count: {{[1-9]}}
; check[gfx803 gfx900 gfx1030 gfx1100 gfx1201]: .vgpr_spill_count: {{[1-9]}}
; run: crowded(i32[1, 2, 3, 4] to [1101, 1202, 1303, 1404], 100, 1000, 0), block 4
; run: crowded(i32[1, 2, 3, 4] to [1108, 1209, 1303, 1404], 100, 1000, 2), block 4
; run: crowded(i32[1, 2, 3, 4] to [1108, 1209, 1310, 1411], 100, 1000, 9), block 4
define amdgpu_kernel void @crowded(ptr addrspace(1) %data, i32 %factor, i32 %addend, i32 %takers) #0 {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %old = load volatile i32, ptr addrspace(1) %place
  %takes = icmp ult i32 %lane, %takers
  br i1 %takes, label %crowd, label %join
crowd:
  call void asm sideeffect "", "~{s[4:31]},~{s[33:99]},~{v[0:31]}"()
  %raised = add i32 %old, 7
  br label %join
join:
  %term = phi i32 [ %old, %entry ], [ %raised, %crowd ]
  %product = mul i32 %old, %factor
  %sum = add i32 %product, %addend
  %new = add i32 %sum, %term
  store i32 %new, ptr addrspace(1) %place
  ret void
}

attributes #0 = { "amdgpu-num-vgpr"="32" "amdgpu-num-sgpr"="64" }
