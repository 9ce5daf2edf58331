//! Expands `MemCopy`, `MemMove` and `MemSet` into loads and stores of up to 16 bytes, in a row or in loops.

use wavefold_ir::{Function, Inst, IntPredicate, Op, Type, Value, space};

use crate::edit::{self, Edit, Writer};

const WIDEST: u32 = 16;
/// The most bytes that are moved without a loop.
const IN_A_ROW: u64 = 256;
/// The same for private memory, which can be promoted only if all offsets are constants.
const PRIVATE_IN_A_ROW: u64 = 1024;

/// Expands those that need no loop. The blocks stay the same.
pub(crate) fn expand_small(function: &mut Function) {
    expand(function, false);
}

pub(crate) fn expand_all(function: &mut Function) {
    expand(function, true);
}

fn expand(function: &mut Function, with_loops: bool) {
    let wanted = |function: &Function, inst: &Inst| {
        matches!(inst.op, Op::MemCopy | Op::MemMove | Op::MemSet)
            && (with_loops || small_size(function, inst).is_some())
    };
    edit::expand_where(function, wanted, |writer, value| {
        let inst = writer.function[value];
        writer.function.erase(value);
        match small_size(writer.function, &inst) {
            Some(size) => Transfer::new(writer, inst).in_a_row(0, size),
            None => Transfer::new(writer, inst).in_loops(),
        }
    });
}

fn small_size(function: &Function, inst: &Inst) -> Option<u64> {
    let is_private = |operand: usize| {
        let pointer = &function[inst.value(operand)];
        let pointer = if pointer.op == Op::AddrSpaceCast { &function[pointer.value(0)] } else { pointer };
        pointer.ty == Type::pointer(space::PRIVATE)
    };
    let limit = if (is_private(0) || is_private(1)) && inst.op != Op::MemMove { PRIVATE_IN_A_ROW } else { IN_A_ROW };
    function.constant(inst.value(2)).filter(|&size| size <= limit)
}

fn piece_type(bytes: u32) -> Type {
    if bytes < 4 { Type::int(8 * bytes as u16) } else { Type::I32.with_lanes(bytes / 4) }
}

#[derive(Clone, Copy)]
enum Offset {
    Fixed(u64),
    /// A multiple of the piece's size.
    Computed(Value),
}

struct Transfer<'a, 'f> {
    writer: &'a mut Writer<'f>,
    inst: Inst,
    /// For a `MemSet`, its byte in each byte of a word.
    fill: Option<Value>,
}

impl<'a, 'f> Transfer<'a, 'f> {
    fn new(writer: &'a mut Writer<'f>, inst: Inst) -> Self {
        let fill = (inst.op == Op::MemSet).then(|| {
            let byte = writer.cast(Op::ZExt, inst.value(1), Type::I32);
            writer.with_constant(Op::Mul, byte, 0x0101_0101)
        });
        Self { writer, inst, fill }
    }

    /// The address and the alignment of a piece of the target (side 0) or of the source (side 1).
    fn address(&mut self, side: usize, offset: Offset, bytes: u32) -> (Value, u32) {
        let pointer = self.inst.value(side);
        let (ty, align) = (self.writer.function[pointer].ty, 1u32 << (self.inst.detail >> (4 * side) & 15));
        let (inst, multiple) = match offset {
            Offset::Fixed(offset) => (Inst::ptr_offset(ty, pointer, offset as i64), offset as u32),
            Offset::Computed(offset) => (Inst::new(Op::PtrIndex, ty, [pointer.0, offset.0, 1]), bytes),
        };
        (self.writer.emit(inst), 1 << (align | multiple).trailing_zeros())
    }

    fn read(&mut self, offset: Offset, bytes: u32) -> Value {
        let ty = piece_type(bytes);
        let Some(word) = self.fill else {
            let (pointer, align) = self.address(1, offset, bytes);
            return self.writer.emit(Inst { flags: self.inst.flags, ..edit::load(ty, pointer, align) });
        };
        if !ty.is_vector() {
            return self.writer.cast(Op::Trunc, word, ty);
        }
        (0..ty.lanes()).fold(self.writer.function.add_undef(ty), |vector, lane| {
            let lane = self.writer.number(lane);
            self.writer.emit(Inst::new(Op::InsertElement, ty, [vector.0, word.0, lane.0]))
        })
    }

    fn write(&mut self, offset: Offset, value: Value) {
        let (pointer, align) = self.address(0, offset, self.writer.function[value].ty.stored_bytes());
        self.writer.emit(Inst { flags: self.inst.flags, ..edit::store(pointer, value, align) });
    }

    /// Reads come before writes, as far as registers allow, and always for a `MemMove`.
    fn in_a_row(&mut self, mut offset: u64, end: u64) {
        while offset < end {
            let mut pieces = Vec::new();
            let batch_end = end.min(offset + IN_A_ROW);
            while offset < batch_end {
                let bytes = 1 << (batch_end - offset).min(WIDEST.into()).ilog2();
                pieces.push((Offset::Fixed(offset), self.read(Offset::Fixed(offset), bytes)));
                offset += u64::from(bytes);
            }
            pieces.into_iter().for_each(|(offset, value)| self.write(offset, value));
        }
    }

    fn in_loops(&mut self) {
        let known = self.writer.function.constant(self.inst.value(2));
        let is_narrow =
            self.writer.function[self.inst.value(0)].ty.bits() == 32 || known.is_some_and(|size| size >> 31 == 0);
        let ty = if is_narrow { Type::I32 } else { Type::I64 };
        let size = self.writer.resize(self.inst.value(2), ty, Op::ZExt);
        let zero = self.writer.function.add_constant(ty, 0);
        if self.inst.op == Op::MemMove {
            let bytes = known.map_or(1, |size| 1 << (size | u64::from(WIDEST)).trailing_zeros());
            let [target, source] = [0, 1]
                .map(|side| self.writer.cast(Op::AddrSpaceCast, self.inst.value(side), Type::pointer(space::FLAT)));
            let is_backward = self.writer.compare(IntPredicate::Ugt, target, source);
            return self.one_loop(zero, size, bytes, Some(is_backward));
        }
        let whole_pieces = self.writer.with_constant(Op::And, size, !u64::from(WIDEST - 1));
        self.one_loop(zero, whole_pieces, WIDEST, None);
        match known {
            Some(size) => self.in_a_row(size & !u64::from(WIDEST - 1), size),
            None => self.one_loop(whole_pieces, size, 1, None),
        }
    }

    /// Moves the bytes from `start` to `end`, from the top down if `is_backward`.
    fn one_loop(&mut self, start: Value, end: Value, bytes: u32, is_backward: Option<Value>) {
        // A block of its own, so that the loop's phi does not name the block that is being split.
        let before = self.writer.continue_in_new_block();
        let (body, after) = (self.writer.function.add_block(), self.writer.function.add_block());
        let branch_while_below = |writer: &mut Writer, offset: Value| {
            let has_more = writer.compare(IntPredicate::Ult, offset, end);
            writer.emit(edit::branch(has_more, body, after));
        };
        branch_while_below(self.writer, start);
        self.writer.open(body);
        let ty = self.writer.function[start].ty;
        let count = self.writer.emit(Inst::new(Op::Phi, ty, [0; 3]));
        let next = self.writer.with_constant(Op::Add, count, bytes.into());
        self.writer.function[count].args = self.writer.function.add_list(0, [before, start.0, body, next.0]);
        let offset = Offset::Computed(is_backward.map_or(count, |is_backward| {
            let mirrored = self.writer.binary(Op::Sub, end, next);
            self.writer.select(is_backward, mirrored, count)
        }));
        let value = self.read(offset, bytes);
        self.write(offset, value);
        branch_while_below(self.writer, next);
        self.writer.open(after);
    }
}
