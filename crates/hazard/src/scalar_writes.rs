//! Scalar results that are not forwarded, because a vector instruction read the register's earlier value.
//!
//! On gfx12 any such read puts the aligned pair at risk for good. On gfx11 it takes a read as the lane mask of a
//! wave64 instruction, and only the next write is at risk. Distance does not help: the reader of the new value needs an
//! `s_wait_alu` for the unit that wrote it.

use wavefold_isa::Feature;

use crate::events::Hazard;
use crate::model::{Model, Step};
use crate::roles::Roles;
use crate::span::Span;
use crate::table::Cure;
use crate::waits::AluWait;

const RULE: &str = "scalar register rewritten after a vector read";
const VCC: u128 = Span::VCC.scalar_bits();
const EVEN: u128 = u128::MAX / 3;

/// Sets of scalar registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ScalarWrites {
    at_risk: u128,
    by_scalar_unit: u128,
    by_vector_unit: u128,
}

fn bits(spans: &[Span]) -> u128 {
    spans.iter().fold(0, |bits, span| bits | span.scalar_bits())
}

impl ScalarWrites {
    /// After code that we cannot see.
    pub(crate) const UNKNOWN: Self = Self { at_risk: u128::MAX, by_scalar_unit: 0, by_vector_unit: 0 };

    pub(crate) fn join(&mut self, other: &Self) -> bool {
        let before = *self;
        self.at_risk |= other.at_risk;
        self.by_scalar_unit |= other.by_scalar_unit;
        self.by_vector_unit |= other.by_vector_unit;
        *self != before
    }

    #[inline]
    pub(crate) fn hazards(&self, model: &Model, step: &Step, found: &mut impl FnMut(Hazard)) {
        if self.by_scalar_unit | self.by_vector_unit != 0
            && step.roles.intersects(Roles::SCALAR_ALU | Roles::VECTOR_ALU)
        {
            self.hazards_of_reading(model, bits(&step.sources), step.roles.contains(Roles::VECTOR_ALU), found);
        }
    }

    pub(crate) fn hazards_of_reading(
        &self,
        model: &Model,
        read: u128,
        is_vector: bool,
        found: &mut impl FnMut(Hazard),
    ) {
        // Compilers disagree on what else ends the risk on gfx11.
        let is_advisory = !model.target().has(Feature::ScalarReadHazard);
        let from_vector = if is_vector { self.by_vector_unit } else { 0 };
        for (written, wait) in [
            (self.by_scalar_unit, AluWait::SCALAR_RESULTS),
            (from_vector & VCC, AluWait::VECTOR_VCC),
            (from_vector & !VCC, AluWait::VECTOR_SGPRS),
        ] {
            if written & read != 0 {
                let registers = Span::first_of(written & read);
                found(Hazard {
                    rule: RULE,
                    cure: Cure::AluWait(wait),
                    producer: None,
                    registers,
                    missing: 1,
                    is_advisory,
                });
            }
        }
    }

    pub(crate) fn advance(&mut self, model: &Model, step: &Step) {
        let (read, is_vector) = (bits(&step.sources), step.roles.contains(Roles::VECTOR_ALU));
        self.wait(AluWait::of(step.inst) | implied_wait(step, read));
        if !step.roles.intersects(Roles::SCALAR_ALU | Roles::VECTOR_ALU) || step.roles.contains(Roles::JUMP) {
            return;
        }
        let is_lasting = model.target().has(Feature::ScalarReadHazard);
        if is_vector && is_lasting {
            self.at_risk |= ((read | read >> 1) & EVEN) * 3;
        }
        let written = bits(&step.results) & self.at_risk;
        if written & VCC != 0 {
            self.by_scalar_unit &= !written | !VCC;
            self.by_vector_unit &= !written | !VCC;
        }
        *if is_vector { &mut self.by_vector_unit } else { &mut self.by_scalar_unit } |= written;
        if !is_lasting {
            self.at_risk &= !written;
            if step.roles.intersects(Roles::CARRY_IN | Roles::SELECTS_BY_MASK | Roles::DIVIDE_FMAS) {
                self.at_risk |= step.sources[2 + usize::from(step.roles.contains(Roles::DIVIDE_FMAS))].scalar_bits();
            }
        }
    }

    fn wait(&mut self, wait: AluWait) {
        let complete = |kind, registers| if wait.contains(kind) { registers } else { 0 };
        self.by_scalar_unit &= !complete(AluWait::SCALAR_RESULTS, u128::MAX);
        self.by_vector_unit &= !(complete(AluWait::VECTOR_VCC, VCC) | complete(AluWait::VECTOR_SGPRS, !VCC));
    }
}

/// What the hardware waits for by itself before it issues `step`.
fn implied_wait(step: &Step, read: u128) -> AluWait {
    let mut wait = AluWait::empty();
    if step.roles.intersects(Roles::SCALAR_LOAD | Roles::BUFFER) {
        wait = AluWait::all();
    } else if step.roles.contains(Roles::SCALAR_ALU) {
        wait.set(AluWait::VECTOR_VCC, read & VCC != 0);
        wait.set(AluWait::VECTOR_SGPRS, read & !VCC != 0);
    }
    wait
}
