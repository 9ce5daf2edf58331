	.amdgcn_target "amdgcn-amd-amdhsa--gfx942:xnack-"
	.text
helper:
	s_setpc_b64 s[30:31]

	.globl	scale
	.p2align 8
	.type	scale,@function
scale:
	s_getpc_b64 s[4:5]
	s_add_u32 s4, s4, table@rel32@lo+8
	s_addc_u32 s5, s5, table@rel32@hi+16
	s_getpc_b64 s[6:7]
	s_add_u32 s6, s6, "odd name"@gotpcrel32@lo+4
	s_addc_u32 s7, s7, "odd name"@gotpcrel32@hi+12
.Lloop:
	v_mov_b32 v8, 0
	s_cbranch_scc1 .Lloop
	s_endpgm
	.size	scale, .-scale

	.rodata
	.type	table,@object
table:	.long 1, 2, 3
	.size	table, 12
	.amdhsa_kernel scale
		.amdhsa_group_segment_fixed_size lds_bytes
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
		.amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
		.amdhsa_accum_offset 12
	.end_amdhsa_kernel
	.set lds_bytes, 1024

	.data
	.globl	"odd name"
"odd name":
	.quad	table+4

	.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: scale          ; a comment
    .symbol: scale.kd
    .args:
      - { .name: !str n, .offset: 0, .size: 4, .value_kind: by_value, .type_name: 'a;b: "c" // d' }
...
	.end_amdgpu_metadata
