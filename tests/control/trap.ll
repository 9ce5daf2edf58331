; The trap that aborts does nothing on gfx11, so the wave tells the host itself and halts.
; target: gfx942 gfx1100 gfx1201
; check: s_trap 2
; check[gfx1100]: MSG_RTN_GET_DOORBELL
; check[gfx1100]: s_sendmsg sendmsg(MSG_INTERRUPT)
; check[gfx1100]: s_sethalt 5
; check-not[gfx942 gfx1201]: s_sethalt
; run: nonzero([1, 2]) == [1, 2]
define i32 @nonzero(i32 %x) {
  %is_zero = icmp eq i32 %x, 0
  br i1 %is_zero, label %fail, label %done
fail:
  call void @llvm.trap()
  unreachable
done:
  ret i32 %x
}
