//! Algebra on pairs of dwords. An operation stays whole only where one instruction can beat two.

use wavefold_isa as isa;

use super::Binary::{self, *};
use super::{Builder, Flags, Op, Ref};

impl Builder<'_> {
    pub fn widen(&mut self, value: Ref, is_signed: bool) -> Ref {
        let high = if is_signed { self.binary_with(AShr, value, 31) } else { self.constant(0) };
        self.pair(value, high)
    }

    pub fn is_zero_extended(&self, pair: Ref) -> bool {
        self.known(self.part(pair, 1)).most == 0
    }

    pub fn is_sign_extended(&self, pair: Ref) -> bool {
        let [low, high] = self.halves(pair);
        let source = self.with_constant(low, AShr).map_or(low, |(source, _)| source);
        self.with_constant(high, AShr) == Some((source, 31))
            || self.is_zero_extended(pair)
                && (self.known(low).is_not_negative() || self[pair].flags == Flags::NOT_NEGATIVE)
            || self.wide_constant_of(pair).is_some_and(|bits| i32::try_from(bits as i64).is_ok())
    }

    fn whole(&mut self, op: Binary, a: Ref, b: Ref) -> Ref {
        self.intern(Op::Binary(op), 2, Flags::empty(), &[a, b], 0)
    }

    /// The same operation on each half.
    fn by_halves(&mut self, op: Binary, a: Ref, b: Ref) -> Ref {
        let [low, high] = [0, 1].map(|half| {
            let (mut a, mut b) = (self.part(a, half), self.part(b, half));
            if self.constant_of(b).is_some() {
                a = self.narrowed(a);
            } else if self.constant_of(a).is_some() {
                b = self.narrowed(b);
            }
            self.binary(op, a, b)
        });
        self.pair(low, high)
    }

    /// A pair as a value and a constant that was added to it.
    pub fn split_constant(&self, pair: Ref) -> (Ref, i64) {
        match self[pair] {
            node if node.op == Op::Binary(Add)
                && let Some(bits) = self.wide_constant_of(node.args[1]) =>
            {
                (node.args[0], bits as i64)
            }
            _ => (pair, 0),
        }
    }

    /// A sum that later operations can take apart again.
    pub fn plain_wide_add(&mut self, a: Ref, b: Ref) -> Ref {
        match (self.wide_constant_of(a), self.wide_constant_of(b)) {
            (Some(a), Some(b)) => self.wide_constant(a.wrapping_add(b)),
            (Some(_), None) => self.plain_wide_add(b, a),
            (None, Some(bits)) => match self.split_constant(a) {
                (value, first) if bits.wrapping_add(first as u64) == 0 => value,
                (value, first) => {
                    let sum = self.wide_constant(bits.wrapping_add(first as u64));
                    self.whole(Add, value, sum)
                }
            },
            (None, None) => self.whole(Add, a, b),
        }
    }

    pub fn wide_add(&mut self, a: Ref, b: Ref) -> Ref {
        let [a_low, b_low] = [a, b].map(|pair| self.known(self.part(pair, 0)));
        let [a_high, b_high] = [a, b].map(|pair| self.known(self.part(pair, 1)));
        let cannot_carry = a_low.most.checked_add(b_low.most).is_some() || a_low.zero | b_low.zero == u32::MAX;
        if cannot_carry && (a_low.most.min(b_low.most) == 0 || a_high.most.min(b_high.most) == 0) {
            return self.by_halves(Add, a, b);
        }
        self.fused_add(a, b).or_else(|| self.fused_add(b, a)).unwrap_or_else(|| self.plain_wide_add(a, b))
    }

    /// `term + rest` in the instruction that makes `term`.
    fn fused_add(&mut self, term: Ref, rest: Ref) -> Option<Ref> {
        let node = self[term];
        let [a, b, c] = node.args;
        if self.wide_constant_of(rest).is_some() {
            return None;
        }
        match node.op {
            Op::MulAddWide { .. } if self.wide_constant_of(c) == Some(0) => {
                Some(self.intern(node.op, 2, Flags::empty(), &[a, b, rest], 0))
            }
            // The cross terms of a long product only add to its high half.
            Op::Tuple if self[a].op == Op::Part && self[a].imm == 0 && self[b].op == Op::Binary(Add) => {
                let product = self[a].args[0];
                let [first, second, _] = self[b].args;
                let cross =
                    [(first, second), (second, first)].into_iter().find(|pair| pair.0 == self.part(product, 1))?.1;
                let sum =
                    matches!(self[product].op, Op::MulAddWide { .. }).then(|| self.fused_add(product, rest))??;
                let high = self.binary(Add, self.part(sum, 1), cross);
                Some(self.pair(self.part(sum, 0), high))
            }
            Op::Binary(Shl) if self.known(term).is_divergent && self.target.supports(isa::Op::v_lshl_add_u64) => self
                .constant_of(b)
                .filter(|&count| count <= 4)
                .map(|_| self.pure(isa::Op::v_lshl_add_u64, &[a, b, rest])),
            _ => None,
        }
    }

    pub fn wide_sub(&mut self, a: Ref, b: Ref) -> Ref {
        match self.wide_constant_of(b) {
            Some(bits) => {
                let negated = self.wide_constant(bits.wrapping_neg());
                self.wide_add(a, negated)
            }
            None => self.whole(Sub, a, b),
        }
    }

    /// `And`, `Or` or `Xor`. Divergent logic is split, so that it can merge with other logic across the halves.
    pub fn wide_logic(&mut self, op: Binary, a: Ref, b: Ref) -> Ref {
        let is_whole_uniform = |pair: Ref| self[pair].op != Op::Tuple && !self.known(pair).is_divergent;
        if is_whole_uniform(a) && is_whole_uniform(b) { self.whole(op, a, b) } else { self.by_halves(op, a, b) }
    }

    pub fn wide_shift(&mut self, op: Binary, value: Ref, count: Ref) -> Ref {
        let count = self.demanded(count, 63);
        let Some(bits) = self.constant_of(count).map(|bits| bits & 63) else { return self.whole(op, value, count) };
        let [low, high] = self.halves(value);
        let stays_whole = match op {
            _ if bits == 0 => return value,
            _ if bits >= 32 || self.constant_of(low).is_some() => false,
            Shl => self.wide_most(value) > u64::from(u32::MAX >> bits),
            _ => self.constant_of(high).is_none(),
        };
        if stays_whole {
            let count = self.constant(bits);
            return self.whole(op, value, count);
        }
        let [low, high] = [0, 1].map(|half| self.shifted_half(op, value, bits, half));
        self.pair(low, high)
    }

    pub fn wide_shift_by(&mut self, op: Binary, value: Ref, count: u32) -> Ref {
        let count = self.constant(count);
        self.wide_shift(op, value, count)
    }

    /// One half of a pair that is shifted by 1 to 63 bits.
    fn shifted_half(&mut self, op: Binary, value: Ref, count: u32, half: u32) -> Ref {
        let [low, high] = self.halves(value);
        match (op, half, count) {
            (Shl, 0, 32..) | (LShr, 1, 32..) => self.constant(0),
            (Shl, 0, _) | (Shl, _, 32..) => self.binary_with(Shl, low, count & 31),
            (Shl, ..) => self.funnel_by(high, low, 32 - count),
            (_, 0, ..32) => self.funnel_by(high, low, count),
            (_, 0, _) => self.binary_with(op, high, count - 32),
            _ => self.binary_with(op, high, count.min(31)),
        }
    }

    /// A half of a whole operation, computed alone where that is no dearer.
    pub fn narrowed(&mut self, part: Ref) -> Ref {
        let (half, Op::Part) = (self[part].imm, self[part].op) else { return part };
        let whole = self[self[part].args[0]];
        let [a, b, c] = whole.args;
        match whole.op {
            Op::Binary(op @ (Shl | LShr | AShr)) if let Some(count) = self.constant_of(b) => {
                self.shifted_half(op, a, count, half)
            }
            Op::MulAddWide { .. } if half == 0 && self.wide_constant_of(c) == Some(0) => self.binary(Mul, a, b),
            _ => part,
        }
    }

    /// The full product of two dwords, plus a pair.
    pub fn multiply_add_wide(&mut self, a: Ref, b: Ref, addend: Ref, signed: bool) -> Ref {
        let (a, b) = if self.constant_of(a).is_some() { (b, a) } else { (a, b) };
        let (left, right) = (self.known(a), self.known(b));
        let signed = signed && !(left.is_not_negative() && right.is_not_negative());
        let product = if !signed && left.most.checked_mul(right.most).is_some() {
            let low = self.flagged(Mul, Flags::NO_UNSIGNED_WRAP, a, b);
            self.widen(low, false)
        } else if self.constant_of(a).is_some() {
            let low = self.binary(Mul, a, b);
            let high = self.binary(if signed { MulHighSigned } else { MulHighUnsigned }, a, b);
            self.pair(low, high)
        } else {
            return self.intern(Op::MulAddWide { signed }, 2, Flags::empty(), &[a, b, addend], 0);
        };
        self.wide_add(addend, product)
    }

    pub fn multiply_wide(&mut self, a: Ref, b: Ref, signed: bool) -> Ref {
        let zero = self.wide_constant(0);
        self.multiply_add_wide(a, b, zero, signed)
    }

    pub fn wide_mul(&mut self, a: Ref, b: Ref) -> Ref {
        let (a, b) = if self.wide_constant_of(a).is_some() { (b, a) } else { (a, b) };
        if let Some(bits) = self.wide_constant_of(b).filter(|bits| bits.is_power_of_two()) {
            return self.wide_shift_by(Shl, a, bits.trailing_zeros());
        }
        let ([a_low, a_high], [b_low, b_high]) = (self.halves(a), self.halves(b));
        if self.is_zero_extended(a) && self.is_zero_extended(b) {
            return self.multiply_wide(a_low, b_low, false);
        }
        if self.is_sign_extended(a) && self.is_sign_extended(b) {
            return self.multiply_wide(a_low, b_low, true);
        }
        let product = self.multiply_wide(a_low, b_low, false);
        let [first, second] = [(a_low, b_high), (a_high, b_low)].map(|(left, right)| self.binary(Mul, left, right));
        let ([low, high], cross) = (self.halves(product), self.binary(Add, first, second));
        let high = self.binary(Add, high, cross);
        self.pair(low, high)
    }

    /// The top 64 bits of the unsigned product.
    pub fn wide_mul_high(&mut self, a: Ref, b: Ref) -> Ref {
        let ([a_low, a_high], [b_low, b_high]) = (self.halves(a), self.halves(b));
        let lowest = self.binary(MulHighUnsigned, a_low, b_low);
        let first = self.multiply_add_dword(a_high, b_low, lowest);
        let second = self.multiply_add_dword(a_low, b_high, self.part(first, 0));
        let top = self.multiply_add_dword(a_high, b_high, self.part(first, 1));
        let carried = self.widen(self.part(second, 1), false);
        self.wide_add(top, carried)
    }

    pub fn multiply_add_dword(&mut self, a: Ref, b: Ref, addend: Ref) -> Ref {
        let addend = self.widen(addend, false);
        self.multiply_add_wide(a, b, addend, false)
    }
}
