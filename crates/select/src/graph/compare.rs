//! Booleans: comparisons, logic and selects.

use wavefold_ir::IntPredicate::{self, *};

use super::{BOOL, Binary, Builder, Flags, Op, Ref};

pub fn unsigned(predicate: IntPredicate) -> IntPredicate {
    match predicate {
        Sgt => Ugt,
        Sge => Uge,
        Slt => Ult,
        Sle => Ule,
        other => other,
    }
}

impl Builder<'_> {
    /// `And`, `Or` or `Xor` of booleans.
    pub fn logic(&mut self, op: Binary, a: Ref, b: Ref) -> Ref {
        let (a, b) =
            if self.constant_of(a).is_some() || self.constant_of(b).is_none() && b < a { (b, a) } else { (a, b) };
        match (op, self.constant_of(b)) {
            (Binary::And, Some(0)) | (Binary::Or, Some(1)) => b,
            (Binary::Xor, Some(1)) => self.not(a),
            (_, Some(_)) => a,
            (Binary::Xor, None) if a == b => self.boolean(false),
            _ if a == b => a,
            _ => self.intern(Op::Binary(op), BOOL, Flags::empty(), &[a, b], 0),
        }
    }

    pub fn not(&mut self, value: Ref) -> Ref {
        let node = self[value];
        if let Some((inner, _)) = self.with_constant(value, Binary::Xor) {
            return inner;
        }
        match node.op {
            Op::Const => self.boolean(node.imm == 0),
            Op::Compare(predicate) => self.compare(predicate.inverse(), node.args[0], node.args[1]),
            _ => {
                let all = self.boolean(true);
                self.intern(Op::Binary(Binary::Xor), BOOL, Flags::empty(), &[value, all], 0)
            }
        }
    }

    pub fn compare_with(&mut self, predicate: IntPredicate, a: Ref, bits: u32) -> Ref {
        let b = self.constant(bits);
        self.compare(predicate, a, b)
    }

    /// Compares dwords or pairs.
    pub fn compare(&mut self, predicate: IntPredicate, a: Ref, b: Ref) -> Ref {
        if a == b {
            return self.boolean(predicate.holds(0, 0, 32));
        }
        let simpler = match (self[a].dwords, self.constant_of(a), self.constant_of(b)) {
            (2, ..) => self.simplify_wide_compare(predicate, a, b),
            (_, Some(a), Some(b)) => Some(self.boolean(predicate.holds(a.into(), b.into(), 32))),
            (_, Some(_), None) => Some(self.compare(predicate.swapped(), b, a)),
            (_, None, Some(bits)) => self.simplify_compare(predicate, a, bits),
            _ => None,
        };
        simpler.unwrap_or_else(|| self.intern(Op::Compare(predicate), BOOL, Flags::empty(), &[a, b], 0))
    }

    fn simplify_compare(&mut self, predicate: IntPredicate, a: Ref, bits: u32) -> Option<Ref> {
        let (node, known) = (self[a], self.known(a));
        let holds = |value: u32| predicate.holds(value.into(), bits.into(), 32);
        if node.op == Op::Select
            && let (Some(yes), Some(no)) = (self.constant_of(node.args[1]), self.constant_of(node.args[2]))
        {
            let (yes, no) = (self.boolean(holds(yes)), self.boolean(holds(no)));
            return Some(self.select(node.args[0], yes, no));
        }
        let is_decided = match predicate {
            Eq | Ne => bits > known.most || bits & known.zero != 0,
            _ => (!predicate.is_signed() || known.is_not_negative()) && holds(0) == holds(known.most),
        };
        is_decided.then(|| self.boolean(holds(0)))
    }

    fn simplify_wide_compare(&mut self, predicate: IntPredicate, a: Ref, b: Ref) -> Option<Ref> {
        let ([a_low, a_high], [b_low, b_high]) = (self.halves(a), self.halves(b));
        if let (Some(a), Some(b)) = (self.wide_constant_of(a), self.wide_constant_of(b)) {
            return Some(self.boolean(predicate.holds(a, b, 64)));
        }
        if a_high == b_high || self.known(a_high).most | self.known(b_high).most == 0 {
            return Some(self.compare(unsigned(predicate), a_low, b_low));
        }
        if self.is_sign_extended(a) && self.is_sign_extended(b) {
            return Some(self.compare(predicate, a_low, b_low));
        }
        match (predicate, self.constant_of(b_low)) {
            (Slt | Sge | Ult | Uge, Some(0)) | (Sgt | Sle | Ugt | Ule, Some(u32::MAX)) => {
                Some(self.compare(predicate, a_high, b_high))
            }
            _ => None,
        }
    }

    /// Selects between booleans, or between values of any one size.
    pub fn select(&mut self, condition: Ref, yes: Ref, no: Ref) -> Ref {
        if let Some(decided) = self.constant_of(condition) {
            return if decided != 0 { yes } else { no };
        }
        if let Some((inverse, _)) = self.with_constant(condition, Binary::Xor) {
            return self.select(inverse, no, yes);
        }
        match (self[yes], self[no]) {
            (_, other) if yes == no || other.op == Op::Undef => yes,
            (other, _) if other.op == Op::Undef => no,
            (node, _) if node.dwords == BOOL => self.select_boolean(condition, yes, no),
            (node, _) if node.dwords > 1 => {
                let mut parts = self.parts(yes);
                for (part, index) in parts.iter_mut().zip(0..) {
                    *part = self.select(condition, *part, self.part(no, index));
                }
                self.tuple(&parts)
            }
            (node, _)
                if node.op == Op::Phi
                    && let Some(phi) = self.select_by_phi(condition, yes, no) =>
            {
                phi
            }
            _ if let Some(extreme) = self.extreme_chosen(condition, [yes, no]) => self.binary(extreme, yes, no),
            (first, second)
                if (first.op, second.op) == (Op::Const, Op::Const)
                    && let Some(moved) = self.moved_bit(condition, [first.imm, second.imm]) =>
            {
                moved
            }
            _ => self.intern(Op::Select, 1, Flags::empty(), &[condition, yes, no], 0),
        }
    }

    /// The minimum or maximum that a choice between the operands of its own comparison is.
    fn extreme_chosen(&self, condition: Ref, choices: [Ref; 2]) -> Option<Binary> {
        let (Op::Compare(predicate), [a, b, _]) = (self[condition].op, self[condition].args) else { return None };
        match if choices == [a, b] { predicate } else { (choices == [b, a]).then(|| predicate.swapped())? } {
            Slt | Sle => Some(Binary::SMin),
            Sgt | Sge => Some(Binary::SMax),
            Ult | Ule => Some(Binary::UMin),
            Ugt | Uge => Some(Binary::UMax),
            Eq | Ne => None,
        }
    }

    /// A choice between zero and one bit, on a test of one bit, as a shift.
    fn moved_bit(&mut self, condition: Ref, choices: [u32; 2]) -> Option<Ref> {
        let [tested, zero, _] = self[condition].args;
        let ((Op::Compare(Ne), [bit, 0]) | (Op::Compare(Eq), [0, bit])) = (self[condition].op, choices) else {
            return None;
        };
        let source = !self.known(tested).zero;
        let fits = self.constant_of(zero) == Some(0) && bit.is_power_of_two() && source.is_power_of_two();
        let op = if bit > source { Binary::Shl } else { Binary::LShr };
        fits.then(|| self.binary_with(op, tested, bit.ilog2().abs_diff(source.ilog2())))
    }

    /// The last of `choices` after the first whose condition holds, or else the first.
    pub fn select_among(&mut self, conditions: &[Ref], choices: &[Ref]) -> Ref {
        self.select_shuffle(conditions, choices).unwrap_or_else(|| {
            conditions
                .iter()
                .zip(&choices[1..])
                .fold(choices[0], |so_far, (&condition, &choice)| self.select(condition, choice, so_far))
        })
    }

    pub fn select_between(&mut self, condition: Ref, yes: u32, no: u32) -> Ref {
        let (yes, no) = (self.constant(yes), self.constant(no));
        self.select(condition, yes, no)
    }

    fn select_boolean(&mut self, condition: Ref, yes: Ref, no: Ref) -> Ref {
        if self.constant_of(yes) == Some(1) {
            return self.logic(Binary::Or, condition, no);
        }
        let otherwise = self.not(condition);
        if self.constant_of(no) == Some(1) {
            return self.logic(Binary::Or, otherwise, yes);
        }
        let (yes, no) = (self.logic(Binary::And, condition, yes), self.logic(Binary::And, otherwise, no));
        self.logic(Binary::Or, yes, no)
    }
}
