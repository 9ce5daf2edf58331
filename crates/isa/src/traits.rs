//! Facts about an opcode that hold on every target. The build script shares this file.

/// The part of the hardware that runs an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Scalar,
    Vector,
    Transcendental,
    Matrix,
    ScalarMemory,
    Lds,
    Flat,
    Global,
    Scratch,
    Buffer,
    Image,
    Export,
    /// Changes the program counter, or ends the wave.
    Branch,
    /// Waits, barriers, messages and modes.
    Control,
    Pseudo,
}

impl Unit {
    pub const fn is_vector_alu(self) -> bool {
        matches!(self, Self::Vector | Self::Transcendental | Self::Matrix)
    }

    /// Whether it goes through the vector memory pipeline, which LDS does not.
    pub const fn is_vector_memory(self) -> bool {
        matches!(self, Self::Flat | Self::Global | Self::Scratch | Self::Buffer | Self::Image)
    }

    pub const fn is_memory(self) -> bool {
        self.is_vector_memory() || matches!(self, Self::ScalarMemory | Self::Lds)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u32 {
        const READS_SCC = 1;
        const WRITES_SCC = 1 << 1;
        const READS_EXEC = 1 << 2;
        const WRITES_EXEC = 1 << 3;
        /// On every target. `Target::reads_m0` knows the other cases.
        const READS_M0 = 1 << 4;
        const WRITES_M0 = 1 << 5;
        const LOADS = 1 << 6;
        const STORES = 1 << 7;
        /// It has `LOADS` and `STORES` too.
        const ATOMIC = 1 << 8;
        /// `srcs[2]` is in the register of the result.
        const ACCUMULATES = 1 << 9;
        /// It keeps some bytes or lanes of its result's register: see `Inst::TIED`.
        const PARTIAL = 1 << 10;
        /// It loads, stores or writes the high half of its register.
        const HIGH_HALF = 1 << 11;
        /// Two LDS accesses, each with an 8-bit offset that counts elements.
        const PAIRED = 1 << 12;
        /// The paired offsets count runs of 64 elements.
        const STRIDE64 = 1 << 13;
        /// A lane's result depends on other lanes.
        const CROSS_LANE = 1 << 14;
        /// `defs[1]` is in the register of `srcs[0]`, and `defs[0]` in that of `srcs[1]`.
        const SWAPS = 1 << 15;
        /// `op_sel` picks a byte of `srcs[0]`, which its view holds.
        const BYTE_SOURCE = 1 << 16;
        /// `op_sel` picks a byte of the result, which its view holds.
        const BYTE_RESULT = 1 << 17;
        /// It does or reads more than its operands and the other traits say. Stores and branches have this too.
        const SIDE_EFFECTS = 1 << 18;
        /// `op_sel` picks a word of `srcs[0]`, although its type is wider.
        const WORD_SOURCE = 1 << 19;
        /// It takes `fi` and `bound_ctrl`, which `control` holds as for DPP16.
        const LANE_FLAGS = 1 << 20;
        /// A matrix instruction with scales: see `Inst::scales`.
        const SCALED = 1 << 21;
        /// `cbsz` and `blgp` give the formats, and so the sizes, of its matrices.
        const FORMATTED = 1 << 22;
        /// Its data has 16 bits for each component of a format.
        const HALF_COMPONENTS = 1 << 23;
        /// The wave shares its tuples, so they are half as long in wave64.
        const WAVE_SIZED = 1 << 24;
    }
}
