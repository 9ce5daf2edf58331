//! Float arithmetic and conversions, of both units.

use wavefold_isa::Op;

use crate::bits::Bits;
use crate::evaluate::Lane;
use crate::ieee::Nans;
use crate::{Domain, FloatOp, Format, Opaque, Rounding};

impl<'d, D: Domain> Lane<'d, D> {
    pub(crate) fn float(&self, op: Op, [a, b, c, d]: [Bits<'d, D>; 4]) -> Option<Bits<'d, D>> {
        use Op::*;
        let width = a.width();
        let add = |a, b| self.arithmetic(FloatOp::Add, [a, b]);
        let fma = |a, b, c| self.arithmetic(FloatOp::Fma, [a, b, c]);
        let round = |rounding| self.arithmetic(FloatOp::RoundToIntegral(rounding), [a]);
        let min = |nans, a, b| self.extreme(false, nans, a, b);
        let max = |nans, a, b| self.extreme(true, nans, a, b);
        // In the legacy multiplications, zero times anything is zero.
        let legacy = |x: Bits<'d, D>| (self.flush(a).is_zero() | self.flush(b).is_zero()).select(x.number(0), x);
        let (classic, number, strict) = (Nans::QuietOnesLose, Nans::Lose, Nans::Win);
        Some(match op {
            v_add_f16 | v_add_f32 | v_add_f64 | s_add_f16 | s_add_f32 => add(a, b),
            v_sub_f16 | v_sub_f32 | s_sub_f16 | s_sub_f32 => add(a, b.negated()),
            v_subrev_f16 | v_subrev_f32 => add(b, a.negated()),
            v_mul_f16 | v_mul_f32 | v_mul_f64 | s_mul_f16 | s_mul_f32 => self.arithmetic(FloatOp::Mul, [a, b]),
            v_fma_f16 | v_fma_legacy_f16 | v_fmac_f16 | v_fmaak_f16 | v_fmamk_f16 | s_fmac_f16 => fma(a, b, c),
            v_fma_f32 | v_fmac_f32 | v_fmaak_f32 | v_fmamk_f32 | s_fmac_f32 | s_fmaak_f32 | s_fmamk_f32 => fma(a, b, c),
            v_fma_f64 | v_fmac_f64 | v_fma_mix_f32 => fma(a, b, c),
            v_mad_f16 | v_mad_legacy_f16 | v_mac_f16 | v_madak_f16 | v_madmk_f16 => self.unfused([a, b, c]),
            v_mad_f32 | v_mac_f32 | v_madak_f32 | v_madmk_f32 | v_mad_mix_f32 => self.unfused([a, b, c]),
            v_fma_mixlo_f16 | v_fma_mixhi_f16 => self.resized(fma(a, b, c), 16, Rounding::NearestEven),
            v_mad_mixlo_f16 | v_mad_mixhi_f16 => self.resized(self.unfused([a, b, c]), 16, Rounding::NearestEven),
            v_mul_legacy_f32 => self.arithmetic(FloatOp::Mul, [legacy(a), legacy(b)]),
            v_mad_legacy_f32 => self.unfused([legacy(a), legacy(b), c]),
            v_fma_legacy_f32 | v_fmac_legacy_f32 => fma(legacy(a), legacy(b), c),

            v_min_f16 | v_min_f32 | v_min_f64 => min(classic, a, b),
            v_max_f16 | v_max_f32 | v_max_f64 => max(classic, a, b),
            v_min3_f16 | v_min3_f32 => min(classic, min(classic, a, b), c),
            v_max3_f16 | v_max3_f32 => max(classic, max(classic, a, b), c),
            v_minmax_f16 | v_minmax_f32 => max(classic, min(classic, a, b), c),
            v_maxmin_f16 | v_maxmin_f32 => min(classic, max(classic, a, b), c),
            v_med3_f16 | v_med3_f32 => self.median(classic, [a, b, c]),
            v_min_num_f16 | v_min_num_f32 | v_min_num_f64 | s_min_num_f16 | s_min_num_f32 => min(number, a, b),
            v_max_num_f16 | v_max_num_f32 | v_max_num_f64 | s_max_num_f16 | s_max_num_f32 => max(number, a, b),
            v_min3_num_f16 | v_min3_num_f32 => min(number, min(number, a, b), c),
            v_max3_num_f16 | v_max3_num_f32 => max(number, max(number, a, b), c),
            v_minmax_num_f16 | v_minmax_num_f32 => max(number, min(number, a, b), c),
            v_maxmin_num_f16 | v_maxmin_num_f32 => min(number, max(number, a, b), c),
            v_med3_num_f16 | v_med3_num_f32 => self.median(number, [a, b, c]),
            v_minimum_f16 | v_minimum_f32 | v_minimum_f64 | s_minimum_f16 | s_minimum_f32 => min(strict, a, b),
            v_maximum_f16 | v_maximum_f32 | v_maximum_f64 | s_maximum_f16 | s_maximum_f32 => max(strict, a, b),
            v_minimum3_f16 | v_minimum3_f32 => min(strict, min(strict, a, b), c),
            v_maximum3_f16 | v_maximum3_f32 => max(strict, max(strict, a, b), c),
            v_minimummaximum_f16 | v_minimummaximum_f32 => max(strict, min(strict, a, b), c),
            v_maximumminimum_f16 | v_maximumminimum_f32 => min(strict, max(strict, a, b), c),

            v_trunc_f16 | v_trunc_f32 | v_trunc_f64 | s_trunc_f16 | s_trunc_f32 => round(Rounding::TowardZero),
            v_ceil_f16 | v_ceil_f32 | v_ceil_f64 | s_ceil_f16 | s_ceil_f32 => round(Rounding::Up),
            v_floor_f16 | v_floor_f32 | v_floor_f64 | s_floor_f16 | s_floor_f32 => round(Rounding::Down),
            v_rndne_f16 | v_rndne_f32 | v_rndne_f64 | s_rndne_f16 | s_rndne_f32 => round(Rounding::NearestEven),
            v_fract_f16 | v_fract_f32 | v_fract_f64 => {
                let (fraction, one) = (add(a, round(Rounding::Down).negated()), a.real(1.0));
                fraction.equals(one).select(one - 1, fraction)
            }

            v_rcp_f16 | v_rcp_f32 | v_rcp_iflag_f32 | v_rcp_f64 | v_s_rcp_f16 | v_s_rcp_f32 => {
                self.transcendental(Opaque::Reciprocal, a)
            }
            v_rsq_f16 | v_rsq_f32 | v_rsq_f64 | v_s_rsq_f16 | v_s_rsq_f32 => {
                self.transcendental(Opaque::ReciprocalRoot, a)
            }
            v_sqrt_f16 | v_sqrt_f32 | v_sqrt_f64 | v_s_sqrt_f16 | v_s_sqrt_f32 => self.transcendental(Opaque::Root, a),
            v_exp_f16 | v_exp_f32 | v_exp_legacy_f32 | v_s_exp_f16 | v_s_exp_f32 => {
                self.transcendental(Opaque::Exp2, a)
            }
            v_log_f16 | v_log_f32 | v_log_legacy_f32 | v_s_log_f16 | v_s_log_f32 => {
                self.transcendental(Opaque::Log2, a)
            }
            v_sin_f16 | v_sin_f32 => self.function(Opaque::Sine, a, &[]),
            v_cos_f16 | v_cos_f32 => self.function(Opaque::Cosine, a, &[]),
            v_ldexp_f16 | v_ldexp_f32 | v_ldexp_f64 => self.function(Opaque::Ldexp, a, &[b.sext(32)]),
            v_frexp_mant_f16 | v_frexp_mant_f32 | v_frexp_mant_f64 => self.function(Opaque::FrexpFraction, a, &[]),
            v_frexp_exp_i16_f16 | v_frexp_exp_i32_f32 | v_frexp_exp_i32_f64 => {
                self.flush(a).opaque(Opaque::FrexpExponent, width.min(32), &[])
            }
            v_div_fmas_f32 | v_div_fmas_f64 => self.flush(a.opaque(Opaque::DivFmas, width, &[b, c, d])),
            v_div_fixup_f16 | v_div_fixup_legacy_f16 | v_div_fixup_f32 | v_div_fixup_f64 => {
                self.function(Opaque::DivFixup, a, &[self.flush(b), self.flush(c)])
            }
            v_trig_preop_f64 => a.opaque(Opaque::TrigPreop, 64, &[b]),

            v_dot2_f32_f16 | v_dot2c_f32_f16 => self.float_dot([Format::F16; 2], [a, b, c]),
            v_dot2_f32_bf16 | v_dot2c_f32_bf16 => self.float_dot([Format::BF16; 2], [a, b, c]),
            v_dot2_f16_f16 | v_dot2_bf16_bf16 => {
                let format = if op == v_dot2_f16_f16 { Format::F16 } else { Format::BF16 };
                let sum = self.float_dot([format; 2], [a, b, self.widen(format, c, 32, None)]);
                self.narrow(format, sum, Rounding::NearestEven, None)
            }
            v_dot4_f32_fp8_fp8 => self.float_dot([Format::FP8, Format::FP8], [a, b, c]),
            v_dot4_f32_fp8_bf8 => self.float_dot([Format::FP8, Format::BF8], [a, b, c]),
            v_dot4_f32_bf8_fp8 => self.float_dot([Format::BF8, Format::FP8], [a, b, c]),
            v_dot4_f32_bf8_bf8 => self.float_dot([Format::BF8, Format::BF8], [a, b, c]),
            _ => return self.conversion(op, [a, b, c]).or_else(|| self.small_float_conversion(op, [a, b, c])),
        })
    }

    /// An operand of a division, scaled, and whether the quotient will need scaling.
    pub(crate) fn division_scale(&self, op: Op, [a, b, c, _]: [Bits<'d, D>; 4]) -> Option<[Bits<'d, D>; 2]> {
        matches!(op, Op::v_div_scale_f32 | Op::v_div_scale_f64).then(|| {
            let [a, b, c] = [a, b, c].map(|x| self.flush(x));
            [a.opaque(Opaque::DivScale, a.width(), &[b, c]), a.opaque(Opaque::DivScaleFlag, 1, &[b, c])]
        })
    }

    fn function(&self, function: Opaque, x: Bits<'d, D>, others: &[Bits<'d, D>]) -> Bits<'d, D> {
        self.flush(self.flush(x).opaque(function, x.width(), others))
    }

    fn float_dot(&self, formats: [Format; 2], [a, b, c]: [Bits<'d, D>; 3]) -> Bits<'d, D> {
        let width = formats[0].width();
        (0..32 / width).fold(c, |sum, index| {
            let factor = |format, x: Bits<'d, D>| self.widen(format, x.element(index, width), 32, None);
            self.arithmetic(FloatOp::Fma, [factor(formats[0], a), factor(formats[1], b), sum])
        })
    }

    fn conversion(&self, op: Op, [a, b, c]: [Bits<'d, D>; 3]) -> Option<Bits<'d, D>> {
        use Op::*;
        let nearest = Rounding::NearestEven;
        let from_integer = |x: Bits<'d, D>, width, signed| x.float(FloatOp::FromInteger { width, signed }, &[]);
        let pair = |convert: &dyn Fn(Bits<'d, D>) -> Bits<'d, D>| convert(b).above(convert(a));
        // Double precision makes the steps before the rounding exact.
        let double = |x: Bits<'d, D>| self.flush(x).converted(64, nearest);
        let normalised = |x: Bits<'d, D>, signed: bool| {
            let (x, scale) = (double(x), if signed { 32767.0 } else { 65535.0 });
            let integer = x.float(FloatOp::Mul, &[x.real(scale)]).rounded(nearest).truncated_to(16, signed);
            if signed { integer.max(0x8001, true) } else { integer }
        };
        Some(match op {
            v_cvt_f16_f32 | s_cvt_f16_f32 => self.resized(a, 16, nearest),
            v_cvt_f32_f16 | s_cvt_f32_f16 | s_cvt_hi_f32_f16 | v_cvt_f32_f64 => self.resized(a, 32, nearest),
            v_cvt_f64_f32 => self.resized(a, 64, nearest),
            v_cvt_pkrtz_f16_f32 | s_cvt_pk_rtz_f16_f32 => pair(&|x| self.resized(x, 16, Rounding::TowardZero)),
            v_cvt_pk_f16_f32 => pair(&|x| self.resized(x, 16, nearest)),
            v_pack_b32_f16 => pair(&|x| self.flush(x)),

            v_cvt_f16_u16 | v_cvt_f16_i16 => from_integer(a, 16, op == v_cvt_f16_i16),
            v_cvt_f32_u32 | s_cvt_f32_u32 => from_integer(a, 32, false),
            v_cvt_f32_i32 | s_cvt_f32_i32 => from_integer(a, 32, true),
            v_cvt_f64_u32 | v_cvt_f64_i32 => from_integer(a, 64, op == v_cvt_f64_i32),
            v_cvt_f32_ubyte0 => from_integer(a.element(0, 8), 32, false),
            v_cvt_f32_ubyte1 => from_integer(a.element(1, 8), 32, false),
            v_cvt_f32_ubyte2 => from_integer(a.element(2, 8), 32, false),
            v_cvt_f32_ubyte3 => from_integer(a.element(3, 8), 32, false),
            v_cvt_off_f32_i4 => from_integer(a.low(4), 32, true).float(FloatOp::Mul, &[a.real(0.0625)]),

            v_cvt_u16_f16 | v_cvt_i16_f16 => a.truncated_to(16, op == v_cvt_i16_f16),
            v_cvt_u32_f32 | s_cvt_u32_f32 | v_cvt_u32_f64 => a.truncated_to(32, false),
            v_cvt_i32_f32 | s_cvt_i32_f32 | v_cvt_i32_f64 => a.truncated_to(32, true),
            v_cvt_flr_i32_f32 => self.flush(a).rounded(Rounding::Down).truncated_to(32, true),
            v_cvt_rpi_i32_f32 => {
                let x = double(a);
                x.float(FloatOp::Add, &[x.real(0.5)]).rounded(Rounding::Down).truncated_to(32, true)
            }
            v_cvt_pk_u16_f32 | v_cvt_pk_i16_f32 => pair(&|x| x.truncated_to(16, op == v_cvt_pk_i16_f32)),
            v_cvt_norm_u16_f16 | v_cvt_norm_i16_f16 => normalised(a, op == v_cvt_norm_i16_f16),
            v_cvt_pknorm_u16_f16 | v_cvt_pknorm_u16_f32 => pair(&|x| normalised(x, false)),
            v_cvt_pknorm_i16_f16 | v_cvt_pknorm_i16_f32 => pair(&|x| normalised(x, true)),
            v_cvt_pk_u8_f32 | v_cvt_pkaccum_u8_f32 => {
                let first = b.low(2).zext(32) << 3;
                c & !(c.number(0xff) << first) | a.rounded(nearest).truncated_to(8, false).zext(32) << first
            }
            _ => return None,
        })
    }

    /// The power of two in a single-precision scale, or zero.
    fn power(&self, scale: Option<Bits<'d, D>>) -> Bits<'d, D> {
        scale.map_or(self.constant(32, 0), |scale| scale.field(23, 8).zext(32) - 127)
    }

    /// The low bits of `x`, times the scale, as an IEEE float of `width` bits.
    fn widen(&self, format: Format, x: Bits<'d, D>, width: u32, scale: Option<Bits<'d, D>>) -> Bits<'d, D> {
        let x = x.low(format.width());
        match (format, width, scale) {
            (Format::F16, _, None) => x.converted(width, Rounding::NearestEven),
            (Format::BF16, 32, None) => x.zext(32) << 16,
            _ => x.opaque(Opaque::Widen(format), width, &[self.power(scale)]),
        }
    }

    /// `x` divided by the scale.
    fn narrow(&self, format: Format, x: Bits<'d, D>, rounding: Rounding, scale: Option<Bits<'d, D>>) -> Bits<'d, D> {
        let function = Opaque::Narrow { format, rounding, saturates: self.mode.fp16_overflow && format.width() == 8 };
        self.flush(x).opaque(function, format.width(), &[self.constant(32, 0) - self.power(scale)])
    }

    fn small_float_conversion(&self, op: Op, [a, b, c]: [Bits<'d, D>; 3]) -> Option<Bits<'d, D>> {
        use Op::*;
        let nearest = Rounding::NearestEven;
        let [fp8, bf8] = Format::eight_bit(self.target);
        let (fp4, bf16) = (Format::FP4, Format::BF16);
        let unpack = |format: Format, width, scale| {
            Bits::pack(2, |index| self.widen(format, a.element(index, format.width()), width, scale))
        };
        let unpack_to_bf16 = |format| {
            let singles = unpack(format, 32, Some(b));
            Bits::pack(2, |index| self.narrow(bf16, singles.element(index, 32), nearest, None))
        };
        let pack = |format, scale| self.narrow(format, b, nearest, scale).above(self.narrow(format, a, nearest, scale));
        let pack_halves = |from, format| {
            Bits::pack(2, |index| {
                self.narrow(format, self.widen(from, a.element(index, 16), 32, None), nearest, Some(b))
            })
        };
        // Random bits are added below the last place that stays, and the rest is cut off.
        let stochastic = |format: Format, x: Bits<'d, D>, scale| {
            let is_special = (x & x.format().infinity()).equals(x.format().infinity());
            let dithered = is_special.select(x, x + (b >> u64::from(9 + format.fraction_bits())));
            self.narrow(format, dithered, Rounding::TowardZero, scale)
        };
        Some(match op {
            v_cvt_f32_bf16 => self.widen(bf16, a, 32, None),
            v_cvt_f32_fp8 => self.widen(fp8, a, 32, None),
            v_cvt_f32_bf8 => self.widen(bf8, a, 32, None),
            v_cvt_pk_f32_fp8 => unpack(fp8, 32, None),
            v_cvt_pk_f32_bf8 => unpack(bf8, 32, None),
            v_cvt_pk_bf16_f32 => pack(bf16, None),
            v_cvt_pk_fp8_f32 => pack(fp8, None),
            v_cvt_pk_bf8_f32 => pack(bf8, None),
            v_cvt_sr_fp8_f32 => stochastic(fp8, a, None),
            v_cvt_sr_bf8_f32 => stochastic(bf8, a, None),
            v_cvt_sr_f16_f32 => stochastic(Format::F16, a, None),
            v_cvt_sr_bf16_f32 => stochastic(bf16, a, None),

            v_cvt_scalef32_f32_fp8 => self.widen(fp8, a, 32, Some(b)),
            v_cvt_scalef32_f32_bf8 => self.widen(bf8, a, 32, Some(b)),
            v_cvt_scalef32_f16_fp8 => self.widen(fp8, a, 16, Some(b)),
            v_cvt_scalef32_f16_bf8 => self.widen(bf8, a, 16, Some(b)),
            v_cvt_scalef32_pk_f32_fp8 => unpack(fp8, 32, Some(b)),
            v_cvt_scalef32_pk_f32_bf8 => unpack(bf8, 32, Some(b)),
            v_cvt_scalef32_pk_f32_fp4 => unpack(fp4, 32, Some(b)),
            v_cvt_scalef32_pk_f16_fp8 => unpack(fp8, 16, Some(b)),
            v_cvt_scalef32_pk_f16_bf8 => unpack(bf8, 16, Some(b)),
            v_cvt_scalef32_pk_f16_fp4 => unpack(fp4, 16, Some(b)),
            v_cvt_scalef32_pk_bf16_fp8 => unpack_to_bf16(fp8),
            v_cvt_scalef32_pk_bf16_bf8 => unpack_to_bf16(bf8),
            v_cvt_scalef32_pk_bf16_fp4 => unpack_to_bf16(fp4),
            v_cvt_scalef32_sr_fp8_f32 => stochastic(fp8, a, Some(c)),
            v_cvt_scalef32_sr_fp8_f16 => stochastic(fp8, self.widen(Format::F16, a, 32, None), Some(c)),
            v_cvt_scalef32_sr_fp8_bf16 => stochastic(fp8, self.widen(bf16, a, 32, None), Some(c)),
            v_cvt_scalef32_sr_bf8_f32 => stochastic(bf8, a, Some(c)),
            v_cvt_scalef32_sr_bf8_f16 => stochastic(bf8, self.widen(Format::F16, a, 32, None), Some(c)),
            v_cvt_scalef32_sr_bf8_bf16 => stochastic(bf8, self.widen(bf16, a, 32, None), Some(c)),
            v_cvt_scalef32_pk_fp8_f32 => pack(fp8, Some(c)),
            v_cvt_scalef32_pk_bf8_f32 => pack(bf8, Some(c)),
            v_cvt_scalef32_pk_fp4_f32 => pack(fp4, Some(c)),
            v_cvt_scalef32_pk_fp8_f16 => pack_halves(Format::F16, fp8),
            v_cvt_scalef32_pk_bf8_f16 => pack_halves(Format::F16, bf8),
            v_cvt_scalef32_pk_fp4_f16 => pack_halves(Format::F16, fp4),
            v_cvt_scalef32_pk_fp8_bf16 => pack_halves(bf16, fp8),
            v_cvt_scalef32_pk_bf8_bf16 => pack_halves(bf16, bf8),
            v_cvt_scalef32_pk_fp4_bf16 => pack_halves(bf16, fp4),
            _ => return None,
        })
    }
}
