; The addition selects its byte and gives its own carry.
; check[gfx900 gfx942]: v_add_co_u32_sdwa {{.*}}BYTE_1
; check-not: v_cmp
; run: f([0xffffffff, 1], 0x200, 7) == [9, 4]
define i32 @f(i32 %a, i32 %b, i32 %c) {
  %shifted = lshr i32 %b, 8
  %byte = and i32 %shifted, 255
  %sum = add i32 %a, %byte
  %carried = icmp ult i32 %sum, %a
  %carry = zext i1 %carried to i32
  %high = add i32 %c, %carry
  %both = xor i32 %high, %sum
  ret i32 %both
}
