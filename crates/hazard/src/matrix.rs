//! How long an MFMA instruction keeps the matrix unit, and the wait states that follow from that.

use wavefold_isa::{Feature, Target};

use crate::events::Meeting;
use crate::roles::Roles;

/// The passes, of four cycles each, that the opcode named `name` takes on its narrowest inputs.
pub(crate) fn passes(name: &str, roles: Roles, target: &Target) -> u8 {
    let side = [("_4x4x", 2), ("_16x16x", 8)].iter().find(|(shape, _)| name.contains(shape)).map_or(16, |row| row.1);
    let has_blocks = name.contains("b_");
    if roles.contains(Roles::DOUBLE_MATRIX) {
        if has_blocks { 4 } else { 8 << u8::from(target.has(Feature::LateMatrixResults)) }
    } else if target.has(Feature::SplitMatrixUnit) && roles.contains(Roles::DENSE_MATRIX) && !has_blocks {
        side / 2
    } else {
        side
    }
}

/// Whether an instruction whose input formats are in its `cbsz` and `blgp` fields has an 8-bit input.
pub(crate) fn has_byte_input(control: u32) -> bool {
    control & 7 < 2 || control >> 8 & 7 < 2
}

impl Meeting<'_> {
    fn is_from(&self, roles: Roles) -> bool {
        self.event.roles.contains(roles)
    }

    fn late(&self) -> u8 {
        u8::from(self.target.has(Feature::LateMatrixResults))
    }

    /// Until the result is in its registers.
    pub(crate) fn matrix_result(&self) -> u8 {
        let passes = self.event.passes;
        match (self.is_from(Roles::DOUBLE_MATRIX), self.is_from(Roles::DENSE_MATRIX)) {
            (true, _) if passes == 4 => 6,
            (true, _) => passes + 3,
            (false, true) if passes == 2 => 5,
            (false, true) => passes + 3 + self.late(),
            (false, false) => passes + 2,
        }
    }

    pub(crate) fn matrix_result_overwritten(&self) -> u8 {
        if self.is_from(Roles::DOUBLE_MATRIX) { self.matrix_result().min(11) } else { self.matrix_result() }
    }

    pub(crate) fn matrix_result_stored(&self) -> u8 {
        match self.is_from(Roles::DOUBLE_MATRIX) {
            true if self.event.passes == 4 => 9,
            true => 18,
            false => self.matrix_result(),
        }
    }

    /// Until another matrix instruction may add to the result.
    pub(crate) fn matrix_result_accumulated(&self) -> u8 {
        self.until_accumulated(self.step.sources[2] == self.event.span)
    }

    /// A result is forwarded only along a chain of one opcode.
    pub(crate) fn matrix_result_handed_over(&self) -> u8 {
        if self.event.op != self.step.inst.op && self.step.sources[2] == self.event.span {
            self.until_accumulated(false)
        } else {
            0
        }
    }

    fn until_accumulated(&self, is_same_run: bool) -> u8 {
        let (passes, is_split) = (self.event.passes, self.target.has(Feature::SplitMatrixUnit));

        let to_dense = self.step.roles.contains(Roles::DENSE_MATRIX);
        if self.is_from(Roles::DOUBLE_MATRIX) {
            return match (to_dense, passes) {
                (true, _) => 0,
                (false, 4) => 4,
                (false, _) if is_same_run => 0,
                (false, _) => passes + 1,
            };
        }
        match (is_same_run, is_split, self.is_from(Roles::DENSE_MATRIX)) {
            (true, true, _) if passes == 2 => 2,
            (true, ..) => 0,
            (false, false, _) => passes + u8::from(!to_dense),
            (false, true, true) if to_dense || passes != 2 => passes + 1 + self.late(),
            (false, true, true) => 3,
            (false, true, false) => passes,
        }
    }

    /// Until the accumulator has been read.
    pub(crate) fn matrix_accumulator_read(&self) -> u8 {
        self.event.passes - 1
    }
}
