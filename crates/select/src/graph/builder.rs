//! Adds nodes to a graph: value numbering and hoisting.

use std::ops::{Deref, DerefMut};

use smallvec::SmallVec;
use wavefold_ir::graph::refill;
use wavefold_isa::{self as isa, Modifiers, Target};

use super::{BOOL, Facts, Flags, Graph, Op, Ref};
use crate::shape::{Exit, Shape};

/// An open-addressed table of the pure nodes. Of equal ones it has the latest, which blocks yet to come can share if
/// any can.
#[derive(Default)]
pub struct Numbering {
    /// A node's hash, and the node.
    slots: Vec<(u32, Ref)>,
    filled: usize,
}

impl Numbering {
    const EMPTY: (u32, Ref) = (0, Ref::NONE);

    fn reset(&mut self, expected: usize) {
        refill(&mut self.slots, (2 * expected + 64).next_power_of_two(), Self::EMPTY);
        self.filled = 0;
    }

    /// The slot of the node that `is_same` accepts, or else the empty one where it belongs.
    #[inline]
    fn find(&self, hash: u32, is_same: impl Fn(Ref) -> bool) -> usize {
        let mask = self.slots.len() - 1;
        let mut slot = hash as usize & mask;
        loop {
            let (stored, node) = self.slots[slot];
            if node == Ref::NONE || stored == hash && is_same(node) {
                return slot;
            }
            slot = (slot + 1) & mask;
        }
    }

    #[inline]
    fn store(&mut self, slot: usize, hash: u32, node: Ref) {
        self.filled += usize::from(self.slots[slot].1 == Ref::NONE);
        self.slots[slot] = (hash, node);
        if 3 * self.filled > 2 * self.slots.len() {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![Self::EMPTY; 4 * self.slots.len()];
        for entry in std::mem::replace(&mut self.slots, larger).into_iter().filter(|entry| entry.1 != Ref::NONE) {
            let slot = self.find(entry.0, |_| false);
            self.slots[slot] = entry;
        }
    }
}

pub struct Builder<'a> {
    graph: &'a mut Graph,
    shape: &'a Shape,
    pub target: &'a Target,
    block: u32,
    /// Whether the block runs in every iteration of a loop, so that hoisting from it can only save work.
    hoists: bool,
    /// Constants that are asked for all the time, so as to skip the table.
    small_constants: [Ref; 64],
}

impl<'a> Builder<'a> {
    /// Empties the graph. It will get about `expected` nodes.
    pub fn new(graph: &'a mut Graph, shape: &'a Shape, target: &'a Target, expected: usize) -> Self {
        graph.nodes.clear();
        graph.facts.clear();
        graph.positions.clear();
        graph.pool.clear();
        graph.results.clear();
        graph.kept.clear();
        graph.inputs.clear();
        graph.accesses.clear();
        graph.specials.clear();
        graph.calls.clear();
        graph.frame_bytes = 0;
        graph.numbering.reset(expected);
        refill(&mut graph.conditions, shape.blocks.len(), Ref::NONE);
        Self { graph, shape, target, block: 0, hoists: false, small_constants: [Ref::NONE; 64] }
    }

    pub fn block(&self) -> u32 {
        self.block
    }

    /// New nodes go to the end of `block`. Gives the block where they went before.
    pub fn enter(&mut self, block: u32) -> u32 {
        self.hoists = self.repeats_with_its_loop(block);
        std::mem::replace(&mut self.block, block)
    }

    fn repeats_with_its_loop(&self, block: u32) -> bool {
        self.shape.innermost(block).is_some_and(|around| self.shape.dominates(block, around.latch))
    }

    /// The block for a pure node: the current one, or the preheader of a loop in which it would not change.
    #[inline]
    fn place(&self, args: &[Ref]) -> u32 {
        if !args.is_empty() && self.shape.innermost(self.block).is_none() {
            return self.block;
        }
        let Some(latest) = args.iter().map(|&arg| self[arg].block).max() else { return 0 };
        let (mut block, mut hoists) = (self.block, self.hoists || latest == 0 && self.are_constants(args));
        while hoists && let Some(around) = self.shape.innermost(block).filter(|around| latest < around.header) {
            block = around.header - 1;
            hoists = self.repeats_with_its_loop(block);
        }
        block
    }

    /// `condition ? phi : no` as a phi, if that phi joins the two sides of a branch on the same condition.
    pub(super) fn select_by_phi(&mut self, condition: Ref, phi: Ref, no: Ref) -> Option<Ref> {
        let (shape, join) = (self.shape, self[phi].block);
        let fork = shape.block(join).dominator;
        let &[first, second] = shape.predecessors(join) else { return None };
        if shape.is_header(join)
            || self.conditions[fork as usize] != condition
            || !shape.dominates(self[no].block, fork)
        {
            return None;
        }
        let is_on_side = |from: u32, side: usize| match shape.block(fork).exit.successors()[side] {
            start if start == join => from == fork,
            start => shape.predecessors(start).len() == 1 && shape.dominates(start, from),
        };
        let index = [[first, second], [second, first]]
            .into_iter()
            .position(|[unless, otherwise]| is_on_side(unless, 1) && is_on_side(otherwise, 0))?;
        let mut sources = [self[phi].args[0], self[phi].args[1]];
        if std::mem::replace(&mut sources[index], no) == no {
            return Some(phi);
        }
        let facts = self.known(phi).either(self.known(no));
        Some(self.graph.push(Op::Phi, 1, &sources, 0, join, facts))
    }

    fn are_constants(&self, args: &[Ref]) -> bool {
        args.iter().all(|&arg| self[arg].op == Op::Const)
    }

    /// A pure node, with no algebra applied.
    pub fn intern(&mut self, op: Op, dwords: u8, flags: Flags, args: &[Ref], imm: u32) -> Ref {
        let kind = match op {
            Op::Binary(binary) => binary as u64,
            Op::Compare(predicate) => 32 + predicate as u64,
            Op::Pure(opcode) => 64 + opcode as u64,
            _ => 63,
        };
        let mix = |hash: u64, word: u32| (hash.rotate_left(26) ^ u64::from(word)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let hash = (args.iter().fold(mix(kind << 16, imm), |hash, arg| mix(hash, arg.0)) >> 32) as u32;
        let slot = self.graph.numbering.find(hash, |other| {
            let node = &self[other];
            (node.op, node.dwords, node.imm) == (op, dwords, imm)
                && Flags::NO_WRAP.contains(node.flags ^ flags)
                && self.args(other).iter().eq(args)
        });
        let found = self.graph.numbering.slots[slot].1;
        if found != Ref::NONE && (self.shape.dominates(self[found].block, self.block) || self.lift(found)) {
            // It now stands for both, so it keeps only the promises that both make.
            self.nodes[found.index()].flags &= flags;
            return found;
        }
        let is_divergent = args.iter().fold(op.reads_lane_number(), |any, &arg| any | self.known(arg).is_divergent);
        let node = self.graph.push(op, dwords, args, imm, self.place(args), Facts::unknown(is_divergent));
        self.nodes[node.index()].flags = flags;
        self.graph.derive_facts(node);
        self.graph.numbering.store(slot, hash, node);
        node
    }

    /// Moves a node up to where the current block can share it, if that costs little.
    #[cold]
    fn lift(&mut self, node: Ref) -> bool {
        let above = self.home_of_tuple(node).or_else(|| self.fork_above(node));
        above.map(|block| self.graph.move_to(node, block)).is_some()
    }

    /// Loaded dwords can be joined where they arrive. Joined twice, they would seem to need their registers twice.
    fn home_of_tuple(&self, node: Ref) -> Option<u32> {
        let is_loaded = |&part: &Ref| self[part].op == Op::Part && self.known(part).is_divergent;
        let parts = Some(self.args(node)).filter(|parts| self[node].op == Op::Tuple && parts.iter().all(is_loaded))?;
        let home = parts.iter().map(|&part| self[part].block).max()?;
        self.shape.innermost(home).is_none_or(|around| around.contains(self.block)).then_some(home)
    }

    /// The branch that leads to the node's block, if we are in its other arm or shortly after both.
    fn fork_above(&self, node: Ref) -> Option<u32> {
        const MOST_BLOCKS_APART: u32 = 4;
        let (shape, arm) = (self.shape, self[node].block);
        let fork = shape.block(arm).dominator;
        let Exit::Branch(_, targets) = shape.block(fork).exit else { return None };
        let other = targets[usize::from(targets[0] == arm)];
        let rejoins = shape.block(arm).exit.successors() == [other] && shape.dominates(other, self.block);
        let may_move = targets.contains(&arm)
            && (other == self.block || rejoins && self.block - arm <= MOST_BLOCKS_APART)
            && shape.dominates(fork, self.block)
            && [arm, self.block].iter().all(|&block| shape.block(block).innermost == shape.block(fork).innermost)
            && self.args(node).iter().all(|&arg| shape.dominates(self[arg].block, fork));
        may_move.then_some(fork)
    }

    /// A node that stays in the current block and is never shared.
    pub fn pinned(&mut self, op: Op, dwords: u8, args: &[Ref], imm: u32, is_divergent: bool) -> Ref {
        self.graph.push(op, dwords, args, imm, self.block, Facts::unknown(is_divergent))
    }

    #[inline]
    pub fn constant(&mut self, bits: u32) -> Ref {
        match self.small_constants.get(bits as usize) {
            Some(&known) if known != Ref::NONE => known,
            _ => {
                let node = self.intern(Op::Const, 1, Flags::empty(), &[], bits);
                self.small_constants.get_mut(bits as usize).into_iter().for_each(|slot| *slot = node);
                node
            }
        }
    }

    pub fn boolean(&mut self, value: bool) -> Ref {
        self.intern(Op::Const, BOOL, Flags::empty(), &[], value.into())
    }

    pub fn undefined(&mut self) -> Ref {
        self.intern(Op::Undef, 1, Flags::empty(), &[], 0)
    }

    /// Joins dwords into one value, which may be the one that they were taken from.
    pub fn tuple(&mut self, parts: &[Ref]) -> Ref {
        if let [only] = parts {
            return *only;
        }
        let first = &self[parts[0]];
        let whole = first.args[0];
        if first.op == Op::Part
            && usize::from(self[whole].dwords) == parts.len()
            && parts.iter().zip(whole.0 + 1..).all(|(part, expected)| part.0 == expected)
        {
            return whole;
        }
        self.intern(Op::Tuple, parts.len() as u8, Flags::empty(), parts, 0)
    }

    pub fn pair(&mut self, low: Ref, high: Ref) -> Ref {
        self.tuple(&[low, high])
    }

    pub fn wide_constant(&mut self, bits: u64) -> Ref {
        let (low, high) = (self.constant(bits as u32), self.constant((bits >> 32) as u32));
        self.pair(low, high)
    }

    #[inline]
    pub fn parts(&self, value: Ref) -> SmallVec<[Ref; 4]> {
        match self[value].dwords {
            0 | 1 => SmallVec::from_buf_and_len([value; 4], 1),
            dwords => (0..u32::from(dwords)).map(|index| self.part(value, index)).collect(),
        }
    }

    pub fn pure(&mut self, op: isa::Op, args: &[Ref]) -> Ref {
        self.modified(op, Flags::empty(), args, &[])
    }

    /// A vector instruction with flags, and with modifiers on its leading arguments.
    pub fn modified(&mut self, op: isa::Op, flags: Flags, args: &[Ref], modifiers: &[Modifiers]) -> Ref {
        let dwords = match op.info().defs[0] {
            isa::Type::Mask => BOOL,
            result => result.dwords(),
        };
        let imm = modifiers.iter().rev().fold(0, |bytes, each| bytes << 8 | u32::from(each.bits()));
        self.intern(Op::Pure(op), dwords, flags, args, imm)
    }

    pub fn scalarise(&mut self, value: Ref) -> Ref {
        if self.known(value).is_divergent { value } else { self.intern(Op::Scalarise, 1, Flags::empty(), &[value], 0) }
    }

    /// Records what the maker of a fresh node knows about it.
    pub fn assume(&mut self, node: Ref, zero: u32, most: u32) {
        let facts = &mut self.facts[node.index()];
        *facts = Facts::new(facts.zero | zero, facts.most.min(most), facts.signed_bits, facts.is_divergent);
    }
}

impl Deref for Builder<'_> {
    type Target = Graph;

    #[inline]
    fn deref(&self) -> &Graph {
        self.graph
    }
}

impl DerefMut for Builder<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Graph {
        self.graph
    }
}
