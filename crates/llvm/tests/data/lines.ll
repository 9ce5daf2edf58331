; Two lines of `main.cl`, around one that was inlined from a header. The load has no line.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @triple(ptr addrspace(1) %data) !dbg !4 {
  %lane = call i32 @llvm.amdgcn.workitem.id.x(), !dbg !7
  %place = getelementptr i32, ptr addrspace(1) %data, i32 %lane, !dbg !7
  %old = load i32, ptr addrspace(1) %place
  %new = mul i32 %old, 12345, !dbg !8
  store i32 %new, ptr addrspace(1) %place, !dbg !10
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!3}

!0 = distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "main.cl", directory: "/src")
!2 = !DIFile(filename: "scale, (fast).h", directory: "/include")
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DISubprogram(name: "triple, file: (", scope: !1, file: !1, line: 3, type: !5, unit: !0)
!5 = !DISubroutineType(types: !{})
!6 = distinct !DISubprogram(name: "scale", scope: !2, file: !2, line: 20, type: !5, unit: !0)
!7 = !DILocation(line: 4, column: 9, scope: !4)
!8 = !DILocation(line: 21, scope: !6, inlinedAt: !10)
!9 = distinct !DILexicalBlock(scope: !4, file: !1, line: 5)
!10 = !DILocation(line: 6, column: 5, scope: !9)
