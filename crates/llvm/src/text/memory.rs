//! The instructions that touch memory.

use wavefold_ir::{Access, AtomicOp, Flags, Inst, Op, Ordering, Result, Scope, Type, Value};

use super::Parser;
use crate::builder::{merged_ordering, scope_named};

const ATOMIC_OPS: [&[u8]; AtomicOp::ALL.len()] = [
    b"xchg",
    b"add",
    b"sub",
    b"and",
    b"nand",
    b"or",
    b"xor",
    b"max",
    b"min",
    b"umax",
    b"umin",
    b"fadd",
    b"fsub",
    b"fmax",
    b"fmin",
    b"fmaximum",
    b"fminimum",
    b"uinc_wrap",
    b"udec_wrap",
    b"usub_cond",
    b"usub_sat",
];

impl Parser<'_, '_> {
    pub(super) fn alloca(&mut self) -> Result<Value> {
        let ty = self.sized_type()?;
        let (mut count, mut align, mut result) = (None, None, Type::pointer(0));
        while self.cursor.eat_list_comma() {
            match self.cursor.peek_word() {
                b"align" => {
                    self.cursor.word();
                    align = Some(self.alignment()?);
                }
                b"addrspace" => result = self.address_space()?,
                _ => count = Some(self.typed_value()?),
            }
        }
        self.builder.alloca(ty, count, align, result)
    }

    pub(super) fn load(&mut self) -> Result<Value> {
        let (is_atomic, flags) = (self.cursor.eat_word(b"atomic"), self.volatile());
        let ty = self.ty()?;
        let pointer = self.next_value()?;
        let access = self.access(Op::Load, ty, is_atomic)?;
        self.builder.emit(Inst { flags, ..Inst::new(Op::Load, ty, [pointer.0, 0, access.0]) })
    }

    pub(super) fn store(&mut self) -> Result<Value> {
        let (is_atomic, flags) = (self.cursor.eat_word(b"atomic"), self.volatile());
        let (value, pointer) = (self.typed_value()?, self.next_value()?);
        let access = self.access(Op::Store, self.builder.type_of(value), is_atomic)?;
        self.builder.emit(Inst { flags, ..Inst::new(Op::Store, Type::VOID, [pointer.0, value.0, access.0]) })
    }

    pub(super) fn atomic_update(&mut self) -> Result<Value> {
        let flags = self.volatile();
        let word = self.cursor.peek_word();
        let Some(detail) = ATOMIC_OPS.iter().position(|name| *name == word) else {
            return Err(self.cursor.unsupported("the atomic operation ", word));
        };
        self.cursor.word();
        let (pointer, value) = (self.typed_value()?, self.next_value()?);
        let ty = self.builder.type_of(value);
        let access = self.access(Op::AtomicRmw, ty, true)?;
        self.builder.emit(Inst {
            op: Op::AtomicRmw,
            detail: detail as u8,
            flags,
            ty,
            args: [pointer.0, value.0, access.0],
        })
    }

    pub(super) fn compare_exchange(&mut self) -> Result<Value> {
        self.cursor.eat_word(b"weak");
        let flags = self.volatile();
        let operands = [self.typed_value()?, self.next_value()?, self.next_value()?];
        let access = self.access(Op::CmpXchg, self.builder.type_of(operands[1]), true)?;
        self.builder.compare_exchange(operands, access, flags)
    }

    pub(super) fn fence(&mut self) -> Result<Value> {
        let access = self.access(Op::Fence, Type::I8, true)?;
        self.builder.emit(Inst::new(Op::Fence, Type::VOID, [0, 0, access.0]))
    }

    #[inline]
    fn volatile(&mut self) -> Flags {
        if self.cursor.eat_word(b"volatile") { Flags::VOLATILE } else { Flags::empty() }
    }

    #[inline]
    pub(super) fn alignment(&mut self) -> Result<u32> {
        let bytes = self.cursor.unsigned()?;
        self.builder.alignment(bytes)
    }

    #[inline]
    fn trailing_alignment(&mut self) -> Result<Option<u32>> {
        if !self.cursor.eat_list_comma() {
            return Ok(None);
        }
        self.cursor.expect_word("align")?;
        self.alignment().map(Some)
    }

    /// The scope, ordering and alignment that end an access to a value of type `ty`.
    #[inline]
    fn access(&mut self, op: Op, ty: Type, is_atomic: bool) -> Result<Access> {
        if !is_atomic {
            return Ok(Access::plain(self.trailing_alignment()?.unwrap_or_else(|| self.builder.align_of(ty))));
        }
        let scope = self.scope()?;
        let mut ordering = self.ordering()?;
        if op == Op::CmpXchg {
            ordering = merged_ordering(ordering, self.ordering()?);
        }
        let align = self.trailing_alignment()?.unwrap_or(ty.stored_bytes().next_power_of_two());
        self.builder.atomic_access(op, align, ordering, scope)
    }

    fn scope(&mut self) -> Result<(Scope, bool)> {
        if !self.cursor.eat_word(b"syncscope") {
            return Ok((Scope::System, false));
        }
        self.cursor.expect(b'(')?;
        let start = self.cursor;
        let name = self.cursor.quoted()?;
        self.cursor.expect(b')')?;
        scope_named(name).ok_or_else(|| start.unsupported("the scope ", name))
    }

    fn ordering(&mut self) -> Result<Ordering> {
        let start = self.cursor;
        Ok(match self.cursor.word() {
            b"unordered" => Ordering::Unordered,
            b"monotonic" => Ordering::Monotonic,
            b"acquire" => Ordering::Acquire,
            b"release" => Ordering::Release,
            b"acq_rel" => Ordering::AcquireRelease,
            b"seq_cst" => Ordering::SequentiallyConsistent,
            _ => return Err(start.expected("a memory ordering")),
        })
    }
}
