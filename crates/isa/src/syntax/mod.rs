//! How instructions are written, in LLVM's syntax: which operands and modifiers each has, and in what order. The
//! printer here and the assembler's parser both follow these lists.

mod immediate;
mod modifier;
pub mod names;
mod print;

use arrayvec::ArrayVec;
pub use modifier::{Home, Modifier, Style, modifiers};
pub use print::{Printed, needs_half_names, write};

use crate::Slot::{self, *};
use crate::image::data_slot;
use crate::{
    Class, Encoding, Feature, Flags, Format, Generation, Immediate, Inst, Op, Options, Select, Target, Traits, Type,
};

/// One of the things that follow a mnemonic, between commas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    Operand(Slot),
    /// `Inst::imm`, as `Info::immediate` says.
    Immediate,
    /// `srcs[2]` if there is one, or else the offset.
    ScalarOffset,
    /// `control::SCALAR_DATA`.
    ScalarData,
    /// One of `Inst::scales`.
    Scale(u8),
    ImageAddress,
    Parameter,
    ExportTarget,
}

pub type Items = ArrayVec<Item, 8>;

/// The operands of an instruction in the order of its text. Of the instruction it reads only the opcode, the encoding,
/// `Flags::LDS`, and whether an atomic has a result.
#[inline(always)]
pub fn items(target: &Target, inst: &Inst) -> Items {
    let (op, info) = (inst.op, inst.op.info());
    let (format, data) = (target.format(op, inst.encoding), data_slot(op));
    let is_dual = matches!(inst.encoding, Encoding::DualX | Encoding::DualY);
    let is_written = |slot: &Slot| match (*slot, info.ty(*slot)) {
        (_, Type::None) => false,
        (Def0, Type::Mask) => !target.has_implied_result(op),
        (Src0 | Src3, Type::Mask) => false,
        (_, Type::Mask) => !is_dual,
        (Def0, _) if info.has(Traits::ATOMIC) && format != Format::Ds => !inst.defs[0].is_none(),
        (Def0, _) => !inst.flags.contains(Flags::LDS),
        (Def1, _) => false,
        _ => info.class(*slot) != Class::Tied,
    };
    let (first, slots, last): (&[Item], &[Slot], &[Item]) = match (format, info.immediate) {
        (_, Immediate::Prefetch) => (&[], &[Src0], &[Item::Immediate, Item::Operand(Src2), Item::ScalarData]),
        (_, Immediate::Probe) => (&[], &[], &[Item::ScalarData, Item::Operand(Src0), Item::ScalarOffset]),
        (Format::Smem, _) if info.srcs[2] != Type::None => (&[], &[data, Src0], &[Item::ScalarOffset]),
        (Format::Mubuf | Format::Mtbuf, _) => (&[], &[data, Src0, Src2, Src3], &[]),
        (Format::Image, _) => (&[], &[data, Src2, Src3], &[]),
        (Format::Exp, _) => (&[Item::ExportTarget], &Slot::ALL, &[]),
        (_, Immediate::Hwreg) if info.defs[0] == Type::None => (&[], &[], &[Item::Immediate, Item::Operand(Src0)]),
        _ if op == Op::v_interp_mov_f32 => (&[], &[Def0], &[Item::Parameter, Item::Immediate]),
        _ if info.has(Traits::SCALED) => (&[], &Slot::ALL[..5], &[Item::Scale(0), Item::Scale(1)]),
        (_, Immediate::None | Immediate::TruthTable | Immediate::Attribute) => (&[], &Slot::ALL, &[]),
        _ => (&[], &Slot::ALL, &[Item::Immediate]),
    };
    let mut items = Items::new();
    first.iter().for_each(|&item| items.push(item));
    slots.iter().copied().filter(is_written).for_each(|slot| items.push(Item::Operand(slot)));
    last.iter().for_each(|&item| items.push(item));
    match (format, info.immediate) {
        (Format::Image, _) => items.insert(1, Item::ImageAddress),
        (_, Immediate::Attribute) if op != Op::v_interp_mov_f32 => items.insert(items.len().min(2), Item::Immediate),
        _ => {}
    }
    items
}

/// The ending of the mnemonic that names an encoding.
pub fn suffix(target: &Target, op: Op, encoding: Encoding) -> &'static str {
    let form = target.form(op);
    let has_long = form.format().is_short_vector() || form.format() == Format::Vintrp;
    match encoding {
        _ if op.info().defs[0] == Type::None && encoding != Encoding::Long => "",
        Encoding::Native if has_long && !form.has(Options::SHORT_ONLY) => "_e32",
        Encoding::Native | Encoding::DualX | Encoding::DualY => "",
        Encoding::Long => "_e64",
        Encoding::Sdwa if form.format() == Format::Vopc && !target.has(Feature::SdwaScalarOperands) => "",
        Encoding::Sdwa => "_sdwa",
        Encoding::Dpp16 | Encoding::Dpp8 if form.format() == Format::Vopc => "",
        Encoding::Dpp16 | Encoding::Dpp8 => "_dpp",
        Encoding::LongDpp16 | Encoding::LongDpp8 => "_e64_dpp",
    }
}

/// How LLVM reads the constants that are written for a slot, which is not always by the slot's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spelling {
    /// The bytes that an integer must fit.
    pub bytes: u32,
    /// The type by whose inline constants an integer is judged. So `0xffff` stays a literal in some 16-bit operands.
    pub integers: Type,
    /// The type whose format a float is converted to.
    pub floats: Type,
}

pub fn spelling(target: &Target, op: Op, slot: Slot) -> Spelling {
    let (form, ty) = (target.form(op), op.info().ty(slot).of_constant(Select::Word0));
    let is_half = target.is_half(op, slot) || op == Op::v_ldexp_f16 && target.generation() >= Generation::Gfx10;
    let is_shift = matches!(op, Op::v_alignbit_b32 | Op::v_alignbyte_b32);
    let (bytes, integers, floats) = match ty {
        Type::F16 if matches!(form.format(), Format::Sop1 | Format::Sopc) => (4, Type::B32, Type::F32),
        Type::B16 | Type::B32 if is_half && !is_shift && op.info().srcs[0] != Type::B16 => (2, Type::F16, Type::F16),
        Type::B32 if is_half => (2, Type::B32, Type::F32),
        Type::B16 => (2, Type::B32, Type::F32),
        Type::PackedF16 => (4, ty, Type::F16),
        Type::PackedBF16 => (4, ty, Type::BF16),
        Type::F16 | Type::BF16 => (2, ty, ty),
        Type::B64 | Type::I64 | Type::F64 | Type::Mask => (8, ty, Type::F64),
        _ => (4, ty, Type::F32),
    };
    Spelling { bytes, integers, floats }
}
