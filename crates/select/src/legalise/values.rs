//! How a value is held as *pieces*, each a node.
//!
//! A scalar is one piece: a boolean, or as many dwords as it needs. A vector has a piece for each lane, except that
//! lanes of 8 or 16 bits are packed, with a piece for each dword. An aggregate has the pieces of its leaves.

use smallvec::{SmallVec, smallvec};
use wavefold_ir::{Inst, Kind, Op, Result, Type, Value};

use super::Legaliser;
use crate::graph::{self, BOOL, Binary, Flags, Ref};

pub type Refs = SmallVec<[Ref; 16]>;

/// The widest integer, in dwords. A node's size is a byte, and multiplying takes quadratic code.
const WIDEST_INTEGER: u32 = 64;

#[inline]
pub fn is_packed(ty: Type) -> bool {
    ty.is_vector()
        && (matches!(ty.kind, Kind::Half | Kind::BFloat) || ty.kind == Kind::Int && matches!(ty.detail, 8 | 16))
}

#[inline]
fn leaf_pieces(ty: Type) -> usize {
    (if is_packed(ty) { dwords_of(ty.bits()) } else { ty.lanes() }) as usize
}

pub fn dwords_of(bits: u32) -> u32 {
    bits.div_ceil(32)
}

/// The size of each piece of a scalar or vector.
pub fn piece_size(ty: Type) -> u8 {
    if ty.element_bits() == 1 { BOOL } else { dwords_of(ty.element_bits()) as u8 }
}

impl<'a> Legaliser<'a> {
    /// A type's scalars and vectors, with their offsets in memory.
    pub(super) fn leaves(&self, ty: Type) -> impl Iterator<Item = (Type, u32)> + Clone + use<'a> {
        let (single, many) = match ty.kind {
            Kind::Void => (None, &[][..]),
            Kind::Aggregate => (None, &self.job.module.aggregates[usize::from(ty.detail)].leaves[..]),
            _ => (Some((ty, 0)), &[][..]),
        };
        single.into_iter().chain(many.iter().copied())
    }

    #[inline]
    pub(super) fn piece_count(&self, ty: Type) -> usize {
        match ty.kind {
            Kind::Void => 0,
            Kind::Aggregate => self.leaves(ty).map(|(leaf, _)| leaf_pieces(leaf)).sum(),
            _ => leaf_pieces(ty),
        }
    }

    #[inline]
    pub(super) fn type_of(&self, value: Value) -> Type {
        self.job.function[value].ty
    }

    #[inline]
    pub(super) fn pieces(&self, value: Value) -> &[Ref] {
        let entry = &self.buffers.values[value.0 as usize];
        match self.piece_count(self.type_of(value)) {
            1 => std::slice::from_ref(entry),
            count => &self.buffers.pieces[entry.index()..][..count],
        }
    }

    /// The only piece of a scalar.
    #[inline]
    pub(super) fn get(&self, value: Value) -> Ref {
        self.buffers.values[value.0 as usize]
    }

    #[inline]
    pub(super) fn define(&mut self, value: Value, pieces: &[Ref]) {
        self.buffers.values[value.0 as usize] = match pieces {
            [only] => *only,
            _ => {
                self.buffers.pieces.extend_from_slice(pieces);
                Ref((self.buffers.pieces.len() - pieces.len()) as u32)
            }
        };
    }

    /// A scalar stands for each lane.
    #[inline(always)]
    pub(super) fn lane(&mut self, value: Value, lane: u32) -> Ref {
        match self.type_of(value) {
            ty if !ty.is_vector() => self.get(value),
            ty if is_packed(ty) => self.packed_lane(value, lane),
            _ => self.buffers.pieces[self.get(value).index() + lane as usize],
        }
    }

    fn packed_lane(&mut self, value: Value, lane: u32) -> Ref {
        let size = self.type_of(value).element_bits() / 8;
        let dword = self.pieces(value)[(lane * size / 4) as usize];
        self.graph.extract_bytes(dword, (lane * size % 4) as u8, size as u8)
    }

    pub(super) fn lanes(&mut self, value: Value) -> Refs {
        (0..self.type_of(value).lanes()).map(|lane| self.lane(value, lane)).collect()
    }

    pub(super) fn pieces_from_lanes(&mut self, ty: Type, lanes: Refs) -> Refs {
        if !is_packed(ty) {
            return lanes;
        }
        let size = ty.element_bits() / 8;
        lanes.chunks(4 / size as usize).map(|together| self.graph.pack(together, size as u8)).collect()
    }

    pub(super) fn define_lanes(&mut self, value: Value, lanes: Refs) {
        let pieces = self.pieces_from_lanes(self.type_of(value), lanes);
        self.define(value, &pieces);
    }

    /// Defines `value` from the matching lanes of up to three operands.
    #[inline]
    pub(super) fn lane_by_lane(
        &mut self,
        value: Value,
        operands: &[u32],
        mut compute: impl FnMut(&mut Self, [Ref; 3]) -> Result<Ref>,
    ) -> Result<()> {
        let ty = self.type_of(value);
        let mut lanes = Refs::new();
        for lane in 0..ty.lanes() {
            let mut args = [Ref::NONE; 3];
            for (arg, &operand) in args.iter_mut().zip(operands) {
                *arg = self.lane(Value(operand), lane);
            }
            let result = compute(self, args)?;
            if !ty.is_vector() {
                self.define(value, &[result]);
                return Ok(());
            }
            self.check_growth()?;
            lanes.push(result);
        }
        self.define_lanes(value, lanes);
        Ok(())
    }

    /// Makes sure that each operand has its pieces. Only constants can lack them.
    #[inline]
    pub(super) fn prepare_operands(&mut self, inst: &Inst) -> Result<()> {
        self.check_width(inst.ty)?;
        let mut result = Ok(());
        self.job.function.for_each_operand(inst, |operand| {
            if self.get(operand) == Ref::NONE && result.is_ok() {
                result = self.prepare(operand);
            }
        });
        result
    }

    #[inline]
    pub(super) fn check_width(&self, ty: Type) -> Result<()> {
        if ty.kind == Kind::Int && u32::from(ty.detail) > 32 * WIDEST_INTEGER {
            return Err(self.unsupported(format_args!("an integer of more than {} bits", 32 * WIDEST_INTEGER)));
        }
        Ok(())
    }

    pub(super) fn prepare(&mut self, value: Value) -> Result<()> {
        if self.get(value) != Ref::NONE {
            return Ok(());
        }
        let user = self.graph.enter(0);
        let result = self.constant(value);
        self.graph.enter(user);
        result
    }

    fn constant(&mut self, value: Value) -> Result<()> {
        let function = self.job.function;
        let inst = &function[value];
        self.check_width(inst.ty)?;
        let pieces = match inst.op {
            Op::Const => {
                let lane = self.integer_constant(inst.ty.element_bits(), inst.constant_bits());
                if !inst.ty.is_vector() {
                    self.define(value, &[lane]);
                    return Ok(());
                }
                self.pieces_from_lanes(inst.ty, smallvec![lane; inst.ty.lanes() as usize])
            }
            Op::WideConst => {
                let dwords: Refs = function.list(inst).iter().map(|&bits| self.graph.constant(bits)).collect();
                smallvec![self.graph.tuple(&dwords[..dwords_of(inst.ty.bits()) as usize])]
            }
            Op::Zero | Op::Undef => self.filled(inst.ty, inst.op == Op::Undef),
            Op::Composite => {
                self.prepare_operands(inst)?;
                let parts = function.list(inst).iter().flat_map(|&part| self.pieces(Value(part))).copied().collect();
                self.pieces_from_lanes(inst.ty, parts)
            }
            Op::Global => smallvec![self.global_address(inst.args[0])],
            Op::FunctionAddress => {
                let symbol = self.job.module.globals.len() as u32 + inst.args[0];
                smallvec![self.graph.intern(graph::Op::Symbol, 2, Flags::empty(), &[], symbol)]
            }
            _ => return self.instruction(value),
        };
        self.define(value, &pieces);
        Ok(())
    }

    /// `value`, zero-extended to an integer of `bits` bits.
    pub(super) fn integer_constant(&mut self, bits: u32, value: u64) -> Ref {
        match bits {
            1 => self.graph.boolean(value != 0),
            ..=32 => self.graph.constant(value as u32),
            _ => {
                let pair = self.graph.wide_constant(value);
                self.resize(pair, 64, bits, false)
            }
        }
    }

    /// The pieces of a value that is all zeros, or undefined.
    pub(super) fn filled(&mut self, ty: Type, is_undefined: bool) -> Refs {
        let dword = if is_undefined { self.graph.undefined() } else { self.graph.constant(0) };
        let mut pieces = Refs::new();
        for (leaf, _) in self.leaves(ty) {
            let piece = match piece_size(leaf) {
                BOOL => self.graph.boolean(false),
                size => self.graph.tuple(&Refs::from_elem(dword, size.into())),
            };
            pieces.resize(pieces.len() + self.piece_count(leaf), piece);
        }
        pieces
    }

    /// The bits of a scalar or vector as they lie in memory, with unspecified bits after the last.
    pub(super) fn dwords_from_pieces(&mut self, ty: Type, pieces: &[Ref]) -> Refs {
        let bits = ty.element_bits();
        if bits.is_multiple_of(32) || is_packed(ty) || !ty.is_vector() && bits > 1 {
            let mut dwords = Refs::new();
            for &piece in pieces {
                (0..self.graph[piece].dwords.max(1))
                    .for_each(|index| dwords.push(self.graph.part(piece, index.into())));
            }
            return dwords;
        }
        let mut dwords: Refs = smallvec![self.graph.constant(0); dwords_of(ty.bits()) as usize];
        for (&piece, lane) in pieces.iter().zip(0..) {
            let clean = self.resize(piece, bits, 32 * dwords_of(bits), false);
            for (part, index) in self.graph.parts(clean).into_iter().zip(0..) {
                let (at, shift) = ((lane * bits / 32 + index) as usize, lane * bits % 32);
                let low = self.graph.binary_with(Binary::Shl, part, shift);
                dwords[at] = self.graph.binary(Binary::Or, dwords[at], low);
                if shift != 0 && at + 1 < dwords.len() {
                    let high = self.graph.binary_with(Binary::LShr, part, 32 - shift);
                    dwords[at + 1] = self.graph.binary(Binary::Or, dwords[at + 1], high);
                }
            }
        }
        dwords
    }

    pub(super) fn pieces_from_dwords(&mut self, ty: Type, dwords: &[Ref]) -> Refs {
        let bits = ty.element_bits();
        if is_packed(ty) {
            return Refs::from_slice(dwords);
        }
        if bits == 32 {
            return Refs::from_slice(&dwords[..ty.lanes() as usize]);
        }
        let size = dwords_of(bits);
        let lane = |lane: u32| {
            let (first, shift) = (lane * bits / 32, lane * bits % 32);
            let part = |at: u32| match dwords.get(at as usize + 1) {
                _ if shift == 0 => dwords[at as usize],
                Some(&high) if shift + bits > 32 => self.graph.funnel_by(high, dwords[at as usize], shift),
                _ => self.graph.binary_with(Binary::LShr, dwords[at as usize], shift),
            };
            let parts: SmallVec<[Ref; 4]> = (first..first + size).map(part).collect();
            let whole = self.graph.tuple(&parts);
            self.resize(whole, 32 * size, bits, false)
        };
        (0..ty.lanes()).map(lane).collect()
    }

    pub(super) fn dwords(&mut self, value: Value) -> Refs {
        let pieces = Refs::from_slice(self.pieces(value));
        self.dwords_from_pieces(self.type_of(value), &pieces)
    }

    /// A scalar or vector as one node.
    pub(super) fn whole(&mut self, value: Value) -> Ref {
        let dwords = self.dwords(value);
        self.graph.tuple(&dwords)
    }

    pub(super) fn define_dwords(&mut self, value: Value, dwords: &[Ref]) {
        let pieces = self.pieces_from_dwords(self.type_of(value), dwords);
        self.define(value, &pieces);
    }

    pub(super) fn define_whole(&mut self, value: Value, whole: Ref) {
        let dwords = self.graph.parts(whole);
        self.define_dwords(value, &dwords);
    }

    fn frozen(&mut self, piece: Ref) -> Ref {
        let mut parts = self.graph.parts(piece);
        for part in &mut parts {
            *part = match self.graph[*part] {
                node if node.dwords == 1 && matches!(node.op, graph::Op::Binary(_) | graph::Op::Part) => {
                    self.graph.intern(graph::Op::Frozen, 1, Flags::empty(), &[*part], 0)
                }
                _ => self.graph.defined(*part),
            };
        }
        self.graph.tuple(&parts)
    }

    /// `bitcast` and `freeze`.
    pub(super) fn reinterpret(&mut self, value: Value, inst: &Inst) -> Result<()> {
        let source = inst.value(0);
        if self.type_of(source) == inst.ty {
            let mut pieces = Refs::from_slice(self.pieces(source));
            if inst.op == Op::Freeze {
                pieces.iter_mut().for_each(|piece| *piece = self.frozen(*piece));
            }
            self.define(value, &pieces);
        } else {
            let dwords = self.dwords(source);
            self.define_dwords(value, &dwords);
        }
        Ok(())
    }
}
