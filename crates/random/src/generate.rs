//! Makes functions: their variables, statements and control flow.
//!
//! Branches and loops nest, and extra jumps lead forward from anywhere to anywhere in one top-level statement: out of
//! loops, and into them. Each loop counts its turns, so every program ends.

use fastrand::Rng;
use wavefold_semantics::Format;

use crate::expressions::Theme;
use crate::program::{Block, Exit, Expr, Function, INPUT_BYTES, Op, Program, Space, Statement, TOTALS, Type};

/// What is known about the lanes that run a statement together.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Company {
    /// Nothing, so no lane may look at another.
    Unknown,
    /// They are those that took the same branches.
    SamePath,
    Everyone,
}

pub(crate) struct Generator<'a> {
    pub rng: &'a mut Rng,
    /// Those that this program favours, each as often as it counts.
    pub themes: &'a [Theme],
    pub types: &'a [Type],
    pub callees: &'a [Function],
    pub function: Function,
    /// For each variable, whether it is given only values that all lanes agree on.
    pub is_uniform: Vec<bool>,
    pub company: Company,
    pub has_whole_waves: bool,
    /// The variables that statements may assign; loop counters come after them.
    assignable: usize,
}

const PARAMETERS: [Type; 3] = [Type::I32, Type::I32, Type::I64];

impl Program {
    /// The same seed and wave size give the same program.
    pub fn generate(seed: u64, wave_size: u32) -> Self {
        let mut rng = Rng::with_seed(seed);
        loop {
            let mut program = Self::attempt(&mut rng, wave_size as usize);
            if rng.bool() {
                program.for_each_expression(|expr| expr.promise = rng.choice(promises(expr.op)).unwrap_or(&""));
            }
            if program.drop_broken_promises() {
                return program;
            }
        }
    }

    fn attempt(rng: &mut Rng, wave_size: usize) -> Self {
        let items = [64, 64, 64, 128, 40, 100][rng.usize(..6)];
        let themes = &Theme::choose(rng);
        let types = &Theme::types(themes, rng);
        let is_crowded = rng.u8(..12) == 0;
        let mut functions = Vec::new();
        let callees = if themes.contains(&Theme::Calls) { rng.usize(1..4) } else { 0 };
        for number in 0..=callees {
            let result = (number < callees).then(|| types[rng.usize(..types.len())]);
            let blocks = vec![Block { statements: Vec::new(), exit: Exit::Return(None) }];
            let function =
                Function { variables: Vec::new(), parameters: 0, result, is_inlinable: rng.u8(..4) == 0, blocks };
            let company = if result.is_some() { Company::Unknown } else { Company::Everyone };
            let has_whole_waves = items % 64 == 0;
            let generator = Generator {
                rng,
                themes,
                types,
                callees: &functions,
                function,
                is_uniform: Vec::new(),
                company,
                has_whole_waves,
                assignable: 0,
            };
            let function = generator.function(is_crowded);
            functions.push(function);
        }
        let arguments = PARAMETERS.map(|ty| interesting(rng, ty)).into();
        let output_bytes = (8 * functions[callees].variables.len()).next_power_of_two();
        Self {
            functions,
            arguments,
            input: input(rng),
            items,
            wave_size,
            output_bytes,
            is_crowded,
            is_noalias: rng.bool(),
        }
    }
}

fn promises(op: Op) -> &'static [&'static str] {
    match op {
        Op::Binary("add" | "sub" | "mul" | "shl") | Op::Cast("trunc") => &["nuw", "nsw"],
        Op::Binary("lshr" | "ashr") => &["exact"],
        Op::Binary("or") => &["disjoint"],
        Op::Cast("zext" | "uitofp") => &["nneg"],
        _ => &[],
    }
}

/// A value, often one at which arithmetic changes its ways. Never a signalling NaN.
pub(crate) fn interesting(rng: &mut Rng, ty: Type) -> u64 {
    if ty.is_float {
        let format = Format::of_width(ty.bits);
        let known = [0.0, 0.5, 1.0, 1.0, 2.0, 4.0, 255.0, 0.1, f64::INFINITY, f64::NAN, format.decode(1)];
        let magnitude =
            if rng.bool() { known[rng.usize(..known.len())] } else { rng.f64() * f64::from(1 << rng.u8(..10)) };
        return format.encode(if rng.u8(..3) == 0 { -magnitude } else { magnitude });
    }
    let bit = 1u64 << rng.u32(..ty.bits);
    let value = match rng.u8(..8) {
        0 => rng.u64(..4),
        1 => rng.i64(-17..66) as u64,
        2 => bit,
        3 => bit - 1,
        4 => bit.wrapping_neg(),
        5 => Type::int(8).times(8).build(|_| [0, 0, 0xff, 0xff, 0x80, 0x7f][rng.usize(..6)]),
        _ => rng.u64(..),
    };
    ty.get(value, 0)
}

/// No aligned part of it is a signalling NaN, which `minnum` may treat in two ways.
fn input(rng: &mut Rng) -> Vec<u8> {
    let kinds = [
        Type::int(8),
        Type::int(16),
        Type::I32,
        Type::I64,
        Type::float(16),
        Type::float(32),
        Type::float(32),
        Type::float(64),
    ];
    let mut chunk = || {
        let element = kinds[rng.usize(..kinds.len())];
        let mut bits = element.times(64 / element.bits).build(|_| interesting(rng, element));
        for ty in [16, 32, 64].map(|bits| Type::float(bits).times(64 / bits)) {
            let format = Format::of_width(ty.bits);
            bits |= ty
                .build(|index| u64::from(format.decode(ty.get(bits, index)).is_nan()) << (format.fraction_bits() - 1));
        }
        bits.to_le_bytes()
    };
    (0..INPUT_BYTES / 8).flat_map(|_| chunk()).collect()
}

impl Generator<'_> {
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    pub fn is_kernel(&self) -> bool {
        self.function.result.is_none()
    }

    fn variable(&mut self, ty: Type, is_uniform: bool) -> usize {
        self.function.variables.push(ty);
        self.is_uniform.push(is_uniform);
        self.is_uniform.len() - 1
    }

    fn current(&self) -> usize {
        self.function.blocks.len() - 1
    }

    fn push(&mut self, statement: Statement) {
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

    fn function(mut self, is_crowded: bool) -> Function {
        let parameters = match self.is_kernel() {
            true => PARAMETERS.into(),
            false => (0..self.pick(&[1, 2, 3, 4, 4, 40])).map(|_| self.pick(self.types)).collect::<Vec<_>>(),
        };
        self.function.parameters = parameters.len();
        for ty in parameters {
            self.variable(ty, self.is_kernel());
        }
        let (count, uniform_share) =
            (if is_crowded { self.rng.usize(40..200) } else { self.rng.usize(2..9) }, self.pick(&[1, 1, 2, 5]));
        for _ in 0..count {
            let (ty, is_uniform) = (self.pick(self.types), self.rng.u8(..6) < uniform_share);
            let value = if self.rng.bool() { self.input(ty, is_uniform) } else { self.expression(ty, 2, is_uniform) };
            let variable = self.variable(ty, is_uniform);
            self.push(Statement::Assign(variable, value));
        }
        self.assignable = self.is_uniform.len();

        let nesting = self.pick(&[0, 1, 2, 2, 3, 4]);
        for _ in 0..self.rng.usize(1..if self.is_kernel() { 6 } else { 3 }) {
            self.top_level_statement(nesting);
        }
        match self.function.result {
            Some(ty) => {
                let (last, result) = (self.current(), self.expression(ty, 3, false));
                self.function.blocks[last].exit = Exit::Return(Some(result));
            }
            None => (0..self.is_uniform.len()).for_each(|variable| self.publish(variable)),
        }
        self.function
    }

    /// Stores a variable in its own eight bytes of the output.
    fn publish(&mut self, variable: usize) {
        let ty = self.function.variables[variable];
        let value = match Expr::new(ty, Op::Variable(variable), []) {
            value if ty.is_float => Expr::new(ty.as_int(), Op::Bitcast, [value]),
            value if ty.bits == 1 => value.resize(8, false),
            value => value,
        };
        let index = Expr::splat(Type::I32, (variable * 8 / value.ty.bytes()) as u64);
        self.push(Statement::Store(Space::Output, [index, value]));
    }

    fn top_level_statement(&mut self, nesting: u32) {
        let (company, has_jumps) = (self.company, nesting > 0 && self.one_in(3));
        if !has_jumps {
            return self.statement(nesting);
        }
        self.company = Company::Unknown;
        let first = self.begin_block();
        self.statements(nesting);
        let end = self.begin_block();
        for block in first..end {
            if let Exit::Jump(next) = self.function.blocks[block].exit
                && self.one_in(3)
            {
                let (is_uniform, other) = (self.one_in(3), self.rng.usize(block + 1..=end));
                self.function.blocks[block].exit =
                    Exit::Branch(self.expression(Type::BOOL, 2, is_uniform), vec![other, next]);
            }
        }
        // After an early return, no later statement could count on its company.
        let early = self.rng.usize(first..end);
        if matches!(self.function.blocks[early].exit, Exit::Jump(_))
            && !self.themes.contains(&Theme::Lanes)
            && self.one_in(4)
        {
            self.function.blocks[early].exit =
                Exit::Return(self.function.result.map(|ty| self.expression(ty, 2, false)));
        }
        self.company = company;
    }

    fn statements(&mut self, nesting: u32) {
        (0..self.rng.u8(1..4)).for_each(|_| self.statement(nesting));
    }

    fn statement(&mut self, nesting: u32) {
        if nesting == 0 || self.rng.bool() {
            return self.simple_statement();
        }
        let (company, is_uniform) = (self.company, self.one_in(3));
        if !is_uniform && company == Company::Everyone {
            self.company = Company::SamePath;
        }
        match self.rng.u8(..8) {
            0..3 => self.repetition(nesting - 1, is_uniform),
            3 => {
                self.company = Company::Unknown;
                let (ty, arms) = (self.pick(&[Type::I32, Type::I32, Type::int(8), Type::I64]), self.rng.usize(2..5));
                let value = self.expression(ty, 2, is_uniform).with("and", 7);
                self.choice(value, arms, nesting - 1);
            }
            _ => {
                let (condition, arms) = (self.expression(Type::BOOL, 2, is_uniform), self.rng.usize(1..3));
                self.choice(condition, arms, nesting - 1);
            }
        }
        self.company = company;
    }

    fn simple_statement(&mut self) {
        let depth = self.rng.u32(1..5);
        let statement = if self.themes.contains(&Theme::Memory) && self.one_in(3) {
            let (is_uniform, ty) = (self.one_in(4), self.pick(self.types).as_int());
            if self.is_kernel() && self.one_in(5) {
                Statement::Total(self.rng.usize(..TOTALS.len()), self.expression(Type::I32, depth, is_uniform))
            } else {
                let (space, ty) = (self.own_space(), if ty.bits == 1 { Type::int(8) } else { ty });
                Statement::Store(space, [self.index(is_uniform), self.expression(ty, depth, false)])
            }
        } else {
            let variable = self.rng.usize(..self.assignable);
            Statement::Assign(
                variable,
                self.expression(self.function.variables[variable], depth, self.is_uniform[variable]),
            )
        };
        self.push(statement);
    }

    /// An `if`, with or without `else`, or a switch whose cases may share arms and fall through.
    fn choice(&mut self, value: Expr, arms: usize, nesting: u32) {
        let head = self.current();
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        for _ in 0..arms {
            starts.push(self.begin_block());
            self.statements(nesting);
            ends.push(self.current());
        }
        starts.push(self.begin_block());
        let is_switch = value.ty != Type::BOOL;
        for end in ends {
            if !is_switch || !self.one_in(4) {
                self.function.blocks[end].exit = Exit::Jump(starts[arms]);
            }
        }
        let targets =
            if is_switch { (0..self.rng.u8(3..9)).map(|_| self.pick(&starts)).collect() } else { starts[..2].into() };
        self.function.blocks[head].exit = Exit::Branch(value, targets);
    }

    /// A loop that tests its counter at the top or at the bottom.
    fn repetition(&mut self, nesting: u32, is_uniform: bool) {
        let counter = self.variable(Type::I32, is_uniform);
        let count = Expr::new(Type::I32, Op::Variable(counter), []);
        let most = self.pick(&[1, 3, 3, 7]);
        let limit = if self.one_in(4) {
            Expr::splat(Type::I32, most + 1)
        } else {
            self.expression(Type::I32, 1, is_uniform).with("and", most)
        };
        let goes_on = count.clone().compare(self.pick(&["ult", "slt"]), limit);
        self.push(Statement::Assign(counter, Expr::splat(Type::I32, 0)));

        let (header, tests_first) = (self.begin_block(), self.one_in(3));
        self.begin_block();
        self.statements(nesting);
        let latch = self.begin_block();
        self.push(Statement::Assign(counter, count.with("add", 1)));
        let after = self.begin_block();
        let blocks = &mut self.function.blocks;
        if tests_first {
            (blocks[header].exit, blocks[latch].exit) =
                (Exit::Branch(goes_on, vec![header + 1, after]), Exit::Jump(header));
        } else {
            blocks[latch].exit = Exit::Branch(goes_on, vec![header, after]);
        }
    }
}
