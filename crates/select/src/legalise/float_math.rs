//! Division, square roots, exponentials and logarithms: correctly rounded where LLVM's rules ask for it, and as
//! cheap as the flags allow otherwise. The hardware's float approximations flush denormals, so those are scaled.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

use wavefold_ir::{self as ir, Inst, Kind, Type};
use wavefold_isa::Op::*;
use wavefold_isa::{Generation, Modifiers};

use super::Legaliser;
use super::float::{ADD, BySize, EXPONENT, FMA, MANTISSA, MUL, TRUNC, by_size, outcome};
use crate::graph::{self, BOOL, Binary, Flags, Ref};

const RECIPROCAL: BySize = [v_rcp_f16, v_rcp_f32, v_rcp_f64];
const FIXUP: BySize = [v_div_fixup_f16, v_div_fixup_f32, v_div_fixup_f64];
const F32: Type = Type::FLOAT;
const ZEROS_AND_INFINITY: u32 = 0x260;
const FINITE: u32 = 0x1f8;
const INFINITE: u32 = 0x204;
const FINITE_BELOW_ZERO: u32 = 0x18;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Two,
    E,
    Ten,
}

/// A number as a float and what that leaves out.
fn split(value: f64) -> [f32; 2] {
    [value as f32, (value - f64::from(value as f32)) as f32]
}

fn is_approximate(inst: &Inst) -> bool {
    inst.flags.contains(ir::Flags::APPROXIMATE)
}

impl Legaliser<'_> {
    fn plain(&mut self, ops: BySize, ty: Type, args: &[Ref]) -> Ref {
        self.float_op(ops, ty, Flags::empty(), args)
    }

    /// `c - a * b`, rounded once.
    fn residual(&mut self, ty: Type, a: Ref, b: Ref, c: Ref) -> Ref {
        self.graph.modified(by_size(FMA, ty), Flags::empty(), &[a, b, c], &[Modifiers::NEG])
    }

    /// `1 / divisor`, after so many Newton steps.
    pub(super) fn close_inverse(&mut self, ty: Type, divisor: Ref, steps: u32) -> Ref {
        let (one, first) = (self.typed_constant(ty, 1.0), self.plain(RECIPROCAL, ty, &[divisor]));
        (0..steps).fold(first, |inverse, _| {
            let error = self.residual(ty, divisor, inverse, one);
            self.plain(FMA, ty, &[error, inverse, inverse])
        })
    }

    /// One step towards `a / b`.
    fn improve(&mut self, ty: Type, [a, b]: [Ref; 2], inverse: Ref, quotient: Ref) -> Ref {
        let error = self.residual(ty, b, quotient, a);
        self.plain(FMA, ty, &[error, inverse, quotient])
    }

    pub(super) fn divide_floats(&mut self, inst: &Inst, ty: Type, a: Ref, b: Ref) -> Ref {
        if let Some(inverse) = self.constant_inverse(inst, ty, b) {
            return self.float_op(MUL, ty, self.float_flags(inst), &[a, inverse]);
        }
        let keeps_denormals = self.job.abi.float_mode.keeps_f32_denormals;
        let is_inverse = a == self.typed_constant(ty, 1.0);
        match ty.kind {
            Kind::Double if is_approximate(inst) => self.close_quotient(ty, a, b, 2),
            Kind::Half | Kind::Float if is_approximate(inst) || is_inverse && !keeps_denormals && inst.detail >= 2 => {
                let inverse = self.plain(RECIPROCAL, ty, &[b]);
                if is_inverse { inverse } else { self.float_op(MUL, ty, self.float_flags(inst), &[a, inverse]) }
            }
            Kind::Float if inst.detail >= 5 => {
                let [(a, up), (b, down)] =
                    [a, b].map(|x| (self.plain(MANTISSA, ty, &[x]), self.plain(EXPONENT, ty, &[x])));
                let inverse = self.plain(RECIPROCAL, ty, &[b]);
                let (quotient, exponent) = match is_inverse {
                    true => (inverse, self.graph.negate(down)),
                    false => (self.plain(MUL, ty, &[a, inverse]), self.graph.binary(Binary::Sub, up, down)),
                };
                self.graph.pure(v_ldexp_f32, &[quotient, exponent])
            }
            Kind::Half => self.quotient_in_wider(ty, F32, a, b, 0),
            // The scaled steps need denormals. Doubles hold them without a change of mode.
            Kind::Float if !keeps_denormals => self.quotient_in_wider(ty, Type::DOUBLE, a, b, 1),
            _ => self.scaled_quotient(ty, a, b),
        }
    }

    /// The inverse of a constant float or double, if it is exact, or if the instruction can bear 1.5 ulp.
    fn constant_inverse(&mut self, inst: &Inst, ty: Type, divisor: Ref) -> Option<Ref> {
        let (value, range) = match ty.kind {
            Kind::Float => (f32::from_bits(self.graph.constant_of(divisor)?).into(), 1e-37..1e37),
            Kind::Double => (f64::from_bits(self.graph.wide_constant_of(divisor)?), 1e-307..1e307),
            _ => return None,
        };
        let may_round = inst.detail >= 3 || inst.flags.intersects(ir::Flags::RECIPROCAL | ir::Flags::APPROXIMATE);
        let is_power_of_two = value.to_bits() << 12 == 0;
        (range.contains(&value.abs()) && (may_round || is_power_of_two)).then(|| self.typed_constant(ty, value.recip()))
    }

    /// Within an ulp, where nothing overflows or underflows.
    fn close_quotient(&mut self, ty: Type, a: Ref, b: Ref, steps: u32) -> Ref {
        let inverse = self.close_inverse(ty, b, steps);
        let quotient = self.plain(MUL, ty, &[a, inverse]);
        self.improve(ty, [a, b], inverse, quotient)
    }

    /// With over twice the digits, a quotient that is within an ulp rounds the same way as the exact one.
    fn quotient_in_wider(&mut self, ty: Type, wide: Type, a: Ref, b: Ref, steps: u32) -> Ref {
        let [wide_a, wide_b] = [a, b].map(|value| self.convert_float(ty, wide, value, Flags::empty()));
        let quotient = self.close_quotient(wide, wide_a, wide_b, steps);
        let rounded = self.convert_float(wide, ty, quotient, Flags::empty());
        self.plain(FIXUP, ty, &[rounded, b, a])
    }

    /// The sequence that the `v_div_*` instructions are made for.
    fn scaled_quotient(&mut self, ty: Type, a: Ref, b: Ref) -> Ref {
        let (scale, finish) = match ty.kind {
            Kind::Double => (v_div_scale_f64, v_div_fmas_f64),
            _ => (v_div_scale_f32, v_div_fmas_f32),
        };
        let (divisor, dividend) = (self.graph.pure(scale, &[b, b, a]), self.graph.pure(scale, &[a, b, a]));
        let was_scaled = self.graph.intern(graph::Op::SecondResult, BOOL, Flags::empty(), &[dividend], 0);
        let inverse = self.close_inverse(ty, divisor, ty.bits() / 32);
        let mut quotient = self.plain(MUL, ty, &[dividend, inverse]);
        if ty.kind == Kind::Float {
            quotient = self.improve(ty, [dividend, divisor], inverse, quotient);
        }
        let error = self.residual(ty, divisor, quotient, dividend);
        let result = self.graph.pure(finish, &[error, inverse, quotient, was_scaled]);
        self.plain(FIXUP, ty, &[result, b, a])
    }

    pub(super) fn float_remainder(&mut self, inst: &Inst, ty: Type, a: Ref, b: Ref) -> Ref {
        if is_approximate(inst) {
            let quotient = self.divide_floats(inst, ty, a, b);
            let whole = self.plain(TRUNC, ty, &[quotient]);
            return self.residual(ty, whole, b, a);
        }
        let [dividend, divisor] = [a, b].map(|value| {
            let size = self.absolute_float(ty, value);
            self.convert_float(ty, Type::DOUBLE, size, Flags::empty())
        });
        let binades = [40, 277, 2098][ty.bits() as usize / 32];
        let exact = self.exact_remainder(dividend, divisor, binades);
        let narrow = self.convert_float(Type::DOUBLE, ty, exact, Flags::empty());
        let (signed, is_whole) =
            (self.copy_sign(ty, narrow, a), self.float_test(outcome::LESS, Type::DOUBLE, dividend, divisor));
        self.graph.select(is_whole, a, signed)
    }

    /// For positive doubles whose exponents differ by 0 to `binades`. Each step takes in some bits of that difference
    /// and leaves a residue below the divisor's mantissa, which a fused multiply-add gives exactly.
    fn exact_remainder(&mut self, dividend: Ref, divisor: Ref, binades: u32) -> Ref {
        const BITS_PER_STEP: u32 = 48;
        let ty = Type::DOUBLE;
        let [(mut residue, top), (modulus, bottom)] =
            [dividend, divisor].map(|x| (self.plain(MANTISSA, ty, &[x]), self.plain(EXPONENT, ty, &[x])));
        let (inverse, mut left) = (self.close_inverse(ty, modulus, 2), self.graph.binary(Binary::Sub, top, bottom));
        for _ in 0..binades.div_ceil(BITS_PER_STEP) {
            let bits = self.graph.binary_with(Binary::SMin, left, BITS_PER_STEP);
            left = self.graph.binary(Binary::Sub, left, bits);
            let scaled = self.scale_float(ty, residue, 32, bits);
            let ratio = self.plain(MUL, ty, &[scaled, inverse]);
            let quotient = self.graph.pure(v_rndne_f64, &[ratio]);
            residue = self.residual(ty, quotient, modulus, scaled);
        }
        let (is_negative, raised) =
            (self.test_against(outcome::LESS, ty, residue, 0.0), self.plain(ADD, ty, &[residue, modulus]));
        let least = self.graph.select(is_negative, raised, residue);
        self.scale_float(ty, least, 32, bottom)
    }

    /// Gives `value` times `2^up` where it is below `bound`, and whether it is.
    fn scale_up_below(&mut self, ty: Type, value: Ref, bound: f64, up: i32) -> (Ref, Ref) {
        let is_small = self.test_against(outcome::LESS, ty, value, bound);
        (self.scale_where(ty, is_small, value, up), is_small)
    }

    fn scale_where(&mut self, ty: Type, condition: Ref, value: Ref, exponent: i32) -> Ref {
        let exponent = self.graph.select_between(condition, exponent as u32, 0);
        self.scale_float(ty, value, 32, exponent)
    }

    /// Whether a float operand can be a denormal that must be kept.
    fn may_be_denormal(&self, value: Ref) -> bool {
        let is_widened = matches!(self.graph[value].op, graph::Op::Pure(v_cvt_f32_f16 | v_cvt_f32_i32 | v_cvt_f32_u32));
        self.job.abi.float_mode.keeps_f32_denormals && !is_widened
    }

    pub(super) fn square_root(&mut self, inst: &Inst, ty: Type, value: Ref) -> Ref {
        match ty.kind {
            Kind::Half => self.graph.pure(v_sqrt_f16, &[value]),
            Kind::Float if is_approximate(inst) || inst.detail >= 2 && !self.may_be_denormal(value) => {
                self.graph.pure(v_sqrt_f32, &[value])
            }
            Kind::Float if inst.detail >= 2 => {
                let (scaled, is_small) = self.scale_up_below(ty, value, f32::MIN_POSITIVE.into(), 32);
                let root = self.graph.pure(v_sqrt_f32, &[scaled]);
                self.scale_where(ty, is_small, root, -16)
            }
            _ => {
                let (bound, up) = if ty.kind == Kind::Float { (-64, 64) } else { (-767, 256) };
                let (scaled, is_small) = self.scale_up_below(ty, value, 2f64.powi(bound), up);
                let root = self.refined_root(ty, scaled);
                let root = self.scale_where(ty, is_small, root, -up / 2);
                let is_own_root = self.is_in_class(ty, scaled, ZEROS_AND_INFINITY);
                self.graph.select(is_own_root, scaled, root)
            }
        }
    }

    /// Goldschmidt's iteration on the root and half its inverse, then exact residuals.
    fn refined_root(&mut self, ty: Type, value: Ref) -> Ref {
        let half = self.typed_constant(ty, 0.5);
        let inverse = self.plain([v_rsq_f16, v_rsq_f32, v_rsq_f64], ty, &[value]);
        let (root, half_inverse) = (self.plain(MUL, ty, &[value, inverse]), self.plain(MUL, ty, &[inverse, half]));
        let error = self.residual(ty, half_inverse, root, half);
        let [root, half_inverse] = [root, half_inverse].map(|term| self.plain(FMA, ty, &[term, error, term]));
        (0..ty.bits() / 32).fold(root, |root, _| self.improve(ty, [value, root], half_inverse, root))
    }

    /// For halves and floats.
    pub(super) fn exponential(&mut self, inst: &Inst, base: Base, ty: Type, value: Ref) -> Ref {
        let factor = if base == Base::E { LOG2_E } else { LOG2_10 };
        if ty.kind == Kind::Half && base == Base::Two {
            return self.graph.pure(v_exp_f16, &[value]);
        }
        self.promoted(ty, &[Kind::Half], [value], |this, _, [value]| {
            if base != Base::Two && ty.kind == Kind::Float && !is_approximate(inst) {
                return this.precise_exponential(value, factor);
            }
            let factor = this.float_constant(factor as f32);
            let power = if base == Base::Two { value } else { this.plain(MUL, F32, &[value, factor]) };
            if ty.kind == Kind::Half || !this.job.abi.float_mode.keeps_f32_denormals {
                return this.graph.pure(v_exp_f32, &[power]);
            }
            let is_small = this.test_against(outcome::LESS, F32, power, -126.0);
            let bias = this.graph.select_between(is_small, 64f32.to_bits(), 0);
            let raised = this.plain(ADD, F32, &[power, bias]);
            let result = this.graph.pure(v_exp_f32, &[raised]);
            this.scale_where(F32, is_small, result, -64)
        })
    }

    /// `value * factor` as a rounded product and its error.
    fn long_product(&mut self, value: Ref, factor: f64) -> (Ref, Ref) {
        let [high, low] = split(factor).map(|part| self.float_constant(part));
        let product = self.plain(MUL, F32, &[value, high]);
        let signs = [Modifiers::empty(), Modifiers::empty(), Modifiers::NEG];
        let lost = self.graph.modified(v_fma_f32, Flags::empty(), &[value, high, product], &signs);
        (product, self.plain(FMA, F32, &[value, low, lost]))
    }

    /// `2^(value * factor)`, as `2^whole` times `2^fraction`.
    fn precise_exponential(&mut self, value: Ref, factor: f64) -> Ref {
        let (product, error) = self.long_product(value, factor);
        let whole = self.graph.pure(v_rndne_f32, &[product]);
        let fraction = self.subtract_floats(F32, Flags::empty(), product, whole);
        let fraction = self.plain(ADD, F32, &[fraction, error]);
        let (power, exponent) = (self.graph.pure(v_exp_f32, &[fraction]), self.graph.pure(v_cvt_i32_f32, &[whole]));
        let mut result = self.graph.pure(v_ldexp_f32, &[power, exponent]);
        for (side, bound, beyond) in [(outcome::LESS, -160.0, 0.0), (outcome::GREATER, 160.0, f32::INFINITY)] {
            let (is_beyond, beyond) = (self.test_against(side, F32, product, bound), self.float_constant(beyond));
            result = self.graph.select(is_beyond, beyond, result);
        }
        result
    }

    /// For halves and floats.
    pub(super) fn logarithm(&mut self, inst: &Inst, base: Base, ty: Type, value: Ref) -> Ref {
        if ty.kind == Kind::Half && base == Base::Two {
            return self.graph.pure(v_log_f16, &[value]);
        }
        let factor = match base {
            Base::Two => 1.0,
            Base::E => LN_2,
            Base::Ten => LOG10_2,
        };
        self.promoted(ty, &[Kind::Half], [value], |this, _, [value]| {
            let (scaled, is_small) = match this.may_be_denormal(value) {
                true => this.scale_up_below(F32, value, f32::MIN_POSITIVE.into(), 32),
                false => (value, this.graph.boolean(false)),
            };
            let mut result = this.graph.pure(v_log_f32, &[scaled]);
            if base != Base::Two {
                let (mut product, error) = this.long_product(result, factor);
                if ty.kind == Kind::Float && !is_approximate(inst) {
                    let (sum, is_finite) =
                        (this.plain(ADD, F32, &[product, error]), this.is_in_class(F32, result, FINITE));
                    product = this.graph.select(is_finite, sum, result);
                }
                result = product;
            }
            let excess = this.graph.select_between(is_small, ((32.0 * factor) as f32).to_bits(), 0);
            if this.graph.constant_of(excess).is_some() {
                result
            } else {
                this.subtract_floats(F32, Flags::empty(), result, excess)
            }
        })
    }

    /// `2^(exponent * log2 |base|)`, with C's special cases. For halves and floats.
    pub(super) fn power(&mut self, inst: &Inst, ty: Type, base: Ref, exponent: Ref) -> Ref {
        self.promoted(ty, &[Kind::Half], [base, exponent], |this, _, [base, exponent]| {
            let magnitude = this.absolute_float(F32, base);
            let logarithm = this.logarithm(inst, Base::Two, F32, magnitude);
            // In this product, zero times anything is zero.
            let scaled = this.graph.pure(v_mul_legacy_f32, &[logarithm, exponent]);
            let size = this.exponential(inst, Base::Two, F32, scaled);
            let half = this.float_constant(0.5);
            let half = this.plain(MUL, F32, &[exponent, half]);
            let [is_whole, is_even] = [exponent, half].map(|number| {
                let whole = this.plain(TRUNC, F32, &[number]);
                this.float_test(outcome::EQUAL, F32, whole, number)
            });
            let (signed, nan) = (this.copy_sign(F32, size, base), this.quiet_nan(F32));
            let is_negative = this.is_in_class(F32, base, FINITE_BELOW_ZERO);
            let (if_whole, otherwise) =
                (this.graph.select(is_even, size, signed), this.graph.select(is_negative, nan, size));
            this.graph.select(is_whole, if_whole, otherwise)
        })
    }

    /// What `trunc` drops, with the value's sign.
    pub(super) fn signed_fraction(&mut self, ty: Type, value: Ref) -> Ref {
        let whole = self.plain(TRUNC, ty, &[value]);
        let difference = self.subtract_floats(ty, Flags::empty(), value, whole);
        let (is_infinite, zero) = (self.is_in_class(ty, value, INFINITE), self.typed_constant(ty, 0.0));
        let fraction = self.graph.select(is_infinite, zero, difference);
        self.copy_sign(ty, fraction, value)
    }

    /// The hardware's sine and cosine take turns, not radians.
    pub(super) fn trigonometric(&mut self, ops: BySize, ty: Type, value: Ref) -> Ref {
        self.promoted(ty, &[Kind::Half], [value], |this, ty, [value]| {
            let per_radian = this.float_constant((0.5 * std::f64::consts::FRAC_1_PI) as f32);
            let turns = this.plain(MUL, ty, &[value, per_radian]);
            let has_short_range = this.job.target.generation() == Generation::Gfx8;
            let reduced = if has_short_range { this.graph.pure(v_fract_f32, &[turns]) } else { turns };
            this.plain(ops, ty, &[reduced])
        })
    }
}
