//! The memory operations that a wave has issued and not yet waited for.
//!
//! A load takes effect at once, but its registers stay locked until a wait proves that it has completed, so no
//! instruction ever sees the value early.

use std::collections::VecDeque;
use std::ops::Range;

use wavefold_isa::{Feature, Flags, Inst, Op, Target, Traits};

use crate::wave::SCALARS;

/// Scalar registers and then vector ones, in one sequence.
pub(crate) type Registers = Range<u16>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Queue {
    Vector,
    Lds,
    /// These complete in any order.
    Scalar,
    /// Vector stores, where they have a counter of their own.
    Store,
}

impl Queue {
    pub const ALL: [Self; 4] = [Self::Vector, Self::Lds, Self::Scalar, Self::Store];
}

/// For a wait instruction, how many operations it leaves in each queue.
pub(crate) fn wait_counts(target: &Target, inst: &Inst) -> Option<[u32; 4]> {
    use Op::*;
    let (count, any) = (inst.imm as u32 & 0xffff, u32::MAX);
    Some(match inst.op {
        s_waitcnt => {
            let (waits, most) = (target.unpack_waits(inst.imm), target.no_waits());
            let unless_largest = |count, largest| if count == largest { any } else { count };
            let lgkmcnt = unless_largest(waits.lgkmcnt, most.lgkmcnt);
            [unless_largest(waits.vmcnt, most.vmcnt), lgkmcnt, lgkmcnt, any]
        }
        s_waitcnt_vmcnt | s_wait_loadcnt => [count, any, any, any],
        s_waitcnt_lgkmcnt => [any, count, count, any],
        s_wait_dscnt => [any, count, any, any],
        s_wait_kmcnt => [any, any, count, any],
        s_waitcnt_vscnt | s_wait_storecnt => [any, any, any, count],
        s_wait_loadcnt_dscnt => [count >> 8 & 63, count & 63, any, any],
        s_wait_storecnt_dscnt => [any, count & 63, any, count >> 8 & 63],
        s_wait_idle => [0; 4],
        s_waitcnt_expcnt | s_wait_expcnt | s_wait_samplecnt | s_wait_bvhcnt => [any; 4],
        _ => return None,
    })
}

pub(crate) fn moves_to_lds(inst: &Inst) -> bool {
    let traits = inst.op.info().traits & (Traits::LOADS | Traits::STORES | Traits::ATOMIC);
    inst.flags.contains(Flags::LDS) || traits == Traits::LOADS | Traits::STORES
}

/// Whether a vector memory instruction goes to `Queue::Store`.
pub(crate) fn is_counted_apart(target: &Target, inst: &Inst) -> bool {
    target.has(Feature::StoreCounter) && inst.op.has(Traits::STORES) && inst.defs[0].is_none() && !moves_to_lds(inst)
}

/// No counter can tell more operations apart; the hardware stalls instead.
const DEPTH: usize = 63;

struct Operation {
    registers: Registers,
    pc: u64,
}

pub(crate) struct Pending {
    queues: [VecDeque<Operation>; 4],
    /// For each register, how many operations of each queue are to write it.
    locks: Vec<[u8; 4]>,
}

impl Default for Pending {
    fn default() -> Self {
        Self { queues: Default::default(), locks: vec![[0; 4]; SCALARS + 512] }
    }
}

impl Pending {
    pub fn clear(&mut self) {
        Queue::ALL.into_iter().for_each(|queue| self.wait(queue, 0));
    }

    pub fn issue(&mut self, queue: Queue, registers: Registers, pc: u64) {
        if queue == Queue::Scalar && registers.is_empty() {
            return;
        }
        for register in registers.clone() {
            self.locks[usize::from(register)][queue as usize] += 1;
        }
        self.queues[queue as usize].push_back(Operation { registers, pc });
        if self.queues[queue as usize].len() > DEPTH {
            self.wait(queue, if queue == Queue::Scalar { 0 } else { DEPTH });
        }
    }

    /// Waits until at most `count` operations of a queue are left.
    pub fn wait(&mut self, queue: Queue, count: usize) {
        let operations = &mut self.queues[queue as usize];
        if operations.len() <= count || queue == Queue::Scalar && count > 0 {
            return;
        }
        for operation in operations.drain(..operations.len() - count) {
            operation.registers.for_each(|register| self.locks[usize::from(register)][queue as usize] -= 1);
        }
    }

    #[inline]
    pub fn is_locked(&self, registers: &Registers) -> bool {
        self.locks[registers.start.into()..registers.end.into()].iter().any(|locks| *locks != [0; 4])
    }

    /// One of `registers` and where the load that locks it is, leaving out the loads of one queue.
    pub fn holder(&self, registers: &Registers, except: Option<Queue>) -> Option<(u16, u64)> {
        let queues =
            self.queues.iter().enumerate().filter(|(index, _)| except.map(|queue| queue as usize) != Some(*index));
        queues.flat_map(|(_, queue)| queue).find_map(|operation| {
            let first = operation.registers.start.max(registers.start);
            (first < operation.registers.end.min(registers.end)).then_some((first, operation.pc))
        })
    }
}
