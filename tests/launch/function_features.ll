; A kernel's own attributes choose its wave size, its CU mode and its denormal mode.
; target: gfx1030 gfx1100 gfx1201
; check: .amdhsa_float_denorm_mode_32 0
; check: .amdhsa_workgroup_processor_mode 0
; check: .wavefront_size: 64
define amdgpu_kernel void @empty() #0 {
  ret void
}

attributes #0 = { "target-features"="+cumode,+dpp,+wavefrontsize64" "denormal-fp-math-f32"="preserve-sign,preserve-sign" }
