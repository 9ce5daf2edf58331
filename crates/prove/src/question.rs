//! Asks whether two values can differ.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use wavefold_isa::{Flags, Inst, Target, Type};
use wavefold_semantics::{Binary, Domain, Input, Mode, Outputs, Unary, evaluate, low_bits};

use crate::solver::{Answer, Solver, Symbolic};
use crate::{Counterexample, Verdict};

pub const NO_MEANING: Verdict = Verdict::Unproved("an instruction has no meaning that the solver can use");

/// What counts as the same result.
#[derive(Clone, Copy)]
pub struct Likeness {
    pub bits: u64,
    /// If it is a float type, any NaN is like any other.
    pub ty: Type,
    pub ignores_sign_of_zero: bool,
}

impl Likeness {
    pub const EXACT: Self = Self { bits: u64::MAX, ty: Type::B32, ignores_sign_of_zero: false };
}

pub struct Question<'a> {
    pub solver: Solver,
    pub target: &'a Target,
    mode: Mode,
    /// The variables to show in a counterexample.
    inputs: RefCell<Vec<(String, Symbolic)>>,
}

/// The width of each float in a value of this type.
fn float_width(ty: Type) -> Option<u32> {
    match ty {
        Type::F16 | Type::PackedF16 => Some(16),
        Type::F32 | Type::PackedF32 | Type::Mixed => Some(32),
        Type::F64 => Some(64),
        _ => None,
    }
}

impl<'a> Question<'a> {
    pub fn new(target: &'a Target, mode: Mode) -> Self {
        Self { solver: Solver::default(), target, mode, inputs: RefCell::default() }
    }

    /// The variable of this name, which `make` gives the first time.
    pub fn input(&self, name: &str, make: impl FnOnce(&Solver) -> Symbolic) -> Symbolic {
        let known = self.inputs.borrow().iter().find(|(known, _)| known == name).map(|&(_, value)| value);
        known.unwrap_or_else(|| {
            let value = make(&self.solver);
            self.inputs.borrow_mut().push((name.into(), value));
            value
        })
    }

    pub fn lane(&self) -> Symbolic {
        self.input("lane", |solver| solver.variable(self.target.wave_size().ilog2()))
    }

    /// Truncates, or extends with zeros.
    pub fn resized(&self, value: Symbolic, width: u32) -> Symbolic {
        if width <= self.solver.width(value) {
            self.solver.extract(value, 0, width)
        } else {
            self.solver.extend(value, width, false)
        }
    }

    pub fn masked(&self, value: Symbolic, bits: u64) -> Symbolic {
        let width = self.solver.width(value);
        self.solver.binary(Binary::And, value, self.solver.constant(width, bits & low_bits(width)))
    }

    pub fn is_zero(&self, value: Symbolic) -> Symbolic {
        self.solver.binary(Binary::Equal, value, self.solver.constant(self.solver.width(value), 0))
    }

    /// What an instruction gives if `source` gives its slots. An empty `Inst::TIED` holds anything.
    pub fn run(&self, inst: &Inst, source: &dyn Fn(usize) -> Option<Symbolic>) -> Option<Outputs<Symbolic>> {
        let read = |input: Input, width: u32| {
            let value = match input {
                Input::Source(slot) => source(slot),
                Input::Old => source(Inst::TIED),
                Input::Lane => Some(self.lane()),
                Input::Scc => Some(self.input("scc", |solver| solver.variable(1))),
                Input::Exec => Some(self.input("exec", |solver| solver.variable(64))),
            };
            value.map_or_else(|| self.solver.variable(width), |value| self.resized(value, width))
        };
        let outputs = evaluate(&self.solver, self.target, self.mode, inst, &read)?;
        if inst.flags.contains(Flags::NO_NANS) {
            let info = inst.op.info();
            let unselected = (0..3).filter(|&slot| inst.srcs[slot].view.select == Default::default());
            let sources = unselected.map(|slot| (source(slot), info.srcs[slot]));
            for (value, ty) in sources.chain([(outputs.defs[0], info.defs[0])]) {
                if let Some((value, width)) = value.zip(float_width(ty)).filter(|_| !ty.is_packed()) {
                    self.solver.assume(self.solver.unary(Unary::Not, self.solver.is_nan(self.resized(value, width))));
                }
            }
        }
        Some(outputs)
    }

    fn are_alike(&self, before: Symbolic, after: Symbolic, likeness: Likeness) -> Symbolic {
        let (solver, width) = (&self.solver, self.solver.width(before));
        let both =
            |test: &dyn Fn(Symbolic) -> Symbolic, [a, b]: [Symbolic; 2]| solver.binary(Binary::And, test(a), test(b));
        let float = float_width(likeness.ty).filter(|&float| float <= width);
        let element = float.unwrap_or(width);
        (0..width).step_by(element as usize).fold(solver.constant(1, 1), |all, first| {
            let pair = [before, after].map(|value| solver.extract(value, first, element));
            let mut is_alike =
                self.is_zero(self.masked(solver.binary(Binary::Xor, pair[0], pair[1]), likeness.bits >> first));
            if float.is_some() {
                is_alike = solver.binary(Binary::Or, is_alike, both(&|value| solver.is_nan(value), pair));
            }
            if float.is_some() && likeness.ignores_sign_of_zero {
                let is_zero = |value| self.is_zero(self.masked(value, low_bits(element - 1)));
                is_alike = solver.binary(Binary::Or, is_alike, both(&is_zero, pair));
            }
            solver.binary(Binary::And, all, is_alike)
        })
    }

    /// Whether the values of each pair are always alike.
    pub fn decide(&self, pairs: &[(Symbolic, Symbolic, Likeness)], time_limit: Duration) -> Verdict {
        let deadline = Instant::now() + time_limit;
        for &(before, after, likeness) in pairs {
            let after = self.resized(after, self.solver.width(before));
            match self.solver.satisfy(self.solver.unary(Unary::Not, self.are_alike(before, after, likeness)), deadline)
            {
                Answer::Impossible => {}
                Answer::OutOfTime => return Verdict::Unproved("the solver ran out of time"),
                Answer::Possible(model) => {
                    let value = |value| self.solver.value(&model, value);
                    let inputs =
                        self.inputs.borrow().iter().map(|(name, input)| (name.clone(), value(*input))).collect();
                    return Verdict::Refuted(Counterexample { inputs, before: value(before), after: value(after) });
                }
            }
        }
        Verdict::Proved
    }
}
