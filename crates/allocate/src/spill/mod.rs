//! Brings the register pressure of one bank down to a limit, and keeps the function in SSA form.
//!
//! A sweep in layout order tracks which values are in registers. When they are too many it evicts the one whose next
//! use is furthest away. An evicted value has a *home*: the constant that it is, or a slot that its defining block
//! stores it to. A later use reloads it into a fresh virtual register, which serves in the blocks that it dominates, short of
//! a loop.
//!
//! A value that other blocks read is in a register at all block boundaries before its *cut*, and at home at all those
//! after it, so no phi is ever needed to join a value with its reloads. An eviction in a loop moves the cut to before
//! that loop, behind the sweep, which is therefore repeated until no cut moves. A phi that is evicted before its first
//! use lives in a slot from the start.

mod ahead;
mod evict;

use ahead::Ahead;
use evict::Candidates;
use wavefold_isa::{Inst, Kind, Op, Operand, Target};
use wavefold_mir::{Block, Exit, Function, Pinned};

use crate::RegisterSet;
use crate::assign::File;
use crate::constraints::Constraints;
use crate::liveness::Liveness;
use crate::prepare::copy;
use crate::ranges::{edge_point, inst_point, start_point};
use crate::sparse_set::Set;
use crate::table::{Groups, NONE, refill};
use crate::values::{Bank, Storage, Storages, for_each_piece, is_copy};

/// What to relieve, and how far.
pub struct Goal<'a> {
    pub bank: Bank,
    pub storage: Storage,
    pub limit: u32,
    /// Reloads may come from memory.
    pub has_latency: bool,
    /// The registers that may be handed out, and what each call clobbers.
    pub allowed: RegisterSet,
    pub clobbers: &'a [[RegisterSet; 3]],
}

/// What is known of one virtual dword of the original function.
#[derive(Clone, Copy)]
struct State {
    /// The virtual register that holds it now, and its place in `resident`.
    current: u32,
    position: u32,
    /// That register holds it from this block on.
    written_in: u32,
    /// A constant, a slot, or nothing yet.
    home: Operand,
    /// Its next use, as an index into all uses, and the point of that use or `NONE`.
    next_use: u32,
    next_point: u32,
    /// The last point at which an instruction had to have it in a register.
    needed_at: u32,
    /// It is the source of a phi that lives in a slot, so it must be stored anyway.
    feeds_slot: bool,
    /// The last block one of whose phis took over its register.
    handed_to: u32,
}

#[derive(Default)]
pub struct Spiller {
    /// By virtual register, the points that read it.
    uses: Groups<u32>,
    /// For each virtual register, the point from which it is at home between blocks.
    cuts: Vec<u32>,
    /// For each virtual register, its phi, if it has one.
    phis: Vec<u32>,
    in_slot: Vec<bool>,
    states: Vec<State>,
    resident: Vec<u32>,
    candidates: Candidates,
    exports: Vec<u32>,
    /// The phis that need a register of their own on the current block's edges.
    unshared: Vec<u32>,
    /// For each virtual register that the sweep has added, its place in its run.
    offsets: Vec<u8>,
    ahead: Ahead,
    /// The function as the latest sweep has rewritten it.
    spilled: Function,
}

impl Spiller {
    /// Returns how many dwords it stored to slots.
    pub fn run(
        &mut self,
        function: &mut Function,
        target: &Target,
        liveness: &Liveness,
        storages: &mut Storages,
        goal: &Goal,
    ) -> u32 {
        let registers = function.known_zero.len();
        self.find_uses(function, liveness, goal.bank);
        refill(&mut self.cuts, registers, NONE);
        refill(&mut self.in_slot, function.phis.len(), false);
        refill(&mut self.phis, registers, NONE);
        for phi in function.blocks.iter().flat_map(|block| block.phis.clone()) {
            function.phis[phi as usize].def.registers().for_each(|register| self.phis[register as usize] = phi);
        }
        let (mut is_first, mut knows_phis) = (true, false);
        loop {
            storages.truncate(registers);
            self.reset(function);
            let (block, point, stored, cuts_moved) = (0, 0, 0, false);
            let mut sweep = Sweep {
                spiller: self,
                function,
                target,
                liveness,
                storages,
                goal,
                block,
                block_end: 0,
                point,
                is_first,
                stored,
                cuts_moved,
            };
            sweep.run();
            if !sweep.cuts_moved {
                let stored = sweep.stored;
                std::mem::swap(function, &mut self.spilled);
                return stored;
            }
            // The very first sweep evicted values that it would have kept had it known which phis live in slots.
            is_first = !std::mem::replace(&mut knows_phis, true) && self.in_slot.contains(&true);
            if is_first {
                let is_in_slot = |phi: u32| phi != NONE && self.in_slot[phi as usize];
                self.cuts
                    .iter_mut()
                    .zip(&self.phis)
                    .for_each(|(cut, &phi)| *cut = if is_in_slot(phi) { 0 } else { NONE });
            }
        }
    }

    fn find_uses(&mut self, function: &Function, liveness: &Liveness, bank: Bank) {
        let mut add = |source: Operand, point: u32| {
            if source.kind == bank.kind() {
                source.registers().for_each(|register| self.uses.push(register, point));
            }
        };
        for (number, block) in (0..).zip(&function.blocks) {
            for (index, inst) in block.insts.clone().zip(function.insts_of(block)) {
                function.for_each_use(inst, |source| add(source, inst_point(number, index)));
            }
            let edge = edge_point(number, block);
            for copy in liveness.values.edge_copies.get(number) {
                add(function.phi_sources[copy.source as usize].1, edge);
            }
            if block.exit == Exit::Return {
                function.results.iter().for_each(|pinned| add(pinned.value, edge));
            }
        }
        self.uses.seal(function.known_zero.len());
    }

    fn reset(&mut self, function: &mut Function) {
        let state = |register| State {
            current: NONE,
            position: NONE,
            written_in: NONE,
            home: Operand::NONE,
            next_use: self.uses.start(register),
            next_point: self.uses.get(register).first().copied().unwrap_or(NONE),
            needed_at: NONE,
            feeds_slot: false,
            handed_to: NONE,
        };
        self.states.clear();
        self.states.extend((0..function.known_zero.len() as u32).map(state));
        self.resident.clear();
        self.ahead.restart();
        self.offsets.clear();
        let mut insts = std::mem::take(&mut self.spilled.insts);
        insts.clear();
        let original = std::mem::take(&mut function.insts);
        self.spilled = Function { insts, ..function.clone() };
        function.insts = original;
    }
}

struct Sweep<'a> {
    spiller: &'a mut Spiller,
    function: &'a Function,
    target: &'a Target,
    liveness: &'a Liveness,
    storages: &'a mut Storages,
    goal: &'a Goal<'a>,
    block: u32,
    block_end: u32,
    point: u32,
    /// Later sweeps move a cut only if they must, so that they come to an end soon.
    is_first: bool,
    stored: u32,
    cuts_moved: bool,
}

impl Sweep<'_> {
    #[inline]
    fn state(&mut self, register: u32) -> &mut State {
        &mut self.spiller.states[register as usize]
    }

    #[inline]
    fn is_ours(&self, operand: Operand) -> bool {
        operand.kind == self.goal.bank.kind() && self.storages.get(operand.value) == self.goal.storage
    }

    fn operand(&self, register: u32, dwords: u8) -> Operand {
        Operand::new(self.goal.bank.kind(), register, dwords)
    }

    fn new_register(&mut self, dwords: u8, storage: Storage) -> Operand {
        self.spiller.offsets.extend(0..dwords);
        self.storages.new_register(&mut self.spiller.spilled, self.goal.bank, dwords, storage)
    }

    /// Whether `operand`, made of registers that the sweep has added, lies within one run and is aligned there.
    fn is_whole(&self, operand: Operand) -> bool {
        let first = (operand.value as usize).checked_sub(self.spiller.states.len());
        let Some(offsets) = first.map(|first| &self.spiller.offsets[first..][..operand.dwords.into()]) else {
            return false;
        };
        !offsets[1..].contains(&0)
            && u32::from(offsets[0]) % self.target.tuple_alignment(operand.kind, operand.dwords) == 0
    }

    fn block_start(&self, block: u32) -> u32 {
        start_point(block, &self.function.blocks[block as usize])
    }

    #[inline(always)]
    fn admit(&mut self, register: u32, current: u32) {
        let Spiller { states, resident, candidates, .. } = self.spiller;
        let state = &mut states[register as usize];
        if state.current == NONE {
            state.position = resident.len() as u32;
            resident.push(register);
        }
        candidates.touch(register);
        (state.current, state.written_in) = (current, self.block);
    }

    #[inline(always)]
    fn dismiss(&mut self, register: u32) {
        if std::mem::replace(&mut self.state(register).current, NONE) != NONE {
            let position = self.state(register).position;
            self.spiller.resident.swap_remove(position as usize);
            if let Some(&moved) = self.spiller.resident.get(position as usize) {
                self.state(moved).position = position;
            }
        }
    }

    fn retain(&mut self, keep: impl Fn(&mut Self, u32) -> bool) {
        for position in (0..self.spiller.resident.len()).rev() {
            let register = self.spiller.resident[position];
            if !keep(self, register) {
                self.dismiss(register);
            }
        }
    }

    /// The first point from `point` on that reads `register`, or `NONE`.
    #[inline(always)]
    fn next_use(&mut self, register: u32, point: u32) -> u32 {
        let (uses, state) = (&self.spiller.uses, &mut self.spiller.states[register as usize]);
        while state.next_point < point {
            state.next_use += 1;
            state.next_point =
                if state.next_use < uses.start(register + 1) { uses.all()[state.next_use as usize] } else { NONE };
        }
        state.next_point
    }

    fn is_live_out(&self, register: u32) -> bool {
        self.liveness.is_live_out(self.goal.bank, register, self.block)
    }

    /// Whether it must be in its own register when the block ends.
    fn is_pinned(&self, register: u32) -> bool {
        self.spiller.cuts[register as usize] >= self.block_end && self.is_live_out(register)
    }

    /// Whether the register that holds it is of no use once the current point has read it.
    #[inline(always)]
    fn is_dying(&mut self, register: u32) -> bool {
        let next = self.next_use(register, self.point + 1);
        next >= self.block_end && !self.is_wanted_later(register, next)
    }

    /// Whether a later block needs it in its register, or else its value, which has no other place.
    fn is_wanted_later(&self, register: u32, next_use: u32) -> bool {
        let is_kept = next_use != NONE || self.spiller.states[register as usize].home.is_none();
        self.is_live_out(register) && (is_kept || self.spiller.cuts[register as usize] >= self.block_end)
    }

    fn run(&mut self) {
        let function = self.function;
        for phi in 0..function.phis.len() {
            if !self.spiller.in_slot[phi] {
                continue;
            }
            let def = function.phis[phi].def;
            let slot = self.new_register(def.dwords, Storage::Slot);
            self.spiller.spilled.phis[phi].def = slot;
            for &(_, source) in
                function.sources_of(&function.phis[phi]).iter().filter(|(_, source)| source.is_virtual())
            {
                source.registers().for_each(|register| self.state(register).feeds_slot = true);
            }
            (0..def.dwords).for_each(|dword| self.state(def.value + u32::from(dword)).home = slot.part(dword, 1));
        }
        for (number, block) in (0..).zip(&function.blocks) {
            let first = self.spiller.spilled.insts.len() as u32;
            self.enter(number, block);
            for (index, inst) in block.insts.clone().zip(function.insts_of(block)) {
                self.point = inst_point(number, index);
                if self.goal.has_latency { self.inst_and_ahead(inst, index, block.insts.end) } else { self.inst(inst) }
            }
            self.leave(block);
            self.spiller.spilled.blocks[number as usize].insts = first..self.spiller.spilled.insts.len() as u32;
        }
    }

    fn enter(&mut self, number: u32, block: &Block) {
        (self.block, self.point, self.block_end) = (number, start_point(number, block), edge_point(number, block) + 1);
        self.spiller.candidates.forget();
        let (liveness, bank) = (self.liveness, self.goal.bank);
        // A register is sure to have been written if no edge has led past its block into this one or an earlier one.
        let is_header = liveness.bank(bank).loops.innermost(number) == number;
        let first_predecessor = liveness.bank(bank).first_predecessors[number as usize];
        self.retain(|sweep, register| {
            let is_at_home = sweep.spiller.cuts[register as usize] <= sweep.point;
            let is_written = sweep.spiller.states[register as usize].written_in <= first_predecessor;
            let may_be_reused = is_written && !is_header && !liveness.values[register].is_mutable;
            let is_needed = liveness.is_live_in(bank, register, number);
            is_needed && (may_be_reused || !is_at_home)
        });
        let before =
            number.checked_sub(1).map_or(Set::default(), |previous| liveness.bank(bank).live_out[previous as usize]);
        liveness.for_each_difference(bank, liveness.bank(bank).live_in[number as usize], before, |register| {
            if self.spiller.cuts[register as usize] > self.point && self.storages.get(register) == self.goal.storage {
                self.admit(register, register);
            }
        });
        let function = self.function;
        for phi in block.phis.clone() {
            if !self.spiller.in_slot[phi as usize] {
                self.define(function.phis[phi as usize].def);
            }
        }
        if number == 0 {
            function.params.iter().for_each(|pinned| self.define(pinned.value));
        }
        self.make_room(self.goal.limit);
    }

    fn define(&mut self, def: Operand) {
        if self.is_ours(def) {
            for register in def.registers() {
                self.admit(register, register);
                if self.is_dying(register) {
                    self.dismiss(register);
                }
            }
        }
    }

    fn inst(&mut self, original: &Inst) {
        let (function, mut inst) = (self.function, *original);
        let kind = self.goal.bank.kind();
        let has_ours = |operands: &[Operand]| operands.iter().any(|operand| operand.kind == kind);
        if !has_ours(&inst.defs) && !has_ours(&inst.srcs) && !matches!(inst.op, Op::p_tuple | Op::p_call) {
            return self.spiller.spilled.insts.push(inst);
        }
        let mut limit = self.goal.limit;
        let (mut results, mut freed) = (0, 0);
        function.for_each_def(original, |def| results += u32::from(def.dwords) * u32::from(self.is_ours(def)));
        match inst.op {
            Op::p_copy => inst.srcs[0] = self.anywhere(inst.srcs[0]),
            Op::p_tuple => {
                for index in inst.imm as usize..inst.imm as usize + inst.control as usize {
                    self.spiller.spilled.lists[index] = self.anywhere(function.lists[index]);
                }
            }
            Op::p_call => {
                let call = inst.imm as usize;
                for (index, pinned) in function.calls[call].arguments.iter().enumerate() {
                    self.spiller.spilled.calls[call].arguments[index].value = self.anywhere(pinned.value);
                }
                let clobbered = self.goal.clobbers[call][File::holding(self.goal.bank, self.goal.storage) as usize];
                limit = limit.saturating_sub((clobbered & self.goal.allowed).count());
                results = 0;
            }
            _ => {
                function.for_each_use(original, |source| self.protect(source));
                inst.srcs.iter_mut().for_each(|source| *source = self.in_registers(*source));
            }
        }
        let is_tight = self.spiller.resident.len() as u32 + results > limit;
        if is_tight
            && let constraints = Constraints::of(original, self.target)
            && (!constraints.early_clobber || constraints.shared_with(2).is_some())
        {
            let mut visited = Operand::NONE;
            function.for_each_use(original, |source| {
                let is_reusable = !constraints.early_clobber || source == original.srcs[2];
                if self.is_ours(source) && is_reusable && std::mem::replace(&mut visited, source) != source {
                    for register in source.registers() {
                        freed += u32::from(self.state(register).current != NONE && self.is_dying(register));
                    }
                }
            });
        }
        if inst.op == Op::p_call {
            // Arguments are read before the callee runs, so those that live on may be evicted like anything else.
            self.release_dying(original);
            self.point += 1;
            self.make_room(limit);
            self.point -= 1;
        } else {
            self.make_room((limit + freed).saturating_sub(results));
        }
        let update = Some(original.defs[0]).filter(|&def| self.is_ours(def) && def.value == original.srcs[0].value);
        let update = update.filter(|def| def.kind == original.srcs[0].kind);
        if update.is_some() {
            inst.defs[0] = inst.srcs[0];
        }
        self.spiller.spilled.insts.push(inst);
        if let Some(mask) = update {
            self.write_through(mask);
        }
        self.release_dying(original);
        if is_copy(original) && self.is_ours(original.defs[0]) {
            for_each_piece(function, original, |to, from| self.note_home(to, from));
        }
        if update.is_none() {
            function.for_each_def(original, |def| self.define(def));
        }
    }

    /// A copy of a constant need never be stored.
    fn note_home(&mut self, to: Operand, from: Operand) {
        if (from.is_constant() || from.kind == Kind::Undef) && !self.liveness.values[to.value].is_mutable {
            (0..to.dwords).for_each(|dword| self.state(to.value + u32::from(dword)).home = from.part(dword, 1));
        }
    }

    /// Keeps the home of a mask that is updated in place up to date.
    fn write_through(&mut self, mask: Operand) {
        for register in mask.registers() {
            let State { home, current, .. } = *self.state(register);
            if !home.is_none() {
                self.spiller.spilled.insts.push(copy(home, self.operand(current, 1)));
            }
        }
    }

    fn release_dying(&mut self, inst: &Inst) {
        let function = self.function;
        function.for_each_use(inst, |source| self.release(source));
    }

    fn release(&mut self, source: Operand) {
        if self.is_ours(source) {
            for register in source.registers() {
                if self.is_dying(register) {
                    self.dismiss(register);
                } else {
                    self.spiller.candidates.touch(register);
                }
            }
        }
    }

    #[inline(always)]
    fn protect(&mut self, source: Operand) {
        if self.is_ours(source) {
            let point = self.point;
            source.registers().for_each(|register| self.state(register).needed_at = point);
        }
    }

    /// The registers that hold all of `source` in a row, if any do.
    fn resident_run(&self, source: Operand) -> Option<Operand> {
        let states = &self.spiller.states[source.value as usize..][..source.dwords.into()];
        let first = states[0].current;
        let is_row = first != NONE && (first..).zip(states).all(|(register, state)| state.current == register);
        let resident = Operand { value: first, ..source };
        (is_row && (first == source.value || self.is_whole(resident))).then_some(resident)
    }

    /// `source` for an instruction, reloaded if need be.
    #[inline(always)]
    fn in_registers(&mut self, source: Operand) -> Operand {
        if !self.is_ours(source) {
            return source;
        }
        self.resident_run(source).unwrap_or_else(|| self.reload(source))
    }

    #[inline(never)]
    fn reload(&mut self, source: Operand) -> Operand {
        let missing = source.registers().filter(|&register| self.state(register).current == NONE).count();
        self.make_room(self.goal.limit.saturating_sub(missing as u32));
        for register in source.registers() {
            // From here on it is in another register, which other blocks cannot read.
            if self.state(register).current == register && self.is_pinned(register) {
                self.send_home(register..register + 1);
            }
        }
        let reloaded = self.new_register(source.dwords, self.goal.storage);
        self.gather(reloaded, source.registers());
        source.registers().zip(reloaded.registers()).for_each(|(register, current)| self.admit(register, current));
        Operand { view: source.view, ..reloaded }
    }

    /// `source` for a move, which can read a home as well as a register.
    fn anywhere(&mut self, source: Operand) -> Operand {
        if !self.is_ours(source) {
            return source;
        }
        self.protect(source);
        self.resident_run(source).or_else(|| self.home_run(source)).unwrap_or_else(|| self.in_registers(source))
    }

    fn home_run(&self, source: Operand) -> Option<Operand> {
        let states = &self.spiller.states[source.value as usize..][..source.dwords.into()];
        let home = Operand { dwords: source.dwords, ..states[0].home };
        let is_row = (0..).zip(states).all(|(dword, state)| state.home == home.part(dword, 1));
        (!home.is_none() && is_row && (source.dwords == 1 || home.is_virtual() && self.is_whole(home))).then_some(home)
    }

    fn leave(&mut self, block: &Block) {
        self.point = edge_point(self.block, block);
        let function = self.function;
        let copies = self.liveness.values.edge_copies.get(self.block);
        for copy in copies {
            let source = function.phi_sources[copy.source as usize].1;
            let home = (self.is_ours(source) && self.spiller.in_slot[copy.phi as usize]).then(|| self.home_run(source));
            self.spiller.spilled.phi_sources[copy.source as usize].1 =
                home.flatten().unwrap_or_else(|| self.anywhere(source));
        }
        if block.exit == Exit::Return {
            for (index, &Pinned { value, .. }) in function.results.iter().enumerate() {
                self.spiller.spilled.results[index].value = self.anywhere(value);
            }
        }
        self.store_exports();
        self.point += 1;
        // A source in a register hands it to one phi of each successor, and may stay there for other readers too.
        let mut unshared = std::mem::take(&mut self.spiller.unshared);
        unshared.clear();
        for copy in copies {
            let (def, source) = (function.phis[copy.phi as usize].def, function.phi_sources[copy.source as usize].1);
            if !self.is_ours(def) || self.spiller.in_slot[copy.phi as usize] {
                continue;
            }
            let is_resident = self.is_ours(source) && self.resident_run(source).is_some();
            let is_taken = |sweep: &mut Self| {
                let is_claimed = sweep.state(source.value).needed_at == sweep.point;
                std::mem::replace(&mut sweep.state(source.value).handed_to, copy.successor) == copy.successor
                    && is_claimed
            };
            if is_resident && !is_taken(self) {
                self.protect(source);
            } else {
                unshared.push(copy.phi);
            }
        }
        self.point -= 1;
        self.retain(|sweep, register| sweep.state(register).needed_at == sweep.block_end || !sweep.is_dying(register));
        self.point += 1;
        let width = |phi: u32| u32::from(function.phis[phi as usize].def.dwords);
        let mut written: u32 = unshared.iter().map(|&phi| width(phi)).sum();
        self.spiller.candidates.forget();
        self.make_room(self.goal.limit.saturating_sub(written));
        while let Some(phi) = unshared.pop().filter(|_| written + self.spiller.resident.len() as u32 > self.goal.limit)
        {
            written -= width(phi);
            self.move_phi_to_slot(phi);
        }
        self.spiller.unshared = unshared;
    }

    /// Stores the values of this block that a later one will look for at home.
    fn store_exports(&mut self) {
        let values = &self.liveness.values;
        let mut exports = std::mem::take(&mut self.spiller.exports);
        exports.clear();
        exports.extend(values.globals[self.goal.bank as usize].get(self.block).iter().filter(|&&register| {
            let state = self.spiller.states[register as usize];
            self.spiller.cuts[register as usize] != NONE && state.current != NONE && state.home.is_none()
        }));
        exports.sort_unstable();
        for group in exports.chunk_by(|&a, &b| a + 1 == b && values[b].offset > 0) {
            self.store(group[0]..group[0] + group.len() as u32);
        }
        self.spiller.exports = exports;
    }
}
