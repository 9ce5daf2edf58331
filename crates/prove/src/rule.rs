//! Proves a rule for all operands and constants.

use std::time::Duration;

use wavefold_fold::rules::{NAMES, Needs, PACKED_FORMS, Range, Rule, Stage, Term};
use wavefold_fold::{hardware_op, negation};
use wavefold_isa::{Flags, Inst, Kind, Op, Operand, Target, Type, View};
use wavefold_semantics::{Domain, Mode, Unary, low_bits};

use crate::Verdict;
use crate::question::{Likeness, NO_MEANING, Question};
use crate::solver::Symbolic;

fn opcodes(term: &Term) -> impl Iterator<Item = Op> {
    term.parts().into_iter().filter_map(|part| if let Term::Apply(op, _) = part { Some(op) } else { None })
}

fn packed_form(op: Op) -> Option<Op> {
    PACKED_FORMS.iter().find(|(_, plain)| *plain == op).map(|&(packed, _)| packed)
}

pub fn applies_to(rule: &Rule, target: &Target) -> bool {
    opcodes(&rule.pattern).chain(opcodes(&rule.replacement)).all(|op| target.supports(hardware_op(target, op)))
}

pub fn prove(rule: &Rule, target: &Target, time_limit: Duration) -> Verdict {
    let is_float = opcodes(&rule.pattern).any(|op| op.info().srcs[0].is_float() || op.info().defs[0].is_float());
    let modes: &[(bool, bool)] = match rule.needs {
        Needs::F32_FLUSH => &[(false, true)],
        // Contraction leaves out all that happens to the product, the flushing of a denormal too.
        needs if needs.contains(Needs::CONTRACT) || !is_float => &[(true, true)],
        _ => &[(true, true), (false, true), (true, false), (false, false)],
    };
    // A pattern for bytes also matches the halves of packed instructions.
    let matches_halves = rule.stage == Stage::Lanes(1) && opcodes(&rule.pattern).all(|op| packed_form(op).is_some());
    let readings = modes
        .iter()
        .flat_map(|&mode| [(mode, false), (mode, true)])
        .filter(|&(_, is_packed)| matches_halves || !is_packed);
    let mut verdicts = readings.map(|((single, other), is_packed)| {
        let reading = Reading { question: Question::new(target, Mode::new(single, other)), rule, is_packed };
        reading.prove(time_limit).unwrap_or(NO_MEANING)
    });
    verdicts.find(|verdict| *verdict != Verdict::Proved).unwrap_or(Verdict::Proved)
}

struct Reading<'a> {
    question: Question<'a>,
    rule: &'a Rule,
    is_packed: bool,
}

/// Where a term stands.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Pattern { lane: usize },
    Replacement,
}

impl Reading<'_> {
    fn prove(&self, time_limit: Duration) -> Option<Verdict> {
        let (rule, solver) = (self.rule, &self.question.solver);
        let condition = self.value(&rule.condition, Side::Replacement)?;
        solver.assume(solver.unary(Unary::Not, self.question.is_zero(condition)));
        solver.may_fuse(rule.needs.contains(Needs::CONTRACT));
        let before = match rule.stage {
            Stage::Lanes(bytes) => self.packed(bytes, |lane| self.value(&rule.pattern, Side::Pattern { lane }))?,
            _ => self.value(&rule.pattern, Side::Pattern { lane: 0 })?,
        };
        solver.may_fuse(false);
        let after = self.value(&rule.replacement, Side::Replacement)?;

        let types =
            [rule.pattern, rule.replacement].map(|term| term.opcode().map_or(Type::None, |op| op.info().defs[0]));
        let is_half = types.iter().any(|ty| ty.is_16_bit()) && !matches!(rule.stage, Stage::Lanes(_));
        let likeness = Likeness {
            bits: if is_half { 0xffff } else { u64::MAX },
            ty: if types[0].is_float() { types[0] } else { types[1] },
            ignores_sign_of_zero: rule.needs.contains(Needs::NO_SIGNED_ZEROS),
        };
        // Each lane alone is much easier for the solver than all together.
        let lanes = if let Stage::Lanes(bytes) = rule.stage { 8 * bytes } else { 64 };
        let parts =
            (0..solver.width(before)).step_by(lanes).map(|first| likeness.bits & low_bits(lanes as u32) << first);
        let pairs: Vec<_> = parts.map(|bits| (before, after, Likeness { bits, ..likeness })).collect();
        Some(self.question.decide(&pairs, time_limit))
    }

    /// The low bytes of each lane, side by side.
    fn packed(&self, bytes: usize, lane: impl Fn(usize) -> Option<Symbolic>) -> Option<Symbolic> {
        let lanes = (0..4 / bytes).map(|number| Some(self.question.resized(lane(number)?, 8 * bytes as u32)));
        lanes.reduce(|low, high| Some(self.question.solver.concat(high?, low?)))?
    }

    fn variable(&self, number: usize, lane: Option<usize>) -> Symbolic {
        let parts = self.rule.pattern.parts();
        let range = parts.iter().find_map(|part| match *part {
            Term::Within(range, &Term::Variable(variable)) if variable == number => Some(range),
            _ => None,
        });
        let is_wide = opcodes(&self.rule.pattern).any(|op| op.info().srcs[0].bytes() == 8);
        let is_per_lane = matches!(self.rule.stage, Stage::Lanes(_));
        let name = lane.filter(|_| is_per_lane).map_or(NAMES[number].into(), |lane| format!("{}{lane}", NAMES[number]));
        self.question.input(&name, |solver| match range {
            Some(Range { bytes, is_signed }) => solver.extend(solver.variable(8 * bytes as u32), 32, is_signed),
            None => solver.variable(if is_wide && lane.is_some() { 64 } else { 32 }),
        })
    }

    fn value(&self, term: &Term, side: Side) -> Option<Symbolic> {
        match (*term, side, self.rule.stage) {
            (Term::Variable(number), Side::Pattern { lane }, _) => Some(self.variable(number, Some(lane))),
            (Term::Variable(number), _, Stage::Lanes(bytes)) => {
                self.packed(bytes, |lane| Some(self.variable(number, Some(lane))))
            }
            (Term::Variable(number), ..) => Some(self.variable(number, Some(0))),
            (Term::Lane(lane, inner), ..) => self.value(inner, Side::Pattern { lane }),
            (Term::Within(range, &Term::ByteOf(inner)), ..) => Some(self.question.solver.extend(
                self.question.resized(self.value(inner, side)?, 8),
                32,
                range.is_signed,
            )),
            (Term::ByteOf(inner), ..) => {
                let solver = &self.question.solver;
                Some(solver.concat(solver.variable(24), self.question.resized(self.value(inner, side)?, 8)))
            }
            (Term::Within(_, inner), ..) => self.value(inner, side),
            (Term::Apply(..) | Term::Clamped(_) | Term::Keeping(..), ..) => {
                let (inst, sources) = self.instruction(term, side)?;
                self.question.run(&inst, &|slot| sources[slot])?.defs[0]
            }
            _ => term.constant(&self.question.solver, &|number| self.variable(number, None)),
        }
    }

    /// An instruction, and the values of its slots.
    fn instruction(&self, term: &Term, side: Side) -> Option<(Inst, [Option<Symbolic>; 4])> {
        let (op, terms) = match *term {
            Term::Apply(op, terms) => (op, terms),
            Term::Clamped(inner) => {
                return self.instruction(inner, side).map(|(inst, values)| (inst.with_flags(Flags::CLAMP), values));
            }
            Term::Keeping(view, inner, old) => {
                let (mut inst, mut values) = self.instruction(inner, side)?;
                (inst.defs[0].view, values[Inst::TIED]) = (view, Some(self.value(old, side)?));
                return Some((inst, values));
            }
            _ => return None,
        };
        let op = if self.is_packed && side != Side::Replacement { packed_form(op)? } else { op };
        let (mut inst, mut values) = (Inst::new(op, &[], &[]), [None; 4]);
        inst.flags.set(Flags::NO_NANS, self.rule.needs.contains(Needs::NO_NANS) && side != Side::Replacement);
        for (slot, term) in terms.iter().enumerate() {
            let (view, term) = match *term {
                Term::Negated(inner) => (View { modifiers: negation(op.info().srcs[slot]), ..View::PLAIN }, inner),
                Term::Viewed(view, inner) => (view, inner),
                _ => (View::PLAIN, term),
            };
            let operand = if let Term::Number(bits) = *term {
                Operand::constant(bits)
            } else {
                Operand::new(Kind::VirtualVector, 0, 1)
            };
            (inst.srcs[slot], values[slot]) = (Operand { view, ..operand }, Some(self.value(term, side)?));
        }
        Some((inst, values))
    }
}
