//! Chooses an instruction's shortest encoding, now that its registers are known.
//!
//! The choice of a vector encoding goes by the look of the operands, which is quick and seldom wrong. The encoder knows
//! all the rules, and where it refuses the choice, `emit` takes the best one that it accepts.

use wavefold_isa::{Encoding, Feature, Flags, Inst, Kind, Op, Operand, Options, Select, Target, Type, Unit, View};

#[inline]
pub fn shorten(inst: &mut Inst, target: &Target) {
    match inst.op.unit() {
        Unit::Vector | Unit::Transcendental => shorten_vector(inst, target),
        Unit::Scalar if inst.srcs[..2].iter().any(|source| source.kind == Kind::Const) => {
            if let Some(short) = without_literal(inst).filter(|short| target.supports(short.op)) {
                *inst = short;
            }
        }
        _ => {}
    }
}

/// The same instruction with its first two sources exchanged.
pub fn commuted(inst: &Inst, target: &Target) -> Option<Inst> {
    let op = inst.op.commuted().filter(|&op| target.supports(op))?;
    let [first, second, third, fourth] = inst.srcs;
    Some(Inst { op, srcs: [second, first, third, fourth], ..*inst })
}

/// The 32-bit encodings have no room for modifiers, and only VCC as a lane mask.
#[inline]
fn is_plain(inst: &Inst) -> bool {
    let info = inst.op.info();
    let masks = [(info.defs[0], inst.defs[0]), (info.defs[1], inst.defs[1]), (info.srcs[2], inst.srcs[2])];
    let is_vcc = |&(ty, mask): &(Type, Operand)| (ty != Type::Mask) | mask.is_none() | (mask.value == Operand::VCC_LO);
    inst.srcs[..3].iter().chain(&inst.defs[..1]).all(|operand| operand.view == View::PLAIN)
        && masks.iter().all(is_vcc)
        && inst.output_scale == 0
        && !inst.flags.contains(Flags::CLAMP)
}

/// Whether the second source is a vector register, as the 32-bit encodings want, after commuting if that helps.
#[inline]
fn put_vector_second(inst: &mut Inst, target: &Target) -> bool {
    if !matches!(inst.srcs[1].kind, Kind::Vgpr | Kind::None) {
        let Some(other) = commuted(inst, target).filter(|other| other.srcs[1].kind == Kind::Vgpr) else { return false };
        *inst = other;
    }
    true
}

#[inline]
fn shorten_vector(inst: &mut Inst, target: &Target) {
    let (form, is_dpp) = (target.form(inst.op), inst.encoding.alternatives()[0] != Encoding::Native);
    let selects = |operand: &Operand| operand.view.select != Select::Dword;
    let is_high = |operand: &Operand| operand.view.select == Select::Word1;
    if target.has(Feature::True16)
        && !target.has(Feature::HalfRegisterNames)
        && form.format().is_short_vector()
        && inst.srcs.iter().chain(&inst.defs).any(is_high)
    {
        // Tools that have no names for halves cannot decode one in a 32-bit encoding.
        inst.encoding = inst.encoding.alternatives()[1];
    } else if is_dpp {
        inst.encoding = target.best_encoding(inst).unwrap_or(inst.encoding);
    } else if !form.format().is_short_vector() {
        inst.encoding = Encoding::Native;
        shorten_multiply_add(inst, target);
    } else if is_plain(inst) && (form.has(Options::SHORT_ONLY) || put_vector_second(inst, target)) {
        inst.encoding = Encoding::Native;
    } else if !inst.srcs.iter().chain(&inst.defs).any(selects) {
        inst.encoding = Encoding::Long;
    } else if target.has(Feature::Sdwa) {
        inst.encoding = Encoding::Sdwa;
    } else {
        // The halves of low registers need no longer encoding.
        put_vector_second(inst, target);
        inst.encoding = target.best_encoding(inst).unwrap_or(Encoding::Long);
    }
}

/// Three-source multiply-adds have short forms: one that adds to its result, and two with a literal.
#[inline]
fn shorten_multiply_add(inst: &mut Inst, target: &Target) {
    let [accumulating, literal_addend, literal_factor] = match inst.op {
        Op::v_fma_f32 => [Op::v_fmac_f32, Op::v_fmaak_f32, Op::v_fmamk_f32],
        Op::v_fma_f16 => [Op::v_fmac_f16, Op::v_fmaak_f16, Op::v_fmamk_f16],
        Op::v_mad_f32 => [Op::v_mac_f32, Op::v_madak_f32, Op::v_madmk_f32],
        Op::v_fma_f64 => [Op::v_fmac_f64; 3],
        _ => return,
    };
    let ty = inst.op.info().srcs[0];
    let is_literal = |source: Operand| source.is_constant() && !source.is_inline(ty) && ty != Type::F64;
    let mut short = *inst;
    short.op = match inst.srcs {
        [_, _, addend, _] if addend == inst.defs[0] && addend.view == View::PLAIN => accumulating,
        [_, _, addend, _] if is_literal(addend) => literal_addend,
        [first, second, ..] if is_literal(first) || is_literal(second) => {
            if is_literal(first) {
                short.srcs.swap(0, 1);
            }
            literal_factor
        }
        _ => return,
    };
    // The form with a literal factor has its vector register third.
    let is_short =
        is_plain(&short) && (short.op == literal_factor && ty != Type::F64 || put_vector_second(&mut short, target));
    if is_short
        && target.supports(short.op)
        && (short.op == accumulating && ty == Type::F32 || target.validate(&short).is_ok())
    {
        *inst = short;
    }
}

/// The form of a scalar instruction that holds its constant in 16 bits, or makes it from an inline one.
fn without_literal(inst: &Inst) -> Option<Inst> {
    let is_literal = |source: Operand| source.kind == Kind::Const && !source.is_inline(Type::B32);
    let (op, constant, other) = match inst.srcs {
        [first, second, ..] if is_literal(second) => (inst.op, second.value, first),
        [first, _, ..] if is_literal(first) && inst.op == Op::s_mov_b32 => (inst.op, first.value, Operand::NONE),
        [first, second, ..] if is_literal(first) => (inst.op.commuted()?, first.value, second),
        _ => return None,
    };
    let signed = i16::try_from(constant as i32).ok().map(i32::from);
    let unsigned = u16::try_from(constant).ok().map(i32::from);
    let in_place = |op| {
        let short = Inst::new(op, &[other], &[Operand::NONE, Operand::NONE, other]).with_imm(signed?);
        (inst.defs[0] == other).then_some(short)
    };
    let compare =
        |op, imm: Option<i32>| (other.kind == Kind::Sgpr).then_some(Inst::new(op, &[], &[other]).with_imm(imm?));
    match op {
        Op::s_mov_b32 if signed.is_some() => Some(Inst::new(Op::s_movk_i32, &inst.defs, &[]).with_imm(signed?)),
        Op::s_mov_b32 => {
            let reversed = Operand::constant(constant.reverse_bits());
            reversed.is_inline(Type::B32).then(|| Inst::new(Op::s_brev_b32, &inst.defs, &[reversed]))
        }
        Op::s_add_i32 => in_place(Op::s_addk_i32),
        Op::s_mul_i32 => in_place(Op::s_mulk_i32),
        Op::s_cmp_eq_i32 | Op::s_cmp_eq_u32 => {
            compare(Op::s_cmpk_eq_i32, signed).or(compare(Op::s_cmpk_eq_u32, unsigned))
        }
        Op::s_cmp_lg_i32 | Op::s_cmp_lg_u32 => {
            compare(Op::s_cmpk_lg_i32, signed).or(compare(Op::s_cmpk_lg_u32, unsigned))
        }
        Op::s_cmp_lt_i32 => compare(Op::s_cmpk_lt_i32, signed),
        Op::s_cmp_le_i32 => compare(Op::s_cmpk_le_i32, signed),
        Op::s_cmp_gt_i32 => compare(Op::s_cmpk_gt_i32, signed),
        Op::s_cmp_ge_i32 => compare(Op::s_cmpk_ge_i32, signed),
        Op::s_cmp_lt_u32 => compare(Op::s_cmpk_lt_u32, unsigned),
        Op::s_cmp_le_u32 => compare(Op::s_cmpk_le_u32, unsigned),
        Op::s_cmp_gt_u32 => compare(Op::s_cmpk_gt_u32, unsigned),
        Op::s_cmp_ge_u32 => compare(Op::s_cmpk_ge_u32, unsigned),
        _ => None,
    }
}
