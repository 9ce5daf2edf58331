; A library of which a module needs only a part. Its private `helper` must not meet the module's.
@factor = linkonce_odr addrspace(4) constant i32 3

define internal i32 @helper(i32 %x) {
  %factor = load i32, ptr addrspace(4) @factor
  %product = mul i32 %x, %factor
  ret i32 %product
}

define linkonce_odr i32 @triple(i32 %x) {
  %result = call i32 @helper(i32 %x)
  ret i32 %result
}

define fp128 @unused(fp128 %x) {
  ret fp128 %x
}
