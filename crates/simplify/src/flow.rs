//! A function's control flow.

use wavefold_ir::Function;
use wavefold_ir::graph::{Dominators, Graph, Loops};

#[derive(Default)]
pub(crate) struct Flow {
    pub graph: Graph,
    pub dominators: Dominators,
    pub loops: Loops,
}

impl Flow {
    pub fn compute(&mut self, function: &Function) {
        self.graph.compute_for(function);
        self.dominators.compute(&self.graph);
        self.loops.compute(&self.graph, &self.dominators);
    }

    /// The one block that leads back to the loop's header, if there is only one such edge.
    pub fn latch(&self, index: u32) -> Option<u32> {
        only(self.header_edges(index, true))
    }

    /// The one block that enters the loop, if there is only one such edge.
    pub fn entry(&self, index: u32) -> Option<u32> {
        only(self.header_edges(index, false))
    }

    /// The blocks inside the loop, or those outside it, that lead to its header.
    pub fn header_edges(&self, index: u32, inside: bool) -> impl Iterator<Item = u32> {
        let predecessors = self.graph.predecessors(self.loops.all()[index as usize].header).iter().copied();
        predecessors.filter(move |&from| self.loops.contains(index, from) == inside)
    }

    /// The blocks outside the loop that `block` leads to.
    pub fn exits_from(&self, index: u32, block: u32) -> impl Iterator<Item = u32> {
        self.graph.successors(block).iter().copied().filter(move |&to| !self.loops.contains(index, to))
    }
}

/// The item of an iterator that has exactly one.
pub(crate) fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
