//! What the compiler asks of targets and opcodes. The assembler's tests cover encodings.

use wavefold_isa::Encoding::{Long, Native, Sdwa};
use wavefold_isa::{
    Inst, Kind, Modifiers, Op, Operand, Select, Setting, Target, Traits, Type, Unit, View, Waits, encode,
};

fn target(id: &str) -> Target {
    id.parse().unwrap()
}

fn vector(number: u32) -> Operand {
    Operand::new(Kind::VirtualVector, number, 1)
}

fn scalar(number: u32, dwords: u8) -> Operand {
    Operand::new(Kind::VirtualScalar, number, dwords)
}

fn selected(operand: Operand, select: Select, modifiers: Modifiers) -> Operand {
    Operand { view: View { select, modifiers }, ..operand }
}

#[test]
fn an_opcode_is_one_meaning_under_several_mnemonics() {
    let mnemonics = ["gfx803", "gfx942", "gfx1100"].map(|chip| target(chip).mnemonic(Op::v_addc_co_u32));
    assert_eq!(mnemonics, ["v_addc_u32", "v_addc_co_u32", "v_add_co_ci_u32"]);
    assert!(!target("gfx803").supports(Op::v_add_u32));
    assert!(Op::all().iter().all(|&op| Op::from_name(op.name()) == Some(op)));
    let is_real = |op| Target::all().any(|target| target.supports(op));
    assert!(Op::all().iter().all(|&op| is_real(op) != (op.unit() == Unit::Pseudo)));
}

#[test]
fn commuting_and_inverting_undo_themselves() {
    assert_eq!(Op::v_sub_f32.commuted(), Some(Op::v_subrev_f32));
    assert_eq!(Op::v_cmp_nlt_f32.commuted(), Some(Op::v_cmp_ngt_f32));
    assert_eq!(
        (Op::v_cmp_lt_f32.inverse(), Op::v_cmp_lt_i32.inverse()),
        (Some(Op::v_cmp_nlt_f32), Some(Op::v_cmp_ge_i32))
    );
    for &op in Op::all() {
        assert!(
            op.commuted().is_none_or(|other| other.commuted() == Some(op) && op.info().srcs[0] == op.info().srcs[1]),
            "{op}"
        );
        assert!(op.inverse().is_none_or(|other| other.inverse() == Some(op)), "{op}");
    }
    assert!(Op::s_addc_u32.info().traits.contains(Traits::READS_SCC | Traits::WRITES_SCC));
}

#[test]
fn targets_keep_their_settings() {
    let id = target("gfx942:sramecc+:xnack-");
    assert_eq!((id.xnack(), id.to_string()), (Setting::Off, "gfx942:sramecc+:xnack-".into()));
    assert_eq!((id.elf_flags(), Target::from_elf_flags(0xe4c)), (0xe4c, Some(id)));
    assert_eq!(target("gfx1101").with_features("+wavefrontsize64").unwrap().mask_dwords(), 2);
    assert!(id.with_features("+wavefrontsize32").is_err() && "gfx1100:xnack+".parse::<Target>().is_err());
    assert_eq!(["gfx900", "gfx942", "gfx1030", "gfx1100"].map(|chip| target(chip).occupancy(100, 30)), [2, 4, 9, 12]);
}

#[test]
fn wait_counts_saturate_and_unpack() {
    let waits = Waits { vmcnt: 33, expcnt: 7, lgkmcnt: 0 };
    assert_eq!(["gfx803", "gfx942", "gfx1100"].map(|chip| target(chip).pack_waits(waits)), [0x7f, 0x8071, 0x8407]);
    assert_eq!(target("gfx942").unpack_waits(0x8071), waits);
}

#[test]
fn constants_are_inline_by_the_type_of_their_slot() {
    let (one, high) = (Operand::constant(0x3c00), Operand::new(Kind::ConstHigh, 0x4008_0000, 2));
    assert!(one.is_inline(Type::F16) && !one.is_inline(Type::B16) && !one.is_inline(Type::F32));
    assert!(
        Operand::constant(0xffff).is_inline(Type::B16) && !Operand::constant(0x3c00_3c00).is_inline(Type::PackedF16)
    );
    assert_eq!((high.literal(Type::F64), high.literal(Type::B64)), (Some(0x4008_0000), None));
    assert_eq!(Operand::constant(-100_i32 as u32).literal(Type::B64), None);
}

#[test]
fn virtual_operands_choose_encodings() {
    let (gfx803, gfx942, gfx1100) = (target("gfx803"), target("gfx942"), target("gfx1100"));
    let xor = |first, second| Inst::new(Op::v_xor_b32, &[vector(0)], &[first, second]);
    assert_eq!(gfx942.best_encoding(&xor(scalar(1, 1), vector(2))), Some(Native));
    assert_eq!(gfx942.best_encoding(&xor(vector(2), scalar(1, 1))), Some(Long));
    let literal = xor(scalar(1, 1), Operand::constant(1000));
    assert_eq!([gfx942, gfx1100].map(|target| target.best_encoding(&literal)), [None, Some(Long)]);
    let byte = xor(scalar(1, 1), selected(vector(2), Select::Byte1, Modifiers::SEXT));
    assert_eq!([gfx803, gfx942, gfx1100].map(|target| target.best_encoding(&byte)), [None, Some(Sdwa), None]);

    let choice = Inst::new(Op::v_cndmask_b32, &[vector(0)], &[vector(1), vector(2), scalar(4, 2)]);
    assert!(
        gfx942.encodings(&choice).contains(Native)
            && gfx942.needs_vcc(choice.op, Native)
            && !gfx942.needs_vcc(choice.op, Long)
    );
    assert!(encode(&gfx942, &choice, &mut Vec::new()).is_err());
}

#[test]
fn a_word_is_selected_only_where_the_hardware_looks() {
    let high = selected(vector(1), Select::Word1, Modifiers::empty());
    let mad =
        |sources: [Operand; 3]| target("gfx942").best_encoding(&Inst::new(Op::v_mad_u32_u16, &[vector(0)], &sources));
    assert_eq!((mad([high, vector(2), vector(3)]), mad([vector(2), vector(3), high])), (Some(Native), None));
    let add = |result| target("gfx1100").best_encoding(&Inst::new(Op::v_add_f16, &[result], &[Operand::vgpr(1, 1); 2]));
    let upper = |modifiers| selected(Operand::vgpr(0, 1), Select::Word1, modifiers);
    assert_eq!(
        [upper(Modifiers::PRESERVE), upper(Modifiers::empty()), Operand::vgpr(128, 1)].map(add),
        [Some(Native), None, Some(Long)]
    );
}
