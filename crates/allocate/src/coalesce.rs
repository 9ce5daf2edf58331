//! Joins runs of virtual registers into *bundles*, each of which gets one stretch of physical registers for life.
//!
//! A bundle is a row of columns. Two bundles are laid over each other at the offset that an affinity asks for, if
//! their alignments agree and no two columns interfere. Affinities in inner loops go first. One that fails becomes a
//! move.

use std::cmp::Reverse;
use std::ops::Range;

use wavefold_isa::{Operand, Target};

use crate::columns::Column;
use crate::ranges::{Ranges, Reason};
use crate::table::{NONE, refill};
use crate::values::{Bank, Storage, Storages, for_each_register};

/// Bundles may grow to this width. Wider staircases of overlapping tuples would pack badly.
const MOST_GROWTH: i32 = 8;

#[derive(Clone, Copy)]
pub struct Bundle {
    /// The bundle that it has joined, or itself.
    parent: u32,
    /// Where its first column lies in its parent. A root has 0, unless it has grown to the left.
    offset: i32,
    /// The first of its columns in `Ranges::columns`.
    pub columns: u32,
    /// The last bundle and offset that it could not join, since a phi with many sources asks again and again.
    refused: (u32, i8),
    pub width: u8,
    /// Its first register must be `phase` above a multiple of `alignment`.
    pub alignment: u8,
    pub phase: u8,
    pub bank: Bank,
    pub storage: Storage,
}

impl Bundle {
    /// One of its columns, as a bundle of its own.
    pub fn column(self, columns: u32) -> Self {
        Self { columns, width: 1, alignment: 1, phase: 0, ..self }
    }

    /// From the first point at which it holds anything to the last.
    pub fn life(&self, ranges: &Ranges) -> Range<u32> {
        let (mut start, mut end) = (u32::MAX, 0);
        for &column in &ranges.columns[self.columns as usize..][..self.width.into()] {
            ranges.segments.for_each(column, |it| (start, end) = (start.min(it.start), end.max(it.end)));
        }
        start..end
    }
}

#[derive(Default)]
pub struct Bundles {
    /// At first one for each run, as in `Ranges::runs`. The first is VCC.
    pub bundles: Vec<Bundle>,
    /// For each virtual register, its run.
    runs: Vec<u32>,
}

impl Bundles {
    pub fn coalesce(&mut self, ranges: &mut Ranges, target: &Target, storages: &Storages) {
        refill(&mut self.runs, ranges.columns.len(), NONE);
        self.bundles.clear();
        self.bundles.extend((0..).zip(&ranges.runs).map(|(number, &run): (u32, &Operand)| {
            for_each_register(run, |register| self.runs[register as usize] = number);
            let storage = storages.get(run.value);
            let is_lanes = storage == Storage::Slot && Bank::of(run) == Bank::Scalar;
            let alignment = if is_lanes { 1 } else { target.tuple_alignment(run.kind, run.dwords) as u8 };
            let (columns, width, bank) = (run.value, run.dwords, Bank::of(run));
            Bundle { parent: number, offset: 0, columns, refused: (NONE, 0), width, alignment, phase: 0, bank, storage }
        }));
        ranges.affinities.reverse();
        ranges.affinities.sort_by_key(|affinity| (Reverse(affinity.loop_depth), affinity.reason));
        for index in 0..ranges.affinities.len() {
            let affinity = ranges.affinities[index];
            let [(a, a_offset), (b, b_offset)] = affinity.registers.map(|register| self.find(ranges, register));
            let overhangs_vcc = a_offset != b_offset || self.bundles[b as usize].width != ranges.vcc.dwords;
            if a != b && !(affinity.reason >= Reason::NeedsVcc && overhangs_vcc) {
                self.try_to_join(ranges, a, b, a_offset as i32 - b_offset as i32);
            }
        }
    }

    /// The bundle of a virtual register, and its column there.
    #[inline]
    pub fn find(&mut self, ranges: &Ranges, register: u32) -> (u32, u32) {
        let run = self.runs[register as usize];
        let (root, offset) = self.root(run);
        (root, offset + register - ranges.runs[run as usize].value)
    }

    /// The bundle of a run, and its first column there.
    #[inline]
    pub fn root(&mut self, run: u32) -> (u32, u32) {
        let (mut at, mut offset) = (run as usize, 0);
        loop {
            let parent = self.bundles[at].parent as usize;
            if parent == at {
                return (at as u32, (offset + self.bundles[at].offset) as u32);
            }
            // Halve the path. A root's own offset may still change, so it is never folded in.
            let above = self.bundles[parent];
            if above.parent as usize != parent {
                self.bundles[at].parent = above.parent;
                self.bundles[at].offset += above.offset;
            }
            offset += self.bundles[at].offset;
            at = self.bundles[at].parent as usize;
        }
    }

    /// Lays the first column of `b` over column `shift` of `a`.
    fn try_to_join(&mut self, ranges: &mut Ranges, a: u32, b: u32, shift: i32) {
        let (first, second) = (self.bundles[a as usize], self.bundles[b as usize]);
        let (low, high) = (shift.min(0), i32::from(first.width).max(shift + i32::from(second.width)));
        let width = high - low;
        // The phases that each wants for the joined bundle's first register.
        let phases = [i32::from(first.phase) + low, i32::from(second.phase) - shift + low];
        let is_aligned = (phases[0] - phases[1]) % i32::from(first.alignment.min(second.alignment)) == 0;
        let is_compact = width <= MOST_GROWTH.max(first.width.max(second.width).into());
        if !is_aligned || !is_compact || first.refused == (b, shift as i8) {
            return;
        }
        let column_of = |bundle: Bundle, column: i32| {
            (0..bundle.width.into()).contains(&column).then(|| (bundle.columns as i32 + column) as usize)
        };
        for column in low..high {
            let (Some(x), Some(y)) = (column_of(first, column), column_of(second, column - shift)) else { continue };
            let [x, y] = ranges.columns.get_disjoint_mut([x, y]).expect("bundles share no column");
            if ranges.segments.interfere(x, y) {
                self.bundles[a as usize].refused = (b, shift as i8);
                return;
            }
        }
        let columns = match [first, second].into_iter().find(|bundle| i32::from(bundle.width) == width) {
            Some(widest) => widest.columns as usize,
            None => {
                ranges.columns.resize(ranges.columns.len() + width as usize, Column::EMPTY);
                ranges.columns.len() - width as usize
            }
        };
        for column in low..high {
            let [x, y] = [column_of(first, column), column_of(second, column - shift)]
                .map(|index| index.map_or(Column::EMPTY, |index| ranges.columns[index]));
            ranges.columns[columns + (column - low) as usize] = ranges.segments.merge(x, y);
        }
        let alignment = first.alignment.max(second.alignment);
        let phase = phases[usize::from(second.alignment > first.alignment)].rem_euclid(alignment.into()) as u8;
        let (columns, width, offset) = (columns as u32, width as u8, first.offset - low);
        self.bundles[a as usize] = Bundle { columns, width, alignment, phase, offset, refused: (NONE, 0), ..first };
        self.bundles[b as usize] = Bundle { parent: a, offset: second.offset + shift - first.offset, ..second };
    }
}
