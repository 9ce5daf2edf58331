//! Makes programs and their functions. The other files each add a family of statements or expressions.

mod addresses;
mod expressions;
mod floats;
mod flow;
mod input;
mod integers;
mod lanes;
mod memory;
mod themes;
mod vectors;

use fastrand::Rng;
use wavefold_isa::Target;

use crate::expr::{Expr, Op, Space};
use crate::host::Case;
use crate::program::{Block, Exit, Flush, Function, Home, MAX_ALIGN, Program, Record, Statement, Variable};
use crate::types::Type;
use addresses::Index;
use input::interesting;
use memory::Cursor;
use themes::{Style, Theme};

/// The kernel's first parameters. It never assigns them, so their values are known here but not to the compiler.
const ANCHORS: [Type; 2] = [Type::I32, Type::I64];
/// The most dwords that a call passes, which leaves room for its pointers.
const ARGUMENT_DWORDS: usize = 88;
const MAX_FIELDS: usize = 6;

/// What is known about the lanes that run a statement together.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Company {
    /// Nothing, so no lane may look at another.
    Unknown,
    /// They are those that took the same branches.
    SamePath,
    Everyone,
}

/// What is asked of an expression.
#[derive(Clone, Copy)]
struct Wanted {
    ty: Type,
    /// Left for its operands.
    depth: u32,
    is_uniform: bool,
}

impl Wanted {
    fn of(self, ty: Type) -> Self {
        Self { ty, ..self }
    }
}

/// Makes one function.
struct Generator<'a> {
    rng: &'a mut Rng,
    style: &'a Style,
    /// It has the functions that this one may call.
    program: &'a Program,
    function: Function,
    /// For each variable, whether it is given only values that all lanes agree on.
    is_uniform: Vec<bool>,
    /// The variables that any expression may read, and those that any statement may assign.
    readable: Vec<usize>,
    assignable: Vec<usize>,
    /// Those of the loops around the current statement.
    counters: Vec<Index>,
    cursors: Vec<Cursor>,
    company: Company,
    /// Whether a jump may lead to the current statement past those before it.
    has_jumps: bool,
}

impl Case {
    /// The same seed and target give the same case.
    pub fn generate(seed: u64, target: &Target) -> Self {
        let mut rng = Rng::with_seed(seed);
        loop {
            let mut program = attempt(&mut rng, target);
            if rng.u8(..3) > 0 {
                program.for_each_expression(|expr| expr.promise = rng.choice(promises(expr)).unwrap_or(&""));
            }
            program.for_each_expression(|expr| expr.is_bare = rng.u8(..64) < bareness(expr));
            if let Some(case) = Self::new(program) {
                return case;
            }
        }
    }
}

fn attempt(rng: &mut Rng, target: &Target) -> Program {
    let style = &Style::choose(rng, target);
    let items = [64, 64, 64, 64, 128, 40, 100][rng.usize(..if style.has(Theme::Matrices) { 5 } else { 7 })];
    let flush = [Flush::Single, Flush::Single, Flush::All].get(rng.usize(..10)).filter(|_| style.may_flush());
    let others: Vec<_> = (0..rng.u8(1..5)).map(|_| style.types[rng.usize(..style.types.len())]).collect();
    let parameters: Vec<_> = ANCHORS.into_iter().chain(others.into_iter().filter(|ty| ty.bits <= 64)).collect();
    let mut program = Program {
        functions: Vec::new(),
        arguments: parameters
            .iter()
            .flat_map(|&ty| vec![ty; ty.count as usize])
            .map(|ty| interesting(rng, ty))
            .collect(),
        input: input::bytes(rng),
        items,
        rows: [1, 1, 1, 1, 2, 4][rng.usize(..6)],
        wave_size: target.wave_size() as usize,
        output_bytes: 0,
        array_bytes: [32, 64, 64, 128, 160][rng.usize(..5)],
        flush: flush.copied().unwrap_or(Flush::Nothing),
        limits: style.limits(rng),
        is_noalias: rng.bool(),
        is_aligned: rng.bool(),
        requires_size: rng.u8(..3) == 0,
        wraps_arguments: rng.u8(..4) == 0,
    };
    for _ in 0..if style.has(Theme::Calls) { rng.usize(1..4) } else { 0 } {
        let callee = Generator::new(rng, style, &program).callee();
        program.functions.push(callee);
    }
    let (kernel, output_bytes) = Generator::new(rng, style, &program).kernel(&parameters);
    program.functions.push(kernel);
    Program { output_bytes, ..program }
}

/// The flags that an operation may be given, before the host has seen which hold.
fn promises(expr: &Expr) -> &'static [&'static str] {
    let has_floats = expr.ty.is_float() || expr.args.first().is_some_and(|arg| arg.ty.is_float());
    match expr.op {
        Op::Binary("add" | "sub" | "mul" | "shl") | Op::Cast("trunc") => &["nuw", "nsw", "nsw", "nuw nsw"],
        Op::Binary("lshr" | "ashr" | "udiv" | "sdiv") => &["exact"],
        Op::Binary("or") => &["disjoint"],
        Op::Cast("zext" | "uitofp") => &["nneg"],
        Op::Offset(_) => &["inbounds", "inbounds", "inbounds nuw", "nusw", "nuw"],
        Op::Binary("fadd" | "fsub" | "fmul") | Op::Intrinsic("fma") => {
            &["contract", "contract", "nsz", "nnan ninf", "nnan ninf nsz contract"]
        }
        Op::Binary("fdiv") => &["nnan", "nnan ninf"],
        Op::Intrinsic("minnum" | "maxnum" | "minimum" | "maximum" | "minimumnum" | "maximumnum")
        | Op::Negate
        | Op::Clamp
        | Op::Select
        | Op::Compare(_)
            if has_floats =>
        {
            &["nnan", "nsz", "nnan nsz", "nnan ninf"]
        }
        Op::Compare(_) if expr.args[0].ty.route().is_none() => &["", "samesign"],
        _ => &[],
    }
}

/// How many operations in 64 like this one are made bare, before the host has seen which can be.
fn bareness(expr: &Expr) -> u8 {
    match expr.op {
        Op::Offset(_) => 1,
        Op::Bitcast if !expr.ty.is_float() && !expr.args[0].ty.is_float() => 0,
        Op::Binary("shl" | "lshr" | "ashr" | "udiv" | "urem" | "sdiv" | "srem")
        | Op::Intrinsic("ctlz" | "cttz" | "abs" | "minnum" | "maxnum" | "minimumnum" | "maximumnum")
        | Op::Cast("fptosi" | "fptoui")
        | Op::Clamp
        | Op::Bitcast
        | Op::Extract
        | Op::Insert => 48,
        _ => 0,
    }
}

impl<'a> Generator<'a> {
    fn new(rng: &'a mut Rng, style: &'a Style, program: &'a Program) -> Self {
        let function = Function {
            variables: Vec::new(),
            parameters: 0,
            result: None,
            record: [Record::Value, Record::Value, Record::Fields, Record::Whole][rng.usize(..4)],
            is_inlinable: rng.u8(..4) == 0,
            blocks: vec![Block { statements: Vec::new(), exit: Exit::Return(None) }],
        };
        let (is_uniform, readable, assignable, counters, cursors) = Default::default();
        let company = Company::Unknown;
        Self {
            rng,
            style,
            program,
            function,
            is_uniform,
            readable,
            assignable,
            counters,
            cursors,
            company,
            has_jumps: false,
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn any_type(&mut self) -> Type {
        self.pick(&self.style.types)
    }

    fn is_kernel(&self) -> bool {
        self.function.result.is_none()
    }

    /// A variable that only the caller knows of.
    fn hidden_variable(&mut self, ty: Type, is_uniform: bool) -> usize {
        let variables = &mut self.function.variables;
        let has_room = || variables.iter().filter(|variable| variable.home == Home::Field).count() < MAX_FIELDS;
        let home = match self.rng.u8(..4) {
            0 if self.style.has(Theme::Slots) => Home::Slot,
            1 | 2 if self.style.has(Theme::Structs) && ty.route().is_none() && has_room() => Home::Field,
            _ => Home::Value,
        };
        variables.push(Variable { ty, home, starts_as_poison: ty.route().is_some() });
        self.is_uniform.push(is_uniform);
        variables.len() - 1
    }

    fn variable(&mut self, ty: Type, is_uniform: bool, is_assignable: bool) -> usize {
        let variable = self.hidden_variable(ty, is_uniform);
        self.readable.push(variable);
        self.assignable.extend(is_assignable.then_some(variable));
        variable
    }

    fn read(&self, variable: usize) -> Expr {
        Expr::new(self.function.variables[variable].ty, Op::Variable(variable), [])
    }

    fn kernel(mut self, parameters: &[Type]) -> (Function, usize) {
        if !self.style.returns_early {
            self.company = Company::Everyone;
        }
        for (number, &ty) in parameters.iter().enumerate() {
            self.variable(ty, true, number >= ANCHORS.len());
        }
        self.declare_variables();
        (0..self.rng.usize(1..6)).for_each(|_| self.top_level_statement());
        let output_bytes = self.publish();
        (self.function, output_bytes)
    }

    /// Its first parameter says how often it may call itself. Some have the type of the one before them.
    fn callee(mut self) -> Function {
        let (result, parameters) = match self.program.functions.last() {
            Some(twin) if self.one_in(3) => (twin.result, twin.parameter_types().collect()),
            _ => (Some(self.any_type()), self.parameters()),
        };
        self.function.result = result;
        for (number, ty) in parameters.into_iter().enumerate() {
            self.variable(ty, false, number > 0);
        }
        self.declare_variables();
        for _ in 0..self.rng.usize(1..3) {
            self.top_level_statement();
            if self.one_in(5) {
                self.recursion();
            }
        }
        let (last, result) = (self.current(), result.map(|ty| self.expression(ty, 3, false)));
        self.function.blocks[last].exit = Exit::Return(result);
        self.function
    }

    fn parameters(&mut self) -> Vec<Type> {
        let (count, mut dwords) = (self.pick(&[0, 1, 2, 3, 3, 40]), 0);
        let fits = |ty: &Type| {
            dwords += ty.bytes().div_ceil(4) + usize::from(self.program.wraps_arguments);
            dwords < ARGUMENT_DWORDS.min(self.style.vector_registers / 2)
        };
        let types = (0..count).map(|_| self.style.types[self.rng.usize(..self.style.types.len())]);
        std::iter::once(Type::I32).chain(types.take_while(fits)).collect()
    }

    fn declare_variables(&mut self) {
        self.function.parameters = self.function.variables.len();
        let uniform_share = self.pick(&[1, 1, 2, 5]);
        let (count, mut dwords) = (self.rng.usize(2..9), self.style.live_dwords(self.rng));
        for number in 0.. {
            if number >= count && dwords == 0 {
                break;
            }
            let (ty, is_uniform) = (self.any_type(), self.rng.u8(..6) < uniform_share);
            let value = if self.rng.bool() { self.input(ty, is_uniform) } else { self.expression(ty, 2, is_uniform) };
            let variable = self.variable(ty, is_uniform, true);
            self.push(Statement::Assign(variable, value));
            dwords = dwords.saturating_sub(ty.bytes().div_ceil(4));
        }
        if self.style.has(Theme::Memory) {
            (0..self.rng.u8(..3)).for_each(|_| self.declare_cursor());
        }
    }

    /// Stores the variables, and some arrays, after the part of the output that statements use. Gives its size.
    fn publish(&mut self) -> usize {
        let (mut end, array_bytes) = (self.program.array_bytes, self.program.array_bytes);
        let place = |start: usize| Expr::base(Space::Output).advanced(start as i128);
        for space in [Space::Lds, Space::Private] {
            if self.style.has(Theme::Memory) && self.one_in(3) {
                let length = Expr::splat(Type::I32, array_bytes as i32);
                self.push(Statement::Effect(Expr::effect(Op::Bulk("memcpy"), [place(end), Expr::base(space), length])));
                end += array_bytes;
            }
        }
        for variable in self.readable.split_off(ANCHORS.len()) {
            let value = self.read(variable).storable();
            let (bytes, align) = (value.ty.bytes(), value.ty.bytes().next_power_of_two().min(MAX_ALIGN));
            let start = end.next_multiple_of(align);
            self.push(Statement::Effect(place(start).store(value, align)));
            end = start + bytes;
        }
        end.next_multiple_of(MAX_ALIGN)
    }
}
