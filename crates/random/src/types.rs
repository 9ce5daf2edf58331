//! The types of a program's values.

use std::fmt;

use wavefold_semantics::Format;

/// One element of a value, zero-extended.
pub(crate) type Bits = u128;

/// The most elements in a vector, and the most bits.
pub(crate) const MAX_COUNT: usize = 32;
pub(crate) const MAX_WIDTH: u32 = 512;

pub(crate) const fn low_bits(width: u32) -> Bits {
    Bits::MAX >> (Bits::BITS - width)
}

pub(crate) const fn signed(bits: Bits, width: u32) -> i128 {
    (bits << (Bits::BITS - width)) as i128 >> (Bits::BITS - width)
}

/// How a pointer reaches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    Flat,
    Global,
    Lds,
    Constant,
    Private,
    /// An offset for the buffer intrinsics. Loads past the end give zero.
    InputBuffer,
    OutputBuffer,
}

impl Route {
    pub const fn is_buffer(self) -> bool {
        matches!(self, Self::InputBuffer | Self::OutputBuffer)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Int,
    Float,
    BFloat,
    Pointer(Route),
}

/// A number, a vector of numbers or a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub kind: Kind,
    /// Of one element.
    pub bits: u32,
    pub count: u32,
}

impl Type {
    pub const BOOL: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I16: Self = Self::int(16);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const F16: Self = Self::float(16);
    pub const BF16: Self = Self { kind: Kind::BFloat, ..Self::F16 };
    pub const F32: Self = Self::float(32);
    pub const F64: Self = Self::float(64);
    pub const FLOATS: [Self; 4] = [Self::F16, Self::BF16, Self::F32, Self::F64];

    pub const fn int(bits: u32) -> Self {
        Self { kind: Kind::Int, bits, count: 1 }
    }

    pub const fn float(bits: u32) -> Self {
        Self { kind: Kind::Float, bits, count: 1 }
    }

    pub const fn pointer(route: Route) -> Self {
        let is_wide = matches!(route, Route::Flat | Route::Global | Route::Constant);
        Self { kind: Kind::Pointer(route), bits: if is_wide { 64 } else { 32 }, count: 1 }
    }

    pub const fn times(self, count: u32) -> Self {
        Self { count, ..self }
    }

    pub const fn element(self) -> Self {
        self.times(1)
    }

    pub const fn as_int(self) -> Self {
        Self { kind: Kind::Int, ..self }
    }

    pub const fn as_bool(self) -> Self {
        Self::BOOL.times(self.count)
    }

    pub const fn is_float(self) -> bool {
        matches!(self.kind, Kind::Float | Kind::BFloat)
    }

    pub const fn route(self) -> Option<Route> {
        if let Kind::Pointer(route) = self.kind { Some(route) } else { None }
    }

    pub const fn format(self) -> Format {
        if let Kind::BFloat = self.kind { Format::BF16 } else { Format::of_width(self.bits) }
    }

    pub const fn width(self) -> u32 {
        self.bits * self.count
    }

    pub const fn bytes(self) -> usize {
        self.width().div_ceil(8) as usize
    }

    /// The bits of a float that hold its exponent.
    pub const fn exponent_mask(self) -> Bits {
        low_bits(self.bits - 1) & !low_bits(self.format().fraction_bits())
    }

    pub fn decode(self, bits: Bits) -> f64 {
        self.format().decode(bits as u64)
    }

    pub fn encode(self, value: f64) -> Bits {
        self.format().encode(value).into()
    }

    pub fn is_signalling(self, bits: Bits) -> bool {
        self.decode(bits).is_nan() && bits >> (self.format().fraction_bits() - 1) & 1 == 0
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.count > 1 {
            return write!(f, "<{} x {}>", self.count, self.element());
        }
        f.write_str(match (self.kind, self.bits) {
            (Kind::Int, 32) | (Kind::Pointer(Route::InputBuffer | Route::OutputBuffer), _) => "i32",
            (Kind::Int, bits) => return write!(f, "i{bits}"),
            (Kind::BFloat, _) => "bfloat",
            (Kind::Float, 16) => "half",
            (Kind::Float, 32) => "float",
            (Kind::Float, _) => "double",
            (Kind::Pointer(Route::Flat), _) => "ptr",
            (Kind::Pointer(Route::Global), _) => "ptr addrspace(1)",
            (Kind::Pointer(Route::Lds), _) => "ptr addrspace(3)",
            (Kind::Pointer(Route::Constant), _) => "ptr addrspace(4)",
            (Kind::Pointer(Route::Private), _) => "ptr addrspace(5)",
        })
    }
}
