//! Turns `alloca`s into SSA values.
//!
//! `slots` finds the allocas whose address goes only into loads and stores, and cuts them into variables. This file
//! places the variables' phis at iterated dominance frontiers, and follows their values down the dominator tree.
//! `access` writes the arithmetic for accesses that do not match one variable. Leaves copies and dead code for `clean`.

mod access;
mod slots;

use wavefold_ir::graph::{Lists, NONE};
use wavefold_ir::{Function, Inst, Op, Value};

use crate::Context;
use crate::edit::{Edit, Writer};
use crate::flow::Flow;
use slots::Slots;

/// Frontiers and phis can grow with the square of the nesting. Past this much work, the variables stay in memory.
const STEPS: usize = 1 << 20;
const STEPS_PER_INSTRUCTION: usize = 32;

/// What becomes of a small array whose indices are known only at run time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arrays {
    /// It stays in memory, since unrolling may yet make the indices constant.
    Keep,
    MakeVectors,
}

#[derive(Default)]
pub(crate) struct Promoter {
    slots: Slots,
    frontiers: Lists,
    /// For each variable, the blocks that write it.
    writers: Lists,
    /// For each block, its new phis: the variable and the value.
    phis: Lists<(u32, u32)>,
    steps_left: usize,
    state: State,
}

/// The value of each variable at a point of the walk down the dominator tree.
#[derive(Default)]
struct State {
    values: Vec<Value>,
    /// Each write's variable and the value that it hid.
    undo: Vec<(u32, Value)>,
    /// The blocks above this point, each with the length of `undo` at its start.
    path: Vec<(u32, usize)>,
}

impl State {
    fn write(&mut self, variable: u32, value: Value) {
        self.undo.push((variable, std::mem::replace(&mut self.values[variable as usize], value)));
    }

    fn enter(&mut self, block: u32, parent: u32) {
        while let Some((_, len)) = self.path.pop_if(|(above, _)| *above != parent) {
            self.undo.drain(len..).rev().for_each(|(variable, value)| self.values[variable as usize] = value);
        }
        self.path.push((block, self.undo.len()));
    }
}

impl Promoter {
    pub fn has_work(&mut self, function: &Function, context: Context, flow: &Flow) -> bool {
        self.slots.find(function, context.module, flow, Arrays::MakeVectors)
    }

    /// Whether anything was promoted.
    pub fn run(&mut self, function: &mut Function, context: Context, flow: &Flow, arrays: Arrays) -> bool {
        if !self.slots.find(function, context.module, flow, arrays) {
            return false;
        }
        self.state.undo.clear();
        self.state.path.clear();
        self.state.values.clear();
        self.state.values.extend(self.slots.variables.iter().map(|variable| match variable.is_word {
            // Parts are merged into a word with masks, which must not meet an undefined value.
            true => function.add_constant(variable.ty, 0),
            false => function.add_undef(variable.ty),
        }));
        self.steps_left = STEPS + STEPS_PER_INSTRUCTION * function.insts.len();
        let is_placed = self.find_frontiers(flow).and_then(|()| self.place_phis(function, flow)).is_some();
        if is_placed {
            self.rename(&mut Writer::new(function), flow);
        }
        is_placed
    }

    fn find_frontiers(&mut self, flow: &Flow) -> Option<()> {
        let mut pairs = Vec::new();
        let mut last_join = vec![NONE; flow.graph.nodes()];
        for &join in flow.dominators.order() {
            for &(mut block) in flow.graph.predecessors(join).iter().filter(|&&from| flow.dominators.is_reachable(from))
            {
                while block != flow.dominators.parent(join) && last_join[block as usize] != join {
                    last_join[block as usize] = join;
                    self.steps_left = self.steps_left.checked_sub(1)?;
                    pairs.push((block, join));
                    block = flow.dominators.parent(block);
                }
            }
        }
        self.frontiers.group(flow.graph.nodes(), pairs.into_iter());
        Some(())
    }

    fn place_phis(&mut self, function: &mut Function, flow: &Flow) -> Option<()> {
        let writes = self.slots.accesses.iter().filter(|access| access.is_write);
        let writes = writes.flat_map(|access| access.variables.clone().map(|variable| (variable, access.block)));
        self.writers.group(self.slots.variables.len(), writes);
        let (mut phis, mut work) = (Vec::new(), Vec::<u32>::new());
        // For each block, the last variable that got a phi there, and the last whose frontier was searched from it.
        let mut marks = vec![(NONE, NONE); flow.graph.nodes()];
        for (number, variable) in (0..).zip(&self.slots.variables) {
            work.extend(self.writers.get(number));
            while let Some(block) = work.pop() {
                if std::mem::replace(&mut marks[block as usize].1, number) == number {
                    continue;
                }
                for &join in self.frontiers.get(block) {
                    self.steps_left = self.steps_left.checked_sub(1)?;
                    let is_live = variable.scope == NONE
                        || variable.scope != join && flow.dominators.dominates(variable.scope, join);
                    if is_live && std::mem::replace(&mut marks[join as usize].0, number) != number {
                        self.steps_left = self.steps_left.checked_sub(flow.graph.predecessors(join).len())?;
                        // The list starts empty, with room for each edge.
                        let args =
                            function.add_list(0, std::iter::repeat_n(0, 2 * flow.graph.predecessors(join).len()));
                        let position = function.positions[function.last_in(join).0 as usize];
                        phis.push((
                            join,
                            (number, function.add(Inst::new(Op::Phi, variable.ty, [0, args[1], 0]), position).0),
                        ));
                        work.push(join);
                    }
                }
            }
        }
        self.phis.group(flow.graph.nodes(), phis.into_iter());
        Some(())
    }

    fn rename(&mut self, writer: &mut Writer, flow: &Flow) {
        let mut accesses = self.slots.accesses.iter().peekable();
        for &block in flow.dominators.preorder() {
            self.state.enter(block, flow.dominators.parent(block));
            let old = writer.open(block);
            for &(variable, phi) in self.phis.get(block) {
                writer.place(Value(phi));
                self.state.write(variable, Value(phi));
            }
            for index in old {
                let (value, inst) = writer.visit(index);
                let mut loaded = None;
                while let Some(access) = accesses.next_if(|access| access.inst == value) {
                    let mut site = access::Site { writer, state: &mut self.state, slots: &self.slots, access };
                    loaded = Some(site.rewrite(&inst, loaded));
                }
                match loaded {
                    Some(_) if inst.op == Op::Store => writer.function.erase(value),
                    Some(result) => writer.function.replace(value, result),
                    None => {}
                }
                writer.place(value);
            }
            for &to in flow.graph.successors(block) {
                for &(variable, phi) in self.phis.get(to) {
                    let [_, start, len] = writer.function[Value(phi)].args;
                    let pair = [block, self.state.values[variable as usize].0];
                    writer.function.pool[(start + len) as usize..][..2].copy_from_slice(&pair);
                    writer.function[Value(phi)].args[2] += 2;
                }
            }
        }
    }
}
