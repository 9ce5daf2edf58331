; A vector is read and written at an index that differs between lanes.
; check: .amdhsa_private_segment_fixed_size 0
; run: f(<10, 11, 12, 13, 14, 15>, [0, 5, 2, 4], [0, 4, 3, 4]) == [99, 14, 13, 99]
define i8 @f(<6 x i8> %v, i32 %write, i32 %read) {
  %changed = insertelement <6 x i8> %v, i8 99, i32 %write
  %r = extractelement <6 x i8> %changed, i32 %read
  ret i8 %r
}
