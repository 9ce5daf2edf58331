//! Integer arithmetic as circuits.

use super::circuit::{Bit, Circuit};

/// Bits, the lowest first.
pub type Word = Vec<Bit>;

pub fn constant(width: usize, bits: i64) -> Word {
    (0..width).map(|place| Bit::from(bits >> place.min(63) & 1 == 1)).collect()
}

pub fn complement(word: &[Bit]) -> Word {
    word.iter().map(|&bit| !bit).collect()
}

pub fn top(word: &[Bit]) -> Bit {
    word[word.len() - 1]
}

/// Truncates, or fills up with `fill`.
pub fn resized(word: &[Bit], width: usize, fill: Bit) -> Word {
    (0..width).map(|place| word.get(place).copied().unwrap_or(fill)).collect()
}

impl Circuit {
    pub fn bitwise(&self, gate: fn(&Self, Bit, Bit) -> Bit, a: &[Bit], b: &[Bit]) -> Word {
        a.iter().zip(b).map(|(&a, &b)| gate(self, a, b)).collect()
    }

    pub fn select(&self, condition: Bit, if_true: &[Bit], if_false: &[Bit]) -> Word {
        if_true.iter().zip(if_false).map(|(&a, &b)| self.choose(condition, a, b)).collect()
    }

    pub fn equal(&self, a: &[Bit], b: &[Bit]) -> Bit {
        !self.any(&self.bitwise(Self::xor, a, b))
    }

    pub fn less(&self, a: &[Bit], b: &[Bit]) -> Bit {
        a.iter().zip(b).fold(Bit::FALSE, |less, (&a, &b)| self.choose(self.xor(a, b), b, less))
    }

    pub fn signed_less(&self, a: &[Bit], b: &[Bit]) -> Bit {
        self.xor(self.less(a, b), self.xor(top(a), top(b)))
    }

    pub fn add_with_carry(&self, a: &[Bit], b: &[Bit], mut carry: Bit) -> Word {
        let add_place = |(&a, &b)| {
            let differ = self.xor(a, b);
            let sum = self.xor(differ, carry);
            carry = self.or(self.and(a, b), self.and(differ, carry));
            sum
        };
        a.iter().zip(b).map(add_place).collect()
    }

    pub fn add(&self, a: &[Bit], b: &[Bit]) -> Word {
        self.add_with_carry(a, b, Bit::FALSE)
    }

    pub fn subtract(&self, a: &[Bit], b: &[Bit]) -> Word {
        self.add_with_carry(a, &complement(b), Bit::TRUE)
    }

    pub fn negate_if(&self, condition: Bit, word: &[Bit]) -> Word {
        let flipped: Word = word.iter().map(|&bit| self.xor(bit, condition)).collect();
        self.add_with_carry(&flipped, &constant(word.len(), 0), condition)
    }

    /// Both orders of the factors give the same gates.
    pub fn multiply(&self, a: &[Bit], b: &[Bit]) -> Word {
        let (multiplier, multiplicand) = (a.min(b), a.max(b));
        multiplier.iter().enumerate().fold(constant(a.len(), 0), |sum, (place, &digit)| {
            let row = (0..a.len()).map(|bit| bit.checked_sub(place).map_or(Bit::FALSE, |bit| multiplicand[bit]));
            self.add(&sum, &row.map(|bit| self.and(bit, digit)).collect::<Word>())
        })
    }

    /// Also tells whether a set bit was shifted out.
    pub fn shift_right(&self, word: &[Bit], amount: &[Bit], fill: Bit) -> (Word, Bit) {
        amount.iter().enumerate().fold((word.to_vec(), Bit::FALSE), |(word, lost), (place, &digit)| {
            let (out, kept) = word.split_at(word.len().min(1 << place.min(16)));
            let shifted = resized(kept, word.len(), fill);
            (self.select(digit, &shifted, &word), self.or(lost, self.and(digit, self.any(out))))
        })
    }

    pub fn shift_left(&self, word: &[Bit], amount: &[Bit]) -> Word {
        let reversed: Word = word.iter().rev().copied().collect();
        self.shift_right(&reversed, amount, Bit::FALSE).0.into_iter().rev().collect()
    }

    pub fn leading_zeros(&self, word: &[Bit], width: usize) -> Word {
        let count = |zeros: usize| constant(width, zeros as i64);
        let places = word.iter().enumerate();
        places.fold(count(word.len()), |below, (place, &bit)| self.select(bit, &count(word.len() - 1 - place), &below))
    }

    pub fn count_ones(&self, word: &[Bit]) -> Word {
        let zero = constant(word.len(), 0);
        word.iter().fold(zero.clone(), |count, &bit| self.add_with_carry(&count, &zero, bit))
    }
}
