//! Sets a loop's starting values once, where a guard in front of the loop would set them a second time.
//!
//! A sum that starts at zero is also zero if the loop is skipped. With one register for both phis, the guard's moves
//! serve the loop too.

use wavefold_isa::Kind;
use wavefold_mir::Function;

use crate::prepare::{Insertions, copy};
use crate::table::{NONE, refill};

#[derive(Default)]
pub struct Guards {
    /// For each value that a latch gives to a phi with a constant start, that start, as an index of a phi source.
    starts: Vec<u32>,
    /// A guard's block, and the two phi sources that can share a register.
    shared: Vec<(u32, [u32; 2])>,
    insertions: Insertions,
}

impl Guards {
    pub fn run(&mut self, function: &mut Function) {
        if function.phis.is_empty() {
            return;
        }
        refill(&mut self.starts, function.known_zero.len(), NONE);
        for (number, block) in (0..).zip(&function.blocks) {
            for phi in function.phis_of(block).iter().filter(|phi| phi.def.kind == Kind::VirtualVector) {
                let &[(from, constant), (later, value)] = function.sources_of(phi) else { continue };
                if !constant.is_constant() || value.kind != Kind::VirtualVector {
                    continue;
                }
                let start = &mut self.starts[value.value as usize];
                if later >= number {
                    *start = phi.sources.start;
                } else if let Some(&(preheader, first)) = function.phi_sources.get(*start as usize)
                    && first == constant
                    && function.blocks[preheader as usize].lane_predecessors[..] == [from]
                {
                    self.shared.push((from, [std::mem::replace(start, NONE), phi.sources.start]));
                }
            }
        }
        self.shared.sort_unstable();
        for (guard, sources) in self.shared.drain(..) {
            let (register, constant) =
                (function.new_register(Kind::VirtualVector, 1), function.phi_sources[sources[0] as usize].1);
            self.insertions.push(guard, function.blocks[guard as usize].insts.end, copy(register, constant));
            sources.into_iter().for_each(|source| function.phi_sources[source as usize].1 = register);
        }
        self.insertions.apply(function);
    }
}
