//! One machine instruction, the same from selection to the emulator.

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

        // Facts that the compiler keeps about an instruction. No encoding holds them.
        /// It may fuse with another that has this flag too.
        const CONTRACT = 1 << 24;
        const NO_NANS = 1 << 25;
        const NO_SIGNED_ZEROS = 1 << 26;
        /// Volatile or atomic: never dropped, and it keeps its place among memory operations.
        const ORDERED = 1 << 27;
        /// A load from memory that no store in the kernel changes.
        const INVARIANT = 1 << 28;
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
/// An accumulating opcode (`v_fmac_f32`) has its accumulator in `srcs[2]`, in the result's register.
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
