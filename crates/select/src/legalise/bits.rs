//! Funnel shifts, and counting and reordering bits.

use wavefold_ir::{Inst, IntPredicate, Op, Value};
use wavefold_isa as isa;

use super::Legaliser;
use super::values::Refs;
use crate::graph::{Binary, Byte, Ref};

impl Legaliser<'_> {
    /// `(a << n) | (b >> (width - n))` and its like, on scalars of 32 or 64 bits.
    #[inline]
    pub(super) fn spelled_funnel(&mut self, inst: &Inst) -> Option<Ref> {
        let function = self.job.function;
        let (left, right) = match (&function[inst.value(0)], &function[inst.value(1)]) {
            (left, right) | (right, left) if (left.op, right.op) == (Op::Shl, Op::LShr) => (left, right),
            _ => return None,
        };
        let bits = Some(inst.ty.bits()).filter(|bits| !inst.ty.is_vector() && matches!(bits, 32 | 64))?;
        let (high, low) = (self.get(left.value(0)), self.get(right.value(0)));
        let (up, down) = (left.value(1), right.value(1));
        if let (Some(up), Some(down)) = (function.constant(up), function.constant(down)) {
            let count = self.graph.constant(down as u32);
            return (up.wrapping_add(down) == u64::from(bits))
                .then(|| self.funnel_shift(false, bits, high, low, count));
        }
        // Both counts can be zero, which only an `or` of one value survives.
        let is_rotate = inst.op == Op::Or && high == low;
        if !is_rotate || !(self.are_opposite(up, down, bits) || self.are_opposite(down, up, bits)) {
            return None;
        }
        let count = self.graph.part(self.get(down), 0);
        Some(self.funnel_shift(false, bits, high, low, count))
    }

    /// Whether `negated` is minus `count`, modulo `bits`.
    fn are_opposite(&self, count: Value, negated: Value, bits: u32) -> bool {
        let function = self.job.function;
        let low_bits = u64::from(bits) - 1;
        let unmasked = |mut value: Value| {
            for _ in 0..3 {
                let inst = &function[value];
                let keeps = match inst.op {
                    Op::And => function.constant(inst.value(1)).is_some_and(|mask| mask & low_bits == low_bits),
                    _ => inst.op == Op::ZExt && function[inst.value(0)].ty.bits() >= 8,
                };
                value = if keeps { inst.value(0) } else { value };
            }
            value
        };
        let difference = &function[unmasked(negated)];
        difference.op == Op::Sub
            && function.constant(difference.value(0)).is_some_and(|from| from & low_bits == 0)
            && unmasked(difference.value(1)) == unmasked(count)
    }

    /// A dword that equals `count` modulo `bits`.
    pub(super) fn funnel_count(&mut self, bits: u32, count: Ref) -> Ref {
        match bits {
            1 => self.graph.constant(0),
            _ if bits.is_power_of_two() && bits >= 8 => self.graph.part(count, 0),
            _ => {
                let (clean, size) = (self.extend(count, bits, false), self.graph.constant(bits));
                // Horner's rule, with each dword and 2^32 reduced first so that nothing overflows.
                let weight = ((1u64 << 32) % u64::from(bits)) as u32;
                self.graph.parts(clean).into_iter().rev().fold(size, |so_far, part| {
                    let [_, digit] = self.divide_by_constant(part, bits);
                    let scaled = self.graph.binary_with(Binary::Mul, so_far, weight);
                    let sum = self.graph.binary(Binary::Add, scaled, digit);
                    self.divide_by_constant(sum, bits)[1]
                })
            }
        }
    }

    /// `fshl` or `fshr`, by a dword that counts modulo `bits`.
    pub(super) fn funnel_shift(&mut self, is_left: bool, bits: u32, high: Ref, low: Ref, count: Ref) -> Ref {
        use Binary::*;
        if let Some(count) = self.graph.constant_of(count).map(|count| count % bits) {
            return match count {
                0 => [low, high][usize::from(is_left)],
                _ => self.funnel_right_by(bits, high, low, if is_left { bits - count } else { count }),
            };
        }
        match (bits, is_left) {
            (32, false) => self.graph.funnel(high, low, count),
            (64, _) if high == low => {
                let opposite = self.graph.negate(count);
                let [up, down] = if is_left { [count, opposite] } else { [opposite, count] };
                let (high, low) = (self.shift(Shl, high, up), self.shift(LShr, low, down));
                self.arithmetic(Or, high, low)
            }
            (32, true) if high == low => {
                let opposite = self.graph.negate(count);
                self.funnel_shift(false, bits, high, low, opposite)
            }
            (32, true) => {
                // Shifting right by 1 and then by 31 - count also covers a count of 0.
                let (top, rest) = (self.graph.binary_with(LShr, high, 1), self.graph.funnel_by(high, low, 1));
                let opposite = self.graph.binary_with(Xor, count, u32::MAX);
                self.graph.funnel(top, rest, opposite)
            }
            (8 | 16, _) => {
                let (joined, count) =
                    (self.graph.pack(&[low, high], bits as u8 / 8), self.graph.binary_with(And, count, bits - 1));
                let moved = self.graph.binary(if is_left { Shl } else { LShr }, joined, count);
                self.graph.binary_with(LShr, moved, if is_left { bits } else { 0 })
            }
            _ => {
                let [_, count] = self.divide_by_constant(count, bits);
                let last = self.graph.constant(bits - 1);
                let rest = self.graph.binary(if bits.is_power_of_two() { Xor } else { Sub }, last, count);
                let low = self.extend(low, bits, false);
                let (high, low, up, down) = match is_left {
                    true => (high, self.shift_by(LShr, low, 1), count, rest),
                    false => (self.shift_by(Shl, high, 1), low, rest, count),
                };
                let (high, low) = (self.shift(Shl, high, up), self.shift(LShr, low, down));
                self.arithmetic(Or, high, low)
            }
        }
    }

    fn funnel_right_by(&mut self, bits: u32, high: Ref, low: Ref, count: u32) -> Ref {
        if bits.is_multiple_of(32) {
            let dwords: Refs = self.graph.parts(low).into_iter().chain(self.graph.parts(high)).collect();
            let windows = dwords[count as usize / 32..].windows(2).take(bits as usize / 32);
            let parts: Refs = windows.map(|window| self.graph.funnel_by(window[1], window[0], count % 32)).collect();
            return self.graph.tuple(&parts);
        }
        let low = self.extend(low, bits, false);
        let (high, low) = (self.shift_by(Binary::Shl, high, bits - count), self.shift_by(Binary::LShr, low, count));
        self.arithmetic(Binary::Or, high, low)
    }

    /// Gives a dword.
    pub(super) fn count_ones(&mut self, bits: u32, value: Ref) -> Ref {
        let (clean, zero) = (self.extend(value, bits, false), self.graph.constant(0));
        self.graph
            .parts(clean)
            .into_iter()
            .fold(zero, |sum, part| self.graph.pure(isa::Op::v_bcnt_u32_b32, &[part, sum]))
    }

    /// Leading or trailing zeros, as a dword.
    pub(super) fn count_zeros(&mut self, is_leading: bool, bits: u32, value: Ref, may_be_zero: bool) -> Ref {
        let padding = bits.next_multiple_of(32) - bits;
        let value = if bits == 1 { self.extend(value, 1, false) } else { value };
        let value = if is_leading { self.shift_by(Binary::Shl, value, padding) } else { value };
        let mut parts = self.graph.parts(value);
        if is_leading {
            parts.reverse();
        }
        // A dword of zeros counts as -1, which loses every minimum, also with its offset.
        let mut least = Ref::NONE;
        for (part, offset) in parts.into_iter().zip((0..).step_by(32)) {
            let within = self.graph.pure(if is_leading { isa::Op::v_ffbh_u32 } else { isa::Op::v_ffbl_b32 }, &[part]);
            let count = self.graph.binary_with(Binary::Or, within, offset);
            least = if offset == 0 { count } else { self.graph.binary(Binary::UMin, least, count) };
        }
        if may_be_zero { self.graph.binary_with(Binary::UMin, least, bits) } else { least }
    }

    /// Reverses the bytes, or the bits.
    pub(super) fn reverse(&mut self, by_bytes: bool, bits: u32, value: Ref) -> Ref {
        match (by_bytes, bits) {
            (_, 1) => return value,
            (true, 16) => {
                let (low, high) = (self.graph.byte(value, 1), self.graph.byte(value, 0));
                return self.graph.gather([low, high, Byte::Any, Byte::Any]);
            }
            _ => {}
        }
        let parts = self.graph.parts(value).into_iter().rev().map(|part| match by_bytes {
            true => self.graph.swap_bytes(part),
            false => self.graph.pure(isa::Op::v_bfrev_b32, &[part]),
        });
        let parts: Refs = parts.collect();
        let whole = self.graph.tuple(&parts);
        self.shift_by(Binary::LShr, whole, bits.next_multiple_of(32) - bits)
    }

    /// `scmp` and `ucmp`, as a dword.
    pub(super) fn three_way_compare(&mut self, is_signed: bool, bits: u32, a: Ref, b: Ref) -> Ref {
        let less = if is_signed { IntPredicate::Slt } else { IntPredicate::Ult };
        let (is_less, is_greater) = (self.compare(less, bits, a, b), self.compare(less.swapped(), bits, a, b));
        let (minus_one, otherwise) = (self.graph.constant(u32::MAX), self.graph.select_between(is_greater, 1, 0));
        self.graph.select(is_less, minus_one, otherwise)
    }
}
