//! Expands the atomic operations that the target has no instruction for.
//!
//! An update becomes a loop around a compare-and-exchange, of the whole word if the value is smaller. Private memory
//! has one user, so there a plain load and store will do; and as the hardware drops a 64-bit flat atomic that lands
//! there, such an address is tested first.

use wavefold_ir::{
    Access, Aggregate, AtomicOp, Flags, Function, Inst, IntPredicate, Kind, Module, Op, Type, Value, space,
};

use crate::IsNative;
use crate::edit::{self, Edit, Writer, jump};

pub(crate) fn run(function: &mut Function, module: &mut Module, is_native: IsNative, has_frames: bool) {
    let is_native = |function: &Function, inst: &Inst, space: u16| {
        let bits = function[data_of(function, inst)].ty.bits();
        space != space::PRIVATE && bits >= 32 && (bits > 64 || inst.op == Op::CmpXchg || is_native(inst, space))
    };
    let may_be_private = |function: &Function, inst: &Inst| {
        has_frames
            && function[inst.value(0)].ty.detail == space::FLAT
            && function[data_of(function, inst)].ty.bits() == 64
    };
    let is_lacking = |function: &Function, inst: &Inst| {
        matches!(inst.op, Op::AtomicRmw | Op::CmpXchg)
            && (may_be_private(function, inst) || !is_native(function, inst, function[inst.value(0)].ty.detail))
    };
    edit::expand_where(function, is_lacking, |writer, value| {
        let inst = writer.function[value];
        let (space, is_tested) = (writer.function[inst.value(0)].ty.detail, may_be_private(writer.function, &inst));
        let keeps = is_native(writer.function, &inst, space);
        let mut expansion = Expansion { writer, module, inst };
        let shared =
            |expansion: &mut Expansion| if keeps { expansion.writer.emit(inst) } else { expansion.in_a_loop() };
        let result = match space {
            space::PRIVATE => expansion.privately(inst.value(0)),
            _ if is_tested => expansion.by_address(shared),
            _ => shared(&mut expansion),
        };
        writer.replace(value, result);
    });
}

/// The operand of an update, or the new value of a compare-and-exchange.
fn data_of(function: &Function, inst: &Inst) -> Value {
    Value(if inst.op == Op::CmpXchg { function.pool[inst.args[1] as usize + 1] } else { inst.args[1] })
}

struct Expansion<'a, 'f> {
    writer: &'a mut Writer<'f>,
    module: &'a mut Module,
    inst: Inst,
}

/// The word that holds a value, and the value's place in it if it is smaller.
#[derive(Clone, Copy)]
struct Word {
    pointer: Value,
    ty: Type,
    shift: Option<Value>,
}

impl Expansion<'_, '_> {
    fn data(&self) -> Value {
        data_of(self.writer.function, &self.inst)
    }

    fn expected(&self) -> Value {
        Value(self.writer.function.pool[self.inst.args[1] as usize])
    }

    fn by_address(&mut self, shared: impl FnOnce(&mut Self) -> Value) -> Value {
        let [if_private, if_shared, after] = [(); 3].map(|()| self.writer.function.add_block());
        let is_private = self.writer.intrinsic(self.module, "llvm.amdgcn.is.private", Type::I1, &[self.inst.value(0)]);
        self.writer.emit(edit::branch(is_private, if_private, if_shared));
        self.writer.open(if_private);
        let pointer = self.writer.cast(Op::AddrSpaceCast, self.inst.value(0), Type::pointer(space::PRIVATE));
        let first = self.privately(pointer);
        self.writer.emit(jump(after));
        self.writer.open(if_shared);
        let (second, from) = (shared(self), self.writer.block());
        self.writer.emit(jump(after));
        self.writer.open(after);
        let args = self.writer.function.add_list(0, [if_private, first.0, from, second.0]);
        self.writer.emit(Inst::new(Op::Phi, self.inst.ty, args))
    }

    fn privately(&mut self, pointer: Value) -> Value {
        let (ty, align) = (self.writer.function[self.data()].ty, self.inst.access().align());
        let flags = self.inst.flags & Flags::VOLATILE;
        let old = self.writer.emit(Inst { flags, ..edit::load(ty, pointer, align) });
        let (new, result) = if self.inst.op == Op::CmpXchg {
            let is_same = self.writer.compare(IntPredicate::Eq, old, self.expected());
            (self.writer.select(is_same, self.data(), old), self.pair(old, is_same))
        } else {
            (self.updated(old), old)
        };
        self.writer.emit(Inst { flags, ..edit::store(pointer, new, align) });
        result
    }

    fn in_a_loop(&mut self) -> Value {
        let ty = self.writer.function[self.data()].ty;
        let word = self.word(ty);
        // A stale guess only costs a round, so it may come through the scalar cache.
        let is_global = self.writer.function[word.pointer].ty.detail == space::GLOBAL;
        let flags = if is_global { Flags::UNCLOBBERED } else { Flags::empty() };
        let guess = self.writer.emit(Inst { flags, ..edit::load(word.ty, word.pointer, word.ty.stored_bytes()) });
        let before = self.writer.continue_in_new_block();
        let body = self.writer.continue_in_new_block();
        let current = self.writer.emit(Inst::new(Op::Phi, word.ty, [0; 3]));
        let (expected, new) = if self.inst.op == Op::CmpXchg {
            (self.with_part(word, current, self.expected()), self.data())
        } else {
            let old = self.part(word, current, ty);
            (current, self.updated(old))
        };
        let new = self.with_part(word, current, new);
        let (seen, mut is_done) = self.exchange(word, expected, new);
        let mut result = self.part(word, seen, ty);
        if self.inst.op == Op::CmpXchg {
            // It has really failed only if its own part differed, not if a neighbour had changed.
            let differs = self.writer.compare(IntPredicate::Ne, result, self.expected());
            result = self.pair(result, is_done);
            is_done = self.writer.binary(Op::Or, is_done, differs);
        }
        self.writer.function[current].args = self.writer.function.add_list(0, [before, guess.0, body, seen.0]);
        let after = self.writer.function.add_block();
        self.writer.emit(edit::branch(is_done, after, body));
        self.writer.open(after);
        result
    }

    fn word(&mut self, ty: Type) -> Word {
        let pointer = self.inst.value(0);
        if ty.bits() >= 32 {
            return Word { pointer, ty: Type::int(ty.bits() as u16), shift: None };
        }
        if self.inst.access().align() >= 4 {
            return Word { pointer, ty: Type::I32, shift: Some(self.writer.number(0)) };
        }
        let address = self.writer.cast(Op::PtrToInt, pointer, Type::I32);
        let byte = self.writer.with_constant(Op::And, address, 3);
        let back = self.writer.with_constant(Op::Mul, byte, u64::MAX);
        let pointer =
            self.writer.emit(Inst::new(Op::PtrIndex, self.writer.function[pointer].ty, [pointer.0, back.0, 1]));
        Word { pointer, ty: Type::I32, shift: Some(self.writer.with_constant(Op::Shl, byte, 3)) }
    }

    fn part(&mut self, word: Word, bits: Value, ty: Type) -> Value {
        let bits = word.shift.map_or(bits, |shift| self.writer.field(bits, shift, Type::int(ty.bits() as u16)));
        self.writer.convert(bits, ty)
    }

    fn with_part(&mut self, word: Word, bits: Value, part: Value) -> Value {
        let part = self.writer.convert(part, Type::int(self.writer.function[part].ty.bits() as u16));
        word.shift.map_or(part, |shift| self.writer.with_field(bits, shift, part))
    }

    /// Gives the word that was there, and whether it was replaced.
    fn exchange(&mut self, word: Word, expected: Value, new: Value) -> (Value, Value) {
        let (bytes, old) = (word.ty.stored_bytes(), self.inst.access());
        let pair = Aggregate { leaves: vec![(word.ty, 0), (Type::I1, bytes)], size: 2 * bytes, align: bytes };
        let index = self.module.aggregates.iter().position(|known| *known == pair).unwrap_or_else(|| {
            self.module.aggregates.push(pair);
            self.module.aggregates.len() - 1
        });
        let access = Access::atomic(bytes, old.ordering(), old.scope(), old.one_space());
        let [pointer, operands, _] = self.writer.function.add_list(word.pointer.0, [expected.0, new.0]);
        let inst = Inst::new(Op::CmpXchg, Type::scalar(Kind::Aggregate, index as u16), [pointer, operands, access.0]);
        let both = self.writer.emit(Inst { flags: self.inst.flags, ..inst });
        [(word.ty, 0), (Type::I1, 1)]
            .map(|(ty, leaf)| self.writer.emit(Inst::new(Op::ExtractValue, ty, [both.0, leaf, 0])))
            .into()
    }

    /// The result of a compare-and-exchange.
    fn pair(&mut self, old: Value, is_same: Value) -> Value {
        let ty = self.inst.ty;
        [(old, 0), (is_same, 1)].into_iter().fold(self.writer.function.add_undef(ty), |whole, (part, leaf)| {
            self.writer.emit(Inst::new(Op::InsertValue, ty, [whole.0, part.0, leaf]))
        })
    }

    fn updated(&mut self, old: Value) -> Value {
        let (op, data) = (AtomicOp::from_byte(self.inst.detail), self.data());
        updated(self.writer, self.module, op, old, data)
    }
}

/// What the update leaves in memory that held `old`.
pub(crate) fn updated(writer: &mut Writer, module: &mut Module, op: AtomicOp, old: Value, data: Value) -> Value {
    use AtomicOp::*;
    let ty = writer.function[old].ty;
    let mut old_if = |predicate| {
        let keeps = writer.compare(predicate, old, data);
        writer.select(keeps, old, data)
    };
    match op {
        Exchange => data,
        Max => old_if(IntPredicate::Sgt),
        Min => old_if(IntPredicate::Slt),
        UMax => old_if(IntPredicate::Ugt),
        UMin => old_if(IntPredicate::Ult),
        Add => writer.binary(Op::Add, old, data),
        Sub => writer.binary(Op::Sub, old, data),
        And => writer.binary(Op::And, old, data),
        Or => writer.binary(Op::Or, old, data),
        Xor => writer.binary(Op::Xor, old, data),
        FAdd => writer.binary(Op::FAdd, old, data),
        FSub => writer.binary(Op::FSub, old, data),
        Nand => {
            let both = writer.binary(Op::And, old, data);
            writer.with_constant(Op::Xor, both, u64::MAX)
        }
        IncrementWrap => {
            let (next, zero) = (writer.with_constant(Op::Add, old, 1), writer.function.add_constant(ty, 0));
            let is_below = writer.compare(IntPredicate::Ult, old, data);
            writer.select(is_below, next, zero)
        }
        DecrementWrap => {
            // One less than zero is not below anything.
            let next = writer.with_constant(Op::Sub, old, 1);
            let is_below = writer.compare(IntPredicate::Ult, next, data);
            writer.select(is_below, next, data)
        }
        SubConditional | SubSaturate => {
            let otherwise = if op == SubSaturate { writer.function.add_constant(ty, 0) } else { old };
            let (difference, fits) = (writer.binary(Op::Sub, old, data), writer.compare(IntPredicate::Uge, old, data));
            writer.select(fits, difference, otherwise)
        }
        FMax | FMin | FMaximum | FMinimum => {
            let name = ["maxnum", "minnum", "maximum", "minimum"][op as usize - FMax as usize];
            let (lanes, prefix) = (ty.lanes(), if ty.kind == Kind::BFloat { "bf" } else { "f" });
            let lanes = if ty.is_vector() { format!("v{lanes}") } else { String::new() };
            writer.intrinsic(module, &format!("llvm.{name}.{lanes}{prefix}{}", ty.element_bits()), ty, &[old, data])
        }
    }
}
