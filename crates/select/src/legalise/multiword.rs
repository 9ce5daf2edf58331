//! Integers of more than 64 bits, a dword at a time.

use wavefold_ir::IntPredicate;

use super::Legaliser;
use super::values::Refs;
use crate::graph::{Binary, Ref, unsigned};

impl Legaliser<'_> {
    pub(super) fn multiword(&mut self, op: Binary, a: Ref, b: Ref) -> Ref {
        let (a, b) = (self.graph.parts(a), self.graph.parts(b));
        let parts = match op {
            Binary::Add | Binary::Sub => self.add_with_carries(op, &a, &b),
            Binary::Mul => self.long_multiply(&a, &b),
            _ => a.iter().zip(&b).map(|(&a, &b)| self.graph.binary(op, a, b)).collect(),
        };
        self.graph.tuple(&parts)
    }

    fn add_with_carries(&mut self, op: Binary, a: &[Ref], b: &[Ref]) -> Refs {
        let mut carry = self.graph.boolean(false);
        let mut parts = Refs::new();
        for (a, b) in a.chunks(2).zip(b.chunks(2)) {
            let bits = 32 * a.len() as u32;
            let (a, b, carried) = (self.graph.tuple(a), self.graph.tuple(b), self.resize(carry, 1, bits, false));
            let [partial, first] = self.with_overflow(op, false, bits, a, b);
            let [result, second] = self.with_overflow(op, false, bits, partial, carried);
            carry = self.graph.logic(Binary::Or, first, second);
            parts.extend(self.graph.parts(result));
        }
        parts
    }

    fn long_multiply(&mut self, a: &[Ref], b: &[Ref]) -> Refs {
        let zero = self.graph.constant(0);
        let mut product = Refs::from_elem(zero, a.len());
        for (row, &left) in a.iter().enumerate() {
            let mut carry = zero;
            for (digit, &right) in product[row..].iter_mut().zip(b) {
                let partial = self.graph.multiply_add_dword(left, right, *digit);
                let carried = self.graph.widen(carry, false);
                let sum = self.graph.wide_add(partial, carried);
                [*digit, carry] = self.graph.halves(sum);
            }
        }
        product
    }

    /// Moves whole dwords by each high bit of the count, then bits by the rest.
    pub(super) fn multiword_shift(&mut self, op: Binary, value: Ref, count: Ref) -> Ref {
        let mut parts = self.graph.parts(value);
        let fill = match op {
            Binary::AShr => self.graph.binary_with(op, parts[parts.len() - 1], 31),
            _ => self.graph.constant(0),
        };
        // With the dwords reversed, each one again takes its new bits from the next.
        if op == Binary::Shl {
            parts.reverse();
        }
        let size = parts.len();
        for step in (0..size.next_power_of_two().ilog2()).map(|bit| 1 << bit) {
            let bit = self.graph.binary_with(Binary::And, count, 32 * step as u32);
            let moves = self.graph.compare_with(IntPredicate::Ne, bit, 0);
            for at in 0..size {
                parts[at] = self.graph.select(moves, parts.get(at + step).copied().unwrap_or(fill), parts[at]);
            }
        }
        for at in 0..size {
            let next = parts.get(at + 1).copied().unwrap_or(fill);
            parts[at] = match op {
                Binary::Shl => self.funnel_shift(true, 32, parts[at], next, count),
                _ => self.graph.funnel(next, parts[at], count),
            };
        }
        if op == Binary::Shl {
            parts.reverse();
        }
        self.graph.tuple(&parts)
    }

    pub(super) fn multiword_compare(&mut self, predicate: IntPredicate, a: Ref, b: Ref) -> Ref {
        let (a, b) = (self.graph.parts(a), self.graph.parts(b));
        let mut result = self.graph.boolean(predicate.holds(0, 0, 32));
        for (index, (a_limb, b_limb)) in a.chunks(2).zip(b.chunks(2)).enumerate() {
            let is_top = 2 * (index + 1) >= a.len();
            let (left, right) = (self.graph.tuple(a_limb), self.graph.tuple(b_limb));
            let here = self.graph.compare(if is_top { predicate } else { unsigned(predicate) }, left, right);
            let is_tied = self.graph.compare(IntPredicate::Eq, left, right);
            result = if index == 0 { here } else { self.graph.select(is_tied, result, here) };
        }
        result
    }

    /// The unsigned quotient and remainder, a bit at a time.
    pub(super) fn long_divide(&mut self, bits: u32, dividend: Ref, divisor: Ref) -> [Ref; 2] {
        let width = bits.next_multiple_of(32);
        let (mut quotient, mut remainder) = (Refs::new(), self.integer_constant(width, 0));
        for dword in self.graph.parts(dividend).into_iter().rev() {
            let mut digit = self.graph.constant(0);
            for place in (0..32).rev() {
                let spills = self.is_negative(remainder, width);
                let doubled = self.shift_by(Binary::Shl, remainder, 1);
                let moved = self.graph.binary_with(Binary::LShr, dword, place);
                let bit = self.graph.zero_extend(moved, 1);
                let bit = self.resize(bit, 32, width, false);
                let next = self.arithmetic(Binary::Or, doubled, bit);
                let reaches = self.compare(IntPredicate::Uge, width, next, divisor);
                let fits = self.graph.logic(Binary::Or, spills, reaches);
                let less = self.arithmetic(Binary::Sub, next, divisor);
                remainder = self.graph.select(fits, less, next);
                let weight = self.graph.select_between(fits, 1 << place, 0);
                digit = self.graph.binary(Binary::Or, digit, weight);
            }
            quotient.insert(0, digit);
        }
        [self.graph.tuple(&quotient), remainder]
    }
}
