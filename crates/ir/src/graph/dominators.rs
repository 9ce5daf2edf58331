//! Dominator trees, by Lengauer and Tarjan's algorithm with path compression.

use super::{Graph, NONE, refill};

#[derive(Clone, Copy, Debug)]
struct Node {
    visit: u32,
    rank: u32,
    parent: u32,
    /// Where the node's subtree starts in the tree's preorder, and how many nodes it has.
    first: u32,
    size: u32,
}

/// A node as the search numbers it. All fields but `node` are such numbers.
#[derive(Clone, Copy, Debug)]
struct Visit {
    node: u32,
    /// The parent in the search tree, until path compression moves it up.
    ancestor: u32,
    semi: u32,
    /// The visit of least `semi` on the compressed path.
    best: u32,
    /// The chain of visits whose semidominator this is.
    bucket: u32,
    next_in_bucket: u32,
    dominator: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Dominators {
    nodes: Vec<Node>,
    order: Vec<u32>,
    preorder: Vec<u32>,
    visits: Vec<Visit>,
    stack: Vec<(u32, u32)>,
}

impl Dominators {
    /// The graph must have a node.
    pub fn compute(&mut self, graph: &Graph) {
        self.search(graph);
        self.find_parents(graph);
        self.number_tree();
    }

    /// The reachable nodes in reverse postorder, a node's first successor first where there is a choice.
    #[inline]
    pub fn order(&self) -> &[u32] {
        &self.order
    }

    /// The reachable nodes, each followed at once by those that it dominates. This too is an order in which only the
    /// edges that close a cycle lead backwards, if the graph is reducible.
    #[inline]
    pub fn preorder(&self) -> &[u32] {
        &self.preorder
    }

    /// The node's index in `order`, or `NONE`.
    #[inline]
    pub fn rank(&self, node: u32) -> u32 {
        self.nodes[node as usize].rank
    }

    #[inline]
    pub fn is_reachable(&self, node: u32) -> bool {
        self.rank(node) != NONE
    }

    /// The immediate dominator; `NONE` for the entry and for unreachable nodes.
    #[inline]
    pub fn parent(&self, node: u32) -> u32 {
        self.nodes[node as usize].parent
    }

    /// In constant time. A reachable node dominates itself; an unreachable one neither dominates nor is dominated.
    #[inline]
    pub fn dominates(&self, above: u32, below: u32) -> bool {
        let above = &self.nodes[above as usize];
        self.nodes[below as usize].first.wrapping_sub(above.first) < above.size
    }

    /// The nearest node that dominates two reachable nodes, in time proportional to its distance from `left`.
    pub fn common(&self, mut left: u32, right: u32) -> u32 {
        while !self.dominates(left, right) {
            left = self.parent(left);
        }
        left
    }

    fn search(&mut self, graph: &Graph) {
        refill(&mut self.nodes, graph.nodes(), Node { visit: NONE, rank: NONE, parent: NONE, first: NONE, size: 0 });
        self.visits.clear();
        self.order.clear();
        self.enter(graph, 0, 0);
        while let Some((node, left)) = self.stack.last_mut() {
            let node = *node;
            if *left == 0 {
                self.order.push(node);
                self.stack.pop();
                continue;
            }
            *left -= 1;
            let next = graph.successors(node)[*left as usize];
            if self.nodes[next as usize].visit == NONE {
                self.enter(graph, next, self.nodes[node as usize].visit);
            }
        }
        self.order.reverse();
    }

    fn enter(&mut self, graph: &Graph, node: u32, ancestor: u32) {
        let own = self.visits.len() as u32;
        self.nodes[node as usize].visit = own;
        self.nodes[node as usize].size = 1;
        self.visits.push(Visit {
            node,
            ancestor,
            semi: own,
            best: own,
            bucket: NONE,
            next_in_bucket: NONE,
            dominator: 0,
        });
        self.stack.push((node, graph.successors(node).len() as u32));
    }

    fn find_parents(&mut self, graph: &Graph) {
        for current in (0..self.visits.len() as u32).rev() {
            let mut waiting = self.visits[current as usize].bucket;
            while waiting != NONE {
                let best = self.least_on_path(waiting, current);
                let dominator = if self.visits[best as usize].semi < current { best } else { current };
                self.visits[waiting as usize].dominator = dominator;
                waiting = self.visits[waiting as usize].next_in_bucket;
            }
            let mut semi = current;
            for &from in graph.predecessors(self.visits[current as usize].node) {
                let from = self.nodes[from as usize].visit;
                if from != NONE {
                    let best = self.least_on_path(from, current);
                    semi = semi.min(self.visits[best as usize].semi);
                }
            }
            let next_in_bucket = std::mem::replace(&mut self.visits[semi as usize].bucket, current);
            self.visits[current as usize].next_in_bucket = next_in_bucket;
            self.visits[current as usize].semi = semi;
        }
        for current in 1..self.visits.len() {
            let Visit { node, semi, mut dominator, .. } = self.visits[current];
            if dominator != semi {
                dominator = self.visits[dominator as usize].dominator;
                self.visits[current].dominator = dominator;
            }
            self.nodes[node as usize].parent = self.visits[dominator as usize].node;
        }
    }

    /// The visit of least semidominator among `start` and those of its ancestors that come after `limit`.
    #[inline]
    fn least_on_path(&mut self, start: u32, limit: u32) -> u32 {
        let mut at = start;
        while self.visits[at as usize].ancestor > limit {
            let above = self.visits[at as usize].ancestor;
            self.stack.push((at, above));
            at = above;
        }
        while let Some((below, above)) = self.stack.pop() {
            let Visit { ancestor, best, .. } = self.visits[above as usize];
            if self.visits[best as usize].semi < self.visits[self.visits[below as usize].best as usize].semi {
                self.visits[below as usize].best = best;
            }
            self.visits[below as usize].ancestor = ancestor;
        }
        self.visits[start as usize].best
    }

    fn number_tree(&mut self) {
        // Going backwards, a subtree is complete before its root is met. `first` is counted from the parent's end.
        for &node in self.order[1..].iter().rev() {
            let Node { parent, size, .. } = self.nodes[node as usize];
            self.nodes[parent as usize].size += size;
            self.nodes[node as usize].first = self.nodes[parent as usize].size - 1;
        }
        refill(&mut self.preorder, self.order.len(), 0);
        (self.nodes[0].first, self.nodes[0].rank) = (0, 0);
        for (rank, &node) in self.order.iter().enumerate().skip(1) {
            let parent = self.nodes[self.nodes[node as usize].parent as usize];
            let own = &mut self.nodes[node as usize];
            own.first = parent.first + parent.size - own.first;
            own.rank = rank as u32;
            self.preorder[own.first as usize] = node;
        }
    }
}
