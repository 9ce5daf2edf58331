; The offsets of a scalar load must not add up to a negative number, so a negative constant goes into the base.
; check-not: s_load_{{.*}} -0x
; run: previous(i32[5, 6, 7, 8], 3) == 6
define i32 @previous(ptr addrspace(4) %table, i64 inreg %index) {
  %place = getelementptr i32, ptr addrspace(4) %table, i64 %index
  %before = getelementptr i32, ptr addrspace(4) %place, i64 -2
  %value = load i32, ptr addrspace(4) %before
  ret i32 %value
}
