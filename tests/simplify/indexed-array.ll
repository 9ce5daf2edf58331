; A small array with run-time indices lives in registers, also when it is written by bytes and read by words.
; target: gfx900 gfx1100
; check-not: {{(scratch|buffer)_store}}
; run: poke([0, 5, 15, 15], [0, 1, 2, 3]) == [0x010101ff, 0x0101ff01, 0x01010101, 0xff010101]
define i32 @poke(i32 %byte, i32 %word) {
  %array = alloca [16 x i8], align 4, addrspace(5)
  call void @llvm.memset.p5.i32(ptr addrspace(5) align 4 %array, i8 1, i32 16, i1 false)
  %to = getelementptr i8, ptr addrspace(5) %array, i32 %byte
  store i8 -1, ptr addrspace(5) %to
  %from = getelementptr i32, ptr addrspace(5) %array, i32 %word
  %result = load i32, ptr addrspace(5) %from
  ret i32 %result
}
