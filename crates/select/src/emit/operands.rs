//! Gets a value in the form that an instruction needs.
//!
//! A value of several dwords may be held as separate parts, with no location of its own, until something needs it whole.

use smallvec::SmallVec;
use wavefold_isa::Op::*;
use wavefold_isa::{self as isa, Inst, Kind, Operand};

use super::Emitter;
use crate::analyse::Class;
use crate::graph::{Op, Ref};

pub type Operands = SmallVec<[Operand; 16]>;

/// The operand that covers all of `parts`, if they are undefined, or a pair that one constant can stand for.
fn joined(parts: &[Operand]) -> Option<Operand> {
    let (first, dwords) = (parts[0], parts.len() as u8);
    let constant = |part: Operand| (part.kind == Kind::Const).then_some(part.value);
    match *parts {
        _ if parts.iter().all(|part| part.kind == Kind::Undef) => Some(Operand { dwords, ..first }),
        [low, high] if let Some(low) = constant(low) => match constant(high) {
            _ if high.kind == Kind::Undef => Some(Operand::new(Kind::Const, low, 2)),
            Some(high) if high == (low as i32 >> 31) as u32 => Some(Operand::new(Kind::Const, low, 2)),
            Some(high) if low == 0 => Some(Operand::new(Kind::ConstHigh, high, 2)),
            _ => None,
        },
        _ => None,
    }
}

impl Emitter<'_> {
    #[inline]
    pub(super) fn at(&self, node: Ref) -> Operand {
        self.buffers.locations[node.index()]
    }

    /// A dword for an ALU instruction.
    #[inline]
    pub(super) fn dword(&self, node: Ref) -> Operand {
        let location = self.at(node);
        if location.kind == Kind::Undef { Operand::constant(0) } else { location }
    }

    /// A dword or pair for an ALU instruction.
    #[inline]
    pub(super) fn source(&mut self, node: Ref) -> Operand {
        let whole = self.whole(node);
        if whole.kind == Kind::Undef { Operand::new(Kind::Const, 0, whole.dwords) } else { whole }
    }

    /// One dword of any value, without putting the value together.
    #[inline]
    pub(super) fn part(&self, node: Ref, index: u8) -> Operand {
        let part = self.graph.part(node, index.into());
        if self.at(part).is_none() { self.at(node).part(index, 1) } else { self.at(part) }
    }

    pub(super) fn parts(&self, node: Ref) -> Operands {
        (0..self.graph[node].dwords).map(|index| self.part(node, index)).collect()
    }

    pub(super) fn halves(&self, pair: Ref) -> [Operand; 2] {
        [0, 1]
            .map(|index| self.part(pair, index))
            .map(|half| if half.kind == Kind::Undef { Operand::constant(0) } else { half })
    }

    /// Gives the parts of a node that has no register of its own.
    pub(super) fn locate_parts(&mut self, node: Ref, parts: &[Operand]) -> Operand {
        for (&part, index) in parts.iter().zip(0..) {
            self.locate(self.graph.part(node, index), part);
        }
        if let [only] = parts { *only } else { Operand::NONE }
    }

    /// A tuple is free if it is a run of another value's dwords; otherwise it waits until it is needed.
    pub(super) fn tuple(&mut self, node: Ref) -> Operand {
        let args = self.graph.args(node);
        let first = &self.graph[args[0]];
        let is_run = first.op == Op::Part && args.iter().zip(args[0].0..).all(|(arg, next)| arg.0 == next);
        let ends_inside = is_run && first.imm as usize + args.len() <= usize::from(self.graph[first.args[0]].dwords);
        if ends_inside && self.at(first.args[0]).is_virtual() {
            return self.at(first.args[0]).part(first.imm as u8, args.len() as u8);
        }
        if self.at(args[0]).is_virtual() {
            return Operand::NONE;
        }
        joined(&self.parts(node)).unwrap_or(Operand::NONE)
    }

    pub(super) fn collect(&mut self, kind: Kind, parts: &[Operand]) -> Operand {
        if let [only] = parts {
            return if only.kind == kind { *only } else { self.copy(kind, *only) };
        }
        let whole = self.out.new_register(kind, parts.len() as u8);
        let inst = Inst { control: parts.len() as u32, ..Inst::new(p_tuple, &[whole], &[]) };
        self.push(inst.with_imm(self.out.lists.len() as i32));
        self.out.lists.extend_from_slice(parts);
        whole
    }

    pub(super) fn copy(&mut self, kind: Kind, source: Operand) -> Operand {
        let copy = self.out.new_register(kind, source.dwords);
        self.push(Inst::new(p_copy, &[copy], &[source]));
        copy
    }

    /// Makes a copy with `make`, unless this block has made one in the same kind of register.
    pub(super) fn cached(&mut self, node: Ref, kind: Kind, make: impl FnOnce(&mut Self) -> Operand) -> Operand {
        match self.buffers.copies[node.index()] {
            (block, copy) if block == self.block && copy.kind == kind => copy,
            _ => {
                let copy = make(self);
                self.buffers.copies[node.index()] = (self.block, copy);
                copy
            }
        }
    }

    /// A value as one operand.
    #[inline]
    pub(super) fn whole(&mut self, node: Ref) -> Operand {
        if self.at(node).is_none() { self.put_together(node) } else { self.at(node) }
    }

    fn put_together(&mut self, node: Ref) -> Operand {
        let parts = self.parts(node);
        let kind = if parts.iter().any(|part| part.is_vector()) { Kind::VirtualVector } else { Kind::VirtualScalar };
        self.cached(node, kind, |this| this.collect(kind, &parts))
    }

    /// Puts a value together in its own block if other blocks need it whole, so that no loop repeats the moves.
    pub(super) fn share(&mut self, node: Ref) {
        if self.at(node).is_none() && self.analysis.is_shared[node.index()] {
            self.buffers.locations[node.index()] = self.put_together(node);
        }
    }

    pub(super) fn vector(&mut self, node: Ref) -> Operand {
        if self.at(node).is_vector() {
            return self.at(node);
        }
        if self.at(node) == Operand::constant(0) {
            return self.vector_zero();
        }
        self.cached(node, Kind::VirtualVector, |this| this.collect(Kind::VirtualVector, &this.parts(node)))
    }

    pub(super) fn vector_zero(&mut self) -> Operand {
        if self.zero.is_none() {
            self.zero = self.copy(Kind::VirtualVector, Operand::constant(0));
        }
        self.zero
    }

    /// The matrix instructions read one inline constant as all elements.
    pub(super) fn accumulator(&mut self, node: Ref, op: isa::Op) -> Operand {
        let is_zero = self.parts(node).iter().all(|&part| part == Operand::constant(0));
        let takes_constant = op.info().src_classes[2] == isa::Class::Any;
        if is_zero && takes_constant {
            Operand::new(Kind::Const, 0, self.graph[node].dwords)
        } else {
            self.vector(node)
        }
    }

    /// A uniform value in scalar registers.
    pub(super) fn scalar(&mut self, node: Ref) -> Operand {
        if self.at(node).is_scalar() {
            return self.at(node);
        }
        self.cached(node, Kind::VirtualScalar, |this| {
            let parts: Operands = this.parts(node).into_iter().map(|part| this.in_scalar(part)).collect();
            this.collect(Kind::VirtualScalar, &parts)
        })
    }

    /// An operand for `with_scalar_operands`.
    pub(super) fn scalar_if_uniform(&mut self, node: Ref) -> Operand {
        if self.analysis.class(node) == Class::Divergent { self.vector(node) } else { self.scalar(node) }
    }

    /// A uniform value, read from the first active lane if it is in vector registers.
    pub(super) fn in_scalar(&mut self, value: Operand) -> Operand {
        if !value.is_vector() {
            return value;
        }
        let parts: Operands =
            (0..value.dwords).map(|index| self.scalar_op(v_readfirstlane_b32, 1, &[value.part(index, 1)])).collect();
        self.collect(Kind::VirtualScalar, &parts)
    }
}
