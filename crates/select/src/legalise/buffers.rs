//! The intrinsics for buffer resources, and for loads that go straight to LDS.

use wavefold_ir::{AtomicOp, Result, Type, Value, space};
use wavefold_isa::Op::*;
use wavefold_isa::{Flags, Inst};

use super::Legaliser;
use super::amdgcn::template;
use super::intrinsic::{Intrinsic, Row};
use super::memory::Place;
use crate::graph::{Access, Binary, Ref, Slot, Space};

#[derive(Clone, Copy, Debug)]
pub enum Buffer {
    Load,
    /// A load that other waves' stores must be able to reach.
    AtomicLoad,
    Store,
    Atomic(AtomicOp),
    CompareExchange,
    LoadToLds,
}

const fn atomic(name: &'static str, op: AtomicOp) -> Row {
    (name, "t:txwww", Intrinsic::Buffer(Buffer::Atomic(op)))
}

/// The names follow `raw.` or `struct.`, and perhaps `ptr.`. A structured one takes one more dword.
pub static ROWS: &[Row] = &[
    ("buffer.load", "x:xwww", Intrinsic::Buffer(Buffer::Load)),
    ("atomic.buffer.load", "x:xwww", Intrinsic::Buffer(Buffer::AtomicLoad)),
    ("buffer.load.lds", "v:xwwwwww", Intrinsic::Buffer(Buffer::LoadToLds)),
    ("buffer.load.async.lds", "v:xwwwwww", Intrinsic::Buffer(Buffer::LoadToLds)),
    ("buffer.store", "v:txwww", Intrinsic::Buffer(Buffer::Store)),
    ("buffer.atomic.cmpswap", "t:ttxwww", Intrinsic::Buffer(Buffer::CompareExchange)),
    atomic("buffer.atomic.swap", AtomicOp::Exchange),
    atomic("buffer.atomic.add", AtomicOp::Add),
    atomic("buffer.atomic.sub", AtomicOp::Sub),
    atomic("buffer.atomic.smin", AtomicOp::Min),
    atomic("buffer.atomic.smax", AtomicOp::Max),
    atomic("buffer.atomic.umin", AtomicOp::UMin),
    atomic("buffer.atomic.umax", AtomicOp::UMax),
    atomic("buffer.atomic.and", AtomicOp::And),
    atomic("buffer.atomic.or", AtomicOp::Or),
    atomic("buffer.atomic.xor", AtomicOp::Xor),
    atomic("buffer.atomic.inc", AtomicOp::IncrementWrap),
    atomic("buffer.atomic.dec", AtomicOp::DecrementWrap),
    atomic("buffer.atomic.cond.sub.u32", AtomicOp::SubConditional),
    atomic("buffer.atomic.sub.clamp.u32", AtomicOp::SubSaturate),
    atomic("buffer.atomic.fadd", AtomicOp::FAdd),
    atomic("buffer.atomic.fmin", AtomicOp::FMin),
    atomic("buffer.atomic.fmax", AtomicOp::FMax),
];

impl Legaliser<'_> {
    pub(super) fn make_resource(&mut self, result: Type, args: &[u32]) -> Ref {
        let (pointer, flags) = (self.whole(Value(args[0])), self.whole(Value(args[3])));
        let [stride, size] =
            [args[1], args[2]].map(|arg| self.resize(self.get(Value(arg)), self.type_of(Value(arg)).bits(), 32, false));
        let [low, high] = self.graph.halves(pointer);
        let (high, stride) = (self.graph.zero_extend(high, 16), self.graph.binary_with(Binary::Shl, stride, 16));
        let second = self.graph.binary(Binary::Or, high, stride);
        let resource = self.graph.tuple(&[low, second, size, flags]);
        if result == Type::pointer(space::BUFFER) { self.buffer_start(resource) } else { resource }
    }

    /// The resource, and the vector and scalar offsets.
    pub(super) fn split_buffer_pointer(&mut self, pointer: Ref) -> (Ref, [Ref; 2]) {
        let parts = self.graph.parts(pointer);
        (self.graph.tuple(&parts[1..]), [parts[0], self.graph.constant(0)])
    }

    /// The place that a resource, perhaps a record's number, up to two offsets and a cache policy name.
    fn buffer_place(&mut self, operands: &[u32], ty: Type) -> Result<Place> {
        let [resource, ref numbers @ .., policy] = *operands else { return Err(self.malformed_call()) };
        let (pointer, policy) = (self.whole(Value(resource)), self.immediate(policy)?);
        let (record, offsets) = match Vec::from_iter(numbers.iter().map(|&number| self.whole(Value(number))))[..] {
            _ if self.graph[pointer].dwords != 4 => return Err(self.malformed_call()),
            [record, vector, scalar] => (Some(record), [vector, scalar]),
            [vector, scalar] => (None, [vector, scalar]),
            [vector] => (None, [vector, self.graph.constant(0)]),
            _ => return Err(self.malformed_call()),
        };
        let access =
            Access { policy: policy as u8, is_volatile: policy >> 31 != 0, ..self.plain_access(Space::Buffer) };
        Ok(Place { access, pointer, offsets, record, align: (ty.element_bits() / 8).max(1), depth: 0 })
    }

    pub(super) fn buffer(&mut self, value: Value, kind: Buffer, args: &[u32]) -> Result<()> {
        let (data, operands) = args.split_at(match kind {
            Buffer::LoadToLds => return self.load_to_lds(args),
            Buffer::Load | Buffer::AtomicLoad => 0,
            Buffer::Store | Buffer::Atomic(_) => 1,
            Buffer::CompareExchange => 2,
        });
        let ty = self.type_of(data.first().map_or(value, |&data| Value(data)));
        if ty.bits() == 0 {
            return Err(self.malformed_call());
        }
        let mut place = self.buffer_place(operands, ty)?;
        match kind {
            Buffer::Store => {
                let dwords = self.dwords(Value(data[0]));
                self.write(&place, 0, ty.stored_bytes(), &dwords);
            }
            Buffer::Atomic(op) => self.modify_atomically(value, place, op, Value(data[0]))?,
            Buffer::CompareExchange => {
                let old = self.compare_exchange(place, Value(data[1]), Value(data[0]))?;
                self.define_whole(value, old);
            }
            _ => {
                place.access.is_volatile |= matches!(kind, Buffer::AtomicLoad);
                let dwords = self.read(&place, 0, ty.stored_bytes());
                self.define_dwords(value, &dwords);
            }
        }
        Ok(())
    }

    /// Each lane's bytes go to consecutive places from a uniform LDS address on. The arguments are the resource or
    /// the pointer, that address, the size, a resource's record and offsets, an immediate offset and the cache policy.
    fn load_to_lds(&mut self, args: &[u32]) -> Result<()> {
        let ops = match self.immediate(args[2])? {
            1 => [global_load_lds_ubyte, buffer_load_ubyte],
            2 => [global_load_lds_ushort, buffer_load_ushort],
            4 => [global_load_lds_dword, buffer_load_dword],
            12 => [global_load_lds_dwordx3, buffer_load_dwordx3],
            16 => [global_load_lds_dwordx4, buffer_load_dwordx4],
            _ => return Err(self.malformed_call()),
        };
        self.require(ops[0])?;
        let [offset, policy] = [2, 1].map(|back| self.immediate(args[args.len() - back]));
        let (offset, policy) = (offset? as i32, policy?);
        let [source, destination] = [args[0], args[1]].map(|arg| self.whole(Value(arg)));
        let numbers = Vec::from_iter(args[3..args.len() - 2].iter().map(|&arg| self.whole(Value(arg))));
        let from_buffer = |flags, resource, [vector, scalar]: [Ref; 2]| {
            let slots = vec![(Slot::Vector(0), vector), (Slot::ScalarRegister(2), resource), (Slot::Scalar(3), scalar)];
            (template(ops[1]).with_flags(flags | Flags::OFFEN | Flags::LDS), slots)
        };
        let (mut inst, mut slots) = match (self.graph[source].dwords, &numbers[..]) {
            (2, []) => (template(ops[0]), vec![(Slot::Vector(0), source)]),
            (4, &[vector, scalar]) => from_buffer(Flags::empty(), source, [vector, scalar]),
            (4, &[record, vector, scalar]) => {
                from_buffer(Flags::IDXEN, source, [self.graph.pair(record, vector), scalar])
            }
            (5, []) => {
                let (resource, offsets) = self.split_buffer_pointer(source);
                from_buffer(Flags::empty(), resource, offsets)
            }
            _ => return Err(self.malformed_call()),
        };
        if !self.job.target.offset_range(inst.op).contains(&offset) {
            return Err(self.malformed_call());
        }
        for (bit, flag) in [(1, Flags::GLC), (2, Flags::SLC), (16, Flags::DLC)] {
            inst.flags.set(flag, policy & bit != 0);
        }
        slots.push((Slot::M0, destination));
        self.effect(Inst { imm: offset, ..inst }.with_flags(Flags::ORDERED), &slots)
    }
}
