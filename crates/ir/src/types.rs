//! Value types, small enough to copy and compare as one word.

/// LLVM's address-space numbers for AMD GPUs.
pub mod space {
    pub const FLAT: u16 = 0;
    pub const GLOBAL: u16 = 1;
    pub const LOCAL: u16 = 3;
    pub const CONSTANT: u16 = 4;
    pub const PRIVATE: u16 = 5;
    pub const CONSTANT_32: u16 = 6;
    /// A buffer resource above a 32-bit offset.
    pub const BUFFER: u16 = 7;
    pub const BUFFER_RESOURCE: u16 = 8;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Void,
    Int,
    Half,
    BFloat,
    Float,
    Double,
    Pointer,
    Aggregate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
// As one aligned word, it is moved and compared at once.
#[repr(C, align(4))]
pub struct Type {
    pub kind: Kind,
    /// Vector length less one, so 0 for a scalar: `<1 x T>` is `T`.
    pub extra_lanes: u8,
    /// The width of an `Int`, the address space of a `Pointer`, or an index into `Module::aggregates`.
    pub detail: u16,
}

impl Type {
    pub const VOID: Self = Self::scalar(Kind::Void, 0);
    pub const I1: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I16: Self = Self::int(16);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const HALF: Self = Self::scalar(Kind::Half, 0);
    pub const BFLOAT: Self = Self::scalar(Kind::BFloat, 0);
    pub const FLOAT: Self = Self::scalar(Kind::Float, 0);
    pub const DOUBLE: Self = Self::scalar(Kind::Double, 0);
    pub const MAX_LANES: u32 = 256;

    pub const fn scalar(kind: Kind, detail: u16) -> Self {
        Self { kind, extra_lanes: 0, detail }
    }

    pub const fn int(bits: u16) -> Self {
        Self::scalar(Kind::Int, bits)
    }

    pub const fn pointer(space: u16) -> Self {
        Self::scalar(Kind::Pointer, space)
    }

    pub const fn with_lanes(self, lanes: u32) -> Self {
        Self { extra_lanes: (lanes - 1) as u8, ..self }
    }

    pub const fn lanes(self) -> u32 {
        self.extra_lanes as u32 + 1
    }

    pub const fn is_vector(self) -> bool {
        self.extra_lanes != 0
    }

    pub const fn element(self) -> Self {
        self.with_lanes(1)
    }

    pub const fn is_float(self) -> bool {
        matches!(self.kind, Kind::Half | Kind::BFloat | Kind::Float | Kind::Double)
    }

    /// The bits of 1.0, for a float type.
    pub const fn float_one(self) -> u64 {
        match self.kind {
            Kind::Half => 0x3c00,
            Kind::BFloat => 0x3f80,
            Kind::Float => 1f32.to_bits() as u64,
            _ => 1f64.to_bits(),
        }
    }

    /// The width of one element; 0 for void and aggregates.
    pub const fn element_bits(self) -> u32 {
        match self.kind {
            Kind::Void | Kind::Aggregate => 0,
            Kind::Int => self.detail as u32,
            Kind::Half | Kind::BFloat => 16,
            Kind::Float => 32,
            Kind::Double => 64,
            Kind::Pointer => match self.detail {
                space::LOCAL | space::PRIVATE | space::CONSTANT_32 => 32,
                space::BUFFER => 160,
                space::BUFFER_RESOURCE => 128,
                _ => 64,
            },
        }
    }

    /// The width of the part of a pointer that arithmetic changes.
    pub const fn index_bits(self) -> u32 {
        if self.detail == space::BUFFER { 32 } else { self.element_bits() }
    }

    pub const fn bits(self) -> u32 {
        self.element_bits() * self.lanes()
    }

    /// The bytes that a load or store of a scalar or vector touches.
    pub const fn stored_bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }
}

/// A struct or array used as a value, with all nesting flattened.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Aggregate {
    /// Each scalar or vector, with its byte offset in memory.
    pub leaves: Vec<(Type, u32)>,
    pub size: u32,
    pub align: u32,
}
