//! Finds room for the vectors that got no place for life, by moving others out of their way.
//!
//! A walk through each block tracks what every register holds, and names physical registers in the instructions. A
//! value that has a place goes there. One that has none takes the registers that stay free for longest. Whatever is in
//! the way of either moves aside, dword by dword, and is gathered again if an instruction needs it whole. When the block
//! ends, all that lives on returns to its place, so blocks need not know of each other.

use std::ops::Range;

use wavefold_isa::{Inst, Kind, Op, Operand, Target};
use wavefold_mir::{Block, Exit, Function};

use super::file::{Cell, RegisterFile};
use super::{Assignment, Context, File, Location};
use crate::RegisterSet;
use crate::constraints::Constraints;
use crate::liveness::Liveness;
use crate::prepare::{PARALLEL, parallel_copy};
use crate::ranges::{edge_point, inst_point};
use crate::sparse_set::Set;
use crate::table::{NONE, refill};
use crate::values::{Bank, Storage, Storages, for_each_piece, is_copy};

#[derive(Default)]
pub struct Repair {
    /// How many dwords moved out of the way or back.
    moves: usize,
    file: RegisterFile,
    /// For each virtual register of the current block, its cell, and the last point that needs it.
    cells: Vec<Cell>,
    deaths: Vec<u32>,
    /// What the copy at hand reads, a dword each, with its cell.
    pieces: Vec<(Operand, Cell)>,
    /// What is to replace the function's own.
    insts: Vec<Inst>,
    block_ends: Vec<u32>,
    phi_sources: Vec<(u32, Operand)>,
    results: Vec<Operand>,
}

/// The function, and what is known of it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub function: &'a Function,
    pub target: &'a Target,
    pub liveness: &'a Liveness,
    pub storages: &'a Storages,
}

impl Repair {
    /// Gives the number of moves, or `None` if some instruction has no room. The function must have no calls.
    pub fn run(
        &mut self,
        subject: Subject,
        assignment: &mut Assignment,
        context: &mut Context,
        allowed: RegisterSet,
    ) -> Option<usize> {
        if !assignment.needs_repair() {
            return Some(0);
        }
        let function = subject.function;
        refill(&mut self.cells, function.known_zero.len(), Cell::NONE);
        refill(&mut self.deaths, function.known_zero.len(), 0);
        self.insts.clear();
        self.block_ends.clear();
        self.phi_sources.clone_from(&function.phi_sources);
        self.results.clear();
        self.moves = 0;
        let mut walk = Walk { repair: self, subject, assignment, context, allowed, point: 0, block_end: 0 };
        (0..).zip(&function.blocks).try_for_each(|(number, block)| walk.block(number, block))?;
        Some(self.moves)
    }

    /// Gives the function what the last run made of it.
    pub fn apply(&mut self, function: &mut Function) {
        std::mem::swap(&mut function.insts, &mut self.insts);
        std::mem::swap(&mut function.phi_sources, &mut self.phi_sources);
        function.results.iter_mut().zip(self.results.drain(..)).for_each(|(pinned, value)| pinned.value = value);
        let mut start = 0;
        for (block, &end) in function.blocks.iter_mut().zip(&self.block_ends) {
            block.insts = std::mem::replace(&mut start, end)..end;
        }
    }
}

/// Where a result may go.
#[derive(Clone, Copy)]
struct Room {
    /// It must not overlap these,
    barred: RegisterSet,
    /// unless it begins exactly here.
    exception: u32,
    /// What moves out of its way must not go to these.
    unread: RegisterSet,
}

impl Room {
    const ANY: Self = Self { barred: RegisterSet::EMPTY, exception: NONE, unread: RegisterSet::EMPTY };
}

struct Walk<'a, 'c> {
    repair: &'a mut Repair,
    subject: Subject<'a>,
    assignment: &'a mut Assignment,
    context: &'a mut Context<'c>,
    allowed: RegisterSet,
    point: u32,
    block_end: u32,
}

impl Walk<'_, '_> {
    #[inline]
    fn is_ours(&self, operand: Operand) -> bool {
        operand.kind == Kind::VirtualVector && self.subject.storages.get(operand.value) == Storage::Register
    }

    /// Where a virtual register is between blocks.
    fn home(&mut self, register: u32) -> u32 {
        let (root, column) = self.context.bundles.find(self.context.ranges, register);
        self.assignment.location(self.context.bundles, root, column).index
    }

    #[inline]
    fn place_of(&self, register: u32) -> u32 {
        self.repair.file.place(self.repair.cells[register as usize])
    }

    fn for_each_of(&mut self, set: Set, mut visit: impl FnMut(&mut Self, u32)) {
        let Subject { liveness, storages, .. } = self.subject;
        liveness.for_each_difference(Bank::Vector, set, Set::default(), |register| {
            if storages.get(register) == Storage::Register {
                visit(self, register);
            }
        });
    }

    fn block(&mut self, number: u32, block: &Block) -> Option<()> {
        let Subject { function, liveness, .. } = self.subject;
        let live = liveness.bank(Bank::Vector);
        self.block_end = edge_point(number, block) + 1;
        self.find_deaths(number, block);
        self.repair.file.clear();
        self.for_each_of(live.live_in[number as usize], Self::admit);
        let params = function.params.iter().filter(|_| number == 0).map(|pinned| pinned.value);
        for def in function.phis_of(block).iter().map(|phi| phi.def).chain(params) {
            if self.is_ours(def) {
                def.registers().for_each(|register| self.admit(register));
            }
        }
        for (index, inst) in block.insts.clone().zip(function.insts_of(block)) {
            self.point = inst_point(number, index);
            if is_copy(inst) { self.copy(inst)? } else { self.inst(*inst)? }
        }
        for copy in liveness.values.edge_copies.get(number) {
            self.repair.phi_sources[copy.source as usize].1 =
                self.physical(function.phi_sources[copy.source as usize].1)?;
        }
        if block.exit == Exit::Return {
            self.repair.results = function.results.iter().map(|it| self.physical(it.value)).collect::<Option<_>>()?;
        }
        // These join the moves for the phis.
        self.for_each_of(live.live_out[number as usize], |walk, register| {
            let [home, place] = [walk.home(register), walk.place_of(register)].map(|index| Operand::vgpr(index, 1));
            if home != place {
                walk.repair.moves += 1;
                walk.repair.insts.push(parallel_copy(home, place));
            }
        });
        self.repair.block_ends.push(self.repair.insts.len() as u32);
        Some(())
    }

    fn find_deaths(&mut self, number: u32, block: &Block) {
        let (Subject { function, liveness, .. }, end) = (self.subject, self.block_end);
        let deaths = &mut self.repair.deaths;
        let mut need = |source: Operand, point: u32| {
            if source.kind == Kind::VirtualVector {
                deaths[source.value as usize..][..source.dwords.into()].fill(point);
            }
        };
        for (index, inst) in block.insts.clone().zip(function.insts_of(block)) {
            function.for_each_use(inst, |source| need(source, inst_point(number, index)));
        }
        for copy in liveness.values.edge_copies.get(number) {
            need(function.phi_sources[copy.source as usize].1, end);
        }
        function.results.iter().filter(|_| block.exit == Exit::Return).for_each(|pinned| need(pinned.value, end));
        let live_out = liveness.bank(Bank::Vector).live_out[number as usize];
        self.for_each_of(live_out, |walk, register| walk.repair.deaths[register as usize] = end);
        self.point = inst_point(number, block.insts.start) - 1;
    }

    fn admit(&mut self, register: u32) {
        if self.repair.deaths[register as usize] > self.point {
            let home = self.home(register);
            self.repair.cells[register as usize] = self.repair.file.hold(home);
        }
    }

    /// Lets go of the registers of `operand` that nothing needs after this point.
    #[inline]
    fn release(&mut self, operand: Operand) {
        if self.is_ours(operand) {
            for register in operand.registers().filter(|&register| self.repair.deaths[register as usize] <= self.point)
            {
                self.repair.file.release(std::mem::replace(&mut self.repair.cells[register as usize], Cell::NONE));
            }
        }
    }

    /// `None` if its dwords have come apart.
    #[inline]
    fn physical(&self, operand: Operand) -> Option<Operand> {
        if !self.is_ours(operand) {
            return Some(operand);
        }
        let first = self.place_of(operand.value);
        let is_whole = operand.dwords == 1
            || first.is_multiple_of(self.subject.target.tuple_alignment(Kind::Vgpr, operand.dwords))
                && operand.registers().zip(first..).all(|(register, place)| self.place_of(register) == place);
        is_whole.then_some(Operand { kind: Kind::Vgpr, value: first, ..operand })
    }

    fn note_pieces(&mut self, source: Operand) {
        for dword in 0..source.dwords {
            let part = source.part(dword, 1);
            let piece = match self.is_ours(source) {
                true => (Operand::vgpr(self.place_of(part.value), 1), self.repair.cells[part.value as usize]),
                false => (part, Cell::NONE),
            };
            self.repair.pieces.push(piece);
        }
    }

    fn copy(&mut self, inst: &Inst) -> Option<()> {
        let (function, def) = (self.subject.function, inst.defs[0]);
        let mut concerns_us = self.is_ours(def);
        function.for_each_use(inst, |source| concerns_us |= self.is_ours(source));
        if !concerns_us {
            self.repair.insts.push(*inst);
            return Some(());
        }
        self.repair.pieces.clear();
        for_each_piece(function, inst, |_, source| self.note_pieces(source));
        function.for_each_use(inst, |source| self.release(source));
        if self.is_ours(def) {
            let base = self.choose(def, Room::ANY)?;
            self.fill(def, base, Room::ANY)?;
            self.release(def);
        } else {
            let Repair { insts, pieces, .. } = self.repair;
            insts.extend((0..).zip(&*pieces).map(|(dword, &(source, _))| parallel_copy(def.part(dword, 1), source)));
            self.close_copy();
        }
        Some(())
    }

    /// Copies the noted pieces to `def`, at `base`.
    fn fill(&mut self, def: Operand, base: u32, room: Room) -> Option<()> {
        self.define(def, base, room)?;
        for (place, index) in (base..).zip(0..self.repair.pieces.len()) {
            let (to, from) = (Operand::vgpr(place, 1), self.repair.pieces[index].0);
            if to != from {
                self.repair.insts.push(parallel_copy(to, from));
            }
        }
        self.close_copy();
        Some(())
    }

    /// Adds the moves of what has gone out of the way, and ends the parallel copy.
    fn close_copy(&mut self) {
        let Repair { file, insts, moves, .. } = self.repair;
        for (to, from) in file.take_moves() {
            *moves += 1;
            insts.push(parallel_copy(Operand::vgpr(to, 1), Operand::vgpr(from, 1)));
        }
        if insts.last().is_some_and(|last| last.op == Op::p_copy && last.control == PARALLEL) {
            insts.push(Inst::new(Op::p_copy, &[], &[]));
        }
    }

    /// The registers of the sources that are whole.
    fn registers_of(&self, sources: &[Operand]) -> RegisterSet {
        let whole = sources.iter().filter_map(|&source| self.physical(source)).filter(|it| it.kind == Kind::Vgpr);
        whole.fold(RegisterSet::EMPTY, |set, source| set | RegisterSet::range(source.registers()))
    }

    fn gather(&mut self, source: Operand, others: &[Operand]) -> Option<()> {
        let room = Room { barred: self.registers_of(others), ..Room::ANY };
        self.repair.pieces.clear();
        self.note_pieces(source);
        source.registers().for_each(|register| self.repair.file.release(self.repair.cells[register as usize]));
        let base = self.search(source.dwords, self.alignment(source), room, self.point + 1)?;
        self.repair.moves += usize::from(source.dwords);
        self.fill(source, base, room)
    }

    fn inst(&mut self, mut inst: Inst) -> Option<()> {
        let (sources, defs) = (inst.srcs, inst.defs);
        if sources.iter().any(|&source| source.dwords > 1 && self.physical(source).is_none()) {
            for source in sources {
                if self.physical(source).is_none() {
                    self.gather(source, &sources)?;
                }
            }
        }
        for source in &mut inst.srcs {
            *source = self.physical(*source)?;
        }
        let held = self.repair.file.held();
        sources.into_iter().for_each(|source| self.release(source));
        self.repair.pieces.clear();
        let mut written = RegisterSet::EMPTY;
        for (result, def) in defs.into_iter().enumerate() {
            if self.is_ours(def) {
                let mut room = Room { barred: written, exception: NONE, unread: held };
                if !Constraints::are_absent(&inst) {
                    self.constrain(&inst, result, &mut room);
                }
                let base = self.choose(def, room)?;
                self.define(def, base, room)?;
                written |= RegisterSet::range(base..base + u32::from(def.dwords));
                inst.defs[result] = Operand { kind: Kind::Vgpr, value: base, ..def };
            }
        }
        self.close_copy();
        self.repair.insts.push(inst);
        defs.into_iter().for_each(|def| self.release(def));
        Some(())
    }

    /// A result that is written early must be clear of the sources, or exactly on the one that it shares.
    fn constrain(&self, inst: &Inst, result: usize, room: &mut Room) {
        let constraints = Constraints::of(inst, self.subject.target);
        if constraints.early_clobber || constraints.tied_sources[result].is_some() {
            let mut others = inst.srcs;
            let slot = (0..others.len()).find(|&slot| constraints.shared_with(slot as u8) == Some(result));
            let shared = slot.map_or(Operand::NONE, |slot| std::mem::replace(&mut others[slot], Operand::NONE));
            let read_late = if constraints.early_clobber { self.registers_of(&others) } else { RegisterSet::EMPTY };
            if shared.kind == Kind::Vgpr
                && self.registers_of(&[shared]) & (room.barred | read_late) == RegisterSet::EMPTY
            {
                room.exception = shared.value;
            }
            room.barred |= self.registers_of(&inst.srcs);
        }
    }

    fn alignment(&self, operand: Operand) -> RegisterSet {
        RegisterSet::aligned(self.subject.target.tuple_alignment(Kind::Vgpr, operand.dwords), 0)
    }

    /// Whether the register holds what the noted piece would bring.
    #[inline]
    fn has_piece(&self, place: u32, dword: u32) -> bool {
        self.repair.pieces.get(dword as usize).is_some_and(|&(source, _)| source == Operand::vgpr(place, 1))
    }

    /// The registers of `window` whose values would have to move, if they can.
    fn displaced(&self, window: Range<u32>, room: Room) -> Option<RegisterSet> {
        let (held, registers) = (self.repair.file.held(), RegisterSet::range(window.clone()));
        let is_open = registers & !self.allowed == RegisterSet::EMPTY
            && (window.start == room.exception || registers & room.barred == RegisterSet::EMPTY);
        let mut displaced = registers & held;
        if displaced != RegisterSet::EMPTY {
            for place in window.clone().filter(|&place| self.has_piece(place, place - window.start)) {
                displaced = displaced & !RegisterSet::of(place);
            }
            if displaced.count() > (self.allowed & !(held | registers | room.unread)).count() {
                return None;
            }
        }
        is_open.then_some(displaced)
    }

    /// The first register for a result.
    fn choose(&mut self, def: Operand, room: Room) -> Option<u32> {
        let (root, column) = self.context.bundles.find(self.context.ranges, def.value);
        let (planned, is_loose) = (self.assignment.bases[root as usize], self.assignment.is_loose[root as usize]);
        if planned.file == File::Vgpr && planned != Location::SCATTERED {
            let base = planned.index + column;
            let displaced = self.displaced(base..base + u32::from(def.dwords), room);
            if displaced.is_some_and(|displaced| !is_loose || displaced == RegisterSet::EMPTY) {
                return Some(base);
            }
        }
        let end = def.registers().map(|register| self.repair.deaths[register as usize]).max()?.max(self.point + 1);
        let bundle = self.context.bundles.bundles[root as usize];
        if planned == Location::UNASSIGNED && bundle.width > def.dwords {
            let aligned = RegisterSet::aligned(bundle.alignment.into(), bundle.phase.into());
            if let Some(base) = self.free_window(bundle.width, aligned, room, bundle.life(self.context.ranges).end) {
                self.assignment.take(
                    self.context.ranges,
                    root,
                    bundle,
                    Location { file: File::Vgpr, index: base },
                    std::iter::once,
                );
                return Some(base + column);
            }
        }
        self.search(def.dwords, self.alignment(def), room, end)
    }

    /// Of the free windows, the one that the values with a place leave alone for longest.
    fn free_window(&self, dwords: u8, aligned: RegisterSet, room: Room, end: u32) -> Option<u32> {
        let free = self.allowed & !(self.repair.file.held() | room.barred);
        self.assignment.timeline.longest_free(self.point..end, free, |free| free.windows(dwords) & aligned).first()
    }

    /// The window that takes the fewest moves.
    fn search(&self, dwords: u8, aligned: RegisterSet, room: Room, end: u32) -> Option<u32> {
        let cost = |base: u32| {
            let window = base..base.checked_add(dwords.into()).filter(|&end| end <= RegisterSet::CAPACITY)?;
            let kept = window.clone().filter(|&place| self.has_piece(place, place - base)).count() as u32;
            let brought = if base == room.exception { 0 } else { u32::from(dwords) - kept };
            Some((2 * self.displaced(window, room)?.count() + brought, base))
        };
        let first_piece = self.repair.pieces.first().filter(|piece| piece.1 != Cell::NONE).map(|piece| piece.0.value);
        let free = self.free_window(dwords, aligned, room, end);
        let likely = [first_piece.filter(|&base| aligned.contains(base)), Some(room.exception), free];
        let all = (0..RegisterSet::CAPACITY).filter(|&base| free.is_none() && aligned.contains(base));
        likely.into_iter().flatten().chain(all).filter_map(cost).min().map(|(_, base)| base)
    }

    /// Puts `def` at `base`, and moves aside what is there.
    fn define(&mut self, def: Operand, base: u32, room: Room) -> Option<()> {
        let window = RegisterSet::range(base..base + u32::from(def.dwords));
        for (register, place) in def.registers().zip(base..) {
            if self.repair.file.held().contains(place) && !self.has_piece(place, place - base) {
                let room = Room { barred: window | room.unread, ..room };
                let refuge = self.free_window(1, !RegisterSet::EMPTY, room, self.block_end)?;
                self.repair.file.relocate(place, refuge);
                self.assignment.used[File::Vgpr as usize].insert(refuge);
            }
            self.repair.cells[register as usize] = self.repair.file.hold(place);
        }
        self.assignment.used[File::Vgpr as usize] |= window;
        Some(())
    }
}
