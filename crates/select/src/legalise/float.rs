//! Floating-point operations that the hardware has, give or take a sign bit.

use wavefold_ir::{self as ir, Inst, Kind, Op, Result, Type, Value};
use wavefold_isa::Op::*;
use wavefold_isa::{self as isa};

use super::Legaliser;
use super::intrinsic::Lanewise;
use crate::graph::{self, Binary, Flags, Ref};

/// An opcode for halves, floats and doubles.
pub type BySize = [isa::Op; 3];

pub const ADD: BySize = [v_add_f16, v_add_f32, v_add_f64];
pub const MUL: BySize = [v_mul_f16, v_mul_f32, v_mul_f64];
pub const FMA: BySize = [v_fma_f16, v_fma_f32, v_fma_f64];
pub const TRUNC: BySize = [v_trunc_f16, v_trunc_f32, v_trunc_f64];
pub const LDEXP: BySize = [v_ldexp_f16, v_ldexp_f32, v_ldexp_f64];
pub const CLASS: BySize = [v_cmp_class_f16, v_cmp_class_f32, v_cmp_class_f64];
pub const MANTISSA: BySize = [v_frexp_mant_f16, v_frexp_mant_f32, v_frexp_mant_f64];
pub const EXPONENT: BySize = [v_frexp_exp_i16_f16, v_frexp_exp_i32_f32, v_frexp_exp_i32_f64];

/// The outcomes of a comparison, as `FCmp` numbers them.
pub mod outcome {
    pub const EQUAL: u8 = 1;
    pub const GREATER: u8 = 2;
    pub const LESS: u8 = 4;
    pub const UNORDERED: u8 = 8;
}

/// The classes of both kinds of NaN.
const NANS: u32 = 3;

/// By the set of outcomes, from 1 to 14.
const COMPARISONS: [BySize; 14] = [
    [v_cmp_eq_f16, v_cmp_eq_f32, v_cmp_eq_f64],
    [v_cmp_gt_f16, v_cmp_gt_f32, v_cmp_gt_f64],
    [v_cmp_ge_f16, v_cmp_ge_f32, v_cmp_ge_f64],
    [v_cmp_lt_f16, v_cmp_lt_f32, v_cmp_lt_f64],
    [v_cmp_le_f16, v_cmp_le_f32, v_cmp_le_f64],
    [v_cmp_lg_f16, v_cmp_lg_f32, v_cmp_lg_f64],
    [v_cmp_o_f16, v_cmp_o_f32, v_cmp_o_f64],
    [v_cmp_u_f16, v_cmp_u_f32, v_cmp_u_f64],
    [v_cmp_nlg_f16, v_cmp_nlg_f32, v_cmp_nlg_f64],
    [v_cmp_nle_f16, v_cmp_nle_f32, v_cmp_nle_f64],
    [v_cmp_nlt_f16, v_cmp_nlt_f32, v_cmp_nlt_f64],
    [v_cmp_nge_f16, v_cmp_nge_f32, v_cmp_nge_f64],
    [v_cmp_ngt_f16, v_cmp_ngt_f32, v_cmp_ngt_f64],
    [v_cmp_neq_f16, v_cmp_neq_f32, v_cmp_neq_f64],
];

pub fn by_size(ops: BySize, ty: Type) -> isa::Op {
    ops[ty.element_bits() as usize / 32]
}

fn infinity(ty: Type) -> u64 {
    [0x7c00, 0x7f80_0000, 0x7ff << 52][ty.element_bits() as usize / 32]
}

fn sign_bit(ty: Type) -> u32 {
    1 << ((ty.element_bits() - 1) % 32)
}

impl Legaliser<'_> {
    pub(super) fn float_flags(&self, inst: &Inst) -> Flags {
        let mut flags = Flags::empty();
        flags.set(Flags::CONTRACT, self.job.options.fuse_multiply_add || inst.flags.contains(ir::Flags::CONTRACT));
        flags.set(Flags::NO_NANS, inst.flags.contains(ir::Flags::NO_NANS));
        flags.set(Flags::NO_SIGNED_ZEROS, inst.flags.contains(ir::Flags::NO_SIGNED_ZEROS));
        flags
    }

    pub(super) fn float_constant(&mut self, value: f32) -> Ref {
        self.graph.constant(value.to_bits())
    }

    /// `value` must be zero, or a normal number of the type.
    pub(super) fn typed_constant(&mut self, ty: Type, value: f64) -> Ref {
        let single = (value as f32).to_bits();
        match ty.kind {
            Kind::Double => self.graph.wide_constant(value.to_bits()),
            Kind::Half => {
                let magnitude = ((single & 0x7fff_ffff) >> 13).saturating_sub((127 - 15) << 10);
                self.graph.constant(single >> 16 & 0x8000 | magnitude)
            }
            _ => self.graph.constant(single >> (32 - ty.element_bits())),
        }
    }

    pub(super) fn float_op(&mut self, ops: BySize, ty: Type, flags: Flags, args: &[Ref]) -> Ref {
        self.graph.modified(by_size(ops, ty), flags, args, &[])
    }

    /// Runs `compute` on `ty`, or on floats if `ty` is one of `narrow`, and rounds the result back.
    pub(super) fn promoted<const N: usize>(
        &mut self,
        ty: Type,
        narrow: &[Kind],
        args: [Ref; N],
        compute: impl FnOnce(&mut Self, Type, [Ref; N]) -> Ref,
    ) -> Ref {
        if !narrow.contains(&ty.kind) {
            return compute(self, ty, args);
        }
        let args = args
            .map(|arg| if arg == Ref::NONE { arg } else { self.convert_float(ty, Type::FLOAT, arg, Flags::empty()) });
        let result = compute(self, Type::FLOAT, args);
        self.convert_float(Type::FLOAT, ty, result, Flags::empty())
    }

    #[inline]
    pub(super) fn float(&mut self, inst: &Inst, a: Ref, b: Ref) -> Ref {
        let flags = self.float_flags(inst);
        self.promoted(inst.ty.element(), &[Kind::BFloat], [a, b], |this, ty, [a, b]| match inst.op {
            Op::FAdd => this.float_op(ADD, ty, flags, &[a, b]),
            Op::FMul => this.float_op(MUL, ty, flags, &[a, b]),
            Op::FSub => this.subtract_floats(ty, flags, a, b),
            Op::FDiv => this.divide_floats(inst, ty, a, b),
            _ => this.float_remainder(inst, ty, a, b),
        })
    }

    pub(super) fn subtract_floats(&mut self, ty: Type, flags: Flags, a: Ref, b: Ref) -> Ref {
        match ty.kind {
            Kind::Double => {
                self.graph.modified(v_add_f64, flags, &[a, b], &[isa::Modifiers::empty(), isa::Modifiers::NEG])
            }
            _ => self.float_op([v_sub_f16, v_sub_f32, v_add_f64], ty, flags, &[a, b]),
        }
    }

    /// Changes the dword that has the sign.
    fn on_sign(&mut self, value: Ref, change: impl FnOnce(&mut Self, Ref) -> Ref) -> Ref {
        let mut parts = self.graph.parts(value);
        let top = parts.len() - 1;
        parts[top] = change(self, parts[top]);
        self.graph.tuple(&parts)
    }

    pub(super) fn negate_float(&mut self, ty: Type, value: Ref) -> Ref {
        self.on_sign(value, |this, top| this.graph.binary_with(Binary::Xor, top, sign_bit(ty)))
    }

    pub(super) fn absolute_float(&mut self, ty: Type, value: Ref) -> Ref {
        self.on_sign(value, |this, top| this.graph.binary_with(Binary::And, top, sign_bit(ty) - 1))
    }

    pub(super) fn copy_sign(&mut self, ty: Type, magnitude: Ref, sign: Ref) -> Ref {
        let sign = self.graph.part(sign, u32::from(ty.kind == Kind::Double));
        let mask = self.graph.constant(sign_bit(ty) - 1);
        self.on_sign(magnitude, |this, top| this.graph.pure(v_bfi_b32, &[mask, top, sign]))
    }

    pub(super) fn compare_floats(&mut self, inst: &Inst, ty: Type, a: Ref, b: Ref) -> Ref {
        match inst.detail {
            0 | 15 => self.graph.boolean(inst.detail != 0),
            outcomes if ty.kind == Kind::BFloat => {
                let [a, b] = [a, b].map(|value| self.convert_float(ty, Type::FLOAT, value, Flags::empty()));
                self.float_test(outcomes, Type::FLOAT, a, b)
            }
            outcomes => {
                let flags = self.float_flags(inst) - Flags::CONTRACT;
                self.float_op(COMPARISONS[usize::from(outcomes) - 1], ty, flags, &[a, b])
            }
        }
    }

    pub(super) fn float_test(&mut self, outcomes: u8, ty: Type, a: Ref, b: Ref) -> Ref {
        self.float_op(COMPARISONS[usize::from(outcomes) - 1], ty, Flags::empty(), &[a, b])
    }

    pub(super) fn test_against(&mut self, outcomes: u8, ty: Type, value: Ref, bound: f64) -> Ref {
        let bound = self.typed_constant(ty, bound);
        self.float_test(outcomes, ty, value, bound)
    }

    /// `classes` has the bits of `llvm.is.fpclass`, which are the hardware's too.
    pub(super) fn is_in_class(&mut self, ty: Type, value: Ref, classes: u32) -> Ref {
        if classes == NANS && ty.kind != Kind::BFloat {
            return self.float_test(outcome::UNORDERED, ty, value, value);
        }
        let classes = self.graph.constant(classes);
        match ty.kind {
            Kind::BFloat => {
                let single = self.convert_float(ty, Type::FLOAT, value, Flags::empty());
                self.graph.pure(v_cmp_class_f32, &[single, classes])
            }
            _ => self.graph.pure(by_size(CLASS, ty), &[value, classes]),
        }
    }

    /// Lowers `x > y ? x : y` and its like as a maximum or minimum, if that gives the same for NaNs and for zeros.
    pub(super) fn select_as_extreme(&mut self, value: Value, inst: &Inst) -> Result<bool> {
        let test = &self.job.function[inst.value(0)];
        let (is_greater, is_less) = (test.detail & outcome::GREATER != 0, test.detail & outcome::LESS != 0);
        if test.op != Op::FCmp
            || is_greater == is_less
            || self.type_of(test.value(0)) != inst.ty
            || inst.ty.kind == Kind::BFloat
        {
            return Ok(false);
        }
        let is_same = |a: usize, b: usize| self.pieces(test.value(a)) == self.pieces(inst.value(b));
        let is_max = match () {
            () if is_same(0, 1) && is_same(1, 2) => is_greater,
            () if is_same(0, 2) && is_same(1, 1) => is_less,
            () => return Ok(false),
        };
        let [other, on_nan] =
            if test.detail & outcome::UNORDERED == 0 { [1, 2] } else { [2, 1] }.map(|arm| inst.value(arm));
        let magnitude = |bits: u64| bits & (u64::MAX >> (65 - inst.ty.element_bits()));
        let bound = self.job.function.constant(on_nan).filter(|&bits| magnitude(bits) <= infinity(inst.ty));
        let takes_nans = (inst.flags | test.flags).contains(ir::Flags::NO_NANS)
            || bound.is_some() && self.pieces(other).iter().all(|&piece| self.is_computed(piece));
        // A tie with +0 goes to the same arm as a NaN, and a maximum prefers +0 as well.
        let tie_keeps_bound = (test.detail & outcome::EQUAL != 0) == (test.detail & outcome::UNORDERED != 0);
        let takes_zeros = inst.flags.contains(ir::Flags::NO_SIGNED_ZEROS)
            || bound.is_some_and(|bits| magnitude(bits) != 0 || bits == 0 && is_max && tie_keeps_bound);
        let keeps_denormals = if inst.ty.kind == Kind::Float {
            self.job.abi.float_mode.keeps_f32_denormals
        } else {
            self.job.abi.float_mode.keeps_f16_f64_denormals
        };
        if !(takes_nans && takes_zeros && keeps_denormals) {
            return Ok(false);
        }
        self.define_lanewise(value, inst, Lanewise::FloatExtreme { is_max, keeps_nans: false }, &inst.args[1..])
            .map(|()| true)
    }

    /// Whether float arithmetic made the value, so that it is no signalling NaN.
    fn is_computed(&self, value: Ref) -> bool {
        let is_arithmetic =
            |node: Ref| matches!(self.graph[node].op, graph::Op::Pure(op) if op.info().defs[0].is_float());
        match self.graph[value].op {
            graph::Op::Part => is_arithmetic(self.graph[value].args[0]),
            graph::Op::Permute if self.graph[value].imm == 0x0504_0100 => {
                self.graph.args(value).iter().all(|&half| self.graph[half].op == graph::Op::Pure(v_cvt_f16_f32))
            }
            _ => is_arithmetic(value),
        }
    }

    /// The lesser or greater of two numbers. A NaN loses, unless `keeps_nans`.
    pub(super) fn float_extreme(
        &mut self,
        is_max: bool,
        keeps_nans: bool,
        ty: Type,
        flags: Flags,
        [a, b]: [Ref; 2],
    ) -> Ref {
        const BY_AGE: [[BySize; 2]; 3] = [
            [[v_minimum_f16, v_minimum_f32, v_minimum_f64], [v_maximum_f16, v_maximum_f32, v_maximum_f64]],
            [[v_min_num_f16, v_min_num_f32, v_min_num_f64], [v_max_num_f16, v_max_num_f32, v_max_num_f64]],
            [[v_min_f16, v_min_f32, v_min_f64], [v_max_f16, v_max_f32, v_max_f64]],
        ];
        let [propagating, new, old] = BY_AGE.map(|ops| by_size(ops[usize::from(is_max)], ty));
        if keeps_nans && self.supports(propagating) {
            return self.graph.modified(propagating, flags, &[a, b], &[]);
        }
        let number = self.graph.modified(if self.supports(new) { new } else { old }, flags, &[a, b], &[]);
        if !keeps_nans || flags.contains(Flags::NO_NANS) {
            return number;
        }
        let (has_nan, nan) = (self.float_test(outcome::UNORDERED, ty, a, b), self.quiet_nan(ty));
        self.graph.select(has_nan, nan, number)
    }

    pub(super) fn quiet_nan(&mut self, ty: Type) -> Ref {
        self.integer_constant(ty.bits(), [0x7e00, 0x7fc0_0000, 0x7ff8 << 48][ty.bits() as usize / 32])
    }

    /// Quiets a NaN, and flushes a denormal if the mode does.
    pub(super) fn canonicalise(&mut self, ty: Type, value: Ref) -> Ref {
        let one = self.typed_constant(ty, 1.0);
        self.float_op(MUL, ty, Flags::empty(), &[value, one])
    }

    /// Rounds halves away from zero.
    pub(super) fn round(&mut self, ty: Type, value: Ref) -> Ref {
        let whole = self.float_op(TRUNC, ty, Flags::empty(), &[value]);
        let fraction = self.subtract_floats(ty, Flags::empty(), value, whole);
        let distance = self.absolute_float(ty, fraction);
        let rounds_up = self.test_against(outcome::GREATER | outcome::EQUAL, ty, distance, 0.5);
        let (one, zero) = (self.typed_constant(ty, 1.0), self.typed_constant(ty, 0.0));
        let step = self.graph.select(rounds_up, one, zero);
        let step = self.copy_sign(ty, step, value);
        self.float_op(ADD, ty, Flags::empty(), &[whole, step])
    }

    /// Multiplies by two to the power of an integer of `bits` bits.
    pub(super) fn scale_float(&mut self, ty: Type, value: Ref, bits: u32, mut exponent: Ref) -> Ref {
        let operand_bits = ty.bits().min(32);
        if bits > operand_bits {
            for (op, bound) in [(Binary::SMax, -0x8000), (Binary::SMin, 0x7fff)] {
                let bound = self.graph.constant(bound as u32);
                let bound = self.resize(bound, 32, bits, true);
                exponent = self.extreme(op, bits, exponent, bound);
            }
        }
        let exponent = self.resize(exponent, bits, 32, true);
        self.float_op(LDEXP, ty, Flags::empty(), &[value, exponent])
    }
}
