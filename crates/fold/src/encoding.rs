//! What the encodings allow: which views an instruction can have, and where its sources must be.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use wavefold_isa::{
    Class, Encoding, Feature, Flags, Inst, Kind, Modifiers, Op, Operand, Options, Select, Slot, Target, Traits, Type,
    Unit, View,
};

use crate::graph::{Graph, has_plain_result, is_plain, kinds};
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

/// The `hardware_op`, if the target has it.
#[inline]
pub fn check_opcode(target: &Target, op: Op) -> Result<Op, Refusal> {
    let op = hardware_op(target, op);
    if target.supports(op) || op == Op::p_copy { Ok(op) } else { Err(Refusal::Unsupported(op)) }
}

/// Whether the target can encode an instruction, given sources in the right registers.
#[inline]
pub fn check(graph: &Graph, inst: &Inst) -> Result<(), Refusal> {
    let target = &graph.target;
    let op = check_opcode(target, inst.op)?;
    let has_only_signs = |(slot, source): (usize, &Operand)| {
        source.view == View::PLAIN
            || source.view == View { select: Select::Dword, modifiers: Modifiers::NEG } && takes_signs(target, op, slot)
    };
    let is_ordinary = inst.encoding == Encoding::Native && inst.defs[0].view == View::PLAIN && has_plain_result(inst);
    if is_ordinary && (is_plain(inst) || inst.srcs.iter().enumerate().all(has_only_signs))
        || graph.encodable.contains(target, op, inst)
    {
        Ok(())
    } else {
        Err(Refusal::NoEncoding(op))
    }
}

/// An instruction without its registers and constants.
type Pattern = (Op, Encoding, u8, Flags, i32, u32, [u16; 6]);

/// What `has_encoding` has answered for one target. Code asks the same few questions again and again.
#[derive(Default)]
pub struct Encodable(RefCell<FxHashMap<Pattern, bool>>);

impl Encodable {
    pub fn forget(&mut self) {
        self.0.get_mut().clear();
    }

    fn contains(&self, target: &Target, op: Op, inst: &Inst) -> bool {
        let views =
            Slot::ALL.map(|slot| u16::from_le_bytes([inst[slot].view.select as u8, inst[slot].view.modifiers.bits()]));
        let pattern = (op, inst.encoding, inst.output_scale, inst.flags, inst.imm, inst.control, views);
        *self.0.borrow_mut().entry(pattern).or_insert_with(|| has_encoding(target, Inst { op, ..*inst }))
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

/// Exchanges the first two sources, if the target has an opcode for that.
#[inline]
pub fn commute(target: &Target, inst: &mut Inst) -> bool {
    let Some(op) = inst.op.commuted().filter(|&op| target.supports(hardware_op(target, op))) else { return false };
    inst.op = op;
    inst.srcs.swap(0, 1);
    true
}

/// The copies that make an instruction's sources legal. The masks have a bit for each slot whose source must be copied.
#[derive(Clone, Copy, Default)]
pub struct Plan {
    pub to_vector: u8,
    pub to_scalar: u8,
}

const SCALARS: u32 = 1 << Kind::Sgpr as u32 | 1 << Kind::VirtualScalar as u32;
const CONSTANTS: u32 =
    1 << Kind::Const as u32 | 1 << Kind::ConstHigh as u32 | 1 << Kind::Literal as u32 | 1 << Kind::Inline as u32;

/// Whether an instruction may be illegal as it is.
#[inline]
pub fn needs_plan(target: &Target, inst: &Inst) -> bool {
    let (info, kinds) = (inst.op.info(), kinds(&inst.srcs));
    match info.unit {
        _ if kinds & (SCALARS | CONSTANTS) == 0 => false,
        Unit::Scalar => kinds & CONSTANTS != 0,
        Unit::Vector | Unit::Transcendental => {
            !info.has(Traits::CROSS_LANE) && info.def_class != Class::Scalar && is_crowded(target, inst)
        }
        _ => false,
    }
}

/// Gives an instruction that `needs_plan` the form that takes the fewest copies.
#[inline]
pub fn plan(target: &Target, inst: &mut Inst) -> Plan {
    if inst.op.unit() == Unit::Scalar { plan_scalar(inst) } else { plan_vector(target, inst) }
}

/// The slots that have a bit in `mask`.
#[inline]
pub fn slots(mut mask: u8) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let slot = (mask != 0).then(|| mask.trailing_zeros() as usize % 4);
        mask &= mask.wrapping_sub(1);
        slot
    })
}

/// A bit for each source of one of these kinds.
#[inline]
fn sources_among(inst: &Inst, kinds: u32) -> u8 {
    (0..4).fold(0, |mask, slot| mask | (kinds >> inst.srcs[slot].kind as u32 & 1) << slot) as u8
}

/// Whether the sources are more than any plain vector instruction takes: vector registers, small numbers, and one
/// scalar register.
fn is_crowded(target: &Target, inst: &Inst) -> bool {
    let (info, form) = (inst.op.info(), target.form(inst.op));
    // The short encodings want a vector register second.
    let wants_commuting = !inst.srcs[1].is_vector() && !inst.srcs[1].is_none() && form.format().is_short_vector();
    let is_small = |source: &Operand| !source.is_constant() || source.kind == Kind::Const && source.value <= 64;
    if wants_commuting || !inst.srcs.iter().all(is_small) || slots(sources_among(inst, SCALARS)).nth(1).is_some() {
        return true;
    }
    let takes_anything =
        info.src_classes == [Class::Any; 4] && !form.has(Options::SHORT_ONLY) && inst.srcs[Inst::TIED].is_none();
    let is_ordinary = inst.encoding == Encoding::Native && inst.defs[0].view == View::PLAIN && is_plain(inst);
    !(takes_anything && is_ordinary) || info.srcs[2] == Type::Mask && inst.srcs[2].is_constant()
}

fn plan_scalar(inst: &Inst) -> Plan {
    let info = inst.op.info();
    let (mut literal, mut to_scalar) = (None, 0);
    for slot in slots(sources_among(inst, CONSTANTS)) {
        let (source, ty) = (inst.srcs[slot], info.srcs[slot]);
        let takes_constant = !matches!(info.src_classes[slot], Class::ScalarRegister | Class::Tied) && ty != Type::None;
        let fits = takes_constant
            && (source.is_inline(ty) || source.literal(ty).is_some_and(|bits| *literal.get_or_insert(bits) == bits));
        to_scalar |= u8::from(!fits) << slot;
    }
    Plan { to_vector: 0, to_scalar }
}

fn plan_vector(target: &Target, inst: &mut Inst) -> Plan {
    let is_dpp = inst.encoding != Encoding::Native;
    if !is_dpp && inst.srcs[0].is_vector() && !inst.srcs[1].is_vector() {
        commute(target, inst);
    }
    let (info, op) = (inst.op.info(), hardware_op(target, inst.op));
    let form = target.form(op);
    let selects = inst.srcs.iter().fold(inst.defs[0].view.select as u8, |all, source| all | source.view.select as u8);
    let is_sdwa = selects != 0 && target.supports_encoding(op, Encoding::Sdwa);
    let can_be_short =
        form.format().is_short_vector() && (inst.srcs[1].is_vector() || inst.srcs[1].is_none()) && is_plain(inst);
    let vector_slots = match () {
        _ if is_sdwa && !target.has(Feature::SdwaScalarOperands) => 0b1111,
        _ => (0b0011 * u8::from(is_dpp)) | (0b1110 * u8::from(form.has(Options::SHORT_ONLY))),
    };

    let mut plan = Plan::default();
    let mut bus = Bus { room: target.constant_bus_limit(inst.op), riders: [Operand::NONE; 3] };
    let (mut scalars, mut literals, mut has_new_view) = (0u8, 0u8, false);
    // A scalar that is read twice goes first.
    let order = if inst.srcs[1].value == inst.srcs[2].value { [0b110, 0b001] } else { [0b111, 0] };
    for slot in slots(sources_among(inst, SCALARS | CONSTANTS)) {
        let (source, ty, class) = (inst.srcs[slot], info.srcs[slot], info.src_classes[slot]);
        if ty == Type::Mask || class == Class::Literal {
            plan.to_scalar |= u8::from(ty == Type::Mask && source.is_constant()) << slot;
            bus.board(source);
        } else if matches!(class, Class::Vector | Class::Tied) || ty == Type::None || vector_slots >> slot & 1 == 1 {
            plan.to_vector |= 1 << slot;
        } else if source.is_scalar() {
            scalars |= 1 << slot;
        } else if source.is_inline(ty) {
            continue;
        } else if !can_be_short && let Some(inline) = inline_through_view(target, inst, slot) {
            (inst.srcs[slot], has_new_view) = (inline, true);
        } else {
            literals |= 1 << slot;
        }
    }
    if scalars | literals == 0 {
        return plan;
    }
    for group in order {
        for slot in slots(scalars & group) {
            plan.to_vector |= u8::from(!bus.board(inst.srcs[slot])) << slot;
        }
    }
    let has_literal = !is_dpp && !is_sdwa && (can_be_short || target.has(Feature::LongLiteral));
    if !has_literal
        && literals.is_power_of_two()
        && scalars == 0
        && !has_new_view
        && let Some(roomy) = with_literal_slot(target, inst, literals.trailing_zeros() as usize)
    {
        *inst = roomy;
        return plan;
    }
    let mut literal = None;
    for slot in slots(literals & 0b111) {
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
