; One of each construct that the readers know.
target datalayout = "e-i64:64-v96:128-A5"
target triple = "amdgcn-amd-amdhsa"

%outer = type { i8, %inner, [3 x i16] }
%inner = type <{ i8, i32 }>

@table = internal addrspace(4) constant [3 x %inner] [%inner <{ i8 1, i32 -2 }>, %inner zeroinitializer, %inner <{ i8 3, i32 undef }>]
@words = addrspace(1) global [3 x i16] [i16 1, i16 2, i16 -1], align 8
@text = private addrspace(4) constant [4 x i8] c"a\22\0A\00"
@wide = addrspace(1) global { i128, <3 x float> } { i128 -18446744073709551617, <3 x float> splat (float 1.0) }
@pointers = addrspace(1) global [2 x ptr] [ptr @pair, ptr addrspacecast (ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @words, i64 2) to ptr)]
@"dynamic lds" = external addrspace(3) global [0 x i8], align 16
@other_name = alias { i32, float } (i32), ptr @pair

define internal { i32, float } @pair(i32 %x) noinline {
  %first = insertvalue { i32, float } { i32 poison, float 0x3FF7154760000000 }, i32 %x, 0
  ret { i32, float } %first
}

declare void @takes_copy(ptr addrspace(5) byval(%outer) align 4)

define amdgpu_kernel void @kernel(ptr addrspace(1) noalias readonly align 16 %in, ptr inreg %out, i32 range(i32 0, 9) %n, ptr addrspace(4) byref(%outer) %by) #0 !reqd_work_group_size !2 {
entry:
  %slot = alloca %outer, i32 2, align 4, addrspace(5)
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %slot)
  %field = getelementptr inbounds %outer, ptr addrspace(5) %slot, i32 1, i32 2, i32 %n
  store volatile i16 -1, ptr addrspace(5) %field, align 2, !nontemporal !1
  call void @llvm.memset.p5.i32(ptr addrspace(5) align 4 %slot, i8 0, i32 12, i1 false)
  call void @llvm.memcpy.p5.p4.i64(ptr addrspace(5) align 4 %slot, ptr addrspace(4) align 2 %by, i64 12, i1 true)
  call void @takes_copy(ptr addrspace(5) byval(%outer) align 4 %slot)
  switch i32 %n, label %loop [ i32 1, label %exit
                               i32 2, label %exit ]

body:
  %vector = load <4 x half>, ptr addrspace(1) %in, align 8, !amdgpu.noclobber !0
  %scaled = fmul nnan contract <4 x half> %vector, <half 0xH3C00, half 2.0, half poison, half 0.0>
  %mixed = shufflevector <4 x half> %scaled, <4 x half> zeroinitializer, <2 x i32> <i32 5, i32 poison>
  %lane = extractelement <2 x half> %mixed, i64 0
  %longer = fpext half %lane to float
  %result = call { i32, float } @other_name(i32 %i)
  %second = extractvalue { i32, float } %result, 1
  %ratio = fdiv fast float %longer, %second, !fpmath !3
  %negated = fneg float %ratio
  %root = tail call afn float @llvm.sqrt.f32(float %negated) nounwind
  %small = fcmp ult float %root, 1.000000e+00
  %masked = or disjoint i32 %i, 16
  %step = select i1 %small, i32 1, i32 %masked
  %next = add nuw nsw i32 %i, %step
  br label %loop, !llvm.loop !4

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %exit

exit:
  %old = atomicrmw uinc_wrap ptr %out, i32 5 syncscope("agent-one-as") acquire, align 4, !amdgpu.no.fine.grained.memory !0
  %swap = cmpxchg weak volatile ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @"dynamic lds", i32 3), i32 %old, i32 1 release acquire, align 4
  fence syncscope("workgroup") seq_cst
  %seen = load atomic i64, ptr %out monotonic, align 8
  %frozen = freeze i64 %seen
  %pointer = inttoptr i64 %frozen to ptr
  %bits = call i32 asm sideeffect "v_mov_b32 $0, $1", "=v,v"(i32 %old)
  %extended = zext nneg i32 %bits to i128
  %sum = ashr exact i128 %extended, 2
  store i128 %sum, ptr %pointer, align 8
  call void %pointer()
  unreachable
}

declare void @llvm.lifetime.start.p5(ptr addrspace(5) captures(none))

attributes #0 = { alwaysinline "amdgpu-flat-work-group-size"="1,64" "amdgpu-no-queue-ptr" }

!llvm.module.flags = !{!6}
!opencl.ocl.version = !{!7}

!0 = !{}
!1 = !{i32 1}
!2 = !{i32 64, i32 1, i32 1}
!3 = !{float 2.5}
!4 = distinct !{!4, !5}
!5 = !{!"llvm.loop.unroll.disable"}
!6 = !{i32 1, !"amdhsa_code_object_version", i32 600}
!7 = !{i32 2, i32 0}
