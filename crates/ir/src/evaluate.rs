//! Integer operations on numbers.

use crate::{Inst, IntPredicate, Kind, Op};

impl Inst {
    /// The bits of an integer operation, comparison or integer cast of at most 64 bits, given its operands
    /// zero-extended from `bits` bits. Gives nothing for other operations, and where the result is undefined.
    #[inline]
    pub fn evaluate(&self, left: u64, right: u64, bits: u32) -> Option<u64> {
        if self.ty.kind != Kind::Int || self.ty.element_bits() > 64 || !(1..=64).contains(&bits) {
            return None;
        }
        let signed = |value: u64| (value << (64 - bits)) as i64 >> (64 - bits);
        let shift = (right < bits.into()).then_some(right);
        let result = match self.op {
            Op::Add => left.wrapping_add(right),
            Op::Sub => left.wrapping_sub(right),
            Op::Mul => left.wrapping_mul(right),
            Op::UDiv => left.checked_div(right)?,
            Op::URem => left.checked_rem(right)?,
            Op::SDiv => signed(left).checked_div(signed(right))? as u64,
            Op::SRem => signed(left).checked_rem(signed(right))? as u64,
            Op::Shl => left << shift?,
            Op::LShr => left >> shift?,
            Op::AShr => (signed(left) >> shift?) as u64,
            Op::And => left & right,
            Op::Or => left | right,
            Op::Xor => left ^ right,
            Op::ICmp => IntPredicate::from_byte(self.detail).holds(left, right, bits).into(),
            Op::Trunc | Op::ZExt | Op::Freeze => left,
            Op::SExt => signed(left) as u64,
            _ => return None,
        };
        Some(Inst::constant(self.ty, result).constant_bits())
    }
}
