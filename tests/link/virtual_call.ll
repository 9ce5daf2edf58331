; clang keeps a table of virtual functions, and its entries, in the global address space.
; run: dispatch([0, 1], 6) == [36, -6]
@table = addrspace(1) constant { [3 x ptr addrspace(1)] } { [3 x ptr addrspace(1)] [
  ptr addrspace(1) null,
  ptr addrspace(1) addrspacecast (ptr @square to ptr addrspace(1)),
  ptr addrspace(1) addrspacecast (ptr @negate to ptr addrspace(1))] }

define internal i32 @square(i32 %x) {
  %result = mul i32 %x, %x
  ret i32 %result
}

define internal i32 @negate(i32 %x) {
  %result = sub i32 0, %x
  ret i32 %result
}

define i32 @dispatch(i32 %slot, i32 %x) {
  %entry = getelementptr ptr addrspace(1), ptr addrspace(1) getelementptr inbounds inrange(-8, 16) ({ [3 x ptr addrspace(1)] }, ptr addrspace(1) @table, i32 0, i32 0, i32 1), i32 %slot
  %callee = load ptr addrspace(1), ptr addrspace(1) %entry
  %result = call addrspace(1) i32 %callee(i32 %x)
  ret i32 %result
}
