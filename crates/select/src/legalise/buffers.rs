//! The intrinsics for buffer resources, and for loads that go straight to LDS.

use wavefold_ir::{Result, Value};
use wavefold_isa::Op::*;
use wavefold_isa::{Flags, Inst};

use super::Legaliser;
use super::amdgcn::{Amdgcn, template};
use crate::graph::{Binary, Ref, Slot};

impl Legaliser<'_> {
    pub(super) fn make_resource(&mut self, args: &[u32]) -> Ref {
        let (pointer, flags) = (self.whole(Value(args[0])), self.whole(Value(args[3])));
        let [stride, size] =
            [args[1], args[2]].map(|arg| self.resize(self.get(Value(arg)), self.type_of(Value(arg)).bits(), 32, false));
        let [low, high] = self.graph.halves(pointer);
        let (high, stride) = (self.graph.zero_extend(high, 16), self.graph.binary_with(Binary::Shl, stride, 16));
        let second = self.graph.binary(Binary::Or, high, stride);
        self.graph.tuple(&[low, second, size, flags])
    }

    pub(super) fn buffer(&mut self, value: Value, amdgcn: Amdgcn, args: &[u32]) -> Result<()> {
        let (data, operands) = args.split_at(args.len() - 4);
        let ty = self.type_of(data.first().map_or(value, |&data| Value(data)));
        if ty.bits() == 0 {
            return Err(self.malformed_call());
        }
        let place = self.buffer_place(operands, ty)?;
        match amdgcn {
            Amdgcn::BufferLoad => {
                let dwords = self.read(&place, 0, ty.stored_bytes());
                self.define_dwords(value, &dwords);
            }
            Amdgcn::BufferStore => {
                let dwords = self.dwords(Value(data[0]));
                self.write(&place, 0, ty.stored_bytes(), &dwords);
            }
            Amdgcn::BufferAtomic(op) => self.modify_atomically(value, place, op, Value(data[0]))?,
            _ => {
                let old = self.compare_exchange(place, Value(data[1]), Value(data[0]))?;
                self.define_whole(value, old);
            }
        }
        Ok(())
    }

    /// Each lane's bytes go to consecutive places from a uniform LDS address on. The arguments are the resource or
    /// the global pointer, that address, the size, a buffer's two offsets, an immediate offset and the cache policy.
    pub(super) fn load_to_lds(&mut self, args: &[u32]) -> Result<()> {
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
        let (mut inst, mut slots) = match *args {
            [_, _, _, vector, scalar, _, _] if self.graph[source].dwords == 4 => {
                let [vector, scalar] = [vector, scalar].map(|arg| self.whole(Value(arg)));
                let slots =
                    vec![(Slot::Vector(0), vector), (Slot::ScalarRegister(2), source), (Slot::Scalar(3), scalar)];
                (template(ops[1]).with_flags(Flags::OFFEN | Flags::LDS), slots)
            }
            [_, _, _, _, _] => (template(ops[0]), vec![(Slot::Vector(0), source)]),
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
