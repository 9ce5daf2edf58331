//! Recomputes cheap values in the blocks that read them, where keeping them would lead to spills.
//!
//! Tiled kernels make dozens of addresses from one, each with its own constant, and hold them through their loops. One
//! register and one instruction for each use is cheaper than a slot for each.

use wavefold_isa::{Encoding, Inst, Kind, Op, Operand, Select, Traits, Unit};
use wavefold_mir::Function;

use crate::liveness::Liveness;
use crate::table::{NONE, refill};
use crate::values::Bank;

/// A block is taken to need this many registers besides those that are live where it begins.
const WORKING_REGISTERS: u32 = 32;
/// A value is worth keeping alive if so many others can be made from it.
const FEWEST_DEPENDENTS: u32 = 3;

#[derive(Clone, Copy)]
struct Recipe {
    /// The instruction that makes the value, or `NONE` if it is not to be made again.
    inst: u32,
    /// How many values could be made from it.
    dependents: u32,
    /// The last block that has made it, and where.
    made: (u32, u32),
}

#[derive(Default)]
pub struct Recomputer {
    /// For each virtual register.
    recipes: Vec<Recipe>,
}

/// The only register that a cheap instruction reads.
fn sole_source(inst: &Inst) -> Option<u32> {
    use Op::*;
    let is_cheap = matches!(
        inst.op,
        v_add_u32 | v_or_b32 | v_xor_b32 | v_and_b32 | v_and_or_b32 | v_lshl_or_b32 | v_lshl_add_u32 | v_add_lshl_u32
    );
    let is_plain =
        inst.encoding == Encoding::Native && inst.defs[0].view.select == Select::Dword && inst.defs[1].is_none();
    let mut registers = inst.srcs.iter().filter(|source| !source.is_constant() && !source.is_none());
    let source = registers.next().filter(|source| source.kind == Kind::VirtualVector)?;
    (is_cheap && is_plain && registers.next().is_none()).then_some(source.value)
}

impl Recomputer {
    /// Tells whether the function has changed. `limit` is the number of vector registers.
    pub fn run(&mut self, function: &mut Function, liveness: &Liveness, limit: u32) -> bool {
        let is_crowded = (0..).zip(&function.blocks).any(|(number, block)| {
            let phis = function.phis_of(block).iter().filter(|phi| phi.def.is_vector()).count() as u32;
            block.loop_depth > 0 && liveness.live_in_count(Bank::Vector, number) + phis + WORKING_REGISTERS > limit
        });
        let has_work = is_crowded && self.choose(function, liveness);
        if has_work {
            self.rewrite(function);
        }
        has_work
    }

    fn choose(&mut self, function: &Function, liveness: &Liveness) -> bool {
        let recipes = &mut self.recipes;
        refill(recipes, function.known_zero.len(), Recipe { inst: NONE, dependents: 0, made: (NONE, NONE) });
        let mut candidates = Vec::new();
        for (index, inst) in (0..).zip(&function.insts) {
            let def = inst.defs[0];
            if def.kind == Kind::VirtualVector
                && liveness.values[def.value].global != NONE
                && let Some(source) = sole_source(inst)
            {
                recipes[source as usize].dependents += 1;
                candidates.push((def.value as usize, source as usize, index));
            }
        }
        for &(value, source, index) in &candidates {
            if recipes[source].dependents >= FEWEST_DEPENDENTS && recipes[value].dependents < FEWEST_DEPENDENTS {
                recipes[value].inst = index;
            }
        }
        // These may read lanes that do not run their block.
        let crosses_lanes = |inst: &&Inst| {
            inst.op.has(Traits::CROSS_LANE) || inst.encoding != Encoding::Native || inst.op.unit() == Unit::Matrix
        };
        let crossing = function.insts.iter().filter(crosses_lanes).flat_map(|inst| &inst.srcs);
        // Only the operands of instructions are renamed.
        let pinned = function.calls.iter().flat_map(|call| &call.arguments).chain(&function.results);
        let others = function.phi_sources.iter().map(|source| &source.1).chain(&function.lists).chain(crossing);
        for source in others.chain(pinned.map(|pinned| &pinned.value)).filter(|source| source.is_virtual()) {
            recipes[source.value as usize].inst = NONE;
        }
        candidates.iter().any(|&(value, ..)| recipes[value].inst != NONE)
    }

    fn rewrite(&mut self, function: &mut Function) {
        let mut insts = std::mem::take(&mut function.spare);
        for number in 0..function.blocks.len() {
            let start = insts.len() as u32;
            for index in function.blocks[number].insts.clone() {
                let mut inst = function.insts[index as usize];
                if inst.defs[0].is_virtual() && self.recipes[inst.defs[0].value as usize].inst == index {
                    continue;
                }
                for source in inst.srcs.iter_mut().filter(|source| source.kind == Kind::VirtualVector) {
                    let recipe = &mut self.recipes[source.value as usize];
                    let Some(&maker) = function.insts.get(recipe.inst as usize) else { continue };
                    if recipe.made.0 != number as u32 {
                        let def = function.new_register(Kind::VirtualVector, 1);
                        insts.push(Inst { defs: [def, Operand::NONE], ..maker });
                        recipe.made = (number as u32, def.value);
                    }
                    source.value = recipe.made.1;
                }
                insts.push(inst);
            }
            function.blocks[number].insts = start..insts.len() as u32;
        }
        function.replace_insts(insts);
    }
}
