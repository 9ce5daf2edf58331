//! Checks an allocation symbolically, knowing nothing of how it was decided.
//!
//! The allocated code is run on symbols: each place holds the set of values that it is sure to contain on every path.
//! Scalar places flow along the wave's edges and vector places along the lanes'. The allocator's own instructions
//! move symbols about; every other instruction must be the original's next one, and find its sources where it looks.
//!
//! Liveness serves only to forget dead values at edges, so a fault in it can raise a false alarm but hide nothing.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use wavefold_isa::{Flags, Inst, Kind, Modifiers, Op, Operand, Target, Traits, Type, Unit};
use wavefold_mir::{Exit, FRAME_POINTER, Function, Pinned, RETURN_ADDRESS, Text};

use crate::assign::File;
use crate::constraints::Constraints;
use crate::liveness::Liveness;
use crate::sparse_set::Set;
use crate::values::{Bank, for_each_piece, is_copy};
use crate::{Error, RegisterSet, Usage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Place {
    /// The value is undefined on this path, so any place will do.
    Anywhere,
    Register(File, u32),
    /// A vector register and one of its lanes.
    Lane(u32, u32),
    /// A byte offset in the frame.
    Memory(u32),
    /// One lane of a register that was saved for the whole wave.
    SavedLane(u32, u32),
}

impl Place {
    fn bank(self) -> Option<Bank> {
        match self {
            Self::Anywhere => None,
            Self::Register(File::Sgpr, _) | Self::Lane(..) | Self::SavedLane(..) => Some(Bank::Scalar),
            Self::Register(..) | Self::Memory(_) => Some(Bank::Vector),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Symbol {
    Value(u32),
    Constant(u32),
    Undefined,
}

const FRAME: Operand = Operand::sgpr(FRAME_POINTER, 1);

/// What one place holds.
type Symbols = SmallVec<[Symbol; 2]>;
/// What is known on an edge, sorted and with no repeats.
type Facts = Vec<(Symbol, Place)>;
type Outcome = Result<(), String>;

fn meet(a: &Facts, b: &Facts) -> Facts {
    let holds = |facts: &Facts, &(symbol, place): &(Symbol, Place)| {
        homes(facts, symbol).any(|home| home == place || home == Place::Anywhere)
    };
    sorted(a.iter().filter(|fact| holds(b, fact)).chain(b.iter().filter(|fact| holds(a, fact))).copied().collect())
}

fn sorted(mut facts: Facts) -> Facts {
    facts.sort();
    facts.dedup();
    facts
}

fn homes(facts: &Facts, symbol: Symbol) -> impl Iterator<Item = Place> {
    let first = facts.partition_point(|fact| fact.0 < symbol);
    facts[first..].iter().take_while(move |fact| fact.0 == symbol).map(|fact| fact.1)
}

fn places(operand: Operand) -> impl Iterator<Item = Place> {
    File::of(operand.kind)
        .into_iter()
        .flat_map(move |file| operand.registers().map(move |at| Place::Register(file, at)))
}

pub fn verify(
    original: &Function,
    allocated: &Function,
    target: &Target,
    usage: &Usage,
    callees: &[Option<Usage>],
) -> Result<(), Error> {
    let mut liveness = Liveness::default();
    liveness.compute(original)?;
    let mut checker = Checker {
        original,
        allocated,
        target,
        callees,
        symbols: symbols(original, &liveness),
        liveness,
        contents: FxHashMap::default(),
        reaches_all_lanes: false,
        lane_registers: RegisterSet::EMPTY,
        intact: Traits::empty(),
    };
    checker.check_registers(usage).and_then(|()| checker.run()).map_err(Error::Verification)
}

/// Each virtual register's symbol. A copy has that of its source, unless either is updated in place.
fn symbols(function: &Function, liveness: &Liveness) -> Vec<Symbol> {
    let mut symbols: Vec<_> = (0..function.known_zero.len() as u32).map(Symbol::Value).collect();
    for inst in function.insts.iter().filter(|inst| is_copy(inst)) {
        for_each_piece(function, inst, |to, from| {
            if is_plain_copy(to, from, liveness) {
                for dword in 0..to.dwords {
                    symbols[(to.value + u32::from(dword)) as usize] = symbol_of(&symbols, from.part(dword, 1));
                }
            }
        });
    }
    symbols
}

fn is_plain_copy(to: Operand, from: Operand, liveness: &Liveness) -> bool {
    let is_immutable = |operand: Operand| operand.is_virtual() && !liveness.values[operand.value].is_mutable;
    is_immutable(to) && (is_immutable(from) || from.is_constant() || from.kind == Kind::Undef || from == FRAME)
}

/// The symbol of one dword. Addresses are relative to the frame; other physical registers are not followed.
fn symbol_of(symbols: &[Symbol], dword: Operand) -> Symbol {
    match dword.kind {
        Kind::VirtualScalar | Kind::VirtualVector => symbols[dword.value as usize],
        _ if dword.is_constant() => Symbol::Constant(dword.value),
        _ if dword == FRAME => Symbol::Constant(0),
        _ => Symbol::Undefined,
    }
}

struct Checker<'a> {
    original: &'a Function,
    allocated: &'a Function,
    target: &'a Target,
    callees: &'a [Option<Usage>],
    liveness: Liveness,
    symbols: Vec<Symbol>,
    contents: FxHashMap<Place, Symbols>,
    reaches_all_lanes: bool,
    lane_registers: RegisterSet,
    /// `READS_SCC` and `READS_M0`, while these hold what the original code put there.
    intact: Traits,
}

impl Checker<'_> {
    /// Checks what does not depend on the path: alignment, the reported usage, and that lane registers are not shared.
    fn check_registers(&mut self, usage: &Usage) -> Outcome {
        let mut reaches_all_lanes = false;
        for inst in self.allocated.insts.iter().filter(|inst| inst.flags.contains(Flags::INSERTED)) {
            reaches_all_lanes = self.reaches_all_lanes_after(inst, reaches_all_lanes);
            if inst.op == Op::v_writelane_b32 || reaches_all_lanes && inst.defs[0].is_vector() {
                self.lane_registers.insert(inst.defs[0].value);
            }
        }
        for inst in &self.allocated.insts {
            for (slot, &operand) in inst.defs.iter().chain(&inst.srcs).enumerate() {
                let file = File::of(operand.kind)
                    .filter(|&file| file != File::Sgpr || operand.value < self.target.scalar_registers());
                let Some(file) = file else {
                    if operand.is_virtual() {
                        return Err(format!("`{}` keeps a virtual register", Text(inst)));
                    }
                    continue;
                };
                let is_lane_register = file == File::Vgpr && self.lane_registers.contains(operand.value);
                let is_special = file == File::Sgpr && operand.value == FRAME_POINTER || is_lane_register;
                let is_reported = operand.registers().all(|at| usage.clobbers[file as usize].contains(at));
                let fault = if operand.value % self.target.tuple_alignment(operand.kind, operand.dwords) != 0 {
                    "a misaligned tuple"
                } else if inst.flags.contains(Flags::INSERTED) && self.target.best_encoding(inst).is_none() {
                    "no encoding"
                } else if operand.registers().end > [usage.sgprs, usage.vgprs, usage.agprs][file as usize] {
                    "a register beyond the reported usage"
                } else if slot < 2 && !self.original.is_kernel && !is_reported && !is_special {
                    "a result that callers are not told of"
                } else if is_lane_register && !(inst.flags.contains(Flags::INSERTED) && inst.op != Op::v_mov_b32) {
                    "a register that holds spilled scalars"
                } else {
                    continue;
                };
                return Err(format!("`{}` has {fault}", Text(inst)));
            }
        }
        Ok(())
    }

    fn run(&mut self) -> Outcome {
        let blocks = &self.original.blocks;
        let mut successors = [vec![Vec::new(); blocks.len()], vec![Vec::new(); blocks.len()]];
        for (number, block) in (0..).zip(blocks) {
            successors[0][number as usize].extend(block.exit.successors());
            block.lane_predecessors.iter().for_each(|&predecessor| successors[1][predecessor as usize].push(number));
        }
        // For each block and bank, what each predecessor that has been run so far hands over.
        let mut incoming = vec![[BTreeMap::new(), BTreeMap::new()]; blocks.len()];
        let mut pending: BTreeSet<u32> = (0..blocks.len() as u32).collect();
        let mut faults = BTreeMap::new();
        while let Some(block) = pending.pop_first() {
            self.contents.clear();
            for edges in &incoming[block as usize] {
                let facts = edges.values().cloned().reduce(|a, b| meet(&a, &b)).unwrap_or_default();
                facts.into_iter().for_each(|(symbol, place)| self.contents.entry(place).or_default().push(symbol));
            }
            // A phi that is undefined so far may find its place once a back edge has been seen.
            match self.block(block) {
                Ok(()) => faults.remove(&block),
                Err(fault) => faults.insert(block, fault),
            };
            for bank in Bank::BOTH {
                let at_end = self.facts(bank);
                for &successor in &successors[bank as usize][block as usize] {
                    let edges: &mut BTreeMap<u32, Facts> = &mut incoming[successor as usize][bank as usize];
                    let facts = self.edge(&at_end, bank, block, successor);
                    let facts = edges.get(&block).map(|known| meet(known, &facts)).unwrap_or(facts);
                    if edges.get(&block) != Some(&facts) {
                        edges.insert(block, facts);
                        pending.insert(successor);
                    }
                }
            }
        }
        faults.pop_first().map_or(Ok(()), |(block, fault)| Err(format!("in block {block}, {fault}")))
    }

    /// What the places of one bank hold now.
    fn facts(&self, bank: Bank) -> Facts {
        let places = self.contents.iter().filter(|(place, _)| place.bank().is_none_or(|of| of == bank));
        let facts = places.flat_map(|(&place, symbols)| symbols.iter().map(move |&symbol| (symbol, place)));
        sorted(facts.filter(|fact| fact.0 != Symbol::Undefined).chain([(Symbol::Undefined, Place::Anywhere)]).collect())
    }

    /// What `to` learns from the facts at the end of `from`.
    fn edge(&self, at_end: &Facts, bank: Bank, from: u32, to: u32) -> Facts {
        let mut facts = Facts::new();
        let mut hand_over = |old: Symbol, new: Symbol| facts.extend(homes(at_end, old).map(|place| (new, place)));
        let live_in = self.liveness.bank(bank).live_in[to as usize];
        self.liveness.for_each_difference(bank, live_in, Set::default(), |register| {
            let symbol = self.symbols[register as usize];
            let is_skipped = bank == Bank::Scalar && self.liveness.values[register].def_block > from;
            hand_over(if is_skipped { Symbol::Undefined } else { symbol }, symbol);
        });
        let copies = self.liveness.values.edge_copies.get(from);
        for index in self.original.blocks[to as usize].phis.clone() {
            let def = self.original.phis[index as usize].def;
            let copy = copies.binary_search_by_key(&index, |copy| copy.phi).map(|at| copies[at]);
            let source =
                copy.map_or(Operand::new(Kind::Undef, 0, 0), |copy| self.original.phi_sources[copy.source as usize].1);
            for dword in (0..def.dwords).filter(|_| Bank::of(def) == bank) {
                let source = Operand { dwords: def.dwords, ..source }.part(dword, 1);
                hand_over(symbol_of(&self.symbols, source), Symbol::Value(def.value + u32::from(dword)));
            }
        }
        sorted(facts)
    }

    fn block(&mut self, number: u32) -> Outcome {
        let (original, block) = (self.original, &self.original.blocks[number as usize]);
        let mut originals = original.insts_of(block).iter().peekable();
        if !original.is_kernel {
            self.contents.insert(Place::Register(File::Sgpr, FRAME_POINTER), smallvec![Symbol::Constant(0)]);
        }
        if number == 0 {
            self.receive(&original.params);
        }
        self.intact = Traits::empty();
        let mut outcome = Ok(());
        let mut insts = self.allocated.insts_of(&self.allocated.blocks[number as usize]).iter();
        loop {
            let first_copy = originals.clone();
            let mut next = None;
            // A copy from a physical register names its value before the moves, and any other copy after them.
            first_copy.take_while(|inst| is_copy(inst)).for_each(|copy| self.name_copy(copy, true));
            for inst in insts.by_ref() {
                if !inst.flags.contains(Flags::INSERTED) {
                    next = Some(inst);
                    break;
                }
                outcome = outcome.and(self.inserted(inst));
            }
            while let Some(copy) = originals.next_if(|inst| is_copy(inst)) {
                self.name_copy(copy, false);
                if copy.defs[0] == Operand::sgpr(Operand::M0, 1) {
                    self.intact |= Traits::READS_M0;
                    outcome = outcome.and(self.expect(copy.defs[0], copy.srcs[0]));
                }
            }
            match (originals.next(), next) {
                (None, None) => break,
                (Some(before), Some(after)) if before.op == after.op => {
                    outcome = outcome.and(self.kept(before, after).map_err(|fault| format!("{}: {fault}", after.op)));
                }
                (before, after) => return Err(format!("{before:?} has become {after:?}")),
            }
        }
        if matches!(block.exit, Exit::Branch { op, .. } if op.has(Traits::READS_SCC))
            && !self.intact.contains(Traits::READS_SCC)
        {
            return Err("the branch reads a clobbered SCC".into());
        }
        if block.exit == Exit::Return && !original.is_kernel {
            outcome = outcome.and(self.pass(&original.results));
        }
        outcome
    }

    /// Gives the result of a copy that has a symbol of its own to the places that hold its source.
    fn name_copy(&mut self, inst: &Inst, is_early: bool) {
        for_each_piece(self.original, inst, |to, from| {
            let is_physical = File::of(from.kind).is_some();
            if !to.is_virtual() || is_plain_copy(to, from, &self.liveness) || is_physical != is_early {
                return;
            }
            for dword in 0..to.dwords {
                let (new, part) = (Symbol::Value(to.value + u32::from(dword)), from.part(dword, 1));
                let old = symbol_of(&self.symbols, part);
                self.contents
                    .values_mut()
                    .filter(|symbols| symbols.contains(&old))
                    .for_each(|symbols| symbols.push(new));
                places(part).for_each(|place| self.contents.entry(place).or_default().push(new));
            }
        });
    }

    fn holds(&self, place: Place, symbol: Symbol) -> bool {
        self.contents.get(&place).is_some_and(|symbols| symbols.contains(&symbol))
    }

    /// Checks that the registers of `physical` hold `value`.
    fn expect(&self, physical: Operand, value: Operand) -> Outcome {
        let value = Operand { dwords: physical.dwords, ..value };
        for (dword, place) in (0..).zip(places(physical)) {
            let symbol = symbol_of(&self.symbols, value.part(dword, 1));
            if symbol != Symbol::Undefined && !self.holds(place, symbol) && !self.holds(Place::Anywhere, symbol) {
                return Err(format!("{place:?} should hold {symbol:?}, and holds {:?}", self.contents.get(&place)));
            }
        }
        Ok(())
    }

    fn pass(&self, pinned: &[Pinned]) -> Outcome {
        pinned.iter().try_for_each(|pinned| self.expect(pinned.register, pinned.value))
    }

    fn receive(&mut self, pinned: &[Pinned]) {
        pinned.iter().for_each(|pinned| self.define(pinned.register, pinned.value));
    }

    fn define(&mut self, physical: Operand, value: Operand) {
        for (place, register) in places(physical).zip(value.registers()) {
            let symbol = Symbol::Value(register);
            if value.is_virtual() && self.liveness.values[register].is_mutable {
                self.contents.values_mut().for_each(|symbols| symbols.retain(|other| *other != symbol));
            }
            self.contents.insert(place, if value.is_virtual() { smallvec![symbol] } else { Symbols::new() });
        }
    }

    /// An instruction of the original.
    fn kept(&mut self, before: &Inst, after: &Inst) -> Outcome {
        let outcome = match before.op {
            Op::p_call => self.call(before),
            _ => self.check_operands(before, after),
        };
        (0..2).for_each(|slot| self.define(after.defs[slot], before.defs[slot]));
        let mut reads = before.op.info().traits & Traits::READS_SCC;
        reads.set(Traits::READS_M0, self.target.reads_m0(before));
        let is_intact = self.intact.contains(reads);
        if before.op.has(Traits::WRITES_SCC) {
            self.intact |= Traits::READS_SCC;
        }
        if before.defs[0] == Operand::sgpr(Operand::M0, 1) {
            self.intact |= Traits::READS_M0;
        }
        if is_intact { outcome } else { Err("SCC or M0 is clobbered".into()) }
    }

    fn check_operands(&self, before: &Inst, after: &Inst) -> Outcome {
        let (constraints, info) = (Constraints::of(before, self.target), before.op.info());
        if info.unit != Unit::Pseudo
            && self.target.best_encoding(after).is_none()
            && self.target.best_encoding(before).is_some()
        {
            return Err(format!("`{}` has no encoding", Text(after)));
        }
        let overlap = |a: Operand, b: Operand| places(a).any(|place| places(b).any(|other| other == place));
        for (slot, (&value, &physical)) in (0..).zip(before.srcs.iter().zip(&after.srcs)) {
            let result = constraints.tied_sources.iter().position(|&tied| tied == Some(slot));
            let read = result.map_or(physical, |result| Operand { dwords: value.dwords, ..after.defs[result] });
            if value.is_virtual() || result.is_some() {
                self.expect(read, value)?;
            }
            let is_in_place = constraints.shared_with(slot).is_some() && read.registers() == after.defs[0].registers();
            if constraints.early_clobber && overlap(read, after.defs[0]) && !is_in_place {
                return Err("the result overlaps a source".into());
            }
            if constraints.vcc_source && info.srcs[usize::from(slot)] == Type::Mask && physical != self.target.vcc() {
                return Err("the mask is not in VCC".into());
            }
        }
        Ok(())
    }

    fn call(&mut self, inst: &Inst) -> Outcome {
        let call = &self.original.calls[inst.imm as usize];
        let outcome = self.pass(&call.arguments);
        let callee = Usage::of_call(call, self.callees);
        let clobbers =
            |file: File, at: u32| callee.as_ref().is_none_or(|callee| callee.clobbers[file as usize].contains(at));
        self.contents.retain(|&place, _| match place {
            Place::Register(File::Sgpr, FRAME_POINTER) => true,
            Place::Register(File::Sgpr, at) if at & !1 == RETURN_ADDRESS || at >= Operand::VCC_LO => false,
            Place::Register(file, at) => !clobbers(file, at),
            Place::Lane(register, _) => !clobbers(File::Vgpr, register),
            _ => true,
        });
        self.intact.remove(Traits::READS_M0);
        self.receive(&call.results);
        outcome
    }

    /// What each dword of a source holds.
    fn read(&self, source: Operand) -> Vec<Symbols> {
        match source.is_constant() {
            true => (0..source.dwords).map(|dword| smallvec![Symbol::Constant(source.part(dword, 1).value)]).collect(),
            false => places(source).map(|place| self.get(place)).collect(),
        }
    }

    /// What a source of one dword holds.
    fn held(&self, source: Operand) -> Symbols {
        self.read(source).into_iter().flatten().collect()
    }

    fn get(&self, place: Place) -> Symbols {
        self.contents.get(&place).cloned().unwrap_or_default()
    }

    fn number(&self, source: Operand) -> Option<u32> {
        self.held(source).into_iter().find_map(|symbol| match symbol {
            Symbol::Constant(bits) => Some(bits),
            _ => None,
        })
    }

    /// An instruction that the allocator added.
    fn inserted(&mut self, inst: &Inst) -> Outcome {
        let ([def, other_def], [a, b, ..]) = (inst.defs, inst.srcs);
        let compute = |operation: fn(u32, u32) -> u32| {
            vec![
                self.number(a)
                    .zip(self.number(b))
                    .map(|(a, b)| Symbol::Constant(operation(a, b)))
                    .into_iter()
                    .collect(),
            ]
        };
        let half = |source: Operand| {
            self.read(source).swap_remove(source.view.modifiers.contains(Modifiers::LOW_FROM_HIGH).into())
        };
        let written = match inst.op {
            Op::s_mov_b32 | Op::s_mov_b64 | Op::v_mov_b32 | Op::v_mov_b64 | Op::v_readfirstlane_b32 => self.read(a),
            Op::v_accvgpr_read_b32 | Op::v_accvgpr_write_b32 | Op::v_accvgpr_mov_b32 => self.read(a),
            Op::v_pk_mov_b32 => vec![half(a), half(b)],
            Op::v_swap_b32 => [self.read(a), self.read(b)].concat(),
            Op::v_xor_b32 => vec![self.exclusive_or(a, b)],
            Op::v_readlane_b32 => vec![self.get(Place::Lane(a.value, b.value))],
            Op::v_writelane_b32 => {
                self.contents.insert(Place::Lane(def.value, b.value), self.held(a));
                return Ok(());
            }
            Op::s_add_i32 | Op::s_addc_u32 => compute(u32::wrapping_add),
            Op::s_sub_i32 => compute(u32::wrapping_sub),
            Op::s_mul_i32 => compute(u32::wrapping_mul),
            Op::s_bitset0_b32 => self.read(def),
            _ if inst.op.unit().is_vector_memory() => return self.access_frame(inst),
            _ => Vec::new(),
        };
        let mut written = written.into_iter();
        for place in places(def).chain(places(other_def)) {
            self.contents.insert(place, written.next().unwrap_or_default());
        }
        self.reaches_all_lanes = self.reaches_all_lanes_after(inst, self.reaches_all_lanes);
        // These two carry SCC through the low bit of a sum.
        if inst.op.has(Traits::WRITES_SCC) && !matches!(inst.op, Op::s_addc_u32 | Op::s_bitcmp1_b32) {
            self.intact.remove(Traits::READS_SCC);
        }
        if def.kind == Kind::Sgpr && def.value == Operand::M0 {
            self.intact.remove(Traits::READS_M0);
        }
        Ok(())
    }

    /// An access under the inverse of EXEC is taken to complete one that was made under EXEC.
    fn reaches_all_lanes_after(&self, inst: &Inst, before: bool) -> bool {
        match inst.op {
            _ if inst.defs[0] != self.target.exec() => before,
            Op::s_not_b32 | Op::s_not_b64 => !before,
            _ => inst.srcs[0].is_constant() && inst.srcs[0].value == u32::MAX,
        }
    }

    /// Enough of the algebra for a swap: a register that holds the mix of two holds their symbols, `Undefined` between.
    fn exclusive_or(&self, a: Operand, b: Operand) -> Symbols {
        let (a, b) = (self.held(a), self.held(b));
        match a.iter().position(|&symbol| symbol == Symbol::Undefined).map(|mark| (&a[..mark], &a[mark + 1..])) {
            Some((left, right)) if *right == b[..] => left.into(),
            Some((left, right)) if *left == b[..] => right.into(),
            _ => [&a[..], &[Symbol::Undefined], &b[..]].concat().into(),
        }
    }

    fn access_frame(&mut self, inst: &Inst) -> Outcome {
        let is_store = inst.op.has(Traits::STORES);
        let registers = if is_store { inst.srcs[1] } else { inst.defs[0] };
        let base = match inst.op.unit() {
            Unit::Buffer => self.number(inst.srcs[3]).map(|bytes| bytes / self.target.wave_size()),
            _ if inst.srcs[2].is_none() => Some(0),
            _ => self.number(inst.srcs[2]),
        };
        let address = base.ok_or("a spill has an unknown address")? + inst.imm as u32;
        if address < self.original.frame_bytes || address + 4 * u32::from(registers.dwords) > self.allocated.frame_bytes
        {
            return Err(format!("a spill at {address} is outside the spill area"));
        }
        let mut pairs: Vec<_> = places(registers).zip((address..).step_by(4).map(Place::Memory)).collect();
        if registers.kind == Kind::Vgpr && self.lane_registers.contains(registers.value) && self.reaches_all_lanes {
            let lanes = 0..self.target.wave_size();
            pairs.extend(lanes.map(|lane| (Place::Lane(registers.value, lane), Place::SavedLane(address, lane))));
        }
        for (register, memory) in pairs {
            let (to, from) = if is_store { (memory, register) } else { (register, memory) };
            self.contents.insert(to, self.get(from));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Allocator, Limits};

    const SWAPPING_LOOP: &str = "kernel
        param %s0:2 = s0:2
        param %v2 = v0
        param %v3 = v1
        b0:
          jump b1
        b1: [from=b0 from=b1 depth=1]
          %v4 = phi b0 %v2, b1 %v5
          %v5 = phi b0 %v3, b1 %v4
          global_store_dword %v4, %v5, %s0:2
          s_cmp_eq_u32 %s0, 0
          branch s_cbranch_scc1 b1 b2
        b2: [from=b1]
          return";

    /// What the checker says once `plant` has damaged a right allocation.
    fn verdict(plant: fn(&mut Inst)) -> String {
        let (original, target): (Function, _) = (SWAPPING_LOOP.parse().unwrap(), Target::from_name("gfx942").unwrap());
        let limits = Limits { vector_registers: 64, scalar_registers: 64, waves: 8, scratch_setup: None, verify: true };
        let mut allocated = original.clone();
        let usage = Allocator::default().run(&mut allocated, &target, &limits, &[]).unwrap();
        allocated.insts.iter_mut().filter(|inst| inst.op == Op::v_swap_b32).for_each(plant);
        verify(&original, &allocated, &target, &usage, &[]).unwrap_err().to_string()
    }

    #[test]
    fn a_lost_copy_on_a_back_edge_is_found() {
        assert!(
            verdict(|swap| (swap.op, swap.defs[1], swap.srcs[1]) = (Op::v_mov_b32, Operand::NONE, Operand::NONE))
                .contains("should hold")
        );
    }

    #[test]
    fn a_clobbered_condition_is_found() {
        let plant = |swap: &mut Inst| {
            *swap = Inst::new(Op::s_cmp_eq_u32, &[], &[Operand::constant(0); 2]).with_flags(Flags::INSERTED)
        };
        assert!(verdict(plant).contains("SCC"));
    }
}
