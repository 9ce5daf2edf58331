//! Which registers an attempt at allocation may hand out, and which it must leave to spill code.

use wavefold_isa::Target;
use wavefold_mir::{FRAME_POINTER, Function, RETURN_ADDRESS};

use crate::assign::File;
use crate::frame::{SCRATCH_RESOURCE, has_scratch_instructions};
use crate::{Error, Limits, RegisterSet};

#[derive(Clone, Copy)]
pub struct Plan {
    /// For each register file, all that the function may touch.
    pub available: [RegisterSet; 3],
    /// For each register file that is spilled from, how far below its size the pressure must stay. Tuples leave gaps,
    /// so this grows with each attempt that fails.
    pub slack: [Option<u32>; 3],
    pub lane_registers: u32,
    /// The registers' worth of spilled scalars that live in scratch.
    pub pages: u32,
    /// The dwords that went to slots from each register file.
    pub spilled: [u32; 3],
}

impl Plan {
    pub fn new(function: &Function, target: &Target, limits: &Limits) -> Self {
        let mut scalar = RegisterSet::below(limits.scalar_registers.min(target.scalar_registers()));
        if !function.is_kernel || !function.calls.is_empty() {
            scalar = scalar & !RegisterSet::range(FRAME_POINTER..FRAME_POINTER + 1);
        }
        if !has_scratch_instructions(target) {
            scalar = scalar & !RegisterSet::range(SCRATCH_RESOURCE.registers());
        }
        let vector = limits.vector_registers.min(target.vector_registers());
        let available =
            [scalar, RegisterSet::below(vector), RegisterSet::below(vector.saturating_sub(RegisterSet::CAPACITY))];
        Self { available, slack: [None; 3], lane_registers: 0, pages: 0, spilled: [0; 3] }
    }

    pub fn spills(&self) -> bool {
        self.slack != [None; 3]
    }

    /// Whether moves may need a vector register to go through.
    pub fn has_vector_temporary(&self) -> bool {
        self.slack[1..] != [None; 2]
    }

    /// Spilled scalars get at most a quarter of the vector registers.
    pub fn make_room_for_lanes(&mut self, rows: u32) {
        self.lane_registers = rows.min((self.available[File::Vgpr as usize].count() / 4).max(1));
        self.pages = if rows > self.lane_registers { rows + 1 - self.lane_registers } else { 0 };
    }

    /// The first of the four scalar registers that are withheld when there are pages.
    pub fn exec_temporary(&self) -> u32 {
        let first = self.available[File::Sgpr as usize].end().saturating_sub(4) & !1;
        if (first..first + 4).contains(&FRAME_POINTER) { RETURN_ADDRESS - 4 } else { first }
    }

    /// What is available, less what spill code needs.
    pub fn allowed(&self, file: File) -> RegisterSet {
        let withheld = match file {
            File::Sgpr if self.pages > 0 => return self.available[0] & RegisterSet::below(self.exec_temporary()),
            File::Sgpr => u32::from(self.spills()),
            File::Vgpr => self.lane_registers + u32::from(self.has_vector_temporary()),
            _ => 0,
        };
        let available = self.available[file as usize];
        available & RegisterSet::below(available.end().saturating_sub(withheld))
    }

    pub fn spill_more(&mut self, file: File) -> Result<(), Error> {
        let size = self.available[file as usize].count();
        let slack = self.slack[file as usize].map_or(0, |slack| slack + slack / 2 + 2);
        self.slack[file as usize] = Some(slack);
        let file = if file == File::Sgpr { "scalar" } else { "vector" };
        if slack > 2 * size { Err(Error::TooFewRegisters { file, limit: size }) } else { Ok(()) }
    }
}
