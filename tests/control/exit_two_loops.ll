; One divergent branch leaves two uniform loops at once.
; run: f([0, 1, 6, 7, 8, 12]) == [0, 11, 23, -1, 42, 43]
define i32 @f(i32 %x) {
  br label %outer
outer:
  %i = phi i32 [ 0, %0 ], [ %i.next, %outer.latch ]
  br label %inner
inner:
  %j = phi i32 [ 0, %outer ], [ %j.next, %inner.latch ]
  %product = mul i32 %i, %j
  %hit = icmp eq i32 %product, %x
  br i1 %hit, label %found, label %inner.latch
inner.latch:
  %j.next = add i32 %j, 1
  %j.more = icmp ult i32 %j.next, 4
  br i1 %j.more, label %inner, label %outer.latch
outer.latch:
  %i.next = add i32 %i, 1
  %i.more = icmp ult i32 %i.next, 5
  br i1 %i.more, label %outer, label %missing
found:
  %tens = mul i32 %i, 10
  %r = add i32 %tens, %j
  ret i32 %r
missing:
  ret i32 -1
}
