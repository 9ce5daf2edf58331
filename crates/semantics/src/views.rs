//! Views: from registers and constants to the values that an opcode works on, and from its result back.

use wavefold_isa::{Class, Modifiers, Op, Operand, Select, Traits, Type, View};

use crate::bits::Bits;
use crate::evaluate::Lane;
use crate::{Domain, Input, Rounding, sign_extended};

/// The first bit and the width.
const fn extent(select: Select) -> (u32, u32) {
    match select {
        Select::Dword => (0, 32),
        Select::Byte0 => (0, 8),
        Select::Byte1 => (8, 8),
        Select::Byte2 => (16, 8),
        Select::Byte3 => (24, 8),
        Select::Word0 => (0, 16),
        Select::Word1 => (16, 16),
    }
}

/// What the hardware reads for a constant. A small negative integer has its sign in the high half too.
fn register_bits(operand: Operand, ty: Type) -> Option<u64> {
    let bits = operand.constant_bits(ty)?;
    let signed = sign_extended(bits, 16);
    let is_half = ty.of_constant(operand.view.select).is_16_bit();
    Some(if is_half && signed >= -16 && operand.is_inline(ty) { signed as u64 } else { bits })
}

impl<'d, D: Domain> Lane<'d, D> {
    pub(crate) fn source(&self, slot: usize) -> Bits<'d, D> {
        let (operand, ty) = (self.inst.srcs[slot], self.inst.op.info().srcs[slot]);
        if ty == Type::Mask {
            return match operand.constant_bits(Type::B64) {
                Some(mask @ (0 | u64::MAX)) => self.constant(1, mask),
                Some(mask) => (self.constant(64, mask) >> self.read(Input::Lane, 32).zext(64)).low(1),
                None => self.read(Input::Source(slot), 1),
            };
        }
        let width = 8 * ty.bytes();
        let whole = match register_bits(operand, ty) {
            Some(bits) => self.constant(width.max(32), bits),
            None => self.read(Input::Source(slot), width.max(32)),
        };
        let View { select, modifiers } = operand.view;
        if ty.is_packed() && select == Select::Dword {
            return packed(whole, modifiers);
        }
        let select = if self.inst.op == Op::s_cvt_hi_f32_f16 { Select::Word1 } else { select };
        let mut value = match extent(select) {
            (_, 32) => whole.low(width),
            (first, 16) if ty == Type::Mixed => self.resized(whole.field(first, 16), 32, Rounding::NearestEven),
            (first, size) => whole.field(first, size).resize(width, modifiers.contains(Modifiers::SEXT)),
        };
        if modifiers.contains(Modifiers::ABS) {
            value = value.magnitude();
        }
        // These two take `neg` to mean that the elements are signed.
        if modifiers.contains(Modifiers::NEG) && !matches!(self.inst.op, Op::v_dot4_i32_iu8 | Op::v_dot8_i32_iu4) {
            value = value.negated();
        }
        value
    }

    /// The registers of a vector instruction's result.
    pub(crate) fn result(&self, value: Bits<'d, D>) -> Bits<'d, D> {
        let (op, info) = (self.inst.op, self.inst.op.info());
        let View { select, modifiers } = self.inst.defs[0].view;
        let is_partial = info.has(Traits::PARTIAL);
        let ((first, size), preserves) = match select {
            _ if info.has(Traits::HIGH_HALF) => (extent(Select::Word1), true),
            Select::Dword if value.width() >= 32 => return value,
            Select::Dword if info.def_class == Class::Scalar => return value.zext(32),
            Select::Dword => ((0, value.width()), is_partial || !self.target.zeroes_high_half(op)),
            _ => (extent(select), is_partial || modifiers.contains(Modifiers::PRESERVE)),
        };
        let part = value.zext(size);
        if preserves {
            return self.read(Input::Old, 32).insert(first, part);
        }
        let extended = part.resize(32, modifiers.contains(Modifiers::SEXT));
        if first == 0 { extended } else { extended << u64::from(first) }
    }
}

fn packed<D: Domain>(whole: Bits<'_, D>, modifiers: Modifiers) -> Bits<'_, D> {
    let (width, has) = (whole.width() / 2, |modifier| modifiers.contains(modifier));
    let arranged = match (has(Modifiers::LOW_FROM_HIGH), !has(Modifiers::HIGH_FROM_LOW)) {
        (false, true) => whole,
        (low, high) => whole.element(high.into(), width).above(whole.element(low.into(), width)),
    };
    match (u64::from(has(Modifiers::NEG_HIGH)) << width | u64::from(has(Modifiers::NEG))) << (width - 1) {
        0 => arranged,
        signs => arranged ^ signs,
    }
}
