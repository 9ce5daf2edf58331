; The wave ends after its first store, and only if a lane asks for that.
; run: stop_if(i32[0, 0] to [1, 0], 0), block 4
; run: stop_if(i32[0, 0] to [1, 2], 9), block 4
define amdgpu_kernel void @stop_if(ptr addrspace(1) %out, i32 %stopper) {
entry:
  store i32 1, ptr addrspace(1) %out
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %is.on = icmp uge i32 %lane, %stopper
  br i1 %is.on, label %stop, label %exit
stop:
  call void @llvm.amdgcn.endpgm()
  unreachable
exit:
  %second = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i32 2, ptr addrspace(1) %second
  ret void
}
