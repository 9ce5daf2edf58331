//! Binary floating-point formats of any size, converted through `f64`, which holds all their values.

use wavefold_isa::{Feature, Target};

use crate::Rounding;
use crate::domain::low_bits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Specials {
    /// The highest exponent is for infinities and NaNs.
    Ieee,
    /// No infinity; NaN has all exponent and fraction bits set.
    NanAtTop,
    /// No infinity; NaN takes the place of negative zero.
    NanAtNegativeZero,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    exponent_bits: u8,
    fraction_bits: u8,
    bias: i16,
    specials: Specials,
}

const DOUBLE_FRACTION_BITS: u32 = 52;

impl Format {
    pub const F64: Self = Self::new(11, 52, 1023, Specials::Ieee);
    pub const F32: Self = Self::new(8, 23, 127, Specials::Ieee);
    pub const F16: Self = Self::new(5, 10, 15, Specials::Ieee);
    pub const BF16: Self = Self::new(8, 7, 127, Specials::Ieee);
    pub const FP8: Self = Self::new(4, 3, 7, Specials::NanAtTop);
    pub const BF8: Self = Self::new(5, 2, 15, Specials::Ieee);
    /// The eight-bit formats of gfx942.
    pub const FP8_FNUZ: Self = Self::new(4, 3, 8, Specials::NanAtNegativeZero);
    pub const BF8_FNUZ: Self = Self::new(5, 2, 16, Specials::NanAtNegativeZero);
    pub const FP6: Self = Self::new(2, 3, 1, Specials::None);
    pub const BF6: Self = Self::new(3, 2, 3, Specials::None);
    pub const FP4: Self = Self::new(2, 1, 1, Specials::None);

    const fn new(exponent_bits: u8, fraction_bits: u8, bias: i16, specials: Specials) -> Self {
        Self { exponent_bits, fraction_bits, bias, specials }
    }

    /// Half, single or double precision.
    pub const fn of_width(width: u32) -> Self {
        match width {
            16 => Self::F16,
            32 => Self::F32,
            _ => Self::F64,
        }
    }

    /// What `fp8` and `bf8` mean on a target.
    pub const fn eight_bit(target: &Target) -> [Self; 2] {
        if target.has(Feature::FnuzFloats) { [Self::FP8_FNUZ, Self::BF8_FNUZ] } else { [Self::FP8, Self::BF8] }
    }

    pub const fn width(self) -> u32 {
        1 + self.exponent_bits as u32 + self.fraction_bits()
    }

    pub const fn fraction_bits(self) -> u32 {
        self.fraction_bits as u32
    }

    pub const fn sign_bit(self) -> u64 {
        1 << (self.width() - 1)
    }

    pub(crate) const fn infinity(self) -> u64 {
        low_bits(self.exponent_bits as u32) << self.fraction_bits
    }

    pub(crate) const fn quiet_bit(self) -> u64 {
        1 << (self.fraction_bits - 1)
    }

    /// The exponent field as it is stored.
    pub(crate) const fn exponent(self, bits: u64) -> i32 {
        ((bits & self.infinity()) >> self.fraction_bits) as i32
    }

    /// The magnitude of the largest finite number.
    pub(crate) const fn largest(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.infinity() - 1,
            Specials::NanAtTop => self.sign_bit() - 2,
            Specials::NanAtNegativeZero | Specials::None => self.sign_bit() - 1,
        }
    }

    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::F64 => f64::from_bits(bits),
            Self::F32 => f32::from_bits(bits as u32).into(),
            _ => self.decode_narrow(bits),
        }
    }

    #[inline]
    fn decode_narrow(self, bits: u64) -> f64 {
        let magnitude = bits & (self.sign_bit() - 1);
        let is_negative = bits & self.sign_bit() != 0;
        let fraction = bits & low_bits(self.fraction_bits());
        let value = if magnitude > self.largest() {
            f64::from_bits(Self::F64.infinity() | fraction << (DOUBLE_FRACTION_BITS - self.fraction_bits()))
        } else if self.specials == Specials::NanAtNegativeZero && is_negative && magnitude == 0 {
            f64::NAN
        } else {
            let exponent = self.exponent(bits);
            let significand = fraction | u64::from(exponent != 0) << self.fraction_bits;
            significand as u32 as f64
                * power_of_two(exponent.max(1) - i32::from(self.bias) - self.fraction_bits() as i32)
        };
        if is_negative { -value } else { value }
    }

    /// The nearest value, with ties to even.
    #[inline]
    pub fn encode(self, value: f64) -> u64 {
        match self {
            Self::F64 => value.to_bits(),
            Self::F32 => (value as f32).to_bits().into(),
            _ => self.encode_rounded(value, Rounding::NearestEven),
        }
    }

    /// What is too large becomes infinity, or NaN in a format without one, or the largest value in one with neither.
    pub fn encode_rounded(self, value: f64, rounding: Rounding) -> u64 {
        if self == Self::F64 {
            return value.to_bits();
        }
        let is_negative = value.is_sign_negative();
        let sign = if is_negative { self.sign_bit() } else { 0 };
        let dropped = DOUBLE_FRACTION_BITS - self.fraction_bits();
        let fraction = value.to_bits() & low_bits(DOUBLE_FRACTION_BITS);
        if !value.is_finite() {
            let payload = if value.is_nan() && self.specials == Specials::Ieee {
                self.quiet_bit() | fraction >> dropped
            } else {
                0
            };
            return self.overflow(sign) | payload;
        }

        let stored = Self::F64.exponent(value.to_bits());
        let significand = fraction | u64::from(stored != 0) << DOUBLE_FRACTION_BITS;
        let exponent = stored - i32::from(Self::F64.bias) + i32::from(self.bias);
        let shift = (dropped + (1 - exponent).max(0) as u32).min(63);
        let away = if is_negative { Rounding::Down } else { Rounding::Up };
        let increment = match rounding {
            Rounding::NearestEven => (low_bits(shift) >> 1) + (significand >> shift & 1),
            _ if rounding == away => low_bits(shift),
            _ => 0,
        };
        // The leading one of the significand adds one to the exponent field.
        let magnitude = ((exponent.max(1) as u64 - 1) << self.fraction_bits) + ((significand + increment) >> shift);
        match magnitude {
            0 if self.specials == Specials::NanAtNegativeZero => 0,
            _ if magnitude <= self.largest() => sign | magnitude,
            _ if increment == 0 => sign | self.largest(),
            _ => self.overflow(sign),
        }
    }

    const fn overflow(self, sign: u64) -> u64 {
        match self.specials {
            Specials::Ieee => sign | self.infinity(),
            Specials::NanAtTop | Specials::None => sign | (self.sign_bit() - 1),
            Specials::NanAtNegativeZero => self.sign_bit(),
        }
    }
}

/// For an exponent in the range of normal doubles.
#[inline]
pub(crate) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << DOUBLE_FRACTION_BITS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_narrow_number_survives_a_round_trip() {
        use Format as F;
        for format in [F::F16, F::BF16, F::FP8, F::BF8, F::FP8_FNUZ, F::BF8_FNUZ, F::FP6, F::BF6, F::FP4] {
            for bits in (0..1 << format.width()).filter(|&bits| !format.decode(bits).is_nan()) {
                assert_eq!(format.encode(format.decode(bits)), bits, "{format:?}");
            }
        }
    }

    #[test]
    fn rounding_to_single_precision_agrees_with_the_host() {
        let mut bits = 1u64;
        for _ in 0..100_000 {
            bits = bits.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            // Exponents around the whole single range, and fractions that often tie.
            let value = f64::from_bits((860 + (bits >> 55) % 320) << 52 | (bits >> 8 & 0xff_ffff) << 28);
            assert_eq!(Format::F32.encode_rounded(value, Rounding::NearestEven), u64::from((value as f32).to_bits()));
        }
    }

    #[test]
    fn each_format_has_its_own_limits() {
        assert_eq!(Format::FP8.decode(Format::FP8.largest()), 448.0);
        assert_eq!(Format::FP8_FNUZ.decode(Format::FP8_FNUZ.largest()), 240.0);
        assert_eq!(Format::FP4.decode(Format::FP4.encode(100.0)), 6.0);
        assert!(Format::FP8.decode(Format::FP8.encode(500.0)).is_nan());
        assert_eq!(Format::F16.encode(65520.0), 0x7c00);
        assert_eq!(Format::F16.encode_rounded(1e9, Rounding::TowardZero), 0x7bff);
    }
}
