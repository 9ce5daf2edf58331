//! Proves the tables that the optimiser reads: which opcodes commute, and which bits of a source matter.

use std::time::Duration;

use wavefold_fold::demanded_of_register;
use wavefold_isa::{Inst, Kind, Op, Operand, Target, Traits, Type, Unit};
use wavefold_semantics::{Binary, Domain, Mode, Number, Numbers, evaluate};

use crate::Verdict;
use crate::question::{Likeness, NO_MEANING, Question};

/// The bits of a result, and the constant sources, with which demanded bits are tried.
const DEMANDS: [u32; 3] = [0xff, 0x00f0_0000, u32::MAX];
const CONSTANTS: [u32; 2] = [8, 0x0904_0c01];

#[derive(Clone, Debug)]
pub enum Fact {
    /// Exchanging the first two sources and taking the commuted opcode changes no result.
    Commutes(Inst),
    /// The demanded bits of the result depend on no bits of the sources but those that the optimiser thinks.
    Demands(Inst, u32),
}

fn on_registers(op: Op) -> Inst {
    let register = |slot: usize| match op.info().srcs[slot] {
        Type::None => Operand::NONE,
        _ => Operand::new(Kind::VirtualVector, slot as u32, 1),
    };
    Inst { srcs: std::array::from_fn(register), ..Inst::new(op, &[], &[]) }
}

pub fn has_meaning(target: &Target, op: Op) -> bool {
    target.supports(op)
        && evaluate(&Numbers, target, Mode::default(), &on_registers(op), &|_, width| Number::new(width, 0)).is_some()
}

pub fn facts(target: &Target) -> Vec<Fact> {
    let mut facts = Vec::new();
    for &op in Op::all().iter().filter(|&&op| has_meaning(target, op) && !op.has(Traits::WRITES_EXEC)) {
        let inst = on_registers(op);
        facts.extend(op.commuted().filter(|_| op.unit() != Unit::Scalar).map(|_| Fact::Commutes(inst)));
        let has_constants = matches!(op.info().srcs[1], Type::B32) && op.info().defs[0] == Type::B32;
        let mut variants = vec![inst];
        for (slots, bits) in
            [0..1, 1..2, 2..3, 1..3].into_iter().flat_map(|slots| CONSTANTS.map(|bits| (slots.clone(), bits)))
        {
            let mut variant = inst;
            variant.srcs[slots]
                .iter_mut()
                .filter(|source| !source.is_none())
                .for_each(|source| *source = Operand::constant(bits));
            variants.extend(Some(variant).filter(|variant| has_constants && !variants.contains(variant)));
        }
        let demands = variants.into_iter().flat_map(|inst| DEMANDS.map(|demanded| (inst, demanded)));
        let is_telling = |(inst, demanded): &(Inst, u32)| {
            (0..3).any(|slot| {
                inst.srcs[slot].is_virtual()
                    && op.info().srcs[slot].bytes() == 4
                    && demanded_of_register(inst, slot, *demanded) != u32::MAX
            })
        };
        facts.extend(demands.filter(is_telling).map(|(inst, demanded)| Fact::Demands(inst, demanded)));
    }
    facts
}

impl Fact {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Commutes(_) => "commute",
            Self::Demands(..) => "demanded_bits",
        }
    }

    pub fn inst(&self) -> &Inst {
        let (Self::Commutes(inst) | Self::Demands(inst, _)) = self;
        inst
    }

    pub fn prove(&self, target: &Target, time_limit: Duration) -> Verdict {
        self.decide(&Question::new(target, Mode::default()), time_limit).unwrap_or(NO_MEANING)
    }

    fn decide(&self, question: &Question, time_limit: Duration) -> Option<Verdict> {
        let (inst, solver) = (self.inst(), &question.solver);
        let source = |slot: usize| question.input(&format!("%v{slot}"), |solver| solver.variable(64));
        let before = question.run(inst, &|slot| Some(source(slot)))?;
        let (after, bits) = match *self {
            Self::Commutes(_) => {
                let commuted = Inst { op: inst.op.commuted()?, ..*inst };
                (question.run(&commuted, &|slot| Some(source(if slot < 2 { 1 - slot } else { slot })))?, u64::MAX)
            }
            Self::Demands(_, demanded) => {
                let disturbed = |slot: usize| {
                    let is_narrow = inst.op.info().srcs[slot].dwords() == 1;
                    let spare = if is_narrow { !demanded_of_register(inst, slot, demanded) } else { 0 };
                    Some(solver.binary(Binary::Xor, source(slot), question.masked(solver.variable(64), spare.into())))
                };
                (question.run(inst, &disturbed)?, u64::from(demanded) | !0 << 32)
            }
        };
        let likeness = Likeness { bits, ty: inst.op.info().defs[0], ..Likeness::EXACT };
        let pairs: Vec<_> = (0..2).filter_map(|slot| Some((before.defs[slot]?, after.defs[slot]?, likeness))).collect();
        Some(question.decide(&pairs, time_limit))
    }
}
