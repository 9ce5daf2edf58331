//! Single instructions.

use wavefold_asm::{Options, assemble, disassemble_bytes, parse_inline};
use wavefold_isa::{Kind, Op, Operand};

use crate::{code, hex, target};

#[test]
fn known_encodings_assemble_and_print() {
    for line in include_str!("encodings.txt").lines().filter(|line| !line.starts_with('#')) {
        let [chip, text, bytes] = line.split(" ; ").collect::<Vec<_>>()[..] else { panic!("{line}") };
        assert_eq!(code(chip, text), hex(bytes), "{text}");
        let mut printed = String::new();
        disassemble_bytes(&target(chip), &hex(bytes), &mut printed);
        assert_eq!(printed.trim(), text);
    }
}

#[test]
fn other_spellings_give_the_same_bytes() {
    for (chip, written, canonical) in [
        ("gfx942", "V_ADD_F32 v[1] s[1+1] v3 // sum", "v_add_f32_e32 v1, s2, v3"),
        ("gfx942", "v_add_f32 v1, v2, s3", "v_add_f32_e64 v1, v2, s3"),
        ("gfx942", "v_add_f32 v1, neg(abs(v2)), v3", "v_add_f32_e64 v1, -|v2|, v3"),
        ("gfx942", "v_add_f32 v1, neg(2.0), v3", "v_add_f32_e32 v1, -2.0, v3"),
        ("gfx942", "v_add_f16 v1, 1.5, v3", "v_add_f16_e32 v1, 0x3e00, v3"),
        ("gfx942", "v_mov_b32 v1, 0x3f800000", "v_mov_b32_e32 v1, 1.0"),
        ("gfx942", "s_mov_b64 [s2,s3], [exec_lo,exec_hi]", "s_mov_b64 s[2:3], exec"),
        ("gfx942", "v_cmp_eq_u32 v1, v2", "v_cmp_eq_u32_e32 vcc, v1, v2"),
        ("gfx942", "s_waitcnt lgkmcnt(0) & vmcnt_sat(99)", "s_waitcnt lgkmcnt(0)"),
        ("gfx942", "global_load_dword v1, v[2:3], off sc1 sc0", "global_load_dword v1, v[2:3], off sc0 sc1"),
        ("gfx942", "v_mfma_f32_4x4x1f32 a[0:3], v1, v2, 0", "v_mfma_f32_4x4x1_16b_f32 a[0:3], v1, v2, 0"),
        (
            "gfx900",
            "v_cndmask_b32 v5, v1, v2, vcc src1_sel:BYTE_2",
            "v_cndmask_b32_sdwa v5, v1, v2, vcc dst_sel:DWORD dst_unused:UNUSED_PRESERVE src0_sel:DWORD src1_sel:BYTE_2",
        ),
        (
            "gfx900",
            "v_mov_b32 v1, v2 row_shr:1 bound_ctrl:0",
            "v_mov_b32_dpp v1, v2 row_shr:1 row_mask:0xf bank_mask:0xf bound_ctrl:1",
        ),
        ("gfx1100", "v_add_f16 v128.l, v1.l, v2.l", "v_add_f16_e64 v128.l, v1.l, v2.l"),
        ("gfx1100", "global_load_dword v1, v[2:3], off", "global_load_b32 v1, v[2:3], off"),
        ("gfx1201", "v_max_f32 v1, v2, v3", "v_max_num_f32_e32 v1, v2, v3"),
    ] {
        assert_eq!(code(chip, written), code(chip, canonical), "{written}");
    }
}

#[test]
fn the_listing_goes_on_after_a_bad_line() {
    let options = Options { lists_encodings: true, ..Options::new(target("gfx942")) };
    let assembled = assemble("s_nop 1\ns_nope\ns_branch end\nend:", &options);
    assert_eq!(
        assembled.listing,
        "\ts_nop 1 ; encoding: [0x01,0x00,0x80,0xbf]\n\ts_branch 0 ; encoding: [0x00,0x00,0x82,0xbf]\n"
    );
    assert_eq!(assembled.object.unwrap_err().len(), 1);
}

#[test]
fn what_is_no_instruction_prints_as_data() {
    let mut text = String::new();
    disassemble_bytes(&target("gfx942"), &hex("ff ff ff ff 01 00 8a bf ff 02 00 7e 07"), &mut text);
    assert_eq!(text, "\t.long 0xffffffff\n\t.long 0xbf8a0001 ; s_barrier\n\t.long 0x7e0002ff\n\t.byte 0x7\n");
}

#[test]
fn inline_assembly_takes_virtual_registers() {
    let (target, result) = (target("gfx942"), Operand::new(Kind::VirtualVector, 12, 1));
    let operands = [result, Operand::new(Kind::VirtualScalar, 4, 2), Operand::constant(48)];
    let insts = parse_inline(
        &target,
        "global_load_dword $0, v1, ${1} offset:${2:c}\n.rept 2\nv_add_u32 $0, $2, $0\n.endr",
        &operands,
    )
    .unwrap();
    assert_eq!(Vec::from_iter(insts.iter().map(|inst| inst.op)), [Op::global_load_dword, Op::v_add_u32, Op::v_add_u32]);
    assert_eq!(insts[0].display(&target).to_string(), "global_load_dword %v12, v1, %s[4:5] offset:48");
    assert_eq!(insts[1].srcs[..2], [operands[2], result]);
    for refused in ["v_mov_b32 $0, $3", "v_mov_b32 $0, $1", ".long 0", "a: s_mov_b32 s0, a"] {
        assert!(parse_inline(&target, refused, &operands).is_err(), "{refused}");
    }
}

#[test]
fn a_branch_of_inline_assembly_has_the_index_of_its_label() {
    let text = "s_nop 0\n1: v_mov_b32 v0, 1234\ns_cbranch_scc0 1b\ns_branch end${:uid}\nend${:uid}:";
    let insts = parse_inline(&target("gfx942"), text, &[]).unwrap();
    assert_eq!([insts[2].imm, insts[3].imm], [1, 4]);
    for refused in ["s_branch 1", "s_branch gone", "a: s_branch a+4", "a: s_nop 0\nb: s_nop b-a"] {
        assert!(parse_inline(&target("gfx942"), refused, &[]).is_err(), "{refused}");
    }
}
