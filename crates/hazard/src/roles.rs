//! The classes of instruction that the rules speak of.

use wavefold_isa::{Encoding, Feature, Flags, Format, Inst, Kind, Op, Operand, Select, Target, Traits, Type, Unit};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Roles: u64 {
        const SCALAR_ALU = 1;
        /// Matrix instructions too.
        const VECTOR_ALU = 1 << 1;
        const VECTOR_MEMORY = 1 << 2;
        const LDS = 1 << 3;
        /// Anything that counts as a scalar load, as messages do.
        const SCALAR_MEMORY = 1 << 4;
        /// It goes through the scalar cache.
        const SCALAR_LOAD = 1 << 5;
        /// It may go to LDS or to memory, lane by lane.
        const FLAT = 1 << 6;
        const BUFFER = 1 << 7;
        /// Atomics too.
        const STORE = 1 << 8;
        /// It takes more than one cycle to read its data.
        const WIDE_STORE = 1 << 9;
        /// A vector load that writes to LDS.
        const TRANSFER = 1 << 10;
        /// A load that merges with the half that it keeps.
        const KEEPS_OTHER_HALF = 1 << 11;
        const CACHE_CONTROL = 1 << 12;
        const WAIT = 1 << 13;
        /// A barrier that no memory operation may be in flight across.
        const DRAINING_BARRIER = 1 << 14;
        /// It takes its destination from registers, or is a call.
        const JUMP = 1 << 15;
        const SET_REGISTER = 1 << 16;
        const GET_REGISTER = 1 << 17;
        const TRAP_RETURN = 1 << 18;
        const SENDS_M0 = 1 << 19;
        const INDEXED_BY_M0 = 1 << 20;
        const WRITES_EXEC = 1 << 21;
        const READS_ZERO_FLAG = 1 << 22;
        const LANE_ACCESS = 1 << 23;
        const PERMUTES_LANES = 1 << 24;
        const DPP = 1 << 25;
        const CARRY_IN = 1 << 26;
        const SELECTS_BY_MASK = 1 << 27;
        const DIVIDE_FMAS = 1 << 28;
        /// Its result is shifted into place, or merged with other bytes.
        const PARTIAL_WRITE = 1 << 29;
        const TRANSCENDENTAL = 1 << 30;
        const DOT = 1 << 31;
        const DOUBLE_FMA = 1 << 32;
        /// MFMA.
        const MATRIX = 1 << 33;
        /// MFMA on the unit that the manuals call XDL.
        const DENSE_MATRIX = 1 << 34;
        const DOUBLE_MATRIX = 1 << 35;
        /// MFMA with its input formats in `control`.
        const VARIABLE_MATRIX = 1 << 36;
        /// WMMA.
        const WAVE_MATRIX = 1 << 37;
        /// A vector instruction that runs as two waves of 32 lanes.
        const TWO_HALVES = 1 << 38;
        /// It reaches registers by an index, so its operands do not show which.
        const RELATIVE = 1 << 39;
        const PACKS_BYTE_FLOATS = 1 << 40;
        /// A wide buffer store that also reads a register offset, which gives it more time for its data.
        const WIDE_OFFSET_STORE = 1 << 41;
        const BARRIER = 1 << 42;
        /// Arithmetic in the VOP3P format.
        const PACKED = 1 << 43;
    }
}

/// The roles that go by the start of an opcode's name.
static FAMILIES: &[(&str, Roles)] = &[
    ("s_wait", Roles::WAIT),
    ("s_barrier_signal", Roles::BARRIER),
    ("s_setpc", Roles::JUMP),
    ("s_swappc", Roles::JUMP),
    ("s_call", Roles::JUMP),
    ("s_setreg", Roles::SET_REGISTER),
    ("s_setvskip", Roles::SET_REGISTER),
    ("s_getreg", Roles::GET_REGISTER),
    ("s_rfe", Roles::TRAP_RETURN),
    ("s_sendmsg", Roles::SENDS_M0.union(Roles::SCALAR_MEMORY)),
    ("s_ttracedata", Roles::SENDS_M0),
    ("s_get_barrier_state", Roles::SCALAR_MEMORY),
    ("s_movrel", Roles::INDEXED_BY_M0.union(Roles::RELATIVE)),
    ("s_set_gpr_idx_on", Roles::RELATIVE),
    ("v_movrel", Roles::RELATIVE),
    ("v_swaprel", Roles::RELATIVE),
    ("ds_gws", Roles::SENDS_M0),
    ("ds_read_addtid", Roles::INDEXED_BY_M0),
    ("ds_write_addtid", Roles::INDEXED_BY_M0),
    ("v_interp", Roles::INDEXED_BY_M0),
    ("v_readlane", Roles::LANE_ACCESS),
    ("v_readfirstlane", Roles::LANE_ACCESS),
    ("v_writelane", Roles::LANE_ACCESS),
    ("v_permlane", Roles::PERMUTES_LANES),
    ("v_addc_co", Roles::CARRY_IN),
    ("v_subb", Roles::CARRY_IN),
    ("v_cndmask", Roles::SELECTS_BY_MASK),
    ("v_div_fmas", Roles::DIVIDE_FMAS),
    ("v_dot", Roles::DOT),
    ("v_fma_f64", Roles::DOUBLE_FMA),
    ("v_fmac_f64", Roles::DOUBLE_FMA),
    ("v_mfma_f64", Roles::DOUBLE_MATRIX),
    ("v_cvt_scalef32_pk_fp8", Roles::PACKS_BYTE_FLOATS),
    ("v_cvt_scalef32_pk_bf8", Roles::PACKS_BYTE_FLOATS),
    ("v_cvt_scalef32_pk_fp4", Roles::PARTIAL_WRITE),
    ("v_cvt_scalef32_sr_pk_fp4", Roles::PARTIAL_WRITE),
];

/// Whether it is a 64-bit shift whose amount ends a granule of vector registers. With `Feature::WideShiftFault`, the
/// wave must then own the next register too.
#[inline]
pub fn may_misread_shift_amount(inst: &Inst) -> bool {
    matches!(inst.op, Op::v_lshlrev_b64 | Op::v_lshrrev_b64 | Op::v_ashrrev_i64)
        && inst.srcs[0].kind == Kind::Vgpr
        && inst.srcs[0].value % 8 == 7
}

#[inline]
pub(crate) fn is_dpp(inst: &Inst) -> bool {
    matches!(inst.encoding, Encoding::Dpp16 | Encoding::Dpp8 | Encoding::LongDpp16 | Encoding::LongDpp8)
}

impl Roles {
    /// It raises a counter.
    pub const MEMORY: Self = Self::VECTOR_MEMORY.union(Self::LDS).union(Self::SCALAR_MEMORY);
    /// The roles of every instruction with this opcode.
    pub(crate) fn of_opcode(op: Op, target: &Target) -> Self {
        let (info, name) = (op.info(), op.name());
        let mut roles = match info.unit {
            Unit::Scalar | Unit::Branch | Unit::Control => Self::SCALAR_ALU,
            Unit::Vector => Self::VECTOR_ALU,
            Unit::Transcendental => Self::VECTOR_ALU | Self::TRANSCENDENTAL,
            Unit::Matrix => Self::VECTOR_ALU | Self::of_matrix(op, target),
            Unit::ScalarMemory => Self::SCALAR_MEMORY | Self::SCALAR_LOAD,
            Unit::Lds => Self::LDS,
            Unit::Flat | Unit::Global | Unit::Scratch => Self::VECTOR_MEMORY,
            Unit::Buffer | Unit::Image => Self::VECTOR_MEMORY | Self::BUFFER,
            Unit::Export | Unit::Pseudo => Self::empty(),
        };
        roles.extend(FAMILIES.iter().filter(|(start, _)| name.starts_with(start)).map(|family| family.1));
        let (is_vector, is_memory) = (info.unit.is_vector_alu(), info.unit.is_vector_memory());
        let is_transfer = is_memory && info.has(Traits::READS_M0);
        for (role, has_it) in [
            (Self::STORE, info.has(Traits::STORES) && !is_transfer),
            (Self::WIDE_STORE, is_memory && info.srcs[1].dwords() > 2 && info.unit != Unit::Buffer),
            (Self::TRANSFER | Self::INDEXED_BY_M0, is_transfer),
            (
                Self::KEEPS_OTHER_HALF,
                info.unit.is_memory() && info.has(Traits::PARTIAL) && !target.has(Feature::True16),
            ),
            (Self::CACHE_CONTROL, is_memory && !info.has(Traits::LOADS | Traits::STORES)),
            (Self::DRAINING_BARRIER, op == Op::s_barrier && target.has(Feature::DrainingBarrier)),
            (Self::BARRIER, op == Op::s_barrier),
            (
                Self::PACKED,
                info.unit == Unit::Vector && target.form(op).format() == Format::Vop3p && info.srcs[1] != Type::None,
            ),
            (Self::WRITES_EXEC, info.has(Traits::WRITES_EXEC)),
            (Self::PARTIAL_WRITE, is_vector && info.has(Traits::HIGH_HALF)),
            (Self::TWO_HALVES, is_vector && target.has(Feature::Wave32) && target.wave_size() == 64),
        ] {
            roles |= if has_it { role } else { Self::empty() };
        }
        roles
    }

    fn of_matrix(op: Op, target: &Target) -> Self {
        if !target.has(Feature::Accumulators) {
            return Self::WAVE_MATRIX;
        }
        let name = op.name();
        let has_own_unit = name.ends_with("f64") || name.ends_with("_f32") && target.has(Feature::SplitMatrixUnit);
        let mut roles = if op.info().defs[0] == Type::None { Self::empty() } else { Self::MATRIX };
        roles.set(Self::DENSE_MATRIX, !has_own_unit && !roles.is_empty());
        roles.set(Self::VARIABLE_MATRIX, name.ends_with("f8f6f4"));
        roles
    }

    /// The roles that an instruction has beyond those of its opcode, which are `self`.
    #[inline]
    pub(crate) fn of_operands(self, inst: &Inst) -> Self {
        let mut roles = Self::empty();
        if self.contains(Self::VECTOR_ALU) {
            let is_partial = match inst.defs[0].view.select {
                Select::Dword => false,
                Select::Byte0 | Select::Word0 => inst.encoding == Encoding::Sdwa,
                _ => true,
            };
            roles.set(Self::DPP, is_dpp(inst));
            roles.set(Self::PARTIAL_WRITE, is_partial);
            roles.set(
                Self::READS_ZERO_FLAG,
                inst.srcs[..3]
                    .iter()
                    .any(|source| matches!(source.value, Operand::VCCZ | Operand::EXECZ) && source.is_scalar()),
            );
        } else if self.intersects(Self::VECTOR_MEMORY | Self::LDS) {
            if self.contains(Self::BUFFER) && inst.srcs[1].dwords > 2 {
                roles |= if inst.srcs[3].is_scalar() { Self::WIDE_OFFSET_STORE } else { Self::WIDE_STORE };
            }
            roles.set(Self::TRANSFER | Self::INDEXED_BY_M0, inst.flags.contains(Flags::LDS));
            roles.set(Self::FLAT, inst.op.unit() == Unit::Flat && !inst.flags.contains(Flags::NOT_LDS));
            roles.set(Self::SENDS_M0, inst.flags.contains(Flags::GDS));
        }
        roles
    }
}
