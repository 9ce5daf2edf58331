//! What emission needs to know about a finished graph.

mod divergence;
mod liveness;
mod masks;
mod merge;
mod shared;
mod sink;

pub use divergence::Class;
pub use masks::Entry;
pub use merge::Group;
use wavefold_ir::graph::Lists;

use crate::Job;
use crate::graph::{Graph, Ref};
use crate::shape::Shape;

/// How the wave gets into and out of a block.
#[derive(Clone, Copy, Debug)]
pub struct Flow {
    /// Lanes may wait for it while the wave runs other blocks, so it must set EXEC.
    pub is_masked: bool,
    pub entry: Entry,
    /// Its branch can send lanes both ways.
    pub diverges: bool,
    /// For each successor of a branch that does not diverge: the lanes wait, and the wave goes to `resume`.
    pub defers: [bool; 2],
    /// The first later block that lanes may be waiting for, before and after its own branch; or `NONE`.
    pub skip: u32,
    pub resume: u32,
    /// A block that it dominates needs the EXEC that it ran with.
    pub saves_exec: bool,
    /// The last block of the innermost loop around it that lanes leave at different times, or `NONE`.
    pub divergent_loop_end: u32,
}

#[derive(Default)]
pub struct Analysis {
    /// For each node, how many live nodes and branches read it; or 1, if it has an effect and none do.
    pub uses: Vec<u32>,
    /// For each node: a later block needs it as one register, or as a lane mask.
    pub is_shared: Vec<bool>,
    /// Each block's live nodes, in order.
    pub order: Lists<Ref>,
    pub classes: Vec<Class>,
    pub flows: Vec<Flow>,
    /// For each block, those whose lanes it starts to collect.
    pub collects: Lists,
    /// For each access: it is a load whose only user extends its sign.
    pub is_signed: Vec<bool>,
    /// For each access that loads half of a register, the `Permute` that stands for the whole; else `Ref::NONE`.
    pub joins: Vec<Ref>,
    /// For each access, its group, or `NO_GROUP`.
    pub group_of: Vec<u32>,
    pub groups: Vec<Group>,
    /// The members of all groups.
    pub members: Vec<Ref>,
    work: Vec<Ref>,
    /// What live loop phis get from their latches.
    latch_values: Vec<Ref>,
    user_blocks: Vec<u32>,
    added_values: Vec<u32>,
    replacements: Vec<Ref>,
    divergence: divergence::Buffers,
    jumps: Vec<(u32, u32)>,
    merging: merge::Buffers,
}

impl Analysis {
    pub fn run(&mut self, job: Job, shape: &Shape, graph: &mut Graph) {
        self.count_uses(graph);
        self.sink(shape, graph);
        self.order_nodes(shape, graph);
        self.find_divergence(job, shape, graph);
        if self.add_escapes(shape, graph) {
            self.order_nodes(shape, graph);
        }
        self.find_shared(job, graph);
        self.choose_entries(shape);
        self.merge_accesses(job, shape, graph);
    }

    #[inline]
    pub fn class(&self, node: Ref) -> Class {
        self.classes[node.index()]
    }

    #[inline]
    pub fn is_live(&self, node: Ref) -> bool {
        self.uses[node.index()] != 0
    }

    #[inline]
    pub fn flow(&self, block: u32) -> &Flow {
        &self.flows[block as usize]
    }
}
