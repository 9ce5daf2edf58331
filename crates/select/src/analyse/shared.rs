//! Finds the values whose register form must be made where they are defined.
//!
//! Emission makes a tuple of separate dwords, or the lane mask of a scalar comparison, only when an instruction asks
//! for it. A user in another block should find it ready, or every such block and loop iteration would make its own.

use wavefold_ir::graph::refill;
use wavefold_isa as isa;

use super::{Analysis, Class};
use crate::Job;
use crate::graph::{BOOL, Binary, Graph, Op, Ref};

impl Analysis {
    pub(super) fn find_shared(&mut self, job: Job, graph: &Graph) {
        refill(&mut self.is_shared, graph.nodes.len(), false);
        if self.flows.len() == 1 {
            return;
        }
        for (node, user) in graph.nodes.iter().zip((0..).map(Ref)).filter(|&(_, user)| self.uses[user.index()] != 0) {
            let needs_nothing_whole = match node.op {
                Op::Binary(_) => node.dwords == 1,
                op => matches!(op, Op::Const | Op::Part | Op::Funnel | Op::Permute | Op::SignExtend),
            };
            if needs_nothing_whole {
                continue;
            }
            let is_scalar = self.classes[user.index()] == Class::Scalar;
            for (&arg, slot) in graph.args(user).iter().zip(0..).filter(|&(&arg, _)| arg != Ref::NONE) {
                let source = &graph[arg];
                let is_needed = match node.op {
                    _ if source.dwords == 1 || source.block == node.block && node.op != Op::Phi => continue,
                    _ if source.dwords == BOOL => !(node.op == Op::Select && is_scalar),
                    Op::Part | Op::Escape => false,
                    Op::Binary(Binary::Add) => !is_scalar && job.target.supports(isa::Op::v_lshl_add_u64),
                    Op::Binary(Binary::Sub) => false,
                    Op::MulAddWide { .. } => !is_scalar,
                    // Data and accumulators need vector registers, which a tuple of scalars would not get.
                    Op::Store | Op::Atomic | Op::Special if self.classes[arg.index()] == Class::Scalar => {
                        slot == 0 && node.op != Op::Special
                    }
                    _ => true,
                };
                self.is_shared[arg.index()] |= is_needed;
            }
        }
    }
}
