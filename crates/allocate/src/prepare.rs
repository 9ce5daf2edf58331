//! Makes explicit what allocation could not otherwise satisfy.
//!
//! An operand that starts at a misaligned part of its run is copied to a run of its own, an undefined operand gets a
//! register, and a callable function carries its return address from entry to exit. Where the target has no
//! `scratch_*` instructions, they become buffer instructions.

use wavefold_isa::{Class, Flags, Inst, Kind, Op, Operand, Target, Traits, Type, Unit};
use wavefold_mir::{Function, Pinned, RETURN_ADDRESS};

use crate::constraints::Constraints;
use crate::frame::{SCRATCH_RESOURCE, buffer_opcode, has_scratch_instructions};
use crate::values::{Values, is_copy};

/// New instructions, kept aside until they are all spliced in at once.
#[derive(Default)]
pub struct Insertions {
    /// A block, the index of the instruction to go before, and what to put there; in layout order.
    pending: Vec<(u32, u32, Inst)>,
}

impl Insertions {
    pub fn push(&mut self, block: u32, before: u32, inst: Inst) {
        self.pending.push((block, before, inst));
    }

    pub fn apply(&mut self, function: &mut Function) {
        if self.pending.is_empty() {
            return;
        }
        let mut spliced = std::mem::take(&mut function.spare);
        let mut pending = self.pending.drain(..).peekable();
        for (number, block) in (0..).zip(&mut function.blocks) {
            let (start, mut copied) = (spliced.len() as u32, block.insts.start as usize);
            while let Some((_, before, inst)) = pending.next_if(|&(block, ..)| block == number) {
                spliced.extend_from_slice(&function.insts[copied..before as usize]);
                spliced.push(inst);
                copied = before as usize;
            }
            spliced.extend_from_slice(&function.insts[copied..block.insts.end as usize]);
            block.insts = start..spliced.len() as u32;
        }
        function.replace_insts(spliced);
    }
}

/// An instruction that packs `parts` into `def`.
pub fn tuple(lists: &mut Vec<Operand>, def: Operand, parts: impl IntoIterator<Item = Operand>) -> Inst {
    let first = lists.len();
    lists.extend(parts);
    Inst { imm: first as i32, control: (lists.len() - first) as u32, ..Inst::new(Op::p_tuple, &[def], &[]) }
}

pub fn copy(to: Operand, from: Operand) -> Inst {
    Inst::new(Op::p_copy, &[to], &[Operand::new(from.kind, from.value, from.dwords)])
}

/// The `control` of a `p_copy` that happens at once with the next one, which may be empty, or with its block's phis.
pub const PARALLEL: u32 = 1;

pub fn parallel_copy(to: Operand, from: Operand) -> Inst {
    Inst { control: PARALLEL, ..copy(to, from) }
}

/// The bits of its place in its run that may have to be zero for `source` to be aligned.
#[inline(always)]
pub fn alignment_mask(source: Operand) -> u8 {
    u8::from(source.dwords > 1) | u8::from((source.dwords > 2) & (source.kind == Kind::VirtualScalar)) << 1
}

/// Whether there may be anything to do for `inst`, other than aligning its operands.
#[inline(always)]
pub fn may_need_preparing(inst: &Inst) -> bool {
    let [a, b, c, d] = inst.srcs.each_ref().map(|source| source.kind == Kind::Undef);
    let info = inst.op.info();
    a | b | c | d & (info.srcs[Inst::TIED] != Type::None) | (info.unit == Unit::Buffer) & info.has(Traits::ATOMIC)
}

pub fn carry_return_address(function: &mut Function) {
    let pinned =
        Pinned { value: function.new_register(Kind::VirtualScalar, 2), register: Operand::sgpr(RETURN_ADDRESS, 2) };
    function.params.insert(0, pinned);
    function.results.push(pinned);
}

#[derive(Default)]
pub struct Preparer {
    insertions: Insertions,
    block: u32,
    index: u32,
}

impl Preparer {
    /// Tells whether the function has changed.
    pub fn run(&mut self, function: &mut Function, target: &Target, values: &Values) -> bool {
        let needs_buffers = !has_scratch_instructions(target);
        if !values.needs_preparing && !needs_buffers {
            return false;
        }
        for block in 0..function.blocks.len() {
            for index in function.blocks[block].insts.clone() {
                (self.block, self.index) = (block as u32, index);
                let inst = &function.insts[index as usize];
                let unit = inst.op.unit();
                if !is_copy(inst) && inst.srcs.iter().any(|&source| is_unusable(source, target, values)) {
                    self.give_own_registers(function, target, values);
                }
                if unit == Unit::Buffer {
                    self.widen_tied_result(function, target);
                } else if unit == Unit::Scratch && needs_buffers {
                    self.access_scratch_as_buffer(function);
                }
            }
        }
        let has_changed = !self.insertions.pending.is_empty();
        self.insertions.apply(function);
        has_changed
    }

    fn insert_before(&mut self, inst: Inst) {
        self.insertions.push(self.block, self.index, inst);
    }

    fn give_own_registers(&mut self, function: &mut Function, target: &Target, values: &Values) {
        let inst = function.insts[self.index as usize];
        let tied = Constraints::of(&inst, target).tied_sources;
        for (slot, source) in inst.srcs.into_iter().enumerate() {
            if !is_unusable(source, target, values) || tied.contains(&Some(slot as u8)) {
                continue;
            }
            // A second scalar register with the same value might be one too many for the constant bus.
            let same = |earlier: &Operand| earlier.kind == source.kind && earlier.registers() == source.registers();
            let own = match inst.srcs[..slot].iter().position(same).filter(|_| source.is_virtual()) {
                Some(earlier) if !tied.contains(&Some(earlier as u8)) => {
                    function.insts[self.index as usize].srcs[earlier]
                }
                _ => {
                    let kind = if source.is_virtual() { source.kind } else { bank_of_slot(inst.op, slot) };
                    let own = function.new_register(kind, source.dwords);
                    let part = Operand::new(source.kind, source.value, source.dwords);
                    self.insert_before(tuple(&mut function.lists, own, [part]));
                    own
                }
            };
            function.insts[self.index as usize].srcs[slot] = Operand { view: source.view, ..own };
        }
    }

    /// A buffer compare-and-swap returns in the first half of its data. Tied operands must be equally wide here.
    fn widen_tied_result(&mut self, function: &mut Function, target: &Target) {
        let inst = function.insts[self.index as usize];
        let Some(slot) = Constraints::of(&inst, target).tied_sources[0] else { return };
        let (result, dwords) = (inst.defs[0], inst.srcs[slot as usize].dwords);
        if dwords > result.dwords {
            let wide = function.new_register(result.kind, dwords);
            function.insts[self.index as usize].defs[0] = wide;
            self.insertions.push(self.block, self.index + 1, copy(result, wide.part(0, result.dwords)));
        }
    }

    /// Scratch is interleaved by the dword, so a buffer instruction can move only one.
    fn access_scratch_as_buffer(&mut self, function: &mut Function) {
        let inst = function.insts[self.index as usize];
        let [mut address, data, scalar_address, _] = inst.srcs;
        if !scalar_address.is_none() {
            address = function.new_register(Kind::VirtualVector, 1);
            self.insert_before(copy(address, scalar_address));
        }
        let flags = if address.is_none() { inst.flags } else { inst.flags | Flags::OFFEN };
        let result = inst.defs[0];
        let first_part = function.lists.len();
        let dwords = result.dwords.max(data.dwords);
        for dword in 0..dwords {
            let mut access = Inst { op: buffer_opcode(inst.op), flags, imm: inst.imm + 4 * i32::from(dword), ..inst };
            access.srcs = [address, data, SCRATCH_RESOURCE, Operand::constant(0)];
            if result.is_none() {
                access.srcs[1] = data.part(dword, 1);
            } else if dwords > 1 {
                access.defs[0] = function.new_register(Kind::VirtualVector, 1);
                function.lists.push(access.defs[0]);
            }
            if dword + 1 == dwords {
                function.insts[self.index as usize] = access;
            } else {
                self.insert_before(access);
            }
        }
        if result.dwords > 1 {
            let gather =
                Inst { imm: first_part as i32, control: dwords.into(), ..Inst::new(Op::p_tuple, &[result], &[]) };
            self.insertions.push(self.block, self.index + 1, gather);
        }
    }
}

#[inline]
fn is_unusable(source: Operand, target: &Target, values: &Values) -> bool {
    let is_misaligned =
        || u32::from(values[source.value].offset) % target.tuple_alignment(source.kind, source.dwords) != 0;
    source.kind == Kind::Undef || source.dwords > 1 && source.is_virtual() && is_misaligned()
}

/// A bank whose registers source `slot` of `op` can read.
fn bank_of_slot(op: Op, slot: usize) -> Kind {
    let info = op.info();
    let is_scalar = match info.unit {
        Unit::Flat | Unit::Global | Unit::Scratch | Unit::Buffer => slot >= 2,
        Unit::Lds | Unit::Image | Unit::Export => false,
        Unit::Vector | Unit::Transcendental | Unit::Matrix => {
            info.srcs[slot] == Type::Mask || matches!(info.src_classes[slot], Class::Scalar | Class::ScalarRegister)
        }
        _ => true,
    };
    if is_scalar { Kind::VirtualScalar } else { Kind::VirtualVector }
}
