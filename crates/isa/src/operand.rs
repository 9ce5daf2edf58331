//! Operands: a register range or a constant, seen through a view.

use std::hash::{Hash, Hasher};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    /// An empty slot, or `off`.
    #[default]
    None,
    /// A register of the scalar file, special ones included: see the constants on `Operand`.
    Sgpr,
    Vgpr,
    Agpr,
    /// Before register allocation. Virtual registers are numbered by the dword, both banks in one sequence.
    VirtualScalar,
    VirtualVector,
    /// These bits, encoded inline if the target can. A 16-bit operand has them zero-extended, a packed one has both
    /// halves, and a 64-bit one reads them sign-extended.
    Const,
    /// A 64-bit constant with these bits on top and zeros below, as most `double` constants are.
    ConstHigh,
    /// The instruction's trailing dword, whatever the operand's type makes of it.
    Literal,
    /// An inline constant by its source code. Only decoding makes these, where `Const` and `ConstHigh` cannot say it.
    Inline,
    /// Before register allocation: any bits will do.
    Undef,
}

/// The part of a register that an operand reads or a result writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Select {
    #[default]
    Dword,
    Byte0,
    Byte1,
    Byte2,
    Byte3,
    Word0,
    Word1,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Modifiers: u8 {
        /// On a packed operand, `neg_lo`.
        const NEG = 1;
        const ABS = 1 << 1;
        /// The selection is sign-extended; on a result, `UNUSED_SEXT`.
        const SEXT = 1 << 2;
        /// On a result: the bytes outside the selection keep their value.
        const PRESERVE = 1 << 3;
        /// On a packed operand, `neg_hi`.
        const NEG_HIGH = 1 << 4;
        /// On a packed operand, `op_sel` 1: the low element comes from the high one.
        const LOW_FROM_HIGH = 1 << 5;
        /// On a packed operand, `op_sel_hi` 0: the high element comes from the low one.
        const HIGH_FROM_LOW = 1 << 6;
    }
}

/// `select` stands for SDWA selections, for `op_sel` and `.h` on a 16-bit operand (`Word1`), and for the half
/// operands of mixed-precision instructions (`Word0`, `Word1`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct View {
    pub select: Select,
    pub modifiers: Modifiers,
}

impl View {
    pub const PLAIN: Self = Self { select: Select::Dword, modifiers: Modifiers::empty() };
}

#[derive(Clone, Copy, Debug, Default, Eq)]
#[repr(C)]
pub struct Operand {
    /// The first register, or a constant's bits.
    pub value: u32,
    pub kind: Kind,
    pub dwords: u8,
    pub view: View,
}

impl PartialEq for Operand {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.word() == other.word()
    }
}

impl Hash for Operand {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.word().hash(state);
    }
}

impl Operand {
    pub const NONE: Self = Self::new(Kind::None, 0, 0);
    // Special registers have one number on every target; the encoder maps those that moved.
    pub const FLAT_SCRATCH_LO: u32 = 102;
    pub const XNACK_MASK_LO: u32 = 104;
    pub const VCC_LO: u32 = 106;
    pub const TTMP0: u32 = 108;
    pub const M0: u32 = 124;
    pub const NULL: u32 = 125;
    pub const EXEC_LO: u32 = 126;
    pub const SHARED_BASE: u32 = 235;
    pub const PRIVATE_BASE: u32 = 237;
    pub const VCCZ: u32 = 251;
    pub const EXECZ: u32 = 252;
    pub const SCC: u32 = 253;
    pub const LDS_DIRECT: u32 = 254;

    #[inline]
    pub const fn new(kind: Kind, value: u32, dwords: u8) -> Self {
        Self { value, kind, dwords, view: View::PLAIN }
    }

    /// All its fields as they lie in memory, so that a comparison is one machine instruction.
    #[inline]
    const fn word(&self) -> u64 {
        let bytes = [self.kind as u8, self.dwords, self.view.select as u8, self.view.modifiers.bits()];
        self.value as u64 | (u32::from_le_bytes(bytes) as u64) << 32
    }

    #[inline]
    pub const fn sgpr(first: u32, dwords: u8) -> Self {
        Self::new(Kind::Sgpr, first, dwords)
    }

    #[inline]
    pub const fn vgpr(first: u32, dwords: u8) -> Self {
        Self::new(Kind::Vgpr, first, dwords)
    }

    #[inline]
    pub const fn constant(bits: u32) -> Self {
        Self::new(Kind::Const, bits, 1)
    }

    #[inline]
    pub const fn is_none(self) -> bool {
        matches!(self.kind, Kind::None)
    }

    #[inline]
    pub const fn is_virtual(self) -> bool {
        matches!(self.kind, Kind::VirtualScalar | Kind::VirtualVector)
    }

    #[inline]
    pub const fn is_scalar(self) -> bool {
        matches!(self.kind, Kind::Sgpr | Kind::VirtualScalar)
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        matches!(self.kind, Kind::Vgpr | Kind::Agpr | Kind::VirtualVector)
    }

    #[inline]
    pub const fn is_constant(self) -> bool {
        matches!(self.kind, Kind::Const | Kind::ConstHigh | Kind::Literal | Kind::Inline)
    }

    /// `dwords` dwords of a register range or a constant, from its dword number `first` on.
    #[inline]
    pub const fn part(self, first: u8, dwords: u8) -> Self {
        match self.kind {
            Kind::Const | Kind::ConstHigh if dwords == self.dwords => self,
            Kind::Const if first == 0 => Self::constant(self.value),
            Kind::Const => Self::constant((self.value as i32 >> 31) as u32),
            Kind::ConstHigh => Self::constant(if first == 0 { 0 } else { self.value }),
            Kind::Undef => Self { dwords, ..self },
            _ => Self { value: self.value + first as u32, dwords, ..self },
        }
    }

    /// The register numbers that it covers.
    #[inline]
    pub const fn registers(self) -> std::ops::Range<u32> {
        self.value..self.value + self.dwords as u32
    }
}
