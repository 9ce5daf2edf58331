//! Vector operations that work on a whole dword, or a pair of dwords, at a time.

use wavefold_ir::{Inst, Kind, Op, Result, Type, Value};
use wavefold_isa::Op::*;
use wavefold_isa::{self as isa, Modifiers};

use super::Legaliser;
use super::integer::binary_of;
use super::values::{Refs, is_packed};
use crate::graph::{self, Binary, Flags, Ref};

const NEGATED: Modifiers = Modifiers::NEG.union(Modifiers::NEG_HIGH);

/// How to run an operation on two lanes at once.
#[derive(Clone, Copy)]
pub struct Packed {
    pub op: isa::Op,
    pub flags: Flags,
    pub negates_second: bool,
}

impl Packed {
    pub fn new(op: isa::Op, flags: Flags) -> Self {
        Self { op, flags, negates_second: false }
    }
}

impl Legaliser<'_> {
    /// Whether the vector instruction could be done without taking its lanes apart.
    pub(super) fn packed_instruction(&mut self, value: Value, inst: &Inst) -> Result<bool> {
        let (ty, [a, b, _]) = (inst.ty, inst.args);
        if is_packed(ty) && matches!(inst.op, Op::And | Op::Or | Op::Xor) {
            self.dword_by_dword(value, &[a, b], |this, args| this.graph.binary(binary_of(inst.op), args[0], args[1]));
            return Ok(true);
        }
        if is_packed(ty) && inst.op == Op::FNeg {
            self.dword_by_dword(value, &[a], |this, args| this.graph.binary_with(Binary::Xor, args[0], 0x8000_8000));
            return Ok(true);
        }
        let (op, operands) = match (inst.op, ty.kind, ty.element_bits()) {
            (Op::FAdd | Op::FSub, Kind::Half, _) => (v_pk_add_f16, [a, b]),
            (Op::FAdd | Op::FSub, Kind::Float, _) => (v_pk_add_f32, [a, b]),
            (Op::FMul, Kind::Half, _) => (v_pk_mul_f16, [a, b]),
            (Op::FMul, Kind::Float, _) => (v_pk_mul_f32, [a, b]),
            (Op::Add, _, 16) => (v_pk_add_u16, [a, b]),
            (Op::Sub, _, 16) => (v_pk_sub_u16, [a, b]),
            (Op::Mul, _, 16) => (v_pk_mul_lo_u16, [a, b]),
            (Op::Shl, _, 16) => (v_pk_lshlrev_b16, [b, a]),
            (Op::LShr, _, 16) => (v_pk_lshrrev_b16, [b, a]),
            (Op::AShr, _, 16) => (v_pk_ashrrev_i16, [b, a]),
            _ => return Ok(false),
        };
        let flags = if ty.is_float() { self.float_flags(inst) } else { Flags::empty() };
        let packed = Packed { op, flags, negates_second: inst.op == Op::FSub };
        Ok(self.packed(value, packed, &operands, |this, [a, b, _]| this.float(inst, a, b)))
    }

    fn packed_negation(&mut self, words: Ref) -> Ref {
        if let Some(bits) = self.graph.constant_of(words) {
            return self.graph.constant(bits.wrapping_neg() & 0xffff | (bits & !0xffff).wrapping_neg());
        }
        let zero = self.graph.constant(0);
        self.graph.pure(v_pk_sub_u16, &[zero, words])
    }

    pub(super) fn packed_absolute(&mut self, words: Ref) -> Ref {
        let negated = self.packed_negation(words);
        self.graph.pure(v_pk_max_i16, &[words, negated])
    }

    /// The shifts read only the low four bits of each count.
    pub(super) fn packed_rotate(&mut self, is_left: bool, words: Ref, counts: Ref) -> Ref {
        let mut counts = [counts, self.packed_negation(counts)];
        if self.graph.constant_of(counts[0]).is_some() {
            counts = counts.map(|count| self.graph.binary_with(Binary::And, count, 0x000f_000f));
        }
        let up = self.graph.pure(v_pk_lshlrev_b16, &[counts[usize::from(!is_left)], words]);
        let down = self.graph.pure(v_pk_lshrrev_b16, &[counts[usize::from(is_left)], words]);
        self.graph.binary(Binary::Or, up, down)
    }

    pub(super) fn dword_by_dword(
        &mut self,
        value: Value,
        operands: &[u32],
        mut compute: impl FnMut(&mut Self, &[Ref]) -> Ref,
    ) {
        let count = self.piece_count(self.type_of(value));
        let dword = |index: usize| {
            let args: Refs = operands.iter().map(|&operand| self.pieces(Value(operand))[index]).collect();
            compute(self, &args)
        };
        let pieces: Refs = (0..count).map(dword).collect();
        self.define(value, &pieces);
    }

    /// Defines `value` with a packed instruction, if the target has it. Floats that do not lie in pairs get `single`.
    pub(super) fn packed(
        &mut self,
        value: Value,
        packed: Packed,
        operands: &[u32],
        mut single: impl FnMut(&mut Self, [Ref; 3]) -> Ref,
    ) -> bool {
        let ty = self.type_of(value);
        if !ty.is_vector() || !self.supports(packed.op) {
            return false;
        }
        let signs =
            [Modifiers::empty(), if packed.negates_second { NEGATED } else { Modifiers::empty() }, Modifiers::empty()];
        if ty.element() != Type::FLOAT {
            self.dword_by_dword(value, operands, |this, args| {
                this.graph.modified(packed.op, packed.flags, args, &signs)
            });
            return true;
        }
        let mut lanes = Refs::new();
        for first in (0..ty.lanes()).step_by(2) {
            let mut args = |lane: u32| {
                std::array::from_fn(|at| operands.get(at).map_or(Ref::NONE, |&arg| self.lane(Value(arg), lane)))
            };
            let (low, high): ([Ref; 3], _) = (args(first), (first + 1 < ty.lanes()).then(|| args(first + 1)));
            match high.filter(|high| self.pays_to_pair(packed, &low[..operands.len()], high)) {
                Some(high) => {
                    let (mut pairs, mut modifiers) = (Refs::new(), signs);
                    for at in 0..operands.len() {
                        let (pair, swizzle) = self.pair_up(low[at], high[at]);
                        pairs.push(pair);
                        modifiers[at] |= swizzle;
                    }
                    let result = self.graph.modified(packed.op, packed.flags, &pairs, &modifiers);
                    lanes.extend(self.graph.halves(result));
                }
                None => lanes.extend([Some(low), high].into_iter().flatten().map(|args| single(self, args))),
            }
        }
        self.define(value, &lanes);
        true
    }

    /// One packed instruction saves one, so it must not cost a move, nor part a multiply from its add.
    fn pays_to_pair(&self, packed: Packed, low: &[Ref], high: &[Ref]) -> bool {
        let fuses_with = |op: isa::Op, node: Ref| {
            let node = &self.graph[node];
            packed.op == v_pk_add_f32
                && node.op == graph::Op::Pure(op)
                && (node.flags & packed.flags).contains(Flags::CONTRACT)
        };
        let is_part_of_product =
            |node: Ref| self.graph[node].op == graph::Op::Part && fuses_with(v_pk_mul_f32, self.graph[node].args[0]);
        let moves: u32 = low.iter().zip(high).map(|(&low, &high)| self.moves_to_pair(low, high)).sum();
        let allowed = 2 * u32::from(low.iter().any(|&node| is_part_of_product(node)));
        moves <= allowed
            && (allowed > 0
                || !low.iter().chain(&high[..low.len()]).any(|&node| node != Ref::NONE && fuses_with(v_mul_f32, node)))
    }

    /// The aligned pair that a dword already lies in, and which half it is.
    #[inline]
    fn home(&self, dword: Ref) -> Option<([Ref; 2], usize)> {
        let node = &self.graph[dword];
        if node.op == graph::Op::Part {
            let (whole, first) = (node.args[0], node.imm & !1);
            let second = (first + 1).min(u32::from(self.graph[whole].dwords) - 1);
            // The parts of a node follow each other.
            return Some(([first, second].map(|index| Ref(dword.0 - node.imm + index)), node.imm as usize % 2));
        }
        let pair =
            self.buffers.pairs.get(dword.index()).copied().filter(|&pair| {
                pair != Ref::NONE && self.shape.dominates(self.graph[pair].block, self.graph.block())
            })?;
        let halves = self.graph.halves(pair);
        Some((halves, usize::from(halves[0] != dword)))
    }

    fn moves_to_pair(&self, low: Ref, high: Ref) -> u32 {
        let is_constant = |dword: Ref| self.graph.constant_of(dword).is_some();
        let is_undefined = |dword: Ref| self.graph[dword].op == graph::Op::Undef;
        if is_undefined(low) || is_undefined(high) {
            return 3;
        }
        if low == high || is_constant(low) && is_constant(high) {
            return 0;
        }
        match (self.home(low), self.home(high)) {
            (Some((first, _)), Some((second, _))) if first == second => 0,
            (first, second) => {
                u32::from(first.is_some() || is_constant(low)) + u32::from(second.is_some() || is_constant(high))
            }
        }
    }

    /// A pair that has both dwords, and the modifiers that put them in their places.
    fn pair_up(&mut self, low: Ref, high: Ref) -> (Ref, Modifiers) {
        let (halves, from) = match (self.home(low), self.home(high)) {
            (Some((first, low)), Some((second, high))) if first == second => (first, [low, high]),
            _ if low == high => ([low, self.graph.undefined()], [0, 0]),
            _ => ([low, high], [0, 1]),
        };
        let pair = self.graph.tuple(&halves);
        for dword in [low, high] {
            if self.home(dword).is_none() && self.graph.constant_of(dword).is_none() {
                self.buffers.pairs.resize(self.graph.nodes.len(), Ref::NONE);
                self.buffers.pairs[dword.index()] = pair;
            }
        }
        let mut modifiers = Modifiers::empty();
        modifiers.set(Modifiers::LOW_FROM_HIGH, from[0] == 1);
        modifiers.set(Modifiers::HIGH_FROM_LOW, from[1] == 0);
        (pair, modifiers)
    }
}
