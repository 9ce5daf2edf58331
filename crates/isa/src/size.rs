//! How many registers each operand of an instruction takes.

use crate::{Feature, Flags, Generation, Inst, Kind, Operand, Select, Slot, Target, Traits, Type, Unit, control};

impl Target {
    /// The registers that belong in a slot, given the rest of the instruction.
    #[inline]
    pub fn dwords(&self, inst: &Inst, slot: Slot) -> u8 {
        let info = inst.op.info();
        match (info.ty(slot), info.unit) {
            (Type::Mask, _) => self.mask_dwords(),
            (ty, Unit::Scalar | Unit::Vector | Unit::Transcendental | Unit::Lds | Unit::ScalarMemory) => ty.dwords(),
            (ty, _) => self.varying_dwords(inst, slot, ty),
        }
    }

    fn varying_dwords(&self, inst: &Inst, slot: Slot, ty: Type) -> u8 {
        let info = inst.op.info();
        let flag = |flag| u8::from(inst.flags.contains(flag));
        let wave_share = |dwords: u8| if self.wave_size() == 64 { dwords.div_ceil(2) } else { dwords };
        match (info.unit, slot) {
            _ if ty == Type::None => 0,
            (Unit::Image, _) => self.image_dwords(inst, slot),
            (Unit::Global, Slot::Src0) => 1 + u8::from(inst.srcs[2].is_none()),
            (Unit::Global, Slot::Def0) if info.has(Traits::WAVE_SIZED) => wave_share(ty.dwords()),
            (Unit::Buffer, Slot::Src0) => flag(Flags::OFFEN) + flag(Flags::IDXEN),
            (Unit::Buffer, Slot::Def0 | Slot::Src1) => {
                let is_unpacked = info.has(Traits::HALF_COMPONENTS) && self.has(Feature::UnpackedD16);
                let components = || inst.op.name().rsplit('_').next().map_or(1, str::len) as u8;
                flag(Flags::TFE) + if is_unpacked { components() } else { ty.dwords() }
            }
            (Unit::Matrix, Slot::Src3) if info.has(Traits::SCALED) => inst.srcs[3].dwords.clamp(1, 2),
            (Unit::Matrix, Slot::Src0 | Slot::Src1) if info.has(Traits::FORMATTED) => {
                match if slot == Slot::Src0 { control::CBSZ } else { control::BLGP }.get(inst.control) {
                    2 | 3 => 6,
                    4 => 4,
                    _ => 8,
                }
            }
            (Unit::Matrix, _) if info.has(Traits::WAVE_SIZED) => match (self.generation(), slot) {
                // gfx11 repeats the inputs in each half of a wave, and gives each 16-bit sum a whole register.
                (Generation::Gfx11, Slot::Src0 | Slot::Src1) => 2 * ty.dwords(),
                (Generation::Gfx11, _) => wave_share(8),
                _ => wave_share(ty.dwords()),
            },
            _ => ty.dwords(),
        }
    }
}

impl Inst {
    /// The two scales of a `SCALED` matrix instruction, each with the byte that is used. `srcs[3]` is either both, as a
    /// tuple, or the first, and then `imm` is the source code of the second.
    pub fn scales(&self) -> [Operand; 2] {
        let mut scales = match self.srcs[3] {
            both if both.dwords == 2 && both.is_vector() => [both.part(0, 1), both.part(1, 1)],
            first => [first, Operand::from_source_code(self.imm as u32)],
        };
        let (low, high) = (control::SCALE_BYTE_LOW.get(self.control), control::SCALE_BYTE_HIGH.get(self.control));
        for (index, scale) in scales.iter_mut().enumerate() {
            scale.view.select = Select::BYTES[(low >> index & 1 | (high >> index & 1) << 1) as usize];
        }
        scales
    }
}

impl Operand {
    /// The register or inline constant that a 9-bit source code names, as one dword.
    pub fn from_source_code(code: u32) -> Self {
        match code {
            256.. => Self::vgpr(code - 256, 1),
            128..=208 | 240..=248 => Self::new(Kind::Inline, code, 1),
            _ => Self::sgpr(code, 1),
        }
    }
}

impl Select {
    pub const BYTES: [Self; 4] = [Self::Byte0, Self::Byte1, Self::Byte2, Self::Byte3];
    /// In the order of their SDWA codes.
    pub const SDWA: [Self; 7] =
        [Self::Byte0, Self::Byte1, Self::Byte2, Self::Byte3, Self::Word0, Self::Word1, Self::Dword];

    /// The number of the byte that it selects.
    pub const fn byte(self) -> Option<u32> {
        if self.sdwa_code() < 4 { Some(self.sdwa_code()) } else { None }
    }

    pub const fn sdwa_code(self) -> u32 {
        (self as u32 + 6) % 7
    }
}
