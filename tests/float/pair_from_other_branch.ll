; A float that was paired up inside a branch cannot be read from that pair after it.
; target: gfx942
; run: f([1, 2], <3, 4>, f32[5, 0, 0] to [5, 3, 20]) == [<3, 4>, <6, 8>]
define <2 x float> @f(float %x, <2 x float> %w, ptr addrspace(1) %p) {
  %first = insertelement <2 x float> poison, float %x, i32 0
  %is.one = fcmp oeq float %x, 1.0
  br i1 %is.one, label %then, label %done
then:
  %y = load volatile float, ptr addrspace(1) %p
  %pair = insertelement <2 x float> %first, float %y, i32 1
  %product = fmul <2 x float> %pair, %w
  %at = getelementptr float, ptr addrspace(1) %p, i32 1
  store <2 x float> %product, ptr addrspace(1) %at, align 4
  br label %done
done:
  %both = shufflevector <2 x float> %first, <2 x float> poison, <2 x i32> zeroinitializer
  %r = fmul <2 x float> %both, %w
  ret <2 x float> %r
}
