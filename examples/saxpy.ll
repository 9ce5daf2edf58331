; y[i] = a * x[i] + y[i], for each i below n.
define amdgpu_kernel void @saxpy(ptr addrspace(1) noalias %y, ptr addrspace(1) noalias readonly %x, float %a, i32 %n) #0 {
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %first = shl nuw i32 %group, 6
  %i = or disjoint i32 %first, %item
  %inside = icmp ult i32 %i, %n
  br i1 %inside, label %body, label %done

body:
  %index = zext i32 %i to i64
  %x.i = getelementptr inbounds float, ptr addrspace(1) %x, i64 %index
  %y.i = getelementptr inbounds float, ptr addrspace(1) %y, i64 %index
  %xv = load float, ptr addrspace(1) %x.i, align 4
  %yv = load float, ptr addrspace(1) %y.i, align 4
  %sum = call float @llvm.fmuladd.f32(float %a, float %xv, float %yv)
  store float %sum, ptr addrspace(1) %y.i, align 4
  br label %done

done:
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="64,64" }
