//! The instructions that touch memory.

use wavefold_ir::{Access, AtomicOp, Flags, Inst, Op, Ordering, Result, Type, Value};

use super::{Reader, entry, malformed};
use crate::builder::{Builder, merged_ordering};

const ALLOCA: u64 = 19;
const LOAD: u64 = 20;
const FENCE: u64 = 36;
const ATOMIC_LOAD: u64 = 41;
const STORE: u64 = 44;
const ATOMIC_STORE: u64 = 45;
const COMPARE_EXCHANGE: u64 = 46;
const ATOMIC_UPDATE: u64 = 59;
const UNSUPPORTED: [(u64, &str); 6] =
    [(13, "invoke"), (23, "va_arg"), (31, "indirectbr"), (39, "resume"), (47, "landingpad"), (57, "callbr")];

/// The codes follow `AtomicOp`, except that `fmaximum` and `fminimum` came last.
fn atomic_op(code: u64) -> Option<AtomicOp> {
    let late = [AtomicOp::FMaximum, AtomicOp::FMinimum];
    AtomicOp::ALL.iter().filter(|op| !late.contains(op)).chain(&late).nth(code as usize).copied()
}

/// An alignment is stored as its logarithm plus one, or 0 if there is none.
#[inline]
pub(super) fn alignment(word: u64) -> Result<Option<u32>> {
    match word {
        0 => Ok(None),
        1..=33 => Ok(Some(1 << (word - 1).min(31))),
        _ => Err(malformed("an alignment is too large")),
    }
}

impl Reader<'_> {
    #[inline]
    pub(super) fn memory_operation(&mut self, code: u64, builder: &mut Builder) -> Result<Value> {
        match code {
            LOAD | ATOMIC_LOAD => {
                let (pointer, ty) = (self.operand(builder)?, self.next_type()?);
                let (access, flags) = self.access(Op::Load, ty, code == ATOMIC_LOAD, builder)?;
                builder.emit(Inst { flags, ..Inst::new(Op::Load, ty, [pointer.0, 0, access.0]) })
            }
            STORE | ATOMIC_STORE => {
                let (pointer, value) = (self.operand(builder)?, self.operand(builder)?);
                let (access, flags) = self.access(Op::Store, builder.type_of(value), code == ATOMIC_STORE, builder)?;
                builder.emit(Inst { flags, ..Inst::new(Op::Store, Type::VOID, [pointer.0, value.0, access.0]) })
            }
            ALLOCA => self.alloca(builder),
            FENCE => {
                let access = self.atomic_access(Op::Fence, 1, builder)?;
                builder.emit(Inst::new(Op::Fence, Type::VOID, [0, 0, access.0]))
            }
            ATOMIC_UPDATE => self.atomic_update(builder),
            COMPARE_EXCHANGE => self.compare_exchange(builder),
            _ => Err(match UNSUPPORTED.iter().find(|(known, _)| *known == code) {
                Some((_, name)) => builder.unsupported(format_args!("the instruction `{name}`")),
                None => builder.unsupported(format_args!("the instruction with the code {code}")),
            }),
        }
    }

    #[inline]
    fn volatile(&mut self) -> Result<Flags> {
        Ok(if self.stream.record.next()? != 0 { Flags::VOLATILE } else { Flags::empty() })
    }

    fn ordering(&mut self) -> Result<Ordering> {
        entry(Ordering::ALL, self.stream.record.next()?).copied()
    }

    /// Reads an ordering and a scope.
    fn atomic_access(&mut self, op: Op, align: u32, builder: &Builder) -> Result<Access> {
        let (ordering, scope) = (self.ordering()?, self.stream.record.next()?);
        builder.atomic_access(op, align, ordering, self.scope(scope, builder)?)
    }

    #[inline]
    fn access(&mut self, op: Op, ty: Type, is_atomic: bool, builder: &Builder) -> Result<(Access, Flags)> {
        let align = alignment(self.stream.record.next()?)?.unwrap_or_else(|| builder.align_of(ty));
        let flags = self.volatile()?;
        Ok((if is_atomic { self.atomic_access(op, align, builder)? } else { Access::plain(align) }, flags))
    }

    /// The alignment of a read-modify-write, which is operand `index` of those that are left.
    fn later_alignment(&self, index: usize, ty: Type) -> Result<u32> {
        let word = self.stream.record.rest().get(index).copied().unwrap_or(0);
        Ok(alignment(word)?.unwrap_or(ty.stored_bytes().next_power_of_two()))
    }

    fn alloca(&mut self, builder: &mut Builder) -> Result<Value> {
        let ty = builder.sized(self.next_type()?)?;
        let record = &mut self.stream.record;
        let (_, count, packed, space) = (record.next()?, record.next()?, record.next()?, record.optional());
        let align = alignment(packed & 31 | (packed >> 8 & 7) << 5)?;
        let count = if count < self.values.count() { self.value(count, builder)? } else { builder.undef(Type::I32)? };
        builder.alloca(ty, Some(count), align, builder.pointer_type(space.unwrap_or(self.alloca_space))?)
    }

    fn atomic_update(&mut self, builder: &mut Builder) -> Result<Value> {
        let (pointer, value, code) = (self.operand(builder)?, self.operand(builder)?, self.stream.record.next()?);
        let Some(op) = atomic_op(code) else {
            return Err(builder.unsupported(format_args!("the atomic operation with the code {code}")));
        };
        let (ty, flags) = (builder.type_of(value), self.volatile()?);
        let access = self.atomic_access(Op::AtomicRmw, self.later_alignment(2, ty)?, builder)?;
        builder.emit(Inst { op: Op::AtomicRmw, detail: op as u8, flags, ty, args: [pointer.0, value.0, access.0] })
    }

    fn compare_exchange(&mut self, builder: &mut Builder) -> Result<Value> {
        let (pointer, expected) = (self.operand(builder)?, self.operand(builder)?);
        let ty = builder.type_of(expected);
        let (new, flags) = (self.operand_of(ty, builder)?, self.volatile()?);
        let success = self.atomic_access(Op::CmpXchg, self.later_alignment(4, ty)?, builder)?;
        let ordering = merged_ordering(success.ordering(), self.ordering()?);
        let access = Access::atomic(success.align(), ordering, success.scope(), success.one_space());
        builder.compare_exchange([pointer, expected, new], access, flags)
    }
}
