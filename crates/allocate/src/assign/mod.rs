//! Gives each bundle its place.
//!
//! Bundles that a calling convention wants somewhere go first. Then come the widest, which are the hardest to fit,
//! and within one width the layout order, in which single registers need no more than are live at once. Each takes
//! the lowest registers that are free for all of its life. If that needs too many, other orders are tried.

mod file;
mod repair;
mod slots;

use std::iter::once;
use std::ops::Range;

pub use repair::{Repair, Subject};
use slots::{Request, Slots};
use wavefold_isa::{Kind, Operand};

use crate::RegisterSet;
use crate::coalesce::{Bundle, Bundles};
use crate::columns::Column;
use crate::ranges::Ranges;
use crate::table::{Groups, NONE, refill};
use crate::timeline::Timeline;
use crate::values::{Bank, Storage};

/// Where a dword can be kept. The first three are register files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum File {
    #[default]
    Sgpr,
    Vgpr,
    Agpr,
    /// The lanes of the vector registers that hold spilled scalars.
    Lane,
    /// The dwords of scratch that hold spilled vectors.
    Memory,
}

impl File {
    pub const COUNT: usize = 5;

    /// The register file of values that are not in slots.
    pub fn holding(bank: Bank, storage: Storage) -> Self {
        match (bank, storage) {
            (Bank::Scalar, _) => Self::Sgpr,
            (Bank::Vector, Storage::Register) => Self::Vgpr,
            (Bank::Vector, _) => Self::Agpr,
        }
    }

    pub fn of(kind: Kind) -> Option<Self> {
        match kind {
            Kind::Sgpr => Some(Self::Sgpr),
            Kind::Vgpr => Some(Self::Vgpr),
            Kind::Agpr => Some(Self::Agpr),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Location {
    pub file: File,
    pub index: u32,
}

impl Location {
    const UNASSIGNED: Self = Self { file: File::Sgpr, index: NONE };
    /// Each column has its own place.
    const SCATTERED: Self = Self { file: File::Vgpr, index: NONE };

    #[inline]
    pub fn plus(self, dwords: u32) -> Self {
        Self { index: self.index.saturating_add(dwords), ..self }
    }

    /// The registers from here on. It must be in a register file.
    #[inline]
    pub fn operand(self, dwords: u8) -> Operand {
        Operand::new([Kind::Sgpr, Kind::Vgpr, Kind::Agpr][self.file as usize], self.index, dwords)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    WidestFirst,
    /// Better where tuples and single registers take turns to fill the file. Single ones then spare the free pairs.
    Layout,
    /// As `WidestFirst`, but values that cross blocks go before all others, and what does not fit is left loose.
    Loosely,
}

/// The classes in which bundles are assigned, by falling width.
const WIDTH_CLASSES: u32 = 9;
/// Each costs a pass over the slots, so any beyond these are packed less tightly.
const PACKED_PAGES: u32 = 4;

#[derive(Default)]
pub struct Assignment {
    /// For each virtual register.
    pub locations: Vec<Location>,
    /// For each file, the places that were handed out by the timeline.
    pub used: [RegisterSet; File::COUNT],
    pub lanes: u32,
    pub memory_dwords: u32,
    /// For each bundle, the place of its first column.
    bases: Vec<Location>,
    /// For each bundle, a virtual register whose place it would like, and the column that would.
    likes: Vec<(u32, u32)>,
    /// The bundles of each bank and storage, by width class and then in layout order.
    queues: Groups<u32>,
    timeline: Timeline,
    /// What the calls clobber, with one point for each.
    clobbers: Timeline,
    slots: Slots,
    /// For each bundle: it has no place of its own within blocks, so `Repair` must find it room.
    is_loose: Vec<bool>,
    /// For each column of a scattered bundle, its register between blocks.
    scattered: Vec<u32>,
}

fn queue_of(bank: Bank, storage: Storage) -> u32 {
    (3 * bank as u32 + storage as u32) * WIDTH_CLASSES
}

pub struct Context<'a> {
    pub ranges: &'a Ranges,
    pub bundles: &'a mut Bundles,
    /// For each call, what it clobbers in each register file.
    pub clobbers: &'a [[RegisterSet; 3]],
}

impl Assignment {
    pub fn begin(&mut self, Context { ranges, bundles, .. }: &mut Context) {
        self.used = Default::default();
        (self.lanes, self.memory_dwords) = (0, 0);
        refill(&mut self.bases, bundles.bundles.len(), Location::UNASSIGNED);
        refill(&mut self.likes, bundles.bundles.len(), (NONE, NONE));
        let vcc = bundles.root(0).0;
        self.bases[vcc as usize] = Location { file: File::Sgpr, index: Operand::VCC_LO };
        for run in (1..bundles.bundles.len() as u32).rev() {
            let root = bundles.root(run).0;
            // Until the hints are read, a column of 0 marks a bundle as queued.
            if root != vcc && std::mem::take(&mut self.likes[root as usize].1) == NONE {
                let Bundle { bank, storage, width, .. } = bundles.bundles[root as usize];
                let class = WIDTH_CLASSES - 1 - u32::from(width).next_power_of_two().trailing_zeros();
                self.queues.push(queue_of(bank, storage) + class, root);
            }
        }
        self.queues.seal(6 * WIDTH_CLASSES as usize);
        for &(register, liked) in ranges.hints.iter().filter(|(_, liked)| liked.is_virtual()) {
            let (root, column) = bundles.find(ranges, register);
            self.likes[root as usize] = (liked.value, column);
        }
    }

    fn queue(&self, bank: Bank, storage: Storage) -> Range<usize> {
        let first = queue_of(bank, storage);
        self.queues.start(first) as usize..self.queues.start(first + WIDTH_CLASSES) as usize
    }

    /// Places the bundles that must be in `file`, and tells whether all of them fit in `allowed`.
    pub fn assign_registers(&mut self, context: &mut Context, file: File, allowed: RegisterSet, order: Order) -> bool {
        let (bank, storage) = match file {
            File::Sgpr => (Bank::Scalar, Storage::Register),
            File::Vgpr => (Bank::Vector, Storage::Register),
            _ => (Bank::Vector, Storage::Accumulator),
        };
        let Context { ranges, clobbers, .. } = *context;
        if std::mem::take(&mut self.used[file as usize]) != RegisterSet::EMPTY {
            let queue = self.queue(bank, storage);
            self.queues.all()[queue].iter().for_each(|&root| self.bases[root as usize] = Location::UNASSIGNED);
        }

        if file == File::Vgpr {
            self.is_loose.clear();
        }
        self.timeline.reset(ranges.points);
        self.clobbers.reset(ranges.calls.len() as u32);
        for (point, &(_, call)) in (0..).zip(&ranges.calls) {
            self.clobbers.take(point..point + 1, clobbers[call as usize][file as usize]);
        }
        for &(register, pinned) in ranges.hints.iter().rev().filter(|(_, pinned)| File::of(pinned.kind) == Some(file)) {
            let (root, column) = context.bundles.find(ranges, register);
            let bundle = context.bundles.bundles[root as usize];
            if self.bases[root as usize] == Location::UNASSIGNED && (bundle.bank, bundle.storage) == (bank, storage) {
                let base = pinned.value.wrapping_sub(column);
                if self.free_bases(ranges, bundle, allowed, once).contains(base) {
                    self.take(ranges, root, bundle, Location { file, index: base }, once);
                }
            }
        }
        match order {
            Order::WidestFirst => self
                .queue(bank, storage)
                .all(|index| self.place(context, self.queues.all()[index], file, allowed, order)),
            Order::Loosely => self.place_loosely(context, allowed),
            Order::Layout => (0..ranges.runs.len() as u32).rev().all(|run| {
                let root = context.bundles.root(run).0;
                let bundle = &context.bundles.bundles[root as usize];
                (bundle.bank, bundle.storage) != (bank, storage) || self.place(context, root, file, allowed, order)
            }),
        }
    }

    pub fn needs_repair(&self) -> bool {
        self.is_loose.contains(&true)
    }

    fn place_loosely(&mut self, context: &mut Context, allowed: RegisterSet) -> bool {
        let (ranges, queue) = (context.ranges, self.queue(Bank::Vector, Storage::Register));
        refill(&mut self.is_loose, self.bases.len(), false);
        for index in queue.clone() {
            let root = self.queues.all()[index];
            let bundle = context.bundles.bundles[root as usize];
            if ranges.boundaries(bundle.life(ranges)).next().is_some()
                && !self.place(context, root, File::Vgpr, allowed, Order::Loosely)
            {
                if self.place_between_blocks(ranges, root, bundle, allowed).is_none()
                    && !self.scatter(ranges, root, bundle, allowed)
                {
                    return false;
                }
                self.is_loose[root as usize] = true;
            }
        }
        for index in queue {
            let root = self.queues.all()[index];
            self.is_loose[root as usize] |= !self.place(context, root, File::Vgpr, allowed, Order::Loosely);
        }
        true
    }

    fn place_between_blocks(
        &mut self,
        ranges: &Ranges,
        root: u32,
        bundle: Bundle,
        allowed: RegisterSet,
    ) -> Option<u32> {
        let counted = |stretch| ranges.boundaries(stretch).map(|point| point..point + 1);
        let index = self.free_bases(ranges, bundle, allowed, counted).first()?;
        self.take(ranges, root, bundle, Location { file: File::Vgpr, index }, counted);
        Some(index)
    }

    fn scatter(&mut self, ranges: &Ranges, root: u32, bundle: Bundle, allowed: RegisterSet) -> bool {
        self.scattered.resize(ranges.columns.len(), NONE);
        for column in bundle.columns..bundle.columns + u32::from(bundle.width) {
            let Some(index) = self.place_between_blocks(ranges, root, bundle.column(column), allowed) else {
                return false;
            };
            self.scattered[column as usize] = index;
        }
        self.bases[root as usize] = Location::SCATTERED;
        true
    }

    #[inline]
    fn location(&self, bundles: &Bundles, root: u32, column: u32) -> Location {
        match self.bases[root as usize] {
            Location::SCATTERED => {
                let index = self.scattered[(bundles.bundles[root as usize].columns + column) as usize];
                Location { file: File::Vgpr, index }
            }
            base => base.plus(column),
        }
    }

    /// Places spilled vectors in the `allowed` accumulation registers, which were assigned last, or else in scratch.
    pub fn assign_vector_slots(&mut self, context: &mut Context, allowed: RegisterSet) {
        if allowed != RegisterSet::EMPTY {
            for index in self.queue(Bank::Vector, Storage::Slot) {
                self.place(context, self.queues.all()[index], File::Agpr, allowed, Order::WidestFirst);
            }
        }
        self.memory_dwords = 0;
        let mut is_done = self.queue(Bank::Vector, Storage::Slot).is_empty();
        for _ in 0..PACKED_PAGES {
            if is_done {
                return;
            }
            // Scratch is packed like registers, a file's worth at a time.
            self.timeline.reset(context.ranges.points);
            self.clobbers.reset(context.ranges.calls.len() as u32);
            (self.used[File::Memory as usize], is_done) = (RegisterSet::EMPTY, true);
            for index in self.queue(Bank::Vector, Storage::Slot) {
                let root = self.queues.all()[index];
                if self.bases[root as usize] == Location::UNASSIGNED {
                    match self.place(context, root, File::Memory, !RegisterSet::EMPTY, Order::WidestFirst) {
                        true => self.bases[root as usize].index += self.memory_dwords,
                        false => is_done = false,
                    }
                }
            }
            self.memory_dwords += self.used[File::Memory as usize].end();
        }
        self.memory_dwords += self.assign_slots(context, Bank::Vector, File::Memory, self.memory_dwords);
    }

    pub fn assign_scalar_slots(&mut self, context: &mut Context) {
        self.lanes = self.assign_slots(context, Bank::Scalar, File::Lane, 0);
    }

    pub fn finish(&mut self, Context { ranges, bundles, .. }: &mut Context) {
        refill(&mut self.locations, ranges.columns.len(), Location::UNASSIGNED);
        for (number, run) in (0..).zip(&ranges.runs) {
            let (root, column) = bundles.root(number);
            for (offset, register) in (column..).zip(run.registers()) {
                self.locations[register as usize] = self.location(bundles, root, offset);
            }
        }
    }

    #[inline]
    fn place(&mut self, context: &mut Context, root: u32, file: File, allowed: RegisterSet, order: Order) -> bool {
        if self.bases[root as usize] != Location::UNASSIGNED {
            return true;
        }
        let bundle = context.bundles.bundles[root as usize];
        let free = self.free_bases(context.ranges, bundle, allowed, once);
        let Some(mut index) = free.first() else { return false };
        if order == Order::Layout && bundle.width == 1 {
            index =
                (free.without_pairs() & RegisterSet::below(self.used[file as usize].end())).first().unwrap_or(index);
        }
        let (liked, column) = self.likes[root as usize];
        if liked != NONE && order != Order::Layout {
            let (other, other_column) = context.bundles.find(context.ranges, liked);
            let base = self.bases[other as usize].index.saturating_add(other_column).wrapping_sub(column);
            if free.contains(base) && bundle.width == 1 {
                index = base;
            }
        }
        self.take(context.ranges, root, bundle, Location { file, index }, once);
        true
    }

    /// The registers at which the bundle could begin, if only the `counted` parts of each stretch matter.
    #[inline]
    fn free_bases<I: Iterator<Item = Range<u32>>>(
        &self,
        ranges: &Ranges,
        bundle: Bundle,
        allowed: RegisterSet,
        counted: impl Fn(Range<u32>) -> I,
    ) -> RegisterSet {
        let mut bases = RegisterSet::aligned(bundle.alignment.into(), bundle.phase.into());
        // The columns of a tuple tend to have the same stretch.
        let mut latest = (0..0, RegisterSet::EMPTY);
        for offset in 0..u32::from(bundle.width) {
            let column = ranges.columns[(bundle.columns + offset) as usize];
            let mut taken = if ranges.calls.is_empty() { !allowed } else { !allowed | self.clobbered(ranges, column) };
            ranges.segments.for_each_joined(column, |stretch| {
                if stretch != latest.0 {
                    let parts = counted(stretch.clone());
                    latest = (stretch, parts.fold(RegisterSet::EMPTY, |all, part| all | self.timeline.taken(part)));
                }
                taken |= latest.1;
            });
            bases = bases & if offset == 0 { !taken } else { (!taken).lowered(offset) };
        }
        bases
    }

    /// What the calls clobber that a column lives across.
    #[inline(never)]
    fn clobbered(&self, ranges: &Ranges, column: Column) -> RegisterSet {
        let mut clobbered = RegisterSet::EMPTY;
        ranges.segments.for_each(column, |stretch| {
            // A call's own results begin at its point, and the arguments that it uses up end there.
            let first = ranges.calls.partition_point(|&(point, _)| point <= stretch.start) as u32;
            let end = ranges.calls.partition_point(|&(point, _)| point < stretch.end) as u32;
            if first < end {
                clobbered |= self.clobbers.taken(first..end);
            }
        });
        clobbered
    }

    #[inline]
    fn take<I: Iterator<Item = Range<u32>>>(
        &mut self,
        ranges: &Ranges,
        root: u32,
        bundle: Bundle,
        base: Location,
        counted: impl Fn(Range<u32>) -> I,
    ) {
        self.bases[root as usize] = base;
        self.used[base.file as usize] |= RegisterSet::range(base.index..base.index + u32::from(bundle.width));
        let columns = &ranges.columns[bundle.columns as usize..][..bundle.width.into()];
        let mut first = base.index;
        for alike in columns.chunk_by(|&a, &b| ranges.segments.are_alike(a, b)) {
            let registers = RegisterSet::range(first..first + alike.len() as u32);
            first += alike.len() as u32;
            ranges.segments.for_each_joined(alike[0], |stretch| {
                counted(stretch).for_each(|part| self.timeline.take(part, registers));
            });
        }
    }

    /// Returns how many slots are needed.
    fn assign_slots(&mut self, Context { ranges, bundles, .. }: &Context, bank: Bank, file: File, first: u32) -> u32 {
        self.slots.requests.clear();
        for &root in &self.queues.all()[self.queue(bank, Storage::Slot)] {
            if self.bases[root as usize] == Location::UNASSIGNED {
                let bundle = bundles.bundles[root as usize];
                let Range { start, end } = bundle.life(ranges);
                self.slots.requests.push(Request { start, end, width: bundle.width.into(), root });
            }
        }
        self.slots.scan(|root, index| self.bases[root as usize] = Location { file, index: first + index })
    }
}
