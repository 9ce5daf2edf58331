//! Finds the loops that run a constant number of times.

use wavefold_ir::{BlockId, Function, Inst, Op, Type, Value};

use crate::edit::Edit;
use crate::flow::{Flow, only};

/// A counter that is not a plain sum is followed for this many steps.
const STEPS: u64 = 64;
/// The most operations between a counter and its next value, or the test.
const CHAIN: usize = 4;

/// Larger loops are not looked at, which keeps deep nests linear.
const BLOCKS: u32 = 256;

/// A loop with one way in, one way round and one way out.
pub(crate) struct CountedLoop {
    pub index: u32,
    pub header: u32,
    pub entry: u32,
    pub latch: u32,
    /// The block that tests, the outcome on which it leaves, and where it goes otherwise.
    pub exiting: u32,
    pub exits_if: bool,
    pub stay: u32,
    /// How often the header runs.
    pub trips: u64,
    /// The phi that it counts with, if that is a 32-bit sum, and the least and the greatest number that it can be.
    pub counter: Option<(Value, (i32, i32))>,
}

/// Operations with constants that are applied to a phi, the last one first.
struct Chain<'a> {
    function: &'a Function,
    phi: Value,
    steps: Vec<&'a Inst>,
}

impl<'a> Chain<'a> {
    fn to(function: &'a Function, mut value: Value) -> Option<Self> {
        let mut steps = Vec::new();
        while function[value].op != Op::Phi {
            let inst = &function[value];
            let mut variables =
                inst.args[..inst.direct_operands()].iter().filter(|&&arg| function[Value(arg)].op != Op::Const);
            value = Value(*only(&mut variables).filter(|_| inst.op.is_pure() && steps.len() < CHAIN)?);
            steps.push(inst);
        }
        Some(Self { function, phi: value, steps })
    }

    fn evaluate(&self, counter: u64) -> Option<u64> {
        self.steps.iter().try_rfold(counter, |value, inst| {
            let operand =
                |index: usize| (index < inst.direct_operands()).then(|| self.function.constant(inst.value(index)));
            let [left, right] = [0, 1].map(|index| operand(index).flatten().unwrap_or(value));
            inst.evaluate(left, right, self.function[inst.value(0)].ty.element_bits())
        })
    }

    /// The constant that the steps from number `first` on add, if that is all they do.
    fn sum(&self, first: usize) -> Option<i128> {
        let addend =
            |inst: &&Inst| (inst.op == Op::Add).then(|| self.function.signed_constant(inst.value(1))).flatten();
        self.steps.get(first..)?.iter().map(|inst| addend(inst).map(i128::from)).sum()
    }
}

pub(crate) fn counted(function: &Function, flow: &Flow, index: u32) -> Option<CountedLoop> {
    let header = Some(flow.loops.all()[index as usize]).filter(|found| found.size <= BLOCKS)?.header;
    let (entry, latch) = (flow.entry(index)?, flow.latch(index)?);
    let exits = flow.loops.nodes(index).iter().flat_map(|&from| flow.exits_from(index, from).map(move |to| (from, to)));
    let (exiting, exit) = only(exits)?;
    let branch = function.terminator(BlockId(exiting));
    if branch.op != Op::Branch || flow.loops.innermost(exiting) != index || !flow.dominators.dominates(exiting, latch) {
        return None;
    }
    let exits_if = branch.args[1] == exit;
    let test =
        Chain::to(function, branch.value(0)).filter(|test| function.phis(BlockId(header)).contains(&test.phi))?;
    let start = function.constant(function.value_from(test.phi, entry)?)?;
    let next = Chain::to(function, function.value_from(test.phi, latch)?).filter(|next| next.phi == test.phi)?;
    let trips = count_trips(start, &next, &test, exits_if.into())?;
    let last = next.sum(0).and_then(|step| i32::try_from(i128::from(start as i32) + step * i128::from(trips - 1)).ok());
    let range = last
        .filter(|_| function[test.phi].ty == Type::I32)
        .map(|last| (last.min(start as i32), last.max(start as i32)));
    Some(CountedLoop {
        counter: range.map(|range| (test.phi, range)),
        index,
        header,
        entry,
        latch,
        exiting,
        exits_if,
        stay: branch.args[1 + usize::from(exits_if)],
        trips,
    })
}

fn count_trips(start: u64, next: &Chain, test: &Chain, exits_on: u64) -> Option<u64> {
    let mut counter = start;
    for trips in 1..=STEPS {
        if test.evaluate(counter)? == exits_on {
            return Some(trips);
        }
        counter = next.evaluate(counter)?;
    }
    // While a sum stays within the positive numbers, a comparison of it changes only as it passes its bound.
    let compare = test.steps.first().filter(|inst| inst.op == Op::ICmp)?;
    let bound = i128::from(test.function.constant(compare.value(1))?);
    let (step, lead) = (next.sum(0)?, test.sum(1)?);
    let positive = 0..1i128 << (test.function[test.phi].ty.bits() - 1);
    let tested = |steps: i128| i128::from(start) + lead + steps * step;
    let nearest = (bound - tested(0)).checked_div(step).filter(|&steps| steps > 0)?;
    let exits_after = |steps: i128| {
        let counter = Inst::constant(test.function[test.phi].ty, (tested(steps) - lead) as u64).constant_bits();
        test.evaluate(counter) == Some(exits_on)
    };
    let steps = (nearest..=nearest + 1).find(|&steps| exits_after(steps))?;
    [bound, tested(0), tested(steps)].iter().all(|number| positive.contains(number)).then_some(steps as u64 + 1)
}
