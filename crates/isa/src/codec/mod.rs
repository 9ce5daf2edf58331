//! Encoding and decoding.
//!
//! Each format's layout is written once, as calls on a `Coder` that either reads or writes the named bits, so the two
//! directions cannot drift apart. The layouts check nothing: `validate` does, before any writing.

mod image;
mod memory;
mod opcode;
mod scalar;
mod vector;

use crate::{
    Class, Encoding, Field, Flags, Format, Generation, Info, Inst, Kind, Modifiers, Operand, Refusal, Slot, Target,
    Traits, Type,
};

/// The dwords of the longest instruction.
pub const MAX_WORDS: usize = 5;
/// The source code that stands for the trailing dword.
const LITERAL: u32 = 255;

/// An instruction, or a dual-issue pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decoded {
    pub inst: Inst,
    /// The `DualY` half, if `inst` is the `DualX` half.
    pub second: Option<Inst>,
    /// The dwords that it takes, its literal included.
    pub words: usize,
}

/// Appends an instruction in the encoding that it names. The halves of a pair go to `encode_pair`.
pub fn encode(target: &Target, inst: &Inst, out: &mut Vec<u32>) -> Result<(), Refusal> {
    target.validate_final(inst)?;
    if matches!(inst.encoding, Encoding::DualX | Encoding::DualY) {
        return Err(target.refuse(None, &"half of a dual-issue pair cannot stand alone"));
    }
    encode_valid(target, inst, out);
    Ok(())
}

/// As `encode`, for an instruction that is known to pass `Target::validate`. Of any other it makes nonsense.
pub fn encode_valid(target: &Target, inst: &Inst, out: &mut Vec<u32>) {
    let mut writer = Writer::new(target, *inst, [0; MAX_WORDS]);
    let format = writer.write_opcode();
    writer.layout(format);
    writer.finish(out);
}

/// Appends a dual-issue pair.
pub fn encode_pair(target: &Target, x: &Inst, y: &Inst, out: &mut Vec<u32>) -> Result<(), Refusal> {
    target.validate_pair(x, y)?;
    target.validate_final(&Inst { encoding: Encoding::DualX, ..*x })?;
    target.validate_final(&Inst { encoding: Encoding::DualY, ..*y })?;
    encode_valid_pair(target, x, y, out);
    Ok(())
}

/// As `encode_pair`, for halves on physical registers that are known to pass `Target::validate_pair`.
pub fn encode_valid_pair(target: &Target, x: &Inst, y: &Inst, out: &mut Vec<u32>) {
    let mut writer = Writer::new(target, *x, [opcode::DUAL, 0, 0, 0, 0]);
    for (half, encoding) in [(x, Encoding::DualX), (y, Encoding::DualY)] {
        writer.start(Inst { encoding, ..*half });
        let (at, width) = opcode::dual_field(encoding);
        writer.bits(at, width, target.dual_opcode(half.op).unwrap_or_default());
        writer.dual_half();
    }
    writer.finish(out);
}

/// Reads the instruction at the start of `words` as the hardware would: it ignores unused fields, and does not ask
/// whether the operands are allowed together. `Target::validate` does that.
pub fn decode(target: &Target, words: &[u32]) -> Option<Decoded> {
    let window = std::array::from_fn(|index| words.get(index).copied().unwrap_or(0));
    let decoded = if let Some([x, y]) = opcode::read_pair(target, window[0]) {
        let mut reader = Reader::new(target, x, window);
        reader.dual_half();
        let inst = reader.complete()?;
        reader.start(y);
        reader.dual_half();
        Decoded { inst, second: Some(reader.complete()?), words: reader.length() }
    } else {
        let (inst, format) = opcode::read(target, &window)?;
        let mut reader = Reader::new(target, inst, window);
        reader.layout(format);
        Decoded { inst: reader.complete()?, second: None, words: reader.length() }
    };
    (decoded.words <= words.len()).then_some(decoded)
}

impl Decoded {
    pub fn encode(&self, target: &Target, out: &mut Vec<u32>) -> Result<(), Refusal> {
        match &self.second {
            Some(second) => encode_pair(target, &self.inst, second, out),
            None => encode(target, &self.inst, out),
        }
    }
}

struct Coder<'a, const READS: bool> {
    target: &'a Target,
    generation: Generation,
    inst: Inst,
    info: &'static Info,
    words: [u32; MAX_WORDS],
    /// The dwords before the literal.
    fixed_words: usize,
    literal: Option<u32>,
    /// Whether a field had a value that means nothing.
    is_malformed: bool,
}

type Reader<'a> = Coder<'a, true>;
type Writer<'a> = Coder<'a, false>;

impl Writer<'_> {
    #[inline]
    fn finish(&self, out: &mut Vec<u32>) {
        // One by one, as they were just stored: a wider load would have to wait for the stores.
        for &word in &self.words[..self.fixed_words] {
            out.push(word);
        }
        if let Some(literal) = self.literal {
            out.push(literal);
        }
    }
}

impl Reader<'_> {
    fn length(&self) -> usize {
        self.fixed_words + usize::from(self.literal.is_some())
    }

    /// Gives the operands their sizes and the constants their bits, which depend on fields read after them.
    fn complete(&mut self) -> Option<Inst> {
        let (inst, info) = (&mut self.inst, self.info);
        for slot in Slot::ALL {
            let Operand { kind, value, view, .. } = inst[slot];
            let dwords = if kind == Kind::None { continue } else { self.target.dwords(inst, slot) };
            inst[slot] = match kind {
                Kind::Inline => Operand { view, ..Operand::inline(value, info.ty(slot), view.select)? },
                Kind::Literal => Operand { value: *self.words.get(self.fixed_words)?, dwords, ..inst[slot] },
                _ => Operand { dwords, ..inst[slot] },
            };
            let exists = match kind {
                Kind::Sgpr => self.target.has_scalar_register(inst[slot]),
                Kind::Vgpr | Kind::Agpr => inst[slot].registers().end <= 256,
                _ => true,
            };
            self.is_malformed |= !exists;
        }
        inst.fill_tied_operands();
        (!self.is_malformed).then_some(*inst)
    }
}

impl Inst {
    /// Fills the slots that repeat another operand's register, and that no encoding or assembly text has.
    pub fn fill_tied_operands(&mut self) {
        let info = self.op.info();
        let whole = |operand: Operand| Operand::new(operand.kind, operand.value, operand.dwords);
        let result = self.defs[0];
        let select = if info.defs[0].is_16_bit() && self.encoding != Encoding::Sdwa {
            result.view.select
        } else {
            Default::default()
        };
        if let Some(index) = info.src_classes.iter().position(|&class| class == Class::Tied) {
            let modifiers = self.srcs[index].view.modifiers;
            self.srcs[index] = Operand { view: crate::View { select, modifiers }, ..result };
        }
        if info.has(Traits::SWAPS) {
            self.defs[1] = whole(self.srcs[0]);
            if self.srcs[0].view.select == crate::Select::Word1 {
                self.select_high_half(Slot::Def1);
            }
        }
    }
}

/// The calls that layouts are made of. Each takes the position of a field's lowest bit.
impl<'a, const READS: bool> Coder<'a, READS> {
    #[inline]
    fn new(target: &'a Target, inst: Inst, words: [u32; MAX_WORDS]) -> Self {
        let (generation, info) = (target.generation(), inst.op.info());
        Self { target, generation, inst, info, words, fixed_words: 1, literal: None, is_malformed: false }
    }

    fn start(&mut self, inst: Inst) {
        (self.inst, self.info) = (inst, inst.op.info());
    }

    #[inline]
    fn layout(&mut self, format: Format) {
        use Format::*;
        match format {
            Absent => {}
            Sop1 | Sop2 | Sopc => self.scalar_alu(),
            Sopk | Sopp => self.scalar_immediate(format),
            Smem => self.scalar_memory(),
            Vop1 | Vop2 | Vopc => self.short_vector(format),
            Vop3 => self.long_vector(),
            Vop3p => self.packed_vector(),
            Vintrp => self.short_interpolation(),
            Vinterp => self.register_interpolation(),
            Ldsdir => self.direct_load(),
            Ds => self.lds(),
            Flat | Global | Scratch => self.flat(format),
            Mubuf | Mtbuf => self.buffer(format),
            Image => self.image(),
            Exp => self.export(),
        }
    }

    /// Writes `value` and returns it, or reads the field and returns that.
    #[inline(always)]
    fn bits(&mut self, at: u32, width: u32, value: u32) -> u32 {
        let (field, word) = (Field::new(at % 32, width), &mut self.words[at as usize / 32]);
        if READS {
            return field.get(*word);
        }
        *word |= field.with(0, value);
        value
    }

    #[inline(always)]
    fn bit(&mut self, at: u32, value: bool) -> bool {
        self.bits(at, 1, value.into()) != 0
    }

    #[inline]
    fn flag(&mut self, at: u32, flag: Flags) {
        if self.bit(at, self.inst.flags.contains(flag)) && READS {
            self.inst.flags |= flag;
        }
    }

    #[inline]
    fn modifier(&mut self, at: u32, slot: Slot, modifier: Modifiers) {
        if self.bit(at, self.inst[slot].view.modifiers.contains(modifier)) && READS {
            self.inst[slot].view.modifiers |= modifier;
        }
    }

    /// Three bits, one for each source.
    #[inline]
    fn source_modifiers(&mut self, at: u32, modifier: Modifiers) {
        let bits = self.bits(at, 3, self.inst.source_bits(modifier));
        if READS {
            self.inst.add_source_bits(modifier, bits);
        }
    }

    #[inline]
    fn control(&mut self, at: u32, field: Field) {
        let value = self.bits(at, field.width, field.get(self.inst.control));
        self.inst.control = field.with(self.inst.control, value);
    }

    #[inline]
    fn unsigned_imm(&mut self, at: u32, width: u32) {
        self.inst.imm = self.bits(at, width, self.inst.imm as u32) as i32;
    }

    #[inline]
    fn signed_imm(&mut self, at: u32, width: u32) {
        self.inst.imm = (self.bits(at, width, self.inst.imm as u32) << (32 - width)) as i32 >> (32 - width);
    }

    /// Whether a slot has an operand that a field holds.
    #[inline]
    fn is_encoded(&self, slot: Slot) -> bool {
        self.info.ty(slot) != Type::None && self.info.class(slot) != Class::Tied
    }

    /// Records what was read for a slot, and leaves its view as it is.
    #[inline]
    fn found(&mut self, slot: Slot, kind: Kind, value: u32) {
        if READS {
            self.inst[slot] = Operand { kind, value, ..self.inst[slot] };
        }
    }

    /// An operand that no field holds, since it can only be VCC.
    #[inline]
    fn implied_vcc(&mut self, slot: Slot) {
        self.found(slot, Kind::Sgpr, Operand::VCC_LO);
    }

    #[inline]
    fn vector_register(&mut self, at: u32, slot: Slot) {
        if self.is_encoded(slot) {
            let number = self.bits(at, 8, self.inst[slot].value);
            self.found(slot, Kind::Vgpr, number);
        }
    }

    /// The bit that turns the vector registers in some slots into accumulation registers.
    #[inline]
    fn accumulator_bit(&mut self, at: u32, slots: &[Slot]) {
        if self.bit(at, slots.iter().any(|&slot| self.inst[slot].kind == Kind::Agpr)) && READS {
            for &slot in slots {
                let kind = &mut self.inst[slot].kind;
                *kind = if *kind == Kind::Vgpr { Kind::Agpr } else { *kind };
            }
        }
    }

    /// A field of up to seven bits, which leaves out as many low bits of the number as it is shorter.
    #[inline]
    fn scalar_register(&mut self, at: u32, width: u32, slot: Slot) {
        if self.is_encoded(slot) {
            let code = self.target.scalar_code(self.inst[slot].value);
            let code = self.bits(at, width, code >> (7 - width)) << (7 - width);
            self.found(slot, Kind::Sgpr, self.target.scalar_code(code));
        }
    }

    /// The code of an operand. It takes note of a literal.
    #[inline]
    fn source_code(&mut self, operand: Operand, ty: Type) -> u32 {
        match operand.kind {
            _ if READS => 0,
            Kind::Vgpr | Kind::Agpr => 256 + operand.value,
            Kind::Sgpr => self.target.scalar_code(operand.value),
            _ => operand.inline_code(ty).unwrap_or_else(|| {
                self.literal = operand.literal(ty);
                LITERAL
            }),
        }
    }

    #[inline]
    fn found_source(&mut self, slot: Slot, code: u32) {
        if READS && code == LITERAL {
            self.trailing_constant(slot);
        } else if READS {
            let operand = Operand::from_source_code(self.target.scalar_code(code));
            self.found(slot, operand.kind, operand.value);
        }
    }

    /// A source field: 8 bits for scalar registers and constants, or 9 for vector registers too.
    #[inline]
    fn source(&mut self, at: u32, width: u32, slot: Slot) {
        if self.is_encoded(slot) {
            let code = self.source_code(self.inst[slot], self.info.ty(slot));
            let code = self.bits(at, width, code);
            self.found_source(slot, code);
        }
    }

    /// An operand that is the literal.
    #[inline]
    fn trailing_constant(&mut self, slot: Slot) {
        self.found(slot, Kind::Literal, 0);
        self.literal = self.inst[slot].literal(self.info.ty(slot));
    }

    /// Of the second and third sources, the one that has a field. The other is implied, or the literal.
    #[inline]
    fn second_source(&mut self) -> Slot {
        match self.info.src_classes {
            [_, Class::Literal, ..] => {
                self.trailing_constant(Slot::Src1);
                return Slot::Src2;
            }
            [_, _, Class::Literal, _] => self.trailing_constant(Slot::Src2),
            _ if self.info.srcs[2] == Type::Mask => self.implied_vcc(Slot::Src2),
            _ => {}
        }
        Slot::Src1
    }
}
