//! The last step: writes out the live instructions, with every source in a place that its encoding can read.

use std::mem;

use wavefold_isa::{Feature, Inst, Kind, Operand, Type};
use wavefold_mir::{Function, Phi};

use crate::copies::Copies;
use crate::encoding::{self, Plan};
use crate::graph::{Graph, State};

#[derive(Default)]
pub struct Legaliser {
    output: Vec<Inst>,
    phis: Vec<Phi>,
    copies: Copies,
    /// For each register, the one that it is an alias of, or itself. Empty until there is an alias.
    names: Vec<u32>,
    /// The latest literals that comparisons had.
    compared: [u32; 4],
}

impl Legaliser {
    /// `order` lists the instructions backwards, and each block's `insts` is a run of it.
    pub fn run(&mut self, graph: &mut Graph, order: &[u32]) {
        self.output = mem::take(&mut graph.function.spare);
        self.names.clear();
        self.compared.fill(0);
        self.copies.start(&graph.function);
        for block in 0..graph.function.blocks.len() {
            self.copies.enter(&graph.function, block as u32);
            let (start, run) = (self.output.len() as u32, graph.function.blocks[block].insts.clone());
            for &index in order[run.start as usize..run.end as usize].iter().rev() {
                if graph.state(index).contains(State::ALIAS) {
                    self.alias(graph, index);
                } else {
                    self.write(graph, index);
                }
            }
            graph.function.blocks[block].insts = start..self.output.len() as u32;
        }
        graph.function.replace_insts(mem::take(&mut self.output));
        self.copies.finish(&mut graph.function);
        self.rename_lists(graph);
        self.drop_dead_phis(&mut graph.function);
    }

    fn drop_dead_phis(&mut self, function: &mut Function) {
        self.phis.clear();
        for block in &mut function.blocks {
            let start = self.phis.len() as u32;
            let phis = &function.phis[block.phis.start as usize..block.phis.end as usize];
            self.phis.extend(phis.iter().filter(|phi| !phi.def.is_none()).cloned());
            block.phis = start..self.phis.len() as u32;
        }
        mem::swap(&mut self.phis, &mut function.phis);
    }

    fn alias(&mut self, graph: &Graph, index: u32) {
        if self.names.is_empty() {
            self.names.extend(0..graph.values.len() as u32);
        }
        let Inst { defs: [def, _], srcs: [source, ..], .. } = *graph.inst(index);
        for (alias, register) in def.registers().zip(source.registers()) {
            self.names[alias as usize] = self.names[register as usize];
        }
    }

    #[inline]
    fn rename(&self, operand: &mut Operand) {
        if let Some(&name) = self.names.get(operand.value as usize).filter(|_| operand.is_virtual()) {
            operand.value = name;
        }
    }

    fn rename_lists(&self, graph: &mut Graph) {
        let function = &mut graph.function;
        let pinned = function.calls.iter_mut().flat_map(|call| &mut call.arguments).chain(&mut function.results);
        let phi_sources = function.phi_sources.iter_mut().map(|(_, source)| source);
        if !self.names.is_empty() {
            let operands = pinned.map(|pinned| &mut pinned.value).chain(phi_sources).chain(&mut function.lists);
            operands.for_each(|operand| self.rename(operand));
        }
    }

    #[inline]
    fn write(&mut self, graph: &mut Graph, index: u32) {
        let mut inst = *graph.inst(index);
        if !self.names.is_empty() {
            inst.srcs.iter_mut().for_each(|source| self.rename(source));
        }
        if encoding::needs_plan(&graph.target, &inst) {
            let plan = encoding::plan(&graph.target, &mut inst);
            if plan.to_vector | plan.to_scalar != 0 {
                self.carry_out(graph, &mut inst, plan);
            }
        }
        if inst.op.info().defs[0] == Type::Mask && !graph.target.has(Feature::LongLiteral) {
            self.share_literal(graph, &mut inst);
        }
        let op = encoding::hardware_op(&graph.target, inst.op);
        if op != inst.op {
            inst.op = op;
            inst.defs[1] = graph.function.new_register(Kind::VirtualScalar, graph.target.mask_dwords());
        }
        self.output.push(inst);
    }

    /// A comparison with a literal can write only VCC, and often needs a move after it. One that recurs gets a register.
    #[inline(never)]
    fn share_literal(&mut self, graph: &mut Graph, inst: &mut Inst) {
        let types = inst.op.info().srcs;
        let is_literal = |&slot: &usize| {
            matches!(types[slot], Type::B32 | Type::F32)
                && inst.srcs[slot].is_constant()
                && !inst.srcs[slot].is_inline(types[slot])
        };
        let Some(slot) = (0..2).find(is_literal) else { return };
        let literal = inst.srcs[slot];
        if self.compared.contains(&literal.value) {
            inst.srcs[slot] = self.copies.copy(&mut graph.function, literal, Kind::VirtualScalar, &mut self.output);
        } else {
            self.compared.rotate_right(1);
            self.compared[0] = literal.value;
        }
    }

    #[inline(never)]
    fn carry_out(&mut self, graph: &mut Graph, inst: &mut Inst, mut plan: Plan) {
        // A vector copy that is there anyway may make room for the others.
        let (sources, types) = (inst.srcs, &inst.op.info().srcs);
        for slot in (0..3).filter(|&slot| plan.to_vector != 0 && types[slot] != Type::Mask) {
            if let Some(copy) = self.copies.recall(inst.srcs[slot], Kind::VirtualVector, self.output.len()) {
                inst.srcs[slot] = copy;
            }
        }
        if inst.srcs != sources {
            if !encoding::needs_plan(&graph.target, inst) {
                return;
            }
            plan = encoding::plan(&graph.target, inst);
        }
        for slot in encoding::slots(plan.to_vector | plan.to_scalar) {
            let source = &mut inst.srcs[slot];
            let dwords = match inst.op.info().srcs[slot] {
                Type::Mask => graph.target.mask_dwords(),
                ty => ty.dwords().max(1),
            };
            for (slots, kind) in [(plan.to_vector, Kind::VirtualVector), (plan.to_scalar, Kind::VirtualScalar)] {
                if slots >> slot & 1 == 1 {
                    *source =
                        self.copies.copy(&mut graph.function, Operand { dwords, ..*source }, kind, &mut self.output);
                }
            }
        }
    }
}
