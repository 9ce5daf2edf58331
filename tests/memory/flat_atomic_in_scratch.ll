; A flat atomic of one dword works in scratch too.
; run: bump([0, 1]) == [5, 6]
@shared = internal addrspace(3) global i32 poison

define i32 @bump(i32 %is_private) {
  %own = alloca i32, addrspace(5)
  store i32 5, ptr addrspace(5) %own
  %flat = addrspacecast ptr addrspace(5) %own to ptr
  %picks = icmp ne i32 %is_private, 0
  %pointer = select i1 %picks, ptr %flat, ptr addrspacecast (ptr addrspace(3) @shared to ptr)
  %old = atomicrmw add ptr %pointer, i32 1 monotonic
  %new = load i32, ptr addrspace(5) %own
  ret i32 %new
}
