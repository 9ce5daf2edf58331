//! What is made of the mask of active lanes: reductions over them, one lane at a time, and reads of EXEC.

use wavefold_ir::{IntPredicate, Kind, Op, Type, Value};

use super::Call;
use crate::edit::Edit;

/// How a reduction takes in one more lane.
enum Step {
    Plain(Op),
    Intrinsic(&'static str),
}

impl Call<'_, '_> {
    pub(super) fn read_register(&mut self) -> Option<Value> {
        let shift = match (self.word(*self.arguments.first()?)?, self.inst.ty) {
            ("exec", Type::I64) | ("exec_lo", Type::I32) => 0,
            ("exec_hi", Type::I32) => 32,
            _ => return None,
        };
        let (lanes, shift) =
            (self.writer.active_lanes(self.module), self.writer.function.add_constant(Type::I64, shift));
        Some(self.writer.field(lanes, shift, self.inst.ty))
    }

    pub(super) fn reduce_wave(&mut self) -> Option<Value> {
        let (ty, value) = (self.inst.ty, *self.arguments.first()?);
        if ty.is_vector() || !(2..=64).contains(&ty.bits()) || self.type_of(value) != ty {
            return None;
        }
        let (ones, sign) = (u64::MAX >> (64 - ty.bits()), 1 << (ty.bits() - 1));
        // A quiet NaN, which has all bits set, loses every minimum and maximum.
        let (identity, step) = match (self.name_part(4)?.as_str(), ty.kind, ty.is_float()) {
            ("add", Kind::Int, _) => (0, Step::Plain(Op::Add)),
            ("sub", Kind::Int, _) => (0, Step::Plain(Op::Sub)),
            ("and", Kind::Int, _) => (ones, Step::Plain(Op::And)),
            ("or", Kind::Int, _) => (0, Step::Plain(Op::Or)),
            ("xor", Kind::Int, _) => (0, Step::Plain(Op::Xor)),
            ("umin", Kind::Int, _) => (ones, Step::Intrinsic("llvm.umin")),
            ("umax", Kind::Int, _) => (0, Step::Intrinsic("llvm.umax")),
            ("min", Kind::Int, _) => (sign - 1, Step::Intrinsic("llvm.smin")),
            ("max", Kind::Int, _) => (sign, Step::Intrinsic("llvm.smax")),
            ("fadd", _, true) => (sign, Step::Plain(Op::FAdd)),
            ("fsub", _, true) => (0, Step::Plain(Op::FSub)),
            ("fmin", _, true) => (ones, Step::Intrinsic("llvm.minnum")),
            ("fmax", _, true) => (ones, Step::Intrinsic("llvm.maxnum")),
            _ => return None,
        };
        let first = [self.writer.function.add_constant(ty, identity), self.writer.active_lanes(self.module)];
        let module = &mut *self.module;
        let [result, _] = self.writer.repeat(first, |writer, [so_far, lanes]| {
            let (is_not_zero, none) =
                (writer.function.add_constant(Type::I1, 1), writer.function.add_constant(Type::I64, 0));
            let lowest = writer.intrinsic(module, "llvm.cttz.i64", Type::I64, &[lanes, is_not_zero]);
            let lane = writer.cast(Op::Trunc, lowest, Type::I32);
            let term = writer.intrinsic(module, "llvm.amdgcn.readlane", ty, &[value, lane]);
            let next = match step {
                Step::Plain(op) => writer.binary(op, so_far, term),
                Step::Intrinsic(name) => writer.intrinsic(module, name, ty, &[so_far, term]),
            };
            let below = writer.with_constant(Op::Sub, lanes, 1);
            let left = writer.binary(Op::And, lanes, below);
            ([next, left], writer.compare(IntPredicate::Ne, left, none))
        });
        Some(result)
    }
}
