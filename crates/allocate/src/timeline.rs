//! Which physical registers are taken at each point of a function.
//!
//! A tree over the points, so that marking or asking about a stretch costs the logarithm of its length, and registers
//! can be handed out in any order.

use std::ops::Range;

use crate::RegisterSet;
use crate::table::refill;

const FAN_OUT: usize = 8;

#[derive(Default)]
pub struct Timeline {
    /// For each node, the registers that are marked at it or below it. The points come first, then each level above.
    somewhere: Vec<RegisterSet>,
    /// For each node above the points, the registers that are marked at it, and so taken at all of its points.
    throughout: Vec<RegisterSet>,
    /// The first node of each level above the points.
    levels: Vec<usize>,
    points: usize,
}

/// A node as a stretch meets it.
enum Visit {
    /// The stretch covers these whole nodes.
    Covered(Range<usize>),
    /// The node holds one of the stretch's ends.
    Touched(usize),
}

impl Timeline {
    pub fn reset(&mut self, points: u32) {
        self.points = points as usize;
        self.levels.clear();
        let (mut nodes, mut width) = (self.points, self.points);
        while width > FAN_OUT {
            width = width.div_ceil(FAN_OUT);
            self.levels.push(nodes);
            nodes += width;
        }
        refill(&mut self.somewhere, nodes, RegisterSet::EMPTY);
        refill(&mut self.throughout, nodes - self.points, RegisterSet::EMPTY);
    }

    #[inline(always)]
    fn walk(levels: &[usize], stretch: Range<u32>, mut visit: impl FnMut(Visit)) {
        let (mut low, mut high) = (stretch.start as usize, stretch.end as usize);
        let (mut first, mut last) = (low, high - 1);
        let mut base = 0;
        for &level in levels {
            let (inner_low, inner_high) = (low.div_ceil(FAN_OUT), high / FAN_OUT);
            if inner_low >= inner_high {
                break;
            }
            visit(Visit::Covered(base + low..base + inner_low * FAN_OUT));
            visit(Visit::Covered(base + inner_high * FAN_OUT..base + high));
            (low, high, base) = (inner_low, inner_high, level);
        }
        visit(Visit::Covered(base + low..base + high));
        for &level in levels {
            (first, last) = (first / FAN_OUT, last / FAN_OUT);
            visit(Visit::Touched(level + first));
            visit(Visit::Touched(level + last));
        }
    }

    /// The registers that are taken at any point of `stretch`, which is not empty.
    #[inline]
    pub fn taken(&self, stretch: Range<u32>) -> RegisterSet {
        let mut taken = RegisterSet::EMPTY;
        Self::walk(&self.levels, stretch, |visit| match visit {
            Visit::Covered(nodes) => self.somewhere[nodes].iter().for_each(|&node| taken |= node),
            Visit::Touched(node) => taken |= self.throughout[node - self.points],
        });
        taken
    }

    pub fn take_all(&mut self, point: u32, registers: RegisterSet) {
        Self::walk(&self.levels, point..point + 1, |visit| match visit {
            Visit::Covered(nodes) => self.somewhere[nodes].iter_mut().for_each(|node| *node |= registers),
            Visit::Touched(node) => self.somewhere[node] |= registers,
        });
    }

    #[inline]
    pub fn take(&mut self, stretch: Range<u32>, register: u32) {
        Self::walk(&self.levels, stretch, |visit| match visit {
            Visit::Covered(nodes) => {
                if let Some(first) = nodes.start.checked_sub(self.points) {
                    self.throughout[first..][..nodes.len()].iter_mut().for_each(|node| node.insert(register));
                }
                self.somewhere[nodes].iter_mut().for_each(|node| node.insert(register));
            }
            Visit::Touched(node) => self.somewhere[node].insert(register),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_register_is_taken_exactly_where_stretches_overlap() {
        let ends = [0, 1, 7, 8, 9, 16, 63, 64, 65, 128, 511, 512, 513, 600];
        let stretches = || ends.into_iter().flat_map(|start| ends.map(|end| start..end)).filter(|s| !s.is_empty());
        let mut timeline = Timeline::default();
        for marked in stretches() {
            timeline.reset(600);
            timeline.take(marked.clone(), 70);
            for asked in stretches() {
                let overlaps = marked.start < asked.end && asked.start < marked.end;
                assert_eq!(timeline.taken(asked.clone()).contains(70), overlaps, "{marked:?} {asked:?}");
            }
        }
    }
}
