//! Builds the live ranges in one backward sweep, and notes which values would like to share a register.
//!
//! Time is counted in *points*: one where a block begins, one after each instruction, and one for the copies on the
//! block's edges. A value takes its register from the point of its definition up to, but not including, that of its
//! last use. So a result may take the register of a source, unless the source is kept for one point more.
//!
//! A phi's register is written at the edge point of each predecessor, whichever successor comes next. That is why no
//! edge needs splitting, and why a phi whose old value outlives such a point needs a second register.

use std::ops::Range;

use wavefold_isa::{Inst, Kind, Op, Operand, Target, Type};
use wavefold_mir::{Block, Exit, Function, Pinned};

use crate::columns::{Column, Segments};
use crate::constraints::{Constraints, accumulator_hint, clause_kind};
use crate::liveness::Liveness;
use crate::sparse_set::Set;
use crate::table::{NONE, refill};
use crate::values::{Bank, Storages, for_each_piece, for_each_register, is_copy};

#[inline]
pub fn start_point(number: u32, block: &Block) -> u32 {
    block.insts.start + 2 * number
}

#[inline]
pub fn inst_point(block_number: u32, index: u32) -> u32 {
    index + 2 * block_number + 1
}

#[inline]
pub fn edge_point(number: u32, block: &Block) -> u32 {
    inst_point(number, block.insts.end)
}

/// Why two values should share a register, the most pressing first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Tied,
    Phi,
    Copy,
    NeedsVcc,
    PrefersVcc,
}

#[derive(Clone, Copy)]
pub struct Affinity {
    pub registers: [u32; 2],
    pub reason: Reason,
    pub loop_depth: u16,
}

#[derive(Default)]
pub struct Ranges {
    pub segments: Segments,
    /// One for each virtual register.
    pub columns: Vec<Column>,
    /// Every definition, the last one first.
    pub runs: Vec<Operand>,
    /// The last one first.
    pub affinities: Vec<Affinity>,
    /// A virtual register, and the physical or virtual one that it would like if that is free.
    pub hints: Vec<(u32, Operand)>,
    /// For each phi, the virtual register that its predecessors write.
    pub phi_registers: Vec<Operand>,
    /// Stands for VCC. It is live wherever an instruction needs VCC, and holds the value that is needed.
    pub vcc: Operand,
    /// The point and the number of each call, in layout order.
    pub calls: Vec<(u32, u32)>,
    pub points: u32,
    /// The point at which each block begins, and the end.
    block_starts: Vec<u32>,
    /// For each virtual register, the end of the stretch that the sweep is in, or 0.
    live_until: Vec<u32>,
}

impl Ranges {
    /// Sources are kept alive for the sake of memory clauses only while no more than `budget` registers are live.
    pub fn build(
        &mut self,
        function: &mut Function,
        target: &Target,
        liveness: &Liveness,
        storages: &mut Storages,
        budget: [u32; 2],
    ) {
        self.segments.clear();
        self.runs.clear();
        self.affinities.clear();
        self.hints.clear();
        self.calls.clear();
        self.points = (function.insts.len() + 2 * function.blocks.len()) as u32;
        self.block_starts.clear();
        self.block_starts.extend((0..).zip(&function.blocks).map(|(number, block)| start_point(number, block)));
        self.block_starts.push(self.points);
        self.choose_phi_registers(function, liveness, storages);
        self.vcc = function.new_register(Kind::VirtualScalar, target.mask_dwords());
        self.runs.push(self.vcc);
        refill(&mut self.columns, function.known_zero.len(), Column::EMPTY);
        refill(&mut self.live_until, function.known_zero.len(), 0);
        let mut sweep = Sweep {
            ranges: self,
            function,
            target,
            liveness,
            storages,
            budget,
            live: [0; 2],
            loop_depth: 0,
            clause: None,
        };
        for (number, block) in function.blocks.iter().enumerate().rev() {
            sweep.block(number as u32, block);
        }
        self.calls.reverse();
    }

    /// The points of `stretch` at which a block begins, or hands its values to the next.
    pub fn boundaries(&self, stretch: Range<u32>) -> impl Iterator<Item = u32> {
        let starts = &self.block_starts[self.block_starts.partition_point(|&start| start < stretch.start)..];
        let points = starts.iter().flat_map(|&start| [start.saturating_sub(1), start]);
        points.skip_while(move |&point| point < stretch.start).take_while(move |&point| point < stretch.end)
    }

    fn choose_phi_registers(&mut self, function: &mut Function, liveness: &Liveness, storages: &mut Storages) {
        refill(&mut self.phi_registers, function.phis.len(), Operand::NONE);
        for number in 0..function.blocks.len() as u32 {
            for index in function.blocks[number as usize].phis.clone() {
                let phi = &function.phis[index as usize];
                let (def, bank) = (phi.def, Bank::of(phi.def));
                let outlives_an_edge = function.sources_of(phi).iter().any(|&(predecessor, _)| {
                    predecessor >= number && def.registers().any(|part| liveness.is_live_out(bank, part, predecessor))
                });
                self.phi_registers[index as usize] = match outlives_an_edge {
                    true => storages.new_register(function, bank, def.dwords, storages.get(def.value)),
                    false => def,
                };
            }
        }
    }
}

struct Sweep<'a> {
    ranges: &'a mut Ranges,
    function: &'a Function,
    target: &'a Target,
    liveness: &'a Liveness,
    storages: &'a Storages,
    budget: [u32; 2],
    /// The values of each bank that are live at the sweep's point.
    live: [u32; 2],
    loop_depth: u16,
    clause: Option<Clause>,
}

/// A run of memory instructions that the hardware may replay, so that its loads must spare its sources.
#[derive(Clone, Copy)]
struct Clause {
    is_scalar: bool,
    /// One past the point of its last load.
    end: u32,
    /// The registers that are live there.
    live: [u32; 2],
}

impl Sweep<'_> {
    #[inline]
    fn origin(&self, register: u32) -> u32 {
        self.liveness.values[register].origin
    }

    #[inline]
    fn occupy(&mut self, register: u32, stretch: Range<u32>, value: u32) {
        self.ranges.segments.prepend(&mut self.ranges.columns[register as usize], stretch, value);
    }

    /// Makes `source` live up to `end`.
    #[inline(always)]
    fn read(&mut self, source: Operand, end: u32) {
        let mut woken = 0;
        for_each_register(source, |register| {
            let until = &mut self.ranges.live_until[register as usize];
            woken += u32::from(*until == 0);
            *until = end.max(*until);
        });
        self.live[Bank::of(source) as usize] += woken;
    }

    /// Ends the stretches that the registers of `def` are in, at `start`. A dead one takes that point alone.
    #[inline(always)]
    fn release(&mut self, def: Operand, start: u32) {
        let mut released = 0;
        for_each_register(def, |register| {
            let end = std::mem::take(&mut self.ranges.live_until[register as usize]);
            released += u32::from(end != 0);
            self.occupy(register, start..end.max(start + 1), self.origin(register));
        });
        self.live[Bank::of(def) as usize] -= released;
    }

    #[inline(always)]
    fn define(&mut self, def: Operand, point: u32) {
        self.release(def, point);
        self.ranges.runs.push(def);
    }

    #[inline]
    fn attract(&mut self, a: Operand, b: Operand, reason: Reason) {
        if a.is_virtual() && a.kind == b.kind && self.storages.get(a.value) == self.storages.get(b.value) {
            let loop_depth = if reason >= Reason::NeedsVcc { 0 } else { self.loop_depth };
            self.ranges.affinities.push(Affinity { registers: [a.value, b.value], reason, loop_depth });
        }
    }

    /// Makes `to` hold the value of `from` at one point.
    fn hold(&mut self, to: Operand, from: Operand, point: u32, reason: Reason) {
        for (offset, register) in (0..).zip(to.registers()) {
            let value = if from.kind == to.kind { self.origin(from.value + offset) } else { NONE };
            self.occupy(register, point..point + 1, value);
        }
        self.attract(to, from, reason);
    }

    fn pin(&mut self, pinned: &[Pinned]) {
        let pinned = pinned.iter().rev().filter(|pinned| pinned.value.is_virtual());
        self.ranges.hints.extend(pinned.map(|pinned| (pinned.value.value, pinned.register)));
    }

    fn block(&mut self, number: u32, block: &Block) {
        self.loop_depth = block.loop_depth;
        self.leave(number, block);
        self.clause = None;
        for index in block.insts.clone().rev() {
            let (inst, point) = (&self.function.insts[index as usize], inst_point(number, index));
            match inst.op {
                Op::p_copy | Op::p_tuple => self.copy(inst, point),
                Op::p_call => self.call(inst, point),
                _ if Constraints::are_absent(inst) => self.plain(inst, point),
                _ => self.constrained(inst, point, &self.function.insts[block.insts.start as usize..index as usize]),
            }
        }
        let start = start_point(number, block);
        for index in block.phis.clone().rev() {
            let (def, register) = (self.function.phis[index as usize].def, self.ranges.phi_registers[index as usize]);
            self.define(def, start);
            if register != def {
                self.hold(register, def, start, Reason::Phi);
                self.ranges.runs.push(register);
            }
        }
        if number == 0 {
            let params = self.function.params.iter().rev().filter(|pinned| pinned.value.is_virtual());
            params.for_each(|pinned| self.define(pinned.value, start));
            self.pin(&self.function.params);
        }
    }

    /// Goes from the start of the next block in the layout to the end of this one's instructions.
    fn leave(&mut self, number: u32, block: &Block) {
        let (liveness, edge) = (self.liveness, edge_point(number, block));
        for bank in Bank::BOTH {
            let dword = |register| Operand::new(bank.kind(), register, 1);
            let live_out = liveness.bank(bank).live_out[number as usize];
            let following = liveness.bank(bank).live_in.get(number as usize + 1).copied().unwrap_or(Set::default());
            liveness.for_each_difference(bank, following, live_out, |register| self.release(dword(register), edge + 1));
            liveness.for_each_difference(bank, live_out, following, |register| self.read(dword(register), edge + 1));
        }
        let copies = liveness.values.edge_copies.get(number);
        for copy in copies.iter().rev() {
            let source = self.function.phi_sources[copy.source as usize].1;
            self.hold(self.ranges.phi_registers[copy.phi as usize], source, edge, Reason::Phi);
            if source.is_virtual() {
                self.read(source, edge);
            }
        }
        if block.exit == Exit::Return {
            let results = self.function.results.iter().filter(|pinned| pinned.value.is_virtual());
            results.for_each(|pinned| self.read(pinned.value, edge));
            self.pin(&self.function.results);
        }
    }

    /// A mask that is updated in place stays live through all but its first definition.
    #[inline(always)]
    fn write(&mut self, def: Operand, point: u32) {
        let value = &self.liveness.values[def.value];
        if value.is_mutable && !self.is_first_definition(def, point) {
            self.read(def, point + 1);
        } else {
            self.define(def, point);
        }
    }

    fn is_first_definition(&self, def: Operand, point: u32) -> bool {
        self.liveness.values.updates.binary_search(&(point, def.value)).is_err()
    }

    fn copy(&mut self, inst: &Inst, point: u32) {
        let def = inst.defs[0];
        // Scalar registers cannot be swapped without a temporary, so a tuple must not overwrite its sources.
        let end = point + u32::from(inst.op == Op::p_tuple && def.kind == Kind::VirtualScalar);
        if def.is_virtual() {
            self.write(def, point);
        }
        let first = self.ranges.affinities.len();
        for_each_piece(self.function, inst, |to, from| {
            if from.is_virtual() {
                self.read(from, end);
                self.attract(to, from, Reason::Copy);
            }
        });
        self.ranges.affinities[first..].reverse();
    }

    fn call(&mut self, inst: &Inst, point: u32) {
        let (function, call) = (self.function, &self.function.calls[inst.imm as usize]);
        self.clause = None;
        self.ranges.calls.push((point, inst.imm as u32));
        self.hold(self.ranges.vcc, Operand::NONE, point, Reason::NeedsVcc);
        function.for_each_def(inst, |def| self.define(def, point));
        function.for_each_use(inst, |source| self.read(source, point));
        self.pin(&call.results);
        self.pin(&call.arguments);
    }

    #[inline(always)]
    fn plain(&mut self, inst: &Inst, point: u32) {
        self.clause = None;
        if inst.defs[0].is_virtual() {
            self.write(inst.defs[0], point);
        }
        for &source in &inst.srcs[..Inst::TIED] {
            if source.is_virtual() {
                self.read(source, point);
            }
        }
        if let Some(source) = accumulator_hint(inst).filter(|source| source.kind == inst.defs[0].kind)
            && self.ranges.live_until[source.value as usize] == point
        {
            self.ranges.hints.push((inst.defs[0].value, source));
        }
    }

    #[inline(never)]
    fn constrained(&mut self, inst: &Inst, point: u32, earlier: &[Inst]) {
        let (info, constraints) = (inst.op.info(), Constraints::of(inst, self.target));
        for (slot, &def) in inst.defs.iter().enumerate().filter(|(_, def)| def.is_virtual()) {
            if info.defs[slot] == Type::Mask {
                if constraints.vcc_result {
                    self.hold(self.ranges.vcc, def, point, Reason::NeedsVcc);
                } else if self.ranges.live_until[def.value as usize] == 0 {
                    self.prefer_vcc(inst, def);
                }
            }
            self.write(def, point);
        }
        let end = self.join_clause(inst, point, earlier).max(point + u32::from(constraints.early_clobber));
        let mut shared = [None; 2];
        let shares = constraints.has_accumulator || constraints.tied_sources != [None; 2];
        for (slot, &source) in (0..).zip(&inst.srcs) {
            if shares && let Some(result) = constraints.shared_with(slot) {
                shared[result] = Some(source);
            } else if source.is_virtual() {
                if info.srcs[slot as usize] == Type::Mask {
                    if constraints.vcc_source {
                        self.hold(self.ranges.vcc, source, point - 1, Reason::NeedsVcc);
                    } else if self.ranges.live_until[source.value as usize] == 0 {
                        self.prefer_vcc(inst, source);
                    }
                }
                self.read(source, end);
            }
        }
        if !shares {
            return;
        }
        for (result, source) in shared.into_iter().enumerate() {
            let (Some(source), def) = (source, inst.defs[result]) else { continue };
            if constraints.tied_sources[result].is_none() {
                self.accumulate(def, source, point, constraints.early_clobber);
            } else if source.kind != Kind::Undef && def.is_virtual() {
                self.hold(def, source, point - 1, Reason::Tied);
            }
            if source.is_virtual() {
                self.read(source, point);
            }
        }
    }

    /// A matrix result is either exactly in the registers of its accumulator or, if it clobbers early, clear of them.
    fn accumulate(&mut self, def: Operand, accumulator: Operand, point: u32, early_clobber: bool) {
        if early_clobber && accumulator.is_virtual() {
            for (register, result) in accumulator.registers().zip(def.registers()) {
                if self.ranges.live_until[register as usize] <= point {
                    self.occupy(register, point..point + 1, result);
                }
            }
        }
        self.attract(def, accumulator, Reason::Tied);
    }

    /// In VCC a lane mask allows a shorter encoding. Only short-lived masks get it, so that many can.
    fn prefer_vcc(&mut self, inst: &Inst, mask: Operand) {
        if self.target.form(inst.op).format().is_short_vector() && self.liveness.values[mask.value].global == NONE {
            self.attract(self.ranges.vcc, mask, Reason::PrefersVcc);
        }
    }

    /// How long the sources of `inst` must live for the sake of its clause.
    #[inline]
    fn join_clause(&mut self, inst: &Inst, point: u32, earlier: &[Inst]) -> u32 {
        let Some(is_scalar) = clause_kind(inst, self.target) else {
            self.clause = None;
            return point;
        };
        let mut later = self.clause.take().filter(|clause| clause.is_scalar == is_scalar);
        let mut added = [0; 2];
        self.function.for_each_use(inst, |source| {
            for_each_register(source, |register| {
                added[Bank::of(source) as usize] += u32::from(self.ranges.live_until[register as usize] == 0);
            });
        });
        let fits = |clause: &Clause| {
            (0..2).all(|bank| added[bank] == 0 || clause.live[bank] + added[bank] <= self.budget[bank])
        };
        let follows =
            || earlier.iter().rev().take(8).find(|inst| !is_copy(inst)).and_then(|inst| clause_kind(inst, self.target));
        let has_company = later.is_some() || follows() == Some(is_scalar);
        later = later.filter(|clause| clause.end > point && fits(clause));
        let mut clause = later.unwrap_or_else(|| {
            let mut live = self.live;
            live[Bank::of(inst.defs[0]) as usize] += u32::from(inst.defs[0].dwords);
            Clause { is_scalar, end: if inst.defs[0].is_none() { 0 } else { point + 1 }, live }
        });
        let end = if has_company && fits(&clause) { clause.end } else { point };
        clause.live = [0, 1].map(|bank| clause.live[bank] + added[bank]);
        self.clause = Some(clause);
        end
    }
}
