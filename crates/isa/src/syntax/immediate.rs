//! Prints the immediates that have a syntax of their own. One that the syntax would not give back prints as a number.

use super::names::{self, DELAY_FIELDS, DEPENDENCIES, HWREG_FIELDS, SWIZZLE_LETTERS, SWIZZLE_MASKS};
use super::print::Printer;
use crate::{Field, Generation, Immediate};

/// Whether `word` has no bits outside these fields.
fn is_within(word: u32, fields: impl IntoIterator<Item = Field>) -> bool {
    fields.into_iter().fold(word, |rest, field| field.with(rest, 0)) == 0
}

impl Printer<'_> {
    pub(super) fn immediate(&mut self) -> &mut Self {
        let (imm, word) = (self.inst.imm, u32::from(self.inst.imm as u16));
        match (self.inst.op.info().immediate, self.symbol) {
            (Immediate::Label, Some(symbol)) => self.text(symbol),
            (Immediate::Label | Immediate::Optional, _) => self.decimal(word),
            (Immediate::Number, _) => self.small_number(word),
            (Immediate::Version, _) => self.version(word),
            (Immediate::Prefetch, _) => self.hex(imm),
            (Immediate::Attribute, _) => {
                self.text("attr").decimal(word >> 2).text(".").name(&names::CHANNELS, word & 3)
            }
            (Immediate::Hwreg, _) => self.hardware_register(word),
            (Immediate::Message, _) => self.message(word),
            (Immediate::Waitcnt, _) if self.target.pack_waits(self.target.unpack_waits(imm)) == imm => {
                let (waits, most) = (self.target.unpack_waits(imm), self.target.no_waits());
                let counts = [(waits.vmcnt, most.vmcnt), (waits.expcnt, most.expcnt), (waits.lgkmcnt, most.lgkmcnt)];
                self.counters(["vmcnt", "expcnt", "lgkmcnt"].into_iter().zip(counts))
            }
            (Immediate::Dependencies, _) if is_within(word, DEPENDENCIES.map(|counter| counter.1)) => {
                self.counters(DEPENDENCIES.into_iter().map(|(name, field)| (name, (field.get(word), field.max()))))
            }
            (Immediate::Delay, _) => self.delay(word),
            (Immediate::GprIndex, _) if word < 16 => {
                let operands = names::INDEXED_OPERANDS.iter().enumerate().filter(|(bit, _)| word >> bit & 1 != 0);
                self.text("gpr_idx(").text(&Vec::from_iter(operands.map(|(_, name)| *name)).join(",")).text(")")
            }
            _ => self.hex(word),
        }
    }

    /// The counters that are below their largest value, or all if none is.
    fn counters(&mut self, counters: impl Iterator<Item = (&'static str, (u32, u32))> + Clone) -> &mut Self {
        let waits_for_nothing = counters.clone().all(|(_, (count, most))| count == most);
        for (index, (name, (count, _))) in
            counters.filter(|(_, (count, most))| count != most || waits_for_nothing).enumerate()
        {
            self.text(if index > 0 { " " } else { "" }).text(name).text("(").decimal(count).text(")");
        }
        self
    }

    fn hardware_register(&mut self, word: u32) -> &mut Self {
        let [number, first, last] = HWREG_FIELDS.map(|field| field.get(word));
        self.text("hwreg(");
        match self.target.name_in(&names::HWREGS, number) {
            Some(name) => self.text(names::HWREG_PREFIX).text(name),
            None => self.decimal(number),
        };
        if (first, last) != (0, 31) {
            self.text(", ").decimal(first).text(", ").decimal(last + 1);
        }
        self.text(")")
    }

    fn message(&mut self, word: u32) -> &mut Self {
        let (target, fields) = (self.target, self.target.message_fields());
        if !is_within(word, fields) {
            return self.decimal(word);
        }
        let [message, operation, stream] = fields.map(|field| field.get(word));
        let (operations, has_stream) =
            (target.message_operations(message), target.message_has_stream(message, operation));
        self.text("sendmsg(");
        match (target.name_in(&names::MESSAGES, message), target.name_in(operations, operation)) {
            (Some(name), _) if operations.is_empty() && word == message => self.text(name),
            (Some(name), Some(operation)) if has_stream => {
                self.text(name).text(", ").text(operation).text(", ").decimal(stream)
            }
            (Some(name), Some(operation)) if stream == 0 => self.text(name).text(", ").text(operation),
            _ => self.decimal(message).text(", ").decimal(operation).text(", ").decimal(stream),
        }
        .text(")")
    }

    fn version(&mut self, word: u32) -> &mut Self {
        let flags = || names::VERSION_FLAGS.iter().filter(|flag| word & flag.1 != 0);
        let number = flags().fold(word, |number, flag| number & !flag.1);
        if number > 0xff {
            return self.hex(word);
        }
        self.text(&"(".repeat(flags().count().saturating_sub(1)));
        match names::VERSIONS.iter().find(|version| version.1 == number) {
            Some((name, _)) => self.text(name),
            None => self.decimal(number),
        };
        for (index, (name, _)) in flags().enumerate() {
            self.text(if index > 0 { ")|" } else { "|" }).text(name);
        }
        self
    }

    fn delay(&mut self, word: u32) -> &mut Self {
        let is_named = DELAY_FIELDS.iter().all(|(_, field, names)| (field.get(word) as usize) < names.len());
        if word == 0 || !is_named || !is_within(word, DELAY_FIELDS.map(|delay| delay.1)) {
            return self.small_number(word);
        }
        for (index, (name, field, names)) in DELAY_FIELDS.iter().filter(|delay| delay.1.get(word) != 0).enumerate() {
            self.text(if index > 0 { " | " } else { "" }).text(name).text("(").name(names, field.get(word)).text(")");
        }
        self
    }

    pub(super) fn swizzle(&mut self, word: u32) -> &mut Self {
        let masks @ [and, or, xor] = SWIZZLE_MASKS.map(|field| field.get(word));
        let letter = |bit: u32| SWIZZLE_LETTERS.iter().find(|letter| letter.1 == masks.map(|mask| mask >> bit & 1));
        let (group, has_modes) = (32 - and, self.target.generation() >= Generation::Gfx9);
        match word {
            0xe000..0xe020 if has_modes => self.text("swizzle(FFT,").decimal(and),
            0xc000..0xc800 if has_modes && and == 0 => self.text("swizzle(ROTATE,").numbers([xor & 1, or].into_iter()),
            0x8000..0x8100 => self.text("swizzle(QUAD_PERM,").numbers((0..4).map(|lane| word >> (2 * lane) & 3)),
            0x8100.. => return self.decimal(word),
            _ if (and, or) == (31, 0) && xor.is_power_of_two() => self.text("swizzle(SWAP,").decimal(xor),
            _ if (and, or) == (31, 0) && xor > 0 && (xor + 1).is_power_of_two() => {
                self.text("swizzle(REVERSE,").decimal(xor + 1)
            }
            _ if group > 1 && group.is_power_of_two() && or < group && xor == 0 => {
                self.text("swizzle(BROADCAST,").numbers([group, or].into_iter())
            }
            _ => match (0..5).rev().map(|bit| Some(letter(bit)?.0)).collect::<Option<String>>() {
                Some(letters) => self.text("swizzle(BITMASK_PERM,\"").text(&letters).text("\""),
                None => return self.decimal(word),
            },
        }
        .text(")")
    }

    pub(super) fn buffer_format(&mut self, format: u32) -> &mut Self {
        if self.target.generation() >= Generation::Gfx10 {
            return match self.target.unified_formats().nth(format as usize).map(names::unified_format_name) {
                Some(name) => self.text("[").text(names::UNIFIED_FORMAT_PREFIX).text(&name).text("]"),
                None => self.decimal(format),
            };
        }
        let (data, number) = (format as usize & 15, format as usize >> 4);
        self.text("[");
        if data != 1 {
            self.text(names::DATA_FORMAT_PREFIX).text(names::DATA_FORMATS[data].0).text(if number != 0 {
                ","
            } else {
                ""
            });
        }
        if number != 0 {
            self.text(names::NUMBER_FORMAT_PREFIX).text(names::NUMBER_FORMATS[number]);
        }
        self.text("]")
    }
}
