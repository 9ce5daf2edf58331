//! Targets: a chip, its features, and the settings that `--mattr` changes.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use crate::op::{FORMS, spelling};
use crate::{Encoding, Feature, Flags, Form, Format, Inst, Isa, Kind, Op, Operand, Options, Traits, Type, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    Gfx8 = 8,
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

/// The state of `xnack` or `sramecc`. The numbers are those of the ELF header's flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    Unsupported,
    /// The code must work either way.
    Any,
    Off,
    On,
}

impl Setting {
    pub const fn may_be_on(self) -> bool {
        matches!(self, Self::Any | Self::On)
    }
}

/// A name, an instruction set, the number in the ELF header's flags, and a SIMD's vector registers in wave64.
struct Chip(&'static str, Isa, u8, u16);

static CHIPS: [Chip; 22] = [
    Chip("gfx803", Isa::Gfx803, 0x2a, 256),
    Chip("gfx900", Isa::Gfx900, 0x2c, 256),
    Chip("gfx902", Isa::Gfx900, 0x2d, 256),
    Chip("gfx909", Isa::Gfx900, 0x31, 256),
    Chip("gfx90c", Isa::Gfx900, 0x32, 256),
    Chip("gfx906", Isa::Gfx906, 0x2f, 256),
    Chip("gfx90a", Isa::Gfx90a, 0x3f, 512),
    Chip("gfx942", Isa::Gfx942, 0x4c, 512),
    Chip("gfx950", Isa::Gfx950, 0x4f, 512),
    Chip("gfx1030", Isa::Gfx1030, 0x36, 512),
    Chip("gfx1031", Isa::Gfx1030, 0x37, 512),
    Chip("gfx1032", Isa::Gfx1030, 0x38, 512),
    Chip("gfx1033", Isa::Gfx1030, 0x39, 512),
    Chip("gfx1034", Isa::Gfx1030, 0x3e, 512),
    Chip("gfx1035", Isa::Gfx1030, 0x3d, 512),
    Chip("gfx1036", Isa::Gfx1030, 0x45, 512),
    Chip("gfx1100", Isa::Gfx1100, 0x41, 768),
    Chip("gfx1101", Isa::Gfx1100, 0x46, 768),
    Chip("gfx1102", Isa::Gfx1100, 0x47, 512),
    Chip("gfx1103", Isa::Gfx1100, 0x44, 512),
    Chip("gfx1200", Isa::Gfx1201, 0x48, 768),
    Chip("gfx1201", Isa::Gfx1201, 0x4e, 768),
];

/// Why a name or a feature was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TargetError(String);

impl fmt::Display for TargetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for TargetError {}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Target {
    features: u64,
    chip: u8,
    isa: Isa,
    generation: Generation,
    wave_size: u8,
    xnack: Setting,
    sramecc: Setting,
}

impl Target {
    /// Every chip, with its default settings.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..CHIPS.len()).map(Self::from_chip)
    }

    /// The chip with this name, such as `gfx942`.
    pub fn from_name(name: &str) -> Option<Self> {
        CHIPS.iter().position(|chip| chip.0 == name).map(Self::from_chip)
    }

    /// The chip and settings that the flags of an ELF header name, from code object version 4 on.
    pub fn from_elf_flags(flags: u32) -> Option<Self> {
        let target = Self::from_chip(CHIPS.iter().position(|chip| chip.2 == flags as u8)?);
        let setting = |bits: u32| [Setting::Unsupported, Setting::Any, Setting::Off, Setting::On][bits as usize & 3];
        Some(Self { xnack: setting(flags >> 8), sramecc: setting(flags >> 10), ..target })
    }

    fn from_chip(chip: usize) -> Self {
        let isa = CHIPS[chip].1;
        let generation = match isa {
            Isa::Gfx803 => Generation::Gfx8,
            Isa::Gfx900 | Isa::Gfx906 | Isa::Gfx90a | Isa::Gfx942 | Isa::Gfx950 => Generation::Gfx9,
            Isa::Gfx1030 => Generation::Gfx10,
            Isa::Gfx1100 => Generation::Gfx11,
            Isa::Gfx1201 => Generation::Gfx12,
        };
        let features = Feature::defaults(isa);
        let has = |feature: Feature| features & feature.bit() != 0;
        let setting = |feature| if has(feature) { Setting::Any } else { Setting::Unsupported };
        let wave_size = if has(Feature::Wave32) { 32 } else { 64 };
        let (xnack, sramecc) = (setting(Feature::Xnack), setting(Feature::Sramecc));
        Self { features, chip: chip as u8, isa, generation, wave_size, xnack, sramecc }
    }

    /// Applies a list such as `+wavefrontsize64,-xnack,+cumode`.
    pub fn with_features(self, list: &str) -> Result<Self, TargetError> {
        list.split(',').map(str::trim).filter(|item| !item.is_empty()).try_fold(self, |target, item| {
            match item.strip_prefix('-') {
                Some(name) => target.with_feature(name, false),
                None => target.with_feature(item.trim_start_matches('+'), true),
            }
        })
    }

    /// Turns one feature on or off, by LLVM's name for it.
    pub fn with_feature(mut self, name: &str, on: bool) -> Result<Self, TargetError> {
        let chip = self.name();
        let lacks = |what: &str| Err(TargetError(format!("{chip} does not have {what}")));

        match name {
            "wavefrontsize32" | "wavefrontsize64" => {
                let is_wave32 = on == (name == "wavefrontsize32");
                if is_wave32 && !self.has(Feature::Wave32) {
                    return lacks("waves of 32 lanes");
                }
                self.wave_size = if is_wave32 { 32 } else { 64 };
            }
            "xnack" | "sramecc" => match if name == "xnack" { &mut self.xnack } else { &mut self.sramecc } {
                Setting::Unsupported if on => return lacks(name),
                Setting::Unsupported => {}
                setting => *setting = if on { Setting::On } else { Setting::Off },
            },
            "cumode" if self.generation >= Generation::Gfx10 => self = self.with(Feature::CuMode, on),
            "real-true16" if self.generation >= Generation::Gfx11 => self = self.with(Feature::HalfRegisterNames, on),
            "cumode" | "real-true16" => {}
            "cautious-hazards" => self = self.with(Feature::ManualsSuffice, !on),
            _ => {
                let known =
                    "wavefrontsize32, wavefrontsize64, xnack, sramecc, cumode, real-true16 and cautious-hazards";
                return Err(TargetError(format!("unknown target feature `{name}`; the features are {known}")));
            }
        }
        Ok(self)
    }

    /// Takes over the other's `xnack` and `sramecc` where its own are open. `None` if the two contradict each other.
    pub fn with_settings_of(self, other: &Self) -> Option<Self> {
        let merge = |ours, theirs| match (ours, theirs) {
            (Setting::Any, setting) | (setting, Setting::Any) => Some(setting),
            _ => (ours == theirs).then_some(ours),
        };
        Some(Self { xnack: merge(self.xnack, other.xnack)?, sramecc: merge(self.sramecc, other.sramecc)?, ..self })
    }

    pub fn with(self, feature: Feature, on: bool) -> Self {
        Self { features: if on { self.features | feature.bit() } else { self.features & !feature.bit() }, ..self }
    }

    pub fn name(&self) -> &'static str {
        CHIPS[usize::from(self.chip)].0
    }

    #[inline]
    pub const fn isa(&self) -> Isa {
        self.isa
    }

    #[inline]
    pub const fn generation(&self) -> Generation {
        self.generation
    }

    #[inline]
    pub const fn has(&self, feature: Feature) -> bool {
        self.features & feature.bit() != 0
    }

    #[inline]
    pub const fn wave_size(&self) -> u32 {
        self.wave_size as u32
    }

    /// The scalar registers that a lane mask takes.
    #[inline]
    pub const fn mask_dwords(&self) -> u8 {
        self.wave_size / 32
    }

    /// VCC, as wide as the wave.
    #[inline]
    pub const fn vcc(&self) -> Operand {
        Operand::sgpr(Operand::VCC_LO, self.mask_dwords())
    }

    /// EXEC, as wide as the wave.
    #[inline]
    pub const fn exec(&self) -> Operand {
        Operand::sgpr(Operand::EXEC_LO, self.mask_dwords())
    }

    pub const fn xnack(&self) -> Setting {
        self.xnack
    }

    pub const fn sramecc(&self) -> Setting {
        self.sramecc
    }

    /// The flags of the ELF header, from code object version 4 on.
    pub fn elf_flags(&self) -> u32 {
        u32::from(CHIPS[usize::from(self.chip)].2) | (self.xnack as u32) << 8 | (self.sramecc as u32) << 10
    }

    #[inline]
    pub fn form(&self, op: Op) -> Form {
        Form(FORMS[self.isa as usize][op as usize])
    }

    /// Whether the hardware has this opcode. It has no pseudo-instruction.
    #[inline]
    pub fn supports(&self, op: Op) -> bool {
        !self.form(op).is_absent()
    }

    /// Whether the opcode has this encoding, for some operands.
    #[inline]
    pub fn supports_encoding(&self, op: Op, encoding: Encoding) -> bool {
        let form = self.form(op);
        let format = form.format();
        let has_long = !form.has(Options::SHORT_ONLY) && (format.is_short_vector() || format == Format::Vintrp);
        let has_dpp = form.has(Options::DPP);
        let short_dpp = has_dpp && format.is_short_vector() && (format != Format::Vopc || self.has(Feature::LongDpp));
        match encoding {
            Encoding::Native => format != Format::Absent,
            Encoding::Long => has_long,
            Encoding::Sdwa => form.has(Options::SDWA) && format.is_short_vector() && self.has(Feature::Sdwa),
            Encoding::Dpp16 => short_dpp,
            Encoding::Dpp8 => short_dpp && self.has(Feature::Dpp8),
            Encoding::LongDpp16 | Encoding::LongDpp8 => {
                has_dpp && self.has(Feature::LongDpp) && (has_long || !format.is_short_vector())
            }
            Encoding::DualX | Encoding::DualY => {
                self.dual_opcode(op).is_some_and(|number| number < 16 || encoding == Encoding::DualY)
            }
        }
    }

    /// This target's mnemonic for an opcode, without the suffix of an encoding.
    pub fn mnemonic(&self, op: Op) -> &'static str {
        spelling(self.form(op).spelling())
    }

    /// How many different scalar registers and literals one vector instruction may read.
    #[inline]
    pub fn constant_bus_limit(&self, op: Op) -> u32 {
        let is_wide_shift = matches!(op, Op::v_lshlrev_b64 | Op::v_lshrrev_b64 | Op::v_ashrrev_i64);
        if self.generation >= Generation::Gfx10 && !is_wide_shift { 2 } else { 1 }
    }

    /// The values that the `imm` of a memory instruction can have. For paired LDS access, those of each offset.
    #[inline]
    pub fn offset_range(&self, op: Op) -> RangeInclusive<i32> {
        use Generation::*;
        let signed = |bits: u32| -(1 << (bits - 1))..=(1 << (bits - 1)) - 1;
        let unsigned = |bits: u32| 0..=(1 << bits) - 1;
        let info = op.info();
        let has_resource = matches!(info.srcs[0], Type::Tuple(..));
        match (info.unit, self.generation) {
            _ if op == Op::ds_nop
                || info.unit != Unit::Lds && info.srcs[0] == Type::None && info.srcs[2] == Type::None =>
            {
                0..=0
            }
            (Unit::Lds, _) => unsigned(if info.has(Traits::PAIRED) { 8 } else { 16 }),
            (Unit::ScalarMemory, Gfx12) if has_resource => unsigned(23),
            (Unit::ScalarMemory | Unit::Flat | Unit::Global | Unit::Scratch, Gfx12) => signed(24),
            (Unit::ScalarMemory, generation) if has_resource || generation == Gfx8 => unsigned(20),
            (Unit::ScalarMemory, _) => signed(21),
            (Unit::Buffer, Gfx12) => unsigned(23),
            (Unit::Buffer, _) | (Unit::Flat, Gfx9 | Gfx11) => unsigned(12),
            (Unit::Flat, Gfx10) => unsigned(11),
            (Unit::Global | Unit::Scratch, Gfx10) => signed(12),
            (Unit::Global | Unit::Scratch, _) => signed(13),
            _ => 0..=0,
        }
    }

    #[inline]
    pub fn reads_m0(&self, inst: &Inst) -> bool {
        let info = inst.op.info();
        let is_lds_access = info.unit == Unit::Lds && info.has(Traits::LOADS | Traits::STORES);
        info.has(Traits::READS_M0)
            || inst.flags.intersects(Flags::LDS | Flags::GDS)
            || is_lds_access && self.has(Feature::LdsLimitInM0)
    }

    /// Whether a vector ALU opcode with a 16-bit result clears the other half of the register, or else keeps it.
    #[inline]
    pub fn zeroes_high_half(&self, op: Op) -> bool {
        self.generation <= Generation::Gfx9 && !self.form(op).has(Options::OP_SEL)
    }

    /// Whether a `d16` load keeps the other half of its register. With SRAM ECC on, it clears that half.
    pub const fn d16_loads_preserve(&self) -> bool {
        !self.sramecc.may_be_on()
    }

    /// The numbered scalar registers, `s0` and up.
    #[inline]
    pub fn scalar_registers(&self) -> u32 {
        if self.generation >= Generation::Gfx10 { 106 } else { 102 }
    }

    /// The vector registers that a wave can have, accumulation registers included. Each bank has at most 256.
    pub const fn vector_registers(&self) -> u32 {
        if self.has(Feature::Accumulators) { 512 } else { 256 }
    }

    /// The vector registers that the waves of one SIMD share.
    pub fn vector_file_size(&self) -> u32 {
        u32::from(CHIPS[usize::from(self.chip)].3) * 64 / self.wave_size()
    }

    /// The step in which the hardware hands out vector registers.
    pub fn vector_granule(&self) -> u32 {
        self.vector_file_size() / 64
    }

    /// The step in which a kernel descriptor counts vector registers.
    pub const fn vector_encoding_granule(&self) -> u32 {
        if self.has(Feature::Accumulators) || self.wave_size == 32 { 8 } else { 4 }
    }

    /// What the number of a tuple's first register must be a multiple of.
    #[inline]
    pub const fn tuple_alignment(&self, kind: Kind, dwords: u8) -> u32 {
        match (kind, dwords) {
            (_, 0 | 1) => 1,
            (Kind::Sgpr | Kind::VirtualScalar, 2) => 2,
            (Kind::Sgpr | Kind::VirtualScalar, _) => 4,
            _ => 1 + self.has(Feature::AlignedVectorTuples) as u32,
        }
    }

    /// The most waves that one SIMD holds.
    pub fn max_waves(&self) -> u32 {
        match self.generation {
            _ if self.has(Feature::Accumulators) => 8,
            Generation::Gfx8 | Generation::Gfx9 => 10,
            _ => 16,
        }
    }

    /// The waves that fit in one SIMD. `scalar_registers` includes VCC and the other reserved ones.
    pub fn occupancy(&self, vector_registers: u32, scalar_registers: u32) -> u32 {
        let by_vector = self.vector_file_size() / vector_registers.max(1).next_multiple_of(self.vector_granule());
        let by_scalar = if self.generation >= Generation::Gfx10 { u32::MAX } else { 800 / scalar_registers.max(1) };
        by_vector.min(by_scalar).clamp(1, self.max_waves())
    }

    /// The most vector registers that a wave can use if `waves` are to fit in one SIMD.
    pub fn vector_register_budget(&self, waves: u32) -> u32 {
        let granule = self.vector_granule();
        (self.vector_file_size() / waves.max(1) / granule * granule).min(self.vector_registers())
    }

    /// The bytes of LDS that one workgroup can have.
    pub const fn lds_bytes(&self) -> u32 {
        if self.has(Feature::LargeLds) { 160 << 10 } else { 64 << 10 }
    }
}

/// Reads a target ID.
impl FromStr for Target {
    type Err = TargetError;

    fn from_str(id: &str) -> Result<Self, TargetError> {
        let mut parts = id.split(':');
        let name = parts.next().unwrap_or_default();
        let target = Self::from_name(name).ok_or_else(|| {
            let known = CHIPS.each_ref().map(|chip| chip.0).join(", ");
            TargetError(format!("unknown target `{name}`; the targets are {known}"))
        })?;
        parts.try_fold(target, |target, part| match (part.strip_suffix('+'), part.strip_suffix('-')) {
            (Some(name), _) => target.with_feature(name, true),
            (_, Some(name)) => target.with_feature(name, false),
            _ => Err(TargetError(format!("`{part}` must end in `+` or `-`, as in `gfx942:xnack-`"))),
        })
    }
}

/// The target ID, such as `gfx942:sramecc+:xnack-`.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        [("sramecc", self.sramecc), ("xnack", self.xnack)].into_iter().try_for_each(|(name, setting)| match setting {
            Setting::On => write!(f, ":{name}+"),
            Setting::Off => write!(f, ":{name}-"),
            Setting::Any | Setting::Unsupported => Ok(()),
        })
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} wave{}", self.wave_size)
    }
}
