; A sum as a front end writes it: the accumulator leaves memory, the pointers become global, and the unrolled loop's
; loads share one address.
; target: gfx942
; check: global_load_dwordx4
; check-not: {{(scratch|buffer)_store}}
; check-not: flat_load
; run: sum(f32[0, 0] to [203, 406], f32[1 * 203, 2 * 203]), block 2
define amdgpu_kernel void @sum(float* noalias %out, float* noalias %in) {
start:
  %total = alloca [1 x float]
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %row = mul i32 %lane, 203
  store float 0.0, float* %total
  br label %test
test:
  %i = phi i32 [ 0, %start ], [ %next, %body ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, 203
  br i1 %more, label %body, label %done
body:
  %index = add nsw i32 %row, %i
  %from = getelementptr inbounds float, float* %in, i32 %index
  %x = load float, float* %from
  %old = load float, float* %total
  %new = fadd float %old, %x
  store float %new, float* %total
  br label %test
done:
  %result = load float, float* %total
  %to = getelementptr inbounds float, float* %out, i32 %lane
  store float %result, float* %to
  ret void
}
