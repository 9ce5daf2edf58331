//! Makes float arithmetic, and conversions to and from it.

use super::themes::INTEGERS;
use super::{Generator, Wanted};
use crate::expr::{Expr, Op};
use crate::types::{Kind, Type};

impl Generator<'_> {
    pub(super) fn float(&mut self, wanted: Wanted) -> Expr {
        const EXTREMES: [&str; 8] =
            ["minnum", "maxnum", "minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum"];
        const ROUNDINGS: [&str; 7] = ["floor", "ceil", "trunc", "roundeven", "round", "sqrt", "canonicalize"];
        let ty = wanted.ty;
        match self.rng.u8(..31) {
            0..3 => Expr::new(ty, Op::Negate, [self.operand(wanted)]),
            3..5 => self.apply(Op::Intrinsic, &["fabs"], 1, wanted),
            // It is rounded twice for a `bfloat`.
            5..7 if ty.kind == Kind::Float => self.apply(Op::Intrinsic, &["fma"], 3, wanted),
            7..9 => self.apply(Op::Intrinsic, &EXTREMES, 2, wanted),
            9 => Expr::new(ty, Op::Clamp, [self.operand(wanted)]),
            10 => self.apply(Op::Intrinsic, &ROUNDINGS, 1, wanted),
            11 if ty.count == 1 && self.one_in(8) => self.apply(Op::Binary, &["frem"], 2, wanted),
            11 => self.apply(Op::Binary, &["fdiv"], 2, wanted),
            12 => self.operand(wanted.of(ty.as_int())).bitcast(ty),
            // The sign of a NaN is open, so the sign comes from an integer.
            13 => Expr::intrinsic("copysign", [self.operand(wanted), self.operand(wanted.of(ty.as_int())).bitcast(ty)]),
            14..16 => {
                let (from, name) = (self.sibling(&INTEGERS, ty.count), self.pick(&["sitofp", "uitofp"]));
                self.operand(wanted.of(from)).cast(name, ty)
            }
            16..19 => match self.sibling(&self.style.floats, ty.count) {
                from if from.bits == ty.bits => self.operand(wanted),
                from => self.operand(wanted.of(from)).cast(if from.bits < ty.bits { "fpext" } else { "fptrunc" }, ty),
            },
            19 if ty.count <= 4 => {
                let exponent = self.operand(wanted.of(Type::I32.times(ty.count))).with("ashr", self.pick(&[0, 24, 28]));
                Expr::intrinsic("ldexp", [self.operand(wanted), exponent])
            }
            20 | 21 => {
                let product = self.apply(Op::Binary, &["fmul"], 2, wanted);
                let (name, other) = (self.pick(&["fadd", "fsub"]), self.operand_or_constant(wanted));
                if self.rng.bool() { product.binary(name, other) } else { other.binary(name, product) }
            }
            // An extreme of three, or a median.
            22 | 23 => {
                let inner = self.apply(Op::Intrinsic, &EXTREMES, 2, wanted);
                Expr::intrinsic(self.pick(&EXTREMES), [inner, self.operand_or_constant(wanted)])
            }
            24 => self
                .operand(wanted)
                .binary("fmul", Expr::new(ty, Op::Constant(ty.encode(self.pick(&[0.5, 2.0, 4.0]))), [])),
            _ => self.apply(Op::Binary, &["fadd", "fsub", "fmul"], 2, wanted),
        }
    }

    /// An integer from a float's bits or from its value.
    pub(super) fn integer_of_float(&mut self, wanted: Wanted) -> Expr {
        let (ty, from) = (wanted.ty, self.sibling(&self.style.floats, wanted.ty.count));
        let value = self.operand(wanted.of(from));
        if from.bits == ty.bits && self.rng.bool() {
            return value.bitcast(ty);
        }
        value.cast(self.pick(&["fptosi", "fptoui", "fptosi.sat", "fptoui.sat"]), ty)
    }
}
