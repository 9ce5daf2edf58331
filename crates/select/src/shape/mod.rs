//! Gives a function's control flow the shape that lane masks need, without touching its instructions.
//!
//! Leaves blocks with at most two successors, one exit block, and for each loop a preheader and a single latch. Their
//! order puts each block's dominator subtree right after it, except that a loop is kept together, latch last. A wave
//! can then visit the blocks in that order, and skip a subtree that no lane enters.

mod layout;
mod speculate;
mod switch;

use std::ops::Range;

use wavefold_ir::graph::{Dominators, Graph, Lists, Loops, NONE, refill};
use wavefold_ir::{BlockId, Function, Module, Op, Result, Value};

/// What a two-way branch decides on.
#[derive(Clone, Copy, Debug)]
pub enum Test {
    Condition(Value),
    /// `first <= value <= last`, unsigned.
    Within {
        value: Value,
        first: u64,
        last: u64,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Exit {
    Jump(u32),
    /// To the first of two different blocks if the test holds.
    Branch(Test, [u32; 2]),
    Return,
}

impl Exit {
    pub fn successors(&self) -> &[u32] {
        match self {
            Self::Jump(target) => std::slice::from_ref(target),
            Self::Branch(_, targets) => targets,
            Self::Return => &[],
        }
    }

    fn successors_mut(&mut self) -> &mut [u32] {
        match self {
            Self::Jump(target) => std::slice::from_mut(target),
            Self::Branch(_, targets) => targets,
            Self::Return => &mut [],
        }
    }
}

/// A source block whose instructions go into a block.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub source: BlockId,
    /// The earlier member that feeds its phis, if it has any and is not the first.
    pub after: Option<BlockId>,
}

#[derive(Clone, Debug)]
pub struct Block {
    /// A run of `Shape::members`.
    members: Range<u32>,
    /// The source block whose terminator its exit stands for. A preheader or a latch that was added has none: it
    /// merges phi sources on their way to the header.
    pub origin: Option<BlockId>,
    pub exit: Exit,
    pub dominator: u32,
    /// The innermost loop around it, or `NONE`.
    pub innermost: u32,
    /// Its dominator subtree, as preorder numbers.
    subtree: Range<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Loop {
    /// The preheader is the block before it.
    pub header: u32,
    pub latch: u32,
    pub parent: u32,
    pub depth: u32,
    /// The earliest block outside the loop that it branches to, or `NONE`.
    pub first_exit: u32,
}

impl Loop {
    pub fn contains(&self, block: u32) -> bool {
        (self.header..=self.latch).contains(&block)
    }
}

#[derive(Default)]
pub struct Shape {
    pub blocks: Vec<Block>,
    pub loops: Vec<Loop>,
    members: Vec<Member>,
    predecessors: Lists,
    /// For each source block: the block where its arms meet, if they all run and selects replace its branch.
    meeting: Vec<u32>,
}

impl Shape {
    pub fn block(&self, block: u32) -> &Block {
        &self.blocks[block as usize]
    }

    pub fn members(&self, block: u32) -> &[Member] {
        let range = &self.block(block).members;
        &self.members[range.start as usize..range.end as usize]
    }

    /// In layout order.
    pub fn predecessors(&self, block: u32) -> &[u32] {
        self.predecessors.get(block)
    }

    pub fn innermost(&self, block: u32) -> Option<&Loop> {
        self.loops.get(self.block(block).innermost as usize)
    }

    /// The numbers of the loops around a block, from the inside out.
    pub fn loops_around(&self, block: u32) -> impl Iterator<Item = usize> {
        let known = |index: u32| (index != NONE).then_some(index as usize);
        std::iter::successors(known(self.block(block).innermost), move |&index| known(self.loops[index].parent))
    }

    pub fn is_header(&self, block: u32) -> bool {
        self.innermost(block).is_some_and(|found| found.header == block)
    }

    #[inline]
    pub fn dominates(&self, above: u32, below: u32) -> bool {
        above == below || self.block(above).subtree.contains(&self.block(below).subtree.start)
    }

    pub fn is_speculated(&self, source: BlockId) -> bool {
        self.meeting[source.0 as usize] != NONE
    }

    fn add(&mut self, origin: Option<BlockId>, exit: Exit) -> u32 {
        self.blocks.push(Block { members: 0..0, origin, exit, dominator: NONE, innermost: NONE, subtree: 0..0 });
        self.blocks.len() as u32 - 1
    }
}

/// Whether running the block is undefined from its start, so that branches to it can be dropped.
pub fn is_dead_end(function: &Function, block: BlockId) -> bool {
    function[function.block(block)[0]].op == Op::Unreachable
}

#[derive(Default)]
pub struct Shaper {
    /// For each source block, the number of different blocks that branch to it.
    entries: Vec<u32>,
    /// For each source block, the last one seen to branch to it.
    seen_from: Vec<u32>,
    /// For each source block, the block that it starts.
    started: Vec<u32>,
    work: Vec<BlockId>,
    exit_block: Option<u32>,
    arms: Vec<BlockId>,
    cases: Vec<switch::Case>,
    graph: Graph,
    dominators: Dominators,
    loops: Loops,
    ranks: Vec<u32>,
    cursors: Vec<u32>,
    unordered: Vec<Block>,
}

impl Shaper {
    pub fn run(&mut self, module: &Module, function: &Function, shape: &mut Shape) -> Result<()> {
        let sources = function.blocks.len();
        shape.blocks.clear();
        shape.members.clear();
        refill(&mut shape.meeting, sources, NONE);
        refill(&mut self.started, sources, NONE);
        self.count_entries(function);
        self.exit_block = None;
        self.work.clear();
        self.block_starting_with(BlockId(0), shape);
        while let Some(first) = self.work.pop() {
            self.build(module, function, first, shape)?;
        }
        self.lay_out(shape);
        Ok(())
    }

    fn count_entries(&mut self, function: &Function) {
        refill(&mut self.entries, function.blocks.len(), 0);
        refill(&mut self.seen_from, function.blocks.len(), NONE);
        for from in 0..function.blocks.len() as u32 {
            for to in function.successors(BlockId(from)) {
                let is_new = std::mem::replace(&mut self.seen_from[to.0 as usize], from) != from;
                self.entries[to.0 as usize] += u32::from(is_new);
            }
        }
        self.seen_from.fill(NONE);
    }

    fn block_starting_with(&mut self, source: BlockId, shape: &mut Shape) -> u32 {
        let started = &mut self.started[source.0 as usize];
        if *started == NONE {
            *started = shape.add(None, Exit::Return);
            self.work.push(source);
        }
        *started
    }

    /// Fills in the block that starts with `first`, taking in what only it leads to.
    fn build(&mut self, module: &Module, function: &Function, first: BlockId, shape: &mut Shape) -> Result<()> {
        let start = shape.members.len() as u32;
        shape.members.push(Member { source: first, after: None });
        let mut last = first;
        let exit = loop {
            let (next, entries) = if let Some(only) = only_successor(function, last) {
                (only, 1)
            } else if let Some((meeting, entries)) = self.speculate(module, function, last) {
                shape.meeting[last.0 as usize] = meeting.0;
                shape.members.extend(self.arms.iter().map(|&source| Member { source, after: None }));
                (meeting, entries)
            } else {
                break self.exit_of(function, last, shape)?;
            };
            if self.entries[next.0 as usize] != entries {
                break Exit::Jump(self.block_starting_with(next, shape));
            }
            shape.members.push(Member { source: next, after: Some(last) });
            last = next;
        };
        let members = start..shape.members.len() as u32;
        let block = &mut shape.blocks[self.started[first.0 as usize] as usize];
        (block.members, block.origin, block.exit) = (members, Some(last), exit);
        Ok(())
    }

    fn exit_of(&mut self, function: &Function, source: BlockId, shape: &mut Shape) -> Result<Exit> {
        let inst = function.terminator(source);
        Ok(match inst.op {
            Op::Branch => {
                let targets = [1, 2].map(|arm| self.block_starting_with(BlockId(inst.args[arm]), shape));
                Exit::Branch(Test::Condition(inst.value(0)), targets)
            }
            Op::Switch => self.lower_switch(function, source, shape)?,
            _ => Exit::Jump(*self.exit_block.get_or_insert_with(|| shape.add(None, Exit::Return))),
        })
    }
}

/// The block that must come next, if the terminator leaves no choice.
fn only_successor(function: &Function, block: BlockId) -> Option<BlockId> {
    let inst = function.terminator(block);
    if inst.op == Op::Branch
        && let Some(condition) = function.constant(inst.value(0))
    {
        return Some(BlockId(inst.args[2 - condition as usize]));
    }
    let mut live = function.successors(block).filter(|&next| !is_dead_end(function, next));
    let first = live.next().or_else(|| function.successors(block).next())?;
    live.all(|next| next == first).then_some(first)
}
