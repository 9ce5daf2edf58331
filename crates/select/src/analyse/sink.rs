//! Moves a pure node down to the one block that uses it. It then runs only when it is needed, and the wait for a load
//! that it reads comes later. A load from LDS moves too, if it passes no effect: it is quick, and its registers are not.

use wavefold_ir::graph::{NONE, refill};

use super::Analysis;
use super::liveness::has_effect;
use crate::graph::{Graph, Op, Ref, Space};
use crate::shape::Shape;

/// Users in several blocks, or a phi.
const SCATTERED: u32 = NONE - 1;
/// A node that leaves two values live in place of one adds to the pressure on registers. A block takes only so many.
const MOST_ADDED_VALUES: u32 = 32;

impl Analysis {
    pub(super) fn sink(&mut self, shape: &Shape, graph: &mut Graph) {
        if shape.blocks.len() == 1 {
            return;
        }
        refill(&mut self.user_blocks, graph.nodes.len(), NONE);
        refill(&mut self.added_values, shape.blocks.len(), 0);
        let note = |user_blocks: &mut [u32], node: Ref, block: u32| {
            let known = &mut user_blocks[node.index()];
            *known = if *known == NONE || *known == block { block } else { SCATTERED };
        };
        for (&condition, block) in graph.conditions.iter().zip(0..).filter(|&(&condition, _)| condition != Ref::NONE) {
            note(&mut self.user_blocks, condition, block);
        }
        for &root in graph.results.iter().chain(&self.latch_values) {
            note(&mut self.user_blocks, root, SCATTERED);
        }
        let mut next_effect = NONE;
        for node in (0..graph.nodes.len() as u32).rev().map(Ref).filter(|node| self.uses[node.index()] != 0) {
            let (from, to, op) = (graph[node].block, self.user_blocks[node.index()], graph[node].op);
            let is_movable = matches!(
                op,
                Op::Binary(_)
                    | Op::Funnel
                    | Op::Permute
                    | Op::SignExtend
                    | Op::Select
                    | Op::Compare(_)
                    | Op::MulAddWide { .. }
                    | Op::Pure(_)
                    | Op::Tuple
            ) || op == Op::Load && graph.access(node).space == Space::Local && to <= next_effect;
            let is_movable = is_movable && !has_effect(graph, node);
            if has_effect(graph, node) {
                next_effect = from;
            }
            if is_movable && to < SCATTERED && to != from && shape.block(to).innermost == shape.block(from).innermost {
                let is_only_user =
                    |arg: &&Ref| **arg != Ref::NONE && self.uses[arg.index()] == 1 && graph[**arg].op != Op::Const;
                let added = graph.args(node).iter().filter(is_only_user).count().saturating_sub(1) as u32;
                if self.added_values[to as usize] + added <= MOST_ADDED_VALUES {
                    self.added_values[to as usize] += added;
                    graph.move_to(node, to);
                }
            }
            let block = match op {
                // A special instruction may read lanes that do not run its block.
                Op::Phi | Op::Special => SCATTERED,
                Op::Part => to,
                _ => graph[node].block,
            };
            graph
                .args(node)
                .iter()
                .filter(|&&arg| arg != Ref::NONE)
                .for_each(|&arg| note(&mut self.user_blocks, arg, block));
        }
    }
}
