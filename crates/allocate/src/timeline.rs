//! Which physical registers are taken at each point of a function.
//!
//! Registers can be handed out in any order. The points are grouped, and a stretch marks whole groups where it can.
//! Since a register is given to one stretch at a time, all the marking for a function costs a few steps for each point.

use std::ops::Range;

use crate::RegisterSet;
use crate::table::refill;

const GROUP: usize = 16;

#[derive(Clone, Copy, Default)]
struct Group {
    /// The registers that are taken at any of its points.
    somewhere: RegisterSet,
    /// Those that are taken at all of its points, and not marked at each.
    throughout: RegisterSet,
}

#[derive(Default)]
pub struct Timeline {
    points: Vec<RegisterSet>,
    groups: Vec<Group>,
    /// What is taken `somewhere` in each group of groups. Many long stretches that find no room would else take
    /// quadratic time.
    sections: Vec<RegisterSet>,
}

/// The points of `stretch` before its first whole group, its whole groups, and the points after them.
#[inline(always)]
fn split(stretch: &Range<usize>) -> [Range<usize>; 3] {
    let whole = stretch.start.div_ceil(GROUP)..stretch.end / GROUP;
    if whole.is_empty() {
        [stretch.clone(), 0..0, 0..0]
    } else {
        [stretch.start..whole.start * GROUP, whole.clone(), whole.end * GROUP..stretch.end]
    }
}

impl Timeline {
    pub fn reset(&mut self, points: u32) {
        refill(&mut self.points, points as usize, RegisterSet::EMPTY);
        refill(&mut self.groups, (points as usize).div_ceil(GROUP), Group::default());
        refill(&mut self.sections, self.groups.len().div_ceil(GROUP), RegisterSet::EMPTY);
    }

    /// The registers that are taken at any point of `stretch`, which is not empty.
    #[inline(always)]
    pub fn taken(&self, stretch: Range<u32>) -> RegisterSet {
        let stretch = stretch.start as usize..stretch.end as usize;
        let mut taken =
            self.groups[stretch.start / GROUP].throughout | self.groups[(stretch.end - 1) / GROUP].throughout;
        let [before, whole, after] = split(&stretch);
        self.points[before].iter().for_each(|&point| taken |= point);
        if !whole.is_empty() {
            let [first, sections, last] = split(&whole);
            self.groups[first].iter().for_each(|group| taken |= group.somewhere);
            if !sections.is_empty() {
                self.sections[sections].iter().for_each(|&section| taken |= section);
                self.groups[last].iter().for_each(|group| taken |= group.somewhere);
            }
            self.points[after].iter().for_each(|&point| taken |= point);
        }
        taken
    }

    /// The `choices` among `free` registers that last furthest into `stretch`.
    pub fn longest_free(
        &self,
        stretch: Range<u32>,
        mut free: RegisterSet,
        choices: impl Fn(RegisterSet) -> RegisterSet,
    ) -> RegisterSet {
        let mut point = stretch.start as usize;
        while point < stretch.end as usize {
            let group = &self.groups[point / GROUP];
            let (across, at) = (free & !group.somewhere, free & !(group.throughout | self.points[point]));
            (free, point) = match () {
                () if choices(across) != RegisterSet::EMPTY => (across, (point + 1).next_multiple_of(GROUP)),
                () if at == free || choices(at) != RegisterSet::EMPTY => (at, point + 1),
                () => break,
            };
        }
        choices(free)
    }

    #[inline(always)]
    pub fn take(&mut self, stretch: Range<u32>, registers: RegisterSet) {
        let stretch = stretch.start as usize..stretch.end as usize;
        self.groups[stretch.start / GROUP].somewhere |= registers;
        self.groups[(stretch.end - 1) / GROUP].somewhere |= registers;
        for section in stretch.start / (GROUP * GROUP)..(stretch.end - 1) / (GROUP * GROUP) + 1 {
            self.sections[section] |= registers;
        }
        let [before, whole, after] = split(&stretch);
        self.points[before].iter_mut().for_each(|point| *point |= registers);
        if !whole.is_empty() {
            for group in &mut self.groups[whole] {
                group.somewhere |= registers;
                group.throughout |= registers;
            }
            self.points[after].iter_mut().for_each(|point| *point |= registers);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_register_is_taken_exactly_where_stretches_overlap() {
        let ends = [0, 1, 7, 15, 16, 17, 31, 63, 64, 65, 128, 255, 256, 300, 511, 512, 513, 600];
        let stretches = || ends.into_iter().flat_map(|start| ends.map(|end| start..end)).filter(|s| !s.is_empty());
        let mut timeline = Timeline::default();
        for marked in stretches() {
            timeline.reset(600);
            timeline.take(marked.clone(), RegisterSet::range(70..71));
            for asked in stretches() {
                let overlaps = marked.start < asked.end && asked.start < marked.end;
                assert_eq!(timeline.taken(asked.clone()).contains(70), overlaps, "{marked:?} {asked:?}");
            }
        }
    }
}
