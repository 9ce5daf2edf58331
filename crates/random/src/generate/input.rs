//! Interesting values, and the input that holds them.

use fastrand::Rng;

use super::{Generator, Wanted};
use crate::expr::{Expr, Space};
use crate::program::MAX_ALIGN;
use crate::types::{Bits, MAX_WIDTH, Type, low_bits};

/// The input starts with values of all types. A table of tame ones follows for each type of float.
const MIXED_BYTES: usize = 1024;
const TAME_BYTES: usize = 128;
/// Each part goes on so far that any value may start at its last place.
const SLACK: usize = MAX_WIDTH as usize / 8;
pub(super) const ADDRESSABLE_BYTES: usize = MIXED_BYTES + SLACK;

/// An element, often one at which arithmetic changes its ways. Never a signalling NaN.
pub(super) fn interesting(rng: &mut Rng, ty: Type) -> Bits {
    if ty.is_float() {
        let (least, normal) = (ty.decode(1), ty.decode(1 << ty.format().fraction_bits()));
        let known = [0.0, 0.5, 1.0, 1.0, 2.0, 4.0, 255.0, 0.1, f64::INFINITY, f64::NAN, least, 1.5 * normal];
        let magnitude =
            if rng.bool() { known[rng.usize(..known.len())] } else { rng.f64() * f64::from(1 << rng.u8(..10)) };
        return ty.encode(if rng.u8(..3) == 0 { -magnitude } else { magnitude });
    }
    let bit: Bits = 1 << rng.u32(..ty.bits);
    let value = match rng.u8(..8) {
        0 => rng.u128(..4),
        1 => rng.i128(-17..66) as Bits,
        2 => bit,
        3 => bit - 1,
        4 => bit.wrapping_neg(),
        5 => Bits::from_le_bytes([0; 16].map(|_| [0, 0, 0xff, 0xff, 0x80, 0x7f][rng.usize(..6)])),
        _ => rng.u128(..),
    };
    value & low_bits(ty.bits)
}

pub(super) fn tame(rng: &mut Rng, ty: Type) -> Bits {
    ty.encode(f64::from(rng.i8(-20..40)) / 4.0)
}

fn eight_bytes(ty: Type, mut element: impl FnMut() -> Bits) -> u64 {
    (0..64).step_by(ty.bits as usize).map(|shift| (element() as u64) << shift).sum()
}

/// No aligned part of the mixed values is a signalling NaN.
pub(super) fn bytes(rng: &mut Rng) -> Vec<u8> {
    const KINDS: [Type; 8] = [Type::I8, Type::I16, Type::I32, Type::I64, Type::F16, Type::F32, Type::F32, Type::F64];
    let mut bytes = Vec::new();
    while bytes.len() < ADDRESSABLE_BYTES {
        let kind = KINDS[rng.usize(..KINDS.len())];
        let mut bits = eight_bytes(kind, || interesting(rng, kind));
        for ty in Type::FLOATS {
            for shift in (0..64).step_by(ty.bits as usize) {
                let is_signalling = ty.is_signalling(Bits::from(bits >> shift) & low_bits(ty.bits));
                bits |= u64::from(is_signalling) << (shift + ty.format().fraction_bits() - 1);
            }
        }
        bytes.extend(bits.to_le_bytes());
    }
    for ty in Type::FLOATS {
        bytes.extend((0..(TAME_BYTES + SLACK) / 8).flat_map(|_| eight_bytes(ty, || tame(rng, ty)).to_le_bytes()));
    }
    bytes
}

impl Generator<'_> {
    pub(super) fn input(&mut self, ty: Type, is_uniform: bool) -> Expr {
        if ty.bits == 1 {
            return self.truth(Wanted { ty, depth: 0, is_uniform });
        }
        let (start, size) = match Type::FLOATS.iter().position(|&float| float == ty.element()) {
            Some(table) if self.style.is_tame => (ADDRESSABLE_BYTES + table * (TAME_BYTES + SLACK), TAME_BYTES),
            _ => (0, MIXED_BYTES),
        };
        let stride = ty.bytes().next_power_of_two().min(MAX_ALIGN);
        let (places, first) = ((size / stride) as i32, Expr::base(Space::Input).advanced(start as i128));
        let (place, items) = (self.rng.i32(0..places), self.program.items as i32);
        let index = match is_uniform {
            true => Expr::splat(Type::I32, place),
            false if place + items <= places => Expr::item_id().with("add", place),
            false => Expr::item_id().with("add", place).with("and", places - 1),
        };
        first.offset(index, stride).load(ty, stride)
    }
}
