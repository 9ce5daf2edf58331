; An element that is masked off is not touched, even where its address is outside any buffer.
; run: load(i32[1, 2, 3], [5, 7, 0]) == [<1, 9, 3, 9>, <1, 2, 3, 9>, <9, 9, 9, 9>]
; run: gather(i32[1, 2, 3], 3) == <3, 1, 9, 9>
; run: expand(i32[1, 2, 3], 10) == <9, 1, 9, 2>
; run: store(i32[0, 0, 0] to [1, 0, 3], 5) == 0
; run: compress(i32[0, 0, 0] to [2, 4, 0], 10) == 0
define internal <4 x i1> @mask(i32 %bits) {
  %low = trunc i32 %bits to i4
  %mask = bitcast i4 %low to <4 x i1>
  ret <4 x i1> %mask
}

define <4 x i32> @load(ptr addrspace(1) %data, i32 %bits) {
  %mask = call <4 x i1> @mask(i32 %bits)
  %result = call <4 x i32> @llvm.masked.load.v4i32.p1(ptr addrspace(1) align 4 %data, <4 x i1> %mask, <4 x i32> splat (i32 9))
  ret <4 x i32> %result
}

define <4 x i32> @gather(ptr addrspace(1) %data, i32 %bits) {
  %mask = call <4 x i1> @mask(i32 %bits)
  %places = getelementptr i32, ptr addrspace(1) %data, <4 x i32> <i32 2, i32 0, i32 100000, i32 -100000>
  %result = call <4 x i32> @llvm.masked.gather.v4i32.v4p1(<4 x ptr addrspace(1)> %places, i32 4, <4 x i1> %mask, <4 x i32> splat (i32 9))
  ret <4 x i32> %result
}

define <4 x i32> @expand(ptr addrspace(1) %data, i32 %bits) {
  %mask = call <4 x i1> @mask(i32 %bits)
  %result = call <4 x i32> @llvm.masked.expandload.v4i32(ptr addrspace(1) %data, <4 x i1> %mask, <4 x i32> splat (i32 9))
  ret <4 x i32> %result
}

define i32 @store(ptr addrspace(1) %data, i32 %bits) {
  %mask = call <4 x i1> @mask(i32 %bits)
  call void @llvm.masked.store.v4i32.p1(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, ptr addrspace(1) %data, <4 x i1> %mask)
  ret i32 0
}

define i32 @compress(ptr addrspace(1) %data, i32 %bits) {
  %mask = call <4 x i1> @mask(i32 %bits)
  call void @llvm.masked.compressstore.v4i32(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, ptr addrspace(1) %data, <4 x i1> %mask)
  ret i32 0
}
