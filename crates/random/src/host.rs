//! Computes a program's results on the host, all work-items in step.

use std::collections::HashSet;

use wavefold_semantics::Format;

use crate::arithmetic;
use crate::program::{ARRAY_BYTES, Exit, Expr, Function, Op, Program, Space, Statement, TOTALS, Type};

/// The most expressions that a program may evaluate.
const FUEL: u32 = 30_000;

/// What the kernel's buffers hold afterwards.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Results {
    pub output: Vec<u8>,
    pub totals: [u32; TOTALS.len()],
}

/// A value for each active work-item.
type Values = Vec<u64>;

struct Host<'a> {
    program: &'a Program,
    results: Results,
    lds: Vec<u8>,
    fuel: u32,
    broken_promises: HashSet<*const Expr>,
}

/// One call of a function.
struct Frame {
    /// By variable, then by work-item.
    variables: Vec<Vec<u64>>,
    private: Vec<u8>,
    /// In rising order.
    active: Vec<usize>,
}

impl Program {
    /// `None` if it runs too long, breaks a promise, or has a work-item that needs one that is not with it.
    pub(crate) fn results(&self) -> Option<Results> {
        self.run().filter(|host| host.broken_promises.is_empty()).map(|host| host.results)
    }

    /// Takes away the flags that do not hold. Says whether the program has results then.
    pub(crate) fn drop_broken_promises(&mut self) -> bool {
        let Some(Host { broken_promises, .. }) = self.run() else { return false };
        self.for_each_expression(|expr| {
            if broken_promises.contains(&std::ptr::from_ref(expr)) {
                expr.promise = "";
            }
        });
        true
    }

    fn run(&self) -> Option<Host<'_>> {
        let results = Results { output: vec![0; self.items * self.output_bytes], totals: [0; TOTALS.len()] };
        let lds = vec![0; self.items * ARRAY_BYTES];
        let mut host = Host { program: self, results, lds, fuel: FUEL, broken_promises: HashSet::new() };
        let arguments: Vec<_> = self.arguments.iter().map(|&argument| vec![argument; self.items]).collect();
        host.call(self.kernel(), &arguments, &(0..self.items).collect::<Vec<_>>())?;
        Some(host)
    }
}

impl Host<'_> {
    fn call(&mut self, function: &Function, arguments: &[Values], callers: &[usize]) -> Option<Values> {
        let items = self.program.items;
        let variables = vec![vec![0; items]; function.variables.len()];
        let mut frame = Frame { variables, private: vec![0; items * ARRAY_BYTES], active: callers.to_vec() };
        arguments.iter().enumerate().for_each(|(variable, values)| frame.assign(variable, values));

        let (mut next, mut returned) = (vec![None; items], vec![0; items]);
        callers.iter().for_each(|&item| next[item] = Some(0));
        while let Some(number) = next.iter().flatten().copied().min() {
            self.fuel = self.fuel.checked_sub(1)?;
            frame.active = (0..items).filter(|&item| next[item] == Some(number)).collect();
            let block = &function.blocks[number];
            block.statements.iter().try_for_each(|statement| self.execute(statement, &mut frame))?;
            let values = match &block.exit {
                Exit::Branch(value, _) | Exit::Return(Some(value)) => self.evaluate(value, &mut frame)?,
                _ => vec![0; frame.active.len()],
            };
            for (&item, value) in frame.active.iter().zip(values) {
                let is_truth = matches!(&block.exit, Exit::Branch(condition, _) if condition.ty == Type::BOOL);
                let targets = block.exit.targets();
                next[item] = targets.get((value ^ u64::from(is_truth)) as usize).or(targets.last()).copied();
                returned[item] = value;
            }
        }
        Some(callers.iter().map(|&item| returned[item]).collect())
    }

    fn execute(&mut self, statement: &Statement, frame: &mut Frame) -> Option<()> {
        match statement {
            Statement::Assign(variable, value) => {
                let values = self.evaluate(value, frame)?;
                frame.assign(*variable, &values);
            }
            Statement::Store(space, [index, value]) => {
                let (indices, values) = (self.evaluate(index, frame)?, self.evaluate(value, frame)?);
                for ((&item, index), bits) in frame.active.iter().zip(indices).zip(values) {
                    let place = self.place(*space, value.ty, item, index);
                    let array = match space {
                        Space::Private => &mut frame.private,
                        Space::Lds => &mut self.lds,
                        _ => &mut self.results.output,
                    };
                    array[place].copy_from_slice(&bits.to_le_bytes()[..value.ty.bytes()]);
                }
            }
            Statement::Total(cell, value) => {
                for value in self.evaluate(value, frame)? {
                    let (total, op) = (&mut self.results.totals[*cell], Op::Binary(TOTALS[*cell]));
                    *total = arithmetic::element(op, Type::I32, Type::I32, [u64::from(*total), value, 0]) as u32;
                }
            }
        }
        Some(())
    }

    fn place(&self, space: Space, ty: Type, item: usize, index: u64) -> std::ops::Range<usize> {
        let size = self.program.array_bytes(space);
        let start = index as usize * ty.bytes() % size + if space == Space::Input { 0 } else { item * size };
        start..start + ty.bytes()
    }

    fn evaluate(&mut self, expr: &Expr, frame: &mut Frame) -> Option<Values> {
        self.fuel = self.fuel.checked_sub(1)?;
        let args = expr.args.iter().map(|arg| self.evaluate(arg, frame)).collect::<Option<Vec<_>>>()?;
        match expr.op {
            Op::Call(callee) => return self.call(&self.program.functions[callee], &args, &frame.active),
            Op::Exchange if frame.active.len() < self.program.items => return None,
            Op::Binary(name) | Op::Cast(name) if !expr.promise.is_empty() => {
                let from = expr.args[0].ty;
                let keeps = |(&a, &b): (&u64, &u64)| {
                    (0..from.count).all(|index| {
                        arithmetic::keeps_promise(
                            expr.promise,
                            name,
                            expr.ty,
                            from,
                            [a, b].map(|bits| from.get(bits, index)),
                        )
                    })
                };
                if !args[0].iter().zip(&args[args.len() - 1]).all(keeps) {
                    self.broken_promises.insert(expr);
                }
            }
            _ => {}
        }
        let each = frame.active.iter().enumerate().map(|(position, &item)| {
            let own = [0, 1, 2].map(|slot| args.get(slot).map_or(0, |values| values[position]));
            Some(match expr.op {
                Op::Constant(bits) => bits,
                Op::Variable(variable) => frame.variables[variable][item],
                Op::ItemId => item as u64,
                Op::Load { space, .. } => {
                    let array = match space {
                        Space::Input => &self.program.input,
                        Space::Output => &self.results.output,
                        Space::Private => &frame.private,
                        Space::Lds => &self.lds,
                    };
                    array[self.place(space, expr.ty, item, own[0])]
                        .iter()
                        .rev()
                        .fold(0, |bits, &byte| bits << 8 | u64::from(byte))
                }
                Op::Ballot
                | Op::ReadFirstLane
                | Op::ReadLane(_)
                | Op::Dpp { .. }
                | Op::Permute
                | Op::Swizzle(_)
                | Op::Exchange => self.across_lanes(expr.op, item, own, &args[0], &frame.active)?,
                _ => within_lane(expr, own),
            })
        });
        each.collect()
    }

    fn across_lanes(&self, op: Op, item: usize, own: [u64; 3], values: &[u64], active: &[usize]) -> Option<u64> {
        let size = self.program.wave_size;
        let (first, lane) = (item / size * size, item % size);
        let of_item = |item: usize| active.binary_search(&item).ok().map(|position| values[position]);
        let of_lane = |lane: usize| of_item(first + lane);
        match op {
            Op::Ballot => Some((0..size).map(|lane| of_lane(lane).unwrap_or(0) << lane).sum()),
            Op::ReadFirstLane => (0..size).find_map(of_lane),
            Op::ReadLane(source) => of_lane(source as usize),
            Op::Permute => of_lane(lane / 32 * 32 + own[1] as usize % 32),
            Op::Swizzle(bits) => of_lane(lane ^ bits as usize),
            Op::Dpp { rows, banks, .. } if rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1 == 0 => Some(own[1]),
            Op::Dpp { pattern, fills_with_zero, .. } => {
                let source =
                    dpp_column(pattern as usize, lane % 16).and_then(|column| of_lane(lane / 16 * 16 + column));
                Some(source.unwrap_or(if fills_with_zero { 0 } else { own[1] }))
            }
            _ => of_item(own[1] as usize % self.program.items),
        }
    }
}

/// The source of a lane within its row of 16.
fn dpp_column(pattern: usize, column: usize) -> Option<usize> {
    let source = match pattern >> 4 {
        0x10 => column + pattern % 16,
        0x11 => column.wrapping_sub(pattern % 16),
        0x12 => (16 + column - pattern % 16) % 16,
        0x14 if pattern == 0x140 => 15 - column,
        0x14 => column / 8 * 8 + 7 - column % 8,
        _ => column / 4 * 4 + (pattern >> (column % 4 * 2)) % 4,
    };
    (source < 16).then_some(source)
}

fn within_lane(expr: &Expr, args: [u64; 3]) -> u64 {
    let (ty, from) = (expr.ty, expr.args[0].ty);
    let [a, b, c] = args;
    match expr.op {
        Op::Bitcast if from.is_float => from.build(|index| {
            if Format::of_width(from.bits).decode(from.get(a, index)).is_nan() { 0 } else { from.get(a, index) }
        }),
        Op::Bitcast if ty.is_float => a & !ty.build(|_| 1 << (ty.bits - 2)),
        Op::Bitcast => a,
        Op::Extract => from.get(a, b as u32 % from.count),
        Op::Insert => ty.build(|index| if index == c as u32 % ty.count { b } else { ty.get(a, index) }),
        Op::Shuffle(mask) => ty.build(|index| {
            let source = (mask >> (4 * index) & 15) as u32;
            from.get(if source < from.count { a } else { b }, source % from.count)
        }),
        op => ty.build(|index| {
            // One truth value may select among whole vectors.
            let element =
                |slot: usize| expr.args.get(slot).map_or(0, |arg| arg.ty.get(args[slot], index % arg.ty.count));
            arithmetic::element(op, ty, from, [0, 1, 2].map(element))
        }),
    }
}

impl Frame {
    fn assign(&mut self, variable: usize, values: &[u64]) {
        self.active.iter().zip(values).for_each(|(&item, &value)| self.variables[variable][item] = value);
    }
}
