//! The layouts of the image formats.

use super::Coder;
use crate::Generation::*;
use crate::Slot::*;
use crate::image::{data_slot, uses_sampler_format};
use crate::{Feature, Flags, control};

impl<const READS: bool> Coder<'_, READS> {
    pub(super) fn image(&mut self) {
        // A ray intersection has these bits set, and its text leaves them out.
        let (implied, dmask) =
            if self.inst.op.intersects_rays() { (Flags::UNORM | Flags::R128, 15) } else { (Flags::empty(), 0) };
        self.inst.flags |= implied;
        self.inst.control |= control::DMASK.with(0, dmask);
        if self.generation == Gfx12 {
            self.gfx12_image()
        } else {
            self.earlier_image()
        }
        self.inst.flags -= implied;
        self.inst.control &= !control::DMASK.with(0, dmask);
    }

    fn earlier_image(&mut self) {
        self.fixed_words = 2;
        let has_accumulators = self.target.has(Feature::Accumulators);
        let flags: &[_] = match self.generation {
            Gfx8 => &[(12, Flags::UNORM), (14, Flags::DA), (15, Flags::R128), (17, Flags::LWE), (63, Flags::D16)],
            Gfx9 => &[(12, Flags::UNORM), (14, Flags::DA), (15, Flags::A16), (17, Flags::LWE), (63, Flags::D16)],
            Gfx10 => &[(12, Flags::UNORM), (15, Flags::R128), (17, Flags::LWE), (62, Flags::A16), (63, Flags::D16)],
            _ => &[(7, Flags::UNORM), (15, Flags::R128), (16, Flags::A16), (17, Flags::D16), (54, Flags::LWE)],
        };
        flags.iter().for_each(|&(at, flag)| self.flag(at, flag));
        self.control(8, control::DMASK);
        self.vector_register(32, Src0);
        self.vector_register(40, data_slot(self.inst.op));
        self.scalar_register(48, 5, Src2);
        let (has_result, tfe_at, sampler_at) = match self.generation {
            Gfx11 => (self.cache_bits(14, Some(12), Some(13)), 53, 58),
            _ => (self.cache_bits(13, Some(25), Some(7)), 16, 53),
        };
        self.scalar_register(sampler_at, 5, Src3);
        if has_accumulators {
            self.accumulator_bit(tfe_at, &[Def0, Src1]);
        } else {
            self.flag(tfe_at, Flags::TFE);
        }
        self.result_in_data(has_result);

        let (dimension_at, list_at, list_width) = match self.generation {
            Gfx10 => (3, 1, 2),
            Gfx11 => (2, 0, 1),
            _ => return,
        };
        self.control(dimension_at, control::DIMENSION);
        let list_words = self.bits(list_at, list_width, control::EXTRA_ADDRESSES.get(self.inst.control).div_ceil(4));
        self.fixed_words += list_words as usize;
        if list_words > 0 {
            self.address_list((0..4 * list_words).map(|index| 64 + 8 * index));
        }
    }

    fn gfx12_image(&mut self) {
        self.fixed_words = 3;
        self.control(0, control::DIMENSION);
        self.control(22, control::DMASK);
        let flags: &[_] = match uses_sampler_format(self.inst.op) {
            true => &[(3, Flags::TFE), (13, Flags::UNORM), (40, Flags::LWE)],
            false => &[(55, Flags::TFE)],
        };
        for &(at, flag) in [(4, Flags::R128), (5, Flags::D16), (6, Flags::A16)].iter().chain(flags) {
            self.flag(at, flag);
        }
        self.vector_register(32, data_slot(self.inst.op));
        self.scalar_register(41, 7, Src2);
        self.scalar_register(55, 7, Src3);
        let has_result = self.cache_policy();
        self.result_in_data(has_result);
        self.vector_register(64, Src0);
        self.address_list([72, 80, 88, 56].into_iter());
    }

    /// The address operands after the first, in as many of these places as the instruction needs.
    fn address_list(&mut self, mut places: impl Iterator<Item = u32>) {
        for index in 1..self.target.image_address_list(&self.inst).len() {
            let Some(at) = places.next() else { return self.is_malformed = true };
            let register = self.bits(at, 8, self.inst.extra_address(index));
            if READS {
                self.inst.push_image_address(register as u8);
            }
        }
    }
}
