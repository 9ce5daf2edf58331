//! Finds the nodes that effects depend on, and drops the loop phis that never change.

use wavefold_ir::graph::refill;

use super::Analysis;
use crate::graph::{Binary, Graph, Op, Ref};
use crate::shape::Shape;

#[inline]
pub fn has_effect(graph: &Graph, node: Ref) -> bool {
    match graph[node].op {
        Op::Store | Op::Atomic | Op::Fence | Op::Call => true,
        Op::Load => graph.access(node).is_ordered(),
        Op::Special => graph.specials[graph[node].imm as usize].has_effect,
        _ => false,
    }
}

/// A loop phi whose value comes round unchanged is its first source.
#[inline(always)]
fn resolve(graph: &Graph, mut node: Ref) -> Ref {
    while graph[node].op == Op::Phi && graph.args(node).len() == 2 && graph[node].args[1] == node {
        node = graph[node].args[0];
    }
    node
}

impl Analysis {
    /// The count of a node with an effect includes that effect.
    pub(super) fn count_uses(&mut self, graph: &mut Graph) {
        refill(&mut self.uses, graph.nodes.len(), 0);
        for index in 0..graph.conditions.len() {
            if graph.conditions[index] != Ref::NONE {
                graph.conditions[index] = self.mark(graph, graph.conditions[index], Ref(0));
            }
        }
        for index in 0..graph.results.len() {
            graph.results[index] = self.mark(graph, graph.results[index], Ref(0));
        }
        self.work.clear();
        self.latch_values.clear();
        // Arguments come before their users, but for what a loop phi gets from its latch: that is followed at once.
        for swept in (0..graph.nodes.len() as u32).rev().map(Ref) {
            self.uses[swept.index()] += u32::from(has_effect(graph, swept));
            if self.is_live(swept) {
                self.mark_arguments(graph, swept, swept);
                while let Some(node) = self.work.pop() {
                    self.mark_arguments(graph, node, swept);
                }
            }
        }
    }

    #[inline(always)]
    fn mark_arguments(&mut self, graph: &mut Graph, node: Ref, swept: Ref) {
        let mut has_alias = false;
        for &written in graph.args(node).iter().filter(|&&arg| arg != Ref::NONE) {
            let arg = self.mark(graph, written, swept);
            has_alias |= arg != written;
            if arg > node {
                self.latch_values.push(arg);
            }
        }
        for index in 0..if has_alias { graph.args(node).len() } else { 0 } {
            let arg = graph.args(node)[index];
            graph.args_mut(node)[index] = if arg == Ref::NONE { arg } else { resolve(graph, arg) };
        }
    }

    #[inline(always)]
    fn mark(&mut self, graph: &Graph, node: Ref, swept: Ref) -> Ref {
        let node = resolve(graph, node);
        self.uses[node.index()] += 1;
        if node > swept && self.uses[node.index()] == 1 {
            self.work.push(node);
        }
        node
    }

    /// A counter's step goes last, if only its phi reads it. The counter then needs no second register.
    pub(super) fn order_nodes(&mut self, shape: &Shape, graph: &Graph) {
        let is_step = |node: &Ref| {
            let counter = graph[*node].args[0];
            graph[*node].op == Op::Binary(Binary::Add)
                && graph[*node].dwords == 1
                && graph[counter].op == Op::Phi
                && graph[counter].args[1] == *node
                && shape.block(graph[counter].block).innermost == shape.block(graph[*node].block).innermost
        };
        self.work.clear();
        self.work.extend(self.latch_values.iter().copied().filter(|node| self.uses[node.index()] == 1).filter(is_step));
        self.work.iter().for_each(|step| self.uses[step.index()] = 0);
        let live = graph.nodes.iter().zip(&self.uses).zip(0..).filter(|((_, uses), _)| **uses != 0);
        let steps = self.work.iter().map(|&step| (graph[step].block, step));
        self.order.group(shape.blocks.len(), live.map(|((node, _), index)| (node.block, Ref(index))).chain(steps));
        self.work.drain(..).for_each(|step| self.uses[step.index()] = 1);
    }
}
