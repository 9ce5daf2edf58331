//! Which values are live where blocks begin and end.
//!
//! One backward sweep follows the forward edges. What is live at a loop's header is then made live throughout the
//! loop, a loop being the stretch of the layout from the target of a back edge to its source. Nothing is live before
//! its definition in the layout, even if the wave has a path around that definition.

use wavefold_mir::Function;

use crate::sparse_set::{Set, Sets};
use crate::table::{Groups, NONE, refill};
use crate::values::{Bank, Values};

/// The loops of one graph, each named by its first block. They nest, also where the graph is irreducible.
#[derive(Default)]
pub struct Loops {
    /// For each header the loop's last block; `NONE` for other blocks.
    last: Vec<u32>,
    /// For each block, the innermost loop that begins before it and contains it.
    enclosing: Vec<u32>,
}

impl Loops {
    fn find(&mut self, successors: &Groups<u32>, blocks: u32) {
        refill(&mut self.last, blocks as usize, NONE);
        refill(&mut self.enclosing, blocks as usize, NONE);
        for block in 0..blocks {
            for &header in successors.get(block).iter().filter(|&&successor| successor <= block) {
                self.last[header as usize] = block;
            }
        }
        let mut open = NONE;
        for block in 0..blocks {
            self.enclosing[block as usize] = open;
            if self.last[block as usize] != NONE {
                open = block;
            }
            while open != NONE && self.last[open as usize] <= block {
                self.last[open as usize] = block;
                open = self.enclosing[open as usize];
            }
        }
    }

    /// The innermost loop that contains `block`.
    #[inline]
    pub fn innermost(&self, block: u32) -> u32 {
        if self.last[block as usize] != NONE { block } else { self.enclosing[block as usize] }
    }

    #[inline]
    pub fn parent(&self, header: u32) -> u32 {
        self.enclosing[header as usize]
    }

    #[inline]
    pub fn last_block(&self, header: u32) -> u32 {
        self.last[header as usize]
    }
}

/// Liveness in one bank. The sets hold the values' global numbers.
#[derive(Default)]
pub struct BankLiveness {
    pub sets: Sets,
    pub live_in: Vec<Set>,
    pub live_out: Vec<Set>,
    pub loops: Loops,
    /// For each block, its first predecessor in the layout, or `NONE`.
    pub first_predecessors: Vec<u32>,
    successors: Groups<u32>,
    imports: Vec<u32>,
}

impl BankLiveness {
    fn find_successors(&mut self, function: &Function, bank: Bank) {
        let blocks = function.blocks.len();
        for (number, block) in (0..).zip(&function.blocks) {
            if bank == Bank::Scalar {
                block.exit.successors().for_each(|successor| self.successors.push(number, successor));
            } else if !block.is_wave_block {
                block.lane_predecessors.iter().for_each(|&predecessor| self.successors.push(predecessor, number));
            } else if number as usize + 1 < blocks {
                // No lane comes here. Carrying on the next block's values saves cutting their ranges.
                self.successors.push(number, number + 1);
            }
        }
        self.successors.seal(blocks);
        refill(&mut self.first_predecessors, blocks, NONE);
        for block in (0..blocks as u32).rev() {
            self.successors
                .get(block)
                .iter()
                .for_each(|&successor| self.first_predecessors[successor as usize] = block);
        }
    }

    fn compute(&mut self, function: &Function, values: &Values, bank: Bank) {
        let blocks = function.blocks.len() as u32;
        self.find_successors(function, bank);
        self.loops.find(&self.successors, blocks);
        self.sets.clear();
        refill(&mut self.live_in, blocks as usize, Set::default());
        refill(&mut self.live_out, blocks as usize, Set::default());
        let globals = &values.globals[bank as usize];
        for block in (0..blocks).rev() {
            let mut live = Set::default();
            for &successor in self.successors.get(block).iter().filter(|&&successor| successor > block) {
                // An edge into the middle of a loop leads to its header as well.
                let mut reached = successor;
                while reached != NONE && reached > block {
                    live = self.sets.union(live, self.live_in[reached as usize]);
                    reached = self.loops.parent(reached);
                }
            }
            live = self.sets.below(live, globals.start(block + 1));
            self.live_out[block as usize] = live;
            self.imports.clear();
            self.imports.extend(values.imports[bank as usize].get(block).iter().map(|&value| values[value].global));
            self.imports.sort_unstable();
            let imports = self.sets.add_sorted(&self.imports);
            live = self.sets.below(live, globals.start(block));
            self.live_in[block as usize] = self.sets.union(live, imports);
        }
        for block in 0..blocks as usize {
            if let Some(&around) = self.live_in.get(self.loops.parent(block as u32) as usize) {
                self.live_in[block] = self.sets.union(self.live_in[block], around);
            }
            if let Some(&around) = self.live_in.get(self.loops.innermost(block as u32) as usize) {
                self.live_out[block] = self.sets.union(self.live_out[block], around);
            }
        }
    }
}

#[derive(Default)]
pub struct Liveness {
    pub values: Values,
    banks: [BankLiveness; 2],
}

impl Liveness {
    pub fn compute(&mut self, function: &Function) -> Result<(), crate::Error> {
        self.values.scan(function)?;
        for bank in Bank::BOTH {
            self.banks[bank as usize].compute(function, &self.values, bank);
        }
        Ok(())
    }

    #[inline]
    pub fn bank(&self, bank: Bank) -> &BankLiveness {
        &self.banks[bank as usize]
    }

    #[inline]
    pub fn is_live_out(&self, bank: Bank, register: u32, block: u32) -> bool {
        let (global, live) = (self.values[register].global, self.bank(bank));
        global != NONE && live.sets.contains(live.live_out[block as usize], global)
    }

    pub fn is_live_in(&self, bank: Bank, register: u32, block: u32) -> bool {
        let (global, live) = (self.values[register].global, self.bank(bank));
        global != NONE && live.sets.contains(live.live_in[block as usize], global)
    }

    pub fn live_in_count(&self, bank: Bank, block: u32) -> u32 {
        self.bank(bank).sets.count(self.bank(bank).live_in[block as usize])
    }

    /// Visits the virtual registers of `set` that `without` lacks.
    #[inline]
    pub fn for_each_difference(&self, bank: Bank, set: Set, without: Set, mut visit: impl FnMut(u32)) {
        let registers = self.values.globals[bank as usize].all();
        self.bank(bank).sets.for_each_difference(set, without, |global| visit(registers[global as usize]));
    }
}
