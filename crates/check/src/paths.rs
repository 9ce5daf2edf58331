//! Checks waits and hazards on the worst path to each instruction.
//!
//! States flow into a callee and back out of it. Every return is taken to lead to every place that a call returns to.

use std::collections::HashSet;

use wavefold_hazard::{Clause, Counts, Flow, Model, Roles, Span, State, Step, Traffic};
use wavefold_isa::{Op, Unit};

use crate::program::{Node, Program, Transfer};
use crate::{Fault, order};

/// LLVM looks this many instructions back for the conflicts of a clause, so its code has some that are further apart.
const LLVM_CLAUSE_WINDOW: usize = 5;

/// Takes the number of a node, its fault, and the number of its producer.
pub type Report<'a> = dyn FnMut(usize, Fault, Option<usize>) + 'a;

/// The flow's blocks are numbered as their first nodes are. Two more follow, with no instructions.
pub struct Checker {
    model: Model,
    flow: Flow,
    state: State,
    starts_block: Vec<bool>,
    return_addresses: Vec<u64>,
}

impl Checker {
    pub fn new(program: &Program) -> Self {
        let mut starts = [&program.entries[..], &program.guessed_callees].concat();
        let mut return_addresses = Vec::new();
        for (number, node) in program.nodes.iter().enumerate() {
            if let Transfer::Branch(to) | Transfer::Jump(to) | Transfer::Call(Some(to)) = node.transfer {
                starts.push(to);
            }
            if let Transfer::Call(_) = node.transfer {
                return_addresses.push(node.end);
            }
            // A branch may lead into the middle of an instruction.
            if program.nodes.get(number + 1).is_some_and(|next| next.address < node.end) {
                starts.push(node.end);
            }
        }
        let mut starts_block = vec![false; program.nodes.len()];
        for node in starts.iter().chain(&return_addresses).filter_map(|&address| program.node_at(address)) {
            starts_block[node] = true;
        }
        let model = Model::new(&program.target);
        Self { model, flow: Flow::default(), state: State::default(), starts_block, return_addresses }
    }

    /// Reports each fault once, at the first instruction that it harms.
    pub fn run(&mut self, program: &Program, report: &mut Report) {
        self.flow.reset(program.nodes.len() + 2);
        self.state.clear();
        program.entries.iter().for_each(|&entry| reach(&mut self.flow, program, entry, &self.state));
        while let Some(block) = self.flow.next(&mut self.state) {
            match [&self.return_addresses, &program.guessed_callees].get(block.wrapping_sub(program.nodes.len())) {
                Some(addresses) => addresses.iter().for_each(|&to| reach(&mut self.flow, program, to, &self.state)),
                None => self.walk(program, block, None),
            }
        }
        let mut seen = HashSet::new();
        let mut report_once = |node, fault: Fault, producer: Option<usize>| {
            if seen.insert((producer.unwrap_or(node), std::mem::discriminant(&fault), fault.is_warning())) {
                report(node, fault, producer);
            }
        };
        for block in 0..program.nodes.len() {
            if self.starts_block[block] && self.flow.enter(block, &mut self.state) {
                self.walk(program, block, Some(&mut report_once));
            }
        }
        if program.target.xnack().may_be_on() {
            self.check_clauses(program, report);
        }
    }

    fn walk(&mut self, program: &Program, block: usize, mut report: Option<&mut Report>) {
        let (returns, unknown_callee) = (program.nodes.len(), program.nodes.len() + 1);
        for (number, node) in program.nodes.iter().enumerate().skip(block) {
            self.advance(program, number, node, report.as_deref_mut());
            match node.transfer {
                Transfer::Branch(to) | Transfer::Jump(to) | Transfer::Call(Some(to)) => {
                    reach(&mut self.flow, program, to, &self.state)
                }
                Transfer::Call(None) => {
                    self.flow.reach(unknown_callee, &self.state);
                    self.state.forget(&self.model);
                }
                Transfer::Return => self.flow.reach(returns, &self.state),
                Transfer::None | Transfer::End => {}
            }
            if !matches!(node.transfer, Transfer::None | Transfer::Branch(_) | Transfer::Call(None)) {
                return;
            }
            if program
                .nodes
                .get(number + 1)
                .is_none_or(|next| next.address != node.end || self.starts_block[number + 1])
            {
                return reach(&mut self.flow, program, node.end, &self.state);
            }
        }
    }

    fn advance(&mut self, program: &Program, number: usize, node: &Node, report: Option<&mut Report>) {
        // A mutant has a pseudo-instruction in the place of what it lacks.
        if node.inst.op.unit() == Unit::Pseudo {
            return;
        }
        let (first, second) = (self.model.step(&node.inst), node.second.as_ref().map(|inst| self.model.step(inst)));
        if let Some(report) = report {
            std::iter::once(&first).chain(&second).for_each(|step| self.test(program, number, step, report));
        }
        match &second {
            Some(second) => self.state.advance_pair(&self.model, &first, second, number as u32),
            None => self.state.advance(&self.model, &first, number as u32),
        }
        if order::must_lead(&program.target, &first) {
            self.state.watch(&first);
        }
    }

    fn test(&self, program: &Program, number: usize, step: &Step, report: &mut Report) {
        let text = |counts| {
            let waits = self.model.wait_instructions(counts).map(|inst| inst.display(&program.target).to_string());
            waits.collect::<Vec<_>>().join("; ")
        };
        self.state.awaited(&self.model, step, |load| {
            let mut counts = Counts::ANY;
            counts.require(load.counter, load.count);
            report(
                number,
                Fault::MissingWait { registers: load.registers, wait: text(counts), is_overtaken: load.is_overtaken },
                Some(load.producer as usize),
            );
        });
        let undrained = |role, kinds| {
            let counts =
                if step.roles.contains(role) { self.state.counts_to_drain(&self.model, kinds) } else { Counts::ANY };
            (counts != Counts::ANY).then(|| text(counts))
        };
        if let Some(wait) = undrained(Roles::DRAINING_BARRIER, Traffic::all()) {
            report(number, Fault::BusyBarrier { wait }, None);
        } else if let Some(wait) = undrained(Roles::BARRIER, Traffic::LDS_STORES) {
            report(number, Fault::UnfencedBarrier { wait }, None);
        }
        if let Some(wait) = undrained(Roles::VECTOR_MEMORY, Traffic::WATCHED)
            && order::must_follow(&program.target, step)
        {
            report(number, Fault::Overtaking { wait }, None);
        }
        let follows_no_op = number.checked_sub(1).is_some_and(|before| program.nodes[before].inst.op == Op::s_nop);
        if self.model.register_release().is_some_and(|[_, message]| message == *step.inst) && !follows_no_op {
            report(number, Fault::AbruptRelease, None);
        }
        self.state.hazards(&self.model, step, |hazard| {
            let producer =
                hazard.producer.map(|node| node as usize).or_else(|| last_writer(program, number, hazard.registers));
            report(number, Fault::Hazard(hazard), producer);
        });
    }

    fn check_clauses(&mut self, program: &Program, report: &mut Report) {
        let (mut clause, mut end) = (Clause::default(), 0);
        for (number, node) in program.nodes.iter().enumerate() {
            if std::mem::replace(&mut end, node.end) != node.address {
                clause.end();
            }
            if node.inst.op.unit() != Unit::Pseudo
                && let Some(replay) = clause.advance(&self.model.step(&node.inst), number as u32)
            {
                let is_distant = number - replay.other as usize > LLVM_CLAUSE_WINDOW;
                if !is_distant {
                    clause.restart(&self.model.step(&node.inst), number as u32);
                }
                report(number, Fault::Replay { registers: replay.registers, is_distant }, Some(replay.other as usize));
            }
        }
    }
}

fn reach(flow: &mut Flow, program: &Program, address: u64, state: &State) {
    if let Some(block) = program.node_at(address) {
        flow.reach(block, state);
    }
}

/// The nearest instruction before `reader` in the layout that writes one of `registers`, if it is near.
fn last_writer(program: &Program, reader: usize, registers: Span) -> Option<usize> {
    const NEAR: usize = 1000;
    let writes =
        |node: &usize| program.nodes[*node].inst.defs.iter().any(|&result| Span::of(result).overlaps(registers));
    (reader.saturating_sub(NEAR)..reader).rfind(writes)
}
