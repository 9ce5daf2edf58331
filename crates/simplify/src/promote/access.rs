//! Rewrites one load or store as operations on the values of variables.

use wavefold_ir::graph::NONE;
use wavefold_ir::{Flags, Inst, Op, Type, Value};

use super::State;
use super::slots::{Access, Slots};
use crate::edit::{Edit, Writer};

pub(super) struct Site<'a, 'f> {
    pub writer: &'a mut Writer<'f>,
    pub state: &'a mut State,
    pub slots: &'a Slots,
    pub access: &'a Access,
}

/// Where a piece of an access lies.
#[derive(Clone, Copy)]
struct Word {
    variable: u32,
    /// In a variable that is a vector.
    lane: Option<Value>,
    /// In bits, for a piece that is smaller than the word.
    shift: Option<Value>,
}

/// The part of an offset that is known only at run time.
#[derive(Clone, Copy)]
struct Indexed {
    sum: Value,
    /// Words if it can be, else bytes.
    unit: u32,
    /// Whether the offset in bytes may have wrapped around, which a count of words does two bits later.
    may_wrap: bool,
}

impl Site<'_, '_> {
    /// Gives the value that is loaded or stored; `so_far` has the earlier leaves of an aggregate that is loaded.
    pub fn rewrite(&mut self, inst: &Inst, so_far: Option<Value>) -> Value {
        let (ty, leaf) = (self.access.ty, self.access.leaf);
        if self.access.is_write {
            let value = match leaf {
                NONE => inst.value(1),
                _ => self.writer.emit(Inst::new(Op::ExtractValue, ty, [inst.args[1], leaf, 0])),
            };
            self.store(inst.value(0), value);
            return value;
        }
        let value = self.load(inst.value(0));
        if leaf == NONE {
            return value;
        }
        let whole = so_far.unwrap_or_else(|| self.writer.function.add_undef(inst.ty));
        self.writer.emit(Inst::new(Op::InsertValue, inst.ty, [whole.0, value.0, leaf]))
    }

    /// The type of one piece, and how many the access has.
    fn pieces(&self) -> (Type, u32) {
        let bytes = self.access.piece_bytes();
        (Type::int(8 * bytes as u16), self.access.ty.stored_bytes() / bytes)
    }

    fn load(&mut self, pointer: Value) -> Value {
        let first = self.access.variables.start as usize;
        if !self.slots.variables[first].is_word {
            return self.writer.convert(self.state.values[first], self.access.ty);
        }
        let ((piece_type, count), indexed) = (self.pieces(), self.indexed_part(pointer));
        let mut whole = self.writer.function.add_undef(piece_type.with_lanes(count));
        for piece in 0..count {
            let word = self.locate(indexed, piece);
            let mut bits = self.read(word);
            if let Some(shift) = word.shift {
                bits = self.writer.field(bits, shift, piece_type);
            }
            let lane = (count > 1).then(|| self.writer.number(piece));
            whole = self.insert(whole, bits, lane);
        }
        self.writer.convert(whole, self.access.ty)
    }

    fn store(&mut self, pointer: Value, value: Value) {
        let first = self.access.variables.start;
        let variable = &self.slots.variables[first as usize];
        if !variable.is_word {
            let value = self.writer.convert(value, variable.ty);
            return self.state.write(first, value);
        }
        let ((piece_type, count), indexed) = (self.pieces(), self.indexed_part(pointer));
        let whole = self.writer.convert(value, piece_type.with_lanes(count));
        for piece in 0..count {
            let word = self.locate(indexed, piece);
            let lane = (count > 1).then(|| self.writer.number(piece));
            let mut bits = self.extract(whole, lane);
            if let Some(shift) = word.shift {
                let old = self.read(word);
                bits = self.writer.with_field(old, shift, bits);
            }
            let updated = self.insert(self.state.values[word.variable as usize], bits, word.lane);
            self.state.write(word.variable, updated);
        }
    }

    fn read(&mut self, word: Word) -> Value {
        self.extract(self.state.values[word.variable as usize], word.lane)
    }

    fn extract(&mut self, whole: Value, lane: Option<Value>) -> Value {
        let ty = self.writer.function[whole].ty.element();
        lane.map_or(whole, |lane| self.writer.emit(Inst::new(Op::ExtractElement, ty, [whole.0, lane.0, 0])))
    }

    fn insert(&mut self, whole: Value, part: Value, lane: Option<Value>) -> Value {
        let ty = self.writer.function[whole].ty;
        lane.map_or(part, |lane| self.writer.emit(Inst::new(Op::InsertElement, ty, [whole.0, part.0, lane.0])))
    }

    fn indexed_part(&mut self, mut pointer: Value) -> Option<Indexed> {
        let (mut terms, mut may_wrap) = (Vec::new(), false);
        while self.access.address.stride != 0 && self.writer.function[pointer].op != Op::Alloca {
            let inst = self.writer.function[pointer];
            if inst.op == Op::PtrIndex {
                terms.push((inst.value(1), inst.args[2]));
            }
            may_wrap |= matches!(inst.op, Op::PtrIndex | Op::PtrOffset) && !inst.flags.contains(Flags::NO_SIGNED_WRAP);
            pointer = inst.value(0);
        }
        let unit = if terms.iter().all(|(_, scale)| scale % 4 == 0) { 4 } else { 1 };
        let mut sum = None;
        for (index, scale) in terms {
            let index = self.writer.resize(index, Type::I32, Op::SExt);
            let term = self.writer.with_constant(Op::Mul, index, (scale / unit).into());
            sum = Some(sum.map_or(term, |sum| self.writer.binary(Op::Add, sum, term)));
        }
        sum.map(|sum| Indexed { sum, unit, may_wrap })
    }

    fn locate(&mut self, indexed: Option<Indexed>, piece: u32) -> Word {
        let (first, bytes) = (self.access.variables.start, self.access.piece_bytes());
        let offset = self.access.address.offset.wrapping_add((piece * bytes) as i32) - self.access.base as i32;
        let is_vector = self.slots.variables[first as usize].ty.is_vector();
        let (lane, shift) = match indexed {
            Some(Indexed { sum, unit: 1, .. }) => {
                let offset = self.writer.with_constant(Op::Add, sum, offset as u64);
                let byte = self.writer.with_constant(Op::And, offset, 3);
                (self.writer.with_constant(Op::LShr, offset, 2), self.writer.with_constant(Op::Shl, byte, 3))
            }
            Some(Indexed { sum, may_wrap, .. }) => {
                let mut lane = self.writer.with_constant(Op::Add, sum, (offset >> 2) as u64);
                if may_wrap {
                    lane = self.writer.with_constant(Op::And, lane, (u32::MAX >> 2).into());
                }
                (lane, self.writer.number(offset as u32 % 4 * 8))
            }
            None => (self.writer.number(offset as u32 / 4), self.writer.number(offset as u32 % 4 * 8)),
        };
        let variable = if self.access.variables.len() == 1 { first } else { first + offset as u32 / 4 };
        Word { variable, lane: is_vector.then_some(lane), shift: (bytes < 4).then_some(shift) }
    }
}
