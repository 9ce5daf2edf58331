//! Opcodes, each a meaning that all targets share, and what is known about them.

use std::fmt;

use crate::{Slot, Traits, Unit};

include!(concat!(env!("OUT_DIR"), "/tables.rs"));

/// The elements of a tuple, which decide what a constant in its place means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    B32,
    F32,
    F64,
    F16,
    BF16,
}

/// What a slot of an instruction holds. `B` is any integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
// With a tag of its own, a test for a type is one comparison.
#[repr(u8)]
pub enum Type {
    None,
    /// Memory data of one byte, which a load zero-extends.
    U8,
    /// Memory data that a load sign-extends.
    I8,
    /// Memory data that a load sign-extends.
    I16,
    B16,
    F16,
    BF16,
    B32,
    F32,
    /// A literal is zero-extended.
    B64,
    /// A literal is sign-extended.
    I64,
    /// A literal is the high half.
    F64,
    PackedB16,
    PackedF16,
    PackedBF16,
    PackedF32,
    /// An `f32`, or an `f16` if the view selects a word.
    Mixed,
    /// One bit for each lane of the wave, in scalar registers.
    Mask,
    /// So many dwords. WMMA operands have their gfx12 wave32 size here: see `Target::dwords`.
    Tuple(Element, u8),
    /// Its size depends on the rest of the instruction.
    Any,
}

impl Type {
    /// Its size in memory. A mask and `Any` have none.
    #[inline]
    pub const fn bytes(self) -> u32 {
        match self {
            Self::None | Self::Mask | Self::Any => 0,
            Self::U8 | Self::I8 => 1,
            Self::I16 | Self::B16 | Self::F16 | Self::BF16 => 2,
            Self::B32 | Self::F32 | Self::PackedB16 | Self::PackedF16 | Self::PackedBF16 | Self::Mixed => 4,
            Self::B64 | Self::I64 | Self::F64 | Self::PackedF32 => 8,
            Self::Tuple(_, dwords) => 4 * dwords as u32,
        }
    }

    /// The registers that it takes. A mask takes `Target::mask_dwords`.
    #[inline]
    pub const fn dwords(self) -> u8 {
        match self {
            Self::Tuple(_, dwords) => dwords,
            _ => !matches!(self, Self::None | Self::Mask | Self::Any) as u8 + self.is_64_bit() as u8,
        }
    }

    #[inline]
    pub const fn is_16_bit(self) -> bool {
        matches!(self, Self::I16 | Self::B16 | Self::F16 | Self::BF16)
    }

    #[inline]
    pub(crate) const fn is_32_bit(self) -> bool {
        matches!(self, Self::B32 | Self::F32 | Self::PackedB16 | Self::PackedF16 | Self::PackedBF16 | Self::Mixed)
    }

    #[inline]
    const fn is_64_bit(self) -> bool {
        matches!(self, Self::B64 | Self::I64 | Self::F64 | Self::PackedF32)
    }

    #[inline]
    pub const fn is_packed(self) -> bool {
        matches!(self, Self::PackedB16 | Self::PackedF16 | Self::PackedBF16 | Self::PackedF32)
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        use Type::*;
        matches!(self, F16 | BF16 | F32 | F64 | PackedF16 | PackedBF16 | PackedF32 | Mixed)
    }
}

/// What an opcode limits a slot to, beyond the rules of its encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Any,
    Vector,
    Accumulator,
    /// A scalar register or a constant.
    Scalar,
    ScalarRegister,
    /// A constant that is always the trailing dword.
    Literal,
    /// The register of the result, which assembly text does not repeat.
    Tied,
}

/// What `Inst::imm` holds, where it is not a memory offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Immediate {
    None,
    /// 16 bits, sign-extended.
    Signed,
    /// 16 bits, zero-extended.
    Unsigned,
    /// As `Unsigned`, and printed in decimal when small.
    Number,
    /// As `Unsigned`, and left out when zero.
    Optional,
    /// The signed distance in dwords from the next instruction.
    Label,
    Hwreg,
    Waitcnt,
    Message,
    Dependencies,
    Delay,
    GprIndex,
    Version,
    TruthTable,
    /// `attribute << 2 | channel`.
    Attribute,
    /// `imm` is the offset, and `control` holds the kind of access.
    Probe,
    /// `imm` is the offset, and `control` holds the length.
    Prefetch,
}

#[derive(Debug)]
pub struct Info {
    pub unit: Unit,
    pub traits: Traits,
    pub defs: [Type; 2],
    pub srcs: [Type; 4],
    pub def_class: Class,
    pub src_classes: [Class; 4],
    pub immediate: Immediate,
    /// What each lane loads or stores in one access.
    pub data: Type,
    commuted: Option<Op>,
    inverse: Option<Op>,
    spelling: u16,
}

impl Info {
    #[inline]
    pub const fn ty(&self, slot: Slot) -> Type {
        if slot.is_def() { self.defs[slot as usize] } else { self.srcs[slot as usize - 2] }
    }

    #[inline]
    pub const fn class(&self, slot: Slot) -> Class {
        if slot.is_def() { self.def_class } else { self.src_classes[slot as usize - 2] }
    }

    /// Whether it has any of `traits`.
    #[inline]
    pub const fn has(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }
}

impl Op {
    /// Every opcode, in the order of their numbers.
    pub fn all() -> &'static [Self] {
        &OPS
    }

    #[inline]
    pub fn info(self) -> &'static Info {
        &INFO[self as usize]
    }

    #[inline]
    pub fn unit(self) -> Unit {
        self.info().unit
    }

    /// Whether it has any of `traits`.
    #[inline]
    pub fn has(self, traits: Traits) -> bool {
        self.info().has(traits)
    }

    /// The name of the variant. `Target::mnemonic` gives a target's spelling.
    pub fn name(self) -> &'static str {
        spelling(self.info().spelling.into())
    }

    /// The variant with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::spelled(name).find(|op| op.name() == name)
    }

    /// The opcodes that have `mnemonic` as their name, or as their mnemonic on some target.
    pub fn spelled(mnemonic: &str) -> impl Iterator<Item = Self> {
        let first = SPELLINGS.partition_point(|&entry| text_of(entry) < mnemonic);
        SPELLINGS[first..]
            .iter()
            .take_while(move |&&entry| text_of(entry) == mnemonic)
            .map(|entry| OPS[entry.2 as usize])
    }

    /// The opcode that gives the same result with `srcs[0]` and `srcs[1]` exchanged. A target may lack it.
    #[inline]
    pub fn commuted(self) -> Option<Self> {
        self.info().commuted
    }

    /// The comparison that is true exactly when this one is false, NaNs included.
    #[inline]
    pub fn inverse(self) -> Option<Self> {
        self.info().inverse
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

fn text_of((start, length, _): (u16, u8, u16)) -> &'static str {
    &SPELLING_TEXT[start.into()..][..length.into()]
}

pub(crate) fn spelling(number: usize) -> &'static str {
    text_of(SPELLINGS[number])
}
