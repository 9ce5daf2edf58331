//! Hands out any number of spill slots, by a plain scan that ignores holes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    pub start: u32,
    pub end: u32,
    pub width: u32,
    pub root: u32,
}

#[derive(Default)]
pub struct Slots {
    pub requests: Vec<Request>,
    /// When each taken slot comes free.
    expiries: BinaryHeap<Reverse<(u32, u32)>>,
    /// One bit for each slot.
    free: Vec<u64>,
}

impl Slots {
    /// Returns how many slots it took.
    pub fn scan(&mut self, mut give: impl FnMut(u32, u32)) -> u32 {
        self.requests.sort_unstable();
        self.expiries.clear();
        self.free.clear();
        let (mut count, mut first_word) = (0, 0);
        for request in &self.requests {
            while let Some(&Reverse((_, slot))) = self.expiries.peek().filter(|top| top.0.0 <= request.start) {
                self.expiries.pop();
                self.free[slot as usize / 64] |= 1 << (slot % 64);
                first_word = first_word.min(slot as usize / 64);
            }
            while self.free.get(first_word) == Some(&0) {
                first_word += 1;
            }
            let starts = |bits: u64| (1..request.width).fold(bits, |starts, offset| starts & bits >> offset);
            let found = self.free.iter().skip(first_word).position(|&bits| starts(bits) != 0);
            let word = found.map_or(self.free.len(), |found| first_word + found);
            if found.is_none() {
                self.free.push(u64::MAX);
            }
            let first = 64 * word as u32 + starts(self.free[word]).trailing_zeros();
            for slot in first..first + request.width {
                self.free[word] &= !(1 << (slot % 64));
                self.expiries.push(Reverse((request.end, slot)));
            }
            count = count.max(first + request.width);
            give(request.root, first);
        }
        count
    }
}
