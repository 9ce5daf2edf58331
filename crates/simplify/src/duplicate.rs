//! Gives some of a small block's predecessors a copy of it. That rotates a loop, when the block is the header and the
//! copy serves the entry; and it threads a branch, when those predecessors decide where the block goes.
//!
//! The values that such a block defines for others are first put in allocas, so the caller must promote them again.
//! Needs a clean function.

use rustc_hash::FxHashMap;
use wavefold_ir::graph::{Lists, NONE, refill};
use wavefold_ir::{BlockId, Function, Inst, Kind, Op, Type, Value, space};

use crate::Context;
use crate::edit::{self, Edit, Writer, jump};
use crate::flow::{Flow, only};

/// The most instructions, phis aside, in a header that is copied.
const HEADER_SIZE: usize = 16;
/// The most edges into or out of a block that is copied.
const EDGES: usize = 16;

#[derive(Default)]
pub(crate) struct Duplicator {
    /// Each block to copy, with the predecessors that get the copy.
    plans: Vec<(u32, Vec<u32>)>,
    /// For each value that a planned block defines, that block; else `NONE`.
    homes: Vec<u32>,
    /// For each of those that is used elsewhere, its alloca.
    slots: Vec<u32>,
    uses: Vec<u32>,
}

fn has_few_edges(flow: &Flow, block: u32) -> bool {
    flow.graph.predecessors(block).len() <= EDGES && flow.graph.successors(block).len() <= EDGES
}

impl Duplicator {
    /// Moves the test of each loop that has it only at its top to its bottom. Tells whether there was one.
    pub fn rotate_loops(&mut self, function: &mut Function, context: Context, flow: &mut Flow) -> bool {
        self.plans.clear();
        let mut edges = Vec::new();
        for (index, found) in (0..).zip(flow.loops.all()) {
            let header = BlockId(found.header);
            let [body @ .., last] = &function.block(header)[function.phis(header).len()..] else { continue };
            let can_be_copied =
                |&value: &Value| context.is_removable(&function[value]) && function[value].op != Op::Alloca;
            if function[*last].op == Op::Branch
                && let Some(exit) = only(flow.exits_from(index, found.header))
                && flow.header_edges(index, true).all(|latch| flow.exits_from(index, latch).next().is_none())
                && has_few_edges(flow, found.header)
                && body.len() <= HEADER_SIZE
                && body.iter().all(can_be_copied)
            {
                edges.push((
                    found.header,
                    function[*last].args[1 + usize::from(function[*last].args[1] == exit)],
                    flow.latch(index),
                ));
            }
        }
        if edges.is_empty() {
            return false;
        }
        self.count_uses(function);
        edges.iter().for_each(|&(header, body, latch)| self.start_body(function, header, body, latch));
        flow.compute(function);
        // Later headers come first, so none has gained a predecessor by its turn.
        let entries = |header| flow.header_edges(flow.loops.innermost(header), false).collect();
        self.plans.extend(edges.iter().map(|&(header, ..)| (header, entries(header))));
        self.carry_out(function)
    }

    fn count_uses(&mut self, function: &Function) {
        refill(&mut self.uses, function.insts.len(), 0);
        for &value in &function.layout {
            function.for_each_operand(&function[value], |operand| self.uses[operand.0 as usize] += 1);
        }
    }

    /// Adds the block that will be the loop's header, since `body` may head an inner loop. What the old header computes
    /// only for the next iteration goes there too, or it would need a phi of its own.
    fn start_body(&self, function: &mut Function, header: u32, body: u32, latch: Option<u32>) {
        let phis = function.phis(BlockId(header)).iter();
        let mut sunk: Vec<Value> = phis.filter_map(|&phi| function.value_from(phi, latch?)).collect();
        sunk.retain(|&value| function[value].op.is_pure() && self.uses.get(value.0 as usize) == Some(&1));
        let start = function.add_block();
        function.redirect(header, body, start);
        function.map_phi_blocks(body, |from| if from == header { start } else { from });
        let (sunk, kept): (Vec<Value>, Vec<Value>) =
            function.block(BlockId(header)).iter().partition(|value| sunk.contains(value));
        let mut writer = Writer::new(function);
        writer.open(header);
        kept.into_iter().for_each(|value| writer.place(value));
        writer.open(start);
        sunk.into_iter().for_each(|value| writer.place(value));
        writer.emit(jump(body));
    }

    /// Finds the blocks that only branch on a phi of constants, as front ends leave them after a scope's clean-up, and
    /// gives each constant its own copy. Tells whether there was one.
    pub fn thread_branches(&mut self, function: &mut Function, flow: &Flow) -> bool {
        self.plans.clear();
        let mut is_planned = vec![false; function.blocks.len()];
        for &block in flow.dominators.order() {
            let (phis, last) = (function.phis(BlockId(block)), function.terminator(BlockId(block)));
            if !matches!(last.op, Op::Branch | Op::Switch)
                || phis.len() + 1 != function.span(block).len()
                || !phis.contains(&last.value(0))
                || flow.loops.is_header(block)
                || !has_few_edges(flow, block)
                || flow.graph.predecessors(block).iter().any(|&from| is_planned[from as usize])
            {
                continue;
            }
            let edges = function
                .incoming(&function[last.value(0)])
                .map(|(from, value)| Some((function.constant(value)?, from.0)));
            let Some(mut edges) = edges.collect::<Option<Vec<_>>>() else { continue };
            edges.sort_unstable();
            for group in edges.chunk_by(|left, right| left.0 == right.0).skip(1) {
                self.plans.push((block, group.iter().map(|&(_, from)| from).collect()));
            }
            is_planned[block as usize] = true;
        }
        self.carry_out(function)
    }

    fn carry_out(&mut self, function: &mut Function) -> bool {
        if self.plans.is_empty() {
            return false;
        }
        self.demote(function);
        self.plans.iter().for_each(|(block, served)| copy_block(function, *block, served));
        true
    }

    /// Makes the planned blocks store their values, and all other blocks load them.
    fn demote(&mut self, function: &mut Function) {
        refill(&mut self.homes, function.insts.len(), NONE);
        refill(&mut self.slots, function.insts.len(), NONE);
        let mut allocas = Vec::new();
        for &(block, _) in &self.plans {
            for index in function.span(block) {
                let value = function.layout[index];
                if function[value].ty != Type::VOID
                    && std::mem::replace(&mut self.homes[value.0 as usize], block) == NONE
                {
                    // The size only has to be enough.
                    let size = if function[value].ty.kind == Kind::Aggregate {
                        u32::MAX
                    } else {
                        function[value].ty.stored_bytes()
                    };
                    allocas.push(
                        function
                            .add(Inst::new(Op::Alloca, Type::pointer(space::PRIVATE), [size, 0, 0]), function.position),
                    );
                    self.slots[value.0 as usize] = function.insts.len() as u32 - 1;
                }
            }
        }
        let mut writer = Writer::new(function);
        let phi_uses = self.load_for_phis(writer.function);
        for block in 0..writer.function.blocks.len() as u32 {
            let old = writer.open(block);
            allocas.drain(..).for_each(|alloca| writer.place(alloca));
            for index in old.clone() {
                let (value, inst) = writer.visit(index);
                if inst.op.is_terminator() {
                    phi_uses.get(block).iter().for_each(|&load| writer.place(Value(load)));
                    for defined in old.clone().map(|index| writer.function.layout[index]).collect::<Vec<_>>() {
                        if self.homes[defined.0 as usize] == block {
                            writer.emit(edit::store(Value(self.slots[defined.0 as usize]), defined, 1));
                        }
                    }
                }
                if inst.op != Op::Phi {
                    self.load_operands(&mut writer, value);
                }
                writer.place(value);
            }
        }
    }

    fn load_if_foreign(&self, function: &Function, value: Value, block: u32) -> Option<Inst> {
        let is_foreign = self.homes.get(value.0 as usize).is_some_and(|&home| home != NONE && home != block);
        is_foreign.then(|| edit::load(function[value].ty, Value(self.slots[value.0 as usize]), 1))
    }

    /// Gives, for each block, the loads that must end it.
    fn load_for_phis(&self, function: &mut Function) -> Lists {
        let mut loads = Vec::new();
        for block in 0..function.blocks.len() as u32 {
            for index in function.span(block).take(function.phis(BlockId(block)).len()) {
                let [_, start, len] = function[function.layout[index]].args.map(|arg| arg as usize);
                for pair in (start..start + len).step_by(2) {
                    let from = function.pool[pair];
                    if let Some(load) = self.load_if_foreign(function, Value(function.pool[pair + 1]), from) {
                        function.pool[pair + 1] = function.add(load, function.position).0;
                        loads.push((from, function.pool[pair + 1]));
                    }
                }
            }
        }
        let mut lists = Lists::default();
        lists.group(function.blocks.len(), loads.into_iter());
        lists
    }

    fn load_operands(&self, writer: &mut Writer, value: Value) {
        let mut loads = Vec::new();
        writer.function.for_each_operand(&writer.function[value], |operand| {
            loads.extend(self.load_if_foreign(writer.function, operand, writer.block()).map(|load| (operand, load)));
        });
        for (operand, load) in loads {
            let loaded = writer.emit(load);
            writer.function.map_operands(value, |other| if other == operand { loaded } else { other });
        }
    }
}

/// Gives the `served` predecessors a copy of a block whose values only it and its successors' phis use.
fn copy_block(function: &mut Function, block: u32, served: &[u32]) {
    let copy = function.add_block();
    let mut copies = FxHashMap::default();
    let mut writer = Writer::new(function);
    writer.open(copy);
    for index in writer.function.span(block) {
        let value = writer.function.layout[index];
        let twin = writer.function.add_clone(value);
        if writer.function[value].op == Op::Phi {
            writer.function.filter_phi(twin, |_, from, value| served.contains(&from).then_some(value));
            writer.function.filter_phi(value, |_, from, value| (!served.contains(&from)).then_some(value));
        } else {
            writer.function.map_operands(twin, |operand| copies.get(&operand).copied().unwrap_or(operand));
        }
        copies.insert(value, twin);
        writer.place(twin);
    }
    served.iter().for_each(|&from| function.redirect(from, block, copy));
    for to in function.successors(BlockId(block)).collect::<Vec<_>>() {
        for phi in function.phis(to).to_vec() {
            let Some(value) = function.value_from(phi, block) else { continue };
            let list = [function.list(&function[phi]), &[copy, copies.get(&value).unwrap_or(&value).0]].concat();
            function[phi].args = function.add_list(0, list);
        }
    }
}
