//! Which memory operations must keep their order.
//!
//! In each address space the stores stay in order and after the loads before them. A load may pass the stores that
//! have its address operands and touch other bytes. A fence, or an ordered store, is a store to everything. An
//! ordered load is a store to its own space, and nothing that follows it may pass it.

use std::ops::Range;

use wavefold_isa::{Flags, Inst, Operand, Traits, Unit};

/// How many stores a load looks past.
const MOST_STORES: usize = 32;
const GLOBAL: u8 = 1;
const LDS: u8 = 2;
const SCRATCH: u8 = 4;

#[derive(Clone)]
pub struct Access {
    node: u32,
    spaces: u8,
    is_store: bool,
    is_ordered: bool,
    /// The address operands, and the bytes that it touches from that address.
    extent: Option<(Unit, [Operand; 3], Range<i32>)>,
}

impl Access {
    pub fn of(inst: &Inst, node: u32) -> Self {
        let info = inst.op.info();
        let is_ordered = inst.flags.contains(Flags::ORDERED);
        if !info.has(Traits::LOADS | Traits::STORES) || is_ordered && info.has(Traits::STORES) {
            // Such an LDS instruction only moves data between lanes.
            let is_pure = !info.has(Traits::SIDE_EFFECTS | Traits::LOADS | Traits::STORES);
            return Self {
                node,
                spaces: if is_pure { 0 } else { GLOBAL | LDS | SCRATCH },
                is_store: true,
                is_ordered,
                extent: None,
            };
        }
        let goes_to_lds = inst.flags.contains(Flags::LDS) || info.unit != Unit::Lds && info.has(Traits::READS_M0);
        let spaces = match info.unit {
            Unit::Lds => LDS,
            Unit::Scratch => SCRATCH,
            Unit::Global | Unit::ScalarMemory => GLOBAL,
            Unit::Flat if inst.flags.contains(Flags::NOT_LDS) => GLOBAL,
            Unit::Buffer => GLOBAL | SCRATCH,
            _ => GLOBAL | LDS | SCRATCH,
        };
        let bytes = info.data.bytes() as i32;
        let touched = if info.has(Traits::PAIRED) {
            let stride = bytes * if info.has(Traits::STRIDE64) { 64 } else { 1 };
            let (first, second) = (inst.imm & 0xff, inst.imm >> 8 & 0xff);
            first.min(second) * stride..first.max(second) * stride + bytes
        } else {
            inst.imm..inst.imm.saturating_add(bytes)
        };
        let [vector, _, scalar, offset] = inst.srcs;
        let address = match info.unit {
            Unit::Lds => [vector, Operand::NONE, Operand::NONE],
            Unit::Buffer => [vector, scalar, offset],
            _ => [vector, scalar, Operand::NONE],
        };
        let is_known = bytes > 0
            && !is_ordered
            && !goes_to_lds
            && !info.has(Traits::READS_M0)
            && !inst.flags.contains(Flags::IDXEN);
        Self {
            node,
            spaces: if goes_to_lds { spaces | LDS } else { spaces },
            is_store: goes_to_lds || is_ordered || info.has(Traits::STORES),
            is_ordered,
            extent: is_known.then_some((info.unit, address, touched)),
        }
    }

    fn may_alias(&self, other: &Self) -> bool {
        let (Some((unit, address, bytes)), Some((other_unit, other_address, other_bytes))) =
            (&self.extent, &other.extent)
        else {
            return true;
        };
        (unit, address) != (other_unit, other_address) || bytes.start < other_bytes.end && other_bytes.start < bytes.end
    }
}

#[derive(Default)]
struct Space {
    stores: Vec<Access>,
    /// The loads since the last store.
    loads: Vec<u32>,
}

#[derive(Default)]
pub struct MemoryOrder {
    spaces: [Space; 3],
    last_ordered: Option<u32>,
    /// The earlier nodes that the latest access must follow.
    pub predecessors: Vec<u32>,
}

impl MemoryOrder {
    pub fn clear(&mut self) {
        self.last_ordered = None;
        for space in &mut self.spaces {
            space.stores.clear();
            space.loads.clear();
        }
    }

    /// Returns the number of its predecessors.
    pub fn add(&mut self, access: Access) -> usize {
        self.predecessors.clear();
        self.predecessors.extend(self.last_ordered);
        if access.is_ordered {
            self.last_ordered = Some(access.node);
        }
        for (_, space) in (0..).zip(&mut self.spaces).filter(|(bit, _)| access.spaces >> bit & 1 != 0) {
            if access.is_store {
                self.predecessors.extend(space.stores.last().map(|store| store.node));
                self.predecessors.append(&mut space.loads);
                space.stores.push(access.clone());
            } else {
                let mut stores = space.stores.iter().rev().enumerate();
                let blocker = stores.find(|(passed, store)| *passed == MOST_STORES || store.may_alias(&access));
                self.predecessors.extend(blocker.map(|(_, store)| store.node));
                space.loads.push(access.node);
            }
        }
        self.predecessors.len()
    }
}
