//! Integer and bitwise instructions of the scalar unit.

use wavefold_isa::Op;

use crate::bits::Bits;
use crate::evaluate::Lane;
use crate::integer::{bit_field, bit_mask, first_bit_from_top, high_product};
use crate::{Domain, Input, Unary};

impl<'d, D: Domain> Lane<'d, D> {
    fn scc(&self) -> Bits<'d, D> {
        self.read(Input::Scc, 1)
    }

    /// The 16-bit immediate, sign-extended.
    fn immediate(&self) -> Bits<'d, D> {
        self.constant(32, self.inst.imm as i16 as u64)
    }

    /// Instructions that leave SCC alone.
    pub(crate) fn scalar(&self, op: Op, [a, b, c, _]: [Bits<'d, D>; 4]) -> Option<Bits<'d, D>> {
        use Op::*;
        Some(match op {
            s_mov_b32 | s_mov_b64 => a,
            s_movk_i32 => self.immediate(),
            s_cmov_b32 | s_cmov_b64 => self.scc().select(a, c),
            s_cmovk_i32 => self.scc().select(self.immediate(), c),
            s_cselect_b32 | s_cselect_b64 => self.scc().select(a, b),
            s_add_nc_u64 => a + b,
            s_sub_nc_u64 => a - b,
            s_mul_i32 | s_mul_u64 => a * b,
            s_mulk_i32 => c * self.immediate(),
            s_mul_hi_u32 | s_mul_hi_i32 => high_product(a, b, op == s_mul_hi_i32),
            s_sext_i32_i8 => a.low(8).sext(32),
            s_sext_i32_i16 => a.low(16).sext(32),
            s_pack_ll_b32_b16 => b.low(16).above(a.low(16)),
            s_pack_lh_b32_b16 => b.element(1, 16).above(a.low(16)),
            s_pack_hl_b32_b16 => b.low(16).above(a.element(1, 16)),
            s_pack_hh_b32_b16 => b.element(1, 16).above(a.element(1, 16)),
            s_bfm_b32 => bit_mask(a.shift_amount(a), a.shift_amount(b)),
            s_bfm_b64 => bit_mask(a.low(6).zext(64), b.low(6).zext(64)),
            s_brev_b32 | s_brev_b64 => a.unary(Unary::Reverse),
            s_bitset0_b32 | s_bitset0_b64 => c & !(c.number(1) << c.shift_amount(a)),
            s_bitset1_b32 | s_bitset1_b64 => c | c.number(1) << c.shift_amount(a),
            s_bitreplicate_b64_b32 => Bits::pack(32, |index| a.element(index, 1).sext(2)),
            s_ff0_i32_b32 | s_ff0_i32_b64 => first_bit_from_top(!a.unary(Unary::Reverse)),
            s_ff1_i32_b32 | s_ff1_i32_b64 => first_bit_from_top(a.unary(Unary::Reverse)),
            s_flbit_i32_b32 | s_flbit_i32_b64 => first_bit_from_top(a),
            s_flbit_i32 | s_flbit_i32_i64 => first_bit_from_top(a ^ a.sign().sext(a.width())),
            _ => return None,
        })
    }

    /// A result and the new SCC.
    pub(crate) fn scalar_with_scc(&self, op: Op, [a, b, c, _]: [Bits<'d, D>; 4]) -> Option<[Bits<'d, D>; 2]> {
        use Op::*;
        let tested = |result: Bits<'d, D>| [result, !result.equals(0)];
        let carrying = |exact: Bits<'d, D>| [exact.low(32), !(exact >> 32).equals(0)];
        let overflowing = |exact: Bits<'d, D>| [exact.low(32), exact.sign() ^ exact.field(31, 1)];
        let shifted_sum = |amount: u64| carrying((a.zext(37) << amount) + b.zext(37));
        let magnitude = |x: Bits<'d, D>| x.sign().select(x.number(0) - x, x);
        let quads = |width| Bits::pack(a.width() / 4, |index| (!a.element(index, 4).equals(0)).sext(width));
        Some(match op {
            s_add_u32 => shifted_sum(0),
            s_lshl1_add_u32 => shifted_sum(1),
            s_lshl2_add_u32 => shifted_sum(2),
            s_lshl3_add_u32 => shifted_sum(3),
            s_lshl4_add_u32 => shifted_sum(4),
            s_sub_u32 => carrying(a.zext(33) - b.zext(33)),
            s_addc_u32 => carrying(a.zext(33) + b.zext(33) + self.scc().zext(33)),
            s_subb_u32 => carrying(a.zext(33) - b.zext(33) - self.scc().zext(33)),
            s_add_i32 => overflowing(a.sext(33) + b.sext(33)),
            s_addk_i32 => overflowing(c.sext(33) + self.immediate().sext(33)),
            s_sub_i32 => overflowing(a.sext(33) - b.sext(33)),
            s_min_u32 | s_min_i32 => [a.min(b, op == s_min_i32), a.less(b, op == s_min_i32)],
            s_max_u32 | s_max_i32 => [a.max(b, op == s_max_i32), b.less(a, op == s_max_i32)],
            s_abs_i32 => tested(magnitude(a)),
            s_absdiff_i32 => tested(magnitude(a - b)),

            s_not_b32 | s_not_b64 => tested(!a),
            s_and_b32 | s_and_b64 => tested(a & b),
            s_or_b32 | s_or_b64 => tested(a | b),
            s_xor_b32 | s_xor_b64 => tested(a ^ b),
            s_andn2_b32 | s_andn2_b64 => tested(a & !b),
            s_orn2_b32 | s_orn2_b64 => tested(a | !b),
            s_nand_b32 | s_nand_b64 => tested(!(a & b)),
            s_nor_b32 | s_nor_b64 => tested(!(a | b)),
            s_xnor_b32 | s_xnor_b64 => tested(!(a ^ b)),
            s_lshl_b32 | s_lshl_b64 => tested(a << a.shift_amount(b)),
            s_lshr_b32 | s_lshr_b64 => tested(a >> a.shift_amount(b)),
            s_ashr_i32 | s_ashr_i64 => tested(a.shift_right(a.shift_amount(b), true)),
            s_bfe_u32 | s_bfe_u64 | s_bfe_i32 | s_bfe_i64 => {
                let size = b.field(16, 7).min(u64::from(a.width()), false).zext(a.width());
                tested(bit_field(a, a.shift_amount(b), size, matches!(op, s_bfe_i32 | s_bfe_i64)))
            }
            s_bcnt0_i32_b32 | s_bcnt0_i32_b64 => tested((!a).unary(Unary::CountOnes).low(32)),
            s_bcnt1_i32_b32 | s_bcnt1_i32_b64 => tested(a.unary(Unary::CountOnes).low(32)),
            s_wqm_b32 | s_wqm_b64 => tested(quads(4)),
            s_quadmask_b32 | s_quadmask_b64 => tested(quads(1).zext(a.width())),
            _ => return None,
        })
    }

    /// A result and the new EXEC.
    pub(crate) fn scalar_with_exec(&self, op: Op, a: Bits<'d, D>) -> Option<[Bits<'d, D>; 2]> {
        use Op::*;
        let combine: fn(Bits<'d, D>, Bits<'d, D>) -> Bits<'d, D> = match op {
            s_and_saveexec_b32 | s_and_saveexec_b64 => |a, exec| a & exec,
            s_or_saveexec_b32 | s_or_saveexec_b64 => |a, exec| a | exec,
            s_xor_saveexec_b32 | s_xor_saveexec_b64 => |a, exec| a ^ exec,
            s_nand_saveexec_b32 | s_nand_saveexec_b64 => |a, exec| !(a & exec),
            s_nor_saveexec_b32 | s_nor_saveexec_b64 => |a, exec| !(a | exec),
            s_xnor_saveexec_b32 | s_xnor_saveexec_b64 => |a, exec| !(a ^ exec),
            s_andn1_saveexec_b32 | s_andn1_saveexec_b64 | s_andn1_wrexec_b32 | s_andn1_wrexec_b64 => {
                |a, exec| !a & exec
            }
            s_andn2_saveexec_b32 | s_andn2_saveexec_b64 | s_andn2_wrexec_b32 | s_andn2_wrexec_b64 => {
                |a, exec| a & !exec
            }
            s_orn1_saveexec_b32 | s_orn1_saveexec_b64 => |a, exec| !a | exec,
            s_orn2_saveexec_b32 | s_orn2_saveexec_b64 => |a, exec| a | !exec,
            _ => return None,
        };
        let old = self.read(Input::Exec, a.width());
        let new = combine(a, old);
        let gives_new = matches!(op, s_andn1_wrexec_b32 | s_andn1_wrexec_b64 | s_andn2_wrexec_b32 | s_andn2_wrexec_b64);
        Some([if gives_new { new } else { old }, new])
    }
}
