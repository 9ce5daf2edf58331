//! Has one lane make an atomic update for its whole wave, where all lanes would update one place.
//!
//! The memory would take such updates one after another, and a compare-and-exchange loop would go round once for each
//! lane. Values that differ between lanes are combined only to spare such a loop. Each lane's result is the one that it
//! would have got had the lanes gone in the order of their numbers.

use wavefold_ir::{AtomicOp, Flags, Function, Inst, IntPredicate, Module, Op, Type, Value, space};

use crate::IsNative;
use crate::atomics::updated;
use crate::edit::{self, Edit, Writer, jump};

/// How far back the proof that a value is uniform may reach.
const DEPTH: u32 = 6;

pub(crate) fn run(function: &mut Function, module: &mut Module, is_native: IsNative) {
    let is_wanted = |function: &Function, inst: &Inst| {
        has_one_place(function, inst)
            && (is_uniform(function, inst.value(1), DEPTH) || !is_native(inst, function[inst.value(0)].ty.detail))
    };
    edit::expand_where(function, is_wanted, |writer, value| {
        let inst = writer.function[value];
        let lanes = writer.active_lanes(module);
        let result = Update { writer, module, inst, op: AtomicOp::from_byte(inst.detail), lanes }.elect();
        writer.replace(value, result);
    });
}

fn has_one_place(function: &Function, inst: &Inst) -> bool {
    use AtomicOp::*;
    inst.op == Op::AtomicRmw
        && matches!(AtomicOp::from_byte(inst.detail), Add | Sub | Xor | And | Or | Min | Max | UMin | UMax)
        && matches!(inst.ty, Type::I32 | Type::I64)
        && !inst.flags.contains(Flags::VOLATILE)
        && matches!(function[inst.value(0)].ty.detail, space::GLOBAL | space::LOCAL)
        && is_uniform(function, inst.value(0), DEPTH)
}

/// Whether the value is plainly made of constants and a kernel's arguments.
fn is_uniform(function: &Function, value: Value, depth: u32) -> bool {
    let inst = &function[value];
    let operands = match inst.op {
        Op::Const | Op::Zero | Op::Global => return true,
        Op::Param => return function.is_kernel,
        Op::PtrOffset | Op::AddrSpaceCast | Op::Trunc | Op::ZExt | Op::SExt => 1,
        Op::PtrIndex | Op::Add | Op::Sub | Op::Mul | Op::Shl => 2,
        _ => return false,
    };
    depth > 0 && (0..operands).all(|operand| is_uniform(function, inst.value(operand), depth - 1))
}

struct Update<'a, 'f> {
    writer: &'a mut Writer<'f>,
    module: &'a mut Module,
    inst: Inst,
    op: AtomicOp,
    /// The mask of the active lanes.
    lanes: Value,
}

impl Update<'_, '_> {
    fn call(&mut self, name: &str, ty: Type, arguments: &[Value]) -> Value {
        self.writer.intrinsic(self.module, &format!("llvm.{name}"), ty, arguments)
    }

    fn phi(&mut self, ty: Type, sources: [(u32, Value); 2]) -> Inst {
        Inst::new(
            Op::Phi,
            ty,
            self.writer.function.add_list(0, sources.into_iter().flat_map(|(from, it)| [from, it.0])),
        )
    }

    /// The lowest bit of a mask, and whether it is this lane's.
    fn first_of(&mut self, lanes: Value) -> (Value, Value) {
        let none = self.writer.function.add_constant(Type::I64, 0);
        let negated = self.writer.binary(Op::Sub, none, lanes);
        let bit = self.writer.binary(Op::And, lanes, negated);
        (bit, self.call("amdgcn.inverse.ballot.i64", Type::I1, &[bit]))
    }

    /// The operand that changes nothing.
    fn identity(&mut self) -> Value {
        let all = u64::MAX >> (64 - self.inst.ty.bits());
        let bits = match self.op {
            AtomicOp::And | AtomicOp::UMin => all,
            AtomicOp::Min => all >> 1,
            AtomicOp::Max => all ^ all >> 1,
            _ => 0,
        };
        self.writer.function.add_constant(self.inst.ty, bits)
    }

    fn elect(&mut self) -> Value {
        let (inst, (_, is_first)) = (self.inst, self.first_of(self.lanes));
        let [total, earlier] =
            if is_uniform(self.writer.function, inst.value(1), DEPTH) { self.multiples(is_first) } else { self.scan() };
        let before = self.writer.continue_in_new_block();
        let [elected, after] = [(); 2].map(|()| self.writer.function.add_block());
        self.writer.emit(edit::branch(is_first, elected, after));
        self.writer.open(elected);
        let old = self.writer.emit(Inst { args: [inst.args[0], total.0, inst.args[2]], ..inst });
        self.writer.emit(jump(after));
        self.writer.open(after);
        let unknown = self.writer.function.add_undef(inst.ty);
        let merged = self.phi(inst.ty, [(before, unknown), (elected, old)]);
        let old = self.writer.emit(merged);
        let old = self.call(&format!("amdgcn.readfirstlane.i{}", inst.ty.bits()), inst.ty, &[old]);
        updated(self.writer, self.module, self.op, old, earlier)
    }

    /// The operands that stand for all lanes, and for those below this one, if all have the same.
    fn multiples(&mut self, is_first: Value) -> [Value; 2] {
        let data = self.inst.value(1);
        if !matches!(self.op, AtomicOp::Add | AtomicOp::Sub | AtomicOp::Xor) {
            let identity = self.identity();
            return [data, self.writer.select(is_first, identity, data)];
        }
        let (upper, zero) = (self.writer.with_constant(Op::LShr, self.lanes, 32), self.writer.number(0));
        let rank = [("amdgcn.mbcnt.lo", self.lanes), ("amdgcn.mbcnt.hi", upper)].into_iter().fold(
            zero,
            |below, (name, bits)| {
                let bits = self.writer.cast(Op::Trunc, bits, Type::I32);
                self.call(name, Type::I32, &[bits, below])
            },
        );
        [self.call("ctpop.i64", Type::I64, &[self.lanes]), rank].map(|count| {
            let count = if self.op == AtomicOp::Xor { self.writer.with_constant(Op::And, count, 1) } else { count };
            let count = self.writer.resize(count, self.inst.ty, Op::ZExt);
            self.writer.binary(Op::Mul, data, count)
        })
    }

    /// As `multiples`, for any operands. A loop takes them from one lane after another.
    fn scan(&mut self) -> [Value; 2] {
        let (ty, identity) = (self.inst.ty, self.identity());
        let (before, body) = (self.writer.continue_in_new_block(), self.writer.continue_in_new_block());
        let [lanes, total, earlier] = [Type::I64, ty, ty].map(|ty| self.writer.emit(Inst::new(Op::Phi, ty, [0; 3])));
        let ((bit, is_turn), is_poison) = (self.first_of(lanes), self.writer.function.add_constant(Type::I1, 1));
        let lane = self.call("cttz.i64", Type::I64, &[lanes, is_poison]);
        let lane = self.writer.cast(Op::Trunc, lane, Type::I32);
        let data = self.call(&format!("amdgcn.readlane.i{}", ty.bits()), ty, &[self.inst.value(1), lane]);
        let combine = if self.op == AtomicOp::Sub { AtomicOp::Add } else { self.op };
        let more = updated(self.writer, self.module, combine, total, data);
        let (own, left) = (self.writer.select(is_turn, total, earlier), self.writer.binary(Op::Xor, lanes, bit));
        for (phi, first, next) in [(lanes, self.lanes, left), (total, identity, more), (earlier, identity, own)] {
            self.writer.function[phi] = self.phi(self.writer.function[phi].ty, [(before, first), (body, next)]);
        }
        let (none, after) = (self.writer.function.add_constant(Type::I64, 0), self.writer.function.add_block());
        let is_done = self.writer.compare(IntPredicate::Eq, left, none);
        self.writer.emit(edit::branch(is_done, after, body));
        self.writer.open(after);
        [more, own]
    }
}
