//! References to symbols, and how each kind is filled in.

/// The values are ELF's `R_AMDGPU_*` numbers. A *relative* one is the distance from the place that is filled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    Absolute32Low = 1,
    Absolute32High = 2,
    Absolute64 = 3,
    Relative32 = 4,
    Relative64 = 5,
    Absolute32 = 6,
    /// Relative, to a slot that holds the symbol's address.
    Slot32 = 7,
    Slot32Low = 8,
    Slot32High = 9,
    Relative32Low = 10,
    Relative32High = 11,
    /// The 16-bit field of a branch.
    Branch = 14,
}

/// `R_AMDGPU_RELATIVE64`: the address at which the object is loaded, plus the addend.
pub(crate) const LOAD_ADDRESS: u32 = 13;

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    /// The place to fill in, within its section.
    pub offset: u64,
    pub kind: RelocationKind,
    /// An index into `Object::symbols`.
    pub symbol: u32,
    pub addend: i64,
}

impl RelocationKind {
    pub(crate) fn from_number(number: u32) -> Option<Self> {
        use RelocationKind::*;
        let absolute = [Absolute32Low, Absolute32High, Absolute64, Absolute32];
        let relative = [Relative32, Relative64, Relative32Low, Relative32High, Slot32, Slot32Low, Slot32High, Branch];
        absolute.into_iter().chain(relative).find(|&kind| kind as u32 == number)
    }

    pub(crate) fn is_absolute(self) -> bool {
        matches!(self, Self::Absolute32Low | Self::Absolute32High | Self::Absolute64 | Self::Absolute32)
    }

    pub fn uses_slot(self) -> bool {
        matches!(self, Self::Slot32 | Self::Slot32Low | Self::Slot32High)
    }

    /// Writes an address, or for a relative kind a distance, at the start of `place`. `None` if it does not fit.
    pub(crate) fn fill(self, place: &mut [u8], value: i64) -> Option<()> {
        let (field, bytes) = match self {
            Self::Absolute64 | Self::Relative64 => (value, 8),
            Self::Absolute32Low | Self::Relative32Low | Self::Slot32Low => (value, 4),
            Self::Absolute32High | Self::Relative32High | Self::Slot32High => (value >> 32, 4),
            Self::Absolute32 => (u32::try_from(value).ok()?.into(), 4),
            Self::Relative32 | Self::Slot32 => (i32::try_from(value).ok()?.into(), 4),
            Self::Branch => (i16::try_from(value / 4 - 1).ok()?.into(), 2),
        };
        place.get_mut(..bytes)?.copy_from_slice(&field.to_le_bytes()[..bytes]);
        Some(())
    }
}
