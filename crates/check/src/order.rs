//! The accesses whose order the memory model protects with waits, as far as their cache bits give them away.

use wavefold_hazard::{Roles, Step};
use wavefold_isa::{Feature, Flags, Generation, Op, Target, Traits, control};

const SYSTEM_SCOPE: u32 = 3;

/// Whether it has the cache bits of a volatile access. Before gfx11, only gfx942 and gfx950 give stores any. An atomic
/// load or store at a wide scope can have the same bits.
fn looks_volatile(target: &Target, step: &Step) -> bool {
    let (inst, is_load) = (step.inst, step.inst.op.has(Traits::LOADS));
    let cache_bits = inst.flags & (Flags::GLC | Flags::SLC | Flags::DLC);
    let has_the_bits = match target.generation() {
        Generation::Gfx12 => control::SCOPE.get(inst.control) == SYSTEM_SCOPE,
        Generation::Gfx11 => cache_bits - Flags::GLC == Flags::DLC,
        Generation::Gfx10 => is_load && cache_bits == Flags::GLC | Flags::DLC,
        _ if target.has(Feature::ScopeBits) => cache_bits == Flags::GLC | Flags::DLC,
        _ => is_load && cache_bits == Flags::GLC,
    };
    let is_access = step.roles.contains(Roles::VECTOR_MEMORY) && !step.roles.contains(Roles::CACHE_CONTROL);
    is_access && has_the_bits && !inst.op.has(Traits::ATOMIC)
}

fn writes_back(step: &Step) -> bool {
    matches!(step.inst.op, Op::buffer_wbl2 | Op::global_wb)
}

/// Whether the instructions that `must_follow` have to wait for it.
pub fn must_lead(target: &Target, step: &Step) -> bool {
    looks_volatile(target, step) || writes_back(step)
}

/// A volatile access, an atomic that may release, or the invalidation of an acquire.
pub fn must_follow(target: &Target, step: &Step) -> bool {
    looks_volatile(target, step)
        || step.roles.contains(Roles::VECTOR_MEMORY) && step.inst.op.has(Traits::ATOMIC)
        || step.roles.contains(Roles::CACHE_CONTROL) && !writes_back(step)
}
