//! What the encodings allow: which views an instruction can have, and where its sources must be.

use wavefold_isa::{
    Class, Encoding, Feature, Inst, Kind, Modifiers, Op, Operand, Options, Select, Target, Traits, Type, Unit, View,
};

use crate::graph::{has_plain_result, is_plain};
use crate::log::Refusal;

/// Each plain add or subtract, and the form with a carry that stands in for it on a target without it.
pub const CARRY_FORMS: [(Op, Op); 3] =
    [(Op::v_add_u32, Op::v_add_co_u32), (Op::v_sub_u32, Op::v_sub_co_u32), (Op::v_subrev_u32, Op::v_subrev_co_u32)];

/// The opcode that the hardware runs for this one.
#[inline]
pub fn hardware_op(target: &Target, op: Op) -> Op {
    if target.supports(op) {
        return op;
    }
    CARRY_FORMS.iter().find(|(plain, _)| *plain == op).map_or(op, |&(_, with_carry)| with_carry)
}

/// Whether `neg` and `abs` on this source act on a float's sign.
#[inline]
pub fn takes_signs(target: &Target, op: Op, slot: usize) -> bool {
    let (form, ty) = (target.form(op), op.info().srcs[slot]);
    let is_float = ty.is_float() || ty == Type::B32 && form.has(Options::FLOAT_MODIFIERS);
    is_float
        && !form.options().intersects(Options::NO_MODIFIERS | Options::SHORT_ONLY)
        && matches!(op.unit(), Unit::Vector | Unit::Transcendental)
}

/// Whether the target can encode an instruction, given sources in the right registers.
#[inline]
pub fn check(target: &Target, inst: &Inst) -> Result<(), Refusal> {
    let op = hardware_op(target, inst.op);
    if !target.supports(op) && op != Op::p_copy {
        return Err(Refusal::Unsupported(op));
    }
    let has_only_signs = |(slot, source): (usize, &Operand)| {
        source.view == View::PLAIN
            || source.view == View { select: Select::Dword, modifiers: Modifiers::NEG } && takes_signs(target, op, slot)
    };
    let is_ordinary = inst.encoding == Encoding::Native && inst.defs[0].view == View::PLAIN && has_plain_result(inst);
    if is_ordinary && (is_plain(inst) || inst.srcs.iter().enumerate().all(has_only_signs))
        || has_encoding(target, Inst { op, ..*inst })
    {
        Ok(())
    } else {
        Err(Refusal::NoEncoding(op))
    }
}

/// Asks the instruction tables, with the registers that suit every encoding.
fn has_encoding(target: &Target, mut inst: Inst) -> bool {
    let info = inst.op.info();
    if !matches!(info.unit, Unit::Vector | Unit::Transcendental) {
        return false;
    }
    let slots = inst.defs.iter_mut().zip(info.defs).chain(inst.srcs.iter_mut().zip(info.srcs));
    for (operand, ty) in slots {
        let register = match ty {
            Type::None => Operand::NONE,
            Type::Mask => target.vcc(),
            _ => Operand::vgpr(0, ty.dwords()),
        };
        *operand = Operand { view: operand.view, ..register };
    }
    // Tools that do not name the halves of a register cannot read a short encoding that selects one.
    let is_unreadable = target.has(Feature::True16)
        && !target.has(Feature::HalfRegisterNames)
        && target.form(inst.op).format().is_short_vector()
        && inst
            .defs
            .iter()
            .chain(&inst.srcs)
            .any(|operand| operand.view.select == Select::Word1 && !inst.op.has(Traits::BYTE_SOURCE));
    !is_unreadable && target.best_encoding(&inst).is_some()
}

/// The 16-bit form of an instruction, which gives the same low word and may have `op_sel` where there is no SDWA.
pub fn on_words(inst: &Inst) -> Option<Inst> {
    let op = match inst.op {
        Op::v_add_u32 => Op::v_add_u16,
        Op::v_sub_u32 => Op::v_sub_u16,
        Op::v_mul_u32_u24 | Op::v_mul_i32_i24 => Op::v_mul_lo_u16,
        Op::v_cndmask_b32 if inst.srcs.iter().all(|source| source.view.modifiers.is_empty()) => Op::v_cndmask_b16,
        _ => return None,
    };
    let srcs = inst
        .srcs
        .map(|source| Operand { value: source.value & if source.is_constant() { 0xffff } else { !0 }, ..source });
    let is_narrowable = |source: &Operand| !source.is_constant() || source.view == View::PLAIN;
    (has_plain_result(inst) && !inst.srcs[2].is_constant() && inst.srcs.iter().all(is_narrowable)).then_some(Inst {
        op,
        srcs,
        ..*inst
    })
}

/// The same instruction with its first two sources exchanged.
#[inline]
pub fn commuted(target: &Target, inst: &Inst) -> Option<Inst> {
    let op = inst.op.commuted().filter(|&op| target.supports(hardware_op(target, op)))?;
    let [first, second, third, tied] = inst.srcs;
    Some(Inst { op, srcs: [second, first, third, tied], ..*inst })
}

/// How to make an instruction's sources legal. The masks have a bit for each slot whose source must be copied.
pub struct Plan {
    pub inst: Inst,
    pub to_vector: u8,
    pub to_scalar: u8,
}

/// `None` if the instruction is legal as it is.
#[inline]
pub fn plan(target: &Target, inst: &Inst) -> Option<Plan> {
    let info = inst.op.info();
    match info.unit {
        Unit::Scalar if inst.srcs.iter().any(|source| source.is_constant()) => plan_scalar(inst),
        Unit::Vector | Unit::Transcendental if !info.has(Traits::CROSS_LANE) && info.def_class != Class::Scalar => {
            is_crowded(target, inst).then(|| plan_vector(target, inst))
        }
        _ => None,
    }
}

/// Whether the sources are more than any plain vector instruction takes: vector registers, small numbers, and one
/// scalar register.
#[inline]
fn is_crowded(target: &Target, inst: &Inst) -> bool {
    let (mut scalars, mut others) = (0, false);
    for source in &inst.srcs {
        scalars += u32::from(source.is_scalar());
        others |= source.is_constant();
    }
    if scalars == 0 && !others {
        return false;
    }
    let is_small = |source: &Operand| !source.is_constant() || source.kind == Kind::Const && source.value <= 64;
    let (info, form) = (inst.op.info(), target.form(inst.op));
    let takes_anything =
        info.src_classes == [Class::Any; 4] && !form.has(Options::SHORT_ONLY) && inst.srcs[Inst::TIED].is_none();
    let is_ordinary = inst.encoding == Encoding::Native && inst.defs[0].view == View::PLAIN && is_plain(inst);
    let has_constant_mask = info.srcs[2] == Type::Mask && inst.srcs[2].is_constant();
    // The short encodings want a vector register second.
    let wants_commuting = !inst.srcs[1].is_vector() && !inst.srcs[1].is_none() && form.format().is_short_vector();
    scalars > 1
        || wants_commuting
        || has_constant_mask
        || !(takes_anything && is_ordinary && inst.srcs.iter().all(is_small))
}

fn plan_scalar(inst: &Inst) -> Option<Plan> {
    let info = inst.op.info();
    let (mut literal, mut to_scalar) = (None, 0);
    for (slot, source) in inst.srcs.iter().enumerate().filter(|(_, source)| source.is_constant()) {
        let ty = info.srcs[slot];
        let takes_constant = !matches!(info.src_classes[slot], Class::ScalarRegister | Class::Tied) && ty != Type::None;
        let fits = takes_constant
            && (source.is_inline(ty) || source.literal(ty).is_some_and(|bits| *literal.get_or_insert(bits) == bits));
        to_scalar |= u8::from(!fits) << slot;
    }
    (to_scalar != 0).then_some(Plan { inst: *inst, to_vector: 0, to_scalar })
}

fn plan_vector(target: &Target, inst: &Inst) -> Plan {
    let is_dpp = inst.encoding != Encoding::Native;
    let mut inst = *inst;
    if !is_dpp && inst.srcs[0].is_vector() && !inst.srcs[1].is_vector() {
        inst = commuted(target, &inst).unwrap_or(inst);
    }
    let form = target.form(hardware_op(target, inst.op));
    let is_selected = |operand: &Operand| operand.view.select != Select::Dword;
    let is_sdwa = (is_selected(&inst.defs[0]) || inst.srcs.iter().any(is_selected))
        && target.supports_encoding(hardware_op(target, inst.op), Encoding::Sdwa);
    let can_be_short =
        form.format().is_short_vector() && is_plain(&inst) && (inst.srcs[1].is_vector() || inst.srcs[1].is_none());
    let has_literal = !is_dpp && !is_sdwa && (can_be_short || target.has(Feature::LongLiteral));
    let info = inst.op.info();

    let mut plan = Plan { inst, to_vector: 0, to_scalar: 0 };
    let mut bus = Bus { room: target.constant_bus_limit(inst.op), riders: [Operand::NONE; 3] };
    let (mut scalars, mut literals) = (0u8, 0u8);
    for (slot, source) in inst.srcs.into_iter().enumerate() {
        let (ty, class) = (info.srcs[slot], info.src_classes[slot]);
        let needs_vector = matches!(class, Class::Vector | Class::Tied)
            || ty == Type::None
            || is_dpp && slot < 2
            || is_sdwa && !target.has(Feature::SdwaScalarOperands)
            || form.has(Options::SHORT_ONLY) && slot > 0;
        match source.kind {
            Kind::None | Kind::Undef => {}
            _ if source.is_vector() => {}
            _ if ty == Type::Mask || class == Class::Literal => {
                plan.to_scalar |= u8::from(ty == Type::Mask && source.is_constant()) << slot;
                bus.board(source);
            }
            _ if needs_vector => plan.to_vector |= 1 << slot,
            _ if source.is_scalar() => scalars |= 1 << slot,
            _ if source.is_inline(ty) => {}
            _ => match inline_through_view(target, &inst, slot).filter(|_| !can_be_short) {
                Some(inline) => plan.inst.srcs[slot] = inline,
                None => literals |= 1 << slot,
            },
        }
    }
    // A scalar that is read twice goes first.
    let order = if inst.srcs[1].value == inst.srcs[2].value { [1, 2, 0] } else { [0, 1, 2] };
    for slot in order.into_iter().filter(|slot| scalars >> slot & 1 == 1) {
        plan.to_vector |= u8::from(!bus.board(inst.srcs[slot])) << slot;
    }
    if literals.count_ones() == 1
        && scalars == 0
        && plan.inst == inst
        && let Some(inst) =
            with_literal_slot(target, &inst, literals.trailing_zeros() as usize).filter(|_| !has_literal)
    {
        return Plan { inst, ..plan };
    }
    let mut literal = None;
    for slot in (0..3).filter(|slot| literals >> slot & 1 == 1) {
        let (source, ty) = (inst.srcs[slot], info.srcs[slot]);
        if !bus.board(source) {
            plan.to_vector |= 1 << slot;
        } else if !has_literal || source.literal(ty).is_none_or(|bits| *literal.get_or_insert(bits) != bits) {
            plan.to_scalar |= 1 << slot;
        }
    }
    plan
}

/// The scalar registers and literals that one vector instruction reads.
struct Bus {
    room: u32,
    riders: [Operand; 3],
}

impl Bus {
    fn board(&mut self, source: Operand) -> bool {
        let source = Operand { view: View::PLAIN, ..source };
        if self.riders.contains(&source) {
            return true;
        }
        let Some(room) = self.room.checked_sub(1) else { return false };
        self.room = room;
        self.riders[room as usize] = source;
        true
    }
}

/// An inline constant with a view that gives the same bits as the constant in this slot.
fn inline_through_view(target: &Target, inst: &Inst, slot: usize) -> Option<Operand> {
    let (source, ty) = (inst.srcs[slot], inst.op.info().srcs[slot]);
    let is_splat = source.value >> 16 == source.value & 0xffff;
    let (value, modifiers) = match ty {
        _ if source.kind != Kind::Const || source.view != View::PLAIN => return None,
        Type::PackedF16 | Type::PackedB16 if is_splat && target.form(inst.op).has(Options::OP_SEL) => {
            let low = if ty == Type::PackedB16 { source.value as i16 as u32 } else { source.value & 0xffff };
            (low, Modifiers::HIGH_FROM_LOW)
        }
        Type::F32 | Type::Mixed | Type::B32 if takes_signs(target, inst.op, slot) => {
            (source.value ^ 1 << 31, Modifiers::NEG)
        }
        _ => return None,
    };
    Some(Operand { value, view: View { select: Select::Dword, modifiers }, ..source })
        .filter(|inline| inline.is_inline(ty))
}

/// A multiply-add in the form that has a place for a literal in this slot.
fn with_literal_slot(target: &Target, inst: &Inst, slot: usize) -> Option<Inst> {
    let (adds, multiplies) = match inst.op {
        Op::v_fma_f32 => (Op::v_fmaak_f32, Op::v_fmamk_f32),
        Op::v_mad_f32 => (Op::v_madak_f32, Op::v_madmk_f32),
        _ => return None,
    };
    let [a, b, c, _] = inst.srcs;
    let (op, sources, vector) = match slot {
        0 => (multiplies, [b, a, c], c),
        1 => (multiplies, [a, b, c], c),
        _ => (adds, [a, b, c], b),
    };
    let fits = target.supports(op) && vector.is_vector() && is_plain(inst) && inst.encoding == Encoding::Native;
    fits.then(|| Inst::new(op, &inst.defs, &sources).with_flags(inst.flags))
}
