//! Boolean circuits in which equal gates are shared, and their satisfiability.

use std::cell::RefCell;
use std::ops::Not;
use std::time::Instant;

use batsat::{BasicCallbacks, BasicSolver, Lit, SolverInterface, lbool};
use rustc_hash::FxHashMap;

/// A gate's output, negated if the lowest bit is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bit(u32);

impl Bit {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    fn gate(self) -> usize {
        self.0 as usize / 2
    }

    fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    fn negated_if(self, condition: bool) -> Self {
        Self(self.0 ^ u32::from(condition))
    }
}

impl From<bool> for Bit {
    fn from(value: bool) -> Self {
        Self::FALSE.negated_if(value)
    }
}

impl Not for Bit {
    type Output = Self;

    fn not(self) -> Self {
        self.negated_if(true)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Gate {
    False,
    Input,
    And(Bit, Bit),
    Xor(Bit, Bit),
}

pub struct Circuit {
    gates: RefCell<Vec<Gate>>,
    outputs: RefCell<FxHashMap<Gate, Bit>>,
}

pub enum Answer {
    Impossible,
    Possible(Model),
    OutOfTime,
}

/// A value for every gate.
pub struct Model(Vec<bool>);

impl Model {
    pub fn value(&self, bit: Bit) -> bool {
        self.0[bit.gate()] ^ bit.is_negated()
    }
}

impl Default for Circuit {
    fn default() -> Self {
        Self { gates: RefCell::new(vec![Gate::False]), outputs: RefCell::default() }
    }
}

impl Circuit {
    fn push(&self, gate: Gate) -> Bit {
        let mut gates = self.gates.borrow_mut();
        gates.push(gate);
        Bit((gates.len() as u32 - 1) * 2)
    }

    fn shared(&self, gate: Gate) -> Bit {
        *self.outputs.borrow_mut().entry(gate).or_insert_with(|| self.push(gate))
    }

    pub fn input(&self) -> Bit {
        self.push(Gate::Input)
    }

    pub fn and(&self, a: Bit, b: Bit) -> Bit {
        match (a.min(b), a.max(b)) {
            (Bit::FALSE, _) => Bit::FALSE,
            (Bit::TRUE, other) => other,
            _ if a == b => a,
            _ if a == !b => Bit::FALSE,
            (low, high) => self.shared(Gate::And(low, high)),
        }
    }

    pub fn or(&self, a: Bit, b: Bit) -> Bit {
        !self.and(!a, !b)
    }

    pub fn xor(&self, a: Bit, b: Bit) -> Bit {
        let [low, high] = [a.min(b), a.max(b)].map(|bit| bit.negated_if(bit.is_negated()));
        let positive = match low {
            Bit::FALSE => high,
            _ if low == high => Bit::FALSE,
            _ => self.shared(Gate::Xor(low, high)),
        };
        positive.negated_if(a.is_negated() != b.is_negated())
    }

    pub fn choose(&self, condition: Bit, if_true: Bit, if_false: Bit) -> Bit {
        if if_true == if_false {
            return if_true;
        }
        self.or(self.and(condition, if_true), self.and(!condition, if_false))
    }

    pub fn any(&self, bits: &[Bit]) -> Bit {
        bits.iter().fold(Bit::FALSE, |any, &bit| self.or(any, bit))
    }

    pub fn all(&self, bits: &[Bit]) -> Bit {
        bits.iter().fold(Bit::TRUE, |all, &bit| self.and(all, bit))
    }

    /// Looks for inputs that make `goal` true.
    pub fn satisfy(&self, goal: Bit, deadline: Instant) -> Answer {
        if goal == Bit::FALSE {
            return Answer::Impossible;
        }
        let mut callbacks = BasicCallbacks::new();
        callbacks.set_stop(move || Instant::now() >= deadline);
        let mut solver = BasicSolver::new(Default::default(), callbacks);
        let literals = self.encode(goal, &mut solver);
        match solver.solve_limited(&[]) {
            answer if answer == lbool::FALSE => Answer::Impossible,
            answer if answer == lbool::TRUE => Answer::Possible(
                self.run(|gate| literals[gate].is_some_and(|lit| solver.value_lit(lit) == lbool::TRUE)),
            ),
            _ => Answer::OutOfTime,
        }
    }

    /// Adds clauses for the gates that `goal` depends on, and gives their literals.
    fn encode(&self, goal: Bit, solver: &mut BasicSolver) -> Vec<Option<Lit>> {
        let gates = self.gates.borrow();
        let mut literals = vec![None; gates.len()];
        let literal = |bit: Bit, literals: &mut [Option<Lit>], solver: &mut BasicSolver| {
            let positive = *literals[bit.gate()].get_or_insert_with(|| Lit::new(solver.new_var_default(), true));
            if bit.is_negated() { !positive } else { positive }
        };
        let goal = literal(goal, &mut literals, solver);
        solver.add_clause_reuse(&mut vec![goal]);
        for (index, &gate) in gates.iter().enumerate().rev() {
            let Some(out) = literals[index] else { continue };
            let clauses = match gate {
                Gate::False => vec![vec![!out]],
                Gate::Input => continue,
                Gate::And(a, b) => {
                    let [a, b] = [a, b].map(|bit| literal(bit, &mut literals, solver));
                    vec![vec![!out, a], vec![!out, b], vec![out, !a, !b]]
                }
                Gate::Xor(a, b) => {
                    let [a, b] = [a, b].map(|bit| literal(bit, &mut literals, solver));
                    vec![vec![!out, a, b], vec![!out, !a, !b], vec![out, !a, b], vec![out, a, !b]]
                }
            };
            for mut clause in clauses {
                solver.add_clause_reuse(&mut clause);
            }
        }
        literals
    }

    fn run(&self, input: impl Fn(usize) -> bool) -> Model {
        let mut model = Model(Vec::new());
        for (index, &gate) in self.gates.borrow().iter().enumerate() {
            let value = match gate {
                Gate::False => false,
                Gate::Input => input(index),
                Gate::And(a, b) => model.value(a) & model.value(b),
                Gate::Xor(a, b) => model.value(a) ^ model.value(b),
            };
            model.0.push(value);
        }
        model
    }
}
