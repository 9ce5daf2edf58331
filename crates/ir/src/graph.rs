//! Directed graphs as flat lists, with their dominator trees and loops.
//!
//! Nodes are plain numbers and node 0 is the entry, so these serve any stage's blocks. Each analysis is iterative,
//! takes near-linear time, and keeps its buffers from one `compute` to the next.

mod dominators;
mod loops;

pub use dominators::Dominators;
pub use loops::{Loop, Loops};

use crate::Function;

/// No node, or no loop.
pub const NONE: u32 = u32::MAX;

/// Makes `table` hold `len` copies of `value`, in the memory that it has.
#[inline]
pub fn refill<T: Clone>(table: &mut Vec<T>, len: usize, value: T) {
    table.clear();
    table.resize(len, value);
}

/// A list of items for each number below some bound.
#[derive(Clone, Debug, Default)]
pub struct Lists<T = u32> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy + Default> Lists<T> {
    /// Groups `pairs` by their first part, which is below `keys`. Items keep their order.
    pub fn group(&mut self, keys: usize, pairs: impl Iterator<Item = (u32, T)> + Clone) {
        refill(&mut self.starts, keys + 2, 0);
        pairs.clone().for_each(|(key, _)| self.starts[key as usize + 2] += 1);
        for key in 2..keys + 2 {
            self.starts[key] += self.starts[key - 1];
        }
        refill(&mut self.items, self.starts[keys + 1] as usize, T::default());
        pairs.for_each(|(key, item)| {
            let next = &mut self.starts[key as usize + 1];
            self.items[*next as usize] = item;
            *next += 1;
        });
        self.starts.pop();
    }

    #[inline]
    pub fn get(&self, key: u32) -> &[T] {
        &self.items[self.starts[key as usize] as usize..self.starts[key as usize + 1] as usize]
    }
}

/// An edge that occurs twice is listed twice, at both of its ends.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    successors: Lists,
    predecessors: Lists,
}

impl Graph {
    /// Makes this the graph of `nodes` nodes that have the given successors.
    pub fn compute<I: IntoIterator<Item = u32>>(&mut self, nodes: usize, mut successors: impl FnMut(u32) -> I) {
        let forward = &mut self.successors;
        refill(&mut forward.starts, 1, 0);
        forward.items.clear();
        for node in 0..nodes as u32 {
            forward.items.extend(successors(node));
            forward.starts.push(forward.items.len() as u32);
        }
        let forward = &self.successors;
        let reversed = (0..nodes as u32).flat_map(|from| forward.get(from).iter().map(move |&to| (to, from)));
        self.predecessors.group(nodes, reversed);
    }

    /// Makes this the control-flow graph of `function`.
    pub fn compute_for(&mut self, function: &Function) {
        self.compute(function.blocks.len(), |block| function.successors(crate::BlockId(block)).map(|to| to.0));
    }

    #[inline]
    pub fn nodes(&self) -> usize {
        self.successors.starts.len().saturating_sub(1)
    }

    #[inline]
    pub fn successors(&self, node: u32) -> &[u32] {
        self.successors.get(node)
    }

    /// In rising order, unreachable ones included.
    #[inline]
    pub fn predecessors(&self, node: u32) -> &[u32] {
        self.predecessors.get(node)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reaches(graph: &Graph, from: u32, to: u32, avoiding: u32) -> bool {
        let (mut seen, mut work) = (vec![false; graph.nodes()], vec![from]);
        while let Some(node) = work.pop() {
            if node != avoiding && !std::mem::replace(&mut seen[node as usize], true) {
                work.extend(graph.successors(node));
            }
        }
        seen[to as usize]
    }

    #[test]
    fn analyses_match_their_definitions_on_random_graphs() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut graph, mut dominators, mut loops) = <(Graph, Dominators, Loops)>::default();
        for _ in 0..2000 {
            let nodes = random.u32(1..10);
            graph.compute(nodes as usize, |_| (0..random.u32(0..4)).map(|_| random.u32(0..nodes)).collect::<Vec<_>>());
            dominators.compute(&graph);
            loops.compute(&graph, &dominators);
            for node in 0..nodes {
                assert_eq!(dominators.is_reachable(node), reaches(&graph, 0, node, NONE));
            }
            for &node in dominators.order() {
                for &other in dominators.order() {
                    assert_eq!(dominators.dominates(other, node), !reaches(&graph, 0, node, other));
                }
                for (index, Loop { header, .. }) in loops.all().iter().enumerate() {
                    let mut latches = graph.predecessors(*header).iter().filter(|&&p| dominators.dominates(*header, p));
                    let inside = node == *header || latches.any(|&latch| reaches(&graph, node, latch, *header));
                    assert_eq!(loops.contains(index as u32, node), inside);
                }
                for &next in graph.successors(node).iter().filter(|_| loops.is_reducible()) {
                    assert!(loops.rank(node) < loops.rank(next) || dominators.dominates(next, node));
                }
            }
        }
    }
}
