//! Runs of registers, numbered in one sequence over all register files.

use std::fmt;

use wavefold_isa::{Kind, Operand};

const FILE: u16 = 256;

/// A run of physical registers. It is empty for a constant, an absent operand or the null register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    first: u16,
    end: u16,
}

impl Span {
    pub const EMPTY: Self = Self { first: 0, end: 0 };
    pub(crate) const VCC: Self = Self::of(Operand::sgpr(Operand::VCC_LO, 2));
    pub(crate) const EXEC: Self = Self::of(Operand::sgpr(Operand::EXEC_LO, 2));
    pub(crate) const M0: Self = Self::of(Operand::sgpr(Operand::M0, 1));
    pub(crate) const VCC_IS_ZERO: Self = Self::of(Operand::sgpr(Operand::VCCZ, 1));
    pub(crate) const EXEC_IS_ZERO: Self = Self::of(Operand::sgpr(Operand::EXECZ, 1));

    #[inline]
    pub const fn of(operand: Operand) -> Self {
        let file = match operand.kind {
            Kind::Sgpr if operand.value != Operand::NULL => 0,
            Kind::Vgpr => FILE,
            Kind::Agpr => 2 * FILE,
            _ => return Self::EMPTY,
        };
        let first = file + operand.value as u16;
        Self { first, end: first + operand.dwords as u16 }
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.end == 0
    }

    #[inline]
    pub const fn overlaps(self, other: Self) -> bool {
        (self.first < other.end) & (other.first < self.end)
    }

    pub(crate) const fn contains(self, other: Self) -> bool {
        self.first <= other.first && other.end <= self.end
    }

    #[inline]
    pub fn overlaps_any(self, others: &[Self]) -> bool {
        others.iter().fold(false, |found, &other| found | self.overlaps(other))
    }

    #[inline]
    pub(crate) const fn is_vector(self) -> bool {
        self.first >= FILE
    }

    /// One bit for each of the numbered scalar registers and VCC that it covers.
    #[inline]
    pub(crate) const fn scalar_bits(self) -> u128 {
        if self.end > Self::VCC.end { 0 } else { (1 << self.end) - (1 << self.first) }
    }

    /// The lowest register of a set from `scalar_bits`.
    pub(crate) const fn first_of(bits: u128) -> Self {
        Self::of(Operand::sgpr(bits.trailing_zeros(), 1))
    }
}

impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let named = [(Self::VCC, "vcc"), (Self::EXEC, "exec"), (Self::M0, "m0")];
        if let Some((_, name)) = named.iter().find(|(span, _)| span.overlaps(*self)) {
            return out.write_str(name);
        }
        let (file, first) = (["s", "v", "a"][usize::from(self.first / FILE).min(2)], self.first % FILE);
        match self.end - self.first {
            0 | 1 => write!(out, "{file}{first}"),
            count => write!(out, "{file}[{first}:{}]", first + count - 1),
        }
    }
}
