//! Loads, stores and atomics, in sizes that the hardware has.

use wavefold_ir::{self as ir, AtomicOp, Inst, IntPredicate, Op, ParamAttributes, Result, Type, Value, space};
use wavefold_isa::{self as isa, Generation};

use super::Legaliser;
use super::address::{Address, DEPTH};
use super::values::Refs;
use crate::graph::{self, Access, Atomic, Binary, Object, Ref, Space};

/// Where a run of bytes lies: `access` has all but their size.
#[derive(Clone, Copy)]
pub struct Place {
    pub access: Access,
    /// A pointer, or a buffer's resource.
    pub pointer: Ref,
    /// A buffer's vector and scalar offsets.
    pub offsets: [Ref; 2],
    /// The number of a structured buffer's record.
    pub record: Option<Ref>,
    pub align: u32,
    /// The pointer is at least this far into its object.
    pub depth: i64,
}

impl Legaliser<'_> {
    pub(super) fn plain_access(&self, space: Space) -> Access {
        Access {
            space,
            object: Object::Unknown,
            offset: 0,
            bytes: 0,
            align: 1,
            is_unclobbered: false,
            is_invariant: false,
            is_volatile: false,
            is_nontemporal: false,
            atomicity: ir::Access::plain(1),
            atomic: None,
            policy: 0,
            position: self.position(),
        }
    }

    /// What a pointer points into, and whether the function only reads it.
    fn object_of(&self, mut pointer: Value) -> (Object, bool) {
        let function = self.job.function;
        for _ in 0..16 {
            let inst = &function[pointer];
            match inst.op {
                Op::PtrIndex | Op::PtrOffset | Op::AddrSpaceCast | Op::Bitcast => pointer = inst.value(0),
                Op::Param => {
                    let attributes = function.params[inst.args[0] as usize].attributes;
                    return match attributes.contains(ParamAttributes::NO_ALIAS) {
                        true => (
                            Object::Own(inst.args[0]),
                            function.is_kernel && attributes.contains(ParamAttributes::READ_ONLY),
                        ),
                        false => (Object::Argument, false),
                    };
                }
                Op::Global => return (Object::Unknown, self.job.module.globals[inst.args[0] as usize].is_constant),
                _ => break,
            }
        }
        (Object::Unknown, false)
    }

    fn place(&mut self, inst: &Inst) -> Result<Place> {
        let (mut pointer, ty) = (self.get(inst.value(0)), self.type_of(inst.value(0)));
        let space = match ty.detail {
            space::GLOBAL | space::CONSTANT | space::CONSTANT_32 => Space::Global,
            space::LOCAL => Space::Local,
            space::PRIVATE => Space::Private,
            space::FLAT => Space::Flat,
            space::BUFFER => Space::Buffer,
            other => return Err(self.unsupported(format_args!("a plain access to address space {other}"))),
        };
        let mut offsets = [Ref::NONE; 2];
        if ty.detail == space::CONSTANT_32 {
            pointer = self.widen_constant_pointer(pointer)?;
        } else if space == Space::Buffer {
            (pointer, offsets) = self.split_buffer_pointer(pointer);
        }
        let (object, is_read_only) =
            if space == Space::Global { self.object_of(inst.value(0)) } else { (Object::Unknown, false) };
        let is_invariant = is_read_only || matches!(ty.detail, space::CONSTANT | space::CONSTANT_32);
        let access = Access {
            object,
            is_invariant,
            is_unclobbered: is_invariant || inst.flags.contains(ir::Flags::UNCLOBBERED),
            is_volatile: inst.flags.contains(ir::Flags::VOLATILE),
            is_nontemporal: inst.flags.contains(ir::Flags::NONTEMPORAL),
            atomicity: inst.access(),
            ..self.plain_access(space)
        };
        let source = &self.job.function[inst.value(0)];
        let is_inside = source.op == Op::PtrOffset && source.flags.contains(ir::Flags::NO_SIGNED_WRAP);
        let depth = if is_inside { source.offset().max(0) } else { 0 };
        Ok(Place { access, pointer, offsets, record: None, align: inst.access().align(), depth })
    }

    /// The most bytes, of `left`, that one instruction moves at this alignment.
    fn chunk_size(&self, space: Space, align: u32, left: u32) -> u32 {
        let needs_alignment = self.job.target.generation() == Generation::Gfx8;
        let most = match space {
            Space::Local | Space::Private | Space::Flat if needs_alignment && align < 4 => align,
            Space::Private if needs_alignment => 4,
            Space::Local => align.clamp(4, 16),
            _ => 16,
        };
        match left.min(most) {
            bytes @ 4.. => bytes & !3,
            bytes => 1 << bytes.ilog2(),
        }
    }

    fn alignment_at(&self, place: &Place, start: u32) -> u32 {
        let known = if place.access.space == Space::Buffer {
            0
        } else {
            self.graph.known(self.graph.part(place.pointer, 0)).trailing_zeros()
        };
        let align = place.align.max(1 << known.min(6));
        1 << (align | start | 64).trailing_zeros()
    }

    /// A node for `bytes` bytes, `start` bytes past `place`.
    pub(super) fn access(
        &mut self,
        op: graph::Op,
        place: &Place,
        start: i32,
        bytes: u32,
        data: Ref,
        dwords: u8,
    ) -> Ref {
        let mut access =
            Access { bytes: bytes as u8, align: self.alignment_at(place, start as u32) as u8, ..place.access };
        let (base, offset);
        (base, offset, access.offset) = match access.space {
            Space::Global | Space::Flat => self.wide_address(&access, place, start),
            Space::Local | Space::Private => {
                let (address, constant) = self.short_address(access.space, place.pointer, start);
                (address, Ref::NONE, constant)
            }
            Space::Buffer => {
                let offset = self.with_constant_last(place.offsets[0]);
                let (offset, constant) = self.short_address(access.space, offset, start);
                (place.pointer, place.record.map_or(offset, |record| self.graph.pair(record, offset)), constant)
            }
        };
        let is_divergent = op == graph::Op::Atomic
            || matches!(access.space, Space::Private | Space::Flat)
            || [base, offset].iter().any(|&part| part != Ref::NONE && self.graph.known(part).is_divergent);
        let index = self.graph.accesses.len() as u32;
        self.graph.accesses.push(access);
        let args = [base, offset, data, place.offsets[1]];
        self.graph.pinned(op, dwords, &args[..if access.space == Space::Buffer { 4 } else { 3 }], index, is_divergent)
    }

    /// Splits a constant into a round part for a register, which neighbours can share, and an immediate.
    fn split_immediate(&self, op: isa::Op, constant: i64) -> (i64, i32) {
        let range = self.job.target.offset_range(op);
        match i32::try_from(constant) {
            Ok(small) if range.contains(&small) => (0, small),
            _ => {
                let immediate = constant & i64::from(*range.end());
                (constant - immediate, immediate as i32)
            }
        }
    }

    fn wide_address(&mut self, access: &Access, place: &Place, start: i32) -> (Ref, Ref, i32) {
        let pointer = place.pointer;
        let Address { mut base, mut offset, mut constant } = self.take_apart(pointer);
        if access.space == Space::Flat {
            // The register alone decides which memory is meant, so it must point into the object too.
            base = self.put_together(Address {
                base,
                offset: offset.take(),
                constant: constant.wrapping_sub(place.depth),
            });
            constant = place.depth;
        }
        let is_global = access.space == Space::Global && self.supports(isa::Op::global_load_dword);
        let op = match () {
            () if access.is_unclobbered && access.align >= 4 && !self.graph.known(pointer).is_divergent => {
                isa::Op::s_load_dword
            }
            () if is_global => isa::Op::global_load_dword,
            // Without immediates, the constant still tells neighbours apart; emission adds it.
            () if *self.job.target.offset_range(isa::Op::flat_load_dword).end() == 0 => isa::Op::buffer_load_dword,
            () => isa::Op::flat_load_dword,
        };
        let (mut excess, immediate) = self.split_immediate(op, constant.wrapping_add(start.into()));
        if !is_global && op != isa::Op::s_load_dword {
            (base, offset) = (self.put_together(Address { base, offset, constant: 0 }), None);
        }
        if let (Some(old), Ok(more)) = (offset, u32::try_from(excess))
            && self.graph.known(old).most.checked_add(more).is_some()
        {
            (offset, excess) = (Some(self.graph.binary_with(Binary::Add, old, more)), 0);
        }
        if excess != 0 {
            base = self.put_together(Address { base, offset: None, constant: excess });
        }
        (base, offset.unwrap_or(Ref::NONE), immediate)
    }

    pub(super) fn short_address(&mut self, space: Space, pointer: Ref, start: i32) -> (Ref, i32) {
        let depth = if space == Space::Buffer { DEPTH } else { 1 };
        let (mut base, mut constant) = self.peel(pointer, space != Space::Private, depth);
        if (constant as i32) < 0 {
            (base, constant) = (pointer, 0);
        }
        let op = match space {
            Space::Local => isa::Op::ds_read_b32,
            Space::Private if self.supports(isa::Op::scratch_load_dword) => isa::Op::scratch_load_dword,
            _ => isa::Op::buffer_load_dword,
        };
        let (excess, immediate) = self.split_immediate(op, i64::from(constant) + i64::from(start));
        (self.graph.binary_with(Binary::Add, base, excess as u32), immediate)
    }

    /// Reads `bytes` bytes from `start` on, into dwords.
    pub(super) fn read(&mut self, place: &Place, start: u32, bytes: u32) -> Refs {
        let mut dwords = Refs::new();
        let mut done = 0;
        while done < bytes {
            let at = start + done;
            let size = self.chunk_size(place.access.space, self.alignment_at(place, at), bytes - done);
            if size >= 4 {
                let loaded = self.access(graph::Op::Load, place, at as i32, size, Ref::NONE, size as u8 / 4);
                dwords.extend(self.graph.parts(loaded));
            } else {
                let loaded = self.read_small(place, at, size, size < bytes);
                let moved = self.graph.binary_with(Binary::Shl, loaded, 8 * (done % 4));
                match dwords.last_mut().filter(|_| done % 4 != 0) {
                    Some(last) => *last = self.graph.binary(Binary::Or, *last, moved),
                    None => dwords.push(moved),
                }
            }
            done += size;
        }
        dwords
    }

    /// A byte or a word. Scalar loads take whole dwords, so from constant memory it reads the one around it.
    fn read_small(&mut self, place: &Place, at: u32, size: u32, needs_zeros: bool) -> Ref {
        let Access { space, object, is_invariant, is_volatile, .. } = place.access;
        if space == Space::Global && is_invariant && !is_volatile && !self.graph.known(place.pointer).is_divergent {
            let (rest, constant) = self.graph.split_constant(place.pointer);
            let skew = (constant as u32).wrapping_add(at) % 4;
            if self.graph.known(self.graph.part(rest, 0)).trailing_zeros() >= 2
                && skew + size <= 4
                && !matches!(object, Object::Own(_))
            {
                let aligned = Place { pointer: place.pointer, align: 1, ..*place };
                let dword = self.access(graph::Op::Load, &aligned, at as i32 - skew as i32, 4, Ref::NONE, 1);
                self.graph.accesses.last_mut().into_iter().for_each(|access| access.align = 4);
                let moved = self.graph.binary_with(Binary::LShr, dword, 8 * skew);
                return if needs_zeros { self.graph.zero_extend(moved, 8 * size) } else { moved };
            }
        }
        let loaded = self.access(graph::Op::Load, place, at as i32, size, Ref::NONE, 1);
        self.graph.assume(loaded, 0, (1 << (8 * size)) - 1);
        loaded
    }

    pub(super) fn write(&mut self, place: &Place, start: u32, bytes: u32, dwords: &[Ref]) {
        let mut done = 0;
        while done < bytes {
            let (at, first) = (start + done, done as usize / 4);
            let size = self.chunk_size(place.access.space, self.alignment_at(place, at), bytes - done);
            let data = if size >= 4 {
                self.graph.tuple(&dwords[first..][..size as usize / 4])
            } else {
                let moved = self.graph.extract_bytes(dwords[first], done as u8 % 4, size as u8);
                self.graph.demanded(moved, (1 << (8 * size)) - 1)
            };
            self.access(graph::Op::Store, place, at as i32, size, data, 0);
            done += size;
        }
    }

    /// Reads from a kernel's arguments, which never change.
    pub(super) fn load_argument(&mut self, arguments: Ref, offset: u32, bytes: u32) -> Refs {
        let access = Access { is_invariant: true, is_unclobbered: true, ..self.plain_access(Space::Global) };
        self.read(
            &Place { access, pointer: arguments, offsets: [Ref::NONE; 2], record: None, align: 4, depth: 0 },
            offset,
            bytes,
        )
    }

    pub(super) fn load(&mut self, value: Value, inst: &Inst) -> Result<()> {
        let place = self.place(inst)?;
        let mut pieces = Refs::new();
        for (leaf, offset) in self.leaves(inst.ty) {
            let dwords = self.read(&place, offset, leaf.stored_bytes());
            pieces.extend(self.pieces_from_dwords(leaf, &dwords));
        }
        self.define(value, &pieces);
        Ok(())
    }

    pub(super) fn store(&mut self, inst: &Inst) -> Result<()> {
        let place = self.place(inst)?;
        let all = Refs::from(self.pieces(inst.value(1)));
        let mut rest = &all[..];
        for (leaf, offset) in self.leaves(self.type_of(inst.value(1))) {
            let pieces;
            (pieces, rest) = rest.split_at(self.piece_count(leaf));
            let mut dwords = self.dwords_from_pieces(leaf, pieces);
            if let Some(last) = dwords.last_mut().filter(|_| leaf.bits() % 8 != 0) {
                *last = self.graph.zero_extend(*last, leaf.bits() % 32);
            }
            self.write(&place, offset, leaf.stored_bytes(), &dwords);
        }
        Ok(())
    }

    pub(super) fn atomic(&mut self, value: Value, inst: &Inst) -> Result<()> {
        let place = self.place(inst)?;
        if inst.op == Op::AtomicRmw {
            return self.modify_atomically(value, place, AtomicOp::from_byte(inst.detail), inst.value(1));
        }
        let operands = &self.job.function.pool[inst.args[1] as usize..];
        let (expected, new) = (Value(operands[0]), Value(operands[1]));
        let old = self.compare_exchange(place, expected, new)?;
        let is_same = self.graph.compare(IntPredicate::Eq, old, self.get(expected));
        self.define(value, &[old, is_same]);
        Ok(())
    }

    fn atomic_size(&self, place: &Place, ty: Type) -> Result<u32> {
        match ty.bits() {
            _ if place.access.space == Space::Private => Err(self.unsupported("an atomic operation on private memory")),
            bits @ (32 | 64) => Ok(bits / 8),
            bits => Err(self.unsupported(format_args!("an atomic operation on {bits} bits"))),
        }
    }

    pub(super) fn modify_atomically(
        &mut self,
        value: Value,
        mut place: Place,
        op: AtomicOp,
        data: Value,
    ) -> Result<()> {
        let ty = self.type_of(data);
        let (bytes, data) = (self.atomic_size(&place, ty)?, self.whole(data));
        place.access.atomic = Some(Atomic::Modify(op, ty));
        let old = self.access(graph::Op::Atomic, &place, 0, bytes, data, bytes as u8 / 4);
        self.define_whole(value, old);
        Ok(())
    }

    pub(super) fn compare_exchange(&mut self, mut place: Place, expected: Value, new: Value) -> Result<Ref> {
        let bytes = self.atomic_size(&place, self.type_of(new))?;
        let both: Refs = self.dwords(new).into_iter().chain(self.dwords(expected)).collect();
        let data = self.graph.tuple(&both);
        place.access.atomic = Some(Atomic::CompareExchange);
        Ok(self.access(graph::Op::Atomic, &place, 0, bytes, data, bytes as u8 / 4))
    }

    pub(super) fn fence(&mut self, inst: &Inst) -> Result<()> {
        let access = Access { atomicity: inst.access(), ..self.plain_access(Space::Flat) };
        let index = self.graph.accesses.len() as u32;
        self.graph.accesses.push(access);
        self.graph.pinned(graph::Op::Fence, 0, &[], index, false);
        Ok(())
    }
}
