//! Pairs independent vector instructions, which then issue as one.
//!
//! Each candidate takes the nearest later one that can move up to it past arithmetic, and whose registers are in
//! other banks. No instruction leaves its run or passes a branch, so the places that the listing keeps stay right.

use wavefold_hazard::Span;
use wavefold_isa::{Encoding, Inst, Kind, Op, Operand, Target, Traits, Unit};

use crate::listing::Listing;
use crate::shorten::commuted;

/// How many later instructions are tried.
const WINDOW: usize = 12;

pub fn pair(listing: &mut Listing, target: &Target) {
    if target.dual_halves().next().is_none() {
        return;
    }
    let is_candidate = |inst: &Inst| inst.encoding == Encoding::Native && target.dual_opcode(inst.op).is_some();
    for run in 0..listing.run_count() {
        let places = listing.run(run);
        let insts = &mut listing.insts[places];
        for place in 0..insts.len() {
            if is_candidate(&insts[place]) {
                let end = insts.len().min(place + 1 + WINDOW);
                pair_first(&mut insts[place..end], is_candidate, target);
            }
        }
    }
}

/// The registers of a candidate, which has one result.
struct Registers {
    result: Span,
    sources: [Span; 3],
}

impl Registers {
    #[inline]
    fn of(candidate: &Inst) -> Self {
        Self { result: Span::of(candidate.defs[0]), sources: [0, 1, 2].map(|slot| Span::of(candidate.srcs[slot])) }
    }

    #[inline]
    fn needs_result_of(&self, earlier: &Inst) -> bool {
        let is_needed = |written: Span| written.overlaps_any(&self.sources) | written.overlaps(self.result);
        earlier.defs.iter().any(|&written| !written.is_none() && is_needed(Span::of(written)))
    }

    #[inline]
    fn overwrites_source_of(&self, earlier: &Inst) -> bool {
        self.result.overlaps_any(&earlier.srcs.map(Span::of))
    }
}

/// Whether a vector instruction may move above this one, if their operands allow.
fn can_be_passed(inst: &Inst) -> bool {
    let is_arithmetic = matches!(inst.op.unit(), Unit::Scalar | Unit::Vector | Unit::Transcendental);
    // The listing keeps the places of the instructions that make an address.
    is_arithmetic
        && inst.op != Op::s_getpc_b64
        && !inst.op.has(Traits::WRITES_EXEC | Traits::SIDE_EFFECTS)
        && !inst.defs.iter().any(|result| result.is_scalar() && result.value >= Operand::EXEC_LO)
}

fn pair_first(insts: &mut [Inst], is_candidate: impl Fn(&Inst) -> bool, target: &Target) {
    for place in 1..insts.len() {
        let (first, between, second) = (&insts[0], &insts[1..place], &insts[place]);
        if (first.defs[0].value ^ second.defs[0].value) & 1 == 1
            && is_candidate(second)
            && let moving = Registers::of(second)
            && !moving.needs_result_of(first)
            // What it depends on is mostly just before it.
            && between.iter().rev().all(|other| !moving.needs_result_of(other) && !moving.overwrites_source_of(other))
            && let Some(pair) = as_pair(first, second, target)
        {
            insts[1..=place].rotate_right(1);
            insts[..2].copy_from_slice(&pair);
            return;
        }
        if !can_be_passed(second) {
            return;
        }
    }
}

fn as_pair(first: &Inst, second: &Inst, target: &Target) -> Option<[Inst; 2]> {
    let forms = |inst: &Inst| {
        let other = commuted(inst, target).filter(|other| other.srcs[1].kind == Kind::Vgpr);
        [Some(*inst), other].into_iter().flatten()
    };
    let halves = |x: Inst, y: Inst| {
        // Most pairs fail on this, which is quick to see.
        let shares_bank = |slot: usize| {
            x.srcs[slot].is_vector() && y.srcs[slot].is_vector() && (x.srcs[slot].value ^ y.srcs[slot].value) & 3 == 0
        };
        if shares_bank(1) || shares_bank(0) && x.op != Op::v_mov_b32 {
            return None;
        }
        let pair = [Inst { encoding: Encoding::DualX, ..x }, Inst { encoding: Encoding::DualY, ..y }];
        target.validate_pair(&pair[0], &pair[1]).is_ok().then_some(pair)
    };
    // The first half must not overwrite a source of the second.
    let may_swap = !Registers::of(second).overwrites_source_of(first);
    forms(first).find_map(|one| {
        forms(second).find_map(|other| halves(one, other).or_else(|| halves(other, one).filter(|_| may_swap)))
    })
}
