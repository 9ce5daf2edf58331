//! Prints instructions. It takes any `Inst`, valid or not, and virtual registers too.

use std::fmt;

use arrayvec::ArrayVec;

use super::{Home, Item, Modifier, Style, items, modifiers, names, spelling, suffix};
use crate::{
    Class, DIMENSIONS, Decoded, Encoding, Feature, Flags, Format, Generation, Immediate, Inst, Kind, Modifiers, Op,
    Operand, Options, Select, Slot, Target, Type, Unit, control,
};

/// Appends an instruction's text. `symbol` is written in place of its literal or its branch distance.
pub fn write(target: &Target, inst: &Inst, symbol: Option<&str>, out: &mut String) {
    let target = if needs_half_names(target, inst) { target.with(Feature::HalfRegisterNames, true) } else { *target };
    Printer { target: &target, inst, symbol, out }.instruction();
}

/// Whether an instruction has a high half that the syntax has no `op_sel` for. It prints with `.l` and `.h` even where
/// the target does not name halves.
#[inline]
pub fn needs_half_names(target: &Target, inst: &Inst) -> bool {
    let is_high_half = |slot| inst[slot].view.select == Select::Word1 && target.is_half(inst.op, slot);
    let has_no_other_syntax = matches!(inst.op, Op::v_mov_b16 | Op::v_swap_b16);
    has_no_other_syntax && target.generation() == Generation::Gfx12
        || target.has(Feature::True16)
            && Slot::ALL.into_iter().any(is_high_half)
            && (!target.form(inst.op).has(Options::OP_SEL) || target.format(inst.op, inst.encoding).is_short_vector())
}

/// An instruction or a pair as text.
pub struct Printed<'a> {
    target: &'a Target,
    first: &'a Inst,
    second: Option<&'a Inst>,
}

impl Printed<'_> {
    /// As `syntax::write`.
    pub fn write(&self, symbol: Option<&str>, out: &mut String) {
        write(self.target, self.first, symbol, out);
        if let Some(second) = self.second {
            out.push_str(" :: ");
            write(self.target, second, symbol, out);
        }
    }
}

impl fmt::Display for Printed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.write(None, &mut text);
        f.pad(&text)
    }
}

impl Inst {
    pub fn display<'a>(&'a self, target: &'a Target) -> Printed<'a> {
        Printed { target, first: self, second: None }
    }
}

impl Decoded {
    pub fn display<'a>(&'a self, target: &'a Target) -> Printed<'a> {
        Printed { target, first: &self.inst, second: self.second.as_ref() }
    }
}

impl Operand {
    /// The text of a register range or a constant, without its view.
    pub fn text(self, target: &Target) -> String {
        let mut out = String::new();
        let inst = Inst::new(Op::p_copy, &[], &[]);
        let ty = if self.dwords == 2 { Type::B64 } else { Type::B32 };
        Printer { target, inst: &inst, symbol: None, out: &mut out }.value(self, ty, Slot::Src0);
        out
    }
}

pub(super) struct Printer<'a> {
    pub target: &'a Target,
    pub inst: &'a Inst,
    pub symbol: Option<&'a str>,
    pub out: &'a mut String,
}

impl Printer<'_> {
    #[inline(always)]
    pub fn text(&mut self, text: &str) -> &mut Self {
        if !text.is_empty() {
            self.out.push_str(text);
        }
        self
    }

    #[inline]
    pub fn decimal(&mut self, number: impl itoa::Integer) -> &mut Self {
        // Numbers are too short to be worth a call to copy them.
        itoa::Buffer::new().format(number).bytes().for_each(|digit| self.out.push(char::from(digit & 0x7f)));
        self
    }

    pub fn hex(&mut self, number: impl Into<i64>) -> &mut Self {
        let number = number.into();
        self.text(if number < 0 { "-0x" } else { "0x" });
        for place in (0..=(number.unsigned_abs() | 1).ilog2() / 4).rev() {
            self.out.extend(char::from_digit((number.unsigned_abs() >> (4 * place)) as u32 & 15, 16));
        }
        self
    }

    /// The name of a value, or else its number.
    pub fn name(&mut self, names: &[&str], value: u32) -> &mut Self {
        match names.get(value as usize) {
            Some(name) => self.text(name),
            None => self.decimal(value),
        }
    }

    /// Decimal numbers with commas between them.
    pub fn numbers(&mut self, numbers: impl Iterator<Item = u32>) -> &mut Self {
        for (index, number) in numbers.enumerate() {
            self.text(if index > 0 { "," } else { "" }).decimal(number);
        }
        self
    }

    fn instruction(&mut self) {
        let (target, inst) = (self.target, self.inst);
        let is_dual = matches!(inst.encoding, Encoding::DualX | Encoding::DualY);
        let half = is_dual.then(|| target.dual_halves().find(|half| half.1 == inst.op)).flatten();
        self.text(half.map_or_else(|| target.mnemonic(inst.op), |half| half.2));
        self.text(suffix(target, inst.op, inst.encoding));
        let mut has_comma = false;
        for &item in &items(target, inst) {
            if item == Item::Immediate && inst.op.info().immediate == Immediate::Optional && inst.imm == 0 {
                continue;
            }
            if has_comma { self.text(", ") } else { self.text(" ") }.item(item);
            has_comma = item != Item::ExportTarget;
        }
        let mut list = ArrayVec::new();
        modifiers(target, inst.op, inst.encoding, &mut list);
        list.iter().for_each(|modifier| self.modifier(modifier));
    }

    fn item(&mut self, item: Item) -> &mut Self {
        let inst = self.inst;
        match item {
            Item::Operand(Slot::Src2) | Item::ScalarOffset if inst.op.unit() == Unit::ScalarMemory => {
                let generation = self.target.generation();
                let prints_null = item != Item::ScalarOffset
                    || inst.imm == 0 && matches!(generation, Generation::Gfx10 | Generation::Gfx11);
                match inst.srcs[2].is_none() {
                    true if prints_null => self.text("null"),
                    true => self.hex(inst.imm),
                    false => self.operand(Slot::Src2),
                }
            }
            Item::Operand(slot) => self.operand(slot),
            Item::ScalarOffset | Item::Immediate => self.immediate(),
            Item::ScalarData => self.small_number(control::SCALAR_DATA.get(inst.control)),
            Item::Scale(index) => self.value(inst.scales()[usize::from(index)], Type::B32, Slot::Src3),
            Item::ImageAddress if control::EXTRA_ADDRESSES.get(inst.control) == 0 => self.operand(Slot::Src0),
            Item::ImageAddress => {
                for (index, address) in inst.image_addresses(self.target).enumerate() {
                    self.text(if index == 0 { "[" } else { ", " }).value(address, Type::B32, Slot::Src0);
                }
                self.text("]")
            }
            Item::Parameter => self.name(&names::PARAMETERS, control::PARAMETER.get(inst.control)),
            Item::ExportTarget => {
                let number = control::EXPORT_TARGET.get(inst.control);
                let (name, index) = self.target.export_target(number).unwrap_or(("invalid_target_", Some(number)));
                self.text(name).numbers(index.into_iter())
            }
        }
    }

    /// Decimal if it could be an inline constant.
    pub fn small_number(&mut self, number: u32) -> &mut Self {
        if number <= 64 { self.decimal(number) } else { self.hex(number) }
    }

    fn operand(&mut self, slot: Slot) -> &mut Self {
        let (inst, info) = (self.inst, self.inst.op.info());
        let (operand, ty) = (inst[slot], info.ty(slot));
        let format = self.target.format(inst.op, inst.encoding);
        let is_listed = format == Format::Vop3p && ty != Type::Mixed;
        let has = |modifier| !slot.is_def() && !is_listed && operand.view.modifiers.contains(modifier);
        let negates_integer = has(Modifiers::NEG) && !ty.is_float() && self.target.form(inst.op).has(Options::SEXT);
        let (open, close) = match (has(Modifiers::NEG), has(Modifiers::ABS)) {
            _ if negates_integer => ("sext(", ")"),
            (true, true) => ("-|", "|"),
            (true, false) if operand.is_constant() => ("neg(", ")"),
            (true, false) => ("-", ""),
            (false, true) => ("|", "|"),
            (false, false) => ("", ""),
        };
        self.text(if has(Modifiers::SEXT) { "sext(" } else { "" }).text(open);
        match operand.literal(ty) {
            Some(literal) if info.class(slot) == Class::Literal && self.symbol.is_none() => match format {
                Format::Sopk => self.value(Operand::constant(literal), ty, slot),
                _ if ty.is_16_bit() && literal > 0xffff => self.text("lit(").hex(literal).text(")"),
                _ => self.hex(literal),
            },
            _ => self.value(operand, ty, slot),
        };
        if operand.is_vector() && self.target.has(Feature::HalfRegisterNames) && self.target.is_half(inst.op, slot) {
            self.text(if operand.view.select == Select::Word1 { ".h" } else { ".l" });
        }
        self.text(close).text(if has(Modifiers::SEXT) { ")" } else { "" })
    }

    fn value(&mut self, operand: Operand, ty: Type, slot: Slot) -> &mut Self {
        let traps = self.target.trap_registers();
        let (prefix, first) = match operand.kind {
            Kind::None => return self.text("off"),
            Kind::Undef => return self.text("undef"),
            Kind::Vgpr => ("v", operand.value),
            Kind::Agpr => ("a", operand.value),
            Kind::VirtualVector => ("%v", operand.value),
            Kind::VirtualScalar => ("%s", operand.value),
            Kind::Sgpr if operand.value < self.target.scalar_registers() => ("s", operand.value),
            Kind::Sgpr if traps.contains(&operand.value) => ("ttmp", operand.value - traps.start),
            Kind::Sgpr => match self.target.special_register(operand) {
                Some(special) => return self.text(special.name),
                None => ("s", operand.value),
            },
            Kind::Const | Kind::ConstHigh | Kind::Literal | Kind::Inline => return self.constant(operand, ty, slot),
        };
        self.text(prefix);
        match operand.dwords {
            0 | 1 => self.decimal(first),
            dwords => {
                self.text("[").decimal(first).text(":").decimal(u64::from(first) + u64::from(dwords) - 1).text("]")
            }
        }
    }

    fn constant(&mut self, operand: Operand, ty: Type, slot: Slot) -> &mut Self {
        let ty = ty.of_constant(operand.view.select);
        let is_long_winded = self.inst.op == Op::v_wmma_bf16_16x16x16_bf16
            && self.target.generation() == Generation::Gfx11
            && self.target.wave_size() == 32;
        let spelling = spelling(self.target, self.inst.op, slot);
        match (operand.inline_code(ty), operand.literal(ty), self.symbol) {
            (Some(code @ 128..=192), ..) => self.decimal(code - 128),
            (Some(code @ 193..=208), ..) => self.text("-").decimal(code - 192),
            (Some(248), ..) if ty.bytes() == 8 || is_long_winded => self.text("0.15915494309189532"),
            (Some(code), ..) => self.name(&names::INLINE_FLOATS, code.wrapping_sub(240)),
            (_, _, Some(symbol)) => self.text(symbol),
            // Without `lit`, the assembler would make these inline, or find them too wide.
            (_, Some(literal), _)
                if spelling.integers.inline_code(literal.into()).is_some()
                    || spelling.bytes == 2 && literal > 0xffff =>
            {
                self.text("lit(").hex(literal).text(")")
            }
            (_, Some(literal), _) => self.hex(literal),
            _ => self.hex(operand.constant_bits(ty).unwrap_or_default() as i64),
        }
    }

    fn modifier(&mut self, modifier: &Modifier) {
        let (target, inst) = (self.target, self.inst);
        let value = modifier.get(target, inst);
        let is_printed = match (modifier.home, inst.op.unit()) {
            (Home::Offset, Unit::ScalarMemory) => {
                let is_forced = inst.flags.contains(Flags::ZERO_OFFSET) || target.generation() == Generation::Gfx12;
                !inst.srcs[2].is_none() && (value != 0 || is_forced)
            }
            _ => value != modifier.default || modifier.is_always_printed,
        };
        if !is_printed {
            return;
        }
        self.text(" ");
        if !matches!(modifier.style, Style::OutputScale | Style::Dpp) {
            self.text(modifier.name).text(if modifier.style == Style::Bare { "" } else { ":" });
        }
        let parts = |count: u32, width: u32| (0..count).map(move |index| value >> (index * width) & ((1 << width) - 1));
        match modifier.style {
            Style::Bare => self,
            Style::Decimal => self.decimal(value as i32),
            Style::Table if value <= 10 => self.decimal(value),
            Style::Hex | Style::Table => self.hex(value as i32),
            Style::Bits(bits) => self.text("[").numbers(bits.iter().map(|bit| value >> bit & 1)).text("]"),
            Style::Names(names) => self.name(names, value),
            Style::OutputScale => self.name(&["", "mul:2", "mul:4", "div:2"], value),
            Style::Dpp => match target.dpp_pattern(value) {
                Some((name, None)) => self.text(name),
                Some((name, Some(argument))) => self.text(name).text(":").decimal(argument),
                None if value < 256 => self.text("quad_perm:[").numbers(parts(4, 2)).text("]"),
                None => self.text("dpp_ctrl:").hex(value),
            },
            Style::Dpp8 => self.text("[").numbers(parts(8, 3)).text("]"),
            Style::Dimension => self.text(names::DIMENSION_PREFIX).text(DIMENSIONS[value as usize].0),
            Style::Swizzle => self.swizzle(value),
            Style::BufferFormat => self.buffer_format(value),
            Style::Hint => match names::temporal_hints(inst.op, control::SCOPE.get(inst.control)) {
                (_, names) if names[value as usize].is_empty() => self.hex(value),
                (prefix, names) => self.text(prefix).text(names[value as usize]),
            },
        };
    }
}
