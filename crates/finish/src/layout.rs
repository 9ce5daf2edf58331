//! Decides which blocks are written out, and where each edge really leads.
//!
//! Blocks keep their order. An edge into an empty block goes on to that block's successor, and the scalar work
//! just before the end of a kernel, such as restoring EXEC, is dropped.

use std::ops::Range;

use wavefold_isa::{Inst, Op, Traits, Unit};
use wavefold_mir::{Exit, Function};

#[derive(Clone, Debug)]
pub struct Placed {
    /// The instructions that matter.
    pub insts: Range<usize>,
    /// Its targets are blocks that are worth going to.
    pub exit: Exit,
    /// The block that an edge to this one should go to.
    stand_in: u32,
    /// It does nothing but end the wave, so a jump to it can do that on the spot.
    pub only_ends: bool,
    pub is_written: bool,
}

#[derive(Debug, Default)]
pub struct Layout {
    pub blocks: Vec<Placed>,
    work: Vec<u32>,
}

fn is_lost_at_end(inst: &Inst) -> bool {
    matches!(inst.op, Op::p_sched_barrier | Op::p_wait)
        || inst.op.unit() == Unit::Scalar && !inst.op.has(Traits::SIDE_EFFECTS)
}

impl Layout {
    pub fn compute(&mut self, function: &Function) {
        self.blocks.clear();
        self.blocks.extend(function.blocks.iter().zip(0..).map(|(block, number)| Placed {
            insts: block.insts.start as usize..block.insts.end as usize,
            exit: block.exit,
            stand_in: number,
            only_ends: false,
            is_written: false,
        }));
        // Going backwards, the targets of forward edges are settled first.
        for block in (0..self.blocks.len()).rev() {
            self.simplify(function, block);
        }
        self.mark_reachable();
    }

    fn simplify(&mut self, function: &Function, block: usize) {
        let stand_in = |target: u32| self.blocks[target as usize].stand_in;
        let only_ends = |target: u32| self.blocks[target as usize].only_ends;
        let exit = match self.blocks[block].exit {
            Exit::Jump(target) => Exit::Jump(stand_in(target)),
            Exit::Branch { op, taken, otherwise } => match (stand_in(taken), stand_in(otherwise)) {
                (taken, otherwise) if taken == otherwise || only_ends(taken) && only_ends(otherwise) => {
                    Exit::Jump(taken)
                }
                (taken, otherwise) => Exit::Branch { op, taken, otherwise },
            },
            Exit::Return => Exit::Return,
        };
        let ends = match exit {
            Exit::Jump(target) => only_ends(target),
            Exit::Branch { .. } => false,
            Exit::Return => function.is_kernel,
        };
        let placed = &mut self.blocks[block];
        let matters = |inst: &Inst| if ends { !is_lost_at_end(inst) } else { inst.op != Op::p_sched_barrier };
        let last = function.insts[placed.insts.clone()].iter().rposition(matters);
        placed.insts.end = placed.insts.start + last.map_or(0, |last| last + 1);
        placed.exit = exit;
        placed.only_ends = ends && last.is_none();
        if let (Exit::Jump(target), None) = (exit, last) {
            placed.stand_in = target;
        }
    }

    fn mark_reachable(&mut self) {
        self.work.clear();
        self.work.extend((!self.blocks.is_empty()).then_some(0));
        while let Some(block) = self.work.pop() {
            if std::mem::replace(&mut self.blocks[block as usize].is_written, true) {
                continue;
            }
            let (taken, jump) = match self.blocks[block as usize].exit {
                Exit::Jump(target) => (None, Some(target)),
                Exit::Branch { taken, otherwise, .. } => (Some(taken), Some(otherwise)),
                Exit::Return => (None, None),
            };
            self.work.extend(taken);
            self.work.extend(jump.filter(|&target| !self.blocks[target as usize].only_ends));
        }
    }
}
