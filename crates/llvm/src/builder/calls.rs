//! Calls, and the intrinsics that the IR has no call for.

use wavefold_ir::{Flags, InlineAsm, Inst, Op, Result, Type, Value};

use super::{Builder, SymbolId};

/// What a call of a symbol becomes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Call,
    /// Nothing: the intrinsic is a hint, and has no result.
    Hint,
    /// Its first argument.
    Identity,
    /// `MemCopy`, `MemMove` or `MemSet`.
    Memory(Op),
    StartList,
}

impl Role {
    pub(super) fn of(name: &str) -> Self {
        const ROLES: &[(&str, Role)] = &[
            ("lifetime", Role::Hint),
            ("dbg", Role::Hint),
            ("assume", Role::Hint),
            ("experimental.noalias.scope.decl", Role::Hint),
            ("donothing", Role::Hint),
            ("sideeffect", Role::Hint),
            ("pseudoprobe", Role::Hint),
            ("fake.use", Role::Hint),
            ("var.annotation", Role::Hint),
            ("invariant.end", Role::Hint),
            ("va_end", Role::Hint),
            ("va_start", Role::StartList),
            ("va_copy", Role::StartList),
            ("ssa.copy", Role::Identity),
            ("expect", Role::Identity),
            ("annotation", Role::Identity),
            ("ptr.annotation", Role::Identity),
            ("launder.invariant.group", Role::Identity),
            ("strip.invariant.group", Role::Identity),
            ("memcpy", Role::Memory(Op::MemCopy)),
            ("memmove", Role::Memory(Op::MemMove)),
            ("memset", Role::Memory(Op::MemSet)),
        ];
        let Some(name) = name.strip_prefix("llvm.") else { return Role::Call };
        let has_stem = |stem| name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let role = ROLES.iter().find(|(stem, _)| has_stem(stem)).map(|&(_, role)| role);
        role.filter(|_| !name.contains(".element.unordered.")).unwrap_or(Role::Call)
    }
}

pub(crate) enum Callee {
    Symbol(SymbolId),
    Pointer(Value),
    Asm(InlineAsm),
}

#[derive(Clone, Copy)]
pub(crate) struct Argument {
    pub value: Value,
    pub align: Option<u32>,
    /// The type behind a `byval` pointer.
    pub by_value: Option<Type>,
}

impl Builder {
    /// Whether calls of the symbol are dropped, so that their arguments need not be read.
    #[inline]
    pub fn is_hint(&self, symbol: SymbolId) -> bool {
        self.symbols.role(symbol) == Role::Hint
    }

    pub fn call(&mut self, callee: Callee, ty: Type, flags: Flags, arguments: &mut [Argument]) -> Result<Value> {
        for argument in arguments.iter_mut() {
            if let Some(pointee) = argument.by_value {
                argument.value = self.copy_argument(argument, pointee)?;
            }
        }
        let (op, target) = match callee {
            Callee::Symbol(symbol) => match (self.symbols.role(symbol), arguments.first()) {
                (Role::Memory(op), _) => return self.memory_intrinsic(op, ty, arguments),
                (Role::StartList, _) => return self.start_list(arguments),
                (Role::Identity, Some(first)) => return self.emit(Inst::new(Op::Bitcast, ty, [first.value.0, 0, 0])),
                _ => (Op::Call, symbol.0),
            },
            Callee::Pointer(pointer) => (Op::CallIndirect, pointer.0),
            Callee::Asm(asm) => {
                self.module.inline_asm.push(asm);
                (Op::InlineAsm, self.module.inline_asm.len() as u32 - 1)
            }
        };
        let args = self.function.add_list(target, arguments.iter().map(|argument| argument.value.0));
        let value = self.emit(Inst { flags, ..Inst::new(op, ty, args) })?;
        if op == Op::Call {
            self.symbols.note_reference(value);
        }
        Ok(value)
    }

    /// The caller makes the copy that `byval` asks for, so the callee sees a plain pointer.
    fn copy_argument(&mut self, argument: &Argument, pointee: Type) -> Result<Value> {
        let align = argument.align.unwrap_or(self.align_of(pointee));
        let copy = self.fixed_alloca(self.size_of(pointee).into(), align)?;
        self.copy_bytes(copy, argument.value, pointee, align)?;
        self.frame_pointer_as(copy, self.type_of(argument.value))
    }

    pub(super) fn copy_bytes(&mut self, target: Value, source: Value, ty: Type, align: u32) -> Result<Value> {
        let (size, align) = (self.constant(Type::I32, self.size_of(ty).into()), log2_align(Some(align)));
        self.emit(Inst {
            detail: align | align << 4,
            ..Inst::new(Op::MemCopy, Type::VOID, [target.0, source.0, size.0])
        })
    }

    /// An argument of the type `metadata`, and its index in `Module::words`.
    pub fn word_argument(&mut self, word: String) -> (Argument, usize) {
        let index = self.module.words.len();
        self.module.words.push(word);
        (Argument { value: self.constant(Type::I32, index as u64), align: None, by_value: None }, index)
    }

    fn memory_intrinsic(&mut self, op: Op, ty: Type, arguments: &[Argument]) -> Result<Value> {
        let ([target, source, size, volatile], Type::VOID) = (arguments, ty) else {
            return Err(self.error("`llvm.memcpy`, `llvm.memmove` and `llvm.memset` take 4 arguments and give `void`"));
        };
        let flags = if self.function.constant(volatile.value) == Some(0) { Flags::empty() } else { Flags::VOLATILE };
        let detail = log2_align(target.align) | log2_align(source.align) << 4;
        self.emit(Inst { op, detail, flags, ty, args: [target.value.0, source.value.0, size.value.0] })
    }
}

fn log2_align(align: Option<u32>) -> u8 {
    align.map_or(0, |align| align.trailing_zeros().min(15) as u8)
}
