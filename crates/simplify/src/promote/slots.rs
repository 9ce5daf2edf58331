//! Finds the allocas that can be promoted, and cuts them into variables.
//!
//! Accesses that overlap form a group. If they all cover the same bytes, the group is one variable of the first one's
//! type. Otherwise each of its 32-bit words is a variable. An array with run-time indices is one vector of words.

use std::ops::Range;

use wavefold_ir::graph::{NONE, refill};
use wavefold_ir::{BlockId, Function, Inst, Kind, Module, Op, Type, Value};

use super::Arrays;
use crate::effects::is_plain;
use crate::flow::Flow;

/// The most words in an array that becomes a vector. A run-time index costs about one instruction for each word, and
/// that soon outweighs a trip to memory.
const VECTOR_WORDS: u32 = 32;
/// The most that its words times its run-time accesses may be, unless it is tiny.
const VECTOR_COST: u32 = 1024;
const TINY_VECTOR_WORDS: u32 = 8;
/// Each access with a run-time index follows its address back to the alloca, so that way must be short.
const INDEXED_STEPS: u32 = 16;

pub(super) struct Variable {
    pub ty: Type,
    /// It is a word or a vector of words, and accesses may take parts of it.
    pub is_word: bool,
    /// A block that starts by writing it and dominates all accesses, so that it is dead elsewhere; or `NONE`.
    pub scope: u32,
    is_seen: bool,
}

/// A load or a store of a scalar or vector, or of one leaf of an aggregate.
pub(super) struct Access {
    pub inst: Value,
    pub block: u32,
    pub is_write: bool,
    pub ty: Type,
    /// The number of the leaf, or `NONE`.
    pub leaf: u32,
    pub address: Address,
    /// The variables that it touches, and the offset in the slot at which the first starts.
    pub variables: Range<u32>,
    pub base: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Address {
    slot: u32,
    /// The constant part.
    pub offset: i32,
    /// A power of two that divides the part that is known only at run time; 0 if there is none.
    pub stride: u32,
    /// The operations between the alloca and this address.
    steps: u32,
}

struct Slot {
    size: u32,
    align: u32,
    is_promotable: bool,
    indexed_accesses: u32,
}

#[derive(Default)]
pub(super) struct Slots {
    slots: Vec<Slot>,
    /// For each value, where it points; `slot` is `NONE` for all but those that point into an alloca.
    addresses: Vec<Address>,
    /// Those of the promoted slots, in the preorder of the dominator tree.
    pub accesses: Vec<Access>,
    pub variables: Vec<Variable>,
    by_address: Vec<u32>,
}

impl Access {
    fn bytes(&self) -> Range<u32> {
        self.address.offset as u32..self.address.offset as u32 + self.ty.stored_bytes()
    }

    /// The size of the pieces in which it is moved, each of which lies within one word.
    pub fn piece_bytes(&self) -> u32 {
        1 << (4 | self.address.offset as u32 | self.address.stride | self.ty.stored_bytes()).trailing_zeros()
    }
}

impl Slots {
    /// Whether there is anything to promote.
    pub fn find(&mut self, function: &Function, module: &Module, flow: &Flow, arrays: Arrays) -> bool {
        self.slots.clear();
        self.accesses.clear();
        self.variables.clear();
        refill(&mut self.addresses, function.insts.len(), Address { slot: NONE, offset: 0, stride: 0, steps: 0 });
        for &block in flow.dominators.preorder() {
            function.block(BlockId(block)).iter().for_each(|&value| self.visit(function, module, block, value));
        }
        // A phi can use what is defined after it.
        for &phi in flow.dominators.preorder().iter().flat_map(|&block| function.phis(BlockId(block))) {
            if function[phi].ty.kind == Kind::Pointer {
                function.for_each_operand(&function[phi], |operand| self.escape(operand));
            }
        }
        for slot in self.slots.iter_mut().filter(|slot| slot.indexed_accesses != 0) {
            let words = slot.size.div_ceil(4);
            let pays = words <= TINY_VECTOR_WORDS || words.saturating_mul(slot.indexed_accesses) <= VECTOR_COST;
            slot.is_promotable &= arrays == Arrays::MakeVectors && (1..=VECTOR_WORDS).contains(&words) && pays;
        }
        self.accesses.retain(|access| self.slots[access.address.slot as usize].is_promotable);
        self.cut();
        self.find_scopes(flow);
        !self.accesses.is_empty()
    }

    #[inline]
    fn escape(&mut self, pointer: Value) {
        if let Some(slot) = self.slots.get_mut(self.addresses[pointer.0 as usize].slot as usize) {
            slot.is_promotable = false;
        }
    }

    #[inline]
    fn visit(&mut self, function: &Function, module: &Module, block: u32, value: Value) {
        let inst = &function[value];
        match inst.op {
            Op::Alloca => {
                self.addresses[value.0 as usize].slot = self.slots.len() as u32;
                self.slots.push(Slot {
                    size: inst.args[0],
                    align: 1 << inst.detail,
                    is_promotable: true,
                    indexed_accesses: 0,
                });
            }
            Op::PtrOffset | Op::PtrIndex | Op::Bitcast | Op::AddrSpaceCast => {
                let base = self.addresses[inst.args[0] as usize];
                match (base.slot != NONE).then(|| derive(base, inst)) {
                    Some(Some(address)) => self.addresses[value.0 as usize] = address,
                    Some(None) => self.escape(inst.value(0)),
                    None => {}
                }
            }
            Op::Load | Op::Store => {
                let ty = if inst.op == Op::Store { function[inst.value(1)].ty } else { inst.ty };
                if inst.op == Op::Store {
                    self.escape(inst.value(1));
                }
                if self.addresses[inst.args[0] as usize].slot == NONE {
                } else if ty.kind == Kind::Aggregate && !module.aggregates[ty.detail as usize].leaves.is_empty() {
                    for (leaf, &(ty, offset)) in (0..).zip(&module.aggregates[ty.detail as usize].leaves) {
                        self.add_access(inst, (value, block), ty, leaf, offset);
                    }
                } else {
                    self.add_access(inst, (value, block), ty, NONE, 0);
                }
            }
            Op::Phi => {}
            op if op.is_pure() && (op as u8) < Op::ICmp as u8 => {}
            _ => function.for_each_operand(inst, |operand| self.escape(operand)),
        }
    }

    fn add_access(&mut self, inst: &Inst, (value, block): (Value, u32), ty: Type, leaf: u32, offset: u32) {
        let mut address = self.addresses[inst.args[0] as usize];
        let slot = &mut self.slots[address.slot as usize];
        if address.stride != 0 {
            slot.indexed_accesses += 1;
            let known = inst.access().align().min(slot.align);
            if address.offset as u32 & (known - 1) == 0 {
                address.stride = address.stride.max(known);
            }
        }
        let start = i64::from(address.offset) + i64::from(offset);
        let is_inside = address.stride != 0
            || start >= 0 && start + i64::from(ty.stored_bytes()) <= i64::from(slot.size.min(1 << 30));
        address.offset = start as i32;
        let is_write = inst.op == Op::Store;
        let access = Access { inst: value, block, is_write, ty, leaf, address, variables: 0..0, base: 0 };
        let can_be_cut = ty.stored_bytes() != 0
            && ty.stored_bytes() / access.piece_bytes() <= Type::MAX_LANES
            && ty.bits() <= u16::MAX.into();
        slot.is_promotable &= is_plain(inst) && is_inside && can_be_cut;
        self.accesses.push(access);
    }

    fn add_variables(&mut self, ty: Type, is_word: bool, count: u32) -> u32 {
        self.variables.extend((0..count).map(|_| Variable { ty, is_word, scope: NONE, is_seen: false }));
        self.variables.len() as u32 - count
    }

    fn cut(&mut self) {
        let mut order = std::mem::take(&mut self.by_address);
        order.clear();
        order.extend(0..self.accesses.len() as u32);
        order.sort_by_key(|&index| {
            (self.accesses[index as usize].address.slot, self.accesses[index as usize].address.offset)
        });
        let mut rest = &order[..];
        while let Some(&first) = rest.first() {
            let first = &self.accesses[first as usize];
            let slot = &self.slots[first.address.slot as usize];
            let in_slot = rest
                .iter()
                .map(|&index| &self.accesses[index as usize])
                .take_while(|access| access.address.slot == first.address.slot);
            let (len, bytes, is_uniform) =
                if slot.indexed_accesses != 0 { (in_slot.count(), 0..0, true) } else { group(first.bytes(), in_slot) };
            // Words are counted from the slot's start, as `piece_bytes` expects.
            let (is_vector, base) = (slot.indexed_accesses != 0, bytes.start / 4);
            let variable = match (is_vector, is_uniform) {
                (true, _) => self.add_variables(Type::I32.with_lanes(slot.size.div_ceil(4)), true, 1),
                (_, true) => self.add_variables(first.ty, false, 1),
                _ => self.add_variables(Type::I32, true, bytes.end.div_ceil(4) - base),
            };
            for &index in &rest[..len] {
                let access = &mut self.accesses[index as usize];
                access.variables = variable..variable + 1;
                if !is_uniform {
                    let words = access.bytes().start / 4..access.bytes().end.div_ceil(4);
                    access.variables = variable + words.start - base..variable + words.end - base;
                    access.base = words.start * 4;
                }
            }
            rest = &rest[len..];
        }
        self.by_address = order;
    }

    fn find_scopes(&mut self, flow: &Flow) {
        for access in &self.accesses {
            for variable in &mut self.variables[access.variables.start as usize..access.variables.end as usize] {
                if !std::mem::replace(&mut variable.is_seen, true) {
                    let is_whole = !variable.is_word || access.piece_bytes() == 4 && !variable.ty.is_vector();
                    variable.scope = if access.is_write && is_whole { access.block } else { NONE };
                } else if variable.scope != NONE && !flow.dominators.dominates(variable.scope, access.block) {
                    variable.scope = NONE;
                }
            }
        }
    }
}

/// How many of the accesses, which are sorted by offset, overlap the first or each other; the bytes that they cover;
/// and whether each covers all of those.
fn group<'a>(mut bytes: Range<u32>, accesses: impl Iterator<Item = &'a Access>) -> (usize, Range<u32>, bool) {
    let (mut len, mut is_uniform) = (0, true);
    for access in accesses {
        if access.bytes().start >= bytes.end {
            break;
        }
        is_uniform &= access.bytes() == bytes;
        bytes.end = bytes.end.max(access.bytes().end);
        len += 1;
    }
    (len, bytes, is_uniform)
}

/// Where the result of `inst` points, given where its first operand does.
fn derive(base: Address, inst: &Inst) -> Option<Address> {
    let base = Address { steps: base.steps + 1, ..base };
    match inst.op {
        _ if inst.ty.is_vector() || (base.stride != 0 || inst.op == Op::PtrIndex) && base.steps > INDEXED_STEPS => None,
        Op::PtrOffset => Some(Address { offset: base.offset.checked_add(inst.offset().try_into().ok()?)?, ..base }),
        Op::PtrIndex if inst.args[2] != 0 => {
            Some(Address { stride: 1 << (base.stride | inst.args[2]).trailing_zeros(), ..base })
        }
        _ => Some(base),
    }
}
