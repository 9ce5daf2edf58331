//! Which registers an attempt at allocation may hand out, and which it must leave to spill code.

use wavefold_isa::{Inst, Operand, Target};
use wavefold_mir::{FRAME_POINTER, Function, RETURN_ADDRESS};

use crate::assign::File;
use crate::constraints::Constraints;
use crate::frame::{SCRATCH_RESOURCE, has_scratch_instructions};
use crate::values::Bank;
use crate::{Error, Limits, RegisterSet};

/// The vector registers that spilling first leaves free, for values to move through.
const FIRST_SLACK: u32 = 4;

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

    /// Saves the attempts that cannot succeed.
    pub fn expect_pressure(&mut self, file: File, pressure: u32) {
        let size = self.allowed(file).count();
        if pressure > size {
            self.slack[file as usize] = Some(if file == File::Vgpr { FIRST_SLACK.min(size / 16) } else { 0 });
        }
    }

    pub fn spill_more(&mut self, file: File, function: &Function, target: &Target) -> Result<(), Error> {
        let size = self.available[file as usize].count();
        let slack = self.slack[file as usize].map_or(0, |slack| slack + (slack + 3).min(16 + slack / 8));
        self.slack[file as usize] = Some(slack);
        if slack <= 2 * size {
            return Ok(());
        }
        let (name, bank) = if file == File::Sgpr { ("scalar", Bank::Scalar) } else { ("vector", Bank::Vector) };
        let demand = function.insts.iter().map(|inst| demand(function, target, inst, bank)).max().unwrap_or(0);
        let needed = (demand + size - self.allowed(file).count()).max(size + 1);
        Err(Error::TooFewRegisters { file: name, needed, limit: size })
    }
}

/// The registers of `bank` that one instruction takes at once.
fn demand(function: &Function, target: &Target, inst: &Inst, bank: Bank) -> u32 {
    let size = |operand: Operand| if Bank::of(operand) == bank { u32::from(operand.dwords) } else { 0 };
    let (mut read, mut written) = (0, 0);
    function.for_each_use(inst, |source| read += size(source));
    function.for_each_def(inst, |def| written += size(def));
    let constraints = Constraints::of(inst, target);
    if constraints.early_clobber && constraints.shared_with(2).is_none() { read + written } else { read.max(written) }
}

/// What the scheduler may spend.
pub struct Budget {
    /// For each bank, the pressure to stay within.
    pub pressure: [u32; 2],
    /// The vector registers past which a wave is lost, while there is hope of staying within them.
    pub goal: Option<u32>,
    pub waves: u32,
    /// The vector pressure that no schedule goes below.
    least: u32,
    is_tightened: bool,
}

/// Tuples leave gaps, so the pressure must stay a little below the number of registers.
fn usable(registers: u32) -> u32 {
    registers - registers / 16
}

impl Budget {
    pub fn for_waves(waves: u32, target: &Target, plan: &Plan) -> Self {
        let [scalars, vectors] = [File::Sgpr, File::Vgpr].map(|file| plan.allowed(file).count());
        let goal = target.vector_register_budget(waves).min(vectors);
        Self {
            pressure: [usable(usable(scalars)), usable(goal)],
            goal: Some(goal).filter(|&goal| goal < vectors),
            waves,
            least: 0,
            is_tightened: false,
        }
    }

    /// The budget for the highest occupancy that a pressure of `least` allows. Where something else rules that one
    /// out, a few more registers are spent.
    pub fn choose(least: u32, most_waves: u32, target: &Target, limits: &Limits, plan: &Plan) -> Self {
        let [highest, generous] =
            [least, least + least / 8].map(|pressure| target.occupancy(pressure, 0).min(most_waves));
        let mut budget = Self { least, ..Self::for_waves(limits.waves.max(generous).min(highest), target, plan) };
        // Once values go to accumulation registers anyway, a few more cost less than waiting for each load.
        let [vectors, accumulators] = [File::Vgpr, File::Agpr].map(|file| plan.allowed(file).count());
        if plan.has_vector_temporary() && least + vectors / 2 <= vectors + accumulators {
            budget.pressure[1] = least + vectors / 8;
        }
        budget
    }

    /// The next budget that has more registers.
    pub fn with_a_wave_less(&self, target: &Target, plan: &Plan) -> Option<Self> {
        let waves = target.occupancy(self.goal? + 1, 0);
        (waves < self.waves).then(|| Self { least: self.least, ..Self::for_waves(waves, target, plan) })
    }

    /// The goal was missed. Tells whether a schedule with less pressure is worth trying, and else gives it up.
    pub fn tighten(&mut self) -> bool {
        let step =
            if std::mem::replace(&mut self.is_tightened, true) { self.pressure[1] } else { self.pressure[1] / 8 };
        let lower = (self.pressure[1] - step).max(self.least);
        let is_worthwhile = lower < self.pressure[1];
        if is_worthwhile {
            self.pressure[1] = lower;
        } else {
            self.goal = None;
        }
        is_worthwhile
    }
}
