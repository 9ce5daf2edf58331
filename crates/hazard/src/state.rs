//! All that is in flight at one point of a program.

use crate::counters::{Counters, Counts, Pending, Traffic};
use crate::events::{Events, Hazard};
use crate::model::{Model, Step};
use crate::roles::Roles;
use crate::scalar_writes::ScalarWrites;

/// The default is the state in which a kernel starts.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub(crate) counters: Counters,
    pub(crate) events: Events,
    pub(crate) scalar_writes: ScalarWrites,
}

impl State {
    /// Becomes the state in which a kernel starts.
    pub fn clear(&mut self) {
        self.counters.pending.clear();
        self.counters.traffic = Traffic::empty();
        self.events.list.clear();
        self.scalar_writes = ScalarWrites::default();
    }

    /// Becomes the state after a jump from code that is compiled apart, which has waited for all of [`Self::pending`]
    /// and cured [`Self::hazards_after_jump`].
    pub fn forget(&mut self, model: &Model) {
        self.clear();
        self.counters.traffic = Traffic::all() - Traffic::SUBSETS;
        if model.tracks_scalar_writes {
            self.scalar_writes = ScalarWrites::UNKNOWN;
        }
    }

    /// The loads that may not have written their registers yet.
    #[inline]
    pub fn pending(&self) -> &[Pending] {
        &self.counters.pending
    }

    /// Tells `found` each load that must complete before `step`.
    #[inline]
    pub fn awaited(&self, model: &Model, step: &Step, mut found: impl FnMut(&Pending)) {
        self.counters.awaited(model, step, &mut found);
    }

    /// The wait after which no operation of these kinds is in flight.
    #[inline]
    pub fn counts_to_drain(&self, model: &Model, kinds: Traffic) -> Counts {
        let mut counts = Counts::ANY;
        for kind in kinds & self.counters.traffic {
            counts.require(model.counter(kind), 0);
        }
        counts
    }

    /// Tells `found` each hazard that `step` runs into.
    #[inline]
    pub fn hazards(&self, model: &Model, step: &Step, mut found: impl FnMut(Hazard)) {
        self.events.hazards(model, step, &mut found);
        if model.tracks_scalar_writes {
            self.scalar_writes.hazards(model, step, &mut found);
        }
    }

    /// Tells `found` each hazard that any instruction at all could run into, if it followed a jump from here.
    pub fn hazards_after_jump(&self, model: &Model, mut found: impl FnMut(Hazard)) {
        self.events.hazards_after_jump(&mut found);
        self.scalar_writes.hazards_of_reading(model, u128::MAX, true, &mut found);
    }

    /// Takes `counts` as waited for, with no instruction of its own.
    #[inline]
    pub fn wait(&mut self, model: &Model, counts: Counts) {
        self.counters.wait(model, counts);
    }

    /// Moves past an instruction. Demands that it causes give `number` as their producer.
    #[inline(always)]
    pub fn advance(&mut self, model: &Model, step: &Step, number: u32) {
        if step.roles.intersects(Roles::MEMORY) {
            self.counters.issue(model, step, number);
        } else if step.roles.contains(Roles::WAIT) {
            self.counters.wait(model, model.counts_of(step.inst));
        }
        self.events.advance(model, step, number);
        if model.tracks_scalar_writes {
            self.scalar_writes.advance(model, step);
        }
    }

    /// Singles out the vector memory instruction that it has just moved past, as one of `Traffic::WATCHED`.
    pub fn watch(&mut self, step: &Step) {
        let is_store = step.traffic().contains(Traffic::VECTOR_STORES);
        self.counters.traffic |= if is_store { Traffic::WATCHED_STORES } else { Traffic::WATCHED_LOADS };
    }

    /// Moves past a dual-issue pair, which counts as one instruction.
    pub fn advance_pair(&mut self, model: &Model, first: &Step, second: &Step, number: u32) {
        self.advance(model, first, number);
        self.events.record(model, second, number);
        if model.tracks_scalar_writes {
            self.scalar_writes.advance(model, second);
        }
    }
}
