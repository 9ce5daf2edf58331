//! Natural loops and their nesting.

use super::{Dominators, Graph, NONE, refill};

#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub header: u32,
    /// The enclosing loop, or `NONE`.
    pub parent: u32,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// Where the loop's nodes start in `Loops::order`, and how many there are, those of inner loops included.
    pub first: u32,
    pub size: u32,
}

/// Loops are numbered so that an inner one comes before those around it. A cycle with several entries is no loop.
#[derive(Clone, Debug, Default)]
pub struct Loops {
    loops: Vec<Loop>,
    innermost: Vec<u32>,
    order: Vec<u32>,
    ranks: Vec<u32>,
    is_irreducible: bool,
    /// For each loop, one around it or itself: a union-find forest. Afterwards, its next free place in `order`.
    links: Vec<u32>,
    work: Vec<u32>,
}

impl Loops {
    pub fn compute(&mut self, graph: &Graph, dominators: &Dominators) {
        self.loops.clear();
        self.links.clear();
        self.is_irreducible = false;
        refill(&mut self.innermost, graph.nodes(), NONE);
        for &header in dominators.order().iter().rev() {
            for &from in graph.predecessors(header) {
                if dominators.dominates(header, from) {
                    self.work.push(from);
                } else if dominators.is_reachable(from) && dominators.rank(from) > dominators.rank(header) {
                    self.is_irreducible = true;
                }
            }
            if !self.work.is_empty() {
                self.collect(graph, dominators, header);
            }
        }
        self.arrange(graph, dominators);
    }

    #[inline]
    pub fn all(&self) -> &[Loop] {
        &self.loops
    }

    /// Whether every cycle is entered through one node only.
    pub fn is_reducible(&self) -> bool {
        !self.is_irreducible
    }

    /// The smallest loop that holds the node, or `NONE`.
    #[inline]
    pub fn innermost(&self, node: u32) -> u32 {
        self.innermost[node as usize]
    }

    /// The number of loops around the node.
    #[inline]
    pub fn depth(&self, node: u32) -> u32 {
        self.loops.get(self.innermost(node) as usize).map_or(0, |found| found.depth)
    }

    #[inline]
    pub fn is_header(&self, node: u32) -> bool {
        self.loops.get(self.innermost(node) as usize).is_some_and(|found| found.header == node)
    }

    #[inline]
    pub fn contains(&self, index: u32, node: u32) -> bool {
        let found = &self.loops[index as usize];
        self.rank(node).wrapping_sub(found.first) < found.size
    }

    /// The reachable nodes in a reverse postorder that keeps each loop together.
    #[inline]
    pub fn order(&self) -> &[u32] {
        &self.order
    }

    /// The node's index in `order`, or `NONE`.
    #[inline]
    pub fn rank(&self, node: u32) -> u32 {
        self.ranks[node as usize]
    }

    /// A loop's part of `order`, header first.
    #[inline]
    pub fn nodes(&self, index: u32) -> &[u32] {
        let found = &self.loops[index as usize];
        &self.order[found.first as usize..][..found.size as usize]
    }

    /// Walks back from the latches in `work` to `header`, stepping over inner loops.
    fn collect(&mut self, graph: &Graph, dominators: &Dominators, header: u32) {
        let index = self.loops.len() as u32;
        self.links.push(index);
        self.innermost[header as usize] = index;
        let mut size = 1;
        while let Some(mut node) = self.work.pop() {
            if self.innermost(node) == NONE {
                self.innermost[node as usize] = index;
                size += 1;
            } else {
                let inner = self.outermost(self.innermost(node));
                if inner == index {
                    continue;
                }
                self.links[inner as usize] = index;
                let inner = &mut self.loops[inner as usize];
                inner.parent = index;
                size += inner.size;
                node = inner.header;
            }
            self.work.extend(graph.predecessors(node).iter().filter(|&&from| dominators.is_reachable(from)));
        }
        self.loops.push(Loop { header, parent: NONE, depth: 1, first: 0, size });
    }

    fn outermost(&mut self, mut index: u32) -> u32 {
        while self.links[index as usize] != index {
            let above = self.links[self.links[index as usize] as usize];
            self.links[index as usize] = above;
            index = above;
        }
        index
    }

    fn arrange(&mut self, graph: &Graph, dominators: &Dominators) {
        refill(&mut self.order, dominators.order().len(), 0);
        refill(&mut self.ranks, graph.nodes(), NONE);
        let mut next_outside = 0;
        for &node in dominators.order() {
            let index = self.innermost(node) as usize;
            if self.is_header(node) {
                let Loop { parent, size, .. } = self.loops[index];
                let next = self.links.get_mut(parent as usize).unwrap_or(&mut next_outside);
                let first = std::mem::replace(next, *next + size);
                self.loops[index].depth += self.loops.get(parent as usize).map_or(0, |outer| outer.depth);
                self.loops[index].first = first;
                self.links[index] = first;
            }
            let next = self.links.get_mut(index).unwrap_or(&mut next_outside);
            self.order[*next as usize] = node;
            self.ranks[node as usize] = *next;
            *next += 1;
        }
    }
}
