//! Which atomic updates the hardware can be trusted with. The middle end turns the others into loops.

use wavefold_ir::{Access, AtomicOp, Flags, Inst, Scope, Type, space};
use wavefold_isa::{Feature, Op, Target};

use super::memory_opcodes::{Path, atomic};

/// Whether an instruction does this `AtomicRmw`, wherever in the address space its memory may lie.
pub fn has_native_atomic(target: &Target, inst: &Inst, space: u16) -> bool {
    let (op, access) = (AtomicOp::from_byte(inst.detail), inst.access());
    let path = match space {
        space::LOCAL => Path::Lds,
        space::BUFFER => Path::Buffer,
        space::GLOBAL if target.supports(Op::global_load_dword) => Path::Global,
        _ => Path::Flat,
    };
    if !atomic(path, op, inst.ty, true).is_some_and(|opcode| target.supports(opcode)) {
        return false;
    }
    // PCIe carries only these and compare-and-exchange, and fine-grained memory may lie across it.
    if path == Path::Lds || matches!(op, AtomicOp::Exchange | AtomicOp::Add) {
        return true;
    }
    let is_near = access.0 & Access::NOT_REMOTE != 0;
    let reaches = inst.flags.contains(Flags::COARSE_GRAINED)
        || is_near && !inst.ty.is_float()
        || target.has(Feature::FineGrainedAgentAtomics) && (is_near || access.scope() != Scope::System);
    let flushes = op == AtomicOp::FAdd && inst.ty == Type::FLOAT && target.has(Feature::FlushingAtomicAdd);
    reaches && (!flushes || access.0 & Access::MAY_FLUSH != 0)
}
