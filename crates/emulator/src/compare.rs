//! Buffers as arrays of typed elements: comparing them within a tolerance, and showing them.

use std::collections::HashSet;
use std::fmt;

use serde::Deserialize;
use wavefold_semantics::{Format, sign_extended};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ElementType {
    #[default]
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    Bf16,
    F32,
    F64,
}

impl ElementType {
    pub const fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::Bf16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    const fn format(self) -> Option<Format> {
        match self {
            Self::Bf16 => Some(Format::BF16),
            Self::F16 | Self::F32 | Self::F64 => Some(Format::of_width(self.bytes() as u32 * 8)),
            _ => None,
        }
    }

    /// A last element that is cut short is filled up with zeros.
    pub fn elements(self, bytes: &[u8]) -> impl ExactSizeIterator<Item = Element> {
        bytes.chunks(self.bytes()).map(move |chunk| Element { ty: self, bits: crate::little_endian(chunk) })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub ty: ElementType,
    pub bits: u64,
}

impl Element {
    /// Its place in the order of its type's values, so that neighbours differ by one.
    fn rank(self) -> i128 {
        use ElementType::{I8, I16, I32, I64};
        match self.ty.format() {
            Some(format) if self.bits & format.sign_bit() != 0 => -i128::from(self.bits ^ format.sign_bit()),
            _ if matches!(self.ty, I8 | I16 | I32 | I64) => sign_extended(self.bits, self.ty.bytes() as u32 * 8).into(),
            _ => self.bits.into(),
        }
    }

    fn value(self) -> f64 {
        self.ty.format().map_or(self.rank() as f64, |format| format.decode(self.bits))
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.ty.format() {
            Some(Format::F64) => write!(f, "{:?}", self.value()),
            Some(_) => write!(f, "{:?}", self.value() as f32),
            None => write!(f, "{}", self.rank()),
        }
    }
}

/// With no field set, only the same bits match, but that any NaN matches any other.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tolerance {
    pub ulp: Option<f64>,
    pub relative: Option<f64>,
    pub absolute: Option<f64>,
}

impl Tolerance {
    fn accepts(self, got: Element, expected: Element) -> bool {
        let (have, want) = (got.value(), expected.value());
        if have.is_nan() || want.is_nan() {
            return have.is_nan() && want.is_nan();
        }
        let places = got.rank().abs_diff(expected.rank());
        let margin = self.absolute.unwrap_or(0.0) + self.relative.unwrap_or(0.0) * want.abs();
        got.bits == expected.bits
            || self.ulp.is_some_and(|ulp| places as f64 <= ulp)
            || (self.relative.or(self.absolute).is_some() && want.is_finite() && (have - want).abs() <= margin)
    }
}

/// The first element of a buffer that is not as expected.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "argument {argument}, element {index}: got {got} ({:#x}), expected {expected} ({:#x}); {count} of {compared} elements differ",
    got.bits,
    expected.bits
)]
pub struct Mismatch {
    pub argument: usize,
    pub index: usize,
    pub got: Element,
    pub expected: Element,
    pub count: usize,
    pub compared: usize,
}

pub(crate) struct Comparison<'a> {
    pub argument: usize,
    pub ty: ElementType,
    pub tolerance: Tolerance,
    pub ignored: &'a HashSet<usize>,
}

impl Comparison<'_> {
    /// `expected` may be the shorter one.
    pub fn first_mismatch(&self, got: &[u8], expected: &[u8]) -> Option<Mismatch> {
        let pairs = self.ty.elements(&got[..expected.len()]).zip(self.ty.elements(expected));
        let compared = pairs.len();
        let mut wrong = pairs.enumerate().filter(|&(index, (got, expected))| {
            got != expected && !self.tolerance.accepts(got, expected) && !self.ignored.contains(&index)
        });
        let (index, (got, expected)) = wrong.next()?;
        Some(Mismatch { argument: self.argument, index, got, expected, count: 1 + wrong.count(), compared })
    }
}
