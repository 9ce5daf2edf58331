//! What the two halves of a dual-issue pair must agree on.

use super::vector::ScalarReads;
use super::{Outcome, Validator, require, require_of};
use crate::Slot::*;
use crate::{Encoding, Generation, Inst, Kind, Op, Refusal, Target};

impl Target {
    /// Checks that two instructions can be the halves of a pair, whatever encodings they name. Both read their sources
    /// before either writes; that they do not depend on each other is for the caller to know.
    pub fn validate_pair(&self, x: &Inst, y: &Inst) -> Result<(), Refusal> {
        self.pair(x, y).map_err(|(slot, reason)| self.refuse(slot, reason))
    }

    fn pair(&self, x: &Inst, y: &Inst) -> Outcome {
        let mut first = Validator::new(self, x, Encoding::DualX);
        first.run()?;
        let mut second = Validator { literal: first.literal, ..Validator::new(self, y, Encoding::DualY) };
        second.run()?;

        let mut reads = ScalarReads::new();
        first.add_scalar_reads(&mut reads);
        second.add_scalar_reads(&mut reads);
        let count = reads.len() + usize::from(second.literal.is_some());
        require(count <= 2, &"a pair can read only two scalar registers or literals")?;

        let differ = |slot, mask: u32| {
            x[slot].kind != Kind::Vgpr || y[slot].kind != Kind::Vgpr || (x[slot].value ^ y[slot].value) & mask != 0
        };
        require_of(
            Def0,
            differ(Def0, 1),
            &"one result of a pair must be in an even register and the other in an odd one",
        )?;
        if self.generation() >= Generation::Gfx12 && x.op == Op::v_mov_b32 && y.op == Op::v_mov_b32 {
            return Ok(());
        }
        for (slot, mask) in [(Src0, 3), (Src1, 3), (Src2, 1)] {
            require_of(slot, differ(slot, mask), &"the halves of a pair must read this source from different banks")?;
        }
        Ok(())
    }
}
