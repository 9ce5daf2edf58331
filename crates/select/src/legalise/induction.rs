//! Bounds the counters of loops with a constant trip count, so that addresses made from them fit in 32 bits.

use wavefold_ir::{BlockId, Function, IntPredicate, Op, Value};

use super::Legaliser;
use crate::shape::{Exit, Test};

/// A phi that starts at a constant and rises by one.
#[derive(Clone, Copy)]
struct Counter {
    start: u64,
    step: u64,
}

/// The start of a header's phi, and its value for the next iteration.
fn ends(function: &Function, phi: Value, latch: BlockId) -> Option<(u64, Value)> {
    let mut sources = function.incoming(&function[phi]);
    let (first, second, None) = (sources.next()?, sources.next()?, sources.next()) else { return None };
    let (entering, repeating) = if first.0 == latch { (second, first) } else { (first, second) };
    (repeating.0 == latch).then_some((function.constant(entering.1)?, repeating.1))
}

/// `value` as a phi of `phis` plus a constant.
fn phi_plus_constant(function: &Function, phis: &[Value], value: Value) -> Option<(Value, u64)> {
    let inst = &function[value];
    let (base, offset) = match inst.op {
        Op::Add => (inst.value(0), function.constant(inst.value(1))?),
        _ => (value, 0),
    };
    (function[base].op == Op::Phi && offset < 1 << 30 && phis.contains(&base)).then_some((base, offset))
}

fn counter(function: &Function, phis: &[Value], phi: Value, latch: BlockId) -> Option<Counter> {
    let (start, next) = ends(function, phi, latch)?;
    let step_of = |phi: Value, next: Value| match function[next].op {
        Op::Add if function[next].value(0) == phi => function.constant(function[next].value(1)),
        _ => None,
    };
    let step = step_of(phi, next).or_else(|| {
        // It may trail another counter by one iteration.
        phi_plus_constant(function, phis, next).filter(|&(_, offset)| offset == 0)?;
        let (lead, after) = ends(function, next, latch)?;
        step_of(next, after).filter(|&step| start.checked_add(step) == Some(lead))
    })?;
    (start < 1 << 30 && (1..1 << 30).contains(&step)).then_some(Counter { start, step })
}

impl Legaliser<'_> {
    pub(super) fn bound_counters(&mut self, header: u32) -> Option<()> {
        /// How far above the latch the test that ends a loop is looked for.
        const REACH: usize = 4;
        let (function, shape) = (self.job.function, self.shape);
        let around = shape.innermost(header)?;
        let origin = shape.block(around.latch).origin?;
        let passed = std::iter::successors(Some(around.latch), |&block| Some(shape.block(block).dominator));
        let mut passed = passed.take(REACH).take_while(|&block| block >= header).map(|block| shape.block(block));
        let (condition, stays_if_true) = passed.find_map(|block| match block.exit {
            Exit::Branch(Test::Condition(condition), [yes, no]) if around.contains(yes) != around.contains(no) => {
                Some((condition, around.contains(yes)))
            }
            _ => None,
        })?;
        let phis = function.phis(self.shape.members(header)[0].source);
        let test = function[condition];
        if test.op != Op::ICmp || self.type_of(test.value(0)).bits() < 32 {
            return None;
        }
        let (tested, offset) = phi_plus_constant(function, phis, test.value(0))?;
        let Counter { start, step } = counter(function, phis, tested, origin)?;
        let limit = function.constant(test.value(1)).filter(|&limit| limit < 1 << 30)?;
        let predicate = IntPredicate::from_byte(test.detail);
        let first = start + offset;
        let repeats = match if stays_if_true { predicate } else { predicate.inverse() } {
            IntPredicate::Ne if limit >= first && (limit - first).is_multiple_of(step) => (limit - first) / step,
            IntPredicate::Ult | IntPredicate::Slt => limit.saturating_sub(first).div_ceil(step),
            IntPredicate::Ule | IntPredicate::Sle => (limit + 1).saturating_sub(first).div_ceil(step),
            _ => return None,
        };
        for &phi in phis {
            let bits = self.type_of(phi).bits();
            if let Some(Counter { start, step }) = counter(function, phis, phi, origin)
                && let Ok(most) = u32::try_from(start + repeats * step)
                && matches!(bits, 32 | 64)
                && !self.type_of(phi).is_vector()
            {
                let low = self.graph.part(self.get(phi), 0);
                self.graph.assume(low, (1 << (start | step).trailing_zeros()) - 1, most);
                let narrow = self.resize(low, 32, bits, false);
                self.define(phi, &[narrow]);
            }
        }
        Some(())
    }
}
