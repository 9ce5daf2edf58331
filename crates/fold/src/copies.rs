//! Shares the copies that legal operands need, and sets the scalar constants of a loop before it.

use wavefold_isa::{Inst, Kind, Op, Operand};
use wavefold_mir::Function;

use crate::draft::bare;

/// A copy that has not been read for so many instructions is made again, which frees its register in between.
const SCALAR_REACH: usize = 400;
const VECTOR_REACH: usize = 60;
/// The most copies that are remembered.
const REMEMBERED: usize = 16;
/// The most constants that stay in registers throughout a loop.
const HOISTED: usize = 10;
/// How many dominators are searched.
const CLIMB: usize = 128;

struct Copied {
    source: Operand,
    copy: Operand,
    block: u32,
    last_read: usize,
}

#[derive(Default)]
pub struct Copies {
    recent: Vec<Copied>,
    /// Those that go at the end of an earlier block.
    hoisted: Vec<Copied>,
    /// For each block, a dominator, nearly always the immediate one, in the wave's graph. Empty if the graph is irreducible.
    dominators: Vec<u32>,
    block: u32,
    /// The block before the loops that `block` is in.
    host: Option<u32>,
}

impl Copies {
    pub fn start(&mut self, function: &Function) {
        self.recent.clear();
        self.hoisted.clear();
        self.dominators.clear();
        self.dominators.resize(function.blocks.len(), u32::MAX);
        // Without its back edges, the graph is in topological order.
        for (from, block) in (0..).zip(&function.blocks) {
            for to in block.exit.successors() {
                let is_reached = from == 0 || self.dominators[from as usize] != u32::MAX;
                if !is_reached || to <= from && self.common_dominator(from, to) != to {
                    return self.dominators.clear();
                }
                if to > from {
                    let known = self.dominators[to as usize];
                    self.dominators[to as usize] =
                        if known == u32::MAX { from } else { self.common_dominator(known, from) };
                }
            }
        }
    }

    /// The nearest one, or the entry if that is far away.
    fn common_dominator(&self, a: u32, b: u32) -> u32 {
        let climb = |&(a, b): &(u32, u32)| (a != b).then(|| (a.min(b), self.dominators[a.max(b) as usize]));
        std::iter::successors(Some((a, b)), climb).take(CLIMB).find(|(a, b)| a == b).map_or(0, |(common, _)| common)
    }

    /// The current block, and then its nearest dominators.
    fn dominators(&self) -> impl Iterator<Item = u32> {
        let parent = |&block: &u32| self.dominators.get(block as usize).copied().filter(|&parent| parent != u32::MAX);
        std::iter::successors(Some(self.block), parent).take(CLIMB)
    }

    pub fn enter(&mut self, function: &Function, block: u32) {
        self.block = block;
        let is_outside = |&block: &u32| function.blocks[block as usize].loop_depth == 0;
        let outside = self.dominators().find(is_outside);
        self.host = outside.filter(|&host| host != block);
    }

    /// A copy of `source` that is at hand, with the view of `source`. `now` counts the instructions so far.
    pub fn recall(&mut self, source: Operand, kind: Kind, now: usize) -> Option<Operand> {
        let is_wanted = |copied: &Copied| copied.source == bare(source) && copied.copy.kind == kind;
        let is_near = |copied: &Copied| match kind {
            // Other blocks run with other lanes.
            Kind::VirtualVector => copied.block == self.block && now - copied.last_read <= VECTOR_REACH,
            _ => now - copied.last_read <= SCALAR_REACH && self.dominators().any(|block| block == copied.block),
        };
        let copy = match self.recent.iter().position(|copied| is_wanted(copied) && is_near(copied)) {
            Some(place) => {
                self.recent[place].last_read = now;
                self.recent[place].copy
            }
            None => self.in_host().find(|copied| is_wanted(copied))?.copy,
        };
        Some(Operand { view: source.view, ..copy })
    }

    fn in_host(&self) -> impl Iterator<Item = &Copied> {
        self.hoisted.iter().rev().take_while(|copied| Some(copied.block) == self.host)
    }

    /// As `recall`, but makes the copy if there is none.
    pub fn copy(&mut self, function: &mut Function, source: Operand, kind: Kind, output: &mut Vec<Inst>) -> Operand {
        if let Some(copy) = self.recall(source, kind, output.len()) {
            return copy;
        }
        let copy = function.new_register(kind, source.dwords);
        let copied = Copied { source: bare(source), copy, block: self.block, last_read: output.len() };
        match self.host.filter(|_| kind == Kind::VirtualScalar && self.in_host().count() < HOISTED) {
            Some(block) => self.hoisted.push(Copied { block, ..copied }),
            None => {
                output.push(copied.inst());
                // A physical register may change.
                if source.kind != Kind::Sgpr {
                    self.remember(copied);
                }
            }
        }
        Operand { view: source.view, ..copy }
    }

    fn remember(&mut self, copied: Copied) {
        let is_full = self.recent.len() == REMEMBERED;
        match self.recent.iter_mut().filter(|_| is_full).min_by_key(|copied| copied.last_read) {
            Some(oldest) => *oldest = copied,
            None => self.recent.push(copied),
        }
    }

    /// Adds the hoisted copies to their blocks.
    pub fn finish(&mut self, function: &mut Function) {
        if self.hoisted.is_empty() {
            return;
        }
        self.hoisted.sort_by_key(|copied| copied.block);
        let mut hoisted = self.hoisted.iter().peekable();
        let mut spare = std::mem::take(&mut function.spare);
        for (number, block) in (0..).zip(&mut function.blocks) {
            let start = spare.len() as u32;
            spare.extend_from_slice(&function.insts[block.insts.start as usize..block.insts.end as usize]);
            spare.extend(std::iter::from_fn(|| hoisted.next_if(|copied| copied.block == number)).map(Copied::inst));
            block.insts = start..spare.len() as u32;
        }
        function.replace_insts(spare);
    }
}

impl Copied {
    fn inst(&self) -> Inst {
        Inst::new(Op::p_copy, &[self.copy], &[self.source])
    }
}
