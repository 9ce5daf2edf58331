//! Works out the waits and no-ops that go before each instruction.
//!
//! A run is visited again whenever its entry state grows, and each visit replaces the guards of the one before. So a
//! wait is left out only if the state at the fixed point does not need it.
//!
//! Each wait is an instruction, so waits are combined. One that orders memory (`p_wait`) sinks past arithmetic to the
//! next wait or memory instruction. One for a load joins the wait before it, if that load should be in by then.

use wavefold_hazard::{AluWait, Counter, Counts, Cure, Flow, Hazard, Model, Pending, Roles, State, Step, Traffic};
use wavefold_isa::{Encoding, Immediate, Inst, Op, Operand, Traits, Unit};
use wavefold_mir::wait;

use crate::listing::Listing;
use crate::{hints, hoist};

/// How far back, in instructions, a wait can be to take over the work of a new one.
const MERGE_REACH: usize = 48;
/// How many issue slots later than that wait's own loads the new load may be expected.
const MERGE_DELAY: u32 = 4;

const _: () = assert!(
    wait::VECTOR_LOADS == Traffic::VECTOR_LOADS.bits() as i32
        && wait::VECTOR_STORES == Traffic::VECTOR_STORES.bits() as i32
        && wait::LDS == Traffic::LDS.bits() as i32
        && wait::SCALAR_LOADS == Traffic::SCALAR_LOADS.bits() as i32
);

/// The cures for the hazards of one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Cures {
    alu_wait: AluWait,
    wait_states: u8,
    vector_no_op: bool,
    vector_move: bool,
}

impl Cures {
    fn add(&mut self, hazard: Hazard) {
        match hazard.cure {
            Cure::WaitStates => self.wait_states = self.wait_states.max(hazard.missing),
            Cure::VectorNoOp => self.vector_no_op = true,
            Cure::VectorMove => self.vector_move = true,
            Cure::AluWait(wait) => self.alu_wait |= wait,
        }
    }

    fn instructions(self, guarded: &Inst, longest_no_op: u8, mut add: impl FnMut(Inst)) {
        if self.vector_move {
            // Any register will do, but the instruction's own source is sure to have no load in flight.
            let register = Operand::vgpr(if guarded.srcs[0].is_vector() { guarded.srcs[0].value } else { 0 }, 1);
            add(Inst::new(Op::v_mov_b32, &[register], &[register]));
        } else if self.vector_no_op {
            add(Inst::new(Op::v_nop, &[], &[]));
        }
        if !self.alu_wait.is_empty() {
            add(self.alu_wait.instruction());
        }
        for done in (0..self.wait_states).step_by(longest_no_op.into()) {
            let states = (self.wait_states - done).min(longest_no_op);
            add(Inst::new(Op::s_nop, &[], &[]).with_imm(i32::from(states) - 1));
        }
    }
}

/// What goes before one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard {
    counts: Counts,
    cures: Cures,
    frees_registers: bool,
}

impl Guard {
    pub const NONE: Self = Self {
        counts: Counts::ANY,
        frees_registers: false,
        cures: Cures { alu_wait: AluWait::empty(), wait_states: 0, vector_no_op: false, vector_move: false },
    };

    pub fn instructions(self, guarded: &Inst, model: &Model, mut add: impl FnMut(Inst)) {
        model.wait_instructions(self.counts).for_each(&mut add);
        self.cures.instructions(guarded, model.longest_no_op(), &mut add);
        if self.frees_registers {
            model.register_release().into_iter().flatten().for_each(add);
        }
    }
}

/// The latest wait of this run, with no branch after it.
#[derive(Clone, Copy, Debug)]
struct LastWait {
    place: usize,
    /// How long it is expected to stall.
    stall: u32,
    /// For each counter, the operations that have been issued since.
    issued: [u8; 4],
}

#[derive(Debug, Default)]
pub struct Guards {
    /// One for each instruction of the listing.
    pub list: Vec<Guard>,
    flow: Flow,
    state: State,
}

impl Guards {
    pub fn compute(&mut self, listing: &Listing, model: &mut Model) {
        self.list.clear();
        self.list.resize(listing.insts.len(), Guard::NONE);
        model.watch_only(&listing.insts);
        self.flow.reset(listing.run_count());
        if listing.is_kernel {
            self.state.clear()
        } else {
            self.state.forget(model)
        }
        self.flow.reach(0, &self.state);
        let may_free_registers = hints::gains_from_freeing_registers(listing, model.target());
        while let Some(run) = self.flow.next(&mut self.state) {
            let Self { list, flow, state } = self;
            Visit { listing, model, guards: list, flow, state, may_free_registers, owed: Counts::ANY, last_wait: None }
                .run(run);
        }
    }
}

/// One visit to one run.
struct Visit<'a> {
    listing: &'a Listing,
    model: &'a mut Model,
    guards: &'a mut [Guard],
    flow: &'a mut Flow,
    state: &'a mut State,
    may_free_registers: bool,
    /// A wait that orders memory and has not been placed yet.
    owed: Counts,
    last_wait: Option<LastWait>,
}

/// Whether a wait that orders memory can sink past it.
fn is_arithmetic(op: Op) -> bool {
    (op.unit() == Unit::Scalar || op.unit().is_vector_alu()) && !op.has(Traits::SIDE_EFFECTS)
}

impl Visit<'_> {
    fn run(&mut self, run: usize) {
        let (listing, places) = (self.listing, self.listing.run(run));
        let mut place = places.start;
        while place < places.end {
            let inst = &listing.insts[place];
            let step = self.model.step(inst);
            if self.owe(&step, place) {
                let is_last = place + 1 == places.end;
                self.guards[place] = Guard::NONE;
                if is_last {
                    self.wait(place, Counts::ANY, 0);
                }
            } else if inst.encoding == Encoding::DualX {
                let second = self.model.step(&listing.insts[place + 1]);
                self.guard(place, [&step, &second], place + 2 == places.end);
                self.state.advance_pair(self.model, &step, &second, place as u32);
                place += 1;
            } else {
                self.guard(place, [&step], place + 1 == places.end);
                self.state.advance(self.model, &step, place as u32);
                if !self.follow(&step) {
                    return;
                }
            }
            place += 1;
        }
        self.flow.reach(run + 1, self.state);
    }

    /// Takes note of a wait that the function itself asks for, and tells whether `step` is one.
    #[inline]
    fn owe(&mut self, step: &Step, place: usize) -> bool {
        let counts = match step.inst.op {
            Op::p_wait if step.inst.control != 0 => hoist::counts_before_loop(
                &self.listing.insts[place..step.inst.control as usize],
                self.state.pending(),
                self.model,
            ),
            Op::p_wait => {
                let mut kinds = Traffic::from_bits_truncate(step.inst.imm as u8);
                // A load to LDS is a write that other waves must see, though it has the vector counter.
                kinds.set(Traffic::TRANSFERS, kinds.contains(Traffic::LDS));
                self.state.counts_to_drain(self.model, kinds)
            }
            Op::s_waitcnt => self.model.counts_of(step.inst),
            _ => return false,
        };
        self.owed = self.owed.and(counts);
        true
    }

    /// Follows a branch, and tells whether the next instruction can run.
    #[inline]
    fn follow(&mut self, step: &Step) -> bool {
        let (op, unit) = (step.inst.op, step.inst.op.unit());
        if unit == Unit::Branch {
            self.last_wait = None;
            if op.info().immediate == Immediate::Label {
                self.flow.reach(step.inst.imm as usize, self.state);
            } else if op == Op::s_swappc_b64 {
                self.state.forget(self.model);
            }
            return !matches!(op, Op::s_branch | Op::s_endpgm | Op::s_setpc_b64);
        }
        if let Some(last) = self.last_wait.as_mut().filter(|_| step.roles.intersects(Roles::MEMORY)) {
            for kind in step.traffic() - Traffic::SUBSETS {
                let issued = &mut last.issued[self.model.counter(kind) as usize];
                *issued = issued.saturating_add(1);
            }
        }
        true
    }

    /// Guards one instruction, or the two halves of a pair.
    #[inline(always)]
    fn guard<const HALVES: usize>(&mut self, place: usize, steps: [&Step; HALVES], is_last: bool) {
        self.guards[place] = Guard::NONE;
        let (first, mut counts) = (steps[0], Counts::ANY);
        let is_jump = first.roles.contains(Roles::JUMP);
        for step in steps {
            self.state.awaited(self.model, step, |load| counts.require(load.counter, load.count));
        }
        if first.roles.intersects(Roles::JUMP | Roles::RELATIVE | Roles::LDS | Roles::FLAT | Roles::DRAINING_BARRIER) {
            counts = counts.and(self.counts_for_unknown_places(first));
        }
        if counts != Counts::ANY {
            self.wait_for_loads(place, counts);
        }
        if self.owed != Counts::ANY && (is_last || !is_arithmetic(first.inst.op)) {
            self.wait(place, Counts::ANY, 0);
        }
        if self.may_free_registers && first.inst.op == Op::s_endpgm {
            self.guards[place].frees_registers =
                self.state.counts_to_drain(self.model, Traffic::VECTOR_STORES) != Counts::ANY;
        }
        let mut cures = Cures::default();
        for step in steps {
            self.state.hazards(self.model, step, |hazard| cures.add(hazard));
        }
        if is_jump {
            self.state.hazards_after_jump(self.model, |hazard| cures.add(hazard));
        }
        if cures != Cures::default() {
            self.guards[place].cures = cures;
            cures.instructions(first.inst, self.model.longest_no_op(), |inst| self.insert(&inst, place));
        }
    }

    /// The wait before an instruction whose operands do not show all that it touches.
    fn counts_for_unknown_places(&self, step: &Step) -> Counts {
        let kinds = if step.roles.contains(Roles::DRAINING_BARRIER) { Traffic::all() } else { Traffic::TRANSFERS };
        let mut counts = self.state.counts_to_drain(self.model, kinds);
        if step.roles.intersects(Roles::JUMP | Roles::RELATIVE) {
            self.state.pending().iter().for_each(|load| counts.require(load.counter, load.count));
        }
        counts
    }

    fn wait_for_loads(&mut self, place: usize, counts: Counts) {
        if let Some(mut last) = self.last_wait.filter(|last| place - last.place <= MERGE_REACH)
            && let Some(earlier) = counts_back_then(counts, last.issued)
            && let stall = self.expected_stall(last.place, counts)
            && stall <= last.stall + MERGE_DELAY
        {
            self.guards[last.place].counts = self.guards[last.place].counts.and(earlier);
            self.state.wait(self.model, counts);
            last.stall = last.stall.max(stall);
            self.last_wait = Some(last);
        } else {
            let stall = self.expected_stall(place, counts);
            self.wait(place, counts, stall);
        }
    }

    /// How long a wait at `place` would stall for the loads that `counts` covers, if nothing else had stalled.
    fn expected_stall(&self, place: usize, counts: Counts) -> u32 {
        let stall = |load: &Pending| {
            let latency = self.model.memory_latency(self.listing.insts[load.producer as usize].op.unit());
            // A load further on in the layout is from the loop's last round, which may have just ended.
            latency.saturating_sub((place as u32).saturating_sub(load.producer))
        };
        self.state.pending().iter().filter(|load| counts.covers(load)).map(stall).max().unwrap_or(0)
    }

    /// Places a wait for `counts` and for what is owed.
    fn wait(&mut self, place: usize, counts: Counts, stall: u32) {
        let counts = counts.and(std::mem::replace(&mut self.owed, Counts::ANY));
        self.guards[place].counts = counts;
        for inst in self.model.wait_instructions(counts) {
            self.insert(&inst, place);
        }
        self.last_wait = Some(LastWait { place, stall, issued: [0; 4] });
    }

    fn insert(&mut self, inst: &Inst, place: usize) {
        let step = self.model.step(inst);
        self.state.advance(self.model, &step, place as u32);
    }
}

/// The wait that has the effect of `counts` from before `issued` more operations, unless it is for one of those.
fn counts_back_then(counts: Counts, issued: [u8; 4]) -> Option<Counts> {
    let mut earlier = Counts::ANY;
    for counter in Counter::ALL {
        if let Some(count) = counts.get(counter) {
            earlier.require(counter, count.checked_sub(issued[counter as usize])?);
        }
    }
    Some(earlier)
}
