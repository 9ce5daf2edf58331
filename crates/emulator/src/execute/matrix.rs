//! Matrix instructions: MFMA and WMMA, dense and sparse.
//!
//! The operands are gathered into plain matrices, and each sum is made in double precision and rounded once. The
//! manuals do not say how hardware rounds, but for single-precision factors, which it takes one fused step at a time.

use wavefold_isa::{Flags, Generation, Inst, Modifiers, Operand, Select, Slot, Target, Traits, control};
use wavefold_semantics::{Format, low_bits, sign_extended};

use super::Executor;
use super::transfer::element;
use crate::error::{Step, Violation};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Float(Format),
    /// A single-precision number of which only ten fraction bits count.
    Truncated,
    Integer {
        width: usize,
        signed: bool,
    },
}

impl Kind {
    /// `choice` picks among the formats of `f8f6f4`, and `signed` decides for `iu8` and `iu4`.
    fn named(name: &str, target: &Target, choice: u32, signed: bool) -> Option<Self> {
        use Format as F;
        Some(Self::Float(match name {
            "f64" => F::F64,
            "f32" => F::F32,
            "f16" => F::F16,
            "bf16" => F::BF16,
            "fp8" | "bf8" => F::eight_bit(target)[usize::from(name == "bf8")],
            "f8f6f4" => *[F::FP8, F::BF8, F::FP6, F::BF6, F::FP4].get(choice as usize)?,
            "xf32" => return Some(Self::Truncated),
            "i32" | "i8" => return Some(Self::Integer { width: name[1..].parse().ok()?, signed: true }),
            _ => return Some(Self::Integer { width: name.strip_prefix("iu")?.parse().ok()?, signed }),
        }))
    }

    fn width(self) -> usize {
        match self {
            Self::Float(format) => format.width() as usize,
            Self::Truncated => 32,
            Self::Integer { width, .. } => width,
        }
    }

    fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Float(format) => format.decode(bits),
            Self::Truncated => Format::F32.decode(bits & !low_bits(13)),
            Self::Integer { width, signed: true } => sign_extended(bits, width as u32) as f64,
            Self::Integer { .. } => bits as f64,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Mfma,
    /// Each row of 16 lanes has all of A and B, and each sum has a register to itself.
    RepeatedWmma,
    Wmma,
}

/// `blocks` products of a `size` by `depth` matrix A and a `depth` by `size` matrix B.
struct Shape {
    family: Family,
    size: usize,
    depth: usize,
    blocks: usize,
    lanes: usize,
    factors: [Kind; 2],
    sum: Kind,
}

impl Shape {
    /// From a name such as `v_mfma_f32_16x16x4_4b_f16` or `v_mfma_i32_32x32x4i8`.
    fn of(inst: &Inst, target: &Target) -> Option<Self> {
        let mut words = inst.op.name().split('_').skip(2).filter(|word| *word != "scale" && !word.ends_with('b'));
        let (sum, mut sizes) = (words.next()?, words.next()?.split('x'));
        let (size, last): (usize, &str) = (sizes.next()?.parse().ok()?, sizes.nth(1)?);
        let (depth, attached) = last.split_at(last.find(char::is_alphabetic).unwrap_or(last.len()));
        let a = words.next().unwrap_or(attached);
        let factor = |name, slot: usize, choice: wavefold_isa::Field| {
            Kind::named(name, target, choice.get(inst.control), inst.srcs[slot].view.modifiers.contains(Modifiers::NEG))
        };
        let factors = [factor(a, 0, control::CBSZ)?, factor(words.next().unwrap_or(a), 1, control::BLGP)?];
        let (sum, lanes) = (Kind::named(sum, target, 0, true)?, target.wave_size() as usize);
        let (family, blocks) = match target.generation() {
            Generation::Gfx11 => (Family::RepeatedWmma, lanes / 16),
            Generation::Gfx12 => (Family::Wmma, 1),
            _ => (Family::Mfma, usize::from(inst.defs[0].dwords) * 32 / sum.width() * lanes / (size * size)),
        };
        Some(Self { family, size, depth: depth.parse().ok()?, blocks, lanes, factors, sum })
    }

    /// Into how many groups of lanes the depth of a factor is split. A lane has at least a dword of B.
    fn groups(&self) -> usize {
        (self.lanes / (self.size * self.blocks)).min(self.depth * self.factors[1].width() / 32)
    }

    /// The block, the row and the column of a lane's sum number `item`.
    fn sum_position(&self, lane: usize, item: usize) -> (usize, usize, usize) {
        let (run, column) = (lane / self.size, lane % self.size);
        let runs = self.lanes / self.size;
        let (block, row) = match self.family {
            Family::RepeatedWmma => (run, item * runs + run),
            Family::Wmma => (0, run % 2 * 8 + run / 2 * 4 + item),
            Family::Mfma if self.sum.width() == 64 => (run % self.blocks, item * 4 + run / self.blocks),
            // The rows of all blocks, four at a time, go round the runs of lanes.
            Family::Mfma => {
                let row = (item / 4 * runs + run) * 4 + item % 4;
                (row / self.size, row % self.size)
            }
        };
        (block, row, column)
    }
}

/// The lane whose registers stand in for those of `lane`.
fn broadcast_source(inst: &Inst, shape: &Shape, slot: usize, lane: usize) -> usize {
    let has_other_meaning = shape.sum.width() == 64 || inst.op.has(Traits::FORMATTED | Traits::ACCUMULATES);
    if shape.family != Family::Mfma || has_other_meaning {
        return lane;
    }
    if slot == 0 {
        let span = 64 >> control::CBSZ.get(inst.control).min(4);
        return (lane % span + span * control::ABID.get(inst.control) as usize) % 64;
    }
    match control::BLGP.get(inst.control) as usize {
        0 => lane,
        pattern @ (1 | 2) => lane % 32 + 32 * (pattern - 1),
        3 => (lane + 16) % 64,
        pattern => lane % 16 + 16 * (pattern - 4),
    }
}

/// MFMA on doubles keeps its signs in `blgp`.
fn is_negated(inst: &Inst, shape: &Shape, slot: usize, modifier: Modifiers) -> bool {
    match shape.sum {
        Kind::Float(Format::F64) => control::BLGP.get(inst.control) >> slot & 1 != 0,
        Kind::Float(_) => inst.srcs[slot].view.modifiers.contains(modifier),
        _ => false,
    }
}

impl Executor<'_> {
    pub(super) fn matrix(&mut self, inst: &Inst) -> Step {
        let shape = Shape::of(inst, self.target()).ok_or_else(Violation::unsupported)?;
        if shape.family != Family::Mfma && self.wave.exec() == 0 {
            return Ok(());
        }
        let [a, b] = [0, 1].map(|slot| self.factor(inst, &shape, slot));
        let width = shape.sum.width();
        let stride = if shape.family == Family::RepeatedWmma { 32 } else { width };
        let is_high_half = self.target().op_sel(inst) & 4 != 0 && stride > width;
        let items = usize::from(inst.defs[0].dwords) * 32 / stride;
        let constant = inst.srcs[2].constant_bits(inst.op.info().ty(Slot::Src2));

        let mut rows = self.wave.rows(inst.defs[0]).to_vec();
        for (item, lane) in (0..items).flat_map(|item| (0..shape.lanes).map(move |lane| (item, lane))) {
            let index = item * stride / width + usize::from(is_high_half);
            let bits = match inst.srcs[2] {
                addend if addend.is_vector() => element(self.wave.rows(addend), lane, index, width),
                addend => constant.unwrap_or_else(|| self.wave.scalar(addend.part(0, 1))) & low_bits(width as u32),
            };
            let mut addend = shape.sum.decode(bits);
            addend = if inst.srcs[2].view.modifiers.contains(Modifiers::NEG_HIGH) { addend.abs() } else { addend };
            addend = if is_negated(inst, &shape, 2, Modifiers::NEG) { -addend } else { addend };

            let (block, row, column) = shape.sum_position(lane, item);
            let line =
                |line: usize| (block * shape.size + line) * shape.depth..(block * shape.size + line + 1) * shape.depth;
            let pairs = a[line(row)].iter().zip(&b[line(column)]);
            let sum = match shape.factors[0] {
                Kind::Float(Format::F64) => pairs.fold(addend, |sum, (a, b)| a.mul_add(*b, sum)),
                Kind::Float(Format::F32) => {
                    pairs.fold(addend as f32, |sum, (&a, &b)| (a as f32).mul_add(b as f32, sum)).into()
                }
                _ => pairs.fold(addend, |sum, (a, b)| sum + a * b),
            };
            let bits = match shape.sum {
                Kind::Float(format) => format.encode(sum),
                _ if inst.flags.contains(Flags::CLAMP) => sum as i32 as u64,
                _ => sum as i64 as u64,
            };
            let (first, mask) = (index * width, low_bits(width.min(32) as u32) as u32);
            for (row, part) in rows[first / 32..][..width.div_ceil(32)].iter_mut().zip([bits, bits >> 32]) {
                row[lane] = row[lane] & !(mask << (first % 32)) | (part as u32 & mask) << (first % 32);
            }
        }
        self.wave.rows_mut(inst.defs[0]).copy_from_slice(&rows);
        Ok(())
    }

    /// A or B, by block, then by row of A or column of B, then by depth.
    fn factor(&self, inst: &Inst, shape: &Shape, slot: usize) -> Vec<f64> {
        let (kind, rows, groups) = (shape.factors[slot], self.wave.rows(inst.srcs[slot]), shape.groups());
        let (lines, share) = (shape.size * shape.blocks, shape.depth / groups);
        let is_sparse = slot == 0 && inst.op.has(Traits::ACCUMULATES);
        let items = if is_sparse { share / 2 } else { share };
        // With eight registers for each lane, the last four hold the second half of the depth.
        let run = if shape.family == Family::Mfma && rows.len() == 8 { share / 2 } else { share };
        let mut matrix = vec![0.0; lines * shape.depth];
        for (lane, item) in (0..lines * groups).flat_map(|lane| (0..items).map(move |item| (lane, item))) {
            let (line, group) = (lane % lines, lane / lines);
            let position =
                if is_sparse { item / 2 * 4 + self.sparse_index(inst, shape, lane, item, items) } else { item };
            let depth = (position / run * groups + group) * run + position % run;
            let mut value = kind.decode(element(rows, broadcast_source(inst, shape, slot, lane), item, kind.width()));
            if is_negated(inst, shape, slot, [Modifiers::NEG, Modifiers::NEG_HIGH][item % 2]) {
                value = -value;
            }
            if inst.op.has(Traits::SCALED) {
                value *= self.scale(inst.scales()[slot], line + lines * (depth / 32));
            }
            matrix[line * shape.depth + depth] += value;
        }
        matrix
    }

    /// Which of four places an element of a sparse A has. The index register holds one or more sets of `items`.
    fn sparse_index(&self, inst: &Inst, shape: &Shape, lane: usize, item: usize, items: usize) -> usize {
        let set = match shape.family {
            Family::Mfma if control::CBSZ.get(inst.control) & 3 != 0 => 0,
            Family::Mfma => control::ABID.get(inst.control),
            _ => self.target().op_sel(inst),
        };
        (self.wave.value(inst.srcs[3], lane) >> ((set as usize * items + item) * 2 % 32) & 3) as usize
    }

    /// A byte of a register is a biased exponent, and so is that of an inline float.
    fn scale(&self, operand: Operand, lane: usize) -> f64 {
        let bits = self.wave.value(Operand { view: Default::default(), ..operand }, lane);
        let byte = Select::BYTES.iter().position(|&byte| byte == operand.view.select).unwrap_or(0);
        let is_float = operand.is_constant() && !(-16..=64).contains(&(bits as i32));
        match (bits >> if is_float { 23 } else { 8 * byte }) as u8 {
            u8::MAX => f64::NAN,
            exponent => 2f64.powi(i32::from(exponent) - 127),
        }
    }
}
