; Two loads of one address become one, and the one that is sign-extended still is.
; run: negative_part(i16[] to [-5, 0], i16[-5, 7]), block 2
define amdgpu_kernel void @negative_part(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %first = getelementptr i16, ptr addrspace(1) %in, i32 %id
  %tested = load i16, ptr addrspace(1) %first
  %is_positive = icmp sge i16 %tested, 0
  %second = getelementptr i16, ptr addrspace(1) %in, i32 %id
  %kept = load i16, ptr addrspace(1) %second
  %result = select i1 %is_positive, i16 0, i16 %kept
  %place = getelementptr i16, ptr addrspace(1) %out, i32 %id
  store i16 %result, ptr addrspace(1) %place
  ret void
}
