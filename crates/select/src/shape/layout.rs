//! Gives each loop a preheader and one latch, and puts the blocks in their final order.

use wavefold_ir::graph::{NONE, refill};

use super::{Exit, Loop, Shape, Shaper};

impl Shaper {
    pub(super) fn lay_out(&mut self, shape: &mut Shape) {
        self.analyse(shape);
        if self.add_preheaders_and_latches(shape) {
            self.analyse(shape);
        }
        self.rank_blocks();
        self.renumber(shape);
        let edges = shape
            .blocks
            .iter()
            .zip(0..)
            .flat_map(|(block, from)| block.exit.successors().iter().map(move |&to| (to, from)));
        shape.predecessors.group(shape.blocks.len(), edges);
        find_first_exits(shape);
    }

    fn analyse(&mut self, shape: &Shape) {
        self.graph.compute(shape.blocks.len(), |block| shape.block(block).exit.successors().iter().copied());
        self.dominators.compute(&self.graph);
        self.loops.compute(&self.graph, &self.dominators);
    }

    fn add_preheaders_and_latches(&self, shape: &mut Shape) -> bool {
        let before = shape.blocks.len();
        for (found, index) in self.loops.all().iter().zip(0..) {
            for is_inside in [false, true] {
                let predecessors = self.graph.predecessors(found.header).iter().copied();
                let mut sources = predecessors.filter(|&from| self.loops.contains(index, from) == is_inside);
                let all = sources.clone();
                let serves = match (sources.next(), sources.next()) {
                    (Some(only), None) if is_inside => self.loops.innermost(only) == index,
                    (Some(only), None) => matches!(shape.block(only).exit, Exit::Jump(_)),
                    _ => false,
                };
                if !serves {
                    let added = shape.add(None, Exit::Jump(found.header));
                    for from in all {
                        let targets = shape.blocks[from as usize].exit.successors_mut();
                        targets.iter_mut().filter(|to| **to == found.header).for_each(|to| *to = added);
                    }
                }
            }
        }
        shape.blocks.len() > before
    }

    /// Follows the dominator tree's preorder, but a header reserves room for its whole loop.
    fn rank_blocks(&mut self) {
        let loops = self.loops.all();
        let level = |index: u32| (index as usize).min(loops.len());
        refill(&mut self.cursors, loops.len() + 1, 0);
        refill(&mut self.ranks, self.graph.nodes(), NONE);
        for &block in self.dominators.preorder() {
            let inner = level(self.loops.innermost(block));
            if self.loops.is_header(block) {
                let outer = level(loops[inner].parent);
                self.cursors[inner] = self.cursors[outer];
                self.cursors[outer] += loops[inner].size;
            }
            self.ranks[block as usize] = self.cursors[inner];
            self.cursors[inner] += 1;
        }
    }

    fn renumber(&mut self, shape: &mut Shape) {
        let ranks = &self.ranks;
        self.unordered.clone_from(&shape.blocks);
        for (&old, place) in self.dominators.preorder().iter().zip(0..) {
            let block = &mut shape.blocks[ranks[old as usize] as usize];
            *block = self.unordered[old as usize].clone();
            block.exit.successors_mut().iter_mut().for_each(|to| *to = ranks[*to as usize]);
            block.dominator = ranks.get(self.dominators.parent(old) as usize).copied().unwrap_or(NONE);
            block.innermost = self.loops.innermost(old);
            block.subtree = place..place + 1;
        }
        for index in (1..shape.blocks.len()).rev() {
            let (parent, end) = (shape.blocks[index].dominator, shape.blocks[index].subtree.end);
            let subtree = &mut shape.blocks[parent as usize].subtree;
            subtree.end = subtree.end.max(end);
        }
        shape.loops.clear();
        shape.loops.extend(self.loops.all().iter().map(|found| {
            let header = ranks[found.header as usize];
            Loop { header, latch: header + found.size - 1, parent: found.parent, depth: found.depth, first_exit: NONE }
        }));
    }
}

fn find_first_exits(shape: &mut Shape) {
    for block in &shape.blocks {
        for &to in block.exit.successors() {
            let mut index = block.innermost;
            while let Some(left) = shape.loops.get_mut(index as usize).filter(|found| to > found.latch) {
                left.first_exit = left.first_exit.min(to);
                index = left.parent;
            }
        }
    }
}
