//! The peephole optimiser: machine IR to cheaper machine IR.
//!
//! It needs SSA form in which any ALU source may be any constant or scalar. It leaves no dead code, and instructions
//! that each have an encoding for any choice of registers, though some then need their lane mask in VCC. Operands say
//! through their views what they read; which encoding does that is decided after register allocation.
//!
//! There are four sweeps:
//! 1. Backwards: count uses, and drop dead code.
//! 2. Forwards: bring values into the forms that later folds look for, and note what is known about them.
//! 3. Backwards: replace each instruction that is still needed, knowing which of its bits are. A user is visited before
//!    what it reads, so the largest pattern wins, and what it makes dead is never visited.
//! 4. Forwards: make operands legal.
//!
//! A fold looks into other blocks only to take a view of a register, since a scalar that was right for a lane inside a
//! loop is not right for it afterwards.

mod bytes;
mod compare;
mod copies;
mod cost;
mod dpp;
mod draft;
mod encoding;
mod fields;
mod graph;
mod known;
mod lds_shuffle;
mod legalise;
mod log;
mod logic;
mod output;
pub mod rules;
mod signs;
mod sums;
mod views;

use std::mem;
use std::ops::Range;

use wavefold_isa::{Inst, Op, Operand, Target, Unit};
use wavefold_mir::Function;

pub use encoding::hardware_op;
pub use known::demanded_of_register;
pub use log::{Event, Fold, Refusal};
pub use signs::negation;

use fields::Fields;
use graph::{Graph, State, is_plain, split_constant};
use known::Shape;
use legalise::Legaliser;
use logic::Mapper;
use rules::Stage;

/// How many rules may rewrite one instruction in turn.
const ROUNDS: usize = 3;

#[derive(Default)]
pub struct Folder {
    graph: Option<Graph>,
    mapper: Mapper,
    fields: Fields,
    legaliser: Legaliser,
    /// The live instructions, the last one first.
    order: Vec<u32>,
}

impl Folder {
    pub fn run(&mut self, function: &mut Function, target: &Target) {
        self.run_with(function, target, None);
    }

    /// As `run`, and tells what it did and what it refused.
    pub fn run_logged(&mut self, function: &mut Function, target: &Target) -> Vec<Event> {
        self.run_with(function, target, Some(Vec::new())).unwrap_or_default()
    }

    fn run_with(&mut self, function: &mut Function, target: &Target, log: Option<Vec<Event>>) -> Option<Vec<Event>> {
        let mut graph = self.graph.take().unwrap_or_else(|| Graph::new(*target));
        if mem::replace(&mut graph.target, *target) != *target {
            graph.encodable.forget();
        }
        graph.log = log;
        mem::swap(&mut graph.function, function);
        graph.count_uses();
        self.sweep_forwards(&mut graph);
        self.sweep_backwards(&mut graph);
        self.legaliser.run(&mut graph, &self.order);
        mem::swap(&mut graph.function, function);
        self.graph.insert(graph).log.take()
    }

    fn sweep_forwards(&mut self, graph: &mut Graph) {
        self.mapper.reset(graph.states.len());
        self.fields.reset();
        for block in 0..graph.function.blocks.len() {
            let block = &graph.function.blocks[block];
            graph.block_start = block.insts.start;
            for index in block.insts.clone() {
                if !graph.state(index).intersects(State::DEAD | State::HAS_EFFECT) {
                    graph.visit(index, u32::MAX);
                    self.canonicalise(graph);
                }
            }
        }
    }

    #[inline]
    fn canonicalise(&mut self, graph: &mut Graph) {
        let info = graph.root_inst().op.info();
        match info.unit {
            Unit::Scalar | Unit::Vector | Unit::Transcendental if graph.is_replaceable() => {
                drop_carry(graph);
                if info.srcs[0].is_float() || graph.root_inst().op == Op::v_cndmask_b32 {
                    signs::fold(graph);
                }
                let _ = compare::fold(graph) || compare::fold_carry(graph) || rules::fold(graph, Stage::Early);
                self.mapper.survey(graph);
            }
            Unit::Lds => _ = lds_shuffle::fold(graph),
            _ => {}
        }
        known::annotate(graph, graph.root);
        self.fields.survey(graph);
    }

    fn sweep_backwards(&mut self, graph: &mut Graph) {
        self.order.clear();
        self.order.reserve(graph.states.len());
        for block in (0..graph.function.blocks.len()).rev() {
            let (start, mut insts) = (self.order.len() as u32, graph.function.blocks[block].insts.clone());
            graph.block_start = insts.start;
            let mut is_scc_live = graph::exit_reads_scc(graph.function.blocks[block].exit);
            while let Some(index) = self.next_backwards(graph, &mut insts) {
                graph.states[index as usize].set(State::SCC_LIVE, is_scc_live);
                if graph.state(index).contains(State::DEAD) {
                    continue;
                }
                if graph::is_needless(&graph.values, graph.inst(index), graph.state(index)) {
                    graph.release(index);
                    graph.bury_dying();
                    continue;
                }
                self.improve(graph, index);
                is_scc_live = graph::is_scc_live_before(graph.inst(index), is_scc_live);
                self.order.push(index);
            }
            graph.function.blocks[block].insts = start..self.order.len() as u32;
        }
    }

    /// New instructions come before the one that they were made for, and after the rest.
    #[inline]
    fn next_backwards(&mut self, graph: &mut Graph, insts: &mut Range<u32>) -> Option<u32> {
        if graph.pending.is_empty() {
            self.fields.release(graph, insts.clone().next_back());
        }
        graph.pending.pop().or_else(|| insts.next_back())
    }

    #[inline]
    fn improve(&mut self, graph: &mut Graph, index: u32) {
        let result = graph.inst(index).defs[0];
        let is_tracked = result.is_virtual() && result.dwords == 1 && !graph.state(index).contains(State::HAS_EFFECT);
        graph.visit(index, if is_tracked { graph.value(result).demanded } else { u32::MAX });
        if graph.is_replaceable() {
            if graph.state(index).contains(State::SIMPLE) {
                let _ = drop_mask(graph) || bytes::fold(graph) || self.mapper.fold(graph) || sums::fold(graph);
                output::fold(graph);
                (0..ROUNDS).take_while(|_| rules::fold(graph, Stage::Late)).count();
            }
            let has_shape = |source: &Operand| source.is_virtual() && graph.value(*source).shape != Shape::Other;
            if graph.root_inst().srcs[..3].iter().any(has_shape) {
                self.fields.fold(graph);
                views::fold(graph);
                dpp::fold(graph);
            }
        }
        known::demand_sources(graph);
        if is_tracked {
            graph.function.known_zero[result.value as usize] &= graph.demanded;
        }
    }
}

/// Gives an addition or subtraction whose carry nobody reads the one opcode that the rules know it by.
#[inline]
fn drop_carry(graph: &mut Graph) {
    let root = graph.root_inst();
    let op = match root.op {
        Op::s_add_u32 => Op::s_add_i32,
        Op::s_sub_u32 => Op::s_sub_i32,
        _ if root.defs[1].is_virtual() && graph.value(root.defs[1]).uses == 0 => {
            let Some(&(op, _)) = encoding::CARRY_FORMS.iter().find(|(_, with_carry)| *with_carry == root.op) else {
                return;
            };
            op
        }
        _ => return,
    };
    let inst = Inst { op, defs: [root.defs[0], Operand::NONE], ..*root };
    graph.rewrite("unused_carry", inst);
}

/// Drops an `and` that clears only bits that are zero already, or that nobody reads.
#[inline]
fn drop_mask(graph: &mut Graph) -> bool {
    let root = graph.root_inst();
    let masked = matches!(root.op, Op::v_and_b32 | Op::s_and_b32).then(|| split_constant(root)).flatten();
    match masked.filter(|&(source, mask)| is_plain(root) && graph.demanded & !mask & !graph.known_zero(source) == 0) {
        Some((source, _)) => graph.attempt_gaining(0, "needless_mask", |_| Ok(source)),
        None => false,
    }
}
