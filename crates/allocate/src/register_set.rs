//! Sets of physical registers of one file.

use std::ops::{BitAnd, BitOr, BitOrAssign, Not, Range};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(align(16))]
pub struct RegisterSet([u64; 4]);

impl RegisterSet {
    pub const CAPACITY: u32 = 256;
    pub const EMPTY: Self = Self([0; 4]);

    #[inline]
    pub fn of(register: u32) -> Self {
        Self::range(register..register + 1)
    }

    #[inline]
    pub fn below(end: u32) -> Self {
        static PREFIXES: [RegisterSet; 257] = {
            let (mut prefixes, mut register) = ([RegisterSet::EMPTY; 257], 0);
            while register < 256 {
                prefixes[register + 1] = prefixes[register];
                prefixes[register + 1].0[register / 64] |= 1 << (register % 64);
                register += 1;
            }
            prefixes
        };
        PREFIXES[end.min(Self::CAPACITY) as usize]
    }

    #[inline]
    pub fn range(registers: Range<u32>) -> Self {
        Self::below(registers.end) & !Self::below(registers.start)
    }

    /// The registers that are `phase` above a multiple of `alignment`, which is 1, 2 or 4.
    #[inline]
    pub fn aligned(alignment: u32, phase: u32) -> Self {
        let pattern: u64 = match alignment {
            1 => u64::MAX,
            2 => 0x5555_5555_5555_5555,
            _ => 0x1111_1111_1111_1111,
        };
        Self([pattern << phase; 4])
    }

    #[inline]
    pub fn insert(&mut self, register: u32) {
        self.0[register as usize / 64] |= 1 << (register % 64);
    }

    #[inline]
    pub fn remove(&mut self, register: u32) {
        self.0[register as usize / 64] &= !(1 << (register % 64));
    }

    /// The registers from which on `dwords` in a row are members.
    #[inline]
    pub fn windows(mut self, dwords: u8) -> Self {
        let (mut covered, dwords) = (1, u32::from(dwords));
        while covered < dwords {
            let step = covered.min(dwords - covered);
            (self, covered) = (self & self.lowered(step), covered + step);
        }
        self
    }

    #[inline]
    pub fn contains(&self, register: u32) -> bool {
        self.0.get(register as usize / 64).is_some_and(|word| word >> (register % 64) & 1 != 0)
    }

    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    #[inline]
    pub fn first(&self) -> Option<u32> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some(64 * word as u32 + self.0[word].trailing_zeros())
    }

    /// One past the highest member.
    pub fn end(&self) -> u32 {
        self.0
            .iter()
            .rposition(|&word| word != 0)
            .map_or(0, |word| 64 * (word as u32 + 1) - self.0[word].leading_zeros())
    }

    /// The members whose partner in an aligned pair is not one.
    pub fn without_pairs(self) -> Self {
        const EVEN: u64 = 0x5555_5555_5555_5555;
        Self(self.0.map(|word| word & !((word & word >> 1 & EVEN) * 3)))
    }

    /// Each member lowered by `distance`, which is below 64.
    #[inline]
    pub fn lowered(self, distance: u32) -> Self {
        Self(std::array::from_fn(|word| {
            let above = self.0.get(word + 1).copied().unwrap_or(0);
            ((u128::from(above) << 64 | u128::from(self.0[word])) >> (distance % 64)) as u64
        }))
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl BitOrAssign for RegisterSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl Not for RegisterSet {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(self.0.map(|word| !word))
    }
}
