//! What one program favours. It takes only a few families of operations, so that they meet each other often.

use fastrand::Rng;
use wavefold_isa::Target;

use super::lanes::{Multiplier, multipliers};
use crate::types::{Kind, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Theme {
    Arithmetic,
    Bytes,
    Logic,
    Shifts,
    Extremes,
    Bits,
    Division,
    WideIntegers,
    Floats,
    Vectors,
    WideVectors,
    Memory,
    Lanes,
    Matrices,
    Calls,
    /// These two decide where variables are kept.
    Slots,
    Structs,
}

const WEIGHTS: [(Theme, usize); 17] = [
    (Theme::Arithmetic, 4),
    (Theme::Bytes, 6),
    (Theme::Logic, 4),
    (Theme::Shifts, 4),
    (Theme::Extremes, 2),
    (Theme::Bits, 2),
    (Theme::Division, 2),
    (Theme::WideIntegers, 1),
    (Theme::Floats, 6),
    (Theme::Vectors, 4),
    (Theme::WideVectors, 1),
    (Theme::Memory, 7),
    (Theme::Lanes, 4),
    (Theme::Matrices, 1),
    (Theme::Calls, 2),
    (Theme::Slots, 1),
    (Theme::Structs, 1),
];

pub(super) const INTEGERS: [Type; 6] = [Type::I8, Type::I16, Type::I32, Type::I32, Type::I32, Type::I64];
const FLOATS: [Type; 8] = [Type::F16, Type::F16, Type::F16, Type::BF16, Type::F32, Type::F32, Type::F32, Type::F64];
const VECTORS: [Type; 10] = [
    Type::I8.times(2),
    Type::I8.times(3),
    Type::I8.times(4),
    Type::I16.times(2),
    Type::I16.times(3),
    Type::I16.times(4),
    Type::I32.times(2),
    Type::F16.times(2),
    Type::BF16.times(2),
    Type::F32.times(2),
];
const WIDE_VECTORS: [Type; 14] = [
    Type::I8.times(8),
    Type::I8.times(16),
    Type::I16.times(8),
    Type::I32.times(3),
    Type::I32.times(4),
    Type::I32.times(5),
    Type::I32.times(16),
    Type::I64.times(2),
    Type::F16.times(3),
    Type::F16.times(8),
    Type::BF16.times(4),
    Type::F32.times(4),
    Type::F32.times(8),
    Type::F64.times(2),
];

pub(super) struct Style {
    /// Each as often as it counts, as are the types of variables.
    pub themes: Vec<Theme>,
    pub types: Vec<Type>,
    /// The floats that numbers are converted to and from.
    pub floats: Vec<Type>,
    /// Whether the floats that it loads are small multiples of a quarter, for which fast-math flags tend to hold.
    pub is_tame: bool,
    pub returns_early: bool,
    pub multiplier: Option<Multiplier>,
    /// Whether it has more live values than registers.
    is_crowded: bool,
    /// The most that the kernel may use.
    pub vector_registers: usize,
}

impl Style {
    pub fn choose(rng: &mut Rng, target: &Target) -> Self {
        let multiplier = rng.choice(multipliers(target));
        let is_possible = |&&(theme, _): &&(Theme, usize)| theme != Theme::Matrices || multiplier.is_some();
        let all: Vec<_> = WEIGHTS.iter().filter(is_possible).flat_map(|&(theme, weight)| vec![theme; weight]).collect();
        let themes: Vec<_> =
            (0..rng.u8(2..7)).map(|_| all[rng.usize(..all.len())]).chain([Theme::Arithmetic]).collect();
        let multiplier = multiplier.filter(|_| themes.contains(&Theme::Matrices));

        let (mut types, has_bfloat) = (vec![Type::I32], rng.u8(..3) == 0);
        let is_allowed = |ty: &Type| has_bfloat || ty.kind != Kind::BFloat;
        for theme in &themes {
            let (choices, count): (&[Type], _) = match theme {
                Theme::Floats => (&FLOATS, 3),
                Theme::Vectors => (&VECTORS, 3),
                Theme::WideVectors => (&WIDE_VECTORS, 2),
                Theme::WideIntegers => (&[Type::int(128), Type::int(128), Type::int(96)], 2),
                Theme::Logic => (&[Type::BOOL, Type::I32, Type::I64], 1),
                _ => (&INTEGERS, 1),
            };
            types.extend((0..count).map(|_| choices[rng.usize(..choices.len())]).filter(is_allowed));
        }
        types.extend(multiplier.iter().flat_map(|multiplier| [multiplier.sum; 2]));

        let needs_company = multiplier.is_some() || themes.contains(&Theme::Lanes);
        let is_crowded =
            rng.u8(..if multiplier.is_some() || themes.contains(&Theme::WideVectors) { 4 } else { 14 }) == 0;
        let least = if multiplier.is_some() { 64 } else { 24 };
        Self {
            floats: FLOATS.into_iter().filter(is_allowed).collect(),
            is_tame: rng.u8(..3) == 0,
            returns_early: !needs_company && rng.u8(..3) == 0,
            vector_registers: if is_crowded && rng.u8(..4) > 0 { rng.usize(least..100) } else { 256 },
            themes,
            types,
            multiplier,
            is_crowded,
        }
    }

    pub fn has(&self, theme: Theme) -> bool {
        self.themes.contains(&theme)
    }

    /// It is open whether a `bfloat` is flushed with the floats in which it is computed.
    pub fn may_flush(&self) -> bool {
        !self.floats.contains(&Type::BF16)
    }

    /// The attributes that limit the kernel's registers.
    pub fn limits(&self, rng: &mut Rng) -> String {
        match self.vector_registers {
            256 if self.is_crowded && rng.bool() => r#" "amdgpu-waves-per-eu"="4""#.into(),
            256 => String::new(),
            count => format!(r#" "amdgpu-num-vgpr"="{count}" "amdgpu-num-sgpr"="{}""#, rng.u32(48..104)),
        }
    }

    /// The least that a function's variables hold in all.
    pub fn live_dwords(&self, rng: &mut Rng) -> usize {
        if self.is_crowded { rng.usize(self.vector_registers / 2..self.vector_registers * 3 / 2) } else { 0 }
    }
}
