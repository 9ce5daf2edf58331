//! Which opcode moves or changes so many bytes of which memory.

use wavefold_ir::{AtomicOp, Kind, Type};
use wavefold_isa::Op::{self, *};

/// The instruction formats that reach memory from a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    Global,
    Flat,
    Buffer,
    Lds,
    Scratch,
}

pub fn load(path: Path, bytes: u32, is_signed: bool) -> Op {
    let ops = match (bytes, is_signed) {
        (1, false) => [global_load_ubyte, flat_load_ubyte, buffer_load_ubyte, ds_read_u8, scratch_load_ubyte],
        (1, true) => [global_load_sbyte, flat_load_sbyte, buffer_load_sbyte, ds_read_i8, scratch_load_sbyte],
        (2, false) => [global_load_ushort, flat_load_ushort, buffer_load_ushort, ds_read_u16, scratch_load_ushort],
        (2, true) => [global_load_sshort, flat_load_sshort, buffer_load_sshort, ds_read_i16, scratch_load_sshort],
        (4, _) => [global_load_dword, flat_load_dword, buffer_load_dword, ds_read_b32, scratch_load_dword],
        (8, _) => [global_load_dwordx2, flat_load_dwordx2, buffer_load_dwordx2, ds_read_b64, scratch_load_dwordx2],
        (12, _) => [global_load_dwordx3, flat_load_dwordx3, buffer_load_dwordx3, ds_read_b96, scratch_load_dwordx3],
        _ => [global_load_dwordx4, flat_load_dwordx4, buffer_load_dwordx4, ds_read_b128, scratch_load_dwordx4],
    };
    ops[path as usize]
}

pub fn store(path: Path, bytes: u32) -> Op {
    let ops = match bytes {
        1 => [global_store_byte, flat_store_byte, buffer_store_byte, ds_write_b8, scratch_store_byte],
        2 => [global_store_short, flat_store_short, buffer_store_short, ds_write_b16, scratch_store_short],
        4 => [global_store_dword, flat_store_dword, buffer_store_dword, ds_write_b32, scratch_store_dword],
        8 => [global_store_dwordx2, flat_store_dwordx2, buffer_store_dwordx2, ds_write_b64, scratch_store_dwordx2],
        12 => [global_store_dwordx3, flat_store_dwordx3, buffer_store_dwordx3, ds_write_b96, scratch_store_dwordx3],
        _ => [global_store_dwordx4, flat_store_dwordx4, buffer_store_dwordx4, ds_write_b128, scratch_store_dwordx4],
    };
    ops[path as usize]
}

/// Stores the byte or word at bit 16.
pub fn store_high(path: Path, bytes: u32) -> Op {
    let ops = match bytes {
        1 => [
            global_store_byte_d16_hi,
            flat_store_byte_d16_hi,
            buffer_store_byte_d16_hi,
            ds_write_b8_d16_hi,
            scratch_store_byte_d16_hi,
        ],
        _ => [
            global_store_short_d16_hi,
            flat_store_short_d16_hi,
            buffer_store_short_d16_hi,
            ds_write_b16_d16_hi,
            scratch_store_short_d16_hi,
        ],
    };
    ops[path as usize]
}

/// For a power of two from 4 to 64.
pub fn scalar_load(bytes: u32) -> Op {
    [s_load_dword, s_load_dwordx2, s_load_dwordx4, s_load_dwordx8, s_load_dwordx16][bytes.ilog2() as usize - 2]
}

/// Two LDS accesses of 4 or 8 bytes each, whose offsets count elements, or 64 elements if `is_strided`.
pub fn paired(is_store: bool, bytes: u32, is_strided: bool) -> Op {
    let ops = match (is_store, bytes) {
        (false, 4) => [ds_read2_b32, ds_read2st64_b32],
        (false, _) => [ds_read2_b64, ds_read2st64_b64],
        (true, 4) => [ds_write2_b32, ds_write2st64_b32],
        (true, _) => [ds_write2_b64, ds_write2st64_b64],
    };
    ops[usize::from(is_strided)]
}

/// The opcode that the instruction sets define, whether or not the target has it.
pub fn atomic(path: Path, op: AtomicOp, ty: Type, returns: bool) -> Option<Op> {
    let integer = |vector: &'static str, lds: &'static str, class: char| match (path, ty.bits()) {
        (Path::Lds, bits) => Some(format!("{lds}@{class}{bits}")),
        (_, 32) => Some(vector.to_owned()),
        _ => Some(format!("{vector}_x2")),
    };
    let float = |name: &'static str| match (ty.kind, ty.lanes()) {
        (Kind::Float | Kind::Double, 1) => Some(format!("{name}@f{}", ty.bits())),
        (Kind::Half, 2) => Some(format!("pk_{name}@f16")),
        (Kind::BFloat, 2) => Some(format!("pk_{name}@bf16")),
        _ => None,
    };
    // `@` is where an LDS mnemonic says whether it returns a value.
    let name = match op {
        AtomicOp::Exchange => integer("swap", "wrxchg", 'b'),
        AtomicOp::Add => integer("add", "add", 'u'),
        AtomicOp::Sub => integer("sub", "sub", 'u'),
        AtomicOp::And => integer("and", "and", 'b'),
        AtomicOp::Or => integer("or", "or", 'b'),
        AtomicOp::Xor => integer("xor", "xor", 'b'),
        AtomicOp::Max => integer("smax", "max", 'i'),
        AtomicOp::Min => integer("smin", "min", 'i'),
        AtomicOp::UMax => integer("umax", "max", 'u'),
        AtomicOp::UMin => integer("umin", "min", 'u'),
        AtomicOp::IncrementWrap => integer("inc", "inc", 'u'),
        AtomicOp::DecrementWrap => integer("dec", "dec", 'u'),
        AtomicOp::SubConditional => Some(format!("cond_sub@u{}", ty.bits())),
        AtomicOp::SubSaturate => Some(format!("sub_clamp@u{}", ty.bits())),
        AtomicOp::FAdd => float("add"),
        AtomicOp::FMax => float("max"),
        AtomicOp::FMin => float("min"),
        AtomicOp::Nand | AtomicOp::FSub | AtomicOp::FMaximum | AtomicOp::FMinimum => None,
    }?;
    let (prefix, separator) = match path {
        Path::Global => ("global_atomic", "_"),
        Path::Flat => ("flat_atomic", "_"),
        Path::Buffer => ("buffer_atomic", "_"),
        Path::Lds => ("ds", if returns { "_rtn_" } else { "_" }),
        Path::Scratch => return None,
    };
    Op::from_name(&format!("{prefix}_{}", name.replace('@', separator)))
}

/// In LDS, the older opcode comes first and takes the expected value first; the newer one takes the new value first.
pub fn compare_exchange(path: Path, bytes: u32) -> [Op; 2] {
    match (path, bytes) {
        (Path::Lds, 4) => [ds_cmpst_rtn_b32, ds_cmpstore_rtn_b32],
        (Path::Lds, _) => [ds_cmpst_rtn_b64, ds_cmpstore_rtn_b64],
        (_, 4) => [[global_atomic_cmpswap, flat_atomic_cmpswap, buffer_atomic_cmpswap][path as usize]; 2],
        _ => [[global_atomic_cmpswap_x2, flat_atomic_cmpswap_x2, buffer_atomic_cmpswap_x2][path as usize]; 2],
    }
}
