//! The cache controls and waits that make atomics, fences and volatile accesses keep their promises.

use wavefold_ir::{Ordering, Scope};
use wavefold_isa::Op::*;
use wavefold_isa::{self as isa, Feature, Flags, Generation, Inst, Traits, cache_control};
use wavefold_mir::wait;

use super::Emitter;
use crate::graph::{Access, Space};

fn acquires(ordering: Ordering) -> bool {
    matches!(ordering, Ordering::Acquire | Ordering::AcquireRelease | Ordering::SequentiallyConsistent)
}

impl Emitter<'_> {
    /// Pushes a memory instruction with all that its ordering needs around it.
    pub(super) fn ordered(&mut self, mut inst: Inst, access: &Access) {
        let ordering = access.atomicity.ordering();
        let (is_atomic, is_global) =
            (inst.op.has(Traits::ATOMIC), !matches!(access.space, Space::Local | Space::Private));
        let is_load = inst.op.has(Traits::LOADS) && !is_atomic;
        if access.space != Space::Local {
            self.set_cache_policy(&mut inst, access);
        }
        if !access.is_ordered() {
            return self.push(inst);
        }
        inst.flags |= Flags::ORDERED;
        let orders_global = is_global || !access.atomicity.one_space();
        if ordering >= Ordering::Release {
            self.release(access, orders_global, !is_load);
        }
        self.push(inst);
        if acquires(ordering) && (is_load || is_atomic) {
            self.acquire(access, is_global);
        } else if access.is_volatile && ordering == Ordering::NotAtomic && access.space != Space::Local {
            self.wait(wait::VECTOR_LOADS | wait::VECTOR_STORES);
        }
    }

    pub(super) fn fence(&mut self, access: &Access) {
        let ordering = access.atomicity.ordering();
        self.push(Inst::new(p_sched_barrier, &[], &[]).with_imm(0b1111));
        self.release(access, true, ordering >= Ordering::Release);
        if acquires(ordering) {
            self.acquire(access, true);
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

    fn waits_for(&self, access: &Access, orders_global: bool) -> i32 {
        let scope = access.atomicity.scope();
        let is_seen =
            self.spans_caches(scope) || scope == Scope::Workgroup && self.target.generation() >= Generation::Gfx10;
        let global = if orders_global && is_seen { wait::VECTOR_LOADS | wait::VECTOR_STORES } else { 0 };
        global | if scope >= Scope::Workgroup && !access.atomicity.one_space() { wait::LDS } else { 0 }
    }

    fn cache_op(&mut self, op: isa::Op, scope: Scope) {
        let mut inst = Inst::new(op, &[], &[]).with_flags(Flags::ORDERED);
        if matches!(op, buffer_wbl2 | buffer_inv | global_wb | global_inv) {
            self.set_scope(&mut inst, scope);
        }
        self.push(inst);
    }

    fn release(&mut self, access: &Access, orders_global: bool, writes_back: bool) {
        let scope = access.atomicity.scope();
        if orders_global && writes_back && self.target.supports(buffer_wbl2) {
            if scope == Scope::System || scope == Scope::Agent && self.target.has(Feature::ScopeBits) {
                self.cache_op(buffer_wbl2, scope);
            }
        } else if orders_global && writes_back && scope == Scope::System && self.target.supports(global_wb) {
            self.cache_op(global_wb, scope);
        }
        self.wait(self.waits_for(access, orders_global));
    }

    fn acquire(&mut self, access: &Access, is_global: bool) {
        let scope = access.atomicity.scope();
        self.wait(self.waits_for(access, is_global));
        if !is_global || !self.spans_caches(scope) {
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
        let is_load = inst.op.has(Traits::LOADS) && !is_atomic;
        let policy = u32::from(access.policy);
        if self.target.has(Feature::TemporalHints) {
            let hint = if access.is_nontemporal { 1 } else { policy & 7 };
            inst.control = cache_control(if is_atomic { hint & !1 } else { hint }, policy >> 3 & 3);
        } else {
            inst.flags.set(Flags::GLC, policy & 1 != 0 && !is_atomic);
            inst.flags.set(Flags::SLC, policy & 2 != 0 || access.is_nontemporal);
            inst.flags.set(Flags::DLC, policy & if generation >= Generation::Gfx10 { 4 } else { 16 } != 0);
        }
        let scope = match access.atomicity.ordering() {
            Ordering::NotAtomic | Ordering::Unordered if access.is_volatile => Scope::System,
            Ordering::NotAtomic | Ordering::Unordered => return,
            _ => access.atomicity.scope(),
        };
        self.set_scope(inst, scope);
        if is_load && self.spans_caches(scope) && !self.target.has(Feature::ScopeBits) && generation < Generation::Gfx12
        {
            inst.flags |= Flags::GLC;
            inst.flags.set(Flags::DLC, generation == Generation::Gfx10 && scope >= Scope::Agent);
        }
    }
}
