//! Encodes the listing with its guards. Branches and addresses are left blank.

use wavefold_hazard::{Clause, Model};
use wavefold_isa::{Encoding, Feature, Inst, Op, Target, Unit, encode_valid};

use crate::Error;
use crate::guard::{Guard, Guards};
use crate::hints::{self, Delays};
use crate::listing::Listing;

#[derive(Debug, Default)]
pub struct Emitter {
    pub words: Vec<u32>,
    /// For each instruction of the listing, the number of words up to its end.
    pub ends: Vec<u32>,
    clause: Clause,
    added: Vec<Inst>,
}

#[cold]
fn unencodable(target: &Target, inst: &Inst, why: impl ToString) -> Error {
    Error::Unencodable { inst: wavefold_mir::Text(inst).to_string(), target: target.name(), why: why.to_string() }
}

#[inline]
fn encode(target: &Target, inst: &Inst, words: &mut Vec<u32>) -> Result<(), Error> {
    wavefold_isa::encode(target, inst, words).or_else(|_| encode_otherwise(target, inst, words))
}

#[cold]
fn encode_otherwise(target: &Target, inst: &Inst, words: &mut Vec<u32>) -> Result<(), Error> {
    let encoding = target.best_encoding(inst).unwrap_or(inst.encoding);
    wavefold_isa::encode(target, &Inst { encoding, ..*inst }, words).map_err(|why| unencodable(target, inst, why))
}

/// Whether registers cannot have made an instruction invalid that was valid when it was selected. `shorten` gives the
/// native encoding only to operands that fit it, but for the halves that reach only low registers.
#[inline]
fn needs_no_check(inst: &Inst, target: &Target) -> bool {
    let info = inst.op.info();
    let has_halves =
        || target.has(Feature::True16) && [info.defs[0], info.srcs[0], info.srcs[1]].iter().any(|ty| ty.is_16_bit());
    match info.unit {
        Unit::Scalar | Unit::Branch => true,
        Unit::Vector => inst.encoding == Encoding::Native && !has_halves(),
        _ => false,
    }
}

impl Emitter {
    pub fn emit(
        &mut self,
        listing: &Listing,
        guards: &Guards,
        model: &mut Model,
        is_trusting: bool,
    ) -> Result<(), Error> {
        let target = *model.target();
        let Self { words, ends, clause, added } = self;
        words.clear();
        ends.clear();
        clause.end();
        let (insts, may_replay) = (&listing.insts[..], target.xnack().may_be_on());
        let (mut delays, has_delays) = (Delays::default(), target.supports(Op::s_delay_alu));
        for run in (0..listing.run_count()).map(|run| listing.run(run)) {
            let mut hard_clause_end = 0;
            delays.start_run();
            for place in run.clone() {
                let (inst, guard) = (&insts[place], guards.list[place]);
                if guard != Guard::NONE {
                    guard.instructions(inst, model, |inst| added.push(inst));
                    clause.end();
                }
                if !inst.op.unit().is_memory() {
                    if inst.op != Op::p_wait && inst.op != Op::s_waitcnt {
                        clause.end();
                    }
                } else if may_replay && clause.advance(&model.step(inst), place as u32).is_some() {
                    clause.restart(&model.step(inst), place as u32);
                    added.push(Inst::new(Op::s_nop, &[], &[]));
                } else if target.supports(Op::s_clause) && place >= hard_clause_end {
                    let length = hints::clause_length(&insts[place..run.end], &guards.list[place..run.end]);
                    hard_clause_end = place + length;
                    added.extend(hints::clause(length));
                }

                if !added.is_empty() {
                    for inst in added.drain(..) {
                        delays.pass(&inst);
                        encode_valid(&target, &inst, words);
                    }
                }
                match (inst.op, inst.encoding) {
                    (Op::p_wait | Op::s_waitcnt, _) | (_, Encoding::DualX) => {}
                    (_, Encoding::DualY) => {
                        delays.before(&insts[place - 1..=place], &target, words);
                        // `dual` has validated it.
                        wavefold_isa::encode_valid_pair(&target, &insts[place - 1], inst, words);
                    }
                    _ => {
                        if has_delays {
                            delays.before(&insts[place..=place], &target, words);
                        }
                        if is_trusting && needs_no_check(inst, &target) {
                            encode_valid(&target, inst, words)
                        } else {
                            encode(&target, inst, words)?
                        }
                    }
                }
                ends.push(words.len() as u32);
            }
        }
        Ok(())
    }
}
