//! Constants: which ones an operand field can name, and what the hardware reads for them.

use crate::{Element, Kind, Operand, Select, Type};

/// The source code of the integer 0. The integers to 64 follow it, and then -1 to -16.
const ZERO: u32 = 128;
/// The source code of the first float in each of the lists below.
const FIRST_FLOAT: u32 = 240;

// 0.5, -0.5, 1, -1, 2, -2, 4, -4 and 1 / (2 pi).
const F16: [u64; 9] = [0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118];
const BF16: [u64; 9] = [0x3f00, 0xbf00, 0x3f80, 0xbf80, 0x4000, 0xc000, 0x4080, 0xc080, 0x3e22];
const F32: [u64; 9] =
    [0x3f000000, 0xbf000000, 0x3f800000, 0xbf800000, 0x40000000, 0xc0000000, 0x40800000, 0xc0800000, 0x3e22f983];
const F64: [u64; 9] = [
    0x3fe0 << 48,
    0xbfe0 << 48,
    0x3ff0 << 48,
    0xbff0 << 48,
    0x4000 << 48,
    0xc000 << 48,
    0x4010 << 48,
    0xc010 << 48,
    0x3fc45f306dc9c882,
];

impl Type {
    /// The type of a constant in an operand of this type that has this selection.
    #[inline]
    pub const fn of_constant(self, select: Select) -> Self {
        match (self, select) {
            (Self::Mixed, Select::Dword) | (Self::PackedF32 | Self::Tuple(Element::F32, _), _) => Self::F32,
            (Self::Mixed | Self::Tuple(Element::F16, _), _) => Self::F16,
            (Self::Tuple(Element::BF16, _), _) => Self::BF16,
            (Self::Tuple(Element::F64, _), _) => Self::F64,
            (Self::Tuple(Element::B32, _), _) => Self::B32,
            _ => self,
        }
    }

    /// What the inline floats are to it. 16-bit integer opcodes see the low half of an `f32`.
    #[inline]
    const fn inline_floats(self) -> &'static [u64; 9] {
        match self {
            Self::F16 | Self::PackedF16 => &F16,
            Self::BF16 | Self::PackedBF16 => &BF16,
            Self::B64 | Self::I64 | Self::F64 => &F64,
            _ => &F32,
        }
    }

    /// How many of the top bits of 64 a constant of this type lacks.
    #[inline]
    const fn spare_bits(self) -> u32 {
        48 * self.is_16_bit() as u32 + 32 * self.is_32_bit() as u32
    }

    /// Keeps as many bits of a constant as it has.
    #[inline]
    const fn truncate(self, bits: u64) -> u64 {
        bits & u64::MAX >> self.spare_bits()
    }

    /// The source code of the inline constant with these bits.
    #[inline]
    pub fn inline_code(self, bits: u64) -> Option<u32> {
        let bits = self.truncate(bits);
        let signed = (bits << self.spare_bits()) as i64 >> self.spare_bits();
        match signed {
            0..=64 => Some(ZERO + signed as u32),
            -16..0 => Some(ZERO + (64 - signed) as u32),
            _ => Some(FIRST_FLOAT + self.inline_floats().iter().position(|&float| float == bits)? as u32),
        }
    }

    /// The bits of the inline constant with this source code.
    fn inline_bits(self, code: u32) -> Option<u64> {
        match code.checked_sub(ZERO)? {
            number @ 0..=64 => Some(number.into()),
            number @ 65..=80 => Some((64 - i64::from(number)) as u64),
            _ => self.inline_floats().get(code.checked_sub(FIRST_FLOAT)? as usize).copied(),
        }
    }
}

impl Operand {
    /// The inline constant with this source code, as a `Const` or `ConstHigh` where one has its bits.
    pub fn inline(code: u32, ty: Type, select: Select) -> Option<Self> {
        let ty = ty.of_constant(select);
        let (bits, dwords) = (ty.truncate(ty.inline_bits(code)?), ty.dwords().max(1));
        let plain = [Self::new(Kind::Const, bits as u32, dwords), Self::new(Kind::ConstHigh, (bits >> 32) as u32, 2)];
        let same = plain.into_iter().find(|constant| constant.inline_code(ty) == Some(code));
        Some(same.unwrap_or(Self::new(Kind::Inline, code, dwords)))
    }

    /// The bits of a constant in a slot of type `ty`, before its view applies. A tuple repeats them in each element,
    /// and a packed `f32` pair has them as its low element.
    #[inline]
    pub fn constant_bits(self, ty: Type) -> Option<u64> {
        let ty = ty.of_constant(self.view.select);
        Some(ty.truncate(match (self.kind, ty) {
            (Kind::Const, _) | (Kind::Literal, Type::I64) => self.value as i32 as u64,
            (Kind::ConstHigh, _) | (Kind::Literal, Type::F64) => u64::from(self.value) << 32,
            (Kind::Literal, _) => self.value.into(),
            (Kind::Inline, _) => ty.inline_bits(self.value)?,
            _ => return None,
        }))
    }

    /// The source code of a constant that needs no literal in a slot of type `ty`.
    #[inline]
    pub fn inline_code(self, ty: Type) -> Option<u32> {
        match self.kind {
            // These mean the same to every type.
            Kind::Const if self.value <= 64 => Some(ZERO + self.value),
            Kind::Const | Kind::ConstHigh => ty.of_constant(self.view.select).inline_code(self.constant_bits(ty)?),
            Kind::Inline => Some(self.value),
            _ => None,
        }
    }

    /// Whether it is a constant that needs no literal in a slot of type `ty`; all targets agree on this. A packed
    /// constant is inline by all its bits, so to repeat an inline element, give it alone with `HIGH_FROM_LOW`.
    #[inline]
    pub fn is_inline(self, ty: Type) -> bool {
        self.inline_code(ty).is_some()
    }

    /// The trailing dword that gives this constant in a slot of type `ty`, if one does.
    #[inline]
    pub fn literal(self, ty: Type) -> Option<u32> {
        let ty = ty.of_constant(self.view.select);
        let is_exact = match (self.kind, ty) {
            (Kind::Literal, _) => return Some(self.value),
            (Kind::ConstHigh, _) => ty == Type::F64,
            (Kind::Const, Type::F64) => self.value == 0,
            // Opcodes differ in how they extend a literal, which only a negative one would show.
            (Kind::Const, Type::B64 | Type::I64 | Type::Mask) => self.value as i32 >= 0,
            (kind, _) => kind == Kind::Const,
        };
        is_exact.then_some(ty.truncate(self.value.into()) as u32)
    }
}
