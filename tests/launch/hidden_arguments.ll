; Hidden arguments follow the others, at a multiple of 8, and agree with the dispatch packet.
; check: .amdhsa_kernarg_size 272
; check: hidden_block_count_y
; check-not: hidden_hostcall_buffer
; run: sizes(i32[] to [3, 5], 0), grid 1x3, block 5
define amdgpu_kernel void @sizes(ptr addrspace(1) %out, i8 %unused) #0 {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %count.place = getelementptr i8, ptr addrspace(4) %hidden, i64 4
  %count = load i32, ptr addrspace(4) %count.place, align 4
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %size.place = getelementptr i8, ptr addrspace(4) %packet, i64 4
  %size = load i16, ptr addrspace(4) %size.place, align 4
  %size.wide = zext i16 %size to i32
  %half = insertelement <2 x i32> poison, i32 %count, i32 0
  %both = insertelement <2 x i32> %half, i32 %size.wide, i32 1
  store <2 x i32> %both, ptr addrspace(1) %out, align 4
  ret void
}

declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
declare ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()

attributes #0 = { "amdgpu-no-hostcall-ptr" }
