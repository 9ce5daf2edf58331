//! The encodings of lines that have been assembled before. Code repeats itself a lot.

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::source::Excerpt;

const MAX_LINES: usize = 1 << 16;
/// The text that a compiler writes for each line that is new, roughly.
const BYTES_PER_NEW_LINE: usize = 256;

/// A line that is compared by its text, which it does not copy.
struct Key(Excerpt);

impl Borrow<str> for Key {
    fn borrow(&self) -> &str {
        self.0.as_str()
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_str().hash(state);
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl Eq for Key {}

/// It is for lines that hold one instruction and name no symbol.
#[derive(Default)]
pub struct KnownLines {
    places: FxHashMap<Key, Range<u32>>,
    words: Vec<u32>,
}

impl KnownLines {
    pub fn for_text(text: &str) -> Self {
        let mut known = Self::default();
        known.places.reserve(MAX_LINES.min(text.len() / BYTES_PER_NEW_LINE));
        known
    }

    #[inline]
    pub fn get(&self, line: &str) -> Option<&[u32]> {
        if line.starts_with(['.', ';']) {
            return None;
        }
        self.places.get(line).map(|place| &self.words[place.start as usize..place.end as usize])
    }

    pub fn insert(&mut self, line: Excerpt, words: &[u32]) {
        if self.places.len() < MAX_LINES {
            let start = self.words.len() as u32;
            self.words.extend_from_slice(words);
            self.places.insert(Key(line), start..self.words.len() as u32);
        }
    }
}
