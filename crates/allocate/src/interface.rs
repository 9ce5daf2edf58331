//! What the allocator is told, and what it reports.

use std::fmt;

use crate::RegisterSet;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most vector registers, accumulation registers included, with which the largest work-group still fits.
    pub vector_registers: u32,
    /// The most scalar registers, not counting VCC and the other special ones.
    pub scalar_registers: u32,
    /// The most waves that a SIMD can hold for reasons other than registers, such as LDS. Less care is taken to save
    /// registers for more waves than this.
    pub waves: u32,
    /// Where a kernel finds what it needs to set up scratch, on targets whose hardware does not.
    pub scratch_setup: Option<ScratchSetup>,
    /// Check the result symbolically.
    pub verify: bool,
}

/// The scalar registers that hold these values when a kernel starts. They are read only if it uses scratch.
#[derive(Clone, Copy, Debug)]
pub struct ScratchSetup {
    /// The flat scratch init pair, if the kernel has it. The private segment buffer is always in `s[0:3]`.
    pub flat_scratch_init: Option<u32>,
    /// The private segment wave offset.
    pub wave_offset: u32,
}

/// What a function needs, with everything that it calls.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// One past the highest numbered scalar register, not counting VCC and the other special ones.
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub uses_vcc: bool,
    /// Each lane's stack objects, spills and callees' frames.
    pub scratch_bytes: u32,
    /// It calls a function whose usage is not known, so these figures leave that one out.
    pub is_recursive: bool,
    pub spilled_sgprs: u32,
    pub spilled_vgprs: u32,
    /// The scalar, vector and accumulation registers that a call to it may change.
    pub clobbers: [RegisterSet; 3],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// Even with everything spilled, one instruction or call needs more registers than the limit.
    TooFewRegisters { file: &'static str, needed: u32, limit: u32 },
    /// The symbolic check failed, which is a fault in the compiler.
    Verification(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooFewRegisters { file, needed, limit } => {
                write!(f, "the function needs at least {needed} {file} registers, and may use only {limit}")
            }
            Self::Verification(reason) => write!(f, "internal error in register allocation: {reason}"),
        }
    }
}

impl std::error::Error for Error {}
