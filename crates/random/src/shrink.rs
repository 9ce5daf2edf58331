//! Cuts a failing program down, one step at a time, for as long as it keeps failing.

use crate::Case;
use crate::expr::{Expr, Op, Space};
use crate::program::{Block, Exit, Flush, Home, MAX_ALIGN, Program};
use crate::types::Type;

/// The most programs that one shrink tries.
const ATTEMPTS: u32 = 6000;

struct Shrinker<'a> {
    best: Case,
    /// Its text.
    ir: String,
    still_fails: &'a mut dyn FnMut(&Case) -> bool,
    attempts: u32,
}

/// The smallest case found for which `still_fails` holds.
pub fn shrink(case: Case, still_fails: &mut dyn FnMut(&Case) -> bool) -> Case {
    let mut shrinker = Shrinker { ir: case.ir(), best: case, still_fails, attempts: 0 };
    loop {
        let before = shrinker.best.program.clone();
        shrinker.launch();
        for function in (0..before.functions.len()).rev() {
            for pass in [Shrinker::exit, Shrinker::statements, Shrinker::merge, Shrinker::expressions] {
                for block in before.functions[function].reachable() {
                    pass(&mut shrinker, function, block);
                }
            }
        }
        shrinker.input();
        if shrinker.best.program == before {
            return shrinker.best;
        }
    }
}

/// Expression number `index` of a block, counting each one before its operands.
fn nth(block: &mut Block, mut index: usize) -> Option<&mut Expr> {
    let mut stack: Vec<_> = block.roots_mut().rev().collect();
    loop {
        let expr = stack.pop()?;
        let Some(rest) = index.checked_sub(1) else { return Some(expr) };
        index = rest;
        stack.extend(expr.args.iter_mut().rev());
    }
}

fn size(expr: &Expr) -> usize {
    1 + expr.args.iter().map(size).sum::<usize>()
}

/// The nearest operands, at any depth, that have the type `ty`.
fn parts(expr: &Expr, ty: Type) -> Vec<Expr> {
    expr.args.iter().flat_map(|arg| if arg.ty == ty { vec![arg.clone()] } else { parts(arg, ty) }).collect()
}

impl Shrinker<'_> {
    /// Keeps an edit if it changes the program and the program still fails.
    fn attempt(&mut self, edit: impl FnOnce(&mut Program)) -> bool {
        if self.attempts == ATTEMPTS {
            return false;
        }
        let mut candidate = self.best.program.clone();
        edit(&mut candidate);
        if candidate == self.best.program {
            return false;
        }
        self.attempts += 1;
        let Some(case) = Case::new(candidate) else { return false };
        let ir = case.ir();
        let is_kept = ir == self.ir && case.program.input == self.best.program.input || (self.still_fails)(&case);
        if is_kept {
            (self.best, self.ir) = (case, ir);
        }
        is_kept
    }

    fn in_block(&mut self, function: usize, block: usize, edit: impl FnOnce(&mut Block)) -> bool {
        self.attempt(|program| edit(&mut program.functions[function].blocks[block]))
    }

    fn launch(&mut self) {
        let edits: [fn(&mut Program); 10] = [
            |program| program.limits.clear(),
            |program| program.for_each_expression(|expr| expr.promise = ""),
            |program| program.for_each_expression(|expr| expr.is_bare = false),
            |program| program.flush = Flush::Nothing,
            |program| program.rows = 1,
            |program| program.is_noalias = false,
            |program| program.is_aligned = false,
            |program| program.requires_size = false,
            |program| program.wraps_arguments = false,
            |program| {
                let variables = program.functions.iter_mut().flat_map(|function| &mut function.variables);
                variables.for_each(|variable| variable.home = Home::Value);
            },
        ];
        edits.into_iter().for_each(|edit| _ = self.attempt(edit));
        // With one work-item, a compiler may take everything to be uniform.
        let mut items = [2, 4, 16, 32, 64].into_iter().skip(usize::from(self.best.program.rows > 2));
        items.any(|items| self.attempt(|program| program.items = program.items.min(items)));
        [16, 32, 64, 128]
            .into_iter()
            .any(|bytes| self.attempt(|program| program.output_bytes = program.output_bytes.min(bytes)));
    }

    fn input(&mut self) {
        [16, 128, 512].into_iter().any(|bytes| self.attempt(|program| program.input.truncate(bytes)));
        let length = self.best.program.input.len();
        for size in [length, 256, 64, 8] {
            for start in (0..length).step_by(size) {
                self.attempt(|program| program.input[start..length.min(start + size)].fill(0));
            }
        }
    }

    fn exit(&mut self, function: usize, block: usize) {
        let targets = self.best.program.functions[function].blocks[block].exit.targets().to_vec();
        targets.into_iter().rev().any(|target| self.in_block(function, block, |block| block.exit = Exit::Jump(target)));
    }

    /// Takes out runs of statements, long ones first.
    fn statements(&mut self, function: usize, block: usize) {
        let count = |shrinker: &Self| shrinker.best.program.functions[function].blocks[block].statements.len();
        let mut size = count(self).next_power_of_two();
        while size > 0 {
            for start in (0..count(self)).step_by(size).rev() {
                let end = count(self).min(start + size);
                self.in_block(function, block, |block| drop(block.statements.drain(start..end)));
            }
            size /= 2;
        }
    }

    /// Joins a block with those that only it leads to.
    fn merge(&mut self, function: usize, block: usize) {
        while let Exit::Jump(next) = self.best.program.functions[function].blocks[block].exit {
            let whole = &self.best.program.functions[function];
            let reachable = whole.reachable();
            let edges = reachable.iter().flat_map(|&from| whole.blocks[from].exit.targets());
            let is_alone =
                next > block && reachable.contains(&block) && edges.filter(|&&target| target == next).count() == 1;
            let Block { statements, exit } = whole.blocks[next].clone();
            let join = |block: &mut Block| {
                block.statements.extend(statements);
                block.exit = exit;
            };
            if !is_alone || !self.in_block(function, block, join) {
                return;
            }
        }
    }

    fn expressions(&mut self, function: usize, block: usize) {
        let mut index = 0;
        while let Some(expr) = nth(&mut self.best.program.functions[function].blocks[block], index).cloned() {
            let (ty, is_number) = (expr.ty, expr.ty.route().is_none());
            let align = ty.bytes().next_power_of_two().min(MAX_ALIGN);
            let load = Expr::base(Space::Input).offset(Expr::item_id(), align).load(ty, align);
            let is_large = is_number && ty.bits.is_multiple_of(8) && size(&expr) > size(&load);
            // The sign of a NaN is open, so `copysign` has to keep its second operand's guard.
            let is_guard = ty.is_float() && expr.op == Op::Bitcast;
            let others = parts(&expr, ty).into_iter().chain(is_large.then_some(load)).filter(|_| !is_guard);
            let mut simpler = is_number.then(|| Expr::splat(ty, 0)).into_iter().chain(others);
            let mut replace = |new| {
                self.in_block(function, block, |block| {
                    nth(block, index).into_iter().zip([new]).for_each(|(old, new)| *old = new)
                })
            };
            if !simpler.any(&mut replace) {
                index += 1;
            }
        }
    }
}
