//! Operations on pairs of dwords. Where only the low half is used, it alone is computed.

use wavefold_isa::Op::*;
use wavefold_isa::{Inst, Operand};

use super::Emitter;
use crate::analyse::Class;
use crate::graph::{Binary, Op, Ref};

impl Emitter<'_> {
    fn is_only_used_half(&self, node: Ref, half: u32) -> bool {
        self.analysis.uses[node.index()] == 1 && self.analysis.is_live(self.graph.part(node, half))
    }

    pub(super) fn wide_binary(&mut self, node: Ref, op: Binary, is_scalar: bool) -> Operand {
        let [a, b, _] = self.graph[node].args;
        let is_constant_left_shift = op == Binary::Shl && self.graph.constant_of(b).is_some();
        if self.is_only_used_half(node, 0) && (self.graph[b].dwords == 2 || is_constant_left_shift) {
            let low = self.plain_binary(op, is_scalar, self.halves(a)[0], self.part(b, 0));
            return self.locate_parts(node, &[low, Operand::constant(0)][..]);
        }
        let (scalar, vector) = match op {
            Binary::Add | Binary::Sub => return self.wide_add(node, op == Binary::Sub, is_scalar),
            Binary::Shl => (s_lshl_b64, v_lshlrev_b64),
            Binary::LShr => (s_lshr_b64, v_lshrrev_b64),
            Binary::AShr => (s_ashr_i64, v_ashrrev_i64),
            _ if !is_scalar => {
                let (a, b) = (self.halves(a), self.halves(b));
                let halves = [0, 1].map(|half| self.plain_binary(op, false, a[half], b[half]));
                return self.locate_parts(node, &halves);
            }
            Binary::And => (s_and_b64, s_and_b64),
            Binary::Or => (s_or_b64, s_or_b64),
            _ => (s_xor_b64, s_xor_b64),
        };
        let (a, b) = (self.source(a), self.source(b));
        if is_scalar { self.scalar_op(scalar, 2, &[a, b]) } else { self.vector_op(vector, 2, &[b, a]) }
    }

    /// The vector moves that it takes to have a pair as one operand. A fresh register can be allocated in its place.
    fn moves_to_join(&self, pair: Ref) -> usize {
        if !self.at(pair).is_none() || self.graph[pair].op != Op::Tuple || self.analysis.class(pair) == Class::Scalar {
            return 0;
        }
        let must_move = |half: &Ref| !self.at(*half).is_vector() || self.graph[*half].op == Op::Part;
        self.graph.halves(pair).into_iter().filter(must_move).count()
    }

    fn wide_add(&mut self, node: Ref, subtracts: bool, is_scalar: bool) -> Operand {
        let [a, b, _] = self.graph[node].args;

        let whole = if subtracts { s_sub_nc_u64 } else { s_add_nc_u64 };
        if is_scalar && self.target.supports(whole) && !self.at(a).is_none() && !self.at(b).is_none() {
            let (a, b) = (self.source(a), self.source(b));
            return self.scalar_op(whole, 2, &[a, b]);
        }
        if !is_scalar
            && !subtracts
            && self.target.supports(v_lshl_add_u64)
            && self.moves_to_join(a) + self.moves_to_join(b) <= 1
        {
            let (a, b) = (self.source(a), self.source(b));
            return self.vector_op(v_lshl_add_u64, 2, &[a, Operand::constant(0), b]);
        }
        let halves = self.add_halves(subtracts, is_scalar, self.halves(a), self.halves(b));
        self.locate_parts(node, &halves)
    }

    pub(super) fn add_halves(
        &mut self,
        subtracts: bool,
        is_scalar: bool,
        a: [Operand; 2],
        b: [Operand; 2],
    ) -> [Operand; 2] {
        if is_scalar {
            let ops = if subtracts { [s_sub_u32, s_subb_u32] } else { [s_add_u32, s_addc_u32] };
            return [0, 1].map(|half| self.scalar_op(ops[half], 1, &[a[half], b[half]]));
        }
        let [first, second] = if subtracts { [v_sub_co_u32, v_subb_co_u32] } else { [v_add_co_u32, v_addc_co_u32] };
        let (low, carry) = (self.vector_register(1), self.mask_register());
        self.push(Inst::new(first, &[low, carry], &[a[0], b[0]]));
        [low, self.vector_op(second, 1, &[a[1], b[1], carry])]
    }

    pub(super) fn multiply_add_wide(&mut self, node: Ref, is_signed: bool, is_scalar: bool) -> Operand {
        let [a, b, addend] = self.graph[node].args;
        let (left, right, has_addend) = (self.dword(a), self.dword(b), self.graph.wide_constant_of(addend) != Some(0));
        if !has_addend && self.is_only_used_half(node, 1) {
            let op = if is_signed { Binary::MulHighSigned } else { Binary::MulHighUnsigned };
            let high = self.plain_binary(op, is_scalar, left, right);
            return self.locate_parts(node, &[Operand::constant(0), high]);
        }
        if !is_scalar {
            let addend = self.source(addend);
            return self.vector_op(if is_signed { v_mad_i64_i32 } else { v_mad_u64_u32 }, 2, &[left, right, addend]);
        }
        let low = self.scalar_op(s_mul_i32, 1, &[left, right]);
        let high = self.scalar_op(if is_signed { s_mul_hi_i32 } else { s_mul_hi_u32 }, 1, &[left, right]);
        let halves =
            if has_addend { self.add_halves(false, true, [low, high], self.halves(addend)) } else { [low, high] };
        self.locate_parts(node, &halves)
    }
}
