//! The layouts of the vector ALU formats.

use super::{Coder, opcode};
use crate::Slot::{self, *};
use crate::{
    Class, Encoding, Feature, Field, Flags, Format, Immediate, Kind, Modifiers, Op, Operand, Options, Select, Traits,
    Type, Unit, control,
};

/// Where VOP3 and VOP3P have their three sources.
const LONG_SOURCES: [u32; 3] = [32, 41, 50];

impl<const READS: bool> Coder<'_, READS> {
    /// VOP1, VOP2 and VOPC, with SDWA or DPP too.
    #[inline]
    pub(super) fn short_vector(&mut self, format: Format) {
        if format == Format::Vopc {
            if !self.target.has_implied_result(self.inst.op) {
                self.implied_vcc(Def0);
            }
        } else if self.info.def_class == Class::Scalar {
            self.source(17, 8, Def0);
        } else {
            self.half_register(17, Def0);
        }
        if self.info.defs[1] == Type::Mask {
            self.implied_vcc(Def1);
        }
        let second = self.second_source();
        match self.inst.encoding {
            Encoding::Sdwa => return self.sdwa(format),
            Encoding::Dpp16 => {
                self.dpp(0, 32);
                for (at, slot) in [(52, Src0), (54, Src1)] {
                    self.modifier(at, slot, Modifiers::NEG);
                    self.modifier(at + 1, slot, Modifiers::ABS);
                }
            }
            Encoding::Dpp8 => self.dpp(0, 32),
            _ => match self.has_half_bit(Src0) && self.bit(8, self.inst[Src0].is_vector()) {
                true => self.half_register(0, Src0),
                false => self.source(0, 9, Src0),
            },
        }
        self.half_register(9, second);
        self.accumulator_classes();
    }

    /// Whether the top bit of the slot's register number picks a half.
    #[inline]
    fn has_half_bit(&self, slot: Slot) -> bool {
        self.target.has_half_bit(&self.inst, slot)
    }

    #[inline]
    fn half_register(&mut self, at: u32, slot: Slot) {
        if !self.has_half_bit(slot) || !self.is_encoded(slot) {
            return self.vector_register(at, slot);
        }
        let number = self.bits(at, 7, self.inst[slot].value);
        self.found(slot, Kind::Vgpr, number);
        if self.bit(at + 7, self.inst[slot].view.select == Select::Word1) && READS {
            self.inst.select_high_half(slot);
        }
    }

    /// Marks the operands that the opcode alone makes accumulation registers.
    #[inline]
    fn accumulator_classes(&mut self) {
        for slot in [Def0, Src0] {
            if READS && self.info.class(slot) == Class::Accumulator && self.inst[slot].kind == Kind::Vgpr {
                self.inst[slot].kind = Kind::Agpr;
            }
        }
    }

    /// The marker in the first source's field, and the dword of DPP fields at `at`.
    fn dpp(&mut self, source_at: u32, at: u32) {
        self.fixed_words = at as usize / 32 + 1;
        self.half_register(at, Src0);
        if matches!(self.inst.encoding, Encoding::Dpp16 | Encoding::LongDpp16) {
            self.bits(source_at, 9, opcode::DPP16);
            use control::{BANK_MASK, DPP_PATTERN, FETCH_INACTIVE, ROW_MASK, ZERO_FILL};
            for field in [DPP_PATTERN, FETCH_INACTIVE, ZERO_FILL, BANK_MASK, ROW_MASK] {
                self.control(at + 8 + field.shift, field);
            }
        } else {
            let marker = opcode::DPP8 + control::DPP8_FETCH_INACTIVE.get(self.inst.control);
            let marker = self.bits(source_at, 9, marker);
            self.inst.control = control::DPP8_FETCH_INACTIVE.with(self.inst.control, marker - opcode::DPP8);
            self.control(at + 8, control::DPP8_LANES);
        }
    }

    fn select(&mut self, at: u32, slot: Slot) {
        let code = self.bits(at, 3, self.inst[slot].view.select.sdwa_code());
        match Select::SDWA.get(code as usize) {
            Some(&select) => self.inst[slot].view.select = select,
            None => self.is_malformed = true,
        }
    }

    fn sdwa(&mut self, format: Format) {
        self.fixed_words = 2;
        self.bits(0, 9, opcode::SDWA);
        for (slot, register_at, at) in [(Src0, 32, 48), (Src1, 9, 56)] {
            if self.is_encoded(slot) {
                let code = self.source_code(self.inst[slot], self.info.ty(slot));
                let code = self.bits(register_at, 8, code) & 0xff | u32::from(!self.bit(at + 7, code < 256)) << 8;
                self.found_source(slot, code);
                self.select(at, slot);
                for (offset, modifier) in [(3, Modifiers::SEXT), (4, Modifiers::NEG), (5, Modifiers::ABS)] {
                    self.modifier(at + offset, slot, modifier);
                }
            }
        }
        if format != Format::Vopc {
            self.select(40, Def0);
            self.modifier(43, Def0, Modifiers::SEXT);
            self.modifier(44, Def0, Modifiers::PRESERVE);
            self.flag(45, Flags::CLAMP);
            self.output_scale(46);
        } else if !self.target.has(Feature::SdwaScalarOperands) {
            self.flag(45, Flags::CLAMP);
        } else if !self.inst[Def0].is_none() && self.bit(47, self.inst[Def0].value != Operand::VCC_LO) {
            self.scalar_register(40, 7, Def0);
        }
    }

    #[inline]
    fn output_scale(&mut self, at: u32) {
        self.inst.output_scale = self.bits(at, 2, self.inst.output_scale.into()) as u8;
    }

    #[inline]
    fn op_sel(&mut self, at: u32, width: u32) {
        let bits = self.bits(at, width, if READS { 0 } else { self.target.op_sel(&self.inst) });
        if READS && bits != 0 {
            self.target.set_op_sel(&mut self.inst, bits);
        }
    }

    /// The sources of VOP3 and VOP3P, and the dword of DPP fields.
    #[inline]
    fn long_sources(&mut self, base: u32) {
        self.fixed_words = base as usize / 32 + 2;
        match self.inst.encoding {
            Encoding::LongDpp16 | Encoding::LongDpp8 => self.dpp(32, 64),
            _ => self.source(base + LONG_SOURCES[0], 9, Src0),
        }
        self.source(base + LONG_SOURCES[1], 9, Src1);
        // A sparse matrix instruction accumulates in place, and its third field holds the indices.
        let is_sparse = self.info.unit == Unit::Matrix && self.info.has(Traits::ACCUMULATES);
        self.source(base + LONG_SOURCES[2], 9, if is_sparse { Src3 } else { Src2 });
    }

    #[inline]
    pub(super) fn long_vector(&mut self) {
        if self.target.has_implied_result(self.inst.op) {
            self.bits(0, 8, Operand::EXEC_LO);
        } else if self.info.defs[0] == Type::Mask || self.info.def_class == Class::Scalar {
            self.source(0, 8, Def0);
        } else {
            self.vector_register(0, Def0);
        }
        self.flag(15, Flags::CLAMP);
        self.output_scale(59);
        if self.info.immediate == Immediate::Attribute {
            return self.long_interpolation();
        }
        self.long_sources(0);
        if self.info.srcs[3] == Type::Mask {
            self.implied_vcc(Src3);
        }
        if self.info.defs[1] == Type::Mask {
            self.scalar_register(8, 7, Def1);
            return self.source_modifiers(61, Modifiers::NEG);
        }
        self.op_sel(11, 4);
        if self.info.immediate == Immediate::TruthTable {
            // The table takes the places of `neg`, `abs` and `omod`.
            let table = self.inst.imm as u32;
            let table = self.bits(61, 3, table) | self.bits(8, 3, table >> 3) << 3 | self.bits(59, 2, table >> 6) << 6;
            (self.inst.imm, self.inst.output_scale) = (table as i32, 0);
        } else {
            self.source_modifiers(8, Modifiers::ABS);
            self.source_modifiers(61, Modifiers::NEG);
        }
    }

    #[inline]
    pub(super) fn packed_vector(&mut self) {
        if self.info.unit == Unit::Matrix && self.target.has(Feature::Accumulators) {
            return self.matrix();
        }
        self.vector_register(0, Def0);
        self.long_sources(0);
        self.accumulator_classes();
        self.flag(15, Flags::CLAMP);
        self.source_modifiers(61, Modifiers::NEG);
        self.source_modifiers(8, if self.info.srcs[0] == Type::Mixed { Modifiers::ABS } else { Modifiers::NEG_HIGH });
        if self.info.has(Traits::ACCUMULATES) {
            self.control(11, control::INDEX_KEY);
        } else {
            self.op_sel(11, 3);
        }
        let high = self.inst.op_sel_hi();
        let high = self.bits(59, 2, high) | self.bits(14, 1, high >> 2) << 2;
        if READS {
            // The hardware ignores the bits of sources that the opcode lacks.
            let absent = if self.info.srcs[2] == Type::None { 4 } else { 0 };
            let has_bits = self.target.form(self.inst.op).has(Options::OP_SEL);
            self.inst.set_op_sel_hi(if has_bits { high | absent } else { 7 });
        }
    }

    fn matrix(&mut self) {
        let base = if self.info.has(Traits::SCALED) { 64 } else { 0 };
        self.vector_register(base, Def0);
        self.long_sources(base);
        self.accumulator_bit(base + 15, &[Def0, Src2]);
        self.accumulator_bit(base + 59, &[Src0]);
        self.accumulator_bit(base + 60, &[Src1]);
        self.control(base + 8, control::CBSZ);
        self.control(base + 61, control::BLGP);
        if !self.info.has(Traits::SCALED) {
            return self.control(11, control::ABID);
        }
        self.bits(0, 32, opcode::SCALE_PREFIX);
        self.bit(base + 11, true);
        self.control(11, control::SCALE_BYTE_LOW);
        self.control(59, control::SCALE_BYTE_HIGH);
        let [first, second] = self.inst.scales().map(|scale| self.source_code(scale, Type::B32));
        let (first, second) = (self.bits(32, 9, first), self.bits(41, 9, second));
        self.found_source(Src3, first);
        if first >= 256 && second == first + 1 {
            self.inst[Src3].dwords = 2;
        } else {
            self.inst.imm = second as i32;
        }
    }

    pub(super) fn dual_half(&mut self) {
        self.fixed_words = 2;
        let at = if self.inst.encoding == Encoding::DualX {
            self.vector_register(56, Def0);
            0
        } else {
            // The results differ in their lowest bit, so the second one's field leaves it out.
            let number = self.bits(49, 7, self.inst[Def0].value >> 1) << 1 | !self.words[1] >> 24 & 1;
            self.found(Def0, Kind::Vgpr, number);
            32
        };
        self.source(at, 9, Src0);
        let second = self.second_source();
        self.vector_register(at + 9, second);
    }

    fn attribute(&mut self, channel_at: u32, number_at: u32) {
        let imm = self.inst.imm as u32;
        self.inst.imm = (self.bits(channel_at, 2, imm) | self.bits(number_at, 6, imm >> 2) << 2) as i32;
    }

    pub(super) fn short_interpolation(&mut self) {
        self.vector_register(18, Def0);
        self.vector_register(0, Src0);
        self.attribute(8, 10);
        if self.inst.op == Op::v_interp_mov_f32 {
            self.control(0, control::PARAMETER);
        }
    }

    /// The attribute takes the first source's place in VOP3, so each source sits one place later.
    fn long_interpolation(&mut self) {
        self.fixed_words = 2;
        self.attribute(38, 32);
        self.flag(40, Flags::HIGH);
        if self.inst.op == Op::v_interp_mov_f32 {
            self.control(41, control::PARAMETER);
        }
        for (slot, place) in [(Src0, 1), (Src1, 2)] {
            self.source(LONG_SOURCES[place as usize], 9, slot);
            self.modifier(8 + place, slot, Modifiers::ABS);
            self.modifier(61 + place, slot, Modifiers::NEG);
        }
        self.op_sel(11, 4);
    }

    pub(super) fn register_interpolation(&mut self) {
        self.vector_register(0, Def0);
        self.control(8, Field { width: 3, ..control::WAIT });
        self.op_sel(11, 4);
        self.flag(15, Flags::CLAMP);
        self.long_sources(0);
        self.source_modifiers(61, Modifiers::NEG);
    }

    pub(super) fn direct_load(&mut self) {
        self.vector_register(0, Def0);
        if self.info.immediate == Immediate::Attribute {
            self.attribute(8, 10);
        }
        self.control(16, control::WAIT);
        if self.target.has(Feature::SplitCounters) {
            self.control(23, control::WAIT_SOURCES);
        }
    }
}
