//! Integer division. Each routine gives the quotient and the remainder; the one that is not used is dead code.

use wavefold_ir::{IntPredicate, Op, Result, Type};
use wavefold_isa::Feature;
use wavefold_isa::Op::*;

use super::Legaliser;
use super::values::Refs;
use crate::graph::Binary::*;
use crate::graph::Ref;

/// Wider division would take hundreds of thousands of instructions.
const WIDEST_DIVISION: u32 = 256;

/// The least shift, from `least_shift` on, and the multiplier with which `x * multiplier >> shift` is `x / divisor`
/// for every `x` up to `most`.
fn reciprocal(divisor: u64, most: u64, least_shift: u32) -> (u128, u32) {
    let (divisor, most) = (u128::from(divisor), u128::from(most));
    let at = |shift: u32| {
        let below = u128::MAX.checked_shr(128 - shift).unwrap_or(0);
        let excess = divisor - 1 - below % divisor;
        (excess * most <= below).then_some((below / divisor + 1, shift))
    };
    (least_shift..=128).find_map(at).expect("the excess and the dividend each fit in 64 bits")
}

impl Legaliser<'_> {
    pub(super) fn divide(&mut self, op: Op, bits: u32, a: Ref, b: Ref) -> Result<Ref> {
        if bits > WIDEST_DIVISION {
            return Err(self.unsupported(format_args!("division of more than {WIDEST_DIVISION} bits")));
        }
        let is_signed = matches!(op, Op::SDiv | Op::SRem);
        let (a, b, width) =
            (self.extend(a, bits, is_signed), self.extend(b, bits, is_signed), bits.next_multiple_of(32));
        let results = if is_signed { self.signed_divide(width, a, b) } else { self.unsigned_divide(width, a, b) };
        Ok(self.resize(results[usize::from(matches!(op, Op::URem | Op::SRem))], width, bits, false))
    }

    fn signed_divide(&mut self, bits: u32, a: Ref, b: Ref) -> [Ref; 2] {
        if let Some(divisor) = self.graph.constant_of(b).filter(|&divisor| divisor as i32 > 1)
            && !self.graph.known(a).is_not_negative()
        {
            let quotient = self.signed_quotient(a, divisor);
            return [quotient, self.remainder(a, b, quotient)];
        }
        let [dividend, divisor] = [a, b].map(|value| self.magnitude(bits, value));
        let [quotient, remainder] = self.unsigned_divide(bits, dividend, divisor);
        let [a_top, b_top] = [a, b].map(|value| self.graph.part(value, bits / 32 - 1));
        let signs_differ = match (self.graph.known(a_top).is_not_negative(), self.graph.known(b_top).is_not_negative())
        {
            (true, _) => b_top,
            (_, true) => a_top,
            _ => self.graph.binary(Xor, a_top, b_top),
        };
        [(quotient, signs_differ), (remainder, a_top)].map(|(result, top)| {
            let sign = self.graph.binary_with(AShr, top, 31);
            let sign = self.graph.tuple(&vec![sign; bits as usize / 32]);
            self.negate_if(result, sign)
        })
    }

    /// The absolute value, as an unsigned number.
    fn magnitude(&mut self, bits: u32, value: Ref) -> Ref {
        if self.graph.known(self.graph.part(value, bits / 32 - 1)).is_not_negative() {
            return value;
        }
        if bits == 64 && self.graph.is_sign_extended(value) {
            let low = self.magnitude(32, self.graph.part(value, 0));
            return self.graph.widen(low, false);
        }
        let magnitude = self.absolute(bits, value);
        if bits == 32 && self.graph.constant_of(magnitude).is_none() {
            self.graph.assume(magnitude, 0, 1 << (self.graph.known(value).signed_bits - 1));
        }
        magnitude
    }

    /// Rounds towards zero, for a divisor of 2 or more.
    fn signed_quotient(&mut self, a: Ref, divisor: u32) -> Ref {
        if divisor.is_power_of_two() {
            let sign = if divisor == 2 { a } else { self.graph.binary_with(AShr, a, 31) };
            let bias = self.graph.binary_with(LShr, sign, 32 - divisor.ilog2());
            let biased = self.graph.binary(Add, a, bias);
            return self.graph.binary_with(AShr, biased, divisor.ilog2());
        }
        let (multiplier, shift) = reciprocal(divisor.into(), i32::MAX as u64, 32);
        let mut high = self.graph.binary_with(MulHighSigned, a, multiplier as u32);
        if multiplier >= 1 << 31 {
            high = self.graph.binary(Add, high, a);
        }
        let (floor, is_negative) =
            (self.graph.binary_with(AShr, high, shift - 32), self.graph.binary_with(LShr, a, 31));
        self.graph.binary(Add, floor, is_negative)
    }

    fn remainder(&mut self, a: Ref, b: Ref, quotient: Ref) -> Ref {
        let product = self.arithmetic(Mul, quotient, b);
        self.arithmetic(Sub, a, product)
    }

    fn unsigned_divide(&mut self, bits: u32, a: Ref, b: Ref) -> [Ref; 2] {
        match bits {
            32 => match self.graph.constant_of(b) {
                // This cannot run, but its remainder would be `a` itself, of which nothing may be assumed.
                Some(0) => [b, b],
                Some(divisor) => self.divide_by_constant(a, divisor),
                None => self.divide_dwords(a, b),
            },
            64 if self.graph.is_zero_extended(a) => {
                let (dividend, [low, high]) = (self.graph.part(a, 0), self.graph.halves(b));
                let [quotient, remainder] = self.unsigned_divide(32, dividend, low);
                let (is_short, zero) = (self.graph.compare_with(IntPredicate::Eq, high, 0), self.graph.constant(0));
                [(quotient, zero), (remainder, dividend)].map(|(if_short, otherwise)| {
                    let result = self.graph.select(is_short, if_short, otherwise);
                    self.graph.widen(result, false)
                })
            }
            64 => match self.graph.wide_constant_of(b) {
                Some(divisor @ 1..) => self.divide_pair_by_constant(a, b, divisor),
                _ if self.job.target.has(Feature::FastDoubles) => self.divide_pairs_by_doubles(a, b),
                _ => self.divide_pairs(a, b),
            },
            _ => self.long_divide(bits, a, b),
        }
    }

    pub(super) fn divide_by_constant(&mut self, a: Ref, divisor: u32) -> [Ref; 2] {
        if divisor.is_power_of_two() {
            return [self.graph.binary_with(LShr, a, divisor.ilog2()), self.graph.binary_with(And, a, divisor - 1)];
        }
        let most = self.graph.known(a).most;
        if most < divisor {
            return [self.graph.constant(0), a];
        }
        let (narrow, narrow_shift) = reciprocal(divisor.into(), most.into(), 0);
        let quotient = if narrow * u128::from(most) < 1 << 32 {
            let product = self.graph.binary_with(Mul, a, narrow as u32);
            self.graph.binary_with(LShr, product, narrow_shift)
        } else {
            self.quotient_by_high_product(32, a, divisor.into(), most.into())
        };
        let b = self.graph.constant(divisor);
        let remainder = self.remainder(a, b, quotient);
        self.graph.assume(quotient, 0, most / divisor);
        self.graph.assume(remainder, 0, divisor - 1);
        [quotient, remainder]
    }

    fn divide_pair_by_constant(&mut self, a: Ref, b: Ref, divisor: u64) -> [Ref; 2] {
        if divisor.is_power_of_two() {
            let mask = self.graph.wide_constant(divisor - 1);
            return [self.shift_by(LShr, a, divisor.ilog2()), self.arithmetic(And, a, mask)];
        }
        let quotient = self.quotient_by_high_product(64, a, divisor, self.graph.wide_most(a));
        if let Ok(divisor) = u32::try_from(divisor) {
            let [a, b, low] = [a, b, quotient].map(|pair| self.resize(pair, 64, 32, false));
            let remainder = self.remainder(a, b, low);
            self.graph.assume(remainder, 0, divisor - 1);
            return [quotient, self.graph.widen(remainder, false)];
        }
        [quotient, self.remainder(a, b, quotient)]
    }

    fn quotient_by_high_product(&mut self, bits: u32, a: Ref, divisor: u64, most: u64) -> Ref {
        let (multiplier, shift) = reciprocal(divisor, most, bits);
        let is_too_wide = multiplier >> bits != 0;
        if is_too_wide && divisor.is_multiple_of(2) {
            let even = divisor.trailing_zeros();
            let a = self.shift_by(LShr, a, even);
            return self.quotient_by_high_product(bits, a, divisor >> even, most >> even);
        }
        let multiplier = self.integer_constant(bits, multiplier as u64);
        let high = self.multiply_high(a, multiplier);
        if !is_too_wide {
            return self.shift_by(LShr, high, shift - bits);
        }
        // The multiplier's top bit adds `a`; halve the sum without overflow.
        let gap = self.arithmetic(Sub, a, high);
        let half = self.shift_by(LShr, gap, 1);
        let mean = self.arithmetic(Add, half, high);
        self.shift_by(LShr, mean, shift - bits - 1)
    }

    fn multiply_high(&mut self, a: Ref, b: Ref) -> Ref {
        if self.graph[a].dwords == 1 {
            self.graph.binary(MulHighUnsigned, a, b)
        } else {
            self.graph.wide_mul_high(a, b)
        }
    }

    fn divide_dwords(&mut self, a: Ref, b: Ref) -> [Ref; 2] {
        let divisor = self.graph.pure(v_cvt_f32_u32, &[b]);
        let inverse = self.graph.pure(v_rcp_iflag_f32, &[divisor]);
        if self.graph.known(a).fits(16) && self.graph.known(b).fits(16) {
            // (a + 0.5) / b is at least 2^-17 of itself away from an integer, far more than these operations err.
            let (dividend, half) = (self.graph.pure(v_cvt_f32_u32, &[a]), self.float_constant(0.5));
            let centred = self.graph.pure(v_add_f32, &[dividend, half]);
            let scaled = self.graph.pure(v_mul_f32, &[centred, inverse]);
            let quotient = self.graph.pure(v_cvt_u32_f32, &[scaled]);
            let quotient = self.graph.scalarise(quotient);
            self.graph.assume(quotient, 0, self.graph.known(a).most);
            return [quotient, self.remainder(a, b, quotient)];
        }
        // Just under 2^32, so that the estimate of 2^32 / b is never too high.
        let scale = self.graph.constant(0x4f7f_fffe);
        let scaled = self.graph.pure(v_mul_f32, &[inverse, scale]);
        let estimate = self.graph.pure(v_cvt_u32_f32, &[scaled]);
        let estimate = self.graph.scalarise(estimate);
        let results = self.divide_by_estimate(32, a, b, estimate, 1);
        self.graph.assume(results[0], 0, self.graph.known(a).most);
        self.graph.assume(results[1], 0, self.graph.known(a).most.min(self.graph.known(b).most));
        results
    }

    fn divide_pairs(&mut self, a: Ref, b: Ref) -> [Ref; 2] {
        let [low, high] = self.graph.halves(b).map(|half| self.graph.pure(v_cvt_f32_u32, &[half]));
        let [up, minus_up, down] =
            [2f32.powi(32), -(2f32.powi(32)), 2f32.powi(-32)].map(|scale| self.float_constant(scale));
        let divisor = self.graph.pure(v_fma_f32, &[high, up, low]);
        let inverse = self.graph.pure(v_rcp_f32, &[divisor]);
        // Just under 2^64.
        let scale = self.graph.constant(0x5f7f_fffc);
        let scaled = self.graph.pure(v_mul_f32, &[inverse, scale]);
        let top = self.graph.pure(v_mul_f32, &[scaled, down]);
        let top = self.graph.pure(v_trunc_f32, &[top]);
        let bottom = self.graph.pure(v_fma_f32, &[top, minus_up, scaled]);
        let [low, high] = [bottom, top].map(|half| {
            let dword = self.graph.pure(v_cvt_u32_f32, &[half]);
            self.graph.scalarise(dword)
        });
        let estimate = self.graph.pair(low, high);
        self.divide_by_estimate(64, a, b, estimate, 2)
    }

    /// All roundings together err by under 2^-50, so each estimate is low, by under 2^-47 of the quotient. The first
    /// leaves a quotient below 2^18, and the second is then short by at most 1.
    fn divide_pairs_by_doubles(&mut self, a: Ref, b: Ref) -> [Ref; 2] {
        let divisor = self.pair_to_double(false, b);
        let inverse = self.close_inverse(Type::DOUBLE, divisor, 2);
        let margin = self.typed_constant(Type::DOUBLE, 1.0 - 2f64.powi(-48));
        let inverse = self.graph.pure(v_mul_f64, &[inverse, margin]);
        let (mut estimates, mut left) = ([Ref::NONE; 2], a);
        for (round, bits) in [64, 32].into_iter().enumerate() {
            let dividend = self.pair_to_double(false, left);
            let ratio = self.graph.pure(v_mul_f64, &[dividend, inverse]);
            let estimate = self.float_to_integer(Type::DOUBLE, bits, false, ratio);
            let parts: Refs = self.graph.parts(estimate).into_iter().map(|part| self.graph.scalarise(part)).collect();
            let estimate = self.graph.tuple(&parts);
            estimates[round] = self.resize(estimate, bits, 64, false);
            left = self.remainder(left, b, estimates[round]);
        }
        let is_short = self.graph.compare(IntPredicate::Uge, left, b);
        let (carry, less) = (self.graph.select_between(is_short, 1, 0), self.arithmetic(Sub, left, b));
        let small = self.graph.binary(Add, self.graph.part(estimates[1], 0), carry);
        let small = self.graph.widen(small, false);
        [self.arithmetic(Add, estimates[0], small), self.graph.select(is_short, less, left)]
    }

    /// Sharpens a low estimate of `2^bits / b` by Newton's method, until the quotient is short by at most 2.
    fn divide_by_estimate(&mut self, bits: u32, a: Ref, b: Ref, mut inverse: Ref, rounds: u32) -> [Ref; 2] {
        let (zero, one) = (self.integer_constant(bits, 0), self.integer_constant(bits, 1));
        let negated = self.arithmetic(Sub, zero, b);
        for _ in 0..rounds {
            let error = self.arithmetic(Mul, negated, inverse);
            let correction = self.multiply_high(inverse, error);
            inverse = self.arithmetic(Add, inverse, correction);
        }
        let mut quotient = self.multiply_high(a, inverse);
        let mut remainder = self.remainder(a, b, quotient);
        for _ in 0..2 {
            let is_short = self.compare(IntPredicate::Uge, bits, remainder, b);
            let (more, less) = (self.arithmetic(Add, quotient, one), self.arithmetic(Sub, remainder, b));
            quotient = self.graph.select(is_short, more, quotient);
            remainder = match bits {
                32 => self.graph.binary(UMin, less, remainder),
                _ => self.graph.select(is_short, less, remainder),
            };
        }
        [quotient, remainder]
    }
}

#[cfg(test)]
mod tests {
    use super::reciprocal;

    #[test]
    fn reciprocals_are_exact_at_the_edges() {
        for divisor in (3..2000).chain([641, 6_700_417, 0x7fff_ffff, 0xffff_fffe]) {
            for most in [255, 65_535, u64::from(u32::MAX)] {
                let (multiplier, shift) = reciprocal(divisor, most, 0);
                let last_multiple = most / divisor * divisor;
                for x in [0, (divisor - 1).min(most), last_multiple.saturating_sub(1), last_multiple, most] {
                    assert_eq!((u128::from(x) * multiplier) >> shift, u128::from(x / divisor), "{x} / {divisor}");
                }
            }
        }
    }
}
