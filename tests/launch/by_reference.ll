; A `byref` argument lies in the argument segment itself, at the alignment that it asks for.
; check: .amdhsa_kernarg_size 44
; check: .offset: 32
; check: .size: 12
%triple = type { i32, i32, i32 }

define amdgpu_kernel void @copy(ptr addrspace(1) %out, ptr addrspace(4) byref(%triple) align 32 %triple) {
  %place = getelementptr inbounds %triple, ptr addrspace(4) %triple, i32 0, i32 2
  %value = load i32, ptr addrspace(4) %place, align 4
  store i32 %value, ptr addrspace(1) %out, align 4
  ret void
}
