//! Loads, stores and atomics: addressing modes, and the groups that merging formed.

use wavefold_ir::{AtomicOp, Diagnostic, Result};
use wavefold_isa::Op::*;
use wavefold_isa::{self as isa, Feature, Flags, Generation, Inst, Kind, Operand};
use wavefold_mir::{self as mir, wait};

use super::Emitter;
use super::memory_opcodes::{self as opcodes, Path};
use super::operands::Operands;
use crate::analyse::{Class, Group};
use crate::graph::{Access, Atomic, Binary, LOW_HALVES, Object, Op, Ref, Space};

/// Whether a uniform load may go through the scalar cache, which vector stores do not update.
pub fn is_scalar_load(access: &Access) -> bool {
    access.space == Space::Global
        && access.is_unclobbered
        && access.align >= 4
        && access.bytes >= 4
        && !access.is_ordered()
}

/// The scalar loads that a later store could overtake.
#[derive(Default)]
pub struct State {
    /// What they read from; several objects make an unknown one.
    object: Option<Object>,
    has_waited: bool,
}

impl State {
    pub fn enter_block(&mut self) {
        self.has_waited = false;
    }
}

impl Emitter<'_> {
    pub(super) fn memory(&mut self, node: Ref) -> Result<()> {
        let (graph, analysis) = (self.graph, self.analysis);
        let (op, access) = (graph[node].op, graph.access(node));
        if op == Op::Fence {
            self.fence(access);
            return Ok(());
        }
        let alone =
            Group { members: 0..0, leader: node, offset: access.offset, bytes: access.bytes.into(), is_pair: false };
        let (group, members) = match analysis.groups.get(analysis.group_of[graph[node].imm as usize] as usize) {
            Some(group) => (group, &analysis.members[group.members.start as usize..group.members.end as usize]),
            None => (&alone, std::slice::from_ref(&node)),
        };
        if op != Op::Load {
            self.wait_for_scalar_loads(access);
        }
        match op {
            Op::Load if analysis.joins[graph[node].imm as usize] != Ref::NONE => self.load_half(node, group),
            Op::Load => self.load(node, group, members),
            Op::Store if group.leader == node => self.store(group, members),
            Op::Store => Ok(()),
            _ => self.atomic(node),
        }
    }

    fn wait_for_scalar_loads(&mut self, store: &Access) {
        let is_exposed = self.memory.object.is_some_and(|object| !object.is_apart_from(store.object));
        if is_exposed && !self.memory.has_waited && !matches!(store.space, Space::Local | Space::Private) {
            self.memory.has_waited = true;
            self.push(Inst::new(p_wait, &[], &[]).with_imm(wait::SCALAR_LOADS));
        }
    }

    fn issue(&mut self, inst: Inst, access: &Access) {
        self.with_scalar_operands(inst, |this, inst| this.ordered(inst, access));
    }

    fn path(&self, space: Space) -> Path {
        match space {
            Space::Global if self.target.supports(global_load_dword) => Path::Global,
            Space::Global | Space::Flat => Path::Flat,
            Space::Local => Path::Lds,
            Space::Private => Path::Scratch,
            Space::Buffer => Path::Buffer,
        }
    }

    /// Whether the load's only user extends its sign, which the load can do itself.
    pub(super) fn loads_signed(&self, load: Ref) -> bool {
        self.graph[load].op == Op::Load && self.analysis.is_signed[self.graph[load].imm as usize]
    }

    fn load(&mut self, node: Ref, group: &Group, members: &[Ref]) -> Result<()> {
        let graph = self.graph;
        if group.leader == node {
            let loaded = match self.analysis.class(node) {
                Class::Scalar => self.scalar_load(node, group),
                _ => {
                    let loaded = self.vector_register(group.bytes.div_ceil(4) as u8);
                    let op = opcodes::load(
                        self.path(graph.access(node).space),
                        group.bytes,
                        members.len() == 1 && self.loads_signed(node),
                    );
                    let inst = self.addressed(op, node, group, members);
                    self.issue(Inst { defs: [loaded, Operand::NONE], ..inst }, graph.access(node));
                    Operands::from_elem(loaded, 1)
                }
            };
            for (&member, index) in members.iter().zip(0..) {
                let access = graph.access(member);
                let start =
                    if group.is_pair { index * u32::from(access.bytes) } else { (access.offset - group.offset) as u32 };
                if let [whole] = loaded[..] {
                    self.buffers.locations[member.index()] = whole.part(start as u8 / 4, graph[member].dwords);
                } else {
                    self.locate_parts(member, &loaded);
                }
            }
        }
        let access = graph.access(node);
        let mut location = self.at(node);
        // A shared load never extends a sign, even if all its members want the same bytes.
        if u32::from(access.bytes) < group.bytes.min(4) || members.len() > 1 && self.loads_signed(node) {
            let field =
                [8 * ((access.offset - group.offset) as u32 % 4), 8 * u32::from(access.bytes)].map(Operand::constant);
            location = self.vector_op(
                if self.loads_signed(node) { v_bfe_i32 } else { v_bfe_u32 },
                1,
                &[location, field[0], field[1]],
            );
        }
        if self.loads_signed(node) {
            self.buffers.locations[node.index()] = location;
        } else {
            self.locate(node, location);
        }
        Ok(())
    }

    /// Loads one half of a join, and keeps the other if that has come first.
    fn load_half(&mut self, node: Ref, group: &Group) -> Result<()> {
        let join = self.analysis.joins[self.graph[node].imm as usize];
        let other = self.at(join);
        let op = match self.graph[join].args[0] == node {
            true => ds_read_u16_d16_hi,
            false if other.is_none() => ds_read_u16,
            false => ds_read_u16_d16,
        };
        let mut inst = self.addressed(op, node, group, &[]);
        inst.defs[0] = self.vector_register(1);
        if op != ds_read_u16 {
            inst.srcs[Inst::TIED] = if other.is_none() { Operand::new(Kind::Undef, 0, 1) } else { other };
        }
        self.buffers.locations[join.index()] = inst.defs[0];
        self.issue(inst, self.graph.access(node));
        Ok(())
    }

    /// Gives one operand, or the parts of three dwords that took two loads.
    fn scalar_load(&mut self, node: Ref, group: &Group) -> Operands {
        let (access, [base, offset, _]) = (self.graph.access(node), self.graph[node].args);
        if !access.is_invariant {
            let object = self
                .memory
                .object
                .map_or(access.object, |known| if known == access.object { known } else { Object::Unknown });
            self.memory = State { object: Some(object), has_waited: false };
        }
        let mut immediate = group.offset;
        let mut address = (self.scalar(base), Operand::NONE);
        if offset != Ref::NONE {
            address.1 = self.scalar(offset);
        }
        // A negative immediate must not make the sum of the offsets negative, and gfx8 takes only one of the two.
        let takes_both = self.target.generation() > Generation::Gfx8 && immediate >= 0;
        // The hardware drops the low two bits of each part of the address. Only their sum is known to be aligned.
        let is_aligned = |part: Ref| self.graph.known(self.graph.part(part, 0)).trailing_zeros() >= 2;
        let keeps_offset = (takes_both || immediate == 0 && group.bytes != 12) && immediate % 4 == 0;
        if !(offset == Ref::NONE || keeps_offset && (is_aligned(offset) || is_aligned(base))) {
            address = (self.advanced(address.0, [address.1, Operand::constant(0)]), Operand::NONE);
        }
        let reach = 0..=*self.target.offset_range(s_load_dword).end();
        if !(immediate % 4 == 0 && reach.contains(&immediate) && reach.contains(&(immediate + 8))) {
            address.0 =
                self.advanced(address.0, [immediate, immediate >> 31].map(|half| Operand::constant(half as u32)));
            immediate = 0;
        }
        let flags = if access.is_invariant { Flags::INVARIANT } else { Flags::empty() };
        let mut load = |start: i32, bytes: u32| {
            let loaded = self.scalar_register(bytes as u8 / 4);
            let inst = Inst::new(opcodes::scalar_load(bytes), &[loaded], &[address.0, Operand::NONE, address.1]);
            self.push(inst.with_imm(immediate + start).with_flags(flags));
            loaded
        };
        if group.bytes != 12 {
            return Operands::from_elem(load(0, group.bytes), 1);
        }
        let (pair, last) = (load(0, 8), load(8, 4));
        Operands::from_slice(&[pair.part(0, 1), pair.part(1, 1), last])
    }

    /// A pointer plus two halves, in the same kind of register.
    fn advanced(&mut self, pointer: Operand, by: [Operand; 2]) -> Operand {
        let is_scalar = pointer.is_scalar() && !by[0].is_vector();
        let halves = self.add_halves(false, is_scalar, [pointer.part(0, 1), pointer.part(1, 1)], by);
        self.collect(if is_scalar { Kind::VirtualScalar } else { Kind::VirtualVector }, &halves)
    }

    fn store(&mut self, group: &Group, members: &[Ref]) -> Result<()> {
        let (graph, leader) = (self.graph, group.leader);
        let (access, data_of) = (graph.access(leader), |member: Ref| graph.args(member)[2]);
        let path = self.path(access.space);
        let mut op = opcodes::store(path, group.bytes);
        let data = match *members {
            [first, second] if group.is_pair => [self.vector(data_of(first)), self.vector(data_of(second))],
            [only] => match graph.with_constant(data_of(only), Binary::LShr) {
                Some((whole, 16))
                    if group.bytes < 4 && self.target.supports(ds_write_b8_d16_hi) && self.at(whole).is_vector() =>
                {
                    op = opcodes::store_high(path, group.bytes);
                    [self.at(whole), Operand::NONE]
                }
                _ => [self.vector(data_of(only)), Operand::NONE],
            },
            _ => {
                let dwords = self.joined_data(members);
                [self.collect(Kind::VirtualVector, &dwords), Operand::NONE]
            }
        };
        let mut inst = self.addressed(op, leader, group, members);
        inst.srcs[1] = data[0];
        if group.is_pair {
            inst.srcs[2] = data[1];
        }
        self.issue(inst, access);
        Ok(())
    }

    /// The dwords that neighbouring stores write. Each is aligned, so two bytes make a word, and two words a dword.
    fn joined_data(&mut self, members: &[Ref]) -> Operands {
        let (graph, mut dwords) = (self.graph, Operands::new());
        let mut low_halves = [None; 2];
        for &member in members {
            let (data, bytes) = (graph.args(member)[2], graph.access(member).bytes);
            if bytes >= 4 {
                dwords.extend(self.parts(data));
                continue;
            }
            let mut piece = Some(self.dword(data));
            for (low, selectors) in low_halves.iter_mut().zip([0x0c0c_0400, LOW_HALVES]).skip(usize::from(bytes / 2)) {
                let Some(high) = piece.take() else { break };
                match low.take() {
                    Some(low) => {
                        piece = Some(self.vector_op(v_perm_b32, 1, &[high, low, Operand::constant(selectors)]))
                    }
                    None => *low = Some(high),
                }
            }
            dwords.extend(piece);
        }
        dwords.extend(low_halves[1]);
        dwords
    }

    fn atomic(&mut self, node: Ref) -> Result<()> {
        let (graph, access) = (self.graph, self.graph.access(node));
        let (path, dwords) = (self.path(access.space), graph[node].dwords);
        let mut returns = self.analysis.uses[node.index()] > 1;
        let op = match access.atomic {
            Some(Atomic::Modify(op, ty)) => {
                returns |= path == Path::Lds && op == AtomicOp::Exchange;
                opcodes::atomic(path, op, ty, returns).filter(|&op| self.target.supports(op)).ok_or_else(|| {
                    let message = format!(
                        "the atomic operation `{op:?}` on this type and memory is not supported on {}",
                        self.target.name()
                    );
                    Diagnostic::error(access.position, message)
                })?
            }
            _ => {
                returns |= path == Path::Lds;
                let [old, new] = opcodes::compare_exchange(path, access.bytes.into());
                if self.target.supports(old) { old } else { new }
            }
        };
        let data = self.vector(graph.args(node)[2]);
        let group =
            Group { members: 0..0, leader: node, offset: access.offset, bytes: access.bytes.into(), is_pair: false };
        let mut inst = self.addressed(op, node, &group, &[]);
        inst.srcs[1] = data;
        if path == Path::Lds && access.atomic == Some(Atomic::CompareExchange) {
            let (new, expected) = (data.part(0, dwords), data.part(dwords, dwords));
            [inst.srcs[1], inst.srcs[2]] =
                if matches!(op, ds_cmpst_rtn_b32 | ds_cmpst_rtn_b64) { [expected, new] } else { [new, expected] };
        }
        if returns {
            // A buffer atomic returns into its data registers.
            inst.defs[0] = self.vector_register(if path == Path::Buffer { data.dwords } else { dwords });
            self.locate(node, inst.defs[0].part(0, dwords));
        }
        self.issue(inst.with_flags(Flags::ORDERED), access);
        Ok(())
    }

    /// On the targets that bound LDS addresses by M0.
    pub(super) fn lift_lds_limit(&mut self) {
        if self.target.has(Feature::LdsLimitInM0) && !std::mem::replace(&mut self.has_lds_limit, true) {
            self.push(Inst::new(s_mov_b32, &[Operand::sgpr(Operand::M0, 1)], &[Operand::constant(u32::MAX)]));
        }
    }

    /// The instruction with its address operands.
    fn addressed(&mut self, op: isa::Op, node: Ref, group: &Group, members: &[Ref]) -> Inst {
        let (graph, access) = (self.graph, self.graph.access(node));
        let (base, offset) = (graph.args(node)[0], graph.args(node)[1]);
        let mut inst = Inst::new(op, &[], &[]).with_imm(group.offset);
        inst.flags.set(Flags::INVARIANT, access.is_invariant && !access.is_ordered());
        inst.flags.set(Flags::NOT_LDS, access.space == Space::Global && self.path(access.space) == Path::Flat);
        match self.path(access.space) {
            Path::Lds => {
                inst.srcs[0] = self.vector(base);
                self.lift_lds_limit();
                if group.is_pair {
                    let (size, offsets) =
                        (i32::from(access.bytes), [0, 1].map(|index| graph.access(members[index]).offset));
                    let unit = if offsets[1] / size < 256 { size } else { 64 * size };
                    inst.op = opcodes::paired(graph[node].op == Op::Store, size as u32, unit != size);
                    inst.imm = (offsets[0] / unit) | (offsets[1] / unit) << 8;
                }
            }
            Path::Scratch => self.scratch_address(&mut inst, base),
            Path::Buffer => {
                let scalar_offset = graph.args(node)[3];
                inst.srcs[2] = self.scalar_if_uniform(base);
                inst.srcs[3] = match self.at(scalar_offset) {
                    zero if zero == Operand::constant(0) && self.target.has(Feature::TemporalHints) => {
                        Operand::sgpr(Operand::NULL, 1)
                    }
                    constant if constant.is_inline(isa::Type::B32) && !self.target.has(Feature::TemporalHints) => {
                        constant
                    }
                    _ => self.scalar_if_uniform(scalar_offset),
                };
                if self.at(offset) != Operand::constant(0) {
                    inst.srcs[0] = self.vector(offset);
                    inst.flags |= Flags::OFFEN;
                    inst.flags.set(Flags::IDXEN, graph[offset].dwords == 2);
                }
            }
            path => {
                if access.space == Space::Flat {
                    self.lift_lds_limit();
                }
                self.pointer_address(&mut inst, path, base, offset)
            }
        }
        inst
    }

    fn pointer_address(&mut self, inst: &mut Inst, path: Path, base: Ref, offset: Ref) {
        let has_scalar_base = path == Path::Global && self.analysis.class(base) == Class::Scalar;
        let mut pointer = match () {
            () if has_scalar_base => self.scalar(base),
            () if offset == Ref::NONE && self.target.offset_range(inst.op).contains(&inst.imm) => self.vector(base),
            () => self.source(base),
        };
        if !self.target.offset_range(inst.op).contains(&inst.imm) {
            let excess = std::mem::take(&mut inst.imm);
            pointer = self.advanced(pointer, [excess, excess >> 31].map(|half| Operand::constant(half as u32)));
        }
        if has_scalar_base {
            inst.srcs[0] = if offset == Ref::NONE { self.vector_zero() } else { self.vector(offset) };
            inst.srcs[2] = pointer;
            return;
        }
        if offset != Ref::NONE {
            pointer = self.advanced(pointer, [self.dword(offset), Operand::constant(0)]);
        }
        inst.srcs[0] = self.collect(Kind::VirtualVector, &[pointer]);
    }

    fn scratch_address(&mut self, inst: &mut Inst, base: Ref) {
        let reach = if self.target.supports(inst.op) {
            self.target.offset_range(inst.op)
        } else {
            self.target.offset_range(buffer_load_dword)
        };
        let fixed = match self.graph[base].op {
            Op::Frame | Op::Const => {
                Some(inst.imm.wrapping_add(self.graph[base].imm as i32)).filter(|offset| reach.contains(offset))
            }
            _ => None,
        };
        match fixed {
            Some(offset) if self.graph[base].op == Op::Frame && !self.out.is_kernel => {
                (inst.srcs[2], inst.imm) = (Operand::sgpr(mir::FRAME_POINTER, 1), offset);
            }
            Some(offset) if self.target.has(Feature::ScratchWithoutAddress) => inst.imm = offset,
            _ if self.analysis.class(base) == Class::Scalar && self.target.supports(inst.op) => {
                inst.srcs[2] = self.scalar(base)
            }
            _ => inst.srcs[0] = self.vector(base),
        }
    }
}
