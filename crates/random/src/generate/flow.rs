//! Makes statements and control flow.
//!
//! Branches and loops nest, and extra jumps lead forward from anywhere to anywhere in one top-level statement: out of
//! loops, and into them. Each loop counts its turns, so every program ends.

use super::addresses::Index;
use super::input::interesting;
use super::themes::Theme;
use super::{Company, Generator, Wanted};
use crate::expr::{Expr, Op};
use crate::program::{Block, Exit, Statement};
use crate::types::{Bits, Kind, Type, low_bits};

impl Generator<'_> {
    pub(super) fn current(&self) -> usize {
        self.function.blocks.len() - 1
    }

    pub(super) fn push(&mut self, statement: Statement) {
        let block = self.current();
        self.function.blocks[block].statements.push(statement);
    }

    /// Starts a block that the current one falls into.
    fn begin_block(&mut self) -> usize {
        let previous = self.current();
        self.function.blocks[previous].exit = Exit::Jump(previous + 1);
        self.function.blocks.push(Block { statements: Vec::new(), exit: Exit::Return(None) });
        previous + 1
    }

    pub(super) fn top_level_statement(&mut self) {
        let (company, nesting) = (self.company, self.pick(&[0, 1, 1, 2, 2, 3, 4]));
        if nesting == 0 || !self.one_in(3) {
            return self.statement(nesting);
        }
        (self.company, self.has_jumps) = (Company::Unknown, true);
        let first = self.begin_block();
        self.statements(nesting);
        let end = self.begin_block();
        for block in first..end {
            if let Exit::Jump(next) = self.function.blocks[block].exit
                && self.one_in(3)
            {
                let (is_uniform, other) = (self.one_in(3), self.rng.usize(block + 1..=end));
                let other = other + usize::from(self.function.blocks[other].exit == Exit::Unreachable);
                self.function.blocks[block].exit =
                    Exit::choice(self.expression(Type::BOOL, 2, is_uniform), other, next);
            }
        }
        let early = self.rng.usize(first..end);
        if matches!(self.function.blocks[early].exit, Exit::Jump(_)) && self.style.returns_early && self.rng.bool() {
            self.function.blocks[early].exit =
                Exit::Return(self.function.result.map(|ty| self.expression(ty, 2, false)));
        }
        (self.company, self.has_jumps) = (company, false);
    }

    fn statements(&mut self, nesting: u32) {
        (0..self.rng.u8(1..4)).for_each(|_| self.statement(nesting));
    }

    fn statement(&mut self, nesting: u32) {
        if nesting == 0 || self.rng.bool() {
            return self.simple_statement();
        }
        let (company, is_uniform) = (self.company, self.one_in(if self.style.multiplier.is_some() { 2 } else { 3 }));
        if !is_uniform && company == Company::Everyone {
            self.company = Company::SamePath;
        }
        match self.rng.u8(..16) {
            0..3 if !self.has_jumps => self.counted_loop(nesting - 1, is_uniform),
            0..6 => self.plain_loop(nesting - 1, is_uniform),
            6 | 7 => {
                self.company = Company::Unknown;
                self.switch(nesting - 1, is_uniform);
            }
            8 if !self.has_jumps => self.guarded_temporary(nesting - 1, is_uniform),
            _ => {
                let (condition, arms) = (self.expression(Type::BOOL, 2, is_uniform), self.rng.usize(1..3));
                self.choice(condition, arms, |this| this.statements(nesting - 1));
            }
        }
        self.company = company;
    }

    fn simple_statement(&mut self) {
        if self.style.has(Theme::Memory) && self.one_in(3) {
            return self.memory_statement();
        }
        let variable = self.any_variable();
        let (old, depth) = (self.read(variable), self.rng.u32(1..5));
        let wanted = Wanted { ty: old.ty, depth, is_uniform: self.is_uniform[variable] };
        let value = self.multiply_matrices(wanted, Some(old)).unwrap_or_else(|| self.operand(wanted));
        self.update(variable, value);
    }

    pub(super) fn any_variable(&mut self) -> usize {
        self.assignable[self.rng.usize(..self.assignable.len())]
    }

    /// Often the old value is mixed in, so that it still shows in the results.
    pub(super) fn update(&mut self, variable: usize, value: Expr) {
        let value = match value.ty.kind {
            Kind::Int if !matches!(value.op, Op::Matrix(_)) && self.one_in(3) => {
                self.read(variable).binary(self.pick(&["add", "xor"]), value)
            }
            _ => value,
        };
        self.push(Statement::Assign(variable, value));
    }

    /// Arms that lead to one block after them, or maybe to the next arm. Gives where each starts, and then that block.
    fn arms(&mut self, count: usize, may_fall_through: bool, mut arm: impl FnMut(&mut Self)) -> Vec<usize> {
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        for _ in 0..count {
            starts.push(self.begin_block());
            arm(self);
            ends.push(self.current());
        }
        starts.push(self.begin_block());
        for end in ends {
            if !may_fall_through || !self.one_in(4) {
                self.function.blocks[end].exit = Exit::Jump(starts[count]);
            }
        }
        starts
    }

    /// An `if`, with or without `else`.
    fn choice(&mut self, condition: Expr, arms: usize, arm: impl FnMut(&mut Self)) {
        let (head, starts) = (self.current(), self.arms(arms, false, arm));
        self.function.blocks[head].exit = Exit::choice(condition, starts[0], starts[1]);
    }

    /// Its cases may share arms and lie far apart. If they cover all values, the default may be unreachable.
    fn switch(&mut self, nesting: u32, is_uniform: bool) {
        let (ty, values) = (self.pick(&[Type::I32, Type::I32, Type::I8, Type::I64]), self.pick(&[4, 8, 8, 32]));
        let mut value = self.expression(ty, 2, is_uniform).with("and", values - 1);
        let (mut first, mut step) = (0, 1);
        if self.one_in(3) {
            (first, step) =
                (interesting(self.rng, ty), if self.rng.bool() { 1 } else { interesting(self.rng, ty) | 1 });
            value = value.with("mul", step as i128).with("add", first as i128);
        }
        let (is_complete, count) = (self.one_in(4), self.rng.usize(2..5));
        let case = |number: u8| first.wrapping_add(step.wrapping_mul(number.into())) & low_bits(ty.bits);
        let cases: Vec<Bits> = (0..values).filter(|_| is_complete || !self.one_in(4)).map(case).collect();

        let (head, dead_end) = (self.current(), self.begin_block());
        let starts = self.arms(count, true, |this| this.statements(nesting));
        let mut targets: Vec<_> = (0..=cases.len()).map(|_| self.pick(&starts)).collect();
        if is_complete {
            targets[cases.len()] = dead_end;
        }
        self.function.blocks[dead_end].exit = Exit::Unreachable;
        self.function.blocks[head].exit = Exit::Branch(value, cases, targets);
    }

    /// Two branches on one condition. The second reads what the first assigned, which is poison on the other path.
    fn guarded_temporary(&mut self, nesting: u32, is_uniform: bool) {
        let (variable, test) = (self.any_variable(), self.expression(Type::BOOL, 2, is_uniform));
        let (ty, has_uniform_value) = (self.read(variable).ty, self.is_uniform[variable]);
        let [condition, temporary] = [Type::BOOL, ty].map(|ty| self.hidden_variable(ty, false));
        self.function.variables[temporary].starts_as_poison = ty.bits < 128;
        self.push(Statement::Assign(condition, test));
        self.choice(self.read(condition), 1, |this| {
            let value = this.expression(ty, 2, has_uniform_value);
            this.push(Statement::Assign(temporary, value));
        });
        self.statement(nesting);
        self.choice(self.read(condition), 1, |this| this.update(variable, this.read(temporary)));
    }

    /// The function calls itself, with less in its first parameter.
    pub(super) fn recursion(&mut self) {
        let (Some(ty), left) = (self.function.result, self.read(0).with("and", 3)) else { return };
        let others: Vec<_> = self.function.parameter_types().skip(1).collect();
        let mut args = vec![left.clone().with("add", -1)];
        args.extend(others.into_iter().map(|ty| self.leaf(ty, false)));
        let (call, variable) =
            (Expr::new(ty, Op::Call(self.program.functions.len()), args), self.variable(ty, false, true));
        self.choice(left.compare("ne", Expr::splat(Type::I32, 0)), 1, |this| this.update(variable, call.clone()));
    }

    /// `body` gives the statements that end each turn. The test comes before the body or after those.
    fn repeat(&mut self, goes_on: Expr, tests_first: bool, body: impl FnOnce(&mut Self) -> Vec<Statement>) {
        let header = self.begin_block();
        if tests_first || self.rng.bool() {
            self.begin_block();
        }
        let steps = body(self);
        let latch = if self.has_jumps { self.begin_block() } else { self.current() };
        self.function.blocks[latch].statements.extend(steps);
        let after = self.begin_block();
        let blocks = &mut self.function.blocks;
        if tests_first {
            (blocks[header].exit, blocks[latch].exit) = (Exit::choice(goes_on, header + 1, after), Exit::Jump(header));
        } else {
            blocks[latch].exit = Exit::choice(goes_on, header, after);
        }
    }

    /// A loop that ends wherever it is entered, and whose limit may change as it runs.
    fn plain_loop(&mut self, nesting: u32, is_uniform: bool) {
        let counter = self.variable(Type::I32, is_uniform, false);
        let most = self.pick(&[1, 3, 3, 7]);
        let limit = match self.one_in(4) {
            true => Expr::splat(Type::I32, most + 1),
            false => self.expression(Type::I32, 1, is_uniform).with("and", most),
        };
        let (goes_on, tests_first) = (self.read(counter).compare(self.pick(&["ult", "slt"]), limit), self.one_in(3));
        self.push(Statement::Assign(counter, Expr::splat(Type::I32, 0)));
        self.repeat(goes_on, tests_first, |this| {
            this.statements(nesting);
            vec![Statement::Assign(counter, this.read(counter).with("add", 1))]
        });
    }

    /// A variable that moves by a constant in each of at most `turns` turns, its start and that step.
    fn counter(&mut self, turns: i128, is_uniform: bool) -> (usize, i128, i128) {
        let ty = self.pick(&[Type::I32, Type::I32, Type::I32, Type::I64]);
        let step = self.pick(&[1, 1, 1, 1, 2, 3, 4, 16, 64, -1, -1, -4]);
        let start = self.pick(&[0, 0, 0, 1, 4, -3, 1000, 1 << 29]) - (step * turns).min(0);
        let (variable, last) = (self.variable(ty, is_uniform, false), start + step * (turns - 1));
        self.push(Statement::Assign(variable, Expr::splat(ty, start)));
        self.counters.push(Index {
            expr: self.read(variable),
            low: start.min(last),
            high: start.max(last),
            is_uniform,
        });
        (variable, start, step)
    }

    /// A loop whose counters have known ranges, so that they can be part of addresses.
    fn counted_loop(&mut self, nesting: u32, is_uniform: bool) {
        let is_constant = is_uniform || self.one_in(3);
        let is_long = is_constant && nesting == 0 && self.counters.is_empty() && self.one_in(4);
        let turns = if is_long { self.rng.i128(9..70) } else { self.pick(&[1, 2, 2, 3, 4, 4, 8]) };
        let (outer_counters, outer_cursors) = (self.counters.len(), self.cursors.len());
        let (counter, start, step) = self.counter(turns, is_uniform || is_constant);
        let mut steps = vec![Statement::Assign(counter, self.read(counter).with("add", step))];
        if self.one_in(3) {
            let (second, _, step) = self.counter(turns, is_uniform || is_constant);
            steps.push(Statement::Assign(second, self.read(second).with("add", step)));
        }
        let cursor =
            (self.style.has(Theme::Memory) && self.rng.bool()).then(|| self.moving_cursor(turns as usize)).flatten();
        steps.extend(cursor.map(|(cursor, step)| Statement::Assign(cursor, self.read(cursor).advanced(step))));

        let ty = self.read(counter).ty;
        let mut limit = Expr::splat(ty, start + turns * step);
        if !is_constant || self.one_in(4) {
            // It is made before the loop, where the counters have their first values.
            let (variable, spared) = (self.hidden_variable(ty, is_uniform), self.expression(ty, 1, is_uniform));
            self.push(Statement::Assign(variable, limit.binary("sub", spared.with("urem", turns).with("mul", step))));
            limit = self.read(variable);
        }
        let predicates = if step > 0 { ["ne", "slt", "sle", "ult"] } else { ["ne", "sgt", "sge", "ugt"] };
        let predicate = self.pick(&predicates[..if start < 0 || step < 0 && start + turns * step < 0 { 3 } else { 4 }]);
        limit = match limit.op {
            _ if !matches!(predicate, "sle" | "sge") => limit,
            Op::Constant(bits) => Expr::splat(ty, bits as i128 - step.signum()),
            _ => limit.with("sub", step.signum()),
        };
        let (mut goes_on, tests_first) = (self.read(counter).compare(predicate, limit), self.one_in(3));
        if let Some((cursor, step)) = cursor.filter(|_| self.one_in(3)) {
            let end = self.hidden_variable(self.read(cursor).ty, false);
            self.push(Statement::Assign(end, self.read(cursor).advanced(turns * step)));
            goes_on = self.read(cursor).compare("ne", self.read(end));
        }
        self.repeat(goes_on, tests_first, |this| {
            if is_long {
                this.simple_statement()
            } else {
                this.statements(nesting)
            }
            steps
        });
        self.counters.truncate(outer_counters);
        self.cursors.truncate(outer_cursors);
    }
}
