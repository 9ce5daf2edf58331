//! Has one lane make an atomic update for its whole wave, where all lanes would apply one value to one place.
//!
//! The memory would take such updates one after another, and a compare-and-exchange loop would go round once for each
//! lane. Each lane's result is the one that it would have got had the lanes gone in the order of their numbers.

use wavefold_ir::{AtomicOp, Flags, Function, Inst, IntPredicate, Module, Op, Type, Value, space};

use crate::atomics::updated;
use crate::edit::{self, Edit, Writer, jump};

/// How far back the proof that a value is uniform may reach.
const DEPTH: u32 = 6;

pub(crate) fn run(function: &mut Function, module: &mut Module) {
    edit::expand_where(function, is_shared, |writer, value| elect(writer, module, value));
}

fn is_shared(function: &Function, inst: &Inst) -> bool {
    use AtomicOp::*;
    inst.op == Op::AtomicRmw
        && matches!(AtomicOp::from_byte(inst.detail), Add | Sub | Xor | And | Or | Min | Max | UMin | UMax)
        && matches!(inst.ty, Type::I32 | Type::I64)
        && !inst.flags.contains(Flags::VOLATILE)
        && matches!(function[inst.value(0)].ty.detail, space::GLOBAL | space::LOCAL)
        && [0, 1].into_iter().all(|operand| is_uniform(function, inst.value(operand), DEPTH))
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

fn elect(writer: &mut Writer, module: &mut Module, value: Value) {
    let inst = writer.function[value];
    let (op, data, ty) = (AtomicOp::from_byte(inst.detail), inst.value(1), inst.ty);
    let (all, zero) = (writer.function.add_constant(Type::I1, 1), writer.number(0));
    let lanes = writer.intrinsic(module, "llvm.amdgcn.ballot.i64", Type::I64, &[all]);
    let upper = writer.with_constant(Op::LShr, lanes, 32);
    let rank = [("lo", lanes), ("hi", upper)].into_iter().fold(zero, |below, (half, bits)| {
        let bits = writer.cast(Op::Trunc, bits, Type::I32);
        writer.intrinsic(module, &format!("llvm.amdgcn.mbcnt.{half}"), Type::I32, &[bits, below])
    });
    let count = writer.intrinsic(module, "llvm.ctpop.i64", Type::I64, &[lanes]);
    let is_first = writer.compare(IntPredicate::Eq, rank, zero);
    let total = repeated(writer, op, data, count);

    let before = writer.continue_in_new_block();
    let [elected, after] = [(); 2].map(|()| writer.function.add_block());
    writer.emit(edit::branch(is_first, elected, after));
    writer.open(elected);
    let old = writer.emit(Inst { args: [inst.args[0], total.0, inst.args[2]], ..inst });
    writer.emit(jump(after));
    writer.open(after);
    let unknown = writer.function.add_undef(ty);
    let sources = writer.function.add_list(0, [before, unknown.0, elected, old.0]);
    let old = writer.emit(Inst::new(Op::Phi, ty, sources));
    let old = writer.intrinsic(module, &format!("llvm.amdgcn.readfirstlane.i{}", ty.bits()), ty, &[old]);

    let earlier = repeated(writer, op, data, rank);
    let mut seen = updated(writer, module, op, old, earlier);
    if earlier == data {
        seen = writer.select(is_first, old, seen);
    }
    writer.replace(value, seen);
}

/// The operand of one update that does as much as `count` with `data`; or `data`, if repeats change nothing.
fn repeated(writer: &mut Writer, op: AtomicOp, data: Value, count: Value) -> Value {
    let count = match op {
        AtomicOp::Add | AtomicOp::Sub => count,
        AtomicOp::Xor => writer.with_constant(Op::And, count, 1),
        _ => return data,
    };
    let count = writer.resize(count, writer.function[data].ty, Op::ZExt);
    writer.binary(Op::Mul, data, count)
}
