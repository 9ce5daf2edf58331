//! One quick look at a function, which tells the passes whether they have work.

use wavefold_ir::{Flags, Function, Op, space};

use crate::flow::Flow;

#[derive(Default)]
pub(crate) struct Survey {
    pub has_allocas: bool,
    pub has_bulk_memory: bool,
    pub has_flat_accesses: bool,
    /// Loads that may be global and are not `UNCLOBBERED`.
    pub has_unmarked_loads: bool,
    /// Offsets of zero, or branches on a constant.
    has_trivia: bool,
}

impl Survey {
    pub fn of(function: &Function) -> Self {
        let mut survey = Self::default();
        for inst in &function.insts {
            match inst.op {
                Op::Alloca => survey.has_allocas = true,
                Op::MemCopy | Op::MemMove | Op::MemSet => {
                    (survey.has_bulk_memory, survey.has_flat_accesses) = (true, true)
                }
                Op::Load | Op::Store | Op::AtomicRmw | Op::CmpXchg => {
                    let space = function[inst.value(0)].ty.detail;
                    survey.has_flat_accesses |= space == space::FLAT;
                    survey.has_unmarked_loads |=
                        inst.op == Op::Load && space <= space::GLOBAL && !inst.flags.contains(Flags::UNCLOBBERED);
                }
                Op::Branch | Op::Switch => survey.has_trivia |= function[inst.value(0)].op == Op::Const,
                Op::PtrOffset => survey.has_trivia |= inst.offset() == 0,
                _ => {}
            }
        }
        survey
    }

    /// Whether the function shows what an optimiser never leaves: trivial instructions, or a loop that tests at its top
    /// and only jumps at its bottom.
    pub fn is_untidy(&self, function: &Function, flow: &Flow) -> bool {
        let is_unrotated = |(index, found): (u32, &wavefold_ir::graph::Loop)| {
            flow.exits_from(index, found.header).next().is_some()
                && flow.latch(index).is_some_and(|latch| flow.graph.successors(latch).len() == 1)
        };
        self.has_trivia || function.blocks.len() > 1 && (0..).zip(flow.loops.all()).any(is_unrotated)
    }
}
