; Turns RGBA pixels grey, in place, and keeps their alpha. The shifts and masks fold into byte selections.
define amdgpu_kernel void @grey(ptr addrspace(1) %pixels) #0 {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %index = zext i32 %item to i64
  %place = getelementptr inbounds i32, ptr addrspace(1) %pixels, i64 %index
  %pixel = load i32, ptr addrspace(1) %place, align 4
  %red = and i32 %pixel, 255
  %from.green = lshr i32 %pixel, 8
  %green = and i32 %from.green, 255
  %from.blue = lshr i32 %pixel, 16
  %blue = and i32 %from.blue, 255
  %red.part = mul nuw nsw i32 %red, 19
  %green.part = mul nuw nsw i32 %green, 38
  %blue.part = mul nuw nsw i32 %blue, 7
  %two.parts = add nuw nsw i32 %red.part, %green.part
  %sum = add nuw nsw i32 %two.parts, %blue.part
  %level = lshr i32 %sum, 6
  %as.green = shl nuw nsw i32 %level, 8
  %as.blue = shl nuw nsw i32 %level, 16
  %alpha = and i32 %pixel, -16777216
  %red.green = or i32 %level, %as.green
  %colour = or i32 %red.green, %as.blue
  %result = or i32 %colour, %alpha
  store i32 %result, ptr addrspace(1) %place, align 4
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,64" }
