; The last argument picks the byte or the word of the old value that is replaced.
; target: gfx950
; check: v_cvt_sr_fp8_f32 {{.*}} op_sel:[0,0,1,0]
; check: v_cvt_sr_f16_f32 {{.*}} op_sel:[0,0,1]
; check: v_cvt_scalef32_sr_bf8_f32 {{.*}} op_sel:[0,0,0,1]
; check: v_cvt_scalef32_pk_fp4_f32 {{.*}} op_sel:[0,0,1,1]
; check: v_cvt_scalef32_f16_fp8 {{.*}} op_sel:[0,{{.}},1]
; check: v_cvt_scalef32_pk32_f32_fp6
define amdgpu_kernel void @convert(ptr addrspace(1) %out, float %x, i32 %seed, float %scale) {
  %a = call i32 @llvm.amdgcn.cvt.sr.fp8.f32(float %x, i32 %seed, i32 0, i32 1)
  %a.halves = bitcast i32 %a to <2 x half>
  %b = call <2 x half> @llvm.amdgcn.cvt.sr.f16.f32(<2 x half> %a.halves, float %x, i32 %seed, i1 true)
  %b.bits = bitcast <2 x half> %b to i32
  %c = call i32 @llvm.amdgcn.cvt.scalef32.sr.bf8.f32(i32 %b.bits, float %x, i32 %seed, float %scale, i32 2)
  %d = call i32 @llvm.amdgcn.cvt.scalef32.pk.fp4.f32(i32 %c, float %x, float %x, float %scale, i32 3)
  %e = call <2 x half> @llvm.amdgcn.cvt.scalef32.f16.fp8(<2 x half> zeroinitializer, i32 %d, float %scale, i32 2, i1 true)
  %e.bits = bitcast <2 x half> %e to i32
  %packed = insertelement <6 x i32> zeroinitializer, i32 %e.bits, i32 0
  %f = call <32 x float> @llvm.amdgcn.cvt.scalef32.pk32.f32.fp6(<6 x i32> %packed, float %scale)
  store <32 x float> %f, ptr addrspace(1) %out
  ret void
}
