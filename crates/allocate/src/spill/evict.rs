//! Which value leaves its register, and what that takes.

use std::collections::BinaryHeap;
use std::ops::Range;

use wavefold_isa::{Inst, Kind, Op, Operand};

use super::{State, Sweep};
use crate::prepare::tuple;
use crate::ranges::{edge_point, inst_point};
use crate::table::NONE;
use crate::values::Storage;

/// Added to the time of a use that lies beyond the current loop.
const BEYOND_LOOP: u64 = 1 << 32;
/// What the distance to the next use counts for if a value needs a store, needs none here, or is a constant.
const FACTORS: [u64; 3] = [1, 2, 8];

/// The resident values by the time of their next use. Entries are checked only when they come to the top.
#[derive(Default)]
pub struct Candidates {
    /// One for each of `FACTORS`, and as many again for the values whose eviction would move a cut.
    heaps: [BinaryHeap<(u64, u32)>; 6],
    /// The values whose entries are missing or out of date.
    touched: Vec<u32>,
    is_current: bool,
}

impl Candidates {
    pub fn forget(&mut self) {
        self.is_current = false;
    }

    #[inline]
    pub fn touch(&mut self, register: u32) {
        if self.is_current {
            self.touched.push(register);
        }
    }
}

impl<'a> Sweep<'a> {
    pub(super) fn move_phi_to_slot(&mut self, phi: u32) {
        self.spiller.in_slot[phi as usize] = true;
        self.function.phis[phi as usize].def.registers().for_each(|register| self.spiller.cuts[register as usize] = 0);
        self.cuts_moved = true;
    }

    /// Evicts values until at most `limit` are in registers, or none is left that may go.
    #[inline]
    pub(super) fn make_room(&mut self, limit: u32) {
        while self.spiller.resident.len() as u32 > limit {
            let Some(victim) = self.choose_victim() else { return };
            let next = self.next_use(victim, self.point);
            self.evict(victim);
            // The rest of a tuple goes too. On its own it would hold a gap that only this tuple fills.
            let function = self.function;
            for part in
                self.reader_at(next).filter(|inst| inst.op == Op::p_tuple).map_or(&[][..], |inst| function.list(inst))
            {
                for register in part.registers().filter(|_| part.kind == self.goal.bank.kind()) {
                    if self.may_go(register) && self.next_use(register, self.point) == next {
                        self.evict(register);
                    }
                }
            }
        }
    }

    fn may_go(&self, register: u32) -> bool {
        let state = &self.spiller.states[register as usize];
        state.current != NONE && state.needed_at != self.point
    }

    fn evict(&mut self, victim: u32) {
        let group = self.companions(victim);
        self.send_home(group.clone());
        group.for_each(|register| self.dismiss(register));
    }

    fn reader_at(&self, point: u32) -> Option<&'a Inst> {
        let blocks = &self.function.blocks;
        let mut later = (self.block..).zip(&blocks[self.block as usize..]).take(4);
        let (number, block) = later.find(|&(number, block)| point < edge_point(number, block))?;
        self.function.insts_of(block).get(point.checked_sub(inst_point(number, block.insts.start))? as usize)
    }

    fn choose_victim(&mut self) -> Option<u32> {
        let mut candidates = std::mem::take(&mut self.spiller.candidates);
        if !std::mem::replace(&mut candidates.is_current, true) {
            candidates.heaps.iter_mut().for_each(BinaryHeap::clear);
            candidates.touched.clone_from(&self.spiller.resident);
        }
        while let Some(register) = candidates.touched.pop() {
            if self.state(register).current != NONE {
                let (class, time) = self.rank(register);
                candidates.heaps[class].push((time, register));
            }
        }
        let mut best = None;
        for (class, heap) in candidates.heaps.iter_mut().enumerate() {
            while let Some(&(time, register)) = heap.peek() {
                if self.may_go(register) && self.rank(register).1 == time {
                    let score = (time - u64::from(self.point) + 1) * FACTORS[class % FACTORS.len()];
                    best = best.max(Some((class < FACTORS.len(), score, register)));
                    break;
                }
                heap.pop();
                if self.state(register).needed_at == self.point {
                    candidates.touched.push(register);
                }
            }
        }
        self.spiller.candidates = candidates;
        best.map(|(.., register)| register)
    }

    /// The heap that a resident value belongs in, and when it is next needed.
    fn rank(&mut self, register: u32) -> (usize, u64) {
        let next = self.next_use(register, self.point);
        let (state, value) = (self.spiller.states[register as usize], &self.liveness.values[register]);
        let loops = &self.liveness.bank(self.goal.bank).loops;
        let header = loops.innermost(self.block);
        let is_invariant = header != NONE && value.def_block < header;
        let mut time = u64::from(next);
        if header != NONE {
            let last = loops.last_block(header);
            let (start, end) = (self.block_start(header), edge_point(last, &self.function.blocks[last as usize]) + 1);
            let earlier =
                self.spiller.uses.all()[self.spiller.uses.start(register) as usize..state.next_use as usize].last();
            time = match earlier {
                _ if next < end => time,
                Some(&earlier) if earlier >= start && is_invariant => u64::from(end + earlier - start),
                _ => time + BEYOND_LOOP,
            };
        }
        if state.feeds_slot && next == self.block_end - 1 {
            time += 2 * BEYOND_LOOP;
        }
        let cost = match state.home.kind {
            Kind::None if !is_invariant => 0,
            Kind::None | Kind::VirtualScalar | Kind::VirtualVector => 1,
            _ => 2,
        };
        let moves_cut =
            !self.is_first && value.global != NONE && self.spiller.cuts[register as usize] >= self.block_end;
        (cost + FACTORS.len() * usize::from(moves_cut), time)
    }

    /// The dwords around `victim` that will be read with it, and so are best stored with it.
    fn companions(&mut self, victim: u32) -> Range<u32> {
        let (value, next) = (self.liveness.values[victim], self.next_use(victim, self.point));
        let run = victim - u32::from(value.offset)..victim + u32::from(value.run - value.offset);
        let State { current, home, .. } = *self.state(victim);
        let mut is_alike = |register: u32| {
            let state = *self.state(register);
            state.current != NONE
                && state.current.wrapping_sub(register) == current.wrapping_sub(victim)
                && (state.home.is_none(), state.needed_at != self.point) == (home.is_none(), true)
                && self.next_use(register, self.point) == next
        };
        let start = (run.start..victim).rev().take_while(|&register| is_alike(register)).last().unwrap_or(victim);
        start..(victim + 1..run.end).take_while(|&register| is_alike(register)).last().unwrap_or(victim) + 1
    }

    /// Makes sure that these resident dwords, which are in a row and all have a home or none, can be reloaded.
    pub(super) fn send_home(&mut self, group: Range<u32>) {
        let first = group.start;
        let phi = self.spiller.phis[first as usize];
        let is_unread = self.spiller.uses.get(first).first().is_none_or(|&read| read > self.point);
        if phi != NONE && is_unread && !self.spiller.in_slot[phi as usize] {
            self.move_phi_to_slot(phi);
        }
        for register in group.clone() {
            if self.liveness.values[register].global != NONE {
                self.move_cut(register);
            }
        }
        if self.state(first).home.is_none() {
            // Outside the defining block a cut has just moved, and the next sweep will store in the right place.
            self.store(group);
        }
    }

    pub(super) fn store(&mut self, group: Range<u32>) {
        let slot = self.new_register(group.len() as u8, Storage::Slot);
        self.gather(slot, group.clone());
        (0..).zip(group).for_each(|(dword, register)| self.state(register).home = slot.part(dword, 1));
        self.stored += u32::from(slot.dwords);
    }

    /// Copies `registers` to `def` from wherever each of them is.
    pub(super) fn gather(&mut self, def: Operand, registers: Range<u32>) {
        let parts = self.spiller.states[registers.start as usize..registers.end as usize].iter();
        let parts = parts
            .map(|state| if state.current == NONE { state.home } else { Operand::new(def.kind, state.current, 1) });
        let inst = tuple(&mut self.spiller.spilled.lists, def, parts);
        self.spiller.spilled.insts.push(inst);
    }

    /// Makes a value that other blocks read be at home from the end of this block on.
    fn move_cut(&mut self, register: u32) {
        let (value, loops) = (self.liveness.values[register], &self.liveness.bank(self.goal.bank).loops);
        let mut cut = self.block_end - 1;
        let mut header = loops.innermost(self.block);
        while header != NONE && header > value.def_block {
            cut = self.block_start(header);
            header = loops.parent(header);
        }
        if value.is_mutable {
            cut = 0;
        }
        if cut < self.spiller.cuts[register as usize] {
            self.spiller.cuts[register as usize] = cut;
            self.cuts_moved |= value.def_block != self.block;
        }
    }
}
