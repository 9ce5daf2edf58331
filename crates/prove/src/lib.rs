//! Proves the optimiser's folds, on the same meanings of instructions that the emulator runs.
//!
//! A rule is proved once, for all operands. A fold that an algorithm made is proved as it was made, for all values of
//! the registers around it. Either way the solver looks for values on which the two sides differ, and a claim counts as
//! proved only if it finds that there are none.

mod fold;
mod question;
mod rule;
mod samples;
mod solver;
mod tables;

use std::fmt;
use std::time::Duration;

use wavefold_fold::rules::{self, Rule};
use wavefold_fold::{Event, Fold, Folder};
use wavefold_isa::Target;
use wavefold_mir::{Function, Text};

use tables::Fact;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Proved,
    Refuted(Counterexample),
    /// The solver ran out of time, or an instruction has no meaning that it can use.
    Unproved(&'static str),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    pub inputs: Vec<(String, u64)>,
    pub before: u64,
    pub after: u64,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Proved => f.write_str("proved"),
            Self::Unproved(reason) => write!(f, "unproved: {reason}"),
            Self::Refuted(Counterexample { inputs, before, after }) => {
                write!(f, "refuted: {before:#x} becomes {after:#x} for")?;
                inputs.iter().try_for_each(|(name, value)| write!(f, " {name}={value:#x}"))
            }
        }
    }
}

/// Something that the optimiser relies on, on one target.
#[derive(Clone, Debug)]
pub struct Claim {
    pub target: Target,
    statement: Statement,
}

#[derive(Clone, Debug)]
enum Statement {
    Rule(Rule),
    Fold(Box<Fold>),
    Fact(Fact),
}

impl Claim {
    /// `None` if the target lacks one of the rule's instructions.
    pub fn of_rule(rule: &Rule, target: Target) -> Option<Self> {
        rule::applies_to(rule, &target).then_some(Self { target, statement: Statement::Rule(*rule) })
    }

    pub fn of_fold(fold: Fold) -> Self {
        Self { target: fold.target, statement: Statement::Fold(Box::new(fold)) }
    }

    /// Optimises a function, and gives a claim for each fold that was made.
    pub fn of_function(function: &mut Function, target: Target) -> Vec<Self> {
        let events = Folder::default().run_logged(function, &target);
        events.into_iter().filter_map(Event::into_fold).map(Self::of_fold).collect()
    }

    /// The rules, the tables that the algorithms read, and what the algorithms make of every case of a kind: each pair
    /// of selections, each truth table, each pair of float predicates.
    pub fn of_rule_set(target: Target) -> Vec<Self> {
        let rules = rules::all().filter_map(|rule| Self::of_rule(rule, target));
        let facts = tables::facts(&target).into_iter().map(|fact| Self { target, statement: Statement::Fact(fact) });
        let samples = samples::all(&target).into_iter().flat_map(|mut sample| Self::of_function(&mut sample, target));
        rules.chain(facts).chain(samples).collect()
    }

    /// The name of the rule, fold or table.
    pub fn name(&self) -> &'static str {
        match &self.statement {
            Statement::Rule(rule) => rule.name,
            Statement::Fold(fold) => fold.name,
            Statement::Fact(fact) => fact.name(),
        }
    }

    pub fn prove(&self, time_limit: Duration) -> Verdict {
        match &self.statement {
            Statement::Rule(rule) => rule::prove(rule, &self.target, time_limit),
            Statement::Fold(fold) => fold::prove(fold, time_limit),
            Statement::Fact(fact) => fact.prove(&self.target, time_limit),
        }
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}: ", self.name(), self.target.name())?;
        match &self.statement {
            Statement::Rule(rule) => write!(f, "{} => {}", rule.pattern, rule.replacement),
            Statement::Fold(fold) => fold.fmt(f),
            Statement::Fact(fact) => Text(fact.inst()).fmt(f),
        }
    }
}
