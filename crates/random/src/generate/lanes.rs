//! Makes the operations that read other lanes, matrix products among them.

use wavefold_isa::{self as isa, Generation, Target};

use super::{Company, Generator, Wanted};
use crate::expr::{Expr, Layout, Matrix, Op, Space};
use crate::types::Type;

/// A matrix intrinsic, with the types of its operands.
#[derive(Clone, Copy)]
pub(super) struct Multiplier {
    matrix: Matrix,
    factor: Type,
    pub sum: Type,
}

pub(super) fn multipliers(target: &Target) -> Vec<Multiplier> {
    use isa::Op::*;
    let (words, wave_size) = (|count| Type::I32.times(count), target.wave_size());
    let (wmma, wmma_factor) = match target.generation() {
        Generation::Gfx11 => (Layout::RepeatedWmma, words(4)),
        _ => (Layout::Wmma, words(64 / wave_size)),
    };
    let all = [
        (v_mfma_i32_16x16x16i8, "amdgcn.mfma.i32.16x16x16i8", Layout::Mfma, 16, Type::I32),
        (v_mfma_i32_32x32x8i8, "amdgcn.mfma.i32.32x32x8i8", Layout::Mfma, 32, Type::I32),
        (v_mfma_i32_16x16x32_i8, "amdgcn.mfma.i32.16x16x32.i8", Layout::Mfma, 16, Type::I64),
        (v_mfma_i32_32x32x16_i8, "amdgcn.mfma.i32.32x32x16.i8", Layout::Mfma, 32, Type::I64),
        (v_mfma_i32_32x32x32_i8, "amdgcn.mfma.i32.32x32x32.i8", Layout::Mfma, 32, words(4)),
        (v_wmma_i32_16x16x16_iu8, "amdgcn.wmma.i32.16x16x16.iu8", wmma, 16, wmma_factor),
    ];
    let multiplier = |(_, name, layout, size, factor)| Multiplier {
        matrix: Matrix { name, layout, size },
        factor,
        sum: words(size * size / wave_size),
    };
    all.into_iter().filter(|row| target.supports(row.0)).map(multiplier).collect()
}

impl Generator<'_> {
    pub(super) fn multiply_matrices(&mut self, wanted: Wanted, addend: Option<Expr>) -> Option<Expr> {
        let Multiplier { matrix, factor, sum } = self.style.multiplier?;
        if wanted.ty != sum || wanted.is_uniform || self.company != Company::Everyone || self.one_in(8) {
            return None;
        }
        let [a, b] = [0; 2].map(|_| match matrix.layout {
            Layout::RepeatedWmma => {
                let row = Expr::item_id().with("and", 15).with("add", self.rng.u8(..48));
                Expr::base(Space::Input).offset(row, 16).load(factor, 16)
            }
            _ => self.leaf(factor, false),
        });
        let addend = addend.unwrap_or_else(|| self.operand_or_constant(wanted));
        Some(Expr::new(sum, Op::Matrix(matrix), [a, b, addend]))
    }

    pub(super) fn across_lanes(&mut self, wanted: Wanted) -> Option<Expr> {
        if self.company == Company::Unknown || wanted.ty.count > 1 {
            return None;
        }
        let word = Wanted { ty: Type::I32, is_uniform: false, ..wanted };
        let sees_all = self.company == Company::Everyone && self.program.items.is_multiple_of(64);
        let (op, count) = match self.rng.u8(..if wanted.is_uniform { 3 } else { 11 }) {
            0 => {
                let mask = Expr::new(Type::I64, Op::Ballot, [self.operand(word.of(Type::BOOL))]);
                return Some(mask.resize(wanted.ty.bits, false));
            }
            1 if sees_all => (Op::ReadLane(self.rng.u32(..32)), 1),
            1 | 2 => (Op::ReadFirstLane, 1),
            3 if sees_all => (Op::Swizzle(self.rng.u32(1..32)), 1),
            4 if sees_all => (Op::Permute, 2),
            5 if self.company == Company::Everyone => (Op::Exchange, 2),
            6 => (Op::LaneId, 0),
            _ => (self.dpp(), 2),
        };
        let mut args = Vec::from_iter((count > 0).then(|| self.operand(word)));
        args.extend((count > 1).then(|| match op {
            Op::Permute if self.rng.bool() => Expr::item_id().with("xor", self.rng.u8(1..32)),
            _ if self.one_in(3) => Expr::splat(Type::I32, 0),
            _ => self.operand_or_constant(word),
        }));
        Some(Expr::new(Type::I32, op, args).resize(wanted.ty.bits, false))
    }

    fn dpp(&mut self) -> Op {
        let (quad, amount) = (self.rng.u32(..256), self.rng.u32(1..16));
        let pattern = self.pick(&[quad, quad, 0x100 + amount, 0x110 + amount, 0x120 + amount, 0x140, 0x141]);
        let [rows, banks] = [0; 2].map(|_| if self.one_in(5) { self.rng.u32(..16) } else { 15 });
        Op::Dpp { pattern, rows, banks, fills_with_zero: self.rng.bool() }
    }
}
