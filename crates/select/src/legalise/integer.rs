//! Integer arithmetic of any width.

use wavefold_ir::{self as ir, Inst, IntPredicate, Op, Type};

use super::Legaliser;
use super::values::{Refs, dwords_of};
use crate::graph::{self, BOOL, Binary, Flags, Ref};

pub fn wrap_flags(flags: ir::Flags) -> Flags {
    if flags.contains(ir::Flags::DISJOINT) {
        return Flags::NO_WRAP;
    }
    let mut kept = Flags::empty();
    kept.set(Flags::NO_UNSIGNED_WRAP, flags.contains(ir::Flags::NO_UNSIGNED_WRAP));
    kept.set(Flags::NO_SIGNED_WRAP, flags.contains(ir::Flags::NO_SIGNED_WRAP));
    kept
}

pub fn binary_of(op: Op) -> Binary {
    match op {
        Op::Add => Binary::Add,
        Op::Sub => Binary::Sub,
        Op::Mul => Binary::Mul,
        Op::And => Binary::And,
        Op::Or => Binary::Or,
        Op::Shl => Binary::Shl,
        Op::LShr => Binary::LShr,
        Op::AShr => Binary::AShr,
        _ => Binary::Xor,
    }
}

impl Legaliser<'_> {
    #[inline]
    pub(super) fn integer(&mut self, inst: &Inst, a: Ref, b: Ref) -> Ref {
        let (op, bits) = (binary_of(inst.op), inst.ty.element_bits());
        if matches!(op, Binary::Or | Binary::Add | Binary::Xor)
            && let Some(funnel) = self.spelled_funnel(inst)
        {
            return funnel;
        }
        if bits == 32 { self.graph.flagged(op, wrap_flags(inst.flags), a, b) } else { self.sized(op, bits, a, b) }
    }

    /// An operation on integers of `bits` bits, other than a minimum or maximum.
    pub(super) fn sized(&mut self, op: Binary, bits: u32, a: Ref, b: Ref) -> Ref {
        use Binary::*;
        match op {
            Add | Sub | Xor if bits == 1 => self.graph.logic(Xor, a, b),
            Mul | And if bits == 1 => self.graph.logic(And, a, b),
            Or if bits == 1 => self.graph.logic(Or, a, b),
            _ if bits == 1 => a,
            Shl | LShr | AShr => {
                let value = if op == Shl { a } else { self.extend(a, bits, op == AShr) };
                let count = self.resize(b, bits, 32, false);
                self.shift(op, value, count)
            }
            Mul if bits <= 24 => self.graph.flagged(Mul, Flags::NARROW, a, b),
            // Small negative constants are inline ones.
            Add | Sub | Xor if bits < 32 && self.graph.constant_of(b).is_some() => {
                let b = self.graph.sign_extend(b, bits);
                self.graph.binary(op, a, b)
            }
            _ => self.arithmetic(op, a, b),
        }
    }

    /// Adds, subtracts, multiplies or combines the bits of two values with the same number of dwords.
    pub(super) fn arithmetic(&mut self, op: Binary, a: Ref, b: Ref) -> Ref {
        match (self.graph[a].dwords, op) {
            (BOOL, _) => self.sized(op, 1, a, b),
            (1, _) => self.graph.binary(op, a, b),
            (2, Binary::Add) => self.graph.wide_add(a, b),
            (2, Binary::Sub) => self.graph.wide_sub(a, b),
            (2, Binary::Mul) => self.graph.wide_mul(a, b),
            (2, _) => self.graph.wide_logic(op, a, b),
            _ => self.multiword(op, a, b),
        }
    }

    /// Shifts all dwords of `value` by the dword `count`, which is below their width.
    pub(super) fn shift(&mut self, op: Binary, value: Ref, count: Ref) -> Ref {
        match self.graph[value].dwords {
            1 => self.graph.binary(op, value, count),
            2 => self.graph.wide_shift(op, value, count),
            _ => self.multiword_shift(op, value, count),
        }
    }

    pub(super) fn shift_by(&mut self, op: Binary, value: Ref, count: u32) -> Ref {
        let count = self.graph.constant(count);
        self.shift(op, value, count)
    }

    /// Fills the bits above `bits` in the value's own dwords; a boolean becomes a dword.
    pub(super) fn extend(&mut self, value: Ref, bits: u32, is_signed: bool) -> Ref {
        self.resize(value, bits, bits.next_multiple_of(32), is_signed)
    }

    /// Truncates or extends.
    #[inline]
    pub(super) fn resize(&mut self, value: Ref, from: u32, to: u32, is_signed: bool) -> Ref {
        match (from, to) {
            _ if from == to => value,
            (1, _) => {
                let dword = self.graph.select_between(value, if is_signed { u32::MAX } else { 1 }, 0);
                self.resize(dword, 32, to, is_signed)
            }
            (_, 1) => {
                let bit = self.graph.zero_extend(self.graph.part(value, 0), 1);
                self.graph.compare_with(IntPredicate::Ne, bit, 0)
            }
            (_, ..=32) if to < from => self.graph.narrowed(self.graph.part(value, 0)),
            (_, ..=32) => self.graph.extend(value, from, is_signed),
            _ => {
                let mut parts = self.graph.parts(value);
                let top = parts.len() - 1;
                if to > from {
                    parts[top] = self.graph.extend(parts[top], from - 32 * top as u32, is_signed);
                }
                let fill = if is_signed {
                    self.graph.binary_with(Binary::AShr, parts[top], 31)
                } else {
                    self.graph.constant(0)
                };
                parts.resize(dwords_of(to) as usize, fill);
                self.graph.tuple(&parts)
            }
        }
    }

    pub(super) fn cast_integer(&mut self, inst: &Inst, source: Type, value: Ref) -> Ref {
        let (from, to) = (source.bits(), inst.ty.element_bits());
        if inst.flags.contains(ir::Flags::NOT_NEGATIVE)
            && (from, to) == (32, 64)
            && !self.graph.known(value).is_not_negative()
        {
            let zero = self.graph.constant(0);
            return self.graph.intern(graph::Op::Tuple, 2, Flags::NOT_NEGATIVE, &[value, zero], 0);
        }
        self.resize(value, from, to, inst.op == Op::SExt)
    }

    pub(super) fn compare(&mut self, predicate: IntPredicate, bits: u32, a: Ref, b: Ref) -> Ref {
        if bits == 1 && matches!(predicate, IntPredicate::Eq | IntPredicate::Ne) {
            let differ = self.graph.logic(Binary::Xor, a, b);
            return if predicate == IntPredicate::Ne { differ } else { self.graph.not(differ) };
        }
        let (a, b) = (self.extend(a, bits, predicate.is_signed()), self.extend(b, bits, predicate.is_signed()));
        if bits <= 64 { self.graph.compare(predicate, a, b) } else { self.multiword_compare(predicate, a, b) }
    }

    /// The integer of `bits` bits whose low `ones` bits are set.
    pub(super) fn low_ones(&mut self, bits: u32, ones: u32) -> Ref {
        if bits == 1 {
            return self.graph.boolean(ones > 0);
        }
        let dword = |at: u32| self.graph.constant(((1u64 << ones.saturating_sub(32 * at).min(32)) - 1) as u32);
        let parts: Refs = (0..dwords_of(bits)).map(dword).collect();
        self.graph.tuple(&parts)
    }

    pub(super) fn is_negative(&mut self, value: Ref, bits: u32) -> Ref {
        let zero = self.integer_constant(bits, 0);
        self.compare(IntPredicate::Slt, bits, value, zero)
    }

    /// `SMin`, `SMax`, `UMin` or `UMax`.
    pub(super) fn extreme(&mut self, op: Binary, bits: u32, a: Ref, b: Ref) -> Ref {
        let predicate = match op {
            Binary::SMin => IntPredicate::Slt,
            Binary::SMax => IntPredicate::Sgt,
            Binary::UMin => IntPredicate::Ult,
            _ => IntPredicate::Ugt,
        };
        if (2..=32).contains(&bits) {
            let [a, b] = [a, b].map(|value| self.graph.extend(value, bits, predicate.is_signed()));
            return self.graph.binary(op, a, b);
        }
        let first_wins = self.compare(predicate, bits, a, b);
        self.graph.select(first_wins, a, b)
    }

    pub(super) fn absolute(&mut self, bits: u32, value: Ref) -> Ref {
        if bits == 1 {
            return value;
        }
        let value = self.extend(value, bits, true);
        if bits > 32 {
            let sign = self.shift_by(Binary::AShr, value, bits.next_multiple_of(32) - 1);
            return self.negate_if(value, sign);
        }
        let negated = self.graph.negate(value);
        self.graph.binary(Binary::SMax, value, negated)
    }

    /// `sign` is all ones or zero.
    pub(super) fn negate_if(&mut self, value: Ref, sign: Ref) -> Ref {
        let flipped = self.arithmetic(Binary::Xor, value, sign);
        self.arithmetic(Binary::Sub, flipped, sign)
    }

    /// The wrapped result of `Add`, `Sub` or `Mul`, and whether it overflowed. `Shl` is a product too.
    pub(super) fn with_overflow(&mut self, op: Binary, is_signed: bool, bits: u32, a: Ref, b: Ref) -> [Ref; 2] {
        if op == Binary::Shl {
            let result = self.sized(op, bits, a, b);
            let back = self.sized(if is_signed { Binary::AShr } else { Binary::LShr }, bits, result, b);
            return [result, self.compare(IntPredicate::Ne, bits, back, a)];
        }
        if op == Binary::Mul {
            let [a, b] = [a, b].map(|value| self.resize(value, bits, 2 * bits, is_signed));
            let product = self.arithmetic(op, a, b);
            let result = self.resize(product, 2 * bits, bits, false);
            let again = self.resize(result, bits, 2 * bits, is_signed);
            return [result, self.compare(IntPredicate::Ne, 2 * bits, product, again)];
        }
        let result = self.arithmetic(op, a, b);
        let overflowed = match (op, is_signed) {
            (Binary::Add, false) => self.compare(IntPredicate::Ult, bits, result, a),
            (_, false) => self.compare(IntPredicate::Ult, bits, a, b),
            (_, true) => {
                let order = if op == Binary::Add { IntPredicate::Slt } else { IntPredicate::Sgt };
                let (moved, should_move) = (self.compare(order, bits, result, a), self.is_negative(b, bits));
                self.graph.logic(Binary::Xor, moved, should_move)
            }
        };
        [result, overflowed]
    }

    /// `Add`, `Sub` or `Shl` that stops at the ends of the range.
    pub(super) fn saturating(&mut self, op: Binary, is_signed: bool, bits: u32, a: Ref, b: Ref) -> Ref {
        use wavefold_isa::Op::*;
        let most = self.low_ones(bits, bits - u32::from(is_signed));
        if (2..32).contains(&bits) && op != Binary::Shl {
            let [a, b] = [a, b].map(|value| self.graph.extend(value, bits, is_signed));
            let exact = self.graph.binary(op, a, b);
            return match (op, is_signed) {
                (Binary::Add, false) => self.graph.binary(Binary::UMin, exact, most),
                (_, false) => self.graph.binary_with(Binary::SMax, exact, 0),
                (_, true) => {
                    let raised = self.graph.binary_with(Binary::SMax, exact, u32::MAX << (bits - 1));
                    self.graph.binary(Binary::SMin, raised, most)
                }
            };
        }
        let clamping =
            [[v_add_u32, v_add_i32], [v_sub_u32, v_sub_i32]][usize::from(op == Binary::Sub)][usize::from(is_signed)];
        if bits == 32 && op != Binary::Shl && self.supports(clamping) {
            return self.graph.modified(clamping, Flags::CLAMP, &[a, b], &[]);
        }
        let [result, overflowed] = self.with_overflow(op, is_signed, bits, a, b);
        let limit = match (op, is_signed) {
            (Binary::Add | Binary::Shl, false) => most,
            (_, false) => self.integer_constant(bits, 0),
            (_, true) => {
                let (is_low, all) = (self.is_negative(a, bits), self.low_ones(bits, bits));
                let least = self.arithmetic(Binary::Xor, most, all);
                self.graph.select(is_low, least, most)
            }
        };
        self.graph.select(overflowed, limit, result)
    }
}
