//! Executes one instruction of one wave. Each file takes one family of instructions.

mod address;
mod alu;
mod atomic;
mod control;
mod cross_lane;
mod matrix;
mod transfer;

use wavefold_isa::{Target, Traits, Unit};

use crate::dispatch::Dispatch;
use crate::error::{Step, Violation};
use crate::lanes::Lanes;
use crate::memory::Memory;
use crate::pending::{Queue, Registers};
use crate::program::Instruction;
use crate::wave::Wave;

pub(crate) struct Executor<'a> {
    pub dispatch: &'a Dispatch<'a>,
    pub wave: &'a mut Wave,
    pub memory: &'a mut Memory,
    pub lds: &'a mut [u8],
    pub lanes: &'a mut Lanes,
}

impl<'a> Executor<'a> {
    #[inline]
    pub fn execute(&mut self, instruction: &Instruction) -> Step {
        instruction.touched.iter().try_for_each(|registers| self.require_unlocked(registers, None))?;
        let inst = &instruction.inst;
        let info = inst.op.info();
        self.wave.pc += instruction.bytes;
        match info.unit {
            Unit::Vector | Unit::Transcendental if info.has(Traits::CROSS_LANE | Traits::SWAPS) => {
                self.cross_lane(inst)
            }
            Unit::Vector | Unit::Transcendental => self.vector_alu(inst, instruction.second.as_ref()),
            Unit::Scalar if !info.has(Traits::SIDE_EFFECTS) => self.scalar_alu(inst),
            Unit::Scalar | Unit::Branch | Unit::Control => self.control(inst),
            Unit::Matrix => self.matrix(inst),
            Unit::ScalarMemory => self.scalar_memory(instruction),
            Unit::Lds | Unit::Flat | Unit::Global | Unit::Scratch | Unit::Buffer => self.vector_memory(instruction),
            Unit::Image | Unit::Export | Unit::Pseudo => Err(Violation::unsupported()),
        }
    }

    fn target(&self) -> &'a Target {
        self.dispatch.target()
    }

    /// A load may follow another one to the same register if both go through the queue `in_order`.
    #[inline]
    fn require_unlocked(&self, registers: &Registers, in_order: Option<Queue>) -> Step {
        let pending = &self.wave.pending;
        match pending.is_locked(registers).then(|| pending.holder(registers, in_order)).flatten() {
            Some((register, pc)) => Err(self.missing_wait(register, pc)),
            None => Ok(()),
        }
    }

    #[cold]
    fn missing_wait(&self, register: u16, pc: u64) -> Violation {
        let program = &self.dispatch.program;
        let (register, load, place) = (program.file.name(register), program.text(pc), program.place(pc));
        Violation::new(format!("uses {register} before a wait has covered `{load}` at {place}"))
    }
}
