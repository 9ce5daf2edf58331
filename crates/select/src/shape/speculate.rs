//! Finds branches and switches whose arms are so short that running them all, and selecting, is cheaper.

use wavefold_ir::{BlockId, Function, Inst, Kind, Module, Op};

use super::{Shaper, is_dead_end};
use crate::legalise::is_cheap_intrinsic;

/// What a branch spends on each way that it can go, in instructions.
const BUDGET_PER_WAY: u32 = 5;
const MOST_WAYS: usize = 8;

impl Shaper {
    /// Gives the block where the arms meet and how many blocks enter it from here, and leaves the arms in `self.arms`.
    pub(super) fn speculate(&mut self, module: &Module, function: &Function, from: BlockId) -> Option<(BlockId, u32)> {
        let ways = || function.successors(from).filter(|&way| !is_dead_end(function, way));
        if function.successors(from).nth(MOST_WAYS).is_some() {
            return None;
        }
        let first = ways().next()?;
        let budget = BUDGET_PER_WAY * ways().count() as u32;
        [self.arm_target(function, first), Some(first)].into_iter().flatten().find_map(|meeting| {
            self.arms.clear();
            let mut cost = 0;
            for way in ways().filter(|&way| way != meeting) {
                if self.arm_target(function, way) != Some(meeting) {
                    return None;
                }
                if !self.arms.contains(&way) {
                    self.arms.push(way);
                    cost += arm_cost(module, function, way, budget)?;
                }
            }
            let selects = ways().count() as u32 - 1;
            for &phi in function.phis(meeting).iter().take(budget as usize + 1) {
                let ty = function[phi].ty;
                cost += selects * if ty.kind == Kind::Aggregate { budget } else { ty.bits().div_ceil(32) };
            }
            let entries = self.arms.len() as u32 + u32::from(ways().any(|way| way == meeting));
            (cost <= budget).then_some((meeting, entries))
        })
    }

    /// Where a block with one way in and one way out leads.
    fn arm_target(&self, function: &Function, arm: BlockId) -> Option<BlockId> {
        let last = function.terminator(arm);
        (self.entries[arm.0 as usize] == 1 && last.op == Op::Jump).then_some(BlockId(last.args[0]))
    }
}

fn arm_cost(module: &Module, function: &Function, arm: BlockId, budget: u32) -> Option<u32> {
    let (_, body) = function.block(arm).split_last()?;
    if body.len() > 2 * budget as usize {
        return None;
    }
    body.iter().map(|&value| cost(module, function, &function[value])).sum()
}

/// Roughly how many instructions it takes; `None` if it must not run in lanes that would have passed it by.
fn cost(module: &Module, function: &Function, inst: &Inst) -> Option<u32> {
    let is_constant = |operand| function.constant(inst.value(operand)).is_some();
    let each = match inst.op {
        Op::Trunc | Op::Bitcast | Op::Freeze | Op::Shuffle | Op::PtrToInt | Op::IntToPtr | Op::PtrOffset => 0,
        Op::ExtractElement if is_constant(1) => 0,
        Op::InsertElement if is_constant(2) => 0,
        Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::LShr | Op::AShr | Op::And | Op::Or | Op::Xor => 1,
        Op::FNeg | Op::FAdd | Op::FSub | Op::FMul | Op::ICmp | Op::FCmp | Op::Select => 1,
        Op::ZExt | Op::SExt | Op::FpExt | Op::PtrIndex => 1,
        Op::Call if is_cheap_intrinsic(&module.functions[inst.args[0] as usize]) => 1,
        _ => return None,
    };
    Some(each * inst.ty.bits().div_ceil(32))
}
