//! How one instruction set encodes one opcode. The build script shares this file.

/// The instruction sets, which are the columns of the opcode tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Isa {
    Gfx803,
    Gfx900,
    Gfx906,
    Gfx90a,
    Gfx942,
    Gfx950,
    Gfx1030,
    Gfx1100,
    Gfx1201,
}

impl Isa {
    pub const ALL: [Self; 9] = {
        use Isa::*;
        [Gfx803, Gfx900, Gfx906, Gfx90a, Gfx942, Gfx950, Gfx1030, Gfx1100, Gfx1201]
    };

    pub const fn name(self) -> &'static str {
        ["gfx803", "gfx900", "gfx906", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"][self as usize]
    }
}

/// The microcode formats, by the names in AMD's manuals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// The target has no encoding for the opcode.
    Absent,
    Sop1,
    Sop2,
    Sopk,
    Sopc,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Vintrp,
    Vinterp,
    Ldsdir,
    Ds,
    Flat,
    Global,
    Scratch,
    Mubuf,
    Mtbuf,
    Image,
    Exp,
}

impl Format {
    pub const ALL: [Self; 23] = {
        use Format::*;
        [
            Absent, Sop1, Sop2, Sopk, Sopc, Sopp, Smem, Vop1, Vop2, Vopc, Vop3, Vop3p, Vintrp, Vinterp, Ldsdir, Ds,
            Flat, Global, Scratch, Mubuf, Mtbuf, Image, Exp,
        ]
    };

    /// Whether it is one of the 32-bit vector ALU formats.
    pub const fn is_short_vector(self) -> bool {
        matches!(self, Self::Vop1 | Self::Vop2 | Self::Vopc)
    }
}

bitflags::bitflags! {
    /// What an opcode takes on one target. `CLAMP`, `OMOD` and `OP_SEL` describe its VOP3 or VOP3P form.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Options: u16 {
        /// A 32-bit opcode with no VOP3 form.
        const SHORT_ONLY = 1;
        const SDWA = 1 << 1;
        const DPP = 1 << 2;
        const CLAMP = 1 << 3;
        const OMOD = 1 << 4;
        const OP_SEL = 1 << 5;
        /// Its integer sources take `neg` and `abs`, as float sources do.
        const FLOAT_MODIFIERS = 1 << 6;
        /// Its integer sources take `sext` in VOP3 form.
        const SEXT = 1 << 7;
        /// Not even its float sources take `neg` and `abs`.
        const NO_MODIFIERS = 1 << 8;
        const GDS_ONLY = 1 << 9;
        const NO_GDS = 1 << 10;
        /// A load that can write to LDS.
        const TO_LDS = 1 << 11;
    }
}

/// One cell of the opcode tables: a format, an opcode number, options and a mnemonic, 16 bits each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form(pub(crate) u64);

impl Form {
    #[inline]
    pub const fn format(self) -> Format {
        Format::ALL[self.0 as u8 as usize]
    }

    #[inline]
    pub(crate) const fn is_absent(self) -> bool {
        self.0 as u8 == Format::Absent as u8
    }

    #[inline]
    pub const fn opcode(self) -> u32 {
        (self.0 >> 16) as u16 as u32
    }

    #[inline]
    pub const fn options(self) -> Options {
        Options::from_bits_retain((self.0 >> 32) as u16)
    }

    #[inline]
    pub const fn has(self, options: Options) -> bool {
        self.options().contains(options)
    }

    /// The number of its mnemonic among all spellings.
    pub(crate) const fn spelling(self) -> usize {
        (self.0 >> 48) as usize
    }
}
