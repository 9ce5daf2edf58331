//! Algebra on dwords.

use super::Binary::{self, *};
use super::{Builder, Flags, Op, Ref};

impl Binary {
    fn commutes(self) -> bool {
        !matches!(self, Sub | Shl | LShr | AShr)
    }

    fn evaluate(self, a: u32, b: u32) -> u32 {
        match self {
            Add => a.wrapping_add(b),
            Sub => a.wrapping_sub(b),
            Mul => a.wrapping_mul(b),
            MulHighUnsigned => ((u64::from(a) * u64::from(b)) >> 32) as u32,
            MulHighSigned => ((i64::from(a as i32) * i64::from(b as i32)) >> 32) as u32,
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Shl => a.wrapping_shl(b),
            LShr => a.wrapping_shr(b),
            AShr => (a as i32).wrapping_shr(b) as u32,
            SMin => (a as i32).min(b as i32) as u32,
            SMax => (a as i32).max(b as i32) as u32,
            UMin => a.min(b),
            UMax => a.max(b),
        }
    }
}

impl Builder<'_> {
    #[inline]
    pub fn binary(&mut self, op: Binary, a: Ref, b: Ref) -> Ref {
        self.flagged(op, Flags::empty(), a, b)
    }

    pub fn binary_with(&mut self, op: Binary, a: Ref, bits: u32) -> Ref {
        let b = self.constant(bits);
        self.binary(op, a, b)
    }

    pub fn negate(&mut self, value: Ref) -> Ref {
        let zero = self.constant(0);
        self.binary(Sub, zero, value)
    }

    pub fn flagged(&mut self, op: Binary, flags: Flags, a: Ref, b: Ref) -> Ref {
        let (mut a, mut b) = (self.defined(a), self.defined(b));
        let (left, mut right) = (self.constant_of(a), self.constant_of(b));
        if let (Some(left), Some(right)) = (left, right) {
            return self.constant(op.evaluate(left, right));
        }
        if op.commutes() && left.is_some() {
            (a, b, right) = (b, a, left);
        }
        let simpler = match right {
            Some(bits) => self.simplify_with_constant(op, flags, a, bits),
            None => self.simplify_variables(op, a, b),
        };
        simpler.unwrap_or_else(|| {
            let args = if op.commutes() && right.is_none() && b < a { [b, a] } else { [a, b] };
            let node = self.intern(Op::Binary(op), 1, flags, &args, 0);
            if self.known(node).most == 0 { self.constant(0) } else { node }
        })
    }

    /// An undefined operand may be taken for zero.
    #[inline]
    pub fn defined(&mut self, value: Ref) -> Ref {
        if self[value].op == Op::Undef { self.constant(0) } else { value }
    }

    fn simplify_variables(&mut self, op: Binary, a: Ref, b: Ref) -> Option<Ref> {
        Some(match op {
            And | Or | SMin | SMax | UMin | UMax if a == b => a,
            Sub | Xor if a == b => self.constant(0),
            Xor if self.known(a).zero | self.known(b).zero == u32::MAX => self.binary(Or, a, b),
            And | Or | Xor => {
                let ((first, bits), (second, other_bits)) = (self.as_flag(a)?, self.as_flag(b)?);
                let condition = (bits == other_bits).then(|| self.logic(op, first, second))?;
                self.select_between(condition, bits, 0)
            }
            Mul => {
                let by_flag = |[flag, value]: [Ref; 2]| Some((self.as_flag(flag).filter(|flag| flag.1 == 1)?.0, value));
                let ((condition, value), zero) = (by_flag([a, b]).or_else(|| by_flag([b, a]))?, self.constant(0));
                self.select(condition, value, zero)
            }
            AShr if self.known(a).is_not_negative() => self.binary(LShr, a, b),
            Shl | LShr | AShr => {
                let count = self.demanded(b, 31);
                (count != b).then(|| self.binary(op, a, count))?
            }
            _ => return None,
        })
    }

    /// The condition and the constant of `condition ? constant : 0`.
    fn as_flag(&self, value: Ref) -> Option<(Ref, u32)> {
        let [condition, yes, no] = self[value].args;
        (self[value].op == Op::Select && self.constant_of(no) == Some(0))
            .then(|| Some((condition, self.constant_of(yes)?)))?
    }

    fn simplify_with_constant(&mut self, op: Binary, flags: Flags, a: Ref, bits: u32) -> Option<Ref> {
        let known = self.known(a);
        let inner = self.with_constant(a, op);
        Some(match (op, bits) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr | UMax, 0) | (Mul, 1) => a,
            (Mul | MulHighUnsigned | MulHighSigned | And | UMin, 0) | (Or, u32::MAX) => self.constant(bits),
            (Shl | LShr | AShr, 32..) => self.binary_with(op, a, bits & 31),
            (Sub, _) => {
                let kept = if bits == 1 << 31 { Flags::empty() } else { flags & Flags::NO_SIGNED_WRAP };
                let negated = self.constant(bits.wrapping_neg());
                self.flagged(Add, kept, a, negated)
            }
            (Add, _) => {
                let (value, first) = inner?;
                let mut kept = flags & self[a].flags;
                if (first as i32).checked_add(bits as i32).is_none() {
                    kept -= Flags::NO_SIGNED_WRAP;
                }
                let sum = self.constant(first.wrapping_add(bits));
                self.flagged(Add, kept, value, sum)
            }
            (Mul, u32::MAX) => self.negate(a),
            (Mul, _) if bits.is_power_of_two() => {
                let kept = flags & if bits == 1 << 31 { Flags::NO_UNSIGNED_WRAP } else { Flags::NO_WRAP };
                let count = self.constant(bits.trailing_zeros());
                self.flagged(Shl, kept, a, count)
            }
            (And, _) if bits | known.zero == u32::MAX => a,
            // As a sum, its constant can leave an address.
            (Xor, _) if bits & !known.zero == 0 && inner.is_none() => self.binary_with(Or, a, bits),
            (And | Or | Xor, _) if inner.is_some() => {
                let (value, first) = inner?;
                self.binary_with(op, value, op.evaluate(first, bits))
            }
            (And, _) => self.with_fewer_bits(op, a, bits, bits)?,
            (AShr, _) if known.is_not_negative() => self.binary_with(LShr, a, bits),
            (AShr, _) if known.signed_bits == 1 => a,
            (Shl | LShr | AShr, _) if inner.is_some() => match inner.map(|(value, first)| (value, first + bits))? {
                (_, 32..) if op != AShr => self.constant(0),
                (value, total) => {
                    let (kept, count) = (flags & self[a].flags, self.constant(total.min(31)));
                    self.flagged(op, kept, value, count)
                }
            },
            (AShr, 16 | 24) => {
                let (value, _) = self.with_constant(a, Shl).filter(|&(_, count)| count == bits)?;
                self.sign_extend(value, 32 - bits)
            }
            (Shl, _) if flags.is_empty() => self.with_fewer_bits(op, a, bits, u32::MAX >> bits)?,
            (LShr, _) => self.with_fewer_bits(op, a, bits, u32::MAX << bits)?,
            (UMin, _) if known.most <= bits => a,
            (SMin, _) if known.is_not_negative() && known.most as i32 <= bits as i32 => a,
            (SMax, _) if known.is_not_negative() && bits as i32 <= 0 => a,
            _ => return None,
        })
    }

    fn with_fewer_bits(&mut self, op: Binary, a: Ref, bits: u32, read: u32) -> Option<Ref> {
        let simpler = self.demanded(a, read);
        (simpler != a).then(|| self.binary_with(op, simpler, bits))
    }

    /// A value, no dearer than `value`, that agrees with it in the bits `read`.
    pub fn demanded(&mut self, mut value: Ref, read: u32) -> Ref {
        // Bounded, so that a long chain is not walked once for each of its links.
        for _ in 0..4 {
            let node = self[value];
            let [a, b, c] = node.args;
            value = match node.op {
                Op::Binary(And) if self.constant_of(b).is_some_and(|mask| read & !(mask | self.known(a).zero) == 0) => {
                    a
                }
                Op::Binary(Or | Xor) if read & !self.known(b).zero == 0 => a,
                Op::Binary(Or | Xor) if read & !self.known(a).zero == 0 => b,
                Op::SignExtend if read >> node.imm == 0 => a,
                Op::Funnel => match self.constant_of(c) {
                    Some(count) if read & !(u32::MAX >> count) == 0 => return self.binary(LShr, b, c),
                    Some(count) if read & u32::MAX >> count == 0 => return self.binary_with(Shl, a, 32 - count),
                    _ => break,
                },
                _ => break,
            };
        }
        value
    }

    /// Clears all but the low `bits` bits.
    pub fn zero_extend(&mut self, value: Ref, bits: u32) -> Ref {
        if bits >= 32 { value } else { self.binary_with(And, value, (1 << bits) - 1) }
    }

    pub fn sign_extend(&mut self, value: Ref, bits: u32) -> Ref {
        if u32::from(self.known(value).signed_bits) <= bits {
            return value;
        }
        if self.known(value).zero >> (bits - 1) & 1 != 0 {
            return self.zero_extend(value, bits);
        }
        let value = self.demanded(value, (1 << bits) - 1);
        if let Some(constant) = self.constant_of(value) {
            return self.constant(((constant << (32 - bits)) as i32 >> (32 - bits)) as u32);
        }
        match self.with_constant(value, LShr) {
            Some((source, count)) if count + bits == 32 => self.binary_with(AShr, source, count),
            _ => self.intern(Op::SignExtend, 1, Flags::empty(), &[value], bits),
        }
    }

    pub fn extend(&mut self, value: Ref, bits: u32, is_signed: bool) -> Ref {
        if is_signed { self.sign_extend(value, bits) } else { self.zero_extend(value, bits) }
    }

    /// The low dword of `high:low`, shifted right by the low five bits of `count`.
    pub fn funnel(&mut self, high: Ref, low: Ref, count: Ref) -> Ref {
        let (high, low, count) = (self.defined(high), self.defined(low), self.demanded(count, 31));
        match self.constant_of(count) {
            Some(bits @ 32..) => self.funnel_by(high, low, bits & 31),
            Some(0) => low,
            _ if self.constant_of(high) == Some(0) => self.binary(LShr, low, count),
            Some(bits) if self.known(low).most >> bits == 0 => self.binary_with(Shl, high, 32 - bits),
            Some(bits) if self.constant_of(high).and(self.constant_of(low)).is_some() => {
                self.constant(self[high].imm << (32 - bits) | self[low].imm >> bits)
            }
            _ => self.intern(Op::Funnel, 1, Flags::empty(), &[high, low, count], 0),
        }
    }

    pub fn funnel_by(&mut self, high: Ref, low: Ref, count: u32) -> Ref {
        let count = self.constant(count);
        self.funnel(high, low, count)
    }
}
