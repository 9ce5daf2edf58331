//! Moves the sums that a loop carries from one matrix instruction to the next into accumulation registers.
//!
//! This is done only when the vector registers do not suffice. Such a sum costs nothing there until the loop ends;
//! after that, each reader that cannot name an accumulation register gets a copy. Loaded factors that outlive
//! their block follow, since loads write and matrix instructions read these registers like any other.

use wavefold_isa::{Inst, Kind, Operand, Traits, Unit};
use wavefold_mir::Function;

use crate::prepare::{Insertions, copy};
use crate::table::{NONE, refill};
use crate::values::{Bank, Storage, Storages, Values, for_each_piece, is_copy};

#[derive(Default)]
pub struct Accumulators {
    /// For each virtual register, the loop's phi that it is or copies, or itself if it is an accumulator's result.
    carriers: Vec<u32>,
    /// For each virtual register: a reader needs it in a plain vector register.
    is_computed_with: Vec<bool>,
    insertions: Insertions,
}

impl Accumulators {
    /// Moves at most `budget` dwords of phis and factors.
    pub fn run(&mut self, function: &mut Function, values: &Values, storages: &mut Storages, mut budget: u32) {
        refill(&mut self.carriers, function.known_zero.len(), NONE);
        for (number, block) in (0..).zip(&function.blocks) {
            for phi in function.phis_of(block).iter().filter(|phi| phi.def.is_vector()) {
                let sources = function.sources_of(phi);
                let joins_sums = sources.iter().any(|&(_, source)| is_moved(storages, source));
                if joins_sums {
                    storages.set(phi.def, Storage::Accumulator);
                }
                if joins_sums || sources.iter().any(|&(predecessor, _)| predecessor >= number) {
                    self.carriers[phi.def.value as usize] = phi.def.value;
                }
            }
            for inst in function.insts_of(block) {
                if is_copy(inst) {
                    for_each_piece(function, inst, |to, from| {
                        if to.kind == Kind::VirtualVector && from.kind == to.kind {
                            self.carriers
                                .copy_within(from.value as usize..from.registers().end as usize, to.value as usize);
                        }
                    });
                } else if inst.op.unit() == Unit::Matrix && inst.srcs[2].kind == Kind::VirtualVector {
                    self.consider(inst, storages, &mut budget);
                }
            }
        }
        self.move_factors(function, values, storages, budget);
        self.move_copies(function, storages);
        self.copy_for_readers(function, storages);
    }

    fn consider(&mut self, inst: &Inst, storages: &mut Storages, budget: &mut u32) {
        let (result, sum) = (inst.defs[0], inst.srcs[2]);
        let carriers = &self.carriers[sum.value as usize..][..sum.dwords.into()];
        let added = carriers.iter().filter(|&&carrier| storages.get(carrier) != Storage::Accumulator).count() as u32;
        if carriers.contains(&NONE) || added > *budget {
            return;
        }
        *budget -= added;
        carriers.iter().for_each(|&carrier| storages.set(Operand::new(sum.kind, carrier, 1), Storage::Accumulator));
        storages.set(result, Storage::Accumulator);
        result.registers().for_each(|register| self.carriers[register as usize] = register);
    }

    fn move_factors(&mut self, function: &Function, values: &Values, storages: &mut Storages, mut budget: u32) {
        let is_needed = &mut self.is_computed_with;
        refill(is_needed, function.known_zero.len(), false);
        let dwords = |operand: Operand| operand.value as usize..operand.registers().end as usize;
        let others =
            function.phi_sources.iter().map(|source| source.1).chain(function.results.iter().map(|it| it.value));
        others.filter(|source| source.is_virtual()).for_each(|source| is_needed[dwords(source)].fill(true));
        let mut outlives = vec![false; is_needed.len()];
        for inst in function.insts.iter().rev() {
            let def = inst.defs[0];
            let is_free = def.kind == Kind::VirtualVector && !is_needed[dwords(def)].contains(&true);
            let is_lasting = is_free && (values[def.value].global != NONE || outlives[def.value as usize]);
            let is_load = inst.op.has(Traits::LOADS) && !inst.op.has(Traits::ATOMIC | Traits::PARTIAL);
            if is_lasting && is_load && u32::from(def.dwords) <= budget {
                budget -= u32::from(def.dwords);
                storages.set(def, Storage::Accumulator);
            }
            function.for_each_use(inst, |source| match inst.op.unit() {
                Unit::Matrix if source != inst.srcs[2] && source != inst.srcs[3] => {}
                _ if is_free && is_copy(inst) => outlives[dwords(source)].fill(is_lasting),
                _ => is_needed[dwords(source)].fill(true),
            });
        }
    }

    /// A copy that is made only of moved values moves with them.
    fn move_copies(&self, function: &Function, storages: &mut Storages) {
        for inst in function.insts.iter().filter(|inst| is_copy(inst) && inst.defs[0].kind == Kind::VirtualVector) {
            let mut is_all_moved = true;
            for_each_piece(function, inst, |_, from| is_all_moved &= is_moved(storages, from));
            if is_all_moved {
                storages.set(inst.defs[0], Storage::Accumulator);
            }
        }
    }

    fn copy_for_readers(&mut self, function: &mut Function, storages: &mut Storages) {
        for number in 0..function.blocks.len() {
            for index in function.blocks[number].insts.clone() {
                let inst = function.insts[index as usize];
                for (slot, source) in inst.srcs.into_iter().enumerate().filter(|(_, it)| it.kind == Kind::VirtualVector)
                {
                    let wanted = match (inst.op.unit(), slot) {
                        (Unit::Pseudo, _) | (Unit::Matrix, 0 | 1) => continue,
                        (Unit::Matrix, 2) => storages.get(inst.defs[0].value),
                        (_, 1) if is_plain_store(&inst) => continue,
                        _ => Storage::Register,
                    };
                    if storages.get(source.value) != wanted {
                        let own = storages.new_register(function, Bank::Vector, source.dwords, wanted);
                        self.insertions.push(number as u32, index, copy(own, source));
                        function.insts[index as usize].srcs[slot] = Operand { view: source.view, ..own };
                    }
                }
            }
        }
        self.insertions.apply(function);
    }
}

fn is_moved(storages: &Storages, operand: Operand) -> bool {
    operand.is_virtual() && storages.get(operand.value) == Storage::Accumulator
}

fn is_plain_store(inst: &Inst) -> bool {
    inst.op.has(Traits::STORES) && !inst.op.has(Traits::ATOMIC | Traits::PAIRED)
}
