; target: gfx1100
; error: `wide` is for another target, or has other target features, than `narrow`
define amdgpu_kernel void @narrow() "target-features"="+wavefrontsize32" {
  ret void
}

define amdgpu_kernel void @wide() "target-features"="+wavefrontsize64" {
  ret void
}
