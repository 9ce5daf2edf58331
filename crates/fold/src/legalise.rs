//! The last step: writes out the live instructions, with every source in a place that its encoding can read.
//!
//! Constants and scalars that must be in other registers are copied there. A copy is shared by the instructions of one
//! block that follow closely enough, and a scalar constant that a loop needs is set before the loop.

use std::mem;

use wavefold_isa::{Inst, Kind, Op, Operand, Type};
use wavefold_mir::{Function, Phi};

use crate::draft::bare;
use crate::encoding::{self, Plan};
use crate::graph::{Graph, State};

/// A copy that has not been read for so many instructions is made again, which frees its register in between.
const SCALAR_REACH: usize = 400;
const VECTOR_REACH: usize = 60;
/// The most copies that are remembered.
const COPIES: usize = 16;

struct Copied {
    source: Operand,
    copy: Operand,
    last_read: usize,
}

#[derive(Default)]
pub struct Legaliser {
    output: Vec<Inst>,
    phis: Vec<Phi>,
    copies: Vec<Copied>,
    /// For each register, the one that it is an alias of, or itself. Empty until there is an alias.
    names: Vec<u32>,
}

impl Legaliser {
    /// `order` lists the instructions backwards, and each block's `insts` is a run of it.
    pub fn run(&mut self, graph: &mut Graph, order: &[u32]) {
        self.output.clear();
        self.names.clear();
        for block in 0..graph.function.blocks.len() {
            self.copies.clear();
            let (start, run) = (self.output.len() as u32, graph.function.blocks[block].insts.clone());
            for &index in order[run.start as usize..run.end as usize].iter().rev() {
                if graph.state(index).contains(State::ALIAS) {
                    self.alias(graph, index);
                } else {
                    self.write(graph, *graph.inst(index));
                }
            }
            graph.function.blocks[block].insts = start..self.output.len() as u32;
        }
        mem::swap(&mut self.output, &mut graph.function.insts);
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
    fn write(&mut self, graph: &mut Graph, mut inst: Inst) {
        if !self.names.is_empty() {
            inst.srcs.iter_mut().for_each(|source| self.rename(source));
        }
        if let Some(plan) = encoding::plan(&graph.target, &inst) {
            inst = self.carry_out(graph, plan);
        }
        let op = encoding::hardware_op(&graph.target, inst.op);
        if op != inst.op {
            inst.op = op;
            inst.defs[1] = graph.function.new_register(Kind::VirtualScalar, graph.target.mask_dwords());
        }
        self.output.push(inst);
    }

    fn carry_out(&mut self, graph: &mut Graph, mut plan: Plan) -> Inst {
        if plan.to_vector | plan.to_scalar == 0 {
            return plan.inst;
        }
        // A vector copy that is there anyway may make room for the others.
        let mut inst = plan.inst;
        for slot in (0..3).filter(|&slot| plan.to_vector != 0 && plan.inst.op.info().srcs[slot] != Type::Mask) {
            if let Some(copy) = self.recall(inst.srcs[slot], Kind::VirtualVector) {
                inst.srcs[slot] = copy;
            }
        }
        if inst.srcs != plan.inst.srcs {
            let Some(lighter) = encoding::plan(&graph.target, &inst) else { return inst };
            plan = lighter;
        }
        for (slot, source) in plan.inst.srcs.iter_mut().enumerate() {
            let dwords = match plan.inst.op.info().srcs[slot] {
                Type::Mask => graph.target.mask_dwords(),
                ty => ty.dwords().max(1),
            };
            for (slots, kind) in [(plan.to_vector, Kind::VirtualVector), (plan.to_scalar, Kind::VirtualScalar)] {
                if slots >> slot & 1 == 1 {
                    *source = self.copy(graph, Operand { dwords, ..*source }, kind);
                }
            }
        }
        plan.inst
    }

    /// A copy of `source` that is still near, with the view of `source`.
    fn recall(&mut self, source: Operand, kind: Kind) -> Option<Operand> {
        let (now, reach) = (self.output.len(), if kind == Kind::VirtualVector { VECTOR_REACH } else { SCALAR_REACH });
        let is_wanted = |copied: &&mut Copied| {
            copied.source == bare(source) && copied.copy.kind == kind && now - copied.last_read <= reach
        };
        let copied = self.copies.iter_mut().find(is_wanted)?;
        copied.last_read = now;
        Some(Operand { view: source.view, ..copied.copy })
    }

    fn copy(&mut self, graph: &mut Graph, source: Operand, kind: Kind) -> Operand {
        if let Some(copy) = self.recall(source, kind) {
            return copy;
        }
        let copy = graph.function.new_register(kind, source.dwords);
        self.output.push(Inst::new(Op::p_copy, &[copy], &[bare(source)]));
        // A physical register may change.
        if source.kind != Kind::Sgpr {
            let copied = Copied { source: bare(source), copy, last_read: self.output.len() };
            let is_full = self.copies.len() == COPIES;
            match self.copies.iter_mut().filter(|_| is_full).min_by_key(|copied| copied.last_read) {
                Some(oldest) => *oldest = copied,
                None => self.copies.push(copied),
            }
        }
        Operand { view: source.view, ..copy }
    }
}
