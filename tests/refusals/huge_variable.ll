; target: gfx942
; error: `huge` takes 4000000000 bytes, and a code object can have 536870912 in all
@huge = addrspace(4) constant [1000000000 x i32] zeroinitializer
