//! Operations on dwords.

use wavefold_ir::IntPredicate;
use wavefold_isa::Op::*;
use wavefold_isa::{self as isa, Inst, Modifiers, Operand, Target};

use super::Emitter;
use super::memory::is_scalar_load;
use crate::analyse::Class;
use crate::graph::{BOOL, Binary, Flags, Graph, Op, Ref};

/// The scalar and the vector opcode. The vector shifts take their count first.
pub fn opcodes(op: Binary) -> (isa::Op, isa::Op) {
    match op {
        Binary::Add => (s_add_i32, v_add_u32),
        Binary::Sub => (s_sub_i32, v_sub_u32),
        Binary::Mul => (s_mul_i32, v_mul_lo_u32),
        Binary::MulHighUnsigned => (s_mul_hi_u32, v_mul_hi_u32),
        Binary::MulHighSigned => (s_mul_hi_i32, v_mul_hi_i32),
        Binary::And => (s_and_b32, v_and_b32),
        Binary::Or => (s_or_b32, v_or_b32),
        Binary::Xor => (s_xor_b32, v_xor_b32),
        Binary::Shl => (s_lshl_b32, v_lshlrev_b32),
        Binary::LShr => (s_lshr_b32, v_lshrrev_b32),
        Binary::AShr => (s_ashr_i32, v_ashrrev_i32),
        Binary::SMin => (s_min_i32, v_min_i32),
        Binary::SMax => (s_max_i32, v_max_i32),
        Binary::UMin => (s_min_u32, v_min_u32),
        Binary::UMax => (s_max_u32, v_max_u32),
    }
}

/// The scalar instruction that computes the same from the same operands.
fn scalar_twin(op: isa::Op) -> Option<isa::Op> {
    Some(match op {
        v_bfrev_b32 => s_brev_b32,
        v_ffbh_u32 => s_flbit_i32_b32,
        v_ffbl_b32 => s_ff1_i32_b32,
        v_ffbh_i32 => s_flbit_i32,
        v_bcnt_u32_b32 => s_bcnt1_i32_b32,
        v_add_f32 => s_add_f32,
        v_sub_f32 => s_sub_f32,
        v_mul_f32 => s_mul_f32,
        v_min_num_f32 => s_min_num_f32,
        v_max_num_f32 => s_max_num_f32,
        v_ceil_f32 => s_ceil_f32,
        v_floor_f32 => s_floor_f32,
        v_trunc_f32 => s_trunc_f32,
        v_rndne_f32 => s_rndne_f32,
        v_cvt_f32_i32 => s_cvt_f32_i32,
        v_cvt_f32_u32 => s_cvt_f32_u32,
        v_cvt_i32_f32 => s_cvt_i32_f32,
        v_cvt_u32_f32 => s_cvt_u32_f32,
        v_cvt_f16_f32 => s_cvt_f16_f32,
        v_cvt_f32_f16 => s_cvt_f32_f16,
        _ => return None,
    })
}

/// The scalar instruction for a `Permute` that moves whole words, and whether both come from its second argument.
fn scalar_pack(selectors: u32) -> Option<(isa::Op, bool)> {
    Some(match selectors {
        0x0504_0100 => (s_pack_ll_b32_b16, false),
        0x0706_0100 => (s_pack_lh_b32_b16, false),
        0x0706_0302 => (s_pack_hh_b32_b16, false),
        0x0100_0100 => (s_pack_ll_b32_b16, true),
        0x0302_0302 => (s_pack_hh_b32_b16, true),
        _ => return None,
    })
}

/// Whether the scalar unit can compute a node from scalar arguments.
#[inline]
pub fn has_scalar_form(target: &Target, graph: &Graph, node: Ref) -> bool {
    let found = &graph[node];
    let needed = match found.op {
        Op::Binary(Binary::MulHighUnsigned | Binary::MulHighSigned) | Op::MulAddWide { .. } => Some(s_mul_hi_u32),
        Op::Permute => scalar_pack(found.imm).map(|(op, _)| op),
        Op::Pure(op) => scalar_twin(op).filter(|_| found.imm == 0 && !found.flags.contains(Flags::CLAMP)),
        Op::Compare(IntPredicate::Eq | IntPredicate::Ne) => return true,
        Op::Compare(_) => return graph[found.args[0]].dwords == 1,
        Op::Load => return is_scalar_load(graph.access(node)),
        _ => return true,
    };
    needed.is_some_and(|op| target.supports(op))
}

impl Emitter<'_> {
    #[inline]
    pub(super) fn alu(&mut self, node: Ref) -> Operand {
        let (found, is_scalar) = (&self.graph[node], self.analysis.class(node) == Class::Scalar);
        let [a, b, c] = found.args;
        match found.op {
            Op::Binary(op) if found.dwords == 1 => self.binary(node, op, is_scalar),
            Op::Binary(op) if found.dwords == BOOL => self.logic(node, op),
            Op::Binary(op) => self.wide_binary(node, op, is_scalar),
            Op::MulAddWide { signed } => self.multiply_add_wide(node, signed, is_scalar),
            Op::Compare(predicate) => self.compare(node, predicate),
            Op::Select => self.select(node, is_scalar),
            Op::Funnel if is_scalar => self.scalar_funnel(a, b, c),
            Op::Funnel => self.vector_op(v_alignbit_b32, 1, &[self.dword(a), self.dword(b), self.dword(c)]),
            Op::Permute => match scalar_pack(found.imm).filter(|_| is_scalar) {
                Some((op, is_splat)) => {
                    self.scalar_op(op, 1, &[self.dword(b), self.dword(if is_splat { b } else { a })])
                }
                None => self.vector_op(v_perm_b32, 1, &[self.dword(a), self.dword(b), Operand::constant(found.imm)]),
            },
            Op::Pure(op) => self.pure(node, op, is_scalar),
            _ => match found.imm {
                8 if is_scalar => self.scalar_op(s_sext_i32_i8, 1, &[self.dword(a)]),
                16 if is_scalar => self.scalar_op(s_sext_i32_i16, 1, &[self.dword(a)]),
                bits if is_scalar => self.scalar_op(s_bfe_i32, 1, &[self.dword(a), Operand::constant(bits << 16)]),
                _ if self.loads_signed(a) => self.at(a),
                bits => self.vector_op(v_bfe_i32, 1, &[self.dword(a), Operand::constant(0), Operand::constant(bits)]),
            },
        }
    }

    #[inline]
    fn binary(&mut self, node: Ref, op: Binary, is_scalar: bool) -> Operand {
        let [a, b, _] = self.graph[node].args;
        let (left, right) = (self.graph.known(a), self.graph.known(b));
        let (fit_unsigned, fit_signed) =
            (|| left.fits(24) && right.fits(24), || left.signed_bits.max(right.signed_bits) <= 24);
        let opcode = match op {
            _ if is_scalar => return self.plain_binary(op, true, self.dword(a), self.dword(b)),
            Binary::Mul if fit_unsigned() => v_mul_u32_u24,
            Binary::Mul if fit_signed() => v_mul_i32_i24,
            Binary::Mul if self.graph[node].flags.contains(Flags::NARROW) => v_mul_u32_u24,
            Binary::MulHighUnsigned if fit_unsigned() => v_mul_hi_u32_u24,
            Binary::MulHighSigned if fit_signed() => v_mul_hi_i32_i24,
            _ => return self.plain_binary(op, false, self.dword(a), self.dword(b)),
        };
        self.vector_op(opcode, 1, &[self.dword(a), self.dword(b)])
    }

    #[inline]
    pub(super) fn plain_binary(&mut self, op: Binary, is_scalar: bool, a: Operand, b: Operand) -> Operand {
        let (scalar, vector) = opcodes(op);
        match op {
            _ if is_scalar => self.scalar_op(scalar, 1, &[a, b]),
            Binary::Shl | Binary::LShr | Binary::AShr => self.vector_op(vector, 1, &[b, a]),
            _ => self.vector_op(vector, 1, &[a, b]),
        }
    }

    /// The scalar unit has no funnel shift, but it shifts pairs.
    fn scalar_funnel(&mut self, high: Ref, low: Ref, count: Ref) -> Operand {
        let (upper, lower) = (self.dword(high), self.dword(low));
        let (source, is_part) = (&self.graph[low], self.graph[low].op == Op::Part);
        let is_pair = is_part
            && high.0 == low.0 + 1
            && source.imm % 2 == 0
            && self.at(source.args[0]).is_scalar()
            && source.imm + 1 < self.graph[source.args[0]].dwords.into();
        let pair = if is_pair {
            self.at(source.args[0]).part(source.imm as u8, 2)
        } else {
            self.collect(isa::Kind::VirtualScalar, &[lower, upper])
        };
        let count = match self.graph.known(count).fits(5) {
            true => self.dword(count),
            false => self.scalar_op(s_and_b32, 1, &[self.dword(count), Operand::constant(31)]),
        };

        self.scalar_op(s_lshr_b64, 2, &[pair, count]).part(0, 1)
    }

    fn pure(&mut self, node: Ref, op: isa::Op, is_scalar: bool) -> Operand {
        let graph = self.graph;
        let (found, args) = (&graph[node], graph.args(node));
        let mut inst = Inst::new(op, &[], &[]);
        for ((source, &arg), modifiers) in inst.srcs.iter_mut().zip(args).zip(found.imm.to_le_bytes()) {
            *source = if graph[arg].dwords == BOOL { self.mask(arg) } else { self.source(arg) };
            let modifiers = Modifiers::from_bits_truncate(modifiers);
            // A constant gives a pair of floats only its low one.
            let reads_high =
                modifiers & (Modifiers::LOW_FROM_HIGH | Modifiers::HIGH_FROM_LOW) != Modifiers::HIGH_FROM_LOW;
            if op.info().srcs[0] == isa::Type::PackedF32 && source.is_constant() && reads_high {
                *source = self.copy(isa::Kind::VirtualScalar, *source);
            }
            source.view.modifiers = modifiers;
        }
        for (ours, theirs) in [
            (Flags::CLAMP, isa::Flags::CLAMP),
            (Flags::CONTRACT, isa::Flags::CONTRACT),
            (Flags::NO_NANS, isa::Flags::NO_NANS),
            (Flags::NO_SIGNED_ZEROS, isa::Flags::NO_SIGNED_ZEROS),
        ] {
            inst.flags.set(theirs, found.flags.contains(ours));
        }
        if is_scalar && op == v_bcnt_u32_b32 {
            if inst.srcs[0] == Operand::constant(0) {
                return inst.srcs[1];
            }
            let count = self.scalar_op(s_bcnt1_i32_b32, 1, &inst.srcs[..1]);
            return if inst.srcs[1] == Operand::constant(0) {
                count
            } else {
                self.scalar_op(s_add_i32, 1, &[count, inst.srcs[1]])
            };
        }
        inst.defs[0] = match scalar_twin(op).filter(|_| is_scalar) {
            Some(twin) => {
                inst.op = twin;
                self.scalar_register(1)
            }
            None if found.dwords == BOOL => self.mask_register(),
            None => self.vector_register(found.dwords),
        };
        if op.info().defs[1] == isa::Type::Mask {
            inst.defs[1] = self.mask_register();
            self.set_second_result(node, inst.defs[1]);
        }
        self.push(inst);
        inst.defs[0]
    }
}
