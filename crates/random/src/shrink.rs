//! Cuts a failing program down, one step at a time, for as long as it keeps failing.

use crate::program::{Block, Exit, Expr, Op, Program, Space, Type};

/// The most programs that one shrink tries.
const ATTEMPTS: u32 = 6000;

struct Shrinker<'a> {
    best: Program,
    still_fails: &'a mut dyn FnMut(&Program) -> bool,
    attempts: u32,
}

/// The smallest program found for which `still_fails` holds.
pub fn shrink(program: Program, still_fails: &mut dyn FnMut(&Program) -> bool) -> Program {
    let mut shrinker = Shrinker { best: program, still_fails, attempts: 0 };
    loop {
        let before = shrinker.best.clone();
        shrinker.launch();
        for function in (0..before.functions.len()).rev() {
            for pass in [Shrinker::exit, Shrinker::statements, Shrinker::merge, Shrinker::expressions] {
                for block in before.functions[function].reachable() {
                    pass(&mut shrinker, function, block);
                }
            }
        }
        shrinker.input();
        if shrinker.best == before {
            return before;
        }
    }
}

/// Expression number `index` of a block, counting each one before its operands.
fn nth(block: &mut Block, mut index: usize) -> Option<&mut Expr> {
    let mut stack: Vec<_> = block.roots().into_iter().rev().collect();
    loop {
        let expr = stack.pop()?;
        let Some(rest) = index.checked_sub(1) else { return Some(expr) };
        index = rest;
        stack.extend(expr.args.iter_mut().rev());
    }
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
        let mut candidate = self.best.clone();
        edit(&mut candidate);
        if candidate == self.best {
            return false;
        }
        self.attempts += 1;
        let is_kept =
            candidate.ir() == self.best.ir() && candidate.input == self.best.input || (self.still_fails)(&candidate);
        if is_kept {
            self.best = candidate;
        }
        is_kept
    }

    fn in_block(&mut self, function: usize, block: usize, edit: impl FnOnce(&mut Block)) -> bool {
        self.attempt(|program| edit(&mut program.functions[function].blocks[block]))
    }

    fn launch(&mut self) {
        self.attempt(|program| program.is_crowded = false);
        self.attempt(|program| program.for_each_expression(|expr| expr.promise = ""));
        // With one work-item, a compiler may take everything to be uniform.
        [2, 4, 16, 32, 64].into_iter().any(|items| self.attempt(|program| program.items = program.items.min(items)));
        [8, 16, 32, 64]
            .into_iter()
            .any(|bytes| self.attempt(|program| program.output_bytes = program.output_bytes.min(bytes)));
    }

    fn input(&mut self) {
        [8, 32, 128].into_iter().any(|bytes| self.attempt(|program| program.input.truncate(bytes)));
        let length = self.best.input.len();
        for size in [length, length / 4, 8].map(|size| size.max(8)) {
            for start in (0..length).step_by(size) {
                self.attempt(|program| program.input[start..start + size].fill(0));
            }
        }
    }

    fn exit(&mut self, function: usize, block: usize) {
        let targets = self.best.functions[function].blocks[block].exit.targets().to_vec();
        targets.into_iter().rev().any(|target| self.in_block(function, block, |block| block.exit = Exit::Jump(target)));
    }

    /// Takes out runs of statements, long ones first.
    fn statements(&mut self, function: usize, block: usize) {
        let count = |shrinker: &Self| shrinker.best.functions[function].blocks[block].statements.len();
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
        while let Exit::Jump(next) = self.best.functions[function].blocks[block].exit {
            let whole = &self.best.functions[function];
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
        while let Some(expr) = nth(&mut self.best.functions[function].blocks[block], index).cloned() {
            let ty = expr.ty;
            let load =
                Expr::new(ty, Op::Load { space: Space::Input, is_flat: false }, [Expr::new(Type::I32, Op::ItemId, [])]);
            let is_large =
                ty.bits >= 8 && ty.bits.is_power_of_two() && expr.args.iter().any(|arg| !arg.args.is_empty());
            // The sign of a NaN is open, so `copysign` has to keep its second operand's guard.
            let is_guard = ty.is_float && expr.op == Op::Bitcast;
            let others = parts(&expr, ty).into_iter().chain(is_large.then_some(load)).filter(|_| !is_guard);
            let mut simpler = std::iter::once(Expr::splat(ty, 0)).chain(others);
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
