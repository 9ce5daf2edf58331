//! Carries states along branches until nothing changes.
//!
//! A block's entry state only grows, so this ends even when the caller inserts waits that depend on it. Blocks are
//! visited lowest number first. When they are in layout order, only those within loops are visited again.

use std::ops::Range;

use crate::counters::{Pending, Traffic};
use crate::events::Event;
use crate::scalar_writes::ScalarWrites;
use crate::state::State;

/// An entry in one of a state's lists.
pub(crate) trait Mark: Copy {
    /// If one mark can stand for both, becomes that mark, and tells whether this changed it.
    fn absorb(&mut self, other: &Self) -> Option<bool>;
}

/// The saved lists of all blocks, end to end.
#[derive(Debug)]
struct Lists<T>(Vec<T>);

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Mark> Lists<T> {
    /// Adds `marks` to a saved list, and tells whether it changed.
    #[inline]
    fn join(&mut self, list: &mut Range<u32>, marks: &[T]) -> bool {
        let (mut start, mut end) = (list.start as usize, list.end as usize);
        let (known, mut changed, mut last_found) = (end - start, false, 0);
        for mark in marks {
            // Lists that meet are mostly in the same order.
            let mut places = (last_found..known).chain(0..last_found);
            match places.find_map(|place| Some((place, self.0[start + place].absorb(mark)?))) {
                Some((place, grew)) => (last_found, changed) = (place, changed | grew),
                None => {
                    if end != self.0.len() {
                        self.0.extend_from_within(start..end);
                        start = self.0.len() - (end - start);
                    }
                    self.0.push(*mark);
                    (end, changed) = (self.0.len(), true);
                }
            }
        }
        *list = start as u32..end as u32;
        changed
    }

    #[inline]
    fn load(&self, list: &Range<u32>, marks: &mut Vec<T>) {
        marks.clear();
        marks.extend_from_slice(&self.0[list.start as usize..list.end as usize]);
    }
}

#[derive(Clone, Debug, Default)]
struct Entry {
    pending: Range<u32>,
    events: Range<u32>,
    traffic: Traffic,
    is_reached: bool,
}

/// The entry states of a program's blocks. A block may have branches out of its middle.
#[derive(Debug, Default)]
pub struct Flow {
    entries: Vec<Entry>,
    /// Beside `entries`, and only as long as needed: most targets have none.
    scalar_writes: Vec<ScalarWrites>,
    pending: Lists<Pending>,
    events: Lists<Event>,
    /// One bit for each block that is to be visited.
    queue: Vec<u64>,
    /// No word of `queue` before this one has a bit set.
    first_word: usize,
}

impl Flow {
    /// Starts on a program of which no block is reached yet.
    pub fn reset(&mut self, blocks: usize) {
        self.entries.clear();
        self.entries.resize(blocks, Entry::default());
        self.scalar_writes.clear();
        self.pending.0.clear();
        self.events.0.clear();
        self.queue.clear();
        self.queue.resize(blocks.div_ceil(64), 0);
        self.first_word = 0;
    }

    /// Follows an edge into `block`.
    pub fn reach(&mut self, block: usize, state: &State) {
        let entry = &mut self.entries[block];
        let mut changed = !entry.is_reached || !entry.traffic.contains(state.counters.traffic);
        entry.is_reached = true;
        entry.traffic |= state.counters.traffic;
        changed |= self.pending.join(&mut entry.pending, &state.counters.pending);
        changed |= self.events.join(&mut entry.events, &state.events.list);
        if state.scalar_writes != ScalarWrites::default() {
            self.scalar_writes.resize(self.entries.len(), ScalarWrites::default());
            changed |= self.scalar_writes[block].join(&state.scalar_writes);
        }
        if changed {
            self.queue[block / 64] |= 1 << (block % 64);
            self.first_word = self.first_word.min(block / 64);
        }
    }

    /// The next block to visit. Its entry state is put in `state`.
    pub fn next(&mut self, state: &mut State) -> Option<usize> {
        self.first_word += self.queue[self.first_word..].iter().position(|&word| word != 0)?;
        let word = &mut self.queue[self.first_word];
        let block = self.first_word * 64 + word.trailing_zeros() as usize;
        *word &= *word - 1;
        self.enter(block, state).then_some(block)
    }

    /// Puts the entry state of `block` in `state`, and tells whether any path reaches it.
    pub fn enter(&self, block: usize, state: &mut State) -> bool {
        let entry = &self.entries[block];
        self.pending.load(&entry.pending, &mut state.counters.pending);
        self.events.load(&entry.events, &mut state.events.list);
        state.counters.traffic = entry.traffic;
        state.scalar_writes = self.scalar_writes.get(block).copied().unwrap_or_default();
        entry.is_reached
    }
}
