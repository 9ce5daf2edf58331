//! Live ranges. A *column* is the sorted list of stretches in which one future register is needed.
//!
//! Each stretch names the value that the register holds in it, so that two columns may overlap where they hold the
//! same one. A column remembers the stretch that was touched last: work in layout order then costs a step or two,
//! however long the list.

use std::ops::Range;

use crate::table::NONE;

#[derive(Clone, Copy)]
struct Segment {
    start: u32,
    end: u32,
    /// `NONE` is a value that equals no other.
    value: u32,
    previous: u32,
    next: u32,
}

#[derive(Clone, Copy)]
pub struct Column {
    finger: u32,
    length: u32,
}

impl Column {
    pub const EMPTY: Self = Self { finger: NONE, length: 0 };
}

#[derive(Default)]
pub struct Segments(Vec<Segment>);

impl Segments {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Adds a stretch before all others of a column that has only ever been added to in this way.
    #[inline]
    pub fn prepend(&mut self, column: &mut Column, stretch: Range<u32>, value: u32) {
        let index = self.0.len() as u32;
        if let Some(first) = self.0.get_mut(column.finger as usize) {
            if first.start < stretch.end {
                (first.start, first.end) = (first.start.min(stretch.start), first.end.max(stretch.end));
                first.value = if first.value == value { value } else { NONE };
                return;
            }
            first.previous = index;
        }
        self.0.push(Segment { start: stretch.start, end: stretch.end, value, previous: NONE, next: column.finger });
        *column = Column { finger: index, length: column.length + 1 };
    }

    #[inline]
    fn first(&self, column: Column) -> u32 {
        let mut at = column.finger;
        while let Some(segment) = self.0.get(at as usize).filter(|segment| segment.previous != NONE) {
            at = segment.previous;
        }
        at
    }

    #[inline(always)]
    pub fn for_each(&self, column: Column, mut visit: impl FnMut(Range<u32>)) {
        let mut at = if column.length > 1 { self.first(column) } else { column.finger };
        while let Some(segment) = self.0.get(at as usize) {
            visit(segment.start..segment.end);
            at = segment.next;
        }
    }

    /// As `for_each`, but stretches that touch come as one.
    #[inline(always)]
    pub fn for_each_joined(&self, column: Column, mut visit: impl FnMut(Range<u32>)) {
        let mut at = if column.length > 1 { self.first(column) } else { column.finger };
        while let Some(&Segment { start, mut end, mut next, .. }) = self.0.get(at as usize) {
            while let Some(following) = self.0.get(next as usize).filter(|following| following.start == end) {
                (end, next) = (following.end, following.next);
            }
            visit(start..end);
            at = next;
        }
    }

    /// Whether two columns have the same stretches.
    pub fn are_alike(&self, a: Column, b: Column) -> bool {
        let stretches = |column| {
            let segments =
                std::iter::successors(self.0.get(self.first(column) as usize), |it| self.0.get(it.next as usize));
            segments.map(|segment| (segment.start, segment.end))
        };
        a.length == b.length && stretches(a).eq(stretches(b))
    }

    /// Moves the finger to the first stretch that ends after `point`, or else to the last one.
    #[inline(always)]
    fn seek(&self, column: &mut Column, point: u32) -> Segment {
        let mut segment = self.0[column.finger as usize];
        while segment.previous != NONE && self.0[segment.previous as usize].end > point {
            column.finger = segment.previous;
            segment = self.0[column.finger as usize];
        }
        while segment.end <= point && segment.next != NONE {
            column.finger = segment.next;
            segment = self.0[column.finger as usize];
        }
        segment
    }

    /// Whether the two ever hold different values at once.
    pub fn interfere(&self, a: &mut Column, b: &mut Column) -> bool {
        let (short, long) = if a.length <= b.length { (a, b) } else { (b, a) };
        let mut at = self.first(*short);
        while let Some(segment) = self.0.get(at as usize) {
            let mut other = self.seek(long, segment.start);
            while other.start < segment.end && other.end > segment.start {
                if other.value != segment.value || other.value == NONE {
                    return true;
                }
                let Some(&next) = self.0.get(other.next as usize) else { break };
                other = next;
            }
            at = segment.next;
        }
        false
    }

    /// Joins two columns that do not interfere.
    pub fn merge(&mut self, a: Column, b: Column) -> Column {
        let (short, mut long) = if a.length <= b.length { (a, b) } else { (b, a) };
        let mut at = self.first(short);
        while let Some(&segment) = self.0.get(at as usize) {
            let other = self.seek(&mut long, segment.start);
            if other.end <= segment.start {
                self.link(long.finger, at, NONE);
                long.length += 1;
            } else if other.start >= segment.end {
                self.link(other.previous, at, long.finger);
                long.length += 1;
            } else {
                self.widen(&mut long, segment.start..segment.end);
            }
            at = segment.next;
        }
        long
    }

    #[inline(always)]
    fn link(&mut self, previous: u32, at: u32, next: u32) {
        (self.0[at as usize].previous, self.0[at as usize].next) = (previous, next);
        if let Some(segment) = self.0.get_mut(previous as usize) {
            segment.next = at;
        }
        if let Some(segment) = self.0.get_mut(next as usize) {
            segment.previous = at;
        }
    }

    /// Makes the stretch at the finger cover `stretch`, and swallows those that it then overlaps.
    fn widen(&mut self, column: &mut Column, stretch: Range<u32>) {
        let Segment { start, mut end, previous, mut next, .. } = self.0[column.finger as usize];
        end = end.max(stretch.end);
        while let Some(swallowed) = self.0.get(next as usize).filter(|following| following.start < end) {
            (end, next) = (end.max(swallowed.end), swallowed.next);
            column.length -= 1;
        }
        let segment = &mut self.0[column.finger as usize];
        (segment.start, segment.end) = (start.min(stretch.start), end);
        self.link(previous, column.finger, next);
    }
}
