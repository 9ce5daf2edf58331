//! Instructions and DPP patterns that move values between lanes.

use wavefold_isa::{Encoding, Field, Generation, Inst, Op, Select, control};
use wavefold_semantics::{dpp16_lane, swizzle_lane};

use super::Executor;
use crate::error::{Step, Violation};
use crate::wave::{Row, Wave, each_lane};

/// Where each lane's value comes from.
pub(super) struct Routes {
    /// A lane without a source gets zero.
    sources: [Option<u8>; 64],
    pub written: u64,
}

/// What a lane does if it has no source, or an inactive one.
#[derive(Clone, Copy)]
struct Gaps {
    reads_inactive: bool,
    /// If not, the lane is not written.
    fills_with_zero: bool,
}

impl Gaps {
    fn of(inst: &Inst) -> Self {
        let is_set = |field: Field| field.get(inst.control) != 0;
        Self { reads_inactive: is_set(control::FETCH_INACTIVE), fills_with_zero: is_set(control::ZERO_FILL) }
    }
}

const ZERO_IF_INACTIVE: Gaps = Gaps { reads_inactive: false, fills_with_zero: true };

impl Routes {
    fn new(wave: &Wave, gaps: Gaps, source: impl Fn(usize) -> Option<usize>) -> Self {
        let readable = if gaps.reads_inactive { wave.all_lanes() } else { wave.exec() };
        let mut routes = Self { sources: [None; 64], written: 0 };
        for lane in each_lane(wave.exec()) {
            let source = source(lane).filter(|&source| source < 64 && readable >> source & 1 != 0);
            routes.sources[lane] = source.map(|source| source as u8);
            routes.written |= u64::from(source.is_some() || gaps.fills_with_zero) << lane;
        }
        routes
    }

    pub fn source(&self, lane: usize) -> Option<usize> {
        self.sources[lane].map(usize::from)
    }

    #[inline]
    pub fn of_dpp(inst: &Inst, wave: &Wave) -> Option<Self> {
        let field = |field: Field| field.get(inst.control) as usize;
        match inst.encoding {
            Encoding::Dpp16 | Encoding::LongDpp16 => {
                let (pattern, rows, banks) =
                    (field(control::DPP_PATTERN), field(control::ROW_MASK), field(control::BANK_MASK));
                let mut routes = Self::new(wave, Gaps::of(inst), |lane| dpp16_lane(pattern, lane));
                let is_masked = |&lane: &usize| rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1 == 0;
                (0..64).filter(is_masked).for_each(|lane| routes.written &= !(1 << lane));
                Some(routes)
            }
            Encoding::Dpp8 | Encoding::LongDpp8 => {
                let gaps = Gaps { reads_inactive: field(control::DPP8_FETCH_INACTIVE) != 0, ..ZERO_IF_INACTIVE };
                Some(Self::new(wave, gaps, |lane| Some(lane & !7 | field(control::DPP8_LANES) >> (lane % 8 * 3) & 7)))
            }
            _ => None,
        }
    }
}

impl Executor<'_> {
    fn route(&mut self, inst: &Inst, slot: usize, routes: Routes) {
        let value = |lane| routes.source(lane).map_or(0, |source| self.wave.value(inst.srcs[slot], source) as u32);
        self.wave.write_row(inst.defs[0], routes.written, &std::array::from_fn(value));
    }

    pub(super) fn cross_lane(&mut self, inst: &Inst) -> Step {
        use Op::*;
        let wave = &mut *self.wave;
        let ([a, b, c, _], exec, size) = (inst.srcs, wave.exec(), wave.size);
        let selected = |wave: &Wave| wave.scalar(b) as usize % size;
        // The address of an LDS instruction counts bytes.
        let addressed =
            |wave: &Wave, lane, lanes| (wave.value(a, lane) as usize + inst.imm as u16 as usize) / 4 % lanes;
        match inst.op {
            v_readfirstlane_b32 => wave.write_scalar(inst.defs[0], wave.value(a, exec.trailing_zeros() as usize % 64)),
            v_readlane_b32 => wave.write_scalar(inst.defs[0], wave.value(a, selected(wave))),
            v_writelane_b32 => wave.write_row(inst.defs[0], 1 << selected(wave), &[wave.scalar(a) as u32; 64]),
            v_swap_b32 | v_swap_b16 | v_permlane16_swap_b32 | v_permlane32_swap_b32 => self.swap(inst),
            v_permlane64_b32 if size == 32 => {}
            v_permlane64_b32 => {
                let routes =
                    Routes::new(wave, Gaps { reads_inactive: true, ..ZERO_IF_INACTIVE }, |lane| Some(lane ^ 32));
                self.route(inst, 0, routes);
            }
            v_permlane16_b32 | v_permlanex16_b32 | v_permlane16_var_b32 | v_permlanex16_var_b32 => {
                let other_row = if matches!(inst.op, v_permlanex16_b32 | v_permlanex16_var_b32) { 16 } else { 0 };
                let column = |lane: usize| match c.is_none() {
                    true => wave.value(b, lane),
                    false => (wave.scalar(c) << 32 | wave.scalar(b)) >> (lane % 16 * 4),
                };
                let routes =
                    Routes::new(wave, Gaps::of(inst), |lane| Some(lane & !15 ^ other_row | column(lane) as usize & 15));
                self.route(inst, 0, routes);
            }
            ds_swizzle_b32 => {
                let routes =
                    Routes::new(wave, ZERO_IF_INACTIVE, |lane| Some(swizzle_lane(inst.imm as u16 as usize, lane)));
                self.route(inst, 0, routes);
            }
            ds_bpermute_b32 | ds_bpermute_fi_b32 | ds_permute_b32 => {
                let by_halves = matches!(self.dispatch.target().generation(), Generation::Gfx10 | Generation::Gfx11);
                let span = if by_halves { 32 } else { size };
                let other = |lane: usize| lane / span * span + addressed(wave, lane, span);
                let gaps = Gaps { reads_inactive: inst.op == ds_bpermute_fi_b32, ..ZERO_IF_INACTIVE };
                let routes = Routes::new(wave, gaps, |lane| match inst.op {
                    ds_permute_b32 => each_lane(exec).filter(|&source| other(source) == lane).last(),
                    _ => Some(other(lane)),
                });
                self.route(inst, 1, routes);
            }
            _ => return Err(Violation::unsupported()),
        }
        Ok(())
    }

    fn swap(&mut self, inst: &Inst) {
        let wave = &mut *self.wave;
        let ([first, second], exec) = (inst.defs, wave.exec());
        let (x, y): (Row, Row) = (wave.rows(first)[0], wave.rows(second)[0]);
        let distance = match inst.op {
            Op::v_permlane16_swap_b32 => 16,
            Op::v_permlane32_swap_b32 => 32,
            _ => 0,
        };
        let mask = if inst.op == Op::v_swap_b16 { 0xffff } else { u32::MAX };
        let shift = |select| if inst.op == Op::v_swap_b16 && select == Select::Word1 { 16 } else { 0 };
        // The upper lanes of the first register trade places with the lower lanes of the second.
        for (to, from, values, side) in [(first, second, y, distance), (second, first, x, 0)] {
            let (to_shift, from_shift) = (shift(to.view.select), shift(from.view.select));
            let row = &mut wave.rows_mut(to)[0];
            for lane in each_lane(exec).filter(|lane| lane & distance == side) {
                row[lane] =
                    row[lane] & !(mask << to_shift) | (values[lane ^ distance] >> from_shift & mask) << to_shift;
            }
        }
    }
}
