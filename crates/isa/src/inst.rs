//! One machine instruction, the same from selection to the emulator.

use std::ops::{Index, IndexMut};

use crate::{Op, Operand};

/// Which of a vector instruction's encodings is used. All other instructions have only `Native`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// The opcode's own format. Before encodings are chosen, anything but DPP.
    #[default]
    Native,
    /// A VOP1, VOP2 or VOPC opcode in VOP3 form.
    Long,
    Sdwa,
    Dpp16,
    Dpp8,
    LongDpp16,
    LongDpp8,
    /// The two halves of a dual-issue pair, which are consecutive instructions.
    DualX,
    DualY,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        const CLAMP = 1;
        /// `glc`; `sc0` on gfx942. An atomic returns a value exactly when it has a result operand.
        const GLC = 1 << 1;
        /// `slc`; `nt` on gfx942.
        const SLC = 1 << 2;
        /// `dlc`; `scc` on gfx90a; `sc1` on gfx942.
        const DLC = 1 << 3;
        const OFFEN = 1 << 4;
        const IDXEN = 1 << 5;
        const LDS = 1 << 6;
        const GDS = 1 << 7;
        const TFE = 1 << 8;
        /// A scalar access on gfx9 has an offset beside its register offset, although that offset is zero.
        const ZERO_OFFSET = 1 << 9;

        // Images, interpolation and export.
        const UNORM = 1 << 10;
        const DA = 1 << 11;
        const R128 = 1 << 12;
        const A16 = 1 << 13;
        const LWE = 1 << 14;
        const D16 = 1 << 15;
        const HIGH = 1 << 16;
        const DONE = 1 << 17;
        const COMPR = 1 << 18;
        const VM = 1 << 19;
        const ROW_EN = 1 << 20;

        // Facts that the compiler keeps about an instruction. No encoding holds them.
        /// It may fuse with another that has this flag too.
        const CONTRACT = 1 << 24;
        const NO_NANS = 1 << 25;
        const NO_SIGNED_ZEROS = 1 << 26;
        /// Volatile or atomic: never dropped, and it keeps its place among memory operations.
        const ORDERED = 1 << 27;
        /// A load from memory that no store in the kernel changes.
        const INVARIANT = 1 << 28;
        /// A flat access whose address is never in LDS, as when it stands in for a global one on gfx803.
        const NOT_LDS = 1 << 30;
        /// A move or spill code that the register allocator added.
        const INSERTED = 1 << 31;
    }
}

/// Names one of the six operands of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Def0,
    Def1,
    Src0,
    Src1,
    Src2,
    Src3,
}

impl Slot {
    pub const ALL: [Self; 6] = [Self::Def0, Self::Def1, Self::Src0, Self::Src1, Self::Src2, Self::Src3];
    pub const SOURCES: [Self; 4] = [Self::Src0, Self::Src1, Self::Src2, Self::Src3];

    #[inline]
    pub const fn is_def(self) -> bool {
        matches!(self, Self::Def0 | Self::Def1)
    }
}

/// Results and sources are in assembly order, with VCC always explicit. SCC, EXEC and M0 are implied by the opcode.
///
/// Memory instructions have fixed slots:
///
/// | Format | `srcs[0]` | `srcs[1]` | `srcs[2]` | `srcs[3]` |
/// |---|---|---|---|---|
/// | scalar | base | data | register offset | |
/// | LDS | address | data | second data | |
/// | flat, global, scratch | vector address | data | scalar address | |
/// | buffer | vector address | data | resource | scalar offset |
///
/// An accumulating opcode (`v_fmac_f32`) has its accumulator in `srcs[2]`, in the result's register. A scalar or
/// buffer atomic returns its value in the first registers of its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub encoding: Encoding,
    /// The `omod` field: 0 none, 1 times two, 2 times four, 3 halved.
    pub output_scale: u8,
    pub flags: Flags,
    /// A memory offset (`offset0 | offset1 << 8` for paired LDS access), a 16-bit immediate, or a `bitop3` table.
    pub imm: i32,
    /// The DPP pattern, the matrix broadcast fields, or the cache scope and policy of gfx12.
    pub control: u32,
    pub defs: [Operand; 2],
    pub srcs: [Operand; 4],
}

impl Inst {
    /// Before register allocation, the slot of the value that the result's unwritten bytes or lanes keep.
    pub const TIED: usize = 3;

    #[inline]
    pub fn new(op: Op, defs: &[Operand], srcs: &[Operand]) -> Self {
        Self {
            op,
            encoding: Encoding::Native,
            output_scale: 0,
            flags: Flags::empty(),
            imm: 0,
            control: 0,
            defs: std::array::from_fn(|slot| defs.get(slot).copied().unwrap_or_default()),
            srcs: std::array::from_fn(|slot| srcs.get(slot).copied().unwrap_or_default()),
        }
    }

    #[inline]
    pub fn with_imm(self, imm: i32) -> Self {
        Self { imm, ..self }
    }

    #[inline]
    pub fn with_flags(self, flags: Flags) -> Self {
        Self { flags: self.flags | flags, ..self }
    }
}

impl Index<Slot> for Inst {
    type Output = Operand;

    #[inline]
    fn index(&self, slot: Slot) -> &Operand {
        if slot.is_def() { &self.defs[slot as usize] } else { &self.srcs[slot as usize - 2] }
    }
}

impl IndexMut<Slot> for Inst {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut Operand {
        if slot.is_def() { &mut self.defs[slot as usize] } else { &mut self.srcs[slot as usize - 2] }
    }
}

/// A run of bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub shift: u32,
    pub width: u32,
}

impl Field {
    pub const fn new(shift: u32, width: u32) -> Self {
        Self { shift, width }
    }

    /// The largest value that it holds.
    #[inline]
    pub const fn max(self) -> u32 {
        ((1u64 << self.width) - 1) as u32
    }

    #[inline]
    pub const fn get(self, word: u32) -> u32 {
        word >> self.shift & self.max()
    }

    /// `word` with the low bits of `value` in this field.
    #[inline]
    pub const fn with(self, word: u32, value: u32) -> u32 {
        word & !(self.max() << self.shift) | (value & self.max()) << self.shift
    }
}

/// The fields of `Inst::control`.
pub mod control {
    use super::Field;

    pub const DPP_PATTERN: Field = Field::new(0, 9);
    /// `fi`, of DPP16 and of `v_permlane*`.
    pub const FETCH_INACTIVE: Field = Field::new(10, 1);
    /// `bound_ctrl`, of DPP16 and of `v_permlane*`.
    pub const ZERO_FILL: Field = Field::new(11, 1);
    pub const BANK_MASK: Field = Field::new(16, 4);
    pub const ROW_MASK: Field = Field::new(20, 4);
    /// The lane that each of eight lanes reads, three bits each.
    pub const DPP8_LANES: Field = Field::new(0, 24);
    pub const DPP8_FETCH_INACTIVE: Field = Field::new(24, 1);

    pub const CBSZ: Field = Field::new(0, 3);
    pub const ABID: Field = Field::new(3, 4);
    /// For an `f64` matrix instruction on gfx942, the `neg` bits.
    pub const BLGP: Field = Field::new(8, 3);
    /// The low bit of the number of the byte that holds the scale, for the first and the second scale.
    pub const SCALE_BYTE_LOW: Field = Field::new(12, 2);
    /// The high bit of the same.
    pub const SCALE_BYTE_HIGH: Field = Field::new(14, 2);
    pub const INDEX_KEY: Field = Field::new(0, 2);

    pub const TEMPORAL_HINT: Field = Field::new(0, 3);
    pub const SCOPE: Field = Field::new(3, 2);
    pub const BUFFER_FORMAT: Field = Field::new(8, 7);
    /// The kind of a probe, or the length of a prefetch.
    pub const SCALAR_DATA: Field = Field::new(8, 7);
    pub const DMASK: Field = Field::new(8, 4);
    pub const DIMENSION: Field = Field::new(12, 3);
    /// How many image address operands follow the first: see `Inst::image_addresses`.
    pub const EXTRA_ADDRESSES: Field = Field::new(16, 4);

    pub const EXPORT_TARGET: Field = Field::new(0, 6);
    /// The parameter of `v_interp_mov_f32`.
    pub const PARAMETER: Field = Field::new(0, 2);
    /// `wait_exp`, or `wait_vdst` of a direct LDS load.
    pub const WAIT: Field = Field::new(0, 4);
    pub const WAIT_SOURCES: Field = Field::new(4, 1);
}

/// The `control` word of a DPP16 instruction. `pattern` is the hardware's `dpp_ctrl`.
pub const fn dpp16_control(pattern: u32, row_mask: u32, bank_mask: u32, zero_fill: bool) -> u32 {
    pattern | (zero_fill as u32) << 11 | bank_mask << 16 | row_mask << 20
}

/// The `control` word of a matrix instruction.
pub const fn matrix_control(cbsz: u32, abid: u32, blgp: u32) -> u32 {
    cbsz | abid << 3 | blgp << 8
}

/// The `control` word of a memory instruction on gfx12. The scopes are 0 compute unit, 1 shader engine, 2 device and
/// 3 system. An atomic's hint leaves out the bit for a returned value, which its result operand implies.
pub const fn cache_control(temporal_hint: u32, scope: u32) -> u32 {
    temporal_hint | scope << 3
}
