//! Lowers a switch to a search tree with short chains of tests at its leaves.

use wavefold_ir::{BlockId, Diagnostic, Function, Result, Value};

use super::{Exit, Shape, Shaper, Test, is_dead_end};

/// A longer chain is split in two. A split costs a test, so short chains make less code.
const LONGEST_CHAIN: usize = 8;

/// Neighbouring values that lead to one block.
#[derive(Clone, Copy)]
pub struct Case {
    first: u64,
    last: u64,
    target: u32,
}

struct Switch {
    origin: BlockId,
    value: Value,
    /// `None` where no other value can occur.
    default: Option<u32>,
}

impl Shaper {
    pub(super) fn lower_switch(&mut self, function: &Function, origin: BlockId, shape: &mut Shape) -> Result<Exit> {
        let inst = function.terminator(origin);
        let default = BlockId(function.list(inst)[0]);
        self.cases.clear();
        for (value, target) in function.cases(inst) {
            let Some(value) = function.constant(value) else {
                let position = function.positions[function.block(origin).last().map_or(0, |last| last.0 as usize)];
                return Err(Diagnostic::error(position, "a case of a `switch` must be a number"));
            };
            if target != default && !is_dead_end(function, target) {
                let target = self.block_starting_with(target, shape);
                self.cases.push(Case { first: value, last: value, target });
            }
        }
        self.cases.sort_unstable_by_key(|case| case.first);
        self.cases.dedup_by(|next, run| {
            let continues = next.target == run.target && next.first - 1 == run.last;
            run.last = if continues { next.last } else { run.last };
            continues
        });
        let default = (!is_dead_end(function, default)).then(|| self.block_starting_with(default, shape));
        Ok(Switch { origin, value: inst.value(0), default }.search(&self.cases, shape))
    }
}

impl Switch {
    fn search(&self, cases: &[Case], shape: &mut Shape) -> Exit {
        match (cases, self.default) {
            ([], Some(target)) | (&[Case { target, .. }], None) => Exit::Jump(target),
            ([case, rest @ ..], _) if cases.len() <= LONGEST_CHAIN => {
                let targets = [case.target, self.block_for(rest, shape)];
                self.branch(case.first, case.last, targets)
            }
            _ => {
                let (low, high) = cases.split_at(cases.len() / 2);
                let targets = [self.block_for(low, shape), self.block_for(high, shape)];
                self.branch(0, high[0].first - 1, targets)
            }
        }
    }

    fn branch(&self, first: u64, last: u64, targets: [u32; 2]) -> Exit {
        if targets[0] == targets[1] {
            return Exit::Jump(targets[0]);
        }
        Exit::Branch(Test::Within { value: self.value, first, last }, targets)
    }

    fn block_for(&self, cases: &[Case], shape: &mut Shape) -> u32 {
        match self.search(cases, shape) {
            Exit::Jump(target) => target,
            exit => shape.add(Some(self.origin), exit),
        }
    }
}
