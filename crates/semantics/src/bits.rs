//! A value together with its domain, so that meanings read as ordinary expressions.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Shl, Shr, Sub};

use crate::domain::low_bits;
use crate::{Binary, Domain, FloatOp, Opaque, Unary};

pub(crate) struct Bits<'d, D: Domain> {
    pub domain: &'d D,
    pub value: D::Value,
}

impl<D: Domain> Clone for Bits<'_, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Domain> Copy for Bits<'_, D> {}

/// The other side of an operator: a value, or a number that takes the first side's width.
pub(crate) trait Like<'d, D: Domain>: Copy {
    fn like(self, other: Bits<'d, D>) -> Bits<'d, D>;
}

impl<'d, D: Domain> Like<'d, D> for Bits<'d, D> {
    fn like(self, _: Self) -> Self {
        self
    }
}

impl<'d, D: Domain> Like<'d, D> for u64 {
    fn like(self, other: Bits<'d, D>) -> Bits<'d, D> {
        Bits::constant(other.domain, other.width(), self)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $op:ident,)*) => {$(
        impl<'d, D: Domain, R: Like<'d, D>> $operator<R> for Bits<'d, D> {
            type Output = Self;

            fn $method(self, right: R) -> Self {
                self.binary(Binary::$op, right)
            }
        }
    )*};
}

operators! {
    Add add Add,
    Sub sub Sub,
    Mul mul Mul,
    BitAnd bitand And,
    BitOr bitor Or,
    BitXor bitxor Xor,
    Shl shl Shl,
    Shr shr Lshr,
}

impl<D: Domain> Not for Bits<'_, D> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}

impl<'d, D: Domain> Bits<'d, D> {
    pub fn constant(domain: &'d D, width: u32, bits: u64) -> Self {
        Self { domain, value: domain.constant(width, bits & low_bits(width)) }
    }

    fn with(self, value: D::Value) -> Self {
        Self { value, ..self }
    }

    pub fn width(self) -> u32 {
        self.domain.width(self.value)
    }

    /// A constant of the same width.
    pub fn number(self, bits: u64) -> Self {
        bits.like(self)
    }

    pub fn unary(self, op: Unary) -> Self {
        self.with(self.domain.unary(op, self.value))
    }

    fn binary(self, op: Binary, right: impl Like<'d, D>) -> Self {
        self.with(self.domain.binary(op, self.value, right.like(self).value))
    }

    pub fn float(self, op: FloatOp, others: &[Self]) -> Self {
        self.with(self.domain.float(op, &self.followed_by(others)[..=others.len()]))
    }

    pub fn opaque(self, function: Opaque, width: u32, others: &[Self]) -> Self {
        self.with(self.domain.opaque(function, width, &self.followed_by(others)[..=others.len()]))
    }

    fn followed_by(self, others: &[Self]) -> [D::Value; 4] {
        let mut values = [self.value; 4];
        for (value, other) in values[1..].iter_mut().zip(others) {
            *value = other.value;
        }
        values
    }

    pub fn shift_right(self, amount: impl Like<'d, D>, signed: bool) -> Self {
        self.binary(if signed { Binary::Ashr } else { Binary::Lshr }, amount)
    }

    /// `amount` modulo this value's width, which is a power of two, and as wide as this value.
    pub fn shift_amount(self, amount: Self) -> Self {
        amount.low(self.width().ilog2()).zext(self.width())
    }

    pub fn equals(self, right: impl Like<'d, D>) -> Self {
        self.binary(Binary::Equal, right)
    }

    pub fn less(self, right: impl Like<'d, D>, signed: bool) -> Self {
        self.binary(if signed { Binary::SignedLess } else { Binary::UnsignedLess }, right)
    }

    pub fn select(self, if_true: Self, if_false: Self) -> Self {
        self.with(self.domain.select(self.value, if_true.value, if_false.value))
    }

    pub fn min(self, other: impl Like<'d, D>, signed: bool) -> Self {
        self.less(other, signed).select(self, other.like(self))
    }

    pub fn max(self, other: impl Like<'d, D>, signed: bool) -> Self {
        self.less(other, signed).select(other.like(self), self)
    }

    pub fn field(self, first: u32, width: u32) -> Self {
        if width == self.width() { self } else { self.with(self.domain.extract(self.value, first, width)) }
    }

    /// Element number `index` of a vector of `width`-bit elements.
    pub fn element(self, index: u32, width: u32) -> Self {
        self.field(index * width, width)
    }

    pub fn low(self, width: u32) -> Self {
        self.field(0, width)
    }

    pub fn sign(self) -> Self {
        self.field(self.width() - 1, 1)
    }

    /// Truncates or extends.
    pub fn resize(self, width: u32, signed: bool) -> Self {
        if width <= self.width() { self.low(width) } else { self.with(self.domain.extend(self.value, width, signed)) }
    }

    pub fn zext(self, width: u32) -> Self {
        self.resize(width, false)
    }

    pub fn sext(self, width: u32) -> Self {
        self.resize(width, true)
    }

    /// This value on top of `low`.
    pub fn above(self, low: Self) -> Self {
        self.with(self.domain.concat(self.value, low.value))
    }

    /// `count` elements end to end, the first one lowest.
    pub fn pack(count: u32, mut element: impl FnMut(u32) -> Self) -> Self {
        let first = element(0);
        (1..count).fold(first, |low, index| element(index).above(low))
    }

    /// This value with `part` in place of the bits from `first` on.
    pub fn insert(self, first: u32, part: Self) -> Self {
        let (end, width) = (first + part.width(), self.width());
        let low = if first > 0 { part.above(self.low(first)) } else { part };
        if end < width { self.field(end, width - end).above(low) } else { low }
    }

    /// The nearest number of `width` bits to this wider, signed one.
    pub fn saturate(self, width: u32, signed: bool) -> Self {
        let highest = low_bits(width - u32::from(signed));
        self.max(if signed { !highest } else { 0 }, true).min(highest, true).low(width)
    }
}
