//! Reads the immediates that have a syntax of their own, such as `hwreg(...)` and `vmcnt(0)`.

use wavefold_isa::syntax::names::{
    self, DELAY_FIELDS, DEPENDENCIES, HWREG_FIELDS, Named, SWIZZLE_LETTERS, SWIZZLE_MASKS,
};
use wavefold_isa::{Field, Generation, Immediate, Waits};

use super::Reader;
use crate::error::{Fault, Result, ensure, fail};

impl Reader<'_, '_> {
    /// The value of an immediate of this kind, if its syntax comes next.
    pub(super) fn immediate(&mut self, kind: Immediate) -> Result<Option<u32>> {
        let value = match kind {
            Immediate::Hwreg if self.opens("hwreg") => self.hardware_register()?,
            Immediate::Message if self.opens("sendmsg") => self.message()?,
            Immediate::GprIndex if self.opens("gpr_idx") => self.indexed_operands()?,
            Immediate::Waitcnt | Immediate::Dependencies | Immediate::Delay if self.is_at_call() => {
                return self.counters(kind).map(Some);
            }
            _ => return Ok(None),
        };
        self.cursor.expect(b')').map(|()| Some(value))
    }

    fn is_at_call(&self) -> bool {
        let mut ahead = self.cursor;
        ahead.word().is_some() && ahead.eat(b'(')
    }

    fn number_up_to(&mut self, most: u32, what: &str) -> Result<u32> {
        self.symbols.integer_in(&mut self.cursor, 0..=most.into(), what).map(|value| value as u32)
    }

    fn next_number_up_to(&mut self, most: u32, what: &str) -> Result<u32> {
        self.cursor.expect(b',')?;
        self.number_up_to(most, what)
    }

    /// The place of the next word among `names`.
    pub(super) fn one_of(&mut self, names: &[&str]) -> Result<u32> {
        let start = self.cursor;
        let place = self.cursor.word().and_then(|word| names.iter().position(|&name| name == word));
        place.map(|place| place as u32).ok_or_else(|| start.unexpected(&format!("one of {}", names.join(", "))))
    }

    /// A number, or a word that starts with `marker`, and that is `prefix` and then a name from `table`.
    fn name_or_number(&mut self, table: &[Named], marker: &[&str], prefix: &str, field: Field) -> Result<(u32, bool)> {
        let (at, mut ahead, target) = (self.cursor.position(), self.cursor, self.symbols.target);
        let Some(word) = ahead
            .word()
            .filter(|word| marker.iter().any(|marker| word.starts_with(marker)) && !self.symbols.is_defined(word))
        else {
            return self.number_up_to(field.max(), "the number").map(|number| (number, false));
        };
        self.cursor = ahead;
        let number = target.number_in(table, &word[prefix.len()..]);
        number
            .map(|number| (number, true))
            .ok_or_else(|| Fault::new(at, format!("`{word}` cannot be used here on {}", target.name())))
    }

    fn hardware_register(&mut self) -> Result<u32> {
        let [number, first, last] = HWREG_FIELDS;
        let word =
            number.with(0, self.name_or_number(&names::HWREGS, &[names::HWREG_PREFIX], names::HWREG_PREFIX, number)?.0);
        if self.cursor.peek() != Some(b',') {
            return Ok(last.with(word, last.max()));
        }
        let word = first.with(word, self.next_number_up_to(first.max(), "the first bit")?);
        self.cursor.expect(b',')?;
        Ok(last.with(word, self.symbols.integer_in(&mut self.cursor, 1..=32, "the number of bits")? as u32 - 1))
    }

    /// A message that is given by name must have just the operation and stream that it uses.
    fn message(&mut self) -> Result<u32> {
        let (at, target) = (self.cursor.position(), self.symbols.target);
        let fields = target.message_fields();
        let (message, is_named) = self.name_or_number(&names::MESSAGES, &["MSG_"], "", fields[0])?;
        let operations = target.message_operations(message);
        let operation =
            self.cursor.eat(b',').then(|| self.name_or_number(operations, &["GS_OP_", "SYSMSG_OP_"], "", fields[1]));
        let operation = operation.transpose()?.map(|operation| operation.0);
        let stream = self.cursor.eat(b',').then(|| self.number_up_to(fields[2].max(), "the stream")).transpose()?;
        if is_named {
            let is_known =
                operation.map_or(operations.is_empty(), |operation| target.name_in(operations, operation).is_some());
            ensure!(
                is_known,
                at,
                "the message takes {}",
                if operations.is_empty() { "no operation" } else { "one of its own operations" }
            );
            ensure!(
                stream.is_none() || target.message_has_stream(message, operation.unwrap_or(0)),
                at,
                "the operation takes no stream"
            );
        }
        Ok(fields
            .into_iter()
            .zip([Some(message), operation, stream])
            .fold(0, |word, (field, value)| field.with(word, value.unwrap_or(0))))
    }

    fn indexed_operands(&mut self) -> Result<u32> {
        let mut bits = 0;
        while self.cursor.peek() != Some(b')') && (bits == 0 || self.cursor.eat(b',')) {
            bits |= 1 << self.one_of(&names::INDEXED_OPERANDS)?;
        }
        Ok(bits)
    }

    /// `name(value)`, any number of times.
    fn counters(&mut self, kind: Immediate) -> Result<u32> {
        let target = self.symbols.target;
        let mut word = match kind {
            Immediate::Waitcnt => target.pack_waits(target.no_waits()) as u32,
            Immediate::Dependencies => DEPENDENCIES.iter().fold(0, |word, counter| counter.1.with(word, u32::MAX)),
            _ => 0,
        };
        loop {
            word = match kind {
                Immediate::Waitcnt => target.pack_waits(self.wait_count(target.unpack_waits(word as i32))?) as u32,
                Immediate::Dependencies => {
                    let (name, field) = DEPENDENCIES[self.one_of(&DEPENDENCIES.map(|counter| counter.0))? as usize];
                    self.cursor.expect(b'(')?;
                    field.with(word, self.number_up_to(field.max(), name)?)
                }
                _ => {
                    let (_, field, names) = DELAY_FIELDS[self.one_of(&DELAY_FIELDS.map(|delay| delay.0))? as usize];
                    self.cursor.expect(b'(')?;
                    field.with(word, self.one_of(names)?)
                }
            };
            self.cursor.expect(b')')?;
            if !b"&|,".iter().any(|&separator| self.cursor.eat(separator)) && !self.is_at_call() {
                return Ok(word);
            }
        }
    }

    fn wait_count(&mut self, mut waits: Waits) -> Result<Waits> {
        const NAMES: [&str; 6] = ["vmcnt", "expcnt", "lgkmcnt", "vmcnt_sat", "expcnt_sat", "lgkmcnt_sat"];
        let (index, most) = (self.one_of(&NAMES)? as usize, self.symbols.target.no_waits());
        self.cursor.expect(b'(')?;
        let limit = [most.vmcnt, most.expcnt, most.lgkmcnt].get(index).copied().unwrap_or(u32::MAX);
        *[&mut waits.vmcnt, &mut waits.expcnt, &mut waits.lgkmcnt][index % 3] =
            self.number_up_to(limit, NAMES[index])?;
        Ok(waits)
    }

    /// What follows `swizzle(`.
    pub(super) fn swizzle(&mut self) -> Result<u32> {
        const MODES: [&str; 7] = ["QUAD_PERM", "BITMASK_PERM", "BROADCAST", "SWAP", "REVERSE", "FFT", "ROTATE"];
        let masks = |values: [u32; 3]| {
            SWIZZLE_MASKS.into_iter().zip(values).fold(0, |word, (field, value)| field.with(word, value))
        };
        let known = if self.symbols.target.generation() >= Generation::Gfx9 { &MODES[..] } else { &MODES[..5] };
        let word = match MODES[self.one_of(known)? as usize] {
            "QUAD_PERM" => {
                (0..4).try_fold(0x8000, |word, lane| Ok(word | self.next_number_up_to(3, "the lane")? << (2 * lane)))?
            }
            "BITMASK_PERM" => {
                self.cursor.expect(b',')?;
                let (at, letters) = (self.cursor.position(), self.cursor.text_in_quotes()?);
                let bits = |letter| SWIZZLE_LETTERS.iter().find(|known| known.0 == letter).map(|known| masks(known.1));
                match letters.chars().try_fold(0, |word, letter| Some(word << 1 | bits(letter)?)) {
                    Some(word) if letters.len() == 5 => word,
                    _ => fail!(at, "the mask must be five of the letters 0, 1, p and i"),
                }
            }
            "BROADCAST" => {
                let size = self.group_size(2, 32)?;
                masks([32 - size, self.next_number_up_to(size - 1, "the lane")?, 0])
            }
            "SWAP" => masks([31, 0, self.group_size(1, 16)?]),
            "REVERSE" => masks([31, 0, self.group_size(2, 32)? - 1]),
            "FFT" => 0xe000 | self.next_number_up_to(31, "the pattern")?,
            _ => {
                0xc000
                    | self.next_number_up_to(1, "the direction")? << 10
                    | self.next_number_up_to(31, "the distance")? << 5
            }
        };
        self.cursor.expect(b')').map(|()| word)
    }

    fn group_size(&mut self, least: u32, most: u32) -> Result<u32> {
        let (at, size) = (self.cursor.position(), self.next_number_up_to(most, "the size of the group")?);
        ensure!(
            size >= least && size.is_power_of_two(),
            at,
            "the size of the group must be a power of two from {least} to {most}"
        );
        Ok(size)
    }

    /// The value of a name such as `attr0.x` or `p10`, if one comes next.
    pub(super) fn interpolation_name(&mut self) -> Result<Option<u32>> {
        let (at, mut ahead) = (self.cursor.position(), self.cursor);
        let Some(word) = ahead.word() else { return Ok(None) };
        let place = |names: &[&str], word| names.iter().position(|&name| name == word).map(|place| place as u32);
        let value = match word.strip_prefix("attr").and_then(|rest| rest.split_once('.')) {
            Some((number, channel)) => match (number.parse::<u32>(), place(&names::CHANNELS, channel)) {
                (Ok(number @ 0..=32), Some(channel)) => Some(number << 2 | channel),
                _ => fail!(at, "an attribute is `attr0` to `attr32`, and then `.x`, `.y`, `.z` or `.w`"),
            },
            None => place(&names::PARAMETERS, word),
        };
        self.cursor = if value.is_some() { ahead } else { self.cursor };
        Ok(value)
    }

    pub(super) fn export_target(&mut self) -> Result<u32> {
        let (at, word, target) =
            (self.cursor.position(), self.cursor.expect_word("an export target")?, self.symbols.target);
        let is_spelled = |(name, index): (&str, Option<u32>)| {
            word.strip_prefix(name) == Some(&index.map(|index| index.to_string()).unwrap_or_default())
        };
        let number = (0..64).find(|&number| target.export_target(number).is_some_and(is_spelled));
        number.ok_or_else(|| Fault::new(at, format!("{} has no export target `{word}`", target.name())))
    }

    /// What follows `format:[`.
    pub(super) fn buffer_format(&mut self) -> Result<u32> {
        let (at, target) = (self.cursor.position(), self.symbols.target);
        let (mut data, mut number, mut unified) = (None, None, None);
        loop {
            let (at, word) = (self.cursor.position(), self.cursor.expect_word("a format")?);
            let (slot, value) = if let Some(name) = word.strip_prefix(names::DATA_FORMAT_PREFIX) {
                (&mut data, names::DATA_FORMATS.iter().position(|format| format.0 == name))
            } else if let Some(name) = word.strip_prefix(names::NUMBER_FORMAT_PREFIX) {
                (&mut number, names::NUMBER_FORMATS.iter().position(|&format| format == name))
            } else {
                let name = word
                    .strip_prefix(names::UNIFIED_FORMAT_PREFIX)
                    .filter(|_| target.generation() >= Generation::Gfx10);
                (
                    &mut unified,
                    target.unified_formats().position(|format| Some(&*names::unified_format_name(format)) == name),
                )
            };
            ensure!(value.is_some(), at, "{} has no format `{word}`", target.name());
            ensure!(std::mem::replace(slot, value).is_none(), at, "this part of the format is given twice");
            if !self.cursor.eat(b',') {
                break;
            }
        }
        self.cursor.expect(b']')?;
        let split = (data.unwrap_or(1), number.unwrap_or(0));
        let format = match unified {
            Some(_) => unified.filter(|_| data.or(number).is_none()),
            None if target.generation() < Generation::Gfx10 => Some(split.0 | split.1 << 4),
            None => target.unified_formats().position(|format| format == split),
        };
        format
            .map(|format| format as u32)
            .ok_or_else(|| Fault::new(at, format!("{} does not have this format", target.name())))
    }
}
