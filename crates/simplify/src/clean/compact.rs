//! Copies what is live of a function into fresh arrays, joining the blocks that follow one another.

use wavefold_ir::graph::{NONE, refill};
use wavefold_ir::{Block, BlockId, Function, Op, Value};

use crate::Context;
use crate::edit::Edit;

#[derive(Default)]
pub(super) struct Compactor {
    /// Holds the new arrays while they are filled, and the old ones afterwards.
    spare: Function,
    /// For each value its new number, or `NONE` if it is dead.
    numbers: Vec<u32>,
    /// For each block, where edges to it lead once empty blocks are passed over.
    targets: Vec<u32>,
    edges_in: Vec<u32>,
    /// For each block, the new block that it is part of.
    new_blocks: Vec<u32>,
}

impl Compactor {
    pub fn run(&mut self, function: &mut Function, context: Context, order: &[u32], is_live: &[bool]) {
        let live_blocks = order.iter().copied().filter(|&block| is_live[block as usize]);
        self.copy_live_values(function, context, live_blocks.clone());
        self.pass_over_empty_blocks(function, live_blocks.clone());
        self.lay_out(function, live_blocks);
        let spare = &mut self.spare;
        std::mem::swap(&mut function.insts, &mut spare.insts);
        std::mem::swap(&mut function.positions, &mut spare.positions);
        std::mem::swap(&mut function.pool, &mut spare.pool);
        std::mem::swap(&mut function.layout, &mut spare.layout);
        std::mem::swap(&mut function.blocks, &mut spare.blocks);
    }

    /// The new `insts` double as the work list: each one's operands are copied when its turn comes.
    fn copy_live_values(&mut self, function: &Function, context: Context, blocks: impl Iterator<Item = u32>) {
        refill(&mut self.numbers, function.insts.len(), NONE);
        self.spare.insts.clear();
        self.spare.positions.clear();
        self.spare.pool.clear();
        let values = blocks.flat_map(|block| function.block(BlockId(block))).copied();
        let params = (0..function.params.len() as u32).map(Value);
        for value in params.chain(values.filter(|&value| !context.is_removable(&function[value]))) {
            self.copy(function, value);
        }
        let mut next = Value(0);
        while (next.0 as usize) < self.spare.insts.len() {
            // Only an instruction's list has been left in the old pool so far.
            let mut inst = self.spare[next];
            function.for_each_operand(&inst, |operand| self.copy(function, function.original(operand)));
            if let Some((arg, len)) = inst.pooled_words() {
                let start = std::mem::replace(&mut inst.args[arg], self.spare.pool.len() as u32);
                self.spare.pool.extend_from_slice(&function.pool[start as usize..][..len as usize]);
                self.spare[next] = inst;
            }
            self.spare.map_operands(next, |operand| Value(self.numbers[function.original(operand).0 as usize]));
            next.0 += 1;
        }
    }

    #[inline]
    fn copy(&mut self, function: &Function, value: Value) {
        if self.numbers[value.0 as usize] == NONE {
            self.numbers[value.0 as usize] = self.spare.add(function[value], function.positions[value.0 as usize]).0;
        }
    }

    fn live_values<'a>(&'a self, function: &'a Function, block: u32) -> impl Iterator<Item = Value> + 'a {
        let numbers = function.block(BlockId(block)).iter().map(|value| self.numbers[value.0 as usize]);
        numbers.filter(|&number| number != NONE).map(Value)
    }

    fn pass_over_empty_blocks(&mut self, function: &Function, blocks: impl DoubleEndedIterator<Item = u32> + Clone) {
        refill(&mut self.targets, function.blocks.len(), NONE);
        refill(&mut self.edges_in, function.blocks.len(), 0);
        for block in blocks.clone().rev() {
            let first = |block| self.live_values(function, block).next().map(|value| self.spare[value]);
            // A target that has no entry yet is a loop's header. A phi would have to tell the edges apart.
            let skipped_to = first(block).filter(|inst| inst.op == Op::Jump && block != 0).and_then(|jump| {
                let target = self.targets[jump.args[0] as usize];
                (target != NONE && first(jump.args[0])?.op != Op::Phi).then_some(target)
            });
            self.targets[block as usize] = skipped_to.unwrap_or(block);
        }
        for block in blocks.filter(|&block| self.targets[block as usize] == block) {
            for to in function.successors(BlockId(block)) {
                self.edges_in[self.targets[to.0 as usize] as usize] += 1;
            }
        }
    }

    fn lay_out(&mut self, function: &Function, blocks: impl Iterator<Item = u32>) {
        refill(&mut self.new_blocks, function.blocks.len(), NONE);
        let mut layout = std::mem::take(&mut self.spare.layout);
        layout.clear();
        self.spare.blocks.clear();
        for mut block in blocks {
            if self.new_blocks[block as usize] != NONE || self.targets[block as usize] != block {
                continue;
            }
            let start = layout.len() as u32;
            loop {
                self.new_blocks[block as usize] = self.spare.blocks.len() as u32;
                layout.extend(self.live_values(function, block));
                let last = function.terminator(BlockId(block));
                if last.op != Op::Jump || self.edges_in[self.targets[last.args[0] as usize] as usize] != 1 {
                    break;
                }
                block = self.targets[last.args[0] as usize];
                if let Some(jump) = layout.pop() {
                    self.spare.erase(jump);
                }
            }
            self.spare.blocks.push(Block { insts: start..layout.len() as u32 });
        }
        for &value in &layout {
            self.spare.map_blocks(value, |block| BlockId(self.new_blocks[self.targets[block.0 as usize] as usize]));
        }
        self.spare.layout = layout;
    }
}
