//! Decides which values differ between lanes, and with that, where lanes have to wait for each other.
//!
//! The wave visits blocks in layout order. A divergent branch leaves lanes *waiting* at both of its targets, and the
//! wave goes to the earliest block at which lanes may wait. A uniform branch stays a branch, unless it would pass such
//! a block. Whatever meets at a block that lanes wait for can come from different predecessors, so its phis diverge.
//!
//! A value that is uniform inside a loop diverges outside it if lanes can leave in different iterations.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use wavefold_ir::graph::{NONE, refill};

use super::{Analysis, Entry, Flow};
use crate::Job;
use crate::emit::has_scalar_form;
use crate::graph::{BOOL, Facts, Graph, Op, Ref, Space};
use crate::shape::{Exit, Shape};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// In scalar registers. A boolean is all ones or zero.
    Scalar,
    /// The same in all active lanes, but made by the vector unit.
    Uniform,
    Divergent,
}

#[derive(Default)]
pub struct Buffers {
    waiting: BinaryHeap<Reverse<u32>>,
    is_waiting: Vec<bool>,
    is_divergent_loop: Vec<bool>,
    /// The earliest `Flow::divergent_loop_end`, up to which no value can have left such a loop.
    first_loop_end: u32,
}

impl Buffers {
    fn first_waiting(&self) -> u32 {
        self.waiting.peek().map_or(NONE, |first| first.0)
    }
}

impl Analysis {
    pub(super) fn find_divergence(&mut self, job: Job, shape: &Shape, graph: &Graph) {
        let direct = Flow {
            is_masked: false,
            entry: Entry::Direct,
            diverges: false,
            defers: [false; 2],
            skip: NONE,
            resume: NONE,
            saves_exec: false,
            divergent_loop_end: NONE,
        };
        refill(&mut self.flows, shape.blocks.len(), direct);
        refill(&mut self.classes, graph.nodes.len(), Class::Scalar);
        refill(&mut self.divergence.is_waiting, shape.blocks.len(), false);
        refill(&mut self.divergence.is_divergent_loop, shape.loops.len(), false);
        self.divergence.waiting.clear();
        self.divergence.first_loop_end = NONE;
        let (mut block, mut has_changed) = (0, false);
        while (block as usize) < shape.blocks.len() {
            self.enter(shape, block);
            for &node in self.order.get(block) {
                if self.class(node) != Class::Divergent {
                    self.classes[node.index()] = self.class(node).max(self.classify(job, graph, node));
                }
            }
            has_changed |= self.leave(shape, graph, block);
            let finished = shape.innermost(block).filter(|around| around.latch == block);
            has_changed |= finished.is_some_and(|around| self.raise_phis(graph, around.header, block));
            // Facts only rise. Going round an outermost loop as a whole keeps nests from multiplying the passes.
            block = match finished {
                Some(around) if around.parent == NONE && std::mem::take(&mut has_changed) => around.header,
                _ => block + 1,
            };
        }
    }

    fn wait_at(&mut self, block: u32) {
        self.flows[block as usize].is_masked = true;
        if !std::mem::replace(&mut self.divergence.is_waiting[block as usize], true) {
            self.divergence.waiting.push(Reverse(block));
        }
    }

    fn enter(&mut self, shape: &Shape, block: u32) {
        if self.divergence.first_waiting() == block {
            self.divergence.waiting.pop();
            self.divergence.is_waiting[block as usize] = false;
        }
        let mut end = NONE;
        if let Some(around) = shape.innermost(block) {
            let is_divergent = self.divergence.is_divergent_loop[shape.block(block).innermost as usize];
            end = if is_divergent { around.latch } else { self.flow(around.header - 1).divergent_loop_end };
            if is_divergent && around.header == block {
                self.wait_at(around.first_exit);
            }
        }
        self.divergence.first_loop_end = self.divergence.first_loop_end.min(end);
        let flow = &mut self.flows[block as usize];
        (flow.skip, flow.divergent_loop_end) = (self.divergence.first_waiting(), end);
    }

    /// Whether a loop turned out to be divergent.
    fn leave(&mut self, shape: &Shape, graph: &Graph, block: u32) -> bool {
        let exit = &shape.block(block).exit;
        let diverges = matches!(exit, Exit::Branch(..))
            && self.seen_from(graph, graph.conditions[block as usize], block) == Class::Divergent;
        let (first, mut changed, mut defers) = (self.divergence.first_waiting(), false, [false; 2]);
        for (&to, defers) in exit.successors().iter().zip(&mut defers).filter(|(to, _)| **to > block) {
            *defers = diverges || to > first;
            for left in shape.loops_around(block).take_while(|&index| to > shape.loops[index].latch) {
                let is_divergent = &mut self.divergence.is_divergent_loop[left];
                if !*is_divergent && (diverges || first <= shape.loops[left].latch) {
                    (*is_divergent, changed) = (true, true);
                }
                *defers |= *is_divergent;
            }
            if *defers {
                self.wait_at(to);
            }
        }
        let flow = &mut self.flows[block as usize];
        (flow.diverges, flow.defers, flow.resume) = (diverges, defers, self.divergence.first_waiting());
        changed
    }

    fn raise_phis(&mut self, graph: &Graph, header: u32, latch: u32) -> bool {
        let mut has_risen = false;
        for &phi in self.order.get(header).iter().filter(|&&node| graph[node].op == Op::Phi) {
            let class = self.seen_from(graph, graph[phi].args[1], latch);
            has_risen |= class > self.classes[phi.index()];
            self.classes[phi.index()] = class.max(self.classes[phi.index()]);
        }
        has_risen
    }

    #[inline]
    fn escapes(&self, graph: &Graph, node: Ref, user: u32) -> bool {
        user > self.divergence.first_loop_end && user > self.flow(graph[node].block).divergent_loop_end
    }

    #[inline]
    fn seen_from(&self, graph: &Graph, node: Ref, user: u32) -> Class {
        if self.escapes(graph, node, user) { Class::Divergent } else { self.class(node) }
    }

    #[inline]
    fn classify(&self, job: Job, graph: &Graph, node: Ref) -> Class {
        let (op, block) = (graph[node].op, graph[node].block);
        let args = graph.args(node).iter().filter(|&&arg| arg != Ref::NONE);
        let mut inherited = Class::Scalar;
        for &arg in args {
            inherited = inherited.max(self.seen_from(graph, arg, block));
        }
        match op {
            Op::Phi if self.flow(block).is_masked => Class::Divergent,
            Op::Input if graph.inputs[graph[node].imm as usize].0.is_vector() => Class::Divergent,
            Op::Scalarise if inherited == Class::Uniform => Class::Scalar,
            Op::Special if graph.specials[graph[node].imm as usize].has_scalar_result => Class::Scalar,
            Op::Load if matches!(graph.access(node).space, Space::Private | Space::Flat) => Class::Divergent,
            Op::Special | Op::Atomic | Op::Call => Class::Divergent,
            _ if op.reads_lane_number() => Class::Divergent,
            _ if inherited == Class::Scalar && !has_scalar_form(job.target, graph, node) => Class::Uniform,
            _ => inherited,
        }
    }

    /// Has uses outside a divergent loop read a copy that each lane made in its last iteration.
    pub(super) fn add_escapes(&mut self, shape: &Shape, graph: &mut Graph) -> bool {
        if !self.divergence.is_divergent_loop.contains(&true) {
            return false;
        }
        let before = graph.nodes.len();
        refill(&mut self.replacements, before, Ref::NONE);
        for node in (0..before as u32).map(Ref) {
            let may_be_outside = graph[node].block > self.divergence.first_loop_end || graph[node].op == Op::Phi;
            for index in 0..if may_be_outside && self.is_live(node) { graph.args(node).len() } else { 0 } {
                let user = match graph[node].op {
                    Op::Phi => shape.predecessors(graph[node].block)[index],
                    _ => graph[node].block,
                };
                graph.args_mut(node)[index] = self.escaped(graph, graph.args(node)[index], user);
            }
        }
        for block in 0..graph.conditions.len() {
            graph.conditions[block] = self.escaped(graph, graph.conditions[block], block as u32);
        }
        for index in 0..graph.results.len() {
            graph.results[index] = self.escaped(graph, graph.results[index], NONE - 1);
        }
        graph.nodes.len() > before
    }

    fn escaped(&mut self, graph: &mut Graph, node: Ref, user: u32) -> Ref {
        if node == Ref::NONE
            || !self.escapes(graph, node, user)
            || self.class(node) == Class::Divergent && graph[node].dwords != BOOL
        {
            return node;
        }
        if self.replacements[node.index()] == Ref::NONE {
            let copy = graph.push(Op::Escape, graph[node].dwords, &[node], 0, graph[node].block, Facts::unknown(true));
            for index in 0..u32::from(graph[node].dwords) {
                let part = graph.part(copy, index);
                graph.facts[part.index()] = graph.known(graph.part(node, index));
            }
            self.replacements[node.index()] = copy;
            self.uses.resize(graph.nodes.len(), 1);
            self.classes.resize(graph.nodes.len(), Class::Divergent);
        }
        self.replacements[node.index()]
    }
}
