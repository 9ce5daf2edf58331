//! The domain's operations on numbers: one at a time, or a whole wave of them.

use crate::domain::{low_bits, sign_extended};
use crate::{Binary, Domain, FloatOp, Format, Opaque, Rounding, Unary};

/// Values that hold one number for each of some lanes. This makes a `Domain` that picks an operation once for all
/// of them. Numbers are zero-extended to 64 bits.
pub trait Lanewise {
    type Value: Copy;

    fn splat(&self, width: u32, bits: u64) -> Self::Value;
    fn width_of(&self, value: Self::Value) -> u32;
    /// The same numbers, as a wider value.
    fn widened(&self, value: Self::Value, width: u32) -> Self::Value;
    fn map<const N: usize>(&self, width: u32, args: [Self::Value; N], each: impl Fn([u64; N]) -> u64) -> Self::Value;
}

/// The domain of single numbers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Numbers;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub bits: u64,
    pub width: u32,
}

impl Number {
    /// The low `width` bits of `bits`.
    #[inline]
    pub const fn new(width: u32, bits: u64) -> Self {
        Self { bits: bits & low_bits(width), width }
    }
}

impl Lanewise for Numbers {
    type Value = Number;

    #[inline]
    fn splat(&self, width: u32, bits: u64) -> Number {
        Number { bits, width }
    }

    #[inline]
    fn width_of(&self, value: Number) -> u32 {
        value.width
    }

    #[inline]
    fn widened(&self, value: Number, width: u32) -> Number {
        Number { width, ..value }
    }

    #[inline]
    fn map<const N: usize>(&self, width: u32, args: [Number; N], each: impl Fn([u64; N]) -> u64) -> Number {
        Number { bits: each(args.map(|arg| arg.bits)), width }
    }
}

impl<L: Lanewise> Domain for L {
    type Value = L::Value;

    #[inline]
    fn constant(&self, width: u32, bits: u64) -> L::Value {
        self.splat(width, bits)
    }

    #[inline]
    fn width(&self, value: L::Value) -> u32 {
        self.width_of(value)
    }

    fn unary(&self, op: Unary, value: L::Value) -> L::Value {
        let width = self.width_of(value);
        let mask = low_bits(width);
        match op {
            Unary::Not => self.map(width, [value], |[a]| a ^ mask),
            Unary::Reverse => self.map(width, [value], |[a]| a.reverse_bits() >> (64 - width)),
            Unary::CountOnes => self.map(width, [value], |[a]| a.count_ones().into()),
            Unary::LeadingZeros => self.map(width, [value], |[a]| (a.leading_zeros() + width - 64).into()),
        }
    }

    fn binary(&self, op: Binary, left: L::Value, right: L::Value) -> L::Value {
        let width = self.width_of(left);
        debug_assert_eq!(width, self.width_of(right), "{op:?}");
        let (mask, sign, args) = (low_bits(width), 1 << (width - 1), [left, right]);
        match op {
            Binary::Add => self.map(width, args, |[a, b]| a.wrapping_add(b) & mask),
            Binary::Sub => self.map(width, args, |[a, b]| a.wrapping_sub(b) & mask),
            Binary::Mul => self.map(width, args, |[a, b]| a.wrapping_mul(b) & mask),
            Binary::And => self.map(width, args, |[a, b]| a & b),
            Binary::Or => self.map(width, args, |[a, b]| a | b),
            Binary::Xor => self.map(width, args, |[a, b]| a ^ b),
            Binary::Shl => self.map(width, args, |[a, b]| if b < 64 { a << b & mask } else { 0 }),
            Binary::Lshr => self.map(width, args, |[a, b]| if b < 64 { a >> b } else { 0 }),
            Binary::Ashr => self.map(width, args, |[a, b]| (sign_extended(a, width) >> b.min(63)) as u64 & mask),
            Binary::Equal => self.map(1, args, |[a, b]| (a == b).into()),
            Binary::UnsignedLess => self.map(1, args, |[a, b]| (a < b).into()),
            Binary::SignedLess => self.map(1, args, |[a, b]| (a ^ sign < b ^ sign).into()),
        }
    }

    fn select(&self, condition: L::Value, if_true: L::Value, if_false: L::Value) -> L::Value {
        let width = self.width_of(if_true);
        debug_assert_eq!((self.width_of(condition), self.width_of(if_false)), (1, width));
        self.map(width, [condition, if_true, if_false], |[condition, a, b]| b ^ ((a ^ b) & condition.wrapping_neg()))
    }

    fn extract(&self, value: L::Value, first: u32, width: u32) -> L::Value {
        debug_assert!(first + width <= self.width_of(value));
        let mask = low_bits(width);
        self.map(width, [value], |[a]| a >> first & mask)
    }

    fn extend(&self, value: L::Value, width: u32, signed: bool) -> L::Value {
        if !signed {
            return self.widened(value, width);
        }
        let (mask, sign) = (low_bits(width), 1 << (self.width_of(value) - 1));
        self.map(width, [value], |[a]| (a ^ sign).wrapping_sub(sign) & mask)
    }

    fn concat(&self, high: L::Value, low: L::Value) -> L::Value {
        let shift = self.width_of(low);
        self.map(self.width_of(high) + shift, [high, low], |[high, low]| high << shift | low)
    }

    fn float(&self, op: FloatOp, args: &[L::Value]) -> L::Value {
        match self.width_of(args[0]) {
            16 => float::<L, 16>(self, op, args),
            32 => float::<L, 32>(self, op, args),
            _ => float::<L, 64>(self, op, args),
        }
    }

    fn opaque(&self, function: Opaque, width: u32, args: &[L::Value]) -> L::Value {
        let format = Format::of_width(self.width_of(args[0]));
        let args = [0, 1, 2, 3].map(|slot| *args.get(slot).unwrap_or(&args[0]));
        self.map(width, args, |args| function.apply(format, width, args) & low_bits(width))
    }
}

/// Sums and products of narrower formats are made in double precision, which is so much wider that rounding twice
/// changes nothing. That does not hold for a single-precision `Fma`.
fn float<L: Lanewise, const WIDTH: u32>(lanes: &L, op: FloatOp, args: &[L::Value]) -> L::Value {
    let decode = |bits| const { Format::of_width(WIDTH) }.decode(bits);
    let first = [args[0]];
    let pair = || [args[0], args[1]];
    match op {
        FloatOp::Add => lanes.map(WIDTH, pair(), |[a, b]| arithmetic::<WIDTH, 2>(decode(a) + decode(b), [a, b])),
        FloatOp::Mul => lanes.map(WIDTH, pair(), |[a, b]| arithmetic::<WIDTH, 2>(decode(a) * decode(b), [a, b])),
        FloatOp::Fma => lanes.map(WIDTH, [args[0], args[1], args[2]], |[a, b, c]| {
            let sum = match WIDTH {
                32 => (decode(a) as f32).mul_add(decode(b) as f32, decode(c) as f32).into(),
                _ => decode(a).mul_add(decode(b), decode(c)),
            };
            arithmetic::<WIDTH, 3>(sum, [a, b, c])
        }),
        FloatOp::Less => lanes.map(1, pair(), |[a, b]| (decode(a) < decode(b)).into()),
        FloatOp::Equal => lanes.map(1, pair(), |[a, b]| (decode(a) == decode(b)).into()),
        FloatOp::RoundToIntegral(rounding) => {
            let round = match rounding {
                Rounding::NearestEven => f64::round_ties_even,
                Rounding::TowardZero => f64::trunc,
                Rounding::Up => f64::ceil,
                Rounding::Down => f64::floor,
            };
            lanes.map(WIDTH, first, |[a]| arithmetic::<WIDTH, 1>(round(decode(a)), [a]))
        }
        FloatOp::Resize { width, rounding } => {
            let format = Format::of_width(width);
            lanes.map(width, first, |[a]| match decode(a) {
                nan if nan.is_nan() => format.encode_rounded(nan, rounding) | format.quiet_bit(),
                number if width > WIDTH => format.encode(number),
                number => format.encode_rounded(number, rounding),
            })
        }
        FloatOp::FromInteger { width, signed } => {
            let (format, from) = (Format::of_width(width), lanes.width_of(args[0]));
            lanes.map(width, first, |[a]| format.encode(if signed { sign_extended(a, from) } else { a as i64 } as f64))
        }
        FloatOp::ToInteger { width, signed } => {
            let highest = low_bits(width - u32::from(signed)) as i64;
            let lowest = if signed { !highest } else { 0 };
            lanes.map(width, first, |[a]| (decode(a) as i64).clamp(lowest, highest) as u64 & low_bits(width))
        }
    }
}

#[inline]
fn arithmetic<const WIDTH: u32, const N: usize>(result: f64, args: [u64; N]) -> u64 {
    let format = const { Format::of_width(WIDTH) };
    if result.is_nan() { nan_from(format, &args) } else { format.encode(result) }
}

/// The first NaN among the arguments, made quiet, or the default NaN; whatever the host would have produced.
#[cold]
pub(crate) fn nan_from(format: Format, args: &[u64]) -> u64 {
    let first = args.iter().copied().find(|&arg| format.decode(arg).is_nan());
    first.unwrap_or(format.sign_bit() | format.infinity()) | format.quiet_bit()
}
