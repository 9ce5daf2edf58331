//! The operand constraints of every encoding, for the compiler's questions and the assembler's errors alike.
//!
//! A virtual register passes if some physical one would: an encoding that `Target::needs_vcc` takes any virtual lane
//! mask, and operands that must share a register need not yet do so. Nothing here allocates.

mod memory;
mod pair;
mod vector;

use std::fmt;

use crate::{
    Class, Encoding, Feature, Flags, Format, Generation, Immediate, Info, Inst, Kind, Op, Operand, Slot, Target,
    Traits, Type, Unit, View,
};

/// Why an instruction cannot be encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The operand at fault, if it is one.
    pub slot: Option<Slot>,
    target: Target,
    /// `{}` stands for the target's name.
    reason: &'static &'static str,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason.replace("{}", self.target.name()))
    }
}

impl std::error::Error for Refusal {}

/// A set of encodings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Encodings(u16);

impl Encodings {
    #[inline]
    pub const fn contains(self, encoding: Encoding) -> bool {
        self.0 >> encoding as u16 & 1 != 0
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl Encoding {
    /// The encodings that mean the same as this one, the one to prefer first.
    #[inline]
    pub const fn alternatives(self) -> &'static [Self] {
        match self {
            Self::Dpp16 | Self::LongDpp16 => &[Self::Dpp16, Self::LongDpp16],
            Self::Dpp8 | Self::LongDpp8 => &[Self::Dpp8, Self::LongDpp8],
            _ => &[Self::Native, Self::Long, Self::Sdwa],
        }
    }
}

impl Target {
    /// Checks that an instruction can be encoded in the encoding that it names.
    #[inline]
    pub fn validate(&self, inst: &Inst) -> Result<(), Refusal> {
        self.validate_as(inst, inst.encoding)
    }

    /// Checks that an instruction could be encoded in this encoding.
    pub fn validate_as(&self, inst: &Inst, encoding: Encoding) -> Result<(), Refusal> {
        Validator::new(self, inst, encoding).run().map_err(|(slot, reason)| Refusal { slot, target: *self, reason })
    }

    /// Which of the alternatives of its encoding could hold an instruction.
    pub fn encodings(&self, inst: &Inst) -> Encodings {
        let fitting = inst.encoding.alternatives().iter().filter(|&&encoding| self.fits(inst, encoding));
        Encodings(fitting.fold(0, |set, &encoding| set | 1 << encoding as u16))
    }

    /// The first of `Target::encodings`, which is also the shortest. It does not try the others.
    #[inline]
    pub fn best_encoding(&self, inst: &Inst) -> Option<Encoding> {
        inst.encoding.alternatives().iter().copied().find(|&encoding| self.fits(inst, encoding))
    }

    #[inline]
    fn fits(&self, inst: &Inst, encoding: Encoding) -> bool {
        self.supports_encoding(inst.op, encoding) && self.validate_as(inst, encoding).is_ok()
    }

    /// Whether the lane masks of this opcode must be VCC in this encoding.
    #[inline]
    pub fn needs_vcc(&self, op: Op, encoding: Encoding) -> bool {
        let info = op.info();
        let has_mask = info.defs.contains(&Type::Mask) && !self.has_implied_result(op) || info.srcs[2] == Type::Mask;
        match (self.format(op, encoding), encoding) {
            (Format::Vopc, Encoding::Sdwa) => !self.has(Feature::SdwaScalarOperands),
            (Format::Vopc | Format::Vop2, _) => has_mask,
            _ => info.srcs[0] == Type::Mask || info.srcs[3] == Type::Mask,
        }
    }

    /// Whether it is a comparison that writes only EXEC, and so leaves `defs[0]` empty.
    #[inline]
    pub fn has_implied_result(&self, op: Op) -> bool {
        op.has(Traits::WRITES_EXEC) && op.info().defs[0] == Type::Mask && self.has(Feature::CmpxWritesOnlyExec)
    }

    /// Whether the top bit of the register number in this slot picks a half, which puts v128 and up out of reach.
    #[inline]
    pub(crate) fn has_half_bit(&self, inst: &Inst, slot: Slot) -> bool {
        self.is_half(inst.op, slot) && self.format(inst.op, inst.encoding).is_short_vector()
    }

    /// Whether memory instructions have `Flags::DLC`.
    #[inline]
    pub(crate) fn has_third_cache_bit(&self) -> bool {
        self.generation() >= Generation::Gfx10 || self.has(Feature::Accumulators)
    }

    /// As `validate`, once the registers are allocated.
    #[inline]
    pub(crate) fn validate_final(&self, inst: &Inst) -> Result<(), Refusal> {
        self.validate(inst)?;
        let is_pending = |slot: Slot| inst[slot].is_virtual() || inst[slot].kind == Kind::Undef;
        match Slot::ALL.into_iter().find(|&slot| is_pending(slot) && inst.op.info().ty(slot) != Type::None) {
            Some(slot) => Err(self.refuse(Some(slot), &"the operand has no register yet")),
            None => Ok(()),
        }
    }

    pub(crate) fn refuse(&self, slot: Option<Slot>, reason: &'static &'static str) -> Refusal {
        Refusal { slot, target: *self, reason }
    }
}

bitflags::bitflags! {
    /// What a slot can hold.
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Takes: u8 {
        const NOTHING = 1;
        const VECTOR = 1 << 1;
        const ACCUMULATOR = 1 << 2;
        const SCALAR = 1 << 3;
        /// The read-only values, such as `src_scc`.
        const STATUS = 1 << 4;
        const INLINE = 1 << 5;
        const LITERAL = 1 << 6;
        const SCALAR_OR_INLINE = Self::SCALAR.bits() | Self::STATUS.bits() | Self::INLINE.bits();
        const UNIFORM = Self::SCALAR_OR_INLINE.bits() | Self::LITERAL.bits();
    }
}

/// The reason is behind a thin pointer so that an outcome fits in two machine registers.
type Outcome = Result<(), (Option<Slot>, &'static &'static str)>;

#[inline]
fn require(holds: bool, reason: &'static &'static str) -> Outcome {
    if holds { Ok(()) } else { Err((None, reason)) }
}

#[inline]
fn require_of(slot: Slot, holds: bool, reason: &'static &'static str) -> Outcome {
    if holds { Ok(()) } else { Err((Some(slot), reason)) }
}

struct Validator<'a> {
    target: &'a Target,
    inst: &'a Inst,
    info: &'static Info,
    encoding: Encoding,
    format: Format,
    literal: Option<u32>,
}

impl<'a> Validator<'a> {
    #[inline]
    fn new(target: &'a Target, inst: &'a Inst, encoding: Encoding) -> Self {
        Self { target, inst, info: inst.op.info(), encoding, format: target.format(inst.op, encoding), literal: None }
    }

    #[inline]
    fn run(&mut self) -> Outcome {
        use Format::*;
        let is_own_format = self.encoding == Encoding::Native && self.format != Absent;
        if !is_own_format && !self.target.supports_encoding(self.inst.op, self.encoding) {
            require(self.target.supports(self.inst.op), &"{} does not have this instruction")?;
            return Err((None, &"the instruction does not have this encoding on {}"));
        }
        match self.format {
            Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vintrp | Vinterp => self.vector_alu()?,
            Sop1 | Sop2 | Sopc | Sopk | Sopp => self.scalar_alu()?,
            _ => self.memory()?,
        }
        let imm = self.inst.imm;
        match self.info.immediate {
            Immediate::None | Immediate::Probe | Immediate::Prefetch => Ok(()),
            Immediate::Signed | Immediate::Label => {
                require(i16::try_from(imm).is_ok(), &"the value does not fit 16 signed bits")
            }
            Immediate::GprIndex => require((0..16).contains(&imm), &"the mode has only 4 bits"),
            Immediate::Attribute => require((0..33 << 2).contains(&imm), &"the last attribute is `attr32`"),
            Immediate::TruthTable => require(u8::try_from(imm).is_ok(), &"the value does not fit 8 bits"),
            Immediate::Message if self.format == Sop1 => {
                require(u8::try_from(imm).is_ok(), &"the message does not fit 8 bits")
            }
            _ => require(u16::try_from(imm).is_ok(), &"the value does not fit 16 unsigned bits"),
        }
    }

    /// Refuses the flags that an encoding could hold, other than `allowed`.
    #[inline]
    fn flags(&self, allowed: Flags) -> Outcome {
        let refused = self.inst.flags.bits() & !allowed.bits() & (Flags::CONTRACT.bits() - 1);
        require(refused & Flags::CLAMP.bits() == 0, &"this form of the instruction has no `clamp` on {}")?;
        require(refused == 0, &"the instruction does not take this modifier on {}")
    }

    #[inline]
    fn has_views(&self) -> bool {
        let bits = |operand: &Operand| operand.view.select as u8 | operand.view.modifiers.bits();
        self.inst.defs.iter().chain(&self.inst.srcs).fold(0, |all, operand| all | bits(operand)) != 0
    }

    /// Checks that no operand has a view, and no result a scale.
    #[inline]
    fn plain_operands(&self) -> Outcome {
        if self.has_views() {
            let slot = Slot::ALL.into_iter().find(|&slot| self.inst[slot].view != View::PLAIN);
            return Err((slot, &"the operand takes no modifier or selection"));
        }
        require(self.inst.output_scale == 0, &"the instruction has no output modifier")
    }

    #[inline]
    fn scalar_alu(&mut self) -> Outcome {
        self.flags(Flags::empty())?;
        self.plain_operands()?;
        for slot in Slot::ALL {
            if self.is_plain_register(slot, Kind::Sgpr) && self.info.class(slot) != Class::Literal {
                continue;
            }
            let takes = match (self.info.ty(slot), self.info.class(slot)) {
                (Type::Mask, _) => Takes::NOTHING | Takes::SCALAR,
                _ if slot.is_def() => Takes::SCALAR,
                (Type::B32, Class::ScalarRegister) if self.format == Format::Sop1 => Takes::SCALAR | Takes::STATUS,
                (_, Class::ScalarRegister | Class::Tied) => Takes::SCALAR,
                (_, Class::Literal) => Takes::LITERAL,
                _ => Takes::UNIFORM,
            };
            self.operand(slot, takes)?;
        }
        if self.info.srcs[0] == Type::Mask && !self.inst.srcs[0].is_none() {
            self.vcc(Slot::Src0)?;
        }
        if self.info.unit == Unit::Control
            && self.format == Format::Sopk
            && self.target.generation() >= Generation::Gfx11
        {
            let count = self.inst.srcs[0];
            require_of(
                Slot::Src0,
                count.is_none() || count.value == Operand::NULL,
                &"the register must be `null` on {}",
            )?;
        }
        self.accumulator()
    }

    /// Whether a slot is rightly empty, or holds numbered or virtual registers of this bank, of the size of its type and
    /// aligned. Most operands are like that, and every encoding takes them where the opcode's class does.
    #[inline(always)]
    fn is_plain_register(&self, slot: Slot, bank: Kind) -> bool {
        let (operand, ty) = (self.inst[slot], self.info.ty(slot));
        let (unallocated, count) = match bank {
            Kind::Sgpr => (Kind::VirtualScalar, Operand::FLAT_SCRATCH_LO),
            _ => (Kind::VirtualVector, 256),
        };
        let is_sized = match operand.dwords {
            1 => matches!(ty, Type::B32 | Type::F32 | Type::B16 | Type::F16),
            2 => matches!(ty, Type::B64 | Type::I64 | Type::F64) && operand.value & 1 == 0,
            _ => return operand.is_none() && ty == Type::None,
        };
        is_sized && (operand.kind == unallocated || operand.kind == bank && operand.value < count)
    }

    /// Checks the kind and size of an operand, that its registers exist, and that there is only one literal.
    #[inline(always)]
    fn operand(&mut self, slot: Slot, takes: Takes) -> Outcome {
        let (operand, ty) = (self.inst[slot], self.info.ty(slot));
        if ty == Type::None {
            let is_spare = operand.is_none() || slot == Slot::SOURCES[Inst::TIED];
            return require_of(slot, is_spare, &"the instruction has no such operand");
        }
        let is = match operand.kind {
            Kind::Vgpr | Kind::VirtualVector => Takes::VECTOR,
            Kind::Sgpr if operand.value == Operand::LDS_DIRECT => {
                return Err((Some(slot), &"`lds_direct` cannot be used here"));
            }
            Kind::Sgpr if operand.value > Operand::EXEC_LO + 1 => Takes::STATUS,
            Kind::Sgpr | Kind::VirtualScalar => Takes::SCALAR,
            Kind::Agpr => Takes::ACCUMULATOR,
            Kind::None => return require_of(slot, takes.contains(Takes::NOTHING), expectation(takes)),
            Kind::Undef => return Ok(()),
            Kind::Const | Kind::ConstHigh | Kind::Literal | Kind::Inline => return self.constant(slot, takes),
        };
        let may_be_accumulator = operand.kind == Kind::VirtualVector && takes.contains(Takes::ACCUMULATOR);
        require_of(slot, takes.contains(is) || may_be_accumulator, expectation(takes))?;
        require_of(
            slot,
            operand.dwords == self.target.dwords(self.inst, slot),
            &"the operand has the wrong number of registers",
        )?;
        if operand.kind == Kind::Vgpr && operand.dwords == 1 && operand.value < 256 || operand.is_virtual() {
            return Ok(());
        }
        self.physical_register(slot, operand)
    }

    fn physical_register(&self, slot: Slot, operand: Operand) -> Outcome {
        let exists = match operand.kind {
            Kind::Sgpr => self.target.has_scalar_register(operand),
            _ => operand.value <= 256 - u32::from(operand.dwords),
        };
        require_of(slot, exists, &"{} has no such register")?;
        let is_value = operand.kind == Kind::Sgpr && (operand.value == Operand::NULL || operand.value >= 128);
        let is_aligned = operand.value & (self.target.tuple_alignment(operand.kind, operand.dwords) - 1) == 0;
        match operand.kind {
            _ if is_aligned || is_value => Ok(()),
            Kind::Sgpr => {
                Err((Some(slot), &"a scalar pair starts at an even register, and a longer tuple at a multiple of 4"))
            }
            _ => require_of(
                slot,
                self.inst.op == Op::ds_read_b96_tr_b6,
                &"a vector tuple starts at an even register on {}",
            ),
        }
    }

    fn constant(&mut self, slot: Slot, takes: Takes) -> Outcome {
        let (operand, ty) = (self.inst[slot], self.info.ty(slot));
        if takes.contains(Takes::INLINE) && operand.is_inline(ty) {
            return Ok(());
        }
        if !takes.contains(Takes::LITERAL) {
            require_of(slot, takes.contains(Takes::INLINE), expectation(takes))?;
            return Err((Some(slot), &"this encoding has no room for a literal on {}: the constant must be inline"));
        }
        let literal = operand.literal(ty);
        require_of(slot, literal.is_some(), &"no 32-bit literal gives this constant")?;
        let is_only = self.literal.is_none() || self.literal == literal;
        self.literal = literal;
        require_of(slot, is_only, &"an instruction can have only one literal")
    }

    #[inline]
    fn vcc(&self, slot: Slot) -> Outcome {
        let operand = self.inst[slot];
        let is_vcc = operand.kind != Kind::Sgpr || operand.value == Operand::VCC_LO;
        require_of(slot, is_vcc, &"the lane mask must be VCC in this encoding")
    }

    /// Checks that two operands start at the same register, if they have their registers.
    #[inline]
    fn same_register(&self, first: Slot, second: Slot) -> Outcome {
        let (one, other) = (self.inst[first], self.inst[second]);
        let is_pending = one.is_virtual() || other.is_virtual() || other.kind == Kind::Undef;
        let is_same = (one.kind, one.value) == (other.kind, other.value);
        require_of(second, is_same || is_pending, &"the operand must be in the register of the result")
    }

    #[inline]
    fn accumulator(&self) -> Outcome {
        if self.info.has(Traits::ACCUMULATES) { self.same_register(Slot::Def0, Slot::Src2) } else { Ok(()) }
    }
}

#[inline]
fn expectation(takes: Takes) -> &'static &'static str {
    let has = |kind| takes.intersects(kind);
    match (has(Takes::VECTOR), has(Takes::ACCUMULATOR), has(Takes::SCALAR), has(Takes::INLINE | Takes::LITERAL)) {
        (true, _, true, _) => &"the operand must be a vector register, a scalar register or a constant",
        (true, _, false, true) => &"the operand must be a vector register or an inline constant",
        (true, true, ..) => &"the operand must be a vector or accumulation register",
        (true, false, ..) => &"the operand must be a vector register",
        (false, true, ..) => &"the operand must be an accumulation register",
        (.., true, true) => &"the operand must be a scalar register or a constant",
        (.., true, false) => &"the operand must be a scalar register",
        (.., false, true) => &"the operand must be a constant",
        _ => &"the operand must be `off`",
    }
}
