; An older library takes OpenCL's events as private pointers, which clang now passes as flat ones.
; run: round_trip(0x500000007) == 7
define internal ptr addrspace(5) @event(ptr addrspace(5) %event) {
  ret ptr addrspace(5) %event
}

define i64 @round_trip(i64 %bits) {
  %event = inttoptr i64 %bits to ptr
  %same = call ptr @event(ptr %event)
  %result = ptrtoint ptr %same to i64
  ret i64 %result
}
