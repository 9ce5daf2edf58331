//! A record of what the optimiser did and declined to do, for explaining it and for proving it.

use std::fmt;

use wavefold_isa::{Inst, Op, Operand, Target};
use wavefold_mir::{FloatMode, Text};

use crate::graph::{Graph, State};

/// How many instructions around a fold are kept with it.
const CONTEXT_SIZE: usize = 256;

#[derive(Clone, Debug)]
pub enum Event {
    Folded(Box<Fold>),
    Refused { name: &'static str, inst: Inst, reason: Refusal },
}

/// One replacement, with the claim that `after` computes the `demanded` bits of what `before` computes.
#[derive(Clone, Debug)]
pub struct Fold {
    pub name: &'static str,
    pub target: Target,
    pub mode: FloatMode,
    pub before: Inst,
    /// The last of these has the result of `before`.
    pub after: Vec<Inst>,
    pub demanded: u32,
    /// The instructions that compute the sources of `before` and `after`, and theirs, nearest first.
    pub context: Vec<Inst>,
    /// Registers that all these read, with their bits that are known to be zero.
    pub known_zero: Vec<(u32, u32)>,
}

impl fmt::Display for Fold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let after: Vec<String> = self.after.iter().map(|inst| Text(inst).to_string()).collect();
        write!(f, "{} => {}", Text(&self.before), after.join("; "))
    }
}

impl Event {
    pub fn into_fold(self) -> Option<Fold> {
        match self {
            Self::Folded(fold) => Some(*fold),
            Self::Refused { .. } => None,
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folded(fold) => write!(f, "{}: {fold}", fold.name),
            Self::Refused { name, inst, reason } => write!(f, "no {name}: {}: {reason}", Text(inst)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The shape is not there, which is not worth a word.
    NoMatch,
    Unsupported(Op),
    NoEncoding(Op),
    NoSelection,
    NoGain,
    SccLive,
    Condition,
    MayNotContract,
    MayBeNan,
    SignOfZero,
    KeepsDenormals,
    LanesMaskedOff,
    OtherUsers,
    OtherViews,
    SignMoves,
    HighHalfNeeded,
    IeeeMode,
    NoLanePattern,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoMatch => f.write_str("the pattern does not match"),
            Self::Unsupported(op) => write!(f, "the target has no {op}"),
            Self::NoEncoding(op) => write!(f, "no encoding of {op} on this target takes these operand views"),
            Self::NoSelection => f.write_str("no single selection reads the same bits"),
            Self::NoGain => f.write_str("it costs no less, counting the values that other instructions still need"),
            Self::SccLive => f.write_str("it would overwrite SCC, which is still needed"),
            Self::Condition => f.write_str("the constants do not meet the rule's condition"),
            Self::MayNotContract => f.write_str("the operations are not both marked `contract`"),
            Self::MayBeNan => f.write_str("the result would differ for a NaN"),
            Self::SignOfZero => f.write_str("the sign of a zero would change, and the operation is not marked `nsz`"),
            Self::KeepsDenormals => f.write_str("the function keeps denormals"),
            Self::LanesMaskedOff => f.write_str("lanes without a source would end with another value"),
            Self::OtherUsers => f.write_str("other instructions need the inner value as it is"),
            Self::OtherViews => {
                f.write_str("the comparisons do not read the same views, or no one predicate covers both")
            }
            Self::SignMoves => f.write_str("the mask is not the sign bit of the selected part"),
            Self::HighHalfNeeded => f.write_str("the high half of the register is read, and would change"),
            Self::IeeeMode => f.write_str("`omod` does nothing in IEEE mode"),
            Self::NoLanePattern => f.write_str("no DPP pattern of the target takes the same lanes"),
        }
    }
}

impl Graph {
    #[inline]
    pub fn refuse(&mut self, name: &'static str, reason: Refusal) {
        if let Some(log) = self.log.as_mut().filter(|_| reason != Refusal::NoMatch) {
            let inst = self.function.insts[self.root as usize];
            if !matches!(log.last(), Some(Event::Refused { name: last, inst: same, .. }) if (*last, *same) == (name, inst))
            {
                log.push(Event::Refused { name, inst, reason });
            }
        }
    }

    /// Notes that the root is about to be replaced by `earlier` and then `last`.
    #[inline]
    pub fn record(&mut self, name: &'static str, earlier: &[Inst], last: &Inst) {
        if self.log.is_some() {
            let fold = self.describe(name, [earlier, &[*last]].concat());
            self.log.get_or_insert_default().push(Event::Folded(Box::new(fold)));
        }
    }

    /// A tuple of two has its parts as its sources.
    fn spelled_out(&self, index: u32) -> Inst {
        match self.inst(index) {
            inst if inst.op == Op::p_tuple && inst.control == 2 => {
                Inst::new(inst.op, &inst.defs, self.function.list(inst))
            }
            inst => *inst,
        }
    }

    #[cold]
    fn describe(&self, name: &'static str, after: Vec<Inst>) -> Fold {
        let (mut cone, mut known_zero, mut next) = (vec![self.root], Vec::new(), 0);
        let is_inst =
            |index: u32| self.states.get(index as usize).is_some_and(|state| !state.contains(State::HAS_EFFECT));
        for source in after.iter().flat_map(|inst| inst.srcs).filter(|source| source.is_virtual()) {
            let (definition, is_own) =
                (self.value(source).definition, after.iter().any(|inst| inst.defs[0].value == source.value));
            cone.extend(Some(definition).filter(|&index| is_inst(index) && !is_own && !cone.contains(&index)));
        }
        while let Some(&index) = cone.get(next) {
            next += 1;
            for register in
                self.spelled_out(index).srcs.into_iter().filter(|src| src.is_virtual()).flat_map(Operand::registers)
            {
                known_zero.push((register, self.function.known_zero[register as usize]));
                let definition = self.values[register as usize].definition;
                if is_inst(definition) && cone.len() < CONTEXT_SIZE && !cone.contains(&definition) {
                    cone.push(definition);
                }
            }
        }
        let context = cone[1..].iter().map(|&index| self.spelled_out(index)).collect();
        Fold {
            name,
            target: self.target,
            mode: self.function.float_mode,
            before: *self.root_inst(),
            after,
            demanded: self.demanded,
            context,
            known_zero,
        }
    }
}
