//! Memory operations in flight, and the counter values that prove them complete.
//!
//! A counter holds the number of operations in flight. Those of one ordered stream complete in order, so one of them
//! is complete once the counter is at most the number that followed it in its stream, whatever else shares the
//! counter. Any other operation is known to be complete only at zero.

use wavefold_isa::Feature;

use crate::flow::Mark;
use crate::model::{Model, Step};
use crate::roles::Roles;
use crate::span::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    /// `vmcnt` or `loadcnt`. Before gfx10 it counts stores too.
    VectorLoads,
    /// `vscnt` or `storecnt`.
    VectorStores,
    /// `lgkmcnt` or `dscnt`. Before gfx12 it counts scalar loads and messages too.
    Lds,
    /// `kmcnt`.
    ScalarLoads,
}

impl Counter {
    pub const ALL: [Self; 4] = [Self::VectorLoads, Self::VectorStores, Self::Lds, Self::ScalarLoads];
}

/// For each counter, the value that it must fall to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counts([u8; 4]);

impl Counts {
    /// No wait at all.
    pub const ANY: Self = Self([u8::MAX; 4]);

    #[inline]
    pub fn get(self, counter: Counter) -> Option<u8> {
        Some(self.0[counter as usize]).filter(|&count| count != u8::MAX)
    }

    /// Waits for `count` too.
    #[inline]
    pub fn require(&mut self, counter: Counter, count: u8) {
        self.0[counter as usize] = self.0[counter as usize].min(count);
    }

    #[inline]
    pub fn covers(self, load: &Pending) -> bool {
        self.0[load.counter as usize] <= load.count
    }

    /// One wait that does the work of both.
    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|counter| self.0[counter].min(other.0[counter])))
    }
}

bitflags::bitflags! {
    /// Kinds of memory operation.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traffic: u8 {
        const VECTOR_LOADS = 1;
        const VECTOR_STORES = 1 << 1;
        const LDS = 1 << 2;
        const SCALAR_LOADS = 1 << 3;
        /// Vector loads that write to LDS.
        const TRANSFERS = 1 << 4;
        /// The part of `LDS` that is sure to write.
        const LDS_STORES = 1 << 5;
        /// The vector loads and stores that `State::watch` has singled out.
        const WATCHED_LOADS = 1 << 6;
        const WATCHED_STORES = 1 << 7;
    }
}

impl Traffic {
    /// The kinds that only single out operations of another kind.
    pub const SUBSETS: Self = Self::TRANSFERS.union(Self::LDS_STORES).union(Self::WATCHED);
    pub const WATCHED: Self = Self::WATCHED_LOADS.union(Self::WATCHED_STORES);
}

/// Registers that a memory operation has yet to write, as one counter sees it.
#[derive(Clone, Copy, Debug)]
pub struct Pending {
    pub registers: Span,
    pub producer: u32,
    pub counter: Counter,
    /// The counter value that proves it complete.
    pub count: u8,
    /// More operations have followed it than the counter can hold, so the hardware must have stalled for it.
    pub is_overtaken: bool,
    is_ordered: bool,
    footprint: u64,
}

impl Pending {
    fn is_same_place(&self, other: &Self) -> bool {
        (self.registers, self.counter, self.is_ordered) == (other.registers, other.counter, other.is_ordered)
    }
}

impl Mark for Pending {
    fn absorb(&mut self, other: &Self) -> Option<bool> {
        self.is_same_place(other).then(|| {
            let is_later = (other.count, other.is_overtaken) < (self.count, self.is_overtaken);
            if is_later {
                *self = *other;
            }
            is_later
        })
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Counters {
    pub(crate) pending: Vec<Pending>,
    /// The kinds of operation that may be in flight, with or without a result.
    pub(crate) traffic: Traffic,
}

impl Counters {
    /// The loads that must complete before `step`.
    #[inline]
    pub(crate) fn awaited(&self, model: &Model, step: &Step, found: &mut impl FnMut(&Pending)) {
        if self.pending.is_empty() {
            return;
        }
        let touched = step.sources.iter().chain(&step.results).fold(0, |touched, span| touched | span.footprint());
        for pending in self.pending.iter().filter(|pending| pending.footprint & touched != 0) {
            let span = pending.registers;
            if step.reads(span) || step.writes(span) && !lands_after(model, step, pending) {
                found(pending);
            }
        }
    }

    #[inline]
    pub(crate) fn wait(&mut self, model: &Model, counts: Counts) {
        self.pending.retain(|pending| !counts.covers(pending));
        for kind in self.traffic {
            if counts.get(model.counter(kind)) == Some(0) {
                self.traffic.remove(kind);
            }
        }
    }

    /// Advances over a memory instruction.
    pub(crate) fn issue(&mut self, model: &Model, step: &Step, number: u32) {
        let traffic = step.traffic();
        self.traffic |= traffic;
        let is_ordered = is_ordered(model, step);
        for kind in traffic - Traffic::SUBSETS {
            let counter = model.counter(kind);
            if is_ordered {
                let most = model.largest_count(counter);
                for earlier in
                    self.pending.iter_mut().filter(|earlier| earlier.counter == counter && earlier.is_ordered)
                {
                    earlier.is_overtaken = earlier.count == most;
                    earlier.count = most.min(earlier.count + 1);
                }
            }
            let registers = step.results[0];
            if !registers.is_empty() {
                let pending = Pending {
                    registers,
                    producer: number,
                    counter,
                    count: 0,
                    is_overtaken: false,
                    footprint: registers.footprint(),
                    is_ordered,
                };
                self.pending.retain(|earlier| !earlier.is_same_place(&pending));
                self.pending.push(pending);
            }
        }
    }
}

fn is_ordered(model: &Model, step: &Step) -> bool {
    let is_unordered_flat = step.roles.contains(Roles::FLAT) && !model.target().has(Feature::StoreCounter);
    !is_unordered_flat && !step.roles.intersects(Roles::SCALAR_MEMORY | Roles::SENDS_M0 | Roles::CACHE_CONTROL)
}

/// Whether `step` is a load that is sure to write its registers after `pending` has.
fn lands_after(model: &Model, step: &Step, pending: &Pending) -> bool {
    let stream = match pending.counter {
        Counter::VectorLoads if !model.target().has(Feature::SplitCounters) => Roles::VECTOR_MEMORY,
        Counter::Lds => Roles::LDS,
        _ => return false,
    };
    // The part of a flat load that goes to memory keeps its place, though its count does not.
    (pending.is_ordered || pending.counter == Counter::VectorLoads)
        && step.roles.contains(stream)
        && is_ordered(model, step)
        && !step.roles.intersects(Roles::FLAT | Roles::KEEPS_OTHER_HALF)
}
