//! Integer and bitwise instructions of the vector unit.

use wavefold_isa::Op;

use crate::bits::Bits;
use crate::evaluate::Lane;
use crate::{Domain, Input, Unary};

impl<'d, D: Domain> Lane<'d, D> {
    /// Arithmetic on operands that are passed through the closure's argument. With `clamp` it saturates.
    fn saturating(
        &self,
        width: u32,
        signed: bool,
        compute: impl FnOnce(&dyn Fn(Bits<'d, D>) -> Bits<'d, D>) -> Bits<'d, D>,
    ) -> Bits<'d, D> {
        let exact_width = if self.clamps { (2 * width + 2).min(64) } else { width };
        let result = compute(&|operand| operand.resize(exact_width, signed));
        if self.clamps { result.saturate(width, signed) } else { result }
    }

    fn multiply_add(&self, a: Bits<'d, D>, b: Bits<'d, D>, c: Bits<'d, D>, signed: bool) -> Bits<'d, D> {
        self.saturating(c.width(), signed, |exact| exact(a) * exact(b) + exact(c))
    }

    fn dot(&self, [a, b, c]: [Bits<'d, D>; 3], width: u32, signed: [bool; 3]) -> Bits<'d, D> {
        let exact_width = if self.clamps { 64 } else { 32 };
        let factor = |x: Bits<'d, D>, index, signed| x.element(index, width).resize(exact_width, signed);
        let products = (0..32 / width).map(|index| factor(a, index, signed[0]) * factor(b, index, signed[1]));
        let sum = products.fold(c.resize(exact_width, signed[2]), |sum, product| sum + product);
        if self.clamps { sum.saturate(32, signed[2]) } else { sum }
    }

    /// `c` plus the distances between the elements of `a` and `b`. If `masked`, zeros in `b` do not count.
    fn distances(&self, [a, b, c]: [Bits<'d, D>; 3], width: u32, masked: bool) -> Bits<'d, D> {
        self.saturating(c.width(), false, |exact| {
            (0..32 / width).fold(exact(c), |sum, index| {
                let (a, b) = (a.element(index, width), b.element(index, width));
                let distance = a.less(b, false).select(b - a, a - b);
                sum + exact(if masked { b.equals(0).select(b, distance) } else { distance })
            })
        })
    }

    /// Instructions with a carry as their second result.
    pub(crate) fn integer_with_carry(&self, op: Op, [a, b, c, _]: [Bits<'d, D>; 4]) -> Option<[Bits<'d, D>; 2]> {
        let (exact, saturated) = match op {
            Op::v_add_co_u32 => (a.zext(33) + b.zext(33), u64::MAX),
            Op::v_sub_co_u32 => (a.zext(33) - b.zext(33), 0),
            Op::v_subrev_co_u32 => (b.zext(33) - a.zext(33), 0),
            Op::v_addc_co_u32 => (a.zext(33) + b.zext(33) + c.zext(33), u64::MAX),
            Op::v_subb_co_u32 => (a.zext(33) - b.zext(33) - c.zext(33), 0),
            Op::v_subbrev_co_u32 => (b.zext(33) - a.zext(33) - c.zext(33), 0),
            Op::v_mad_u64_u32 => {
                let sum = a.zext(64) * b.zext(64) + c;
                let carry = sum.less(c, false);
                return Some([if self.clamps { sum | carry.sext(64) } else { sum }, carry]);
            }
            Op::v_mad_i64_i32 => {
                let product = a.sext(64) * b.sext(64);
                let sum = product + c;
                let overflows = ((sum ^ product) & (sum ^ c)).sign();
                let limit = c.shift_right(63, true) ^ (u64::MAX >> 1);
                return Some([if self.clamps { overflows.select(limit, sum) } else { sum }, sum.sign() ^ overflows]);
            }
            _ => return None,
        };
        let (value, carry) = (exact.low(32), exact.sign());
        Some([if self.clamps { carry.select(value.number(saturated), value) } else { value }, carry])
    }

    pub(crate) fn integer(&self, op: Op, [a, b, c, _]: [Bits<'d, D>; 4]) -> Option<Bits<'d, D>> {
        use Op::*;
        let width = a.width();
        Some(match op {
            v_mov_b16 | v_mov_b32 | v_mov_b64 | v_accvgpr_mov_b32 | v_accvgpr_read_b32 | v_accvgpr_write_b32 => a,
            v_cndmask_b16 | v_cndmask_b32 => c.select(b, a),
            v_cvt_i32_i16 => a.sext(32),
            v_cvt_u32_u16 => a.zext(32),

            v_not_b16 | v_not_b32 => !a,
            v_and_b16 | v_and_b32 => a & b,
            v_or_b16 | v_or_b32 => a | b,
            v_xor_b16 | v_xor_b32 => a ^ b,
            v_xnor_b32 => !(a ^ b),
            v_or3_b32 => a | b | c,
            v_xor3_b32 => a ^ b ^ c,
            v_and_or_b32 => a & b | c,
            v_bfi_b32 => a & b | !a & c,
            v_bitop3_b16 | v_bitop3_b32 => truth_table(self.inst.imm as u32, &[a, b, c]),

            v_lshlrev_b16 | v_lshlrev_b32 | v_lshlrev_b64 => b << b.shift_amount(a),
            v_lshrrev_b16 | v_lshrrev_b32 | v_lshrrev_b64 => b >> b.shift_amount(a),
            v_ashrrev_i16 | v_ashrrev_i32 | v_ashrrev_i64 => b.shift_right(b.shift_amount(a), true),
            v_lshl_or_b32 => a << a.shift_amount(b) | c,
            v_lshl_add_u32 => (a << a.shift_amount(b)) + c,
            v_lshl_add_u64 => b.low(3).less(5, false).select(a << b.low(3).zext(64), a) + c,
            v_add_lshl_u32 => (a + b) << a.shift_amount(c),
            v_alignbit_b32 => (a.above(b) >> c.low(5).zext(64)).low(32),
            v_alignbyte_b32 => (a.above(b) >> (c.low(2).zext(64) << 3)).low(32),
            v_bfe_u32 | v_bfe_i32 => bit_field(a, a.shift_amount(b), a.shift_amount(c), op == v_bfe_i32),
            v_bfm_b32 => bit_mask(a.shift_amount(a), a.shift_amount(b)),
            v_perm_b32 => Bits::pack(4, |index| permuted_byte(a.above(b), c.element(index, 8))),
            v_bfrev_b32 => a.unary(Unary::Reverse),
            v_bcnt_u32_b32 => a.unary(Unary::CountOnes) + b,
            v_ffbh_u32 => first_bit_from_top(a),
            v_ffbh_i32 => first_bit_from_top(a ^ a.shift_right(31, true)),
            v_ffbl_b32 => first_bit_from_top(a.unary(Unary::Reverse)),
            v_mbcnt_lo_u32_b32 | v_mbcnt_hi_u32_b32 => {
                let lane = self.read(Input::Lane, 32).zext(64);
                let lower_lanes = (lane.number(1) << lane) - 1;
                (a & lower_lanes.element((op == v_mbcnt_hi_u32_b32).into(), 32)).unary(Unary::CountOnes) + b
            }
            v_prng_b32 => a << 1 ^ a.shift_right(31, true) & 197,

            v_add_u16 | v_add_u32 => self.saturating(width, false, |exact| exact(a) + exact(b)),
            v_add_i16 | v_add_i32 => self.saturating(width, true, |exact| exact(a) + exact(b)),
            v_sub_u16 | v_sub_u32 => self.saturating(width, false, |exact| exact(a) - exact(b)),
            v_sub_i16 | v_sub_i32 => self.saturating(width, true, |exact| exact(a) - exact(b)),
            v_subrev_u16 | v_subrev_u32 => self.saturating(width, false, |exact| exact(b) - exact(a)),
            v_add3_u32 => a + b + c,
            v_xad_u32 => (a ^ b) + c,
            v_mul_lo_u16 | v_mul_lo_u32 => a * b,
            v_mul_hi_u32 | v_mul_hi_i32 => high_product(a, b, op == v_mul_hi_i32),
            v_mul_hi_u32_u24 | v_mul_hi_i32_i24 => high_product(a.low(24), b.low(24), op == v_mul_hi_i32_i24),
            v_mul_u32_u24 | v_mul_i32_i24 => {
                self.saturating(32, op == v_mul_i32_i24, |exact| exact(a.low(24)) * exact(b.low(24)))
            }
            v_mad_u32_u24 | v_mad_i32_i24 => self.multiply_add(a.low(24), b.low(24), c, op == v_mad_i32_i24),
            v_mad_u16 | v_mad_legacy_u16 | v_mad_u32_u16 => self.multiply_add(a, b, c, false),
            v_mad_i16 | v_mad_legacy_i16 | v_mad_i32_i16 => self.multiply_add(a, b, c, true),

            v_min_u16 | v_min_u32 => a.min(b, false),
            v_min_i16 | v_min_i32 => a.min(b, true),
            v_max_u16 | v_max_u32 => a.max(b, false),
            v_max_i16 | v_max_i32 => a.max(b, true),
            v_min3_u16 | v_min3_u32 => a.min(b, false).min(c, false),
            v_min3_i16 | v_min3_i32 => a.min(b, true).min(c, true),
            v_max3_u16 | v_max3_u32 => a.max(b, false).max(c, false),
            v_max3_i16 | v_max3_i32 => a.max(b, true).max(c, true),
            v_med3_u16 | v_med3_u32 => a.max(b, false).min(c, false).max(a.min(b, false), false),
            v_med3_i16 | v_med3_i32 => a.max(b, true).min(c, true).max(a.min(b, true), true),
            v_minmax_u32 | v_minmax_i32 => a.min(b, op == v_minmax_i32).max(c, op == v_minmax_i32),
            v_maxmin_u32 | v_maxmin_i32 => a.max(b, op == v_maxmin_i32).min(c, op == v_maxmin_i32),

            v_lerp_u8 => Bits::pack(4, |index| {
                (a.element(index, 8).zext(9) + b.element(index, 8).zext(9) + c.field(index * 8, 1).zext(9)).field(1, 8)
            }),
            v_sad_u8 => self.distances([a, b, c], 8, false),
            v_sad_u16 => self.distances([a, b, c], 16, false),
            v_sad_u32 => self.distances([a, b, c], 32, false),
            v_msad_u8 => self.distances([a, b, c], 8, true),
            v_sad_hi_u8 => {
                let sum = self.distances([a, b, c.number(0)], 8, false) << 16;
                self.saturating(32, false, |exact| exact(sum) + exact(c))
            }
            v_qsad_pk_u16_u8 | v_mqsad_pk_u16_u8 => Bits::pack(4, |index| {
                self.distances([a.field(index * 8, 32), b, c.element(index, 16)], 8, op == v_mqsad_pk_u16_u8)
            }),
            v_dot2_u32_u16 => self.dot([a, b, c], 16, [false; 3]),
            v_dot2_i32_i16 | v_dot2c_i32_i16 => self.dot([a, b, c], 16, [true; 3]),
            v_dot4_u32_u8 => self.dot([a, b, c], 8, [false; 3]),
            v_dot4_i32_i8 | v_dot4c_i32_i8 => self.dot([a, b, c], 8, [true; 3]),
            v_dot8_u32_u4 => self.dot([a, b, c], 4, [false; 3]),
            v_dot8_i32_i4 | v_dot8c_i32_i4 => self.dot([a, b, c], 4, [true; 3]),
            v_dot4_i32_iu8 => self.dot([a, b, c], 8, [self.is_negated(0), self.is_negated(1), true]),
            v_dot8_i32_iu4 => self.dot([a, b, c], 4, [self.is_negated(0), self.is_negated(1), true]),

            v_cvt_pk_u16_u32 => b.min(0xffff, false).low(16).above(a.min(0xffff, false).low(16)),
            v_cvt_pk_i16_i32 => b.saturate(16, true).above(a.saturate(16, true)),
            v_sat_pk_u8_i16 => Bits::pack(2, |index| a.element(index, 16).saturate(8, false)),
            v_ashr_pk_u8_i32 | v_ashr_pk_i8_i32 => Bits::pack(2, |index| {
                [a, b][index as usize].shift_right(a.shift_amount(c), true).saturate(8, op == v_ashr_pk_i8_i32)
            }),
            _ => return None,
        })
    }
}

/// The first input is the highest bit of an index into `table`.
fn truth_table<'d, D: Domain>(table: u32, inputs: &[Bits<'d, D>]) -> Bits<'d, D> {
    let (&first, rest) = (&inputs[0], &inputs[1..]);
    if rest.is_empty() {
        return match table & 3 {
            0 => first.number(0),
            1 => !first,
            2 => first,
            _ => first.number(u64::MAX),
        };
    }
    let if_clear = truth_table(table, rest);
    if_clear ^ first & (if_clear ^ truth_table(table >> (1 << rest.len()), rest))
}

/// Selectors 0 to 7 take a byte, 8 to 11 the sign of a half, 12 zeros, and the rest ones.
fn permuted_byte<'d, D: Domain>(bytes: Bits<'d, D>, selector: Bits<'d, D>) -> Bits<'d, D> {
    let byte = (bytes >> (selector.low(3).zext(8) << 3).zext(64)).low(8);
    let sign = (bytes >> (selector.low(2).zext(8) << 4 | 15).zext(64)).low(1);
    let fill = selector.less(12, false).select(sign, !selector.equals(12));
    selector.less(8, false).select(byte, fill.sext(8))
}

/// `size` is at most the value's width.
pub(crate) fn bit_field<'d, D: Domain>(
    value: Bits<'d, D>,
    first: Bits<'d, D>,
    size: Bits<'d, D>,
    signed: bool,
) -> Bits<'d, D> {
    let spare = value.number(value.width().into()) - size;
    (value.shift_right(first, signed) << spare).shift_right(spare, signed)
}

pub(crate) fn bit_mask<'d, D: Domain>(size: Bits<'d, D>, first: Bits<'d, D>) -> Bits<'d, D> {
    ((size.number(1) << size) - 1) << first
}

/// As 32 bits; all ones if no bit is set.
pub(crate) fn first_bit_from_top<D: Domain>(value: Bits<'_, D>) -> Bits<'_, D> {
    value.unary(Unary::LeadingZeros).low(32) | value.equals(0).sext(32)
}

pub(crate) fn high_product<'d, D: Domain>(a: Bits<'d, D>, b: Bits<'d, D>, signed: bool) -> Bits<'d, D> {
    (a.resize(64, signed) * b.resize(64, signed)).element(1, 32)
}
