//! What is known about a dword from the operations that made it. Wrap flags are not trusted here, because a value
//! that breaks them is only poison, and may still be computed.

use wavefold_isa as isa;

use super::{Binary, Flags, Graph, Op, Ref};

#[derive(Clone, Copy, Debug)]
pub struct Facts {
    /// The bits that are zero.
    pub zero: u32,
    /// No lane's value is greater, unsigned.
    pub most: u32,
    /// The value is the sign extension of this many low bits.
    pub signed_bits: u8,
    /// A guess that steers choices of form. Divergence analysis decides.
    pub is_divergent: bool,
}

fn low_bits(count: u32) -> u32 {
    ((1u64 << count.min(32)) - 1) as u32
}

impl Facts {
    pub const fn unknown(is_divergent: bool) -> Self {
        Self { zero: 0, most: u32::MAX, signed_bits: 32, is_divergent }
    }

    /// Sharpens each fact by the others.
    #[inline]
    pub fn new(zero: u32, most: u32, signed_bits: u8, is_divergent: bool) -> Self {
        let most = most.min(!zero);
        let width = 32 - most.leading_zeros();
        Self {
            zero: zero | !low_bits(width),
            most,
            signed_bits: signed_bits.min(width as u8 + 1).min(32),
            is_divergent,
        }
    }

    /// What holds for a value that may be either.
    pub fn either(self, other: Self) -> Self {
        Self {
            zero: self.zero & other.zero,
            most: self.most.max(other.most),
            signed_bits: self.signed_bits.max(other.signed_bits),
            is_divergent: self.is_divergent || other.is_divergent,
        }
    }

    pub fn is_not_negative(self) -> bool {
        self.most <= i32::MAX as u32
    }

    pub fn fits(self, bits: u32) -> bool {
        self.most <= low_bits(bits)
    }

    pub fn trailing_zeros(self) -> u32 {
        self.zero.trailing_ones()
    }
}

/// The bits that are zero, the greatest value, and the signed width.
type Bounds = (u32, u32, u8);

const UNBOUNDED: Bounds = (0, u32::MAX, 32);

fn binary(op: Binary, a: Facts, b: Facts, count: Option<u32>) -> Bounds {
    let wider = a.signed_bits.max(b.signed_bits);
    let aligned = low_bits(a.trailing_zeros().min(b.trailing_zeros()));
    match (op, count) {
        (Binary::Add, _) if a.zero | b.zero == u32::MAX => (a.zero & b.zero, a.most.saturating_add(b.most), wider + 1),
        (Binary::Add, _) => (aligned, a.most.saturating_add(b.most), wider + 1),
        (Binary::Sub, _) => (aligned, u32::MAX, wider + 1),
        (Binary::Mul, _) => {
            let zero = low_bits(a.trailing_zeros() + b.trailing_zeros());
            (zero, a.most.saturating_mul(b.most), a.signed_bits + b.signed_bits)
        }
        (Binary::MulHighUnsigned, _) => (0, ((u64::from(a.most) * u64::from(b.most)) >> 32) as u32, 32),
        (Binary::MulHighSigned, _) => UNBOUNDED,
        (Binary::And, _) => (a.zero | b.zero, a.most.min(b.most), wider),
        (Binary::Or | Binary::Xor, _) => (a.zero & b.zero, a.most.saturating_add(b.most), wider),
        (Binary::Shl, Some(count)) => {
            (a.zero << count | low_bits(count), a.most.saturating_mul(1 << count), a.signed_bits + count as u8)
        }
        (Binary::Shl, None) => (low_bits(a.trailing_zeros()), a.most.saturating_mul(1 << b.most.min(31)), 32),
        (Binary::LShr, Some(count)) => (a.zero >> count, a.most >> count, 32),
        (Binary::LShr, None) => (0, a.most, 32),
        (Binary::AShr, _) => (0, u32::MAX, a.signed_bits.saturating_sub(count.unwrap_or(0) as u8).max(1)),
        (Binary::UMin, _) => (a.zero & b.zero, a.most.min(b.most), wider),
        (Binary::SMax, _) if a.is_not_negative() || b.is_not_negative() => {
            (a.zero & b.zero, a.most.max(b.most).min(low_bits(u32::from(wider) - 1)), wider)
        }
        (Binary::UMax | Binary::SMin | Binary::SMax, _) => (a.zero & b.zero, a.most.max(b.most), wider),
    }
}

impl Graph {
    /// Works out the facts of a new pure node, and of its parts. It knows only whether it diverges.
    #[inline]
    pub(super) fn derive_facts(&mut self, node: Ref) {
        let is_divergent = self.known(node).is_divergent;
        if self[node].dwords == 1 {
            let (zero, most, signed_bits) = self.bounds(node);
            self.facts[node.index()] = Facts::new(zero, most, signed_bits, is_divergent);
        } else if self[node].dwords > 1
            && let Some((aligned, most)) = self.wide_bounds(node)
        {
            let low_most = u32::try_from(most).unwrap_or(u32::MAX);
            self.facts[node.index() + 1] = Facts::new(low_bits(aligned), low_most, 32, is_divergent);
            self.facts[node.index() + 2] = Facts::new(0, (most >> 32) as u32, 32, is_divergent);
        }
    }

    #[inline]
    fn bounds(&self, node: Ref) -> Bounds {
        let node = &self[node];
        let arg = |index: usize| self.known(node.args[index]);
        match node.op {
            Op::Const => (!node.imm, node.imm, 33 - (node.imm ^ (node.imm as i32 >> 31) as u32).leading_zeros() as u8),
            // It may ignore the top bytes of its operands, and then its own top byte is anything.
            Op::Binary(Binary::Mul) if node.flags == Flags::NARROW && !(arg(0).fits(24) && arg(1).fits(24)) => {
                UNBOUNDED
            }
            Op::Binary(op) => binary(op, arg(0), arg(1), self.constant_of(node.args[1]).map(|count| count & 31)),
            Op::Frozen => (arg(0).zero, arg(0).most, arg(0).signed_bits),
            Op::SignExtend => (low_bits(arg(0).trailing_zeros().min(node.imm)), u32::MAX, node.imm as u8),
            Op::Select => {
                let either = arg(1).either(arg(2));
                (either.zero, either.most, either.signed_bits)
            }
            Op::Funnel => match self.constant_of(node.args[2]) {
                Some(count) => {
                    (((u64::from(arg(0).zero) << 32 | u64::from(arg(1).zero)) >> count) as u32, u32::MAX, 32)
                }
                None => UNBOUNDED,
            },
            Op::Permute => {
                let sources = (u64::from(arg(0).zero) << 32 | u64::from(arg(1).zero)).to_le_bytes();
                let zero = |selector: u8| sources.get(usize::from(selector)).copied().unwrap_or(0xff);
                (u32::from_le_bytes(node.imm.to_le_bytes().map(zero)), u32::MAX, 32)
            }
            Op::Pure(isa::Op::v_bcnt_u32_b32 | isa::Op::v_mbcnt_lo_u32_b32) => (0, arg(1).most.saturating_add(32), 32),
            Op::Pure(isa::Op::v_mbcnt_hi_u32_b32) => (0, arg(1).most.saturating_add(31), 32),
            _ => UNBOUNDED,
        }
    }

    /// No lane's value of a pair is greater.
    pub fn wide_most(&self, pair: Ref) -> u64 {
        let [low, high] = self.halves(pair).map(|half| u64::from(self.known(half).most));
        high << 32 | low
    }

    /// The trailing zeros and the greatest value of a pair.
    #[inline(never)]
    fn wide_bounds(&self, node: Ref) -> Option<(u32, u64)> {
        let [a, b, c] = self[node].args;
        let aligned = |value| self.known(self.part(value, 0)).trailing_zeros();
        Some(match self[node].op {
            Op::Binary(Binary::Add) => {
                (aligned(a).min(aligned(b)), self.wide_most(a).saturating_add(self.wide_most(b)))
            }
            Op::Binary(Binary::Shl) => {
                let count = self.constant_of(b)?;
                (aligned(a) + count, self.wide_most(a).saturating_mul(1 << count))
            }
            Op::Binary(Binary::LShr) => (0, self.wide_most(a) >> self.constant_of(b).unwrap_or(0)),
            Op::Binary(Binary::And) => (aligned(a).max(aligned(b)), self.wide_most(a).min(self.wide_most(b))),
            Op::MulAddWide { signed } => {
                let product = u64::from(self.known(a).most) * u64::from(self.known(b).most);
                let most = if signed { u64::MAX } else { product.saturating_add(self.wide_most(c)) };
                ((aligned(a) + aligned(b)).min(aligned(c)), most)
            }
            _ => return None,
        })
    }
}
