//! Computes a program's results on the host, all work-items in step.

mod arithmetic;
mod lanes;
mod memory;
mod promises;
mod vectors;

use std::collections::HashMap;

pub(crate) use arithmetic::CONVERTIBLE;

use crate::expr::{Expr, Op};
use crate::program::{Exit, Function, Program, Statement, TOTALS_BYTES};
use crate::types::Bits;

/// The most elements that a work-item may compute, and how deep calls may nest.
const FUEL: u32 = 20_000;
const MAX_CALL_DEPTH: u32 = 12;
/// What a variable that starts as poison holds until it is assigned. None of those is wide enough to equal it.
const POISON: Bits = Bits::MAX;

/// What the kernel's buffers hold afterwards.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Results {
    pub output: Vec<u8>,
    pub shared: Vec<u8>,
}

/// A program that has defined results, with them.
#[derive(Clone, Debug)]
pub struct Case {
    pub(crate) program: Program,
    pub(crate) results: Results,
}

/// The elements of each active work-item in turn.
type Values = Vec<Bits>;

struct Host<'a> {
    program: &'a Program,
    results: Results,
    input: Vec<u8>,
    lds: Vec<u8>,
    private: Vec<u8>,
    fuel: u32,
    depth: u32,
    broken: HashMap<*const Expr, Breach>,
}

/// The promises of one expression that did not hold.
#[derive(Clone, Copy, Default)]
struct Breach {
    flags: bool,
    needs_guard: bool,
    /// The bits that were set in any offset of an access.
    offsets: u32,
}

/// One call of a function.
struct Frame<'a> {
    function: &'a Function,
    /// By variable, the values of all work-items.
    variables: Vec<Values>,
    array: Vec<u8>,
    /// In rising order.
    active: Vec<usize>,
}

impl Case {
    /// Takes away the promises that do not hold. `None` if the program runs too long or does something undefined.
    pub(crate) fn new(mut program: Program) -> Option<Self> {
        let Host { results, broken, .. } = Host::run(&program)?;
        program.for_each_expression(|expr| {
            let Some(breach) = broken.get(&std::ptr::from_ref(expr)) else { return };
            if let Op::Load(access) | Op::Store(access) = &mut expr.op {
                access.align = 1 << breach.offsets.trailing_zeros();
            }
            expr.promise = if breach.flags { "" } else { expr.promise };
            expr.is_bare &= !breach.needs_guard;
        });
        Some(Self { program, results })
    }
}

impl<'a> Host<'a> {
    fn run(program: &'a Program) -> Option<Self> {
        let (items, array_bytes) = (program.items, program.array_bytes);
        let shared = vec![0; TOTALS_BYTES + items.div_ceil(program.wave_size) * array_bytes];
        let mut host = Self {
            program,
            results: Results { output: vec![0; items * program.output_bytes], shared },
            input: program.input.clone(),
            lds: vec![0; items * array_bytes],
            private: vec![0; items * array_bytes],
            fuel: FUEL,
            depth: 0,
            broken: HashMap::new(),
        };
        let arguments: Vec<_> = program.arguments().map(|(_, elements)| elements.repeat(items)).collect();
        host.call(program.kernel(), &arguments, &(0..items).collect::<Vec<_>>())?;
        Some(host)
    }

    fn call(&mut self, function: &'a Function, arguments: &[Values], callers: &[usize]) -> Option<Values> {
        let items = self.program.items;
        self.depth = Some(self.depth + 1).filter(|&depth| depth <= MAX_CALL_DEPTH)?;
        let variables = function.variables.iter().map(|variable| {
            vec![if variable.starts_as_poison { POISON } else { 0 }; items * variable.ty.count as usize]
        });
        let array = vec![0; items * self.program.array_bytes];
        let mut frame = Frame { function, variables: variables.collect(), array, active: callers.to_vec() };
        for (variable, values) in frame.variables.iter_mut().zip(arguments) {
            scatter(values, callers, variable, items);
        }

        let count = function.result.map_or(1, |ty| ty.count as usize);
        let (mut next, mut returned) = (vec![None; items], vec![0; items * count]);
        callers.iter().for_each(|&item| next[item] = Some(0));
        while let Some(number) = next.iter().flatten().copied().min() {
            self.fuel = self.fuel.checked_sub(1)?;
            frame.active.clear();
            frame.active.extend((0..items).filter(|&item| next[item] == Some(number)));
            let block = &function.blocks[number];
            for statement in &block.statements {
                let (Statement::Assign(_, value) | Statement::Effect(value)) = statement;
                let values = self.evaluate(value, &mut frame)?;
                if let Statement::Assign(variable, _) = *statement {
                    scatter(&values, &frame.active, &mut frame.variables[variable], items);
                }
            }
            let values = block.exit.value().map_or(Some(Vec::new()), |value| self.evaluate(value, &mut frame))?;
            let cases = match &block.exit {
                Exit::Branch(_, cases, _) => &cases[..],
                Exit::Unreachable => return None,
                Exit::Return(Some(_)) => {
                    scatter(&values, &frame.active, &mut returned, items);
                    &[]
                }
                _ => &[],
            };
            for (position, &item) in frame.active.iter().enumerate() {
                let choice = cases.iter().position(|&case| case == values[position]).unwrap_or(cases.len());
                next[item] = block.exit.targets().get(choice).copied();
            }
        }
        self.depth -= 1;
        Some(gather(&returned, callers, items))
    }

    fn breach(&mut self, expr: &Expr) -> &mut Breach {
        self.broken.entry(expr).or_default()
    }

    fn call_either(&mut self, callees: [usize; 2], args: &[Values], active: &[usize]) -> Option<Values> {
        let count = self.program.functions[callees[0]].result?.count as usize;
        let mut results = vec![0; active.len() * count];
        for (callee, truth) in callees.into_iter().zip([1, 0]) {
            let positions: Vec<_> = (0..active.len()).filter(|&position| args[0][position] == truth).collect();
            let arguments: Vec<_> = args[1..].iter().map(|values| gather(values, &positions, active.len())).collect();
            let callers: Vec<_> = positions.iter().map(|&position| active[position]).collect();
            let values = self.call(&self.program.functions[callee], &arguments, &callers)?;
            scatter(&values, &positions, &mut results, active.len());
        }
        Some(results)
    }

    fn evaluate(&mut self, expr: &Expr, frame: &mut Frame) -> Option<Values> {
        self.fuel = self.fuel.checked_sub(expr.ty.count)?;
        let mut args = expr.args.iter().map(|arg| self.evaluate(arg, frame)).collect::<Option<Vec<_>>>()?;
        let (program, active) = (self.program, &frame.active);
        let results = match expr.op {
            Op::Constant(bits) => vec![bits; active.len() * expr.ty.count as usize],
            Op::Variable(variable) => {
                let values = gather(&frame.variables[variable], active, program.items);
                let is_poison = frame.function.variables[variable].starts_as_poison && values.contains(&POISON);
                (!is_poison).then_some(values)?
            }
            Op::ItemId => active.iter().map(|&item| item as Bits).collect(),
            Op::LaneId => active.iter().map(|&item| (item % program.wave_size) as Bits).collect(),
            Op::Freeze | Op::Cast("addrspacecast") => args.pop()?,
            Op::Bitcast => vectors::bitcast(expr.args[0].ty, expr.ty, program.flush, args[0].clone()),
            Op::Select | Op::Build | Op::Extract | Op::Insert | Op::Shuffle(_) | Op::Reduce(_) => {
                vectors::rearrange(expr, &args)
            }
            Op::Base(_) | Op::Offset(_) | Op::Load(_) | Op::Atomic(_) | Op::Store(_) | Op::Bulk(_) | Op::Total(_) => {
                return self.memory(expr, &args, frame);
            }
            Op::Call(callee) => self.call(&program.functions[callee], &args, active)?,
            Op::CallEither(callees) => self.call_either(callees, &args, active)?,
            Op::Ballot
            | Op::ReadFirstLane
            | Op::ReadLane(_)
            | Op::Dpp { .. }
            | Op::Permute
            | Op::Swizzle(_)
            | Op::Exchange
            | Op::Matrix(_) => lanes::apply(program, expr, &args, active)?,
            _ => arithmetic::apply(expr, program.flush, &args),
        };
        if !expr.promise.is_empty() && !promises::are_kept(expr, program.flush, &args, &results) {
            self.breach(expr).flags = true;
        }
        if expr.is_bare && promises::needs_guard(expr, program.flush, &args, &results) {
            self.breach(expr).needs_guard = true;
        }
        Some(results)
    }
}

/// The values of some of `lanes` lanes.
fn gather(all: &[Bits], some: &[usize], lanes: usize) -> Values {
    match all.len() / lanes {
        _ if some.len() == lanes => all.to_vec(),
        1 => some.iter().map(|&lane| all[lane]).collect(),
        count => some.iter().flat_map(|&lane| &all[lane * count..][..count]).copied().collect(),
    }
}

fn scatter(values: &[Bits], some: &[usize], all: &mut [Bits], lanes: usize) {
    let count = all.len() / lanes;
    for (&lane, value) in some.iter().zip(values.chunks(count)) {
        all[lane * count..].iter_mut().zip(value).for_each(|(place, &element)| *place = element);
    }
}
