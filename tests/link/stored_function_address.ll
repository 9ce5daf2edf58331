; A function that no kernel calls is still compiled if a variable holds its address.
; check: triple{{"?}}:
; run: is_set(i8[] to [1]), block 1
@handler = addrspace(1) global ptr @triple, align 8

define internal i32 @triple(i32 %x) {
  %result = mul i32 %x, 3
  ret i32 %result
}

define amdgpu_kernel void @is_set(ptr addrspace(1) %out) {
  %address = load ptr, ptr addrspace(1) @handler, align 8
  %is.set = icmp ne ptr %address, null
  %byte = zext i1 %is.set to i8
  store i8 %byte, ptr addrspace(1) %out, align 1
  ret void
}
