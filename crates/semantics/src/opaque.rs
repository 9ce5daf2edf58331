//! Functions that are defined only on numbers, because a solver gains nothing from looking inside them.

use std::f64::consts::TAU;

use crate::concrete::nan_from;
use crate::domain::sign_extended;
use crate::format::power_of_two;
use crate::{Format, Rounding};

/// The first argument is a float, in the format of its width, unless a variant says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opaque {
    Reciprocal,
    ReciprocalRoot,
    Root,
    Exp2,
    Log2,
    /// Of an angle in turns.
    Sine,
    Cosine,
    /// Times two to the power of a signed 32-bit integer.
    Ldexp,
    FrexpFraction,
    FrexpExponent,
    /// The steps of a division. The arguments are those of the instructions.
    DivScale,
    DivScaleFlag,
    DivFmas,
    DivFixup,
    TrigPreop,
    /// From this format to the result's, times two to the power of a signed 32-bit integer.
    Widen(Format),
    /// Times two to the power of a signed 32-bit integer, to this format. If it saturates, finite values stay finite.
    Narrow {
        format: Format,
        rounding: Rounding,
        saturates: bool,
    },
}

/// The first 1201 bits of 2/π.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b0000,
];

impl Opaque {
    /// Whether hardware may differ from the result given here in the last place, so that it must not be folded.
    pub const fn is_approximate(self) -> bool {
        use Opaque::{Cosine, Exp2, Log2, Reciprocal, ReciprocalRoot, Root, Sine};
        matches!(self, Reciprocal | ReciprocalRoot | Root | Exp2 | Log2 | Sine | Cosine)
    }

    /// `format` is that of the first argument, and `width` that of the result.
    pub(crate) fn apply(self, format: Format, width: u32, args: [u64; 4]) -> u64 {
        let x = format.decode(args[0]);
        let power = sign_extended(args[1], 32) as i32;
        let result = match self {
            Self::Reciprocal => x.recip(),
            Self::ReciprocalRoot => x.sqrt().recip(),
            Self::Root => x.sqrt(),
            Self::Exp2 => x.exp2(),
            Self::Log2 => x.log2(),
            Self::Sine if x == 0.0 => x,
            Self::Sine => sine_of_turns(x - x.round()),
            Self::Cosine => sine_of_turns(0.25 - (x - x.round()).abs()),
            Self::Ldexp => ldexp(x, power),
            Self::FrexpFraction => ldexp(x, -frexp_exponent(x)),
            Self::FrexpExponent => return frexp_exponent(x) as u64,
            Self::DivScale => ldexp(x, Division::new(format, args).scale(x).0),
            Self::DivScaleFlag => return Division::new(format, args).scale(x).1.into(),
            Self::DivFmas => div_fmas(format, args),
            Self::DivFixup => return Division::new(format, args).fix_up(x),
            Self::TrigPreop => two_over_pi_segment(format.exponent(args[0]), args[1] as i32 & 31),
            Self::Widen(from) => return Format::of_width(width).encode(ldexp(from.decode(args[0]), power)),
            Self::Narrow { format: to, rounding, saturates } => {
                let limit = if saturates && x.is_finite() { to.decode(to.largest()) } else { f64::INFINITY };
                return to.encode_rounded(ldexp(x, power).clamp(-limit, limit), rounding);
            }
        };
        if result.is_nan() { nan_from(format, &args[..1]) } else { format.encode(result) }
    }
}

/// For at most half a turn either way. Exact at the zeros.
fn sine_of_turns(turns: f64) -> f64 {
    let folded = if turns.abs() > 0.25 { 0.5f64.copysign(turns) - turns } else { turns };
    (folded * TAU).sin()
}

fn frexp_exponent(x: f64) -> i32 {
    match x {
        _ if x == 0.0 || !x.is_finite() => 0,
        _ if x.is_subnormal() => frexp_exponent(x * power_of_two(64)) - 64,
        _ => Format::F64.exponent(x.to_bits()) - 1022,
    }
}

/// Only the last multiplication can round.
fn ldexp(x: f64, power: i32) -> f64 {
    let scale = |x: f64, power: i32| x * power_of_two(power / 2) * power_of_two(power - power / 2);
    let exponent = frexp_exponent(x);
    scale(scale(x, -exponent), exponent.saturating_add(power).clamp(-1100, 1100))
}

fn two_over_pi_segment(exponent: i32, segment: i32) -> f64 {
    let first = segment * 53 + (exponent - 1077).max(0);
    let word = |index: i32| u128::from(*TWO_OVER_PI.get(index as usize).unwrap_or(&0));
    let bits = (word(first / 64) << 64 | word(first / 64 + 1)) << (first % 64) >> (128 - 53);
    let power = -53 - first + if exponent >= 1968 { 128 } else { 0 };
    // Rounds toward zero: drop the bits that a denormal has no room for.
    let lost = (-1074 - power).clamp(0, 53);
    ldexp((bits >> lost << lost) as f64, power)
}

/// The power of two by which a division is scaled to stay clear of denormals.
fn division_scale(format: Format) -> i32 {
    if format == Format::F64 { 128 } else { 64 }
}

/// The manuals give the factor as a constant. It has to undo `DivScale`, which made the quotient either larger or
/// smaller, and the quotient's own size tells which.
fn div_fmas(format: Format, args: [u64; 4]) -> f64 {
    let [a, b, c] = [args[0], args[1], args[2]].map(|bits| format.decode(bits));
    let power = match (args[3], c.abs() >= 1.0) {
        (0, _) => 0,
        (_, true) => division_scale(format),
        (_, false) => -division_scale(format),
    };
    let sum = a.mul_add(b, c);
    let rounded = |value: f64| format.decode(format.encode(ldexp(value, power)));
    // The sum has been rounded once. If that put it halfway between two results, its error decides.
    let nearest = ldexp(rounded(sum), -power);
    let other = sum + (sum - nearest);
    let error = a.mul_add(b, c - sum);
    let is_tie = other.is_finite() && ldexp(rounded(other), -power) == other;
    rounded(if is_tie && error != 0.0 && (error > 0.0) == (other > sum) && other != sum { other } else { sum })
}

struct Division {
    format: Format,
    denominator: u64,
    numerator: u64,
}

impl Division {
    fn new(format: Format, [_, denominator, numerator, _]: [u64; 4]) -> Self {
        Self { format, denominator, numerator }
    }

    fn values(&self) -> (f64, f64) {
        (self.format.decode(self.numerator), self.format.decode(self.denominator))
    }

    fn exponent_difference(&self) -> i32 {
        self.format.exponent(self.numerator) - self.format.exponent(self.denominator)
    }

    /// The power of two for `x`, which is one of the two operands, and whether the quotient needs scaling afterwards.
    /// A division by or of zero is left to `fix_up`.
    fn scale(&self, x: f64) -> (i32, bool) {
        let format = self.format;
        let (numerator, denominator) = self.values();
        let power = division_scale(format);
        let smallest_normal = format.decode(1 << format.fraction_bits());
        let is_tiny = |value: f64| value.abs() < smallest_normal;
        let only = |operand: f64, power: i32| (if x == operand { power } else { 0 }, true);
        let (huge_quotient, tiny_numerator) = if format == Format::F64 { (768, 53) } else { (96, 23) };
        match (is_tiny(denominator.recip()), is_tiny(numerator / denominator)) {
            _ if numerator == 0.0 || denominator == 0.0 => (0, false),
            _ if self.exponent_difference() >= huge_quotient => only(denominator, power),
            _ if is_tiny(denominator) => (power, false),
            (true, true) => only(denominator, -power),
            (true, false) => (-power, false),
            (false, true) => only(numerator, power),
            _ if format.exponent(self.numerator) <= tiny_numerator => (power, false),
            _ => (0, false),
        }
    }

    fn fix_up(&self, quotient: f64) -> u64 {
        let format = self.format;
        let (numerator, denominator) = self.values();
        let is_special = |value: f64| value == 0.0 || !value.is_finite();
        let exact = numerator / denominator;
        let underflow = if format == Format::F64 { -1075 } else { -150 };
        let magnitude = match quotient {
            _ if exact.is_nan() => return nan_from(format, &[self.numerator, self.denominator]),
            _ if is_special(numerator) || is_special(denominator) => exact,
            _ if self.exponent_difference() < underflow => 0.0,
            // The steps before overflowed.
            _ if quotient.is_nan() => f64::INFINITY,
            _ => quotient,
        };
        format.encode(magnitude.copysign(exact))
    }
}
