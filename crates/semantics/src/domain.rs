//! The operations in which instruction meanings are written.

use crate::Opaque;

/// Bit vectors of 1 to 64 bits. A truth value has one bit, and a float is its bit pattern.
pub trait Domain {
    type Value: Copy;

    /// `bits` fits in `width` bits.
    fn constant(&self, width: u32, bits: u64) -> Self::Value;
    fn width(&self, value: Self::Value) -> u32;
    fn unary(&self, op: Unary, value: Self::Value) -> Self::Value;
    /// Both sides have the same width.
    fn binary(&self, op: Binary, left: Self::Value, right: Self::Value) -> Self::Value;
    fn select(&self, condition: Self::Value, if_true: Self::Value, if_false: Self::Value) -> Self::Value;
    /// `width` bits from bit `first` on.
    fn extract(&self, value: Self::Value, first: u32, width: u32) -> Self::Value;
    /// `width` is more than the value has.
    fn extend(&self, value: Self::Value, width: u32, signed: bool) -> Self::Value;
    fn concat(&self, high: Self::Value, low: Self::Value) -> Self::Value;
    fn float(&self, op: FloatOp, args: &[Self::Value]) -> Self::Value;
    /// A function of at most four arguments with a result of `width` bits. A solver may leave it uninterpreted.
    fn opaque(&self, function: Opaque, width: u32, args: &[Self::Value]) -> Self::Value;
}

/// The result is as wide as the operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Not,
    Reverse,
    CountOnes,
    /// The width, for zero.
    LeadingZeros,
}

/// Shifts by the width or more leave only zeros or sign bits. The last three give one bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Shl,
    Lshr,
    Ashr,
    Equal,
    UnsignedLess,
    SignedLess,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    NearestEven,
    TowardZero,
    Up,
    Down,
}

/// IEEE 754 operations with denormals, on half, single or double precision as the arguments' width says. They round
/// to nearest even unless told otherwise. A NaN result is quiet; its sign and payload are not to be relied on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Mul,
    Fma,
    /// One bit, clear if either side is NaN.
    Less,
    /// One bit, clear if either side is NaN.
    Equal,
    RoundToIntegral(Rounding),
    /// To the float format of this width.
    Resize {
        width: u32,
        rounding: Rounding,
    },
    /// From an integer of at most 32 bits to the float format of this width.
    FromInteger {
        width: u32,
        signed: bool,
    },
    /// To an integer of this width, at most 32: rounds toward zero, saturates, and takes NaN to zero.
    ToInteger {
        width: u32,
        signed: bool,
    },
}

/// The lowest `width` bits, for a width of 1 to 64.
#[inline]
pub const fn low_bits(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

/// A value of `width` bits as a signed number.
#[inline]
pub const fn sign_extended(bits: u64, width: u32) -> i64 {
    ((bits << (64 - width)) as i64) >> (64 - width)
}
