; What OpenCL says of a kernel and its arguments reaches the runtime.
; target: gfx900 gfx1100
; check: .is_const: true
; check: .is_restrict: true
; check: .name: {{.?}}input
; check: .pointee_align: 16
; check: dynamic_shared_pointer
; check: .reqd_workgroup_size
; check: .vec_type_hint: {{.?}}ushort4
define amdgpu_kernel void @described(ptr addrspace(4) noalias readonly %0, ptr addrspace(3) align 16 %1, i32 %2) #0
    !kernel_arg_name !0 !kernel_arg_type !1 !kernel_arg_base_type !1 !kernel_arg_type_qual !2
    !reqd_work_group_size !3 !work_group_size_hint !3 !vec_type_hint !4 {
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="64,64" "amdgpu-max-num-workgroups"="16,4294967295,1" }

!opencl.ocl.version = !{!5}
!0 = !{!"input", !"shared", !"count"}
!1 = !{!"float*", !"int4*", !"uint"}
!2 = !{!"const restrict", !"volatile", !""}
!3 = !{i32 16, i32 4, i32 1}
!4 = !{<4 x i16> poison, i32 0}
!5 = !{i32 2, i32 0}
