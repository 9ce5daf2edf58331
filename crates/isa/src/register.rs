//! The scalar register file: which numbers each target has, and the names of the special ones.

use std::ops::{Range, RangeInclusive};

use crate::Generation::{self, *};
use crate::{Operand, Target};

/// A special register, or a pair of them.
pub struct Special {
    pub name: &'static str,
    pub number: u32,
    /// Its size. Zero stands for a value that serves as a source of any size.
    pub dwords: u8,
    generations: RangeInclusive<Generation>,
}

const fn special(name: &'static str, number: u32, dwords: u8, generations: RangeInclusive<Generation>) -> Special {
    Special { name, number, dwords, generations }
}

/// The most used come first.
pub static SPECIAL_REGISTERS: [Special; 29] = [
    special("vcc", Operand::VCC_LO, 2, Gfx8..=Gfx12),
    special("vcc_lo", Operand::VCC_LO, 1, Gfx8..=Gfx12),
    special("exec", Operand::EXEC_LO, 2, Gfx8..=Gfx12),
    special("exec_lo", Operand::EXEC_LO, 1, Gfx8..=Gfx12),
    special("null", Operand::NULL, 0, Gfx10..=Gfx12),
    special("m0", Operand::M0, 1, Gfx8..=Gfx12),
    special("vcc_hi", Operand::VCC_LO + 1, 1, Gfx8..=Gfx12),
    special("exec_hi", Operand::EXEC_LO + 1, 1, Gfx8..=Gfx12),
    special("flat_scratch", Operand::FLAT_SCRATCH_LO, 2, Gfx8..=Gfx9),
    special("flat_scratch_lo", Operand::FLAT_SCRATCH_LO, 1, Gfx8..=Gfx9),
    special("flat_scratch_hi", Operand::FLAT_SCRATCH_LO + 1, 1, Gfx8..=Gfx9),
    special("xnack_mask", Operand::XNACK_MASK_LO, 2, Gfx9..=Gfx9),
    special("xnack_mask_lo", Operand::XNACK_MASK_LO, 1, Gfx9..=Gfx9),
    special("xnack_mask_hi", Operand::XNACK_MASK_LO + 1, 1, Gfx9..=Gfx9),
    special("tba", 108, 2, Gfx8..=Gfx8),
    special("tba_lo", 108, 1, Gfx8..=Gfx8),
    special("tba_hi", 109, 1, Gfx8..=Gfx8),
    special("tma", 110, 2, Gfx8..=Gfx8),
    special("tma_lo", 110, 1, Gfx8..=Gfx8),
    special("tma_hi", 111, 1, Gfx8..=Gfx8),
    special("src_shared_base", Operand::SHARED_BASE, 0, Gfx9..=Gfx12),
    special("src_shared_limit", Operand::SHARED_BASE + 1, 0, Gfx9..=Gfx12),
    special("src_private_base", Operand::PRIVATE_BASE, 0, Gfx9..=Gfx12),
    special("src_private_limit", Operand::PRIVATE_BASE + 1, 0, Gfx9..=Gfx12),
    special("src_pops_exiting_wave_id", 239, 0, Gfx9..=Gfx10),
    special("src_vccz", Operand::VCCZ, 0, Gfx8..=Gfx10),
    special("src_execz", Operand::EXECZ, 0, Gfx8..=Gfx10),
    special("src_scc", Operand::SCC, 0, Gfx8..=Gfx12),
    special("src_lds_direct", Operand::LDS_DIRECT, 1, Gfx8..=Gfx12),
];

impl Special {
    pub fn exists_on(&self, target: &Target) -> bool {
        self.generations.contains(&target.generation())
    }
}

impl Target {
    /// The numbers of `ttmp0` and the trap handler's other registers.
    pub fn trap_registers(&self) -> Range<u32> {
        if self.generation() == Gfx8 { Operand::TTMP0 + 4..Operand::M0 } else { Operand::TTMP0..Operand::M0 }
    }

    /// The special register that a scalar operand is.
    pub fn special_register(&self, operand: Operand) -> Option<&'static Special> {
        SPECIAL_REGISTERS.iter().find(|special| {
            special.number == operand.value && [operand.dwords, 0].contains(&special.dwords) && special.exists_on(self)
        })
    }

    /// Whether the target has all of a scalar operand's registers.
    #[inline]
    pub fn has_scalar_register(&self, operand: Operand) -> bool {
        let end = operand.value.saturating_add(operand.dwords.into());
        end <= self.scalar_registers()
            || self.special_register(operand).is_some()
            || self.trap_registers().contains(&operand.value) && end <= Operand::M0
    }

    /// Turns a scalar register's number into its code in an instruction, and back. gfx11 exchanged M0 and `null`.
    #[inline]
    pub(crate) fn scalar_code(&self, number: u32) -> u32 {
        number ^ u32::from(number | 1 == Operand::NULL && self.generation() >= Gfx11)
    }
}
