//! Chooses how each block that lanes wait for finds out which lanes those are.

use wavefold_ir::graph::NONE;

use super::Analysis;
use crate::shape::Shape;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    /// EXEC is right as it is.
    Direct,
    /// All lanes that ran this dominator arrive.
    Restore(u32),
    /// The lanes that this block's divergent branch, the only way in, sent here.
    Split(u32),
    /// Each predecessor adds its lanes to a mask, which this dominator starts.
    Collect(u32),
}

impl Analysis {
    pub(super) fn choose_entries(&mut self, shape: &Shape) {
        // Earlier blocks, with how far they branch; the top one that reaches past a block is the last that does.
        self.jumps.clear();
        for block in 0..shape.blocks.len() as u32 {
            while self.jumps.pop_if(|&mut (_, to)| to <= block).is_some() {}
            if self.flow(block).is_masked {
                self.flows[block as usize].entry = self.entry(shape, block);
            }
            let furthest = shape.block(block).exit.successors().iter().copied().max();
            self.jumps.push((block, furthest.unwrap_or(NONE)));
        }
        let collected = self.flows.iter().zip(0..).filter_map(|(flow, block)| match flow.entry {
            Entry::Collect(dominator) => Some((dominator, block)),
            _ => None,
        });
        self.collects.group(shape.blocks.len(), collected);
    }

    fn entry(&mut self, shape: &Shape, block: u32) -> Entry {
        let nearest = shape.block(block).dominator;
        // A dominator in a loop runs with different lanes each time; the preheader has them all.
        let left =
            shape.loops_around(nearest).map(|index| &shape.loops[index]).take_while(|around| !around.contains(block));
        let dominator = left.last().map_or(nearest, |outermost| outermost.header - 1);
        let entry = if self.jumps.last().is_none_or(|&(from, _)| from < dominator) {
            Entry::Restore(dominator)
        } else if shape.predecessors(block) == [dominator] && self.flow(dominator).diverges {
            Entry::Split(dominator)
        } else {
            return Entry::Collect(dominator);
        };
        self.flows[dominator as usize].saves_exec |= entry != Entry::Split(block - 1);
        entry
    }
}
