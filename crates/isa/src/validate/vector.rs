//! The constraints of the vector ALU: kinds of operands, the constant bus, modifiers and selections.

use arrayvec::ArrayVec;

use super::{Outcome, Takes, Validator, require, require_of};
use crate::Slot::{self, *};
use crate::{
    Class, Encoding, Feature, Flags, Format, Generation, Immediate, Kind, Modifiers, Op, Operand, Options, Select,
    Target, Traits, Type, Unit, View, control,
};

/// The different scalar registers that an instruction or a pair reads.
pub(super) type ScalarReads = ArrayVec<(Kind, u32, u8), 10>;

impl Validator<'_> {
    #[inline]
    pub(super) fn vector_alu(&mut self) -> Outcome {
        let inst = self.inst;
        let is_plain = |this: &Self, slot| {
            this.is_plain_register(slot, Kind::Vgpr)
                && this.info.class(slot) == Class::Any
                && this.info.unit != Unit::Matrix
        };
        if !is_plain(self, Def0) || !is_plain(self, Def1) {
            self.results()?;
        }
        let mut uniform_reads = u32::from(self.info.has(Traits::READS_M0));
        for slot in Slot::SOURCES {
            if !is_plain(self, slot) {
                self.source(slot)?;
                uniform_reads +=
                    u32::from(inst[slot].is_scalar() || inst[slot].is_constant() && self.literal.is_some());
            }
        }
        if uniform_reads > 1 {
            self.constant_bus()?;
        }
        if inst.flags.bits() as u16 != 0 || inst.flags.bits() >> 16 & 0xff != 0 || inst.output_scale != 0 {
            self.output_modifiers()?;
        }
        if self.has_views() {
            let slots = &Slot::ALL[..if self.info.srcs[3] == Type::None { 5 } else { 6 }];
            slots.iter().filter(|&&slot| inst[slot].view != View::PLAIN).try_for_each(|&slot| self.view(slot))?;
        }
        if self.inst.op == Op::v_interp_mov_f32 {
            require(control::PARAMETER.get(inst.control) < 3, &"there is no such parameter")?;
        }
        if matches!(self.encoding, Encoding::Dpp16 | Encoding::LongDpp16) {
            self.dpp_pattern()?;
        }
        if self.target.has(Feature::True16) && self.format.is_short_vector() {
            self.low_registers()?;
        }
        if self.info.unit == Unit::Matrix {
            self.matrix()?;
        }
        if self.info.has(Traits::SWAPS) {
            self.same_register(Def0, Src1)?;
            self.same_register(Def1, Src0)?;
        }
        self.accumulator()
    }

    fn options(&self) -> Options {
        self.target.form(self.inst.op).options()
    }

    fn is_mfma(&self) -> bool {
        self.info.unit == Unit::Matrix && self.target.has(Feature::Accumulators)
    }

    #[inline]
    fn results(&mut self) -> Outcome {
        let takes = match (self.info.defs[0], self.info.def_class) {
            (Type::Mask, _) if self.target.has_implied_result(self.inst.op) => Takes::NOTHING,
            (Type::Mask, _) => return self.lane_mask(Def0),
            (_, Class::Scalar) => Takes::SCALAR | Takes::STATUS,
            (_, Class::Accumulator) => Takes::ACCUMULATOR,
            _ if self.is_mfma() => Takes::VECTOR | Takes::ACCUMULATOR,
            _ => Takes::VECTOR,
        };
        self.operand(Def0, takes)?;
        if self.info.defs[1] == Type::Mask { self.lane_mask(Def1) } else { self.operand(Def1, Takes::VECTOR) }
    }

    fn lane_mask(&mut self, slot: Slot) -> Outcome {
        let has_short_field = slot == Def1 || self.encoding == Encoding::Sdwa;
        self.operand(slot, if has_short_field { Takes::SCALAR } else { Takes::SCALAR | Takes::STATUS })?;
        if self.target.needs_vcc(self.inst.op, self.encoding) { self.vcc(slot) } else { Ok(()) }
    }

    #[inline]
    fn source(&mut self, slot: Slot) -> Outcome {
        if self.info.ty(slot) == Type::Mask {
            return self.lane_mask(slot);
        }
        let takes = match self.info.class(slot) {
            Class::Any if self.info.unit == Unit::Matrix => self.matrix_source(slot),
            Class::Any => self.by_encoding(slot),
            Class::Vector | Class::Tied if self.is_mfma() && slot != Src3 => Takes::VECTOR | Takes::ACCUMULATOR,
            Class::Vector | Class::Tied => Takes::VECTOR,
            Class::Accumulator => Takes::ACCUMULATOR,
            Class::Scalar if slot == Src1 && matches!(self.inst.op, Op::v_readlane_b32 | Op::v_writelane_b32) => {
                Takes::SCALAR_OR_INLINE
            }
            Class::Scalar | Class::ScalarRegister => self.by_encoding(slot) - Takes::VECTOR,
            Class::Literal => Takes::LITERAL,
        };
        let operand = self.inst[slot];
        if operand.kind == Kind::Sgpr && operand.value == Operand::LDS_DIRECT {
            return self.lds_direct(slot, takes);
        }
        let outcome = self.operand(slot, takes);
        if self.encoding == Encoding::Sdwa && takes == Takes::VECTOR && !operand.is_vector() && outcome.is_err() {
            return Err((Some(slot), &"{} SDWA takes only vector registers"));
        }
        outcome
    }

    /// What the encoding has room for in a source's field.
    #[inline]
    fn by_encoding(&self, slot: Slot) -> Takes {
        let has = |feature| self.target.has(feature);
        Takes::VECTOR
            | match self.encoding {
                Encoding::Sdwa if has(Feature::SdwaScalarOperands) => Takes::SCALAR_OR_INLINE,
                Encoding::Sdwa | Encoding::Dpp16 | Encoding::Dpp8 => Takes::empty(),
                Encoding::LongDpp16 | Encoding::LongDpp8 => match slot {
                    Src0 => Takes::empty(),
                    Src1 if self.target.generation() < Generation::Gfx12 || self.info.srcs[1] == Type::Mixed => {
                        Takes::empty()
                    }
                    _ if self.format == Format::Vop3p && self.info.srcs[0] == Type::B32 => Takes::empty(),
                    _ => Takes::SCALAR_OR_INLINE,
                },
                _ if self.format.is_short_vector() && slot == Src0 => Takes::UNIFORM,
                _ if self.format.is_short_vector() => Takes::empty(),
                _ if has(Feature::LongLiteral) => Takes::UNIFORM,
                _ => Takes::SCALAR_OR_INLINE,
            }
    }

    /// The addend or the scales.
    fn matrix_source(&self, slot: Slot) -> Takes {
        match slot {
            Src3 => Takes::VECTOR | Takes::SCALAR_OR_INLINE,
            _ if self.info.srcs[2] == Type::F64 => Takes::VECTOR | Takes::ACCUMULATOR | Takes::INLINE | Takes::STATUS,
            _ if self.is_mfma() => Takes::VECTOR | Takes::ACCUMULATOR | Takes::INLINE,
            _ if self.inst[slot].kind == Kind::Sgpr && self.inst[slot].value == Operand::NULL => Takes::SCALAR,
            _ => Takes::VECTOR | Takes::INLINE,
        }
    }

    fn matrix(&self) -> Outcome {
        let lacks_blgp =
            self.is_mfma() && self.info.has(Traits::ACCUMULATES) && control::BLGP.get(self.inst.control) != 0;
        let lacks_abid = self.info.has(Traits::FORMATTED) && control::ABID.get(self.inst.control) != 0;
        require(!lacks_blgp && !lacks_abid, &"the instruction does not take this modifier")?;
        let (result, addend) = (self.inst[Def0], self.inst[Src2]);
        if !self.is_mfma() || !addend.is_vector() || result.is_virtual() || addend.is_virtual() {
            return Ok(());
        }
        require_of(Src2, result.kind == addend.kind, &"the addend and the result must be in the same register bank")?;
        let distance = result.value.abs_diff(addend.value);
        let is_clear = distance == 0 || distance >= result.dwords.into() || result.dwords <= 4;
        require_of(
            Src2,
            is_clear || self.info.has(Traits::FORMATTED),
            &"the addend must be the result's registers, or lie clear of them",
        )
    }

    fn lds_direct(&self, slot: Slot, takes: Takes) -> Outcome {
        let exists = self.target.generation() <= Generation::Gfx10 && !self.target.has(Feature::Accumulators);
        if matches!(self.encoding, Encoding::DualX | Encoding::DualY) && slot == Src0 {
            return Ok(());
        }
        require_of(slot, exists, &"{} has no `lds_direct`")?;
        let is_plain = matches!(self.encoding, Encoding::Native | Encoding::Long) && self.info.srcs[0].dwords() == 1;
        let is_indexed = self.info.has(Traits::READS_M0) && takes == Takes::VECTOR;
        let is_reversed = self.inst.op.name().contains("rev_") && self.inst.op != Op::v_bfrev_b32;
        let is_allowed = slot == Src0 && takes.contains(Takes::VECTOR) && is_plain && !is_reversed && !is_indexed;
        require_of(slot, is_allowed, &"`lds_direct` can only be the first source of an opcode that is not reversed")
    }

    pub(super) fn add_scalar_reads(&self, reads: &mut ScalarReads) {
        let implied = self.info.has(Traits::READS_M0).then_some(Operand::sgpr(Operand::M0, 1));
        let sources = Slot::SOURCES.into_iter().filter(|&slot| self.info.ty(slot) != Type::None);
        // An implied VCC counts as the whole pair, also in wave32.
        let is_implied = |slot| self.info.ty(slot) == Type::Mask && self.target.needs_vcc(self.inst.op, self.encoding);
        let read = |slot| if is_implied(slot) { Operand { dwords: 2, ..self.inst[slot] } } else { self.inst[slot] };
        for operand in sources.map(read).chain(implied).filter(|operand| operand.is_scalar()) {
            let is_free = operand.kind == Kind::Sgpr && matches!(operand.value, Operand::NULL | Operand::LDS_DIRECT);
            let read = (operand.kind, operand.value, operand.dwords);
            if !is_free && !reads.contains(&read) {
                reads.push(read);
            }
        }
    }

    fn constant_bus(&self) -> Outcome {
        let mut reads = ScalarReads::new();
        self.add_scalar_reads(&mut reads);
        let mut count = reads.len() as u32;
        if self.literal.is_some() {
            // One literal counts twice if it is read at two sizes.
            let is_literal =
                |slot: &Slot| self.inst[*slot].is_constant() && !self.inst[*slot].is_inline(self.info.ty(*slot));
            let mut sizes = Slot::SOURCES.into_iter().filter(is_literal).map(|slot| self.info.ty(slot).dwords());
            let first = sizes.next();
            count += 1 + u32::from(sizes.any(|size| Some(size) != first));
        }
        let lane = self.inst[Src1];
        let is_lane_in_m0 = self.inst.op == Op::v_writelane_b32 && (lane.kind, lane.value) == (Kind::Sgpr, Operand::M0);
        match self.target.constant_bus_limit(self.inst.op) {
            limit if count <= limit || is_lane_in_m0 => Ok(()),
            1 => Err((None, &"the instruction can read only one scalar register or literal on {}")),
            _ => Err((None, &"the instruction can read only two scalar registers or literals on {}")),
        }
    }

    fn output_modifiers(&self) -> Outcome {
        let (has_clamp, has_scale) = self.target.output_modifiers(self.inst.op, self.encoding);
        let is_half_interpolation = self.info.immediate == Immediate::Attribute && self.inst.op.name().ends_with("f16");
        let mut allowed = Flags::empty();
        allowed.set(Flags::CLAMP, has_clamp);
        allowed.set(Flags::HIGH, is_half_interpolation);
        self.flags(allowed)?;
        let scale = self.inst.output_scale;
        require(scale == 0 || has_scale && scale < 4, &"this form of the instruction has no output modifier on {}")
    }

    fn view(&self, slot: Slot) -> Outcome {
        let View { select, mut modifiers } = self.inst[slot].view;
        if self.info.class(slot) == Class::Tied {
            let follows_result = select == self.inst[Def0].view.select || select == Select::Word0;
            return require_of(slot, follows_result && modifiers.is_empty(), &"the accumulator takes no modifier");
        }
        let has_no_bit = self.info.ty(slot) == Type::Mask
            && slot == Def0
            && (self.encoding != Encoding::Long || self.info.has(Traits::WRITES_EXEC));
        let is_absent = self.info.ty(slot) == Type::None && self.info.immediate != Immediate::Attribute;
        require_of(slot, !has_no_bit && !is_absent, &"`op_sel` has no bit for this operand")?;
        if self.encoding == Encoding::Sdwa {
            return self.sdwa_view(slot);
        }
        let has_op_sel = !self.format.is_short_vector() && self.options().contains(Options::OP_SEL);

        let keeps = modifiers.contains(Modifiers::PRESERVE);
        let is_selectable = match select {
            Select::Dword => true,
            Select::Word0 | Select::Word1 if self.info.ty(slot) == Type::Mixed => true,
            Select::Word0 if slot.is_def() => {
                self.target.selects_words(self.inst.op, slot) && keeps != self.target.zeroes_high_half(self.inst.op)
            }
            Select::Word0 => self.target.selects_words(self.inst.op, slot),
            Select::Word1 => {
                let has_halves = self.target.is_half(self.inst.op, slot)
                    && (self.inst[slot].is_vector() || !self.format.is_short_vector());
                self.target.selects_words(self.inst.op, slot) && (has_op_sel || has_halves) && keeps == slot.is_def()
            }
            _ if slot == Src0 => self.info.has(Traits::BYTE_SOURCE) && (has_op_sel || select == Select::Byte0),
            _ => slot == Def0 && self.info.has(Traits::BYTE_RESULT) && keeps,
        };
        require_of(slot, is_selectable, &"this encoding cannot select that part of the operand on {}")?;
        if slot.is_def() {
            modifiers -= Modifiers::PRESERVE;
        }
        let mut allowed = self.target.source_modifiers(self.inst.op, self.encoding, slot);
        let is_dot_factor = self.format == Format::Vop3
            && self.info.ty(slot).is_packed()
            && self.info.defs[0].is_16_bit()
            && self.target.has(Feature::True16);
        allowed.set(Modifiers::LOW_FROM_HIGH, has_op_sel && !is_dot_factor && !self.info.has(Traits::LANE_FLAGS));
        allowed.set(
            Modifiers::HIGH_FROM_LOW,
            has_op_sel && self.format == Format::Vop3p && self.info.ty(slot) != Type::Mixed,
        );
        require_of(slot, allowed.contains(modifiers), &"the operand does not take this modifier in this encoding")
    }

    fn sdwa_view(&self, slot: Slot) -> Outcome {
        let modifiers = self.inst[slot].view.modifiers;
        let has_selection = match slot {
            Def0 => self.target.has_sdwa_result(self.inst.op),
            Src0 | Src1 => self.info.ty(slot) != Type::None,
            _ => false,
        };
        require_of(slot, has_selection, &"SDWA cannot select a part of this operand")?;
        let is_allowed = match slot {
            Def0 => [Modifiers::empty(), Modifiers::SEXT, Modifiers::PRESERVE].contains(&modifiers),
            _ => self.target.source_modifiers(self.inst.op, self.encoding, slot).contains(modifiers),
        };
        require_of(slot, is_allowed, &"in SDWA, a float takes `neg` and `abs`, and an integer takes `sext`")
    }

    fn dpp_pattern(&self) -> Outcome {
        let has = |feature| self.target.has(feature);
        let pattern = control::DPP_PATTERN.get(self.inst.control);
        let exists = pattern < 256 || self.target.dpp_pattern(pattern).is_some();
        require(exists, &"{} does not have this DPP pattern")?;
        require(has(Feature::Dpp8) || control::FETCH_INACTIVE.get(self.inst.control) == 0, &"{} DPP has no `fi`")?;
        let is_wide = self.info.defs[0].dwords() == 2 || self.info.srcs[0].dwords() == 2;
        require(
            !is_wide || pattern >> 4 == 0x15 || !has(Feature::DppRowNewBroadcast),
            &"DPP on 64-bit operands has only `row_newbcast`",
        )
    }

    /// The 32-bit encodings reach only v0 to v127 with a 16-bit operand. A virtual register might get any number, so it
    /// passes only if VOP3 is there to fall back on.
    fn low_registers(&self) -> Outcome {
        for slot in Slot::ALL {
            let is_low = match self.inst[slot].kind {
                Kind::Vgpr => self.inst[slot].value < 128,
                Kind::VirtualVector => !self.options().contains(Options::SHORT_ONLY),
                _ => true,
            };
            require_of(
                slot,
                is_low || !self.target.is_half(self.inst.op, slot),
                &"a 16-bit operand of a 32-bit encoding must be in v0 to v127 on {}",
            )?;
        }
        Ok(())
    }
}

impl Target {
    /// Whether an opcode takes `clamp`, and whether it takes `omod`, in this encoding.
    pub fn output_modifiers(&self, op: Op, encoding: Encoding) -> (bool, bool) {
        let (form, is_later_sdwa) = (self.form(op), self.has(Feature::SdwaScalarOperands));
        match (self.format(op, encoding), encoding) {
            (Format::Vopc, Encoding::Sdwa) => (!is_later_sdwa, false),
            (_, Encoding::Sdwa) => (true, is_later_sdwa && op.info().defs[0].is_float()),
            (Format::Vop3 | Format::Vop3p | Format::Vinterp, _) => (form.has(Options::CLAMP), form.has(Options::OMOD)),
            _ => (false, false),
        }
    }

    /// Which of `NEG`, `NEG_HIGH`, `ABS` and `SEXT` a source takes in this encoding.
    pub fn source_modifiers(&self, op: Op, encoding: Encoding, slot: Slot) -> Modifiers {
        let (info, form) = (op.info(), self.form(op));
        let ty = info.ty(slot);
        let is_float = ty.is_float() || form.has(Options::FLOAT_MODIFIERS);
        let when = |condition: bool, modifiers| if condition { modifiers } else { Modifiers::empty() };
        let floats = when(is_float, Modifiers::NEG | Modifiers::ABS);
        match (self.format(op, encoding), encoding) {
            _ if slot.is_def() || matches!(ty, Type::None | Type::Mask) || form.has(Options::NO_MODIFIERS) => {
                Modifiers::empty()
            }
            (_, Encoding::Sdwa) if info.has(Traits::BYTE_SOURCE | Traits::WORD_SOURCE) => Modifiers::empty(),
            (_, Encoding::Sdwa) => floats | when(!ty.is_float(), Modifiers::SEXT),
            (_, Encoding::Dpp16) => floats,
            (Format::Vop3, _) if info.defs[1] == Type::Mask => floats - Modifiers::ABS,
            // Assembly text calls this bit `sext` on an integer.
            (Format::Vop3, _) => floats | when(form.has(Options::SEXT), Modifiers::NEG),
            (Format::Vop3p, _) if ty == Type::Mixed => floats,
            (Format::Vop3p, _) if info.unit == Unit::Matrix && self.has(Feature::Accumulators) => Modifiers::empty(),
            (Format::Vop3p, _) => when(slot != Src3, Modifiers::NEG | Modifiers::NEG_HIGH),
            (Format::Vinterp, _) => Modifiers::NEG,
            _ => Modifiers::empty(),
        }
    }

    /// Whether the SDWA form of an opcode has `dst_sel` and `dst_unused`.
    pub fn has_sdwa_result(&self, op: Op) -> bool {
        !matches!(op.info().defs[0], Type::None | Type::Mask) && !op.has(Traits::BYTE_SOURCE | Traits::WORD_SOURCE)
    }
}
