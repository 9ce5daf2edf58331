//! Booleans: comparisons, logic, selects, and moves between SCC, lane masks and vector registers.
//!
//! A scalar comparison has no location at first. It is run again for each use of SCC, which is as cheap as testing a
//! saved mask.

use wavefold_ir::IntPredicate;
use wavefold_isa::Op::*;
use wavefold_isa::{self as isa, Inst, Kind, Operand};

use super::Emitter;
use crate::analyse::Class;
use crate::graph::{Binary, Op, Ref};

/// By predicate: the scalar opcode, and the vector ones for dwords and for pairs.
const OPCODES: [[isa::Op; 3]; 10] = [
    [s_cmp_eq_u32, v_cmp_eq_u32, v_cmp_eq_u64],
    [s_cmp_lg_u32, v_cmp_ne_u32, v_cmp_ne_u64],
    [s_cmp_gt_u32, v_cmp_gt_u32, v_cmp_gt_u64],
    [s_cmp_ge_u32, v_cmp_ge_u32, v_cmp_ge_u64],
    [s_cmp_lt_u32, v_cmp_lt_u32, v_cmp_lt_u64],
    [s_cmp_le_u32, v_cmp_le_u32, v_cmp_le_u64],
    [s_cmp_gt_i32, v_cmp_gt_i32, v_cmp_gt_i64],
    [s_cmp_ge_i32, v_cmp_ge_i32, v_cmp_ge_i64],
    [s_cmp_lt_i32, v_cmp_lt_i32, v_cmp_lt_i64],
    [s_cmp_le_i32, v_cmp_le_i32, v_cmp_le_i64],
];

/// An opcode for masks of 32 and of 64 lanes.
pub type ByWave = [isa::Op; 2];

pub const AND: ByWave = [s_and_b32, s_and_b64];
pub const AND_NOT: ByWave = [s_andn2_b32, s_andn2_b64];
pub const OR: ByWave = [s_or_b32, s_or_b64];
pub const MOVE: ByWave = [s_mov_b32, s_mov_b64];

impl Emitter<'_> {
    pub(super) fn for_wave(&self, ops: ByWave) -> isa::Op {
        ops[usize::from(self.target.wave_size() == 64)]
    }

    pub(super) fn mask_op(&mut self, ops: ByWave, sources: &[Operand]) -> Operand {
        self.scalar_op(self.for_wave(ops), self.target.mask_dwords(), sources)
    }

    pub(super) fn mask_constant(&self, value: bool) -> Operand {
        Operand::new(Kind::Const, if value { u32::MAX } else { 0 }, self.target.mask_dwords())
    }

    pub(super) fn compare(&mut self, node: Ref, predicate: IntPredicate) -> Operand {
        if self.analysis.class(node) == Class::Scalar {
            return if self.analysis.is_shared[node.index()] { self.mask(node) } else { Operand::NONE };
        }
        let [a, b, _] = self.graph[node].args;
        let (a, b) = (self.source(a), self.source(b));
        self.scalar_op(OPCODES[predicate as usize][usize::from(a.dwords)], self.target.mask_dwords(), &[a, b])
    }

    pub(super) fn logic(&mut self, node: Ref, op: Binary) -> Operand {
        let [a, b, _] = self.graph[node].args;
        let ops = match op {
            Binary::And => AND,
            Binary::Or => OR,
            _ => [s_xor_b32, s_xor_b64],
        };
        // A scalar comparison that is used only here picks between the other mask and a constant.
        let is_pending = |arg: Ref| self.at(arg).is_none() && self.analysis.uses[arg.index()] == 1;
        if let Some((test, other)) =
            [(b, a), (a, b)].into_iter().find(|&(test, _)| op != Binary::Xor && is_pending(test))
        {
            let (other, decided) = (self.mask(other), self.mask_constant(op == Binary::Or));
            self.set_scc(test);
            return self.mask_op(
                [s_cselect_b32, s_cselect_b64],
                &if op == Binary::Or { [decided, other] } else { [other, decided] },
            );
        }
        let (a, b) = (self.mask(a), self.mask(b));
        let result = self.mask_op(ops, &[a, b]);
        if self.analysis.class(node) == Class::Scalar {
            self.scc = node;
        }
        result
    }

    pub(super) fn select(&mut self, node: Ref, is_scalar: bool) -> Operand {
        let [condition, yes, no] = self.graph[node].args;
        // Loop phis that never change can leave one constant on both sides.
        if self.dword(yes) == self.dword(no) && self.at(yes).is_constant() {
            return self.at(yes);
        }
        if is_scalar {
            self.set_scc(condition);
            return self.scalar_op(s_cselect_b32, 1, &[self.dword(yes), self.dword(no)]);
        }
        if self.at(condition).is_vector() && [yes, no].map(|arm| self.graph.constant_of(arm)) == [Some(1), Some(0)] {
            return self.at(condition);
        }
        let mask = self.mask_in_register(condition);
        self.vector_op(v_cndmask_b32, 1, &[self.dword(no), self.dword(yes), mask])
    }

    /// A boolean as a lane mask, or a constant that stands for one.
    pub(super) fn mask(&mut self, node: Ref) -> Operand {
        let location = self.at(node);
        if !location.is_none() && !location.is_vector() {
            return location;
        }
        self.cached(node, Kind::VirtualScalar, |this| {
            if location.is_vector() {
                return this.scalar_op(v_cmp_ne_u32, this.target.mask_dwords(), &[Operand::constant(0), location]);
            }
            this.set_scc(node);
            this.mask_op([s_cselect_b32, s_cselect_b64], &[this.mask_constant(true), this.mask_constant(false)])
        })
    }

    fn mask_in_register(&mut self, node: Ref) -> Operand {
        let mask = self.mask(node);
        if mask.is_constant() { self.copy(Kind::VirtualScalar, mask) } else { mask }
    }

    /// A boolean as 0 or 1 in each lane.
    pub(super) fn boolean_in_vector(&mut self, node: Ref) -> Operand {
        if let Some(bit) = self.graph.constant_of(node) {
            return Operand::constant(bit);
        }
        if self.at(node).is_vector() {
            return self.at(node);
        }
        let mask = self.mask(node);
        let bit = self.vector_op(v_cndmask_b32, 1, &[Operand::constant(0), Operand::constant(1), mask]);
        self.out.known_zero[bit.value as usize] = !1;
        bit
    }

    /// Puts a uniform boolean in SCC.
    pub(super) fn set_scc(&mut self, node: Ref) {
        if self.scc == node {
            return;
        }
        match self.graph[node].op {
            Op::Compare(predicate) if self.at(node).is_none() => self.scalar_compare(node, predicate),
            _ => {
                let mask = self.mask(node);
                self.mask_op(AND, &[mask, self.target.exec()]);
            }
        }
        self.scc = node;
    }

    fn scalar_compare(&mut self, node: Ref, predicate: IntPredicate) {
        let [a, b, _] = self.graph[node].args;
        if let Some((value, bit)) = self.graph.with_constant(a, Binary::And)
            && bit.is_power_of_two()
            && self.graph.constant_of(b) == Some(0)
            && matches!(predicate, IntPredicate::Eq | IntPredicate::Ne)
        {
            let op = if predicate == IntPredicate::Eq { s_bitcmp0_b32 } else { s_bitcmp1_b32 };
            return self.push(Inst::new(op, &[], &[self.dword(value), Operand::constant(bit.ilog2())]));
        }
        let op = match predicate {
            _ if self.graph[a].dwords == 1 => OPCODES[predicate as usize][0],
            IntPredicate::Eq => s_cmp_eq_u64,
            _ => s_cmp_lg_u64,
        };
        let (a, b) = (self.source(a), self.source(b));
        self.push(Inst::new(op, &[], &[a, b]));
    }
}
