//! One record: a code, then operands that are taken one by one.

use wavefold_ir::Result;

use super::malformed;

#[derive(Clone, Default)]
pub(super) struct Record {
    words: Vec<u64>,
    at: usize,
}

impl Record {
    /// Empties the record, and gives the place for the next one's code and operands.
    #[inline]
    pub fn restart(&mut self) -> &mut Vec<u64> {
        self.at = 1;
        self.words.clear();
        &mut self.words
    }

    #[inline]
    pub fn code(&self) -> u64 {
        self.words[0]
    }

    #[inline]
    pub fn rest(&self) -> &[u64] {
        &self.words[self.at..]
    }

    #[inline]
    pub fn optional(&mut self) -> Option<u64> {
        let word = *self.words.get(self.at)?;
        self.at += 1;
        Some(word)
    }

    #[inline]
    pub fn next(&mut self) -> Result<u64> {
        self.optional().ok_or_else(too_short)
    }

    pub fn take(&mut self, count: u64) -> Result<&[u64]> {
        let words = self.words[self.at..].get(..count as usize).ok_or_else(too_short)?;
        self.at += words.len();
        Ok(words)
    }

    /// The remaining operands as the bytes of a string.
    pub fn bytes(&self) -> Vec<u8> {
        to_bytes(self.rest())
    }
}

#[cold]
pub(super) fn too_short() -> wavefold_ir::Diagnostic {
    malformed("a record is too short")
}

pub(super) fn to_bytes(words: &[u64]) -> Vec<u8> {
    words.iter().map(|&word| word as u8).collect()
}

/// A number that is stored with its sign in the lowest bit.
#[inline]
pub(super) fn signed(word: u64) -> u64 {
    match word {
        1 => 1 << 63,
        _ if word & 1 == 1 => (word >> 1).wrapping_neg(),
        _ => word >> 1,
    }
}
