//! The layouts of the scalar memory, LDS, flat, buffer and export formats.

use super::Coder;
use crate::Generation::*;
use crate::Slot::{self, *};
use crate::image::data_slot;
use crate::{Feature, Field, Flags, Format, Immediate, Kind, Operand, Options, Traits, control};

/// What gfx9 puts in place of a scalar address to say that there is none.
const OFF: u32 = 0x7f;

impl<const READS: bool> Coder<'_, READS> {
    /// The bit that makes an atomic return a value. It says whether the instruction has a result.
    #[inline]
    fn returns(&mut self, at: u32) -> bool {
        self.bit(at, !self.inst[Def0].is_none())
    }

    /// `glc`, `slc` and `dlc`, or what the target has in their places. It says whether there is a result.
    #[inline]
    pub(super) fn cache_bits(&mut self, glc: u32, slc: Option<u32>, dlc: Option<u32>) -> bool {
        for (at, flag) in [(slc, Flags::SLC), (dlc.filter(|_| self.target.has_third_cache_bit()), Flags::DLC)] {
            if let Some(at) = at {
                self.flag(at, flag);
            }
        }
        if self.info.has(Traits::ATOMIC) {
            return self.returns(glc);
        }
        self.flag(glc, Flags::GLC);
        true
    }

    /// The scope and temporal hint of gfx12. It says whether there is a result.
    #[inline]
    pub(super) fn cache_policy(&mut self) -> bool {
        self.control(50, control::SCOPE);
        if self.info.has(Traits::ATOMIC) {
            self.control(53, Field::new(control::TEMPORAL_HINT.shift + 1, 2));
            return self.returns(52);
        }
        self.control(52, control::TEMPORAL_HINT);
        true
    }

    /// An atomic's result, where it comes back in the registers of the data.
    #[inline]
    pub(super) fn result_in_data(&mut self, has_result: bool) {
        if has_result && self.info.has(Traits::ATOMIC) {
            self.found(Def0, self.inst[Src1].kind, self.inst[Src1].value);
        }
    }

    /// A scalar register, or else the code `absent`.
    #[inline]
    fn optional_scalar(&mut self, at: u32, slot: Slot, absent: u32) {
        let operand = self.inst[slot];
        let code = self.bits(at, 7, if operand.is_none() { absent } else { self.target.scalar_code(operand.value) });
        if code != absent {
            self.found(slot, Kind::Sgpr, self.target.scalar_code(code));
        }
    }

    #[inline]
    fn null_code(&self) -> u32 {
        self.target.scalar_code(Operand::NULL)
    }

    #[inline]
    pub(super) fn scalar_memory(&mut self) {
        self.fixed_words = 2;
        self.scalar_register(0, 6, Src0);
        self.scalar_register(6, 7, data_slot(self.inst.op));
        if matches!(self.info.immediate, Immediate::Probe | Immediate::Prefetch) {
            self.control(6, control::SCALAR_DATA);
        }
        let has_result = match self.generation {
            Gfx8 | Gfx9 => self.cache_bits(16, None, None),
            Gfx10 => self.cache_bits(16, None, Some(14)),
            Gfx11 => self.cache_bits(14, None, Some(13)),
            Gfx12 => {
                self.control(21, control::SCOPE);
                self.control(23, Field { width: 2, ..control::TEMPORAL_HINT });
                true
            }
        };
        self.result_in_data(has_result);
        if !self.is_encoded(Src2) {
            return;
        }
        if self.generation >= Gfx10 {
            self.signed_imm(32, if self.generation == Gfx12 { 24 } else { 21 });
            return self.optional_scalar(57, Src2, self.null_code());
        }
        let has_register = !self.inst[Src2].is_none();
        if !self.bit(17, !has_register || self.inst.imm != 0 || self.inst.flags.contains(Flags::ZERO_OFFSET)) {
            return self.scalar_register(32, 7, Src2);
        }
        self.signed_imm(32, 21);
        if self.bit(14, has_register) {
            self.scalar_register(57, 7, Src2);
            self.inst.flags.set(Flags::ZERO_OFFSET, self.inst.imm == 0);
        }
    }

    #[inline]
    pub(super) fn lds(&mut self) {
        self.fixed_words = 2;
        self.unsigned_imm(0, 16);
        self.flag(if self.generation >= Gfx10 { 17 } else { 16 }, Flags::GDS);
        self.vector_register(32, Src0);
        self.vector_register(if self.inst.op.synchronises_waves() { 32 } else { 40 }, Src1);
        self.vector_register(48, Src2);
        self.vector_register(56, Def0);
        if self.target.has(Feature::Accumulators) {
            self.accumulator_bit(25, &[Def0, Src1, Src2]);
        }
    }

    #[inline]
    pub(super) fn flat(&mut self, format: Format) {
        let (result_at, data_at, address_at, scalar_at) = match self.generation {
            Gfx12 => (32, 55, 64, 0),
            _ => (56, 40, 32, 48),
        };
        self.fixed_words = if self.generation == Gfx12 { 3 } else { 2 };
        let has_result = match self.generation {
            Gfx8 | Gfx9 => self.cache_bits(16, Some(17), Some(25)),
            Gfx10 => self.cache_bits(16, Some(17), Some(12)),
            Gfx11 => self.cache_bits(14, Some(15), Some(13)),
            Gfx12 => self.cache_policy(),
        };
        match self.generation {
            Gfx12 => self.signed_imm(72, 24),
            Gfx10 => self.signed_imm(0, 12),
            _ => self.signed_imm(0, 13),
        }
        if self.target.form(self.inst.op).has(Options::TO_LDS) {
            self.flag(13, Flags::LDS);
        }
        if has_result && !self.inst.flags.contains(Flags::LDS) {
            self.vector_register(result_at, Def0);
        }
        self.vector_register(data_at, Src1);
        if self.flat_addresses(format, scalar_at) {
            self.vector_register(address_at, Src0);
        }
        if self.target.has(Feature::Accumulators) {
            self.accumulator_bit(55, &[Def0, Src1]);
        }
    }

    /// The scalar address. It says whether there is a vector address.
    #[inline]
    fn flat_addresses(&mut self, format: Format, at: u32) -> bool {
        let absent = if self.generation >= Gfx10 { self.null_code() } else { OFF };
        let has_vector = !self.inst[Src0].is_none();
        if !self.is_encoded(Src2) {
            self.bits(at, 7, if self.generation >= Gfx10 { absent } else { 0 });
            return true;
        }
        // gfx10 tells a scratch access with no address at all from one with a vector address by a second code.
        if format == Format::Scratch && self.generation == Gfx10 {
            let has_none = if READS { self.bits(at, 7, 0) == OFF } else { !has_vector && self.inst[Src2].is_none() };
            if has_none {
                self.bits(at, 7, OFF);
                return false;
            }
        }
        self.optional_scalar(at, Src2, absent);
        match self.generation {
            _ if format != Format::Scratch => true,
            _ if !self.target.has(Feature::ScratchWithBothAddresses) => self.inst[Src2].is_none(),
            Gfx12 => self.bit(49, has_vector),
            Gfx11 => self.bit(55, has_vector),
            _ => self.bit(13, has_vector),
        }
    }

    pub(super) fn buffer(&mut self, format: Format) {
        let is_typed = format == Format::Mtbuf;
        let (data_at, address_at, offen_at, tfe_at) = match self.generation {
            Gfx12 => (32, 64, 62, 22),
            Gfx11 => (40, 32, 54, 53),
            _ => (40, 32, 12, 55),
        };
        let has_result = match self.generation {
            Gfx8 | Gfx9 if is_typed => self.cache_bits(14, Some(54), Some(53)),
            Gfx8 | Gfx9 => self.cache_bits(14, Some(17), Some(15)),
            Gfx10 => self.cache_bits(14, Some(54), Some(15)),
            Gfx11 => self.cache_bits(14, Some(12), Some(13)),
            Gfx12 => self.cache_policy(),
        };
        if self.generation == Gfx12 {
            self.fixed_words = 3;
            self.optional_buffer_offset();
            self.scalar_register(41, 7, Src2);
            self.unsigned_imm(72, 24);
        } else {
            self.fixed_words = 2;
            self.source(56, 8, Src3);
            self.scalar_register(48, 5, Src2);
            self.unsigned_imm(0, 12);
        }
        match (self.generation, is_typed) {
            (Gfx12, true) => self.control(55, control::BUFFER_FORMAT),
            (Gfx12, false) => _ = self.bit(55, true),
            (_, true) => self.control(19, control::BUFFER_FORMAT),
            (Gfx11, false) => {}
            (_, false) => self.flag(16, Flags::LDS),
        }
        self.flag(offen_at, Flags::OFFEN);
        self.flag(offen_at + 1, Flags::IDXEN);
        if self.inst.flags.intersects(Flags::OFFEN | Flags::IDXEN) {
            self.vector_register(address_at, Src0);
        }
        if !self.inst.flags.contains(Flags::LDS) {
            self.vector_register(data_at, data_slot(self.inst.op));
        }
        if self.target.has(Feature::Accumulators) {
            self.accumulator_bit(tfe_at, &[Def0, Src1]);
        } else {
            self.flag(tfe_at, Flags::TFE);
        }
        self.result_in_data(has_result);
    }

    /// gfx12 has no constants in this field, and reads `null` as zero.
    fn optional_buffer_offset(&mut self) {
        if !READS && self.inst[Src3].is_constant() {
            self.inst[Src3] = Operand::sgpr(Operand::NULL, 1);
        }
        self.scalar_register(0, 7, Src3);
    }

    pub(super) fn export(&mut self) {
        self.fixed_words = 2;
        self.control(4, control::EXPORT_TARGET);
        self.flag(11, Flags::DONE);
        if self.generation >= Gfx11 {
            self.flag(13, Flags::ROW_EN);
        } else {
            self.flag(10, Flags::COMPR);
            self.flag(12, Flags::VM);
        }
        // A compressed export has two channels in each register.
        let channels = if self.inst.flags.contains(Flags::COMPR) { 2 } else { 1 };
        for (index, slot) in (0..).zip(Slot::SOURCES) {
            if self.bit(index, !self.inst[slot].is_none()) {
                self.vector_register(32 + index / channels * 8, slot);
            }
        }
    }
}
