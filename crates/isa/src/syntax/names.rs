//! The names that assembly text has for the values of fields.

use std::ops::RangeInclusive;

use crate::Isa::{self, *};
use crate::{Feature, Field, Generation, Op, Target, Traits};

pub const SELECTS: [&str; 7] = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
pub const UNUSED: [&str; 3] = ["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"];
pub const SCOPES: [&str; 4] = ["SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"];
pub const INLINE_FLOATS: [&str; 9] = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];
pub const PARAMETERS: [&str; 3] = ["p10", "p20", "p0"];
pub const CHANNELS: [&str; 4] = ["x", "y", "z", "w"];
/// The bits of `gpr_idx`.
pub const INDEXED_OPERANDS: [&str; 4] = ["SRC0", "SRC1", "SRC2", "DST"];
pub const DIMENSION_PREFIX: &str = "SQ_RSRC_IMG_";

/// The symbols for `s_version`.
pub const VERSIONS: [(&str, u32); 4] =
    [("UC_VERSION_GFX7", 0), ("UC_VERSION_GFX10", 4), ("UC_VERSION_GFX11", 6), ("UC_VERSION_GFX12", 9)];
pub const VERSION_FLAGS: [(&str, u32); 3] =
    [("UC_VERSION_W64_BIT", 0x2000), ("UC_VERSION_W32_BIT", 0x4000), ("UC_VERSION_MDP_BIT", 0x8000)];

/// A name for a number, on some instruction sets.
pub struct Named(pub &'static str, pub u32, pub RangeInclusive<Isa>);

impl Target {
    /// The first name that a table has for a number on this target.
    pub fn name_in(&self, table: &[Named], number: u32) -> Option<&'static str> {
        table.iter().find(|named| named.1 == number && named.2.contains(&self.isa())).map(|named| named.0)
    }

    pub fn number_in(&self, table: &[Named], name: &str) -> Option<u32> {
        table.iter().find(|named| named.0 == name && named.2.contains(&self.isa())).map(|named| named.1)
    }
}

/// The number, the first bit and the size less one.
pub const HWREG_FIELDS: [Field; 3] = [Field::new(0, 6), Field::new(6, 5), Field::new(11, 5)];
pub const HWREG_PREFIX: &str = "HW_REG_";
pub static HWREGS: [Named; 50] = [
    Named("WAVE_MODE", 1, Gfx1201..=Gfx1201),
    Named("WAVE_STATUS", 2, Gfx1201..=Gfx1201),
    Named("WAVE_STATE_PRIV", 4, Gfx1201..=Gfx1201),
    Named("WAVE_GPR_ALLOC", 5, Gfx1201..=Gfx1201),
    Named("WAVE_LDS_ALLOC", 6, Gfx1201..=Gfx1201),
    Named("PERF_SNAPSHOT_DATA", 10, Gfx1201..=Gfx1201),
    Named("PERF_SNAPSHOT_PC_LO", 11, Gfx1201..=Gfx1201),
    Named("PERF_SNAPSHOT_PC_HI", 12, Gfx1201..=Gfx1201),
    Named("PERF_SNAPSHOT_DATA1", 15, Gfx1201..=Gfx1201),
    Named("PERF_SNAPSHOT_DATA2", 16, Gfx1201..=Gfx1201),
    Named("WAVE_EXCP_FLAG_PRIV", 17, Gfx1201..=Gfx1201),
    Named("WAVE_EXCP_FLAG_USER", 18, Gfx1201..=Gfx1201),
    Named("WAVE_TRAP_CTRL", 19, Gfx1201..=Gfx1201),
    Named("WAVE_SCRATCH_BASE_LO", 20, Gfx1201..=Gfx1201),
    Named("WAVE_SCRATCH_BASE_HI", 21, Gfx1201..=Gfx1201),
    Named("WAVE_HW_ID1", 23, Gfx1201..=Gfx1201),
    Named("WAVE_HW_ID2", 24, Gfx1201..=Gfx1201),
    Named("WAVE_SCHED_MODE", 26, Gfx1201..=Gfx1201),
    Named("SHADER_CYCLES_LO", 29, Gfx1201..=Gfx1201),
    Named("SHADER_CYCLES_HI", 30, Gfx1201..=Gfx1201),
    Named("WAVE_DVGPR_ALLOC_LO", 31, Gfx1201..=Gfx1201),
    Named("WAVE_DVGPR_ALLOC_HI", 32, Gfx1201..=Gfx1201),
    Named("MODE", 1, Gfx803..=Gfx1201),
    Named("STATUS", 2, Gfx803..=Gfx1201),
    Named("TRAPSTS", 3, Gfx803..=Gfx1100),
    Named("HW_ID", 4, Gfx803..=Gfx950),
    Named("GPR_ALLOC", 5, Gfx803..=Gfx1201),
    Named("LDS_ALLOC", 6, Gfx803..=Gfx1201),
    Named("IB_STS", 7, Gfx803..=Gfx1201),
    Named("SH_MEM_BASES", 15, Gfx900..=Gfx1100),
    Named("TBA_LO", 16, Gfx900..=Gfx1030),
    Named("TBA_HI", 17, Gfx900..=Gfx1030),
    Named("TMA_LO", 18, Gfx900..=Gfx1030),
    Named("TMA_HI", 19, Gfx900..=Gfx1030),
    Named("XCC_ID", 20, Gfx942..=Gfx950),
    Named("SQ_PERF_SNAPSHOT_DATA", 21, Gfx942..=Gfx950),
    Named("SQ_PERF_SNAPSHOT_DATA1", 22, Gfx942..=Gfx950),
    Named("SQ_PERF_SNAPSHOT_PC_LO", 23, Gfx942..=Gfx950),
    Named("SQ_PERF_SNAPSHOT_PC_HI", 24, Gfx942..=Gfx950),
    Named("PERF_SNAPSHOT_PC_LO", 18, Gfx1100..=Gfx1100),
    Named("PERF_SNAPSHOT_PC_HI", 19, Gfx1100..=Gfx1100),
    Named("FLAT_SCR_LO", 20, Gfx1030..=Gfx1100),
    Named("FLAT_SCR_HI", 21, Gfx1030..=Gfx1100),
    Named("HW_ID1", 23, Gfx1030..=Gfx1201),
    Named("HW_ID2", 24, Gfx1030..=Gfx1201),
    Named("POPS_PACKER", 25, Gfx1030..=Gfx1030),
    Named("PERF_SNAPSHOT_DATA", 27, Gfx1100..=Gfx1100),
    Named("SHADER_CYCLES", 29, Gfx1030..=Gfx1100),
    Named("HW_ID", 23, Gfx1030..=Gfx1030),
    Named("STATE_PRIV", 4, Gfx1201..=Gfx1201),
];

pub static MESSAGES: [Named; 22] = [
    Named("MSG_INTERRUPT", 1, Gfx803..=Gfx1201),
    Named("MSG_GS", 2, Gfx803..=Gfx1030),
    Named("MSG_HS_TESSFACTOR", 2, Gfx1100..=Gfx1201),
    Named("MSG_GS_DONE", 3, Gfx803..=Gfx1030),
    Named("MSG_DEALLOC_VGPRS", 3, Gfx1100..=Gfx1201),
    Named("MSG_SAVEWAVE", 4, Gfx803..=Gfx1030),
    Named("MSG_STALL_WAVE_GEN", 5, Gfx900..=Gfx1100),
    Named("MSG_HALT_WAVES", 6, Gfx900..=Gfx1100),
    Named("MSG_ORDERED_PS_DONE", 7, Gfx900..=Gfx1030),
    Named("MSG_EARLY_PRIM_DEALLOC", 8, Gfx900..=Gfx1030),
    Named("MSG_GS_ALLOC_REQ", 9, Gfx900..=Gfx1201),
    Named("MSG_GET_DOORBELL", 10, Gfx900..=Gfx1030),
    Named("MSG_GET_DDID", 11, Gfx1030..=Gfx1030),
    Named("MSG_SYSMSG", 15, Gfx803..=Gfx1030),
    Named("MSG_RTN_GET_DOORBELL", 128, Gfx1100..=Gfx1201),
    Named("MSG_RTN_GET_DDID", 129, Gfx1100..=Gfx1201),
    Named("MSG_RTN_GET_TMA", 130, Gfx1100..=Gfx1201),
    Named("MSG_RTN_GET_REALTIME", 131, Gfx1100..=Gfx1201),
    Named("MSG_RTN_SAVE_WAVE", 132, Gfx1100..=Gfx1201),
    Named("MSG_RTN_GET_TBA", 133, Gfx1100..=Gfx1201),
    Named("MSG_RTN_GET_TBA_TO_PC", 134, Gfx1100..=Gfx1201),
    Named("MSG_RTN_GET_SE_AID_ID", 135, Gfx1201..=Gfx1201),
];
static GEOMETRY_OPERATIONS: [Named; 4] = [
    Named("GS_OP_NOP", 0, Gfx803..=Gfx1030),
    Named("GS_OP_CUT", 1, Gfx803..=Gfx1030),
    Named("GS_OP_EMIT", 2, Gfx803..=Gfx1030),
    Named("GS_OP_EMIT_CUT", 3, Gfx803..=Gfx1030),
];
static SYSTEM_OPERATIONS: [Named; 4] = [
    Named("SYSMSG_OP_ECC_ERR_INTERRUPT", 1, Gfx803..=Gfx1030),
    Named("SYSMSG_OP_REG_RD", 2, Gfx803..=Gfx1030),
    Named("SYSMSG_OP_HOST_TRAP_ACK", 3, Gfx803..=Gfx803),
    Named("SYSMSG_OP_TTRACE_PC", 4, Gfx803..=Gfx1030),
];

impl Target {
    /// The fields of a message, its operation and its stream.
    pub fn message_fields(&self) -> [Field; 3] {
        match self.generation() >= Generation::Gfx11 {
            true => [Field::new(0, 8), Field::new(8, 0), Field::new(8, 0)],
            false => [Field::new(0, 4), Field::new(4, 3), Field::new(8, 2)],
        }
    }

    /// The operations that a message needs one of.
    pub fn message_operations(&self, message: u32) -> &'static [Named] {
        match self.name_in(&MESSAGES, message) {
            Some("MSG_GS") => &GEOMETRY_OPERATIONS[1..],
            Some("MSG_GS_DONE") => &GEOMETRY_OPERATIONS,
            Some("MSG_SYSMSG") => &SYSTEM_OPERATIONS,
            _ => &[],
        }
    }

    /// Whether this operation of this message applies to a stream.
    pub fn message_has_stream(&self, message: u32, operation: u32) -> bool {
        matches!(self.name_in(&MESSAGES, message), Some("MSG_GS" | "MSG_GS_DONE")) && operation != 0
    }
}

/// The counters of `s_wait_alu`. Each is at its largest unless it is named.
pub const DEPENDENCIES: [(&str, Field); 7] = [
    ("depctr_hold_cnt", Field::new(7, 1)),
    ("depctr_sa_sdst", Field::new(0, 1)),
    ("depctr_va_vdst", Field::new(12, 4)),
    ("depctr_va_sdst", Field::new(9, 3)),
    ("depctr_va_ssrc", Field::new(8, 1)),
    ("depctr_va_vcc", Field::new(1, 1)),
    ("depctr_vm_vsrc", Field::new(2, 3)),
];

const DELAYS: [&str; 12] = [
    "NO_DEP",
    "VALU_DEP_1",
    "VALU_DEP_2",
    "VALU_DEP_3",
    "VALU_DEP_4",
    "TRANS32_DEP_1",
    "TRANS32_DEP_2",
    "TRANS32_DEP_3",
    "FMA_ACCUM_CYCLE_1",
    "SALU_CYCLE_1",
    "SALU_CYCLE_2",
    "SALU_CYCLE_3",
];
/// The fields of `s_delay_alu`.
pub const DELAY_FIELDS: [(&str, Field, &[&str]); 3] = [
    ("instid0", Field::new(0, 4), &DELAYS),
    ("instskip", Field::new(4, 3), &["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"]),
    ("instid1", Field::new(7, 4), &DELAYS),
];

/// A family of DPP16 patterns: `name:N` is `first` plus the place of N in `arguments`.
pub struct DppPattern {
    pub name: &'static str,
    pub first: u32,
    /// `None` for a pattern that is the name alone.
    pub arguments: Option<RangeInclusive<u32>>,
    pub needs: Option<Feature>,
}

const fn pattern(name: &'static str, first: u32, arguments: RangeInclusive<u32>, needs: Option<Feature>) -> DppPattern {
    DppPattern { name, first, arguments: Some(arguments), needs }
}

/// All patterns but `quad_perm`, which has the numbers below 256.
pub static DPP_PATTERNS: [DppPattern; 14] = [
    pattern("row_shl", 0x101, 1..=15, None),
    pattern("row_shr", 0x111, 1..=15, None),
    pattern("row_ror", 0x121, 1..=15, None),
    pattern("wave_shl", 0x130, 1..=1, Some(Feature::DppBroadcasts)),
    pattern("wave_rol", 0x134, 1..=1, Some(Feature::DppBroadcasts)),
    pattern("wave_shr", 0x138, 1..=1, Some(Feature::DppBroadcasts)),
    pattern("wave_ror", 0x13c, 1..=1, Some(Feature::DppBroadcasts)),
    DppPattern { name: "row_mirror", first: 0x140, arguments: None, needs: None },
    DppPattern { name: "row_half_mirror", first: 0x141, arguments: None, needs: None },
    pattern("row_bcast", 0x142, 15..=15, Some(Feature::DppBroadcasts)),
    pattern("row_bcast", 0x143, 31..=31, Some(Feature::DppBroadcasts)),
    pattern("row_newbcast", 0x150, 0..=15, Some(Feature::DppRowNewBroadcast)),
    pattern("row_share", 0x150, 0..=15, Some(Feature::Dpp8)),
    pattern("row_xmask", 0x160, 0..=15, Some(Feature::Dpp8)),
];

impl Target {
    pub fn dpp_patterns(&self) -> impl Iterator<Item = &'static DppPattern> {
        DPP_PATTERNS.iter().filter(|pattern| pattern.needs.is_none_or(|feature| self.has(feature)))
    }

    /// The name and argument of a pattern from 256 on, if the target has it.
    pub fn dpp_pattern(&self, number: u32) -> Option<(&'static str, Option<u32>)> {
        self.dpp_patterns().find_map(|pattern| {
            let place = number.checked_sub(pattern.first)? as usize;
            match pattern.arguments.clone() {
                Some(mut arguments) => Some((pattern.name, Some(arguments.nth(place)?))),
                None => (place == 0).then_some((pattern.name, None)),
            }
        })
    }
}

/// The prefix of an opcode's temporal hints, and the rest of each name. The fourth depends on the scope.
pub fn temporal_hints(op: Op, scope: u32) -> (&'static str, [&'static str; 8]) {
    let fourth = |name| if scope == 3 { "BYPASS" } else { name };
    if op.has(Traits::ATOMIC) {
        let cascade = |name| if scope >= 2 { name } else { "" };
        ("TH_ATOMIC_", ["RT", "RETURN", "NT", "NT_RETURN", cascade("CASCADE_RT"), "", cascade("CASCADE_NT"), ""])
    } else if op.has(Traits::STORES) {
        ("TH_STORE_", ["RT", "NT", "HT", fourth("WB"), "NT_RT", "RT_NT", "NT_HT", "NT_WB"])
    } else {
        ("TH_LOAD_", ["RT", "NT", "HT", fourth("LU"), "NT_RT", "RT_NT", "NT_HT", ""])
    }
}

pub const DATA_FORMAT_PREFIX: &str = "BUF_DATA_FORMAT_";
pub const NUMBER_FORMAT_PREFIX: &str = "BUF_NUM_FORMAT_";
pub const UNIFIED_FORMAT_PREFIX: &str = "BUF_FMT_";
pub const NUMBER_FORMATS: [&str; 8] = ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "RESERVED_6", "FLOAT"];
/// Each data format, and the set of number formats that it goes with on gfx10 and from gfx11 on.
pub const DATA_FORMATS: [(&str, u8, u8); 16] = [
    ("INVALID", 0x01, 0x01),
    ("8", 0x3f, 0x3f),
    ("16", 0xbf, 0xbf),
    ("8_8", 0x3f, 0x3f),
    ("32", 0xb0, 0xb0),
    ("16_16", 0xbf, 0xbf),
    ("10_11_11", 0xbf, 0x80),
    ("11_11_10", 0xbf, 0x80),
    ("10_10_10_2", 0x3f, 0x33),
    ("2_10_10_10", 0x3f, 0x3f),
    ("8_8_8_8", 0x3f, 0x3f),
    ("32_32", 0xb0, 0xb0),
    ("16_16_16_16", 0xbf, 0xbf),
    ("32_32_32", 0xb0, 0xb0),
    ("32_32_32_32", 0xb0, 0xb0),
    ("RESERVED_15", 0, 0),
];

impl Target {
    /// From gfx10 on, the data and number format that each unified format stands for, in order.
    pub fn unified_formats(&self) -> impl Iterator<Item = (usize, usize)> {
        let is_gfx10 = self.generation() == Generation::Gfx10;
        DATA_FORMATS.iter().enumerate().flat_map(move |(data, &(_, early, late))| {
            let set = if is_gfx10 { early } else { late };
            (0..8).filter(move |number| set >> number & 1 != 0).map(move |number| (data, number))
        })
    }
}

/// The name of the unified format that has this data and number format, without its prefix.
pub fn unified_format_name((data, number): (usize, usize)) -> String {
    if data == 0 { "INVALID".into() } else { format!("{}_{}", DATA_FORMATS[data].0, NUMBER_FORMATS[number]) }
}

/// The masks that `ds_swizzle_b32` applies to a lane's number, in order: and, or, xor.
pub const SWIZZLE_MASKS: [Field; 3] = [Field::new(0, 5), Field::new(5, 5), Field::new(10, 5)];
/// The letters of `BITMASK_PERM`, and the bit that each gives the three masks.
pub const SWIZZLE_LETTERS: [(char, [u32; 3]); 4] =
    [('0', [0, 0, 0]), ('1', [0, 1, 0]), ('p', [1, 0, 0]), ('i', [1, 0, 1])];
