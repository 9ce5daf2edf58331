//! Immutable sets of numbers in one arena, each a sorted list of its non-empty 64-bit words.

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Set {
    start: u32,
    end: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Word {
    index: u32,
    bits: u64,
}

#[derive(Default)]
pub struct Sets {
    words: Vec<Word>,
}

impl Sets {
    pub fn clear(&mut self) {
        self.words.clear();
    }

    fn words(&self, set: Set) -> &[Word] {
        &self.words[set.start as usize..set.end as usize]
    }

    fn since(&self, start: usize) -> Set {
        Set { start: start as u32, end: self.words.len() as u32 }
    }

    pub fn add_sorted(&mut self, members: &[u32]) -> Set {
        let start = self.words.len();
        for group in members.chunk_by(|a, b| a / 64 == b / 64) {
            let bits = group.iter().fold(0, |bits, member| bits | 1 << (member % 64));
            self.words.push(Word { index: group[0] / 64, bits });
        }
        self.since(start)
    }

    #[inline]
    pub fn union(&mut self, a: Set, b: Set) -> Set {
        if a.start == a.end || a == b {
            return b;
        }
        if b.start == b.end {
            return a;
        }
        // One is the start of the other.
        if a.start == b.start {
            return Set { end: a.end.max(b.end), ..a };
        }
        self.merge(a, b)
    }

    fn merge(&mut self, a: Set, b: Set) -> Set {
        if let &[Word { index, bits }] = self.words(b)
            && bits & !self.word(a, index) == 0
        {
            return a;
        }
        let start = self.words.len();
        // The sets of neighbouring blocks mostly differ in their last word.
        let common = self.words(a).iter().zip(self.words(b)).take_while(|(x, y)| x == y).count();
        let (mut left, mut right) = (a.start as usize + common, b.start as usize + common);
        self.words.extend_from_within(a.start as usize..left);
        // Whether each has a member that the other lacks.
        let (mut a_adds, mut b_adds) = (false, false);
        while left < a.end as usize && right < b.end as usize {
            let (x, y) = (self.words[left], self.words[right]);
            let index = x.index.min(y.index);
            let [x_bits, y_bits] = [x, y].map(|word| if word.index == index { word.bits } else { 0 });
            let bits = x_bits | y_bits;
            (a_adds, b_adds) = (a_adds | (bits != y_bits), b_adds | (bits != x_bits));
            left += usize::from(x.index == index);
            right += usize::from(y.index == index);
            self.words.push(Word { index, bits });
        }
        let (a_rest, b_rest) = (left..a.end as usize, right..b.end as usize);
        // Sharing keeps the arena small where many blocks have the same set.
        let same = match (a_adds || !a_rest.is_empty(), b_adds || !b_rest.is_empty()) {
            (_, false) => a,
            (false, _) => b,
            (true, true) => {
                self.words.extend_from_within(if a_rest.is_empty() { b_rest } else { a_rest });
                return self.since(start);
            }
        };
        self.words.truncate(start);
        same
    }

    /// The members below `limit`.
    #[inline]
    pub fn below(&mut self, set: Set, limit: u32) -> Set {
        if self.words(set).last().is_none_or(|last| 64 * (last.index + 1) - last.bits.leading_zeros() <= limit) {
            return set;
        }
        let whole = self.words(set).partition_point(|word| word.index < limit / 64);
        let prefix = Set { start: set.start, end: set.start + whole as u32 };
        let Some(&last) = self.words(set).get(whole).filter(|word| word.index == limit / 64) else { return prefix };
        match last.bits & ((1 << (limit % 64)) - 1) {
            0 => prefix,
            bits if bits == last.bits => Set { end: prefix.end + 1, ..prefix },
            bits => {
                let start = self.words.len();
                self.words.extend_from_within(prefix.start as usize..prefix.end as usize);
                self.words.push(Word { bits, ..last });
                self.since(start)
            }
        }
    }

    #[inline]
    pub fn contains(&self, set: Set, member: u32) -> bool {
        self.word(set, member / 64) >> (member % 64) & 1 != 0
    }

    #[inline]
    fn word(&self, set: Set, index: u32) -> u64 {
        let words = self.words(set);
        // Most sets have no empty word before their last.
        let guess = words.first().map_or(0, |first| index.wrapping_sub(first.index) as usize);
        match words.get(guess) {
            Some(word) if word.index == index => word.bits,
            _ => words.binary_search_by_key(&index, |word| word.index).map_or(0, |at| words[at].bits),
        }
    }

    pub fn count(&self, set: Set) -> u32 {
        self.words(set).iter().map(|word| word.bits.count_ones()).sum()
    }

    /// Visits the members of `set` that `without` lacks.
    #[inline]
    pub fn for_each_difference(&self, set: Set, without: Set, mut visit: impl FnMut(u32)) {
        if set == without {
            return;
        }
        let mut others = self.words(without).iter().peekable();
        for word in self.words(set) {
            while others.next_if(|other| other.index < word.index).is_some() {}
            let mut bits = word.bits & !others.next_if(|other| other.index == word.index).map_or(0, |other| other.bits);
            while bits != 0 {
                visit(word.index * 64 + bits.trailing_zeros());
                bits &= bits - 1;
            }
        }
    }
}
