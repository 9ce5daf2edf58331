//! One quick look at a function, which tells the passes whether they have work.

use wavefold_ir::graph::Loop;
use wavefold_ir::{BlockId, Flags, Function, Op, Type, space};

use crate::flow::Flow;

/// A header with more instructions does a loop's work, not just its test, as in a loop that is unrolled already.
const LONGEST_TEST: usize = 24;

#[derive(Default)]
pub(crate) struct Survey {
    pub has_allocas: bool,
    pub has_atomics: bool,
    pub has_bulk_memory: bool,
    pub has_flat_accesses: bool,
    /// Loads that may be global and are not `UNCLOBBERED`.
    pub has_unmarked_loads: bool,
    has_constant_branches: bool,
}

impl Survey {
    pub fn of(function: &Function) -> Self {
        let mut survey = Self::default();
        for inst in &function.insts {
            match inst.op {
                Op::Alloca => survey.has_allocas = true,
                Op::MemCopy | Op::MemMove | Op::MemSet => {
                    survey.has_bulk_memory = true;
                    survey.has_flat_accesses |=
                        [0, 1].iter().any(|&side| function[inst.value(side)].ty == Type::pointer(space::FLAT));
                }
                Op::Load | Op::Store | Op::AtomicRmw | Op::CmpXchg => {
                    let space = function[inst.value(0)].ty.detail;
                    survey.has_atomics |= matches!(inst.op, Op::AtomicRmw | Op::CmpXchg);
                    survey.has_flat_accesses |= space == space::FLAT;
                    survey.has_unmarked_loads |=
                        inst.op == Op::Load && space <= space::GLOBAL && !inst.flags.contains(Flags::UNCLOBBERED);
                }
                Op::Branch | Op::Switch => survey.has_constant_branches |= function[inst.value(0)].op == Op::Const,
                _ => {}
            }
        }
        survey
    }

    /// Whether the function shows what an optimiser seldom leaves: flat accesses, a constant branch, or a loop that tests at its top
    /// and only jumps at its bottom.
    pub fn is_untidy(&self, function: &Function, flow: &Flow) -> bool {
        let is_unrotated = |(index, found): (u32, &Loop)| {
            function.block(BlockId(found.header)).len() <= LONGEST_TEST
                && flow.exits_from(index, found.header).next().is_some()
                && flow.latch(index).is_some_and(|latch| flow.graph.successors(latch).len() == 1)
        };
        self.has_flat_accesses
            || self.has_constant_branches
            || function.blocks.len() > 1 && (0..).zip(flow.loops.all()).any(is_unrotated)
    }
}
