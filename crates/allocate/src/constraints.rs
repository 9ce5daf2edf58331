//! What an instruction demands of the registers of its operands, beyond their bank and alignment.

use wavefold_isa::{Encoding, Feature, Inst, Op, Operand, Select, Target, Traits, Type, Unit};

#[derive(Clone, Copy, Default)]
pub struct Constraints {
    /// For each result, the source that must be in its register.
    pub tied_sources: [Option<u8>; 2],
    /// `srcs[2]` may be exactly in the result's registers, whatever `early_clobber` says.
    pub has_accumulator: bool,
    /// It writes its result before it has read all of its other sources.
    pub early_clobber: bool,
    /// Its lane mask source, or its lane mask result, must be VCC.
    pub vcc_source: bool,
    pub vcc_result: bool,
}

impl Constraints {
    /// Tells quickly that an instruction has no constraints, no lane masks and no part in a clause. Most do not.
    #[inline(always)]
    pub fn are_absent(inst: &Inst) -> bool {
        let info = inst.op.info();
        matches!(info.unit, Unit::Scalar | Unit::Vector | Unit::Transcendental | Unit::Lds)
            & !info.has(Traits::ACCUMULATES | Traits::SWAPS)
            & inst.srcs[Inst::TIED].is_none()
            & (info.defs[0] != Type::Mask)
            & (info.defs[1] == Type::None)
            & (info.srcs[2] != Type::Mask)
            & !is_wide_sad(inst.op)
    }

    #[inline]
    pub fn of(inst: &Inst, target: &Target) -> Self {
        let info = inst.op.info();
        let mut constraints = Self::default();
        let is_vector_alu = info.unit.is_vector_alu();
        if info.has(Traits::ACCUMULATES) {
            constraints.tied_sources[0] = Some(2);
        } else if info.has(Traits::SWAPS) {
            constraints.tied_sources = [Some(1), Some(0)];
        } else if matches!(info.unit, Unit::Buffer | Unit::ScalarMemory) {
            let reads_result = info.has(Traits::ATOMIC | Traits::PARTIAL) && !inst.defs[0].is_none();
            constraints.tied_sources[0] = (reads_result && !inst.srcs[1].is_none()).then_some(1);
        } else if !inst.srcs[Inst::TIED].is_none() && info.srcs[Inst::TIED] == Type::None {
            constraints.tied_sources[0] = Some(Inst::TIED as u8);
        }
        if inst.defs[0].dwords > 1 {
            constraints.has_accumulator = info.unit == Unit::Matrix && !info.has(Traits::ACCUMULATES);
            constraints.early_clobber = match info.unit {
                Unit::Matrix => inst.defs[0].dwords > 4 || !target.has(Feature::Accumulators),
                // A replay would read a base that the first dwords have overwritten.
                Unit::ScalarMemory => target.xnack().may_be_on(),
                _ => match inst.op {
                    Op::v_mad_u64_u32 | Op::v_mad_i64_i32 => {
                        target.has(Feature::True16) && !target.has(Feature::SplitCounters)
                    }
                    op => is_wide_sad(op),
                },
            };
        }
        let writes_mask = info.defs.contains(&Type::Mask);
        if is_vector_alu && (writes_mask || info.srcs[2] == Type::Mask || info.srcs[3] == Type::Mask) {
            let needs_vcc =
                matches!(inst.op, Op::v_div_fmas_f32 | Op::v_div_fmas_f64) || needs_short_form(inst, target);
            constraints.vcc_source = needs_vcc && info.srcs.contains(&Type::Mask);
            constraints.vcc_result = needs_vcc && writes_mask;
        }
        constraints
    }

    /// The result whose registers source `slot` must or may share.
    #[inline]
    pub fn shared_with(self, slot: u8) -> Option<usize> {
        match self.tied_sources {
            [first, _] if first == Some(slot) || self.has_accumulator && slot == 2 => Some(0),
            [_, second] => (second == Some(slot)).then_some(1),
        }
    }
}

#[inline(always)]
fn is_wide_sad(op: Op) -> bool {
    matches!(op, Op::v_qsad_pk_u16_u8 | Op::v_mqsad_pk_u16_u8 | Op::v_mqsad_u32_u8)
}

/// Whether no encoding that can name a lane mask's register can express `inst`.
fn needs_short_form(inst: &Inst, target: &Target) -> bool {
    let info = inst.op.info();
    let has_selection = inst.srcs.iter().chain(&inst.defs).any(|operand| operand.view.select != Select::Dword);
    let is_literal = |(source, ty): (&Operand, Type)| source.is_constant() && !source.is_inline(ty);
    match inst.encoding {
        Encoding::Dpp16 | Encoding::Dpp8 => true,
        _ if has_selection && target.has(Feature::Sdwa) => {
            info.defs[0] != Type::Mask || !target.has(Feature::SdwaScalarOperands)
        }
        _ => !target.has(Feature::LongLiteral) && inst.srcs.iter().zip(info.srcs).any(is_literal),
    }
}

/// The source that gives `inst` a shorter encoding if the result takes its register.
#[inline]
pub fn accumulator_hint(inst: &Inst) -> Option<Operand> {
    let source = match inst.op {
        Op::v_fma_f32 | Op::v_mad_f32 | Op::v_fma_f16 | Op::v_mad_f16 | Op::v_dot2_f32_f16 => inst.srcs[2],
        Op::s_add_i32 | Op::s_mul_i32 if inst.srcs[1].is_constant() => inst.srcs[0],
        _ => return None,
    };
    source.is_virtual().then_some(source)
}

/// Where the hardware may replay a run of memory instructions, whether `inst` belongs in a scalar or a vector one.
#[inline]
pub fn clause_kind(inst: &Inst, target: &Target) -> Option<bool> {
    let unit = inst.op.unit();
    let is_replayed = (unit == Unit::ScalarMemory || unit.is_vector_memory()) && target.xnack().may_be_on();
    is_replayed.then_some(unit == Unit::ScalarMemory)
}
