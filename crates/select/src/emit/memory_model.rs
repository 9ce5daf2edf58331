//! The cache controls and waits that make atomics, fences and volatile accesses keep their promises.
//!
//! The sequences are those of LLVM's memory model for each target. A wait here says only which kinds of access must be
//! complete: `finish` drops it if none can be in flight.

use wavefold_ir::{Ordering, Scope};
use wavefold_isa::Op::*;
use wavefold_isa::{self as isa, Feature, Flags, Generation, Inst, Traits, cache_control};
use wavefold_mir::wait;

use super::Emitter;
use crate::graph::{Access, Space};

fn acquires(ordering: Ordering) -> bool {
    matches!(ordering, Ordering::Acquire | Ordering::AcquireRelease | Ordering::SequentiallyConsistent)
}

fn is_load(inst: &Inst) -> bool {
    inst.op.has(Traits::LOADS) && !inst.op.has(Traits::ATOMIC)
}

const SYSTEM_SCOPE: u32 = cache_control(0, 3);

/// Which waves and which memories an atomic or a fence orders.
#[derive(Clone, Copy)]
struct Reach {
    scope: Scope,
    orders_global: bool,
    /// LDS keeps its own accesses in order, so it needs a wait only to order them with those of other memories.
    orders_across: bool,
}

impl Reach {
    fn of_fence(access: &Access) -> Self {
        Self { scope: access.atomicity.scope(), orders_global: true, orders_across: !access.atomicity.one_space() }
    }

    /// No wave beyond the workgroup sees its LDS, and no other lane a lane's scratch.
    fn of(access: &Access) -> Self {
        let fence = Self::of_fence(access);
        match access.space {
            Space::Local => {
                Self { scope: fence.scope.min(Scope::Workgroup), orders_global: fence.orders_across, ..fence }
            }
            Space::Private => Self { scope: fence.scope.min(Scope::Wavefront), ..fence },
            _ => fence,
        }
    }
}

impl Emitter<'_> {
    /// Pushes a memory instruction with all that its ordering needs around it.
    pub(super) fn ordered(&mut self, mut inst: Inst, access: &Access) {
        let (ordering, is_load) = (access.atomicity.ordering(), is_load(&inst));
        if access.space != Space::Local {
            self.set_cache_policy(&mut inst, access);
        }
        // From gfx12 on, a plain store at system scope could pass earlier stores.
        let is_system_store = self.target.has(Feature::TemporalHints)
            && inst.op.has(Traits::STORES)
            && ordering == Ordering::NotAtomic
            && inst.control & SYSTEM_SCOPE == SYSTEM_SCOPE;
        if is_system_store {
            self.wait(wait::VECTOR_LOADS | wait::VECTOR_STORES | wait::LDS | wait::SCALAR_LOADS);
        }
        if !access.is_ordered() {
            return self.push(inst);
        }
        inst.flags |= Flags::ORDERED;
        let reach = Reach::of(access);
        if ordering >= Ordering::Release {
            self.release(reach, !is_load);
        }
        self.push(inst);
        // An atomic counts as a store unless its result is used, which is not known yet.
        let own = if is_load { wait::VECTOR_LOADS } else { wait::VECTOR_LOADS | wait::VECTOR_STORES };
        if acquires(ordering) && inst.op.has(Traits::LOADS) {
            let own = match access.space {
                Space::Local => wait::LDS,
                Space::Flat => own | wait::LDS,
                _ => own,
            };
            self.wait(self.waits_for(reach) & own);
            self.invalidate(reach);
        } else if access.is_volatile && ordering == Ordering::NotAtomic && access.space != Space::Local {
            self.wait(own);
        }
    }

    pub(super) fn fence(&mut self, access: &Access) {
        let (ordering, reach) = (access.atomicity.ordering(), Reach::of_fence(access));
        self.push(Inst::new(p_sched_barrier, &[], &[]).with_imm(0b1111));
        self.release(reach, ordering >= Ordering::Release);
        if acquires(ordering) {
            self.invalidate(reach);
        }
    }

    fn wait(&mut self, kinds: i32) {
        if kinds != 0 {
            self.push(Inst::new(p_wait, &[], &[]).with_imm(kinds));
        }
    }

    /// Whether the scope's waves can be behind different first-level caches.
    fn spans_caches(&self, scope: Scope) -> bool {
        scope >= Scope::Agent || scope == Scope::Workgroup && !self.target.has(Feature::CuMode)
    }

    fn waits_for(&self, reach: Reach) -> i32 {
        let is_seen = self.spans_caches(reach.scope)
            || reach.scope == Scope::Workgroup && self.target.generation() >= Generation::Gfx10;
        let global = if reach.orders_global && is_seen { wait::VECTOR_LOADS | wait::VECTOR_STORES } else { 0 };
        global | if reach.orders_across && reach.scope >= Scope::Workgroup { wait::LDS } else { 0 }
    }

    fn cache_op(&mut self, op: isa::Op, scope: Scope) {
        let mut inst = Inst::new(op, &[], &[]).with_flags(Flags::ORDERED);
        if matches!(op, buffer_wbl2 | buffer_inv | global_wb | global_inv) {
            self.set_scope(&mut inst, scope);
        }
        self.push(inst);
    }

    fn release(&mut self, reach: Reach, writes_back: bool) {
        let is_needed =
            reach.scope == Scope::System || reach.scope == Scope::Agent && self.target.has(Feature::ScopeBits);
        let op = [buffer_wbl2, global_wb].into_iter().find(|&op| self.target.supports(op));
        if let Some(op) = op.filter(|_| reach.orders_global && writes_back && is_needed) {
            self.cache_op(op, reach.scope);
        }
        self.wait(self.waits_for(reach));
    }

    fn invalidate(&mut self, Reach { scope, orders_global, .. }: Reach) {
        if !orders_global || !self.spans_caches(scope) {
            return;
        }
        let ops: &[isa::Op] = match self.target.generation() {
            Generation::Gfx12 => &[global_inv],
            Generation::Gfx10 | Generation::Gfx11 if scope == Scope::Workgroup => &[buffer_gl0_inv],
            Generation::Gfx10 | Generation::Gfx11 => &[buffer_gl1_inv, buffer_gl0_inv],
            _ if self.target.has(Feature::ScopeBits) => &[buffer_inv],
            _ if scope == Scope::System && self.target.supports(buffer_invl2) => &[buffer_invl2, buffer_wbinvl1_vol],
            _ => &[buffer_wbinvl1_vol],
        };
        // After an acquire in LDS, an earlier load could still be filling the cache.
        if ops.contains(&buffer_gl0_inv) {
            self.wait(wait::VECTOR_LOADS);
        }
        ops.iter().for_each(|&op| self.cache_op(op, scope));
    }

    /// On the targets whose instructions name a scope.
    fn set_scope(&self, inst: &mut Inst, scope: Scope) {
        if self.target.has(Feature::TemporalHints) {
            let level = [0, 0, u32::from(self.spans_caches(scope)), 2, 3][scope as usize];
            inst.control |= cache_control(0, level);
        } else if self.target.has(Feature::ScopeBits) && inst.op.has(Traits::ATOMIC) {
            inst.flags.set(Flags::DLC, scope == Scope::System);
        } else if self.target.has(Feature::ScopeBits) {
            inst.flags |=
                [Flags::empty(), Flags::empty(), Flags::GLC, Flags::DLC, Flags::GLC | Flags::DLC][scope as usize];
        }
    }

    fn set_cache_policy(&self, inst: &mut Inst, access: &Access) {
        let (generation, is_atomic) = (self.target.generation(), inst.op.has(Traits::ATOMIC));
        let is_load = is_load(inst);
        let policy = u32::from(access.policy);
        if self.target.has(Feature::TemporalHints) {
            let hint = if access.is_nontemporal { 1 } else { policy & 7 };
            inst.control = cache_control(if is_atomic { hint & !1 } else { hint }, policy >> 3 & 3);
        } else {
            inst.flags.set(Flags::GLC, policy & 1 != 0 && !is_atomic);
            inst.flags.set(Flags::SLC, policy & 2 != 0);
            inst.flags.set(Flags::DLC, policy & if generation >= Generation::Gfx10 { 4 } else { 16 } != 0);
            if access.is_nontemporal && !access.is_ordered() {
                let skips_first_cache =
                    !self.target.has(Feature::ScopeBits) && (generation < Generation::Gfx10 || !is_load);
                inst.flags |= Flags::SLC | if skips_first_cache { Flags::GLC } else { Flags::empty() };
            }
            let skips_last_cache = if access.is_ordered() {
                access.atomicity.ordering() == Ordering::NotAtomic
            } else {
                access.is_nontemporal
            };
            if generation == Generation::Gfx11 && skips_last_cache {
                inst.flags |= Flags::DLC;
            }
        }
        let scope = match access.atomicity.ordering() {
            Ordering::NotAtomic | Ordering::Unordered if access.is_volatile => Scope::System,
            Ordering::NotAtomic | Ordering::Unordered => return,
            _ => Reach::of(access).scope,
        };
        self.set_scope(inst, scope);
        if is_load && self.spans_caches(scope) && !self.target.has(Feature::ScopeBits) && generation < Generation::Gfx12
        {
            inst.flags |= Flags::GLC;
            if generation == Generation::Gfx10 && scope >= Scope::Agent {
                inst.flags |= Flags::DLC;
            }
        }
    }
}
