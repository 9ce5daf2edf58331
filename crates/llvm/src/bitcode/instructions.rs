//! The pure operations.

use wavefold_ir::{Flags, Inst, Op, Result, Type, Value};

use super::{Reader, malformed};
use crate::builder::{Builder, FAST_MATH, allowed_flags};

const BINARY: u64 = 2;
const CAST: u64 = 3;
const EXTRACT_ELEMENT: u64 = 6;
const INSERT_ELEMENT: u64 = 7;
const SHUFFLE: u64 = 8;
const EXTRACT_VALUE: u64 = 26;
const INSERT_VALUE: u64 = 27;
const COMPARE: u64 = 28;
const SELECT: u64 = 29;
const ADDRESS: u64 = 43;
const NEGATE: u64 = 56;
const FREEZE: u64 = 58;
const FIRST_INT_PREDICATE: u64 = 32;

#[inline]
pub(super) fn binary_op(code: u64, ty: Type) -> Result<Op> {
    use Op::*;
    let ops: &[Op] = match ty.is_float() {
        true => &[FAdd, FSub, FMul, UDiv, FDiv, URem, FRem],
        false => &[Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor],
    };
    super::entry(ops, code).copied()
}

#[inline]
pub(super) fn cast_op(code: u64) -> Result<Op> {
    use Op::*;
    const OPS: [Op; 14] = [
        Trunc,
        ZExt,
        SExt,
        FpToUi,
        FpToSi,
        UiToFp,
        SiToFp,
        FpTrunc,
        FpExt,
        PtrToInt,
        IntToPtr,
        Bitcast,
        AddrSpaceCast,
        PtrToInt,
    ];
    super::entry(&OPS, code).copied()
}

#[inline]
pub(super) fn predicate(code: u64) -> Result<(Op, u8)> {
    match code {
        0..16 => Ok((Op::FCmp, code as u8)),
        FIRST_INT_PREDICATE..42 => Ok((Op::ICmp, (code - FIRST_INT_PREDICATE) as u8)),
        _ => Err(malformed("a comparison is unknown")),
    }
}

/// The flags whose bits are set, given what each bit from the lowest on stands for.
#[inline]
fn flags_of(bits: u64, meanings: &[Flags]) -> Flags {
    let set = meanings.iter().enumerate().filter(|(index, _)| bits >> index & 1 == 1);
    if bits == 0 { Flags::empty() } else { set.map(|(_, &flag)| flag).collect() }
}

#[inline]
pub(super) fn fast_math(bits: u64) -> Flags {
    const MEANINGS: [Flags; 8] = [
        FAST_MATH,
        Flags::NO_NANS,
        Flags::NO_INFINITIES,
        Flags::NO_SIGNED_ZEROS,
        Flags::RECIPROCAL,
        Flags::CONTRACT,
        Flags::APPROXIMATE,
        Flags::REASSOCIATE,
    ];
    flags_of(bits, &MEANINGS)
}

#[inline]
pub(super) fn address_flags(bits: u64) -> Flags {
    flags_of(bits, &[Flags::NO_SIGNED_WRAP, Flags::NO_SIGNED_WRAP, Flags::NO_UNSIGNED_WRAP])
}

fn operation_flags(op: Op, bits: u64) -> Flags {
    match op {
        Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Trunc => {
            flags_of(bits, &[Flags::NO_UNSIGNED_WRAP, Flags::NO_SIGNED_WRAP])
        }
        _ if allowed_flags(op) == FAST_MATH => fast_math(bits),
        _ => flags_of(bits, &[allowed_flags(op) - FAST_MATH]),
    }
}

impl Reader<'_> {
    #[inline]
    pub(super) fn operation(&mut self, code: u64, builder: &mut Builder) -> Result<Value> {
        let first = match code {
            ADDRESS => return self.element_pointer(builder),
            BINARY | CAST | EXTRACT_ELEMENT..=SHUFFLE | EXTRACT_VALUE..=SELECT | NEGATE | FREEZE => {
                self.operand(builder)?
            }
            _ => return self.memory_operation(code, builder),
        };
        let ty = builder.type_of(first);
        let (op, ty, args) = match code {
            BINARY => {
                let second = self.operand_of(ty, builder)?;
                (binary_op(self.stream.record.next()?, ty)?, ty, [first.0, second.0, 0])
            }
            CAST => {
                let to = self.next_type()?;
                (cast_op(self.stream.record.next()?)?, to, [first.0, 0, 0])
            }
            COMPARE => {
                let (second, (op, predicate)) = (self.operand_of(ty, builder)?, predicate(self.stream.record.next()?)?);
                return builder.compare(op, predicate, self.trailing_flags(op), first, second);
            }
            SELECT => {
                let (second, condition) = (self.operand_of(ty, builder)?, self.operand(builder)?);
                (Op::Select, ty, [condition.0, first.0, second.0])
            }
            EXTRACT_ELEMENT => (Op::ExtractElement, ty.element(), [first.0, self.operand(builder)?.0, 0]),
            INSERT_ELEMENT => {
                (Op::InsertElement, ty, [first.0, self.operand_of(ty.element(), builder)?.0, self.operand(builder)?.0])
            }
            SHUFFLE => {
                let (second, mask) = (self.operand_of(ty, builder)?, self.operand(builder)?);
                return builder.shuffle(first, second, mask);
            }
            EXTRACT_VALUE => return builder.extract_value(first, self.stream.record.rest()),
            INSERT_VALUE => {
                let part = self.operand(builder)?;
                return builder.insert_value(first, part, self.stream.record.rest());
            }
            NEGATE => self.stream.record.next().map(|_| (Op::FNeg, ty, [first.0, 0, 0]))?,
            _ => (Op::Freeze, ty, [first.0, 0, 0]),
        };
        builder.emit(Inst { op, detail: 0, flags: self.trailing_flags(op), ty, args })
    }

    #[inline]
    fn trailing_flags(&mut self, op: Op) -> Flags {
        self.stream.record.optional().map_or(Flags::empty(), |bits| operation_flags(op, bits))
    }

    fn element_pointer(&mut self, builder: &mut Builder) -> Result<Value> {
        let flags = address_flags(self.stream.record.next()?);
        let (ty, base) = (self.next_type()?, self.operand(builder)?);
        while !self.stream.record.rest().is_empty() {
            let index = self.operand(builder)?;
            self.operands.push(index);
        }
        let value = builder.element_pointer(builder.sized(ty)?, base, &self.operands, flags);
        self.operands.clear();
        value
    }
}
