//! IEEE 754 arithmetic as circuits. Every NaN result is the same quiet NaN.

use wavefold_semantics::{FloatOp, Format, Rounding};

use super::circuit::{Bit, Circuit};
use super::word::{Word, complement, constant, resized, top};

/// Enough for the signed exponent of any product.
const EXPONENT_WIDTH: usize = 14;

/// Unless it is NaN or infinite, the significand times two to the power of the exponent.
#[derive(Clone)]
struct Number {
    is_nan: Bit,
    is_infinite: Bit,
    is_negative: Bit,
    exponent: Word,
    significand: Word,
}

fn fraction_width(width: usize) -> usize {
    Format::of_width(width as u32).fraction_bits() as usize
}

fn bias(width: usize) -> i64 {
    (1 << (width - fraction_width(width) - 2)) - 1
}

fn exponent(value: i64) -> Word {
    constant(EXPONENT_WIDTH, value)
}

fn one(width: usize) -> Word {
    constant(width, bias(width) << fraction_width(width))
}

fn negative_zero(width: usize) -> Word {
    constant(width, 1 << (width - 1))
}

fn magnitude(float: &[Bit]) -> &[Bit] {
    &float[..float.len() - 1]
}

impl Circuit {
    pub fn float(&self, op: FloatOp, args: &[Word]) -> Word {
        let (first, width) = (&args[0], args[0].len());
        match op {
            FloatOp::Add => self.fma(first, &one(width), &args[1]),
            FloatOp::Mul => self.fma(first, &args[1], &negative_zero(width)),
            FloatOp::Fma => self.fma(first, &args[1], &args[2]),
            FloatOp::Less => vec![self.compare(first, &args[1]).0],
            FloatOp::Equal => vec![self.compare(first, &args[1]).1],
            FloatOp::RoundToIntegral(rounding) => {
                self.pack(&self.integral(&self.unpack(first), rounding), width, Rounding::NearestEven)
            }
            FloatOp::Resize { width, rounding } => self.pack(&self.unpack(first), width as usize, rounding),
            FloatOp::FromInteger { width, signed } => {
                let is_negative = if signed { top(first) } else { Bit::FALSE };
                let significand = self.negate_if(is_negative, first);
                let (is_nan, is_infinite) = (Bit::FALSE, Bit::FALSE);
                let number = Number { is_nan, is_infinite, is_negative, exponent: exponent(0), significand };
                self.pack(&number, width as usize, Rounding::NearestEven)
            }
            FloatOp::ToInteger { width, signed } => self.saturated_integer(first, width as usize, signed),
        }
    }

    pub fn is_nan(&self, float: &[Bit]) -> Bit {
        let (fraction, stored) = magnitude(float).split_at(fraction_width(float.len()));
        self.and(self.all(stored), self.any(fraction))
    }

    /// Whether `a` is less than `b`, and whether they are equal.
    fn compare(&self, a: &[Bit], b: &[Bit]) -> (Bit, Bit) {
        let is_ordered = !self.or(self.is_nan(a), self.is_nan(b));
        let are_zeros = !self.or(self.any(magnitude(a)), self.any(magnitude(b)));
        let key = |float: &[Bit]| -> Word {
            magnitude(float).iter().map(|&bit| self.xor(bit, top(float))).chain([!top(float)]).collect()
        };
        let is_less = self.all(&[is_ordered, !are_zeros, self.less(&key(a), &key(b))]);
        (is_less, self.and(is_ordered, self.or(are_zeros, self.equal(a, b))))
    }

    fn unpack(&self, float: &[Bit]) -> Number {
        let (fraction, stored) = magnitude(float).split_at(fraction_width(float.len()));
        let is_normal = self.any(stored);
        let mut biased = resized(stored, EXPONENT_WIDTH, Bit::FALSE);
        biased[0] = self.or(biased[0], !is_normal);
        Number {
            is_nan: self.is_nan(float),
            is_infinite: self.and(self.all(stored), !self.any(fraction)),
            is_negative: top(float),
            exponent: self.add(&biased, &exponent(-bias(float.len()) - fraction.len() as i64)),
            significand: [fraction, &[is_normal]].concat(),
        }
    }

    /// The same number with a significand of `width` bits whose top one is set, unless it is zero.
    fn normalised(&self, number: &Number, width: usize) -> Number {
        let significand = resized(&number.significand, width, Bit::FALSE);
        let shift = self.leading_zeros(&significand, EXPONENT_WIDTH);
        let exponent = self.subtract(&number.exponent, &shift);
        Number { exponent, significand: self.shift_left(&significand, &shift), ..*number }
    }

    /// The significand without its lowest `dropped` bits, rounded.
    fn rounded(&self, number: &Number, dropped: &[Bit], rounding: Rounding) -> Word {
        let doubled = [&[Bit::FALSE], &number.significand[..], &[Bit::FALSE]].concat();
        let (shifted, sticky) = self.shift_right(&doubled, dropped, Bit::FALSE);
        let (half, kept) = (shifted[0], &shifted[1..]);
        let increment = match rounding {
            Rounding::NearestEven => self.and(half, self.or(sticky, kept[0])),
            Rounding::TowardZero => Bit::FALSE,
            Rounding::Up => self.and(self.or(half, sticky), !number.is_negative),
            Rounding::Down => self.and(self.or(half, sticky), number.is_negative),
        };
        self.add_with_carry(kept, &constant(kept.len(), 0), increment)
    }

    fn at_least_zero(&self, value: &[Bit]) -> Word {
        value.iter().map(|&bit| self.and(bit, !top(value))).collect()
    }

    fn pack(&self, number: &Number, width: usize, rounding: Rounding) -> Word {
        let fraction = fraction_width(width);
        let precision = number.significand.len().max(fraction + 1);
        let normal = self.normalised(number, precision);
        // One less than the stored exponent, since the leading one of the significand adds one to it.
        let biased = self.add(&normal.exponent, &exponent(precision as i64 - 2 + bias(width)));
        let below_normal = self.at_least_zero(&self.negate_if(Bit::TRUE, &biased));
        let dropped = self.add(&below_normal, &exponent((precision - 1 - fraction) as i64));
        let field = [constant(fraction, 0), self.at_least_zero(&biased)].concat();
        let finite = self.add(&field, &resized(&self.rounded(&normal, &dropped, rounding), field.len(), Bit::FALSE));

        let infinity = (2 * bias(width) + 1) << fraction;
        let overflows = !self.less(&finite, &constant(finite.len(), infinity));
        let overflows_to_infinity = match rounding {
            Rounding::NearestEven => Bit::TRUE,
            Rounding::TowardZero => Bit::FALSE,
            Rounding::Up => !number.is_negative,
            Rounding::Down => number.is_negative,
        };
        let exceptions = [
            (overflows, infinity - 1),
            (self.and(overflows, overflows_to_infinity), infinity),
            (!self.any(&number.significand), 0),
            (number.is_infinite, infinity),
            (number.is_nan, infinity | 1 << (fraction - 1)),
        ];
        let mut float = (exceptions.into_iter())
            .fold(finite, |otherwise, (applies, bits)| self.select(applies, &constant(width - 1, bits), &otherwise));
        float.push(self.and(number.is_negative, !number.is_nan));
        float
    }

    /// Operands that commute are put in one order, whatever their signs, so that both orders give the same gates.
    fn fma(&self, a: &[Bit], b: &[Bit], c: &[Bit]) -> Word {
        let width = a.len();
        let (a, b) = if magnitude(a) < magnitude(b) { (b, a) } else { (a, b) };
        let result = match () {
            _ if c == negative_zero(width) => self.product(&self.unpack(a), &self.unpack(b)),
            _ if b == one(width) && magnitude(a) < magnitude(c) => self.sum(&self.unpack(a), &self.unpack(c)),
            _ if b == one(width) => self.sum(&self.unpack(c), &self.unpack(a)),
            _ => self.sum(&self.product(&self.unpack(a), &self.unpack(b)), &self.unpack(c)),
        };
        self.pack(&result, width, Rounding::NearestEven)
    }

    fn product(&self, a: &Number, b: &Number) -> Number {
        let widened = |number: &Number| resized(&number.significand, 2 * a.significand.len(), Bit::FALSE);
        let is_invalid = |a: &Number, b: &Number| self.and(a.is_infinite, !self.any(&b.significand));
        Number {
            is_nan: self.any(&[a.is_nan, b.is_nan, is_invalid(a, b), is_invalid(b, a)]),
            is_infinite: self.or(a.is_infinite, b.is_infinite),
            is_negative: self.xor(a.is_negative, b.is_negative),
            exponent: self.add(&a.exponent, &b.exponent),
            significand: self.multiply(&widened(a), &widened(b)),
        }
    }

    /// Exact but for the lowest bit, which is set if any below it would be.
    fn sum(&self, a: &Number, b: &Number) -> Number {
        let width = a.significand.len().max(b.significand.len()) + 3;
        let (a, b) = (self.normalised(a, width), self.normalised(b, width));
        let key = |number: &Number| {
            let mut key = [&number.significand[..], &number.exponent, &[top(&number.significand)]].concat();
            key[width + EXPONENT_WIDTH - 1] = !top(&number.exponent);
            key
        };
        let swaps = self.less(&key(&a), &key(&b));
        let ordered = |a: &[Bit], b: &[Bit]| (self.select(swaps, b, a), self.select(swaps, a, b));
        let (large, small) = ordered(&a.significand, &b.significand);
        let (exponent, small_exponent) = ordered(&a.exponent, &b.exponent);
        let (mut aligned, sticky) = self.shift_right(&small, &self.subtract(&exponent, &small_exponent), Bit::FALSE);
        aligned[0] = self.or(aligned[0], sticky);

        let subtracts = self.xor(a.is_negative, b.is_negative);
        let addend = self.negate_if(subtracts, &resized(&aligned, width + 1, Bit::FALSE));
        let significand = self.add(&resized(&large, width + 1, Bit::FALSE), &addend);
        let is_infinite = self.or(a.is_infinite, b.is_infinite);
        let takes_sign_of_b = self.choose(is_infinite, b.is_infinite, swaps);
        let cancels = self.all(&[subtracts, !self.any(&significand), !is_infinite]);
        Number {
            is_nan: self.any(&[a.is_nan, b.is_nan, self.all(&[a.is_infinite, b.is_infinite, subtracts])]),
            is_infinite,
            is_negative: self.and(self.choose(takes_sign_of_b, b.is_negative, a.is_negative), !cancels),
            exponent,
            significand,
        }
    }

    /// The result's exponent is not negative.
    fn integral(&self, number: &Number, rounding: Rounding) -> Number {
        let dropped = self.at_least_zero(&self.negate_if(Bit::TRUE, &number.exponent));
        let significand = self.rounded(number, &dropped, rounding);
        Number { exponent: self.at_least_zero(&number.exponent), significand, ..*number }
    }

    fn saturated_integer(&self, float: &[Bit], width: usize, signed: bool) -> Word {
        let number = self.integral(&self.unpack(float), Rounding::TowardZero);
        let room = number.significand.len() + width + 1;
        let exact = self.shift_left(&resized(&number.significand, room, Bit::FALSE), &number.exponent);
        let is_huge = self.or(number.is_infinite, self.less(&exponent(width as i64), &number.exponent));
        let value_width = width - usize::from(signed);
        let overflows = self.or(is_huge, self.any(&exact[value_width..]));
        let highest = constant(width, (1 << value_width) - 1);
        let limit = self.select(number.is_negative, &complement(&highest), &highest);
        let result = self.select(overflows, &limit, &self.negate_if(number.is_negative, &exact[..width]));
        let is_zero = self.or(number.is_nan, self.and(number.is_negative, Bit::from(!signed)));
        self.select(is_zero, &constant(width, 0), &result)
    }
}
