; An index times four wraps around in 32 bits, also for an array that lives in registers.
; target: gfx803 gfx942 gfx1100
; check-not: {{(scratch|buffer)_store}}
; run: overwrite([0x40000000, 0x40000001, 0xc0000002, 3]) == [10, 7, 10, 10]
define i32 @overwrite(i32 %index) {
  %array = alloca [4 x i32], addrspace(5)
  store <4 x i32> splat (i32 10), ptr addrspace(5) %array, align 4
  %element = getelementptr i32, ptr addrspace(5) %array, i32 %index
  store i32 7, ptr addrspace(5) %element
  %second = getelementptr i32, ptr addrspace(5) %array, i32 1
  %value = load i32, ptr addrspace(5) %second
  ret i32 %value
}
