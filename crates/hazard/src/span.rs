//! Runs of registers, numbered in one sequence over all register files.

use std::fmt;

use wavefold_isa::{Kind, Operand};

/// The numbers that each kind of operand has. Those past 256 keep the low registers of the files apart in a footprint.
const FILE: u16 = 256 + 40;
const SCALARS: u16 = Kind::Sgpr as u16 * FILE;

/// A run of physical registers. It is empty for an absent operand.
///
/// Constants have numbers too, which no register overlaps. That spares a test on every operand.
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
        let first = operand.kind as u16 * FILE + operand.value as u8 as u16;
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
        self.first >= Kind::Vgpr as u16 * FILE && self.first < (Kind::Agpr as u16 + 1) * FILE
    }

    /// One bit for each register, modulo 64. Spans that overlap have a bit in common.
    #[inline]
    pub(crate) const fn footprint(self) -> u64 {
        ((1_u64 << ((self.end - self.first) & 63)) - 1).rotate_left(self.first as u32)
    }

    /// One bit for each of the numbered scalar registers and VCC that it covers.
    #[inline]
    pub(crate) const fn scalar_bits(self) -> u128 {
        if self.first < SCALARS || self.end > Self::VCC.end {
            0
        } else {
            (1 << (self.end - SCALARS)) - (1 << (self.first - SCALARS))
        }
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
        let files = [(Kind::Vgpr, "v"), (Kind::Agpr, "a")];
        let file = files.iter().find(|file| file.0 as u16 == self.first / FILE).map_or("s", |file| file.1);
        let first = self.first % FILE;
        match self.end - self.first {
            0 | 1 => write!(out, "{file}{first}"),
            count => write!(out, "{file}[{first}:{}]", first + count - 1),
        }
    }
}
