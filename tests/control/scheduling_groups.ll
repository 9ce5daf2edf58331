; Loads and transcendental instructions take turns as the groups ask, where the loads would otherwise go first.
; target: gfx942 gfx1100
; check: ds_{{read|load}}_b32
; check: v_exp_f32
; check: ds_{{read|load}}_b32
; check: v_exp_f32
; run: turns(512, 1.0, 2.0) == 9.0
define float @turns(ptr addrspace(3) %lds, float %x, float %y) {
  %far = getelementptr i8, ptr addrspace(3) %lds, i32 400
  store float %x, ptr addrspace(3) %lds
  store float %y, ptr addrspace(3) %far
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %a = load volatile float, ptr addrspace(3) %lds
  %b = load volatile float, ptr addrspace(3) %far
  %c = call float @llvm.amdgcn.exp2.f32(float %x)
  %d = call float @llvm.amdgcn.exp2.f32(float %y)
  call void @llvm.amdgcn.sched.group.barrier(i32 256, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 1024, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 256, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 1024, i32 1, i32 0)
  %loaded = fadd float %a, %b
  %powers = fadd float %c, %d
  %sum = fadd float %loaded, %powers
  ret float %sum
}
