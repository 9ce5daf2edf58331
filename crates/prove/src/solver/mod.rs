//! A solver for formulas over bit vectors, floats and uninterpreted functions, by reduction to SAT.
//!
//! SAT solvers are poor at seeing that two large circuits agree, so equal things are made of the same gates where that
//! is easy: sums are put in one order, and a function is known to give equal results for equal arguments.

mod circuit;
mod float;
mod word;

use std::cell::{Cell, RefCell};
use std::time::Instant;

use rustc_hash::FxHashMap;
use wavefold_semantics::{Binary, Domain, FloatOp, Format, Opaque, Unary};

pub use circuit::{Answer, Model};
use circuit::{Bit, Circuit};
use word::{Word, complement, constant, resized, top};

/// A bit vector that depends on the solver's variables.
#[derive(Clone, Copy, Debug)]
pub struct Symbolic(usize);

#[derive(Clone, Copy, PartialEq)]
enum Function {
    Multiply,
    Float(FloatOp),
    Opaque(Opaque),
    Table(u32),
}

struct Application {
    function: Function,
    args: Vec<Word>,
    result: Word,
}

#[derive(Default)]
pub struct Solver {
    circuit: Circuit,
    words: RefCell<Vec<Word>>,
    assumptions: RefCell<Vec<Bit>>,
    applications: RefCell<Vec<Application>>,
    may_fuse: Cell<bool>,
    fusable: RefCell<Vec<Application>>,
    /// The addends of each sum, and of its low parts.
    sums: RefCell<FxHashMap<Word, Vec<Word>>>,
}

impl Solver {
    pub fn variable(&self, width: u32) -> Symbolic {
        self.name((0..width).map(|_| self.circuit.input()).collect())
    }

    pub fn assume(&self, truth: Symbolic) {
        self.assumptions.borrow_mut().push(self.word(truth)[0]);
    }

    pub fn is_nan(&self, float: Symbolic) -> Symbolic {
        self.name(vec![self.circuit.is_nan(&self.word(float))])
    }

    /// Looks for values of the variables for which `goal` and all assumptions hold.
    pub fn satisfy(&self, goal: Symbolic, deadline: Instant) -> Answer {
        let assumed = self.circuit.all(&self.assumptions.borrow());
        self.circuit.satisfy(self.circuit.and(assumed, self.word(goal)[0]), deadline)
    }

    pub fn value(&self, model: &Model, of: Symbolic) -> u64 {
        self.word(of).iter().rev().fold(0, |value, &bit| value << 1 | u64::from(model.value(bit)))
    }

    /// The entry at `index` of a table with unknown contents.
    pub fn look_up(&self, table: u32, index: Symbolic, width: u32) -> Symbolic {
        self.uninterpreted(Function::Table(table), width, &[index])
    }

    /// While this is on, a float sum with a product that was also made while it was on is rounded only once.
    pub fn may_fuse(&self, is_on: bool) {
        self.may_fuse.set(is_on);
    }

    /// The arguments of a multiply-add in place of a sum, if one addend is a product that may fuse, or its negation.
    fn fused(&self, addends: &[Word]) -> Option<Vec<Word>> {
        let (products, sign) = (self.fusable.borrow(), addends[0].len() - 1);
        (0..2).find_map(|place| {
            let addend = &addends[place];
            let product = products
                .iter()
                .find(|product| product.result.split_last().map(|(_, rest)| rest) == Some(&addend[..sign]))?;
            let mut args = [&product.args[..], &addends[1 - place..2 - place]].concat();
            args[0][sign] = self.circuit.xor(args[0][sign], self.circuit.xor(addend[sign], product.result[sign]));
            Some(args)
        })
    }

    fn uninterpreted(&self, function: Function, width: u32, args: &[Symbolic]) -> Symbolic {
        let args = args.iter().map(|&arg| self.word(arg)).collect();
        let result = self.word(self.variable(width));
        self.name(self.applied(function, args, result))
    }

    fn name(&self, word: Word) -> Symbolic {
        let mut words = self.words.borrow_mut();
        words.push(word);
        Symbolic(words.len() - 1)
    }

    fn word(&self, value: Symbolic) -> Word {
        self.words.borrow()[value.0].clone()
    }

    fn sum(&self, left: Word, right: Word) -> Word {
        let (mut sums, width) = (self.sums.borrow_mut(), left.len());
        let mut addends: Vec<Word> =
            [left, right].into_iter().flat_map(|word| sums.get(&word).cloned().unwrap_or_else(|| vec![word])).collect();
        addends.sort_by_cached_key(|word| (word.iter().any(|&bit| bit > Bit::TRUE), word.clone()));
        let sum = addends.iter().fold(constant(width, 0), |sum, addend| self.circuit.add(&sum, addend));
        for low in [16, 32, 64].into_iter().filter(|&low| low <= width) {
            sums.entry(sum[..low].to_vec())
                .or_insert_with(|| addends.iter().map(|word| word[..low].to_vec()).collect());
        }
        sum
    }

    /// Records that `result` is `function` of `args`, and so equals its other results wherever their arguments do.
    fn applied(&self, function: Function, args: Vec<Word>, result: Word) -> Word {
        let shape = |args: &[Word], result: &Word| (args.iter().map(Vec::len).collect::<Vec<_>>(), result.len());
        let mut applications = self.applications.borrow_mut();
        for other in applications.iter().filter(|other| other.function == function) {
            if shape(&other.args, &other.result) != shape(&args, &result) {
                continue;
            }
            if other.args == args {
                return other.result.clone();
            }
            let mut swapped = other.args.clone();
            if matches!(function, Function::Multiply | Function::Float(FloatOp::Add | FloatOp::Mul | FloatOp::Fma)) {
                swapped.swap(0, 1);
            }
            let agree = [&other.args, &swapped].map(|other| self.circuit.equal(&other.concat(), &args.concat()));
            let same_result = self.circuit.equal(&other.result, &result);
            self.assumptions.borrow_mut().push(self.circuit.or(!self.circuit.any(&agree), same_result));
        }
        applications.push(Application { function, args, result: result.clone() });
        result
    }
}

impl Domain for Solver {
    type Value = Symbolic;

    fn constant(&self, width: u32, bits: u64) -> Symbolic {
        self.name(constant(width as usize, bits as i64))
    }

    fn width(&self, value: Symbolic) -> u32 {
        self.words.borrow()[value.0].len() as u32
    }

    fn unary(&self, op: Unary, value: Symbolic) -> Symbolic {
        let word = self.word(value);
        self.name(match op {
            Unary::Not => complement(&word),
            Unary::Reverse => word.into_iter().rev().collect(),
            Unary::CountOnes => self.circuit.count_ones(&word),
            Unary::LeadingZeros => self.circuit.leading_zeros(&word, word.len()),
        })
    }

    fn binary(&self, op: Binary, left: Symbolic, right: Symbolic) -> Symbolic {
        let (circuit, a, b) = (&self.circuit, self.word(left), self.word(right));
        self.name(match op {
            Binary::Add => self.sum(a, b),
            Binary::Sub => circuit.subtract(&a, &b),
            Binary::Mul => self.applied(Function::Multiply, vec![a.clone(), b.clone()], circuit.multiply(&a, &b)),
            Binary::And => circuit.bitwise(Circuit::and, &a, &b),
            Binary::Or => circuit.bitwise(Circuit::or, &a, &b),
            Binary::Xor => circuit.bitwise(Circuit::xor, &a, &b),
            Binary::Shl => circuit.shift_left(&a, &b),
            Binary::Lshr => circuit.shift_right(&a, &b, Bit::FALSE).0,
            Binary::Ashr => circuit.shift_right(&a, &b, top(&a)).0,
            Binary::Equal => vec![circuit.equal(&a, &b)],
            Binary::UnsignedLess => vec![circuit.less(&a, &b)],
            Binary::SignedLess => vec![circuit.signed_less(&a, &b)],
        })
    }

    fn select(&self, condition: Symbolic, if_true: Symbolic, if_false: Symbolic) -> Symbolic {
        self.name(self.circuit.select(self.word(condition)[0], &self.word(if_true), &self.word(if_false)))
    }

    fn extract(&self, value: Symbolic, first: u32, width: u32) -> Symbolic {
        self.name(self.word(value)[first as usize..][..width as usize].to_vec())
    }

    fn extend(&self, value: Symbolic, width: u32, signed: bool) -> Symbolic {
        let word = self.word(value);
        self.name(resized(&word, width as usize, if signed { top(&word) } else { Bit::FALSE }))
    }

    fn concat(&self, high: Symbolic, low: Symbolic) -> Symbolic {
        self.name([self.word(low), self.word(high)].concat())
    }

    fn float(&self, op: FloatOp, args: &[Symbolic]) -> Symbolic {
        let args: Vec<Word> = args.iter().map(|&arg| self.word(arg)).collect();
        let fused = if op == FloatOp::Add && self.may_fuse.get() { self.fused(&args) } else { None };
        let (op, args) = fused.map_or((op, args), |args| (FloatOp::Fma, args));
        let (function, result) = (Function::Float(op), self.circuit.float(op, &args));
        if op == FloatOp::Mul && self.may_fuse.get() {
            self.fusable.borrow_mut().push(Application { function, args: args.clone(), result: result.clone() });
        }
        self.name(self.applied(function, args, result))
    }

    fn opaque(&self, function: Opaque, width: u32, args: &[Symbolic]) -> Symbolic {
        let result = self.uninterpreted(Function::Opaque(function), width, args);
        // All that is known of a float result is that it is no signalling NaN.
        if !matches!(function, Opaque::FrexpExponent | Opaque::DivScaleFlag | Opaque::Narrow { .. }) {
            let float = self.word(result);
            let is_quiet = float[Format::of_width(width).fraction_bits() as usize - 1];
            self.assumptions.borrow_mut().push(self.circuit.or(!self.circuit.is_nan(&float), is_quiet));
        }
        result
    }
}

#[cfg(test)]
mod tests;
