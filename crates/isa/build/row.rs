//! Reads one row of an opcode table. `tables/README.md` has the grammar.

use std::ops::RangeInclusive;

use crate::form::{Format, Isa, Options};
use crate::traits::{Traits, Unit};

pub struct Cell {
    pub format: Format,
    pub opcode: u16,
    pub options: Options,
    pub mnemonic: String,
}

/// A slot's `Type` and `Class`, as Rust expressions.
struct Slot {
    ty: String,
    class: &'static str,
}

pub struct Row {
    pub name: String,
    pub cells: [Cell; Isa::ALL.len()],
    pub reversed: Option<String>,
    unit: Unit,
    traits: Traits,
    defs: Vec<Slot>,
    srcs: Vec<Slot>,
    immediate: String,
    moves: Option<String>,
}

impl Row {
    pub fn parse(section: &str, line: &str) -> Result<Self, String> {
        let [name, signature, opcodes, words] = line.split('|').map(str::trim).collect::<Vec<_>>()[..] else {
            return Err("a row has four columns".into());
        };
        let format = if section == "pseudo" { Format::Absent } else { parse_format(section)? };
        let (signature, immediate) = signature.split_once('#').unwrap_or((signature, "none"));
        let (defs, srcs) = signature.split_once("<-").ok_or("a signature has an arrow")?;
        let absent = |_| Cell { format: Format::Absent, opcode: 0, options: Options::empty(), mnemonic: name.into() };
        let mut row = Self {
            name: name.into(),
            cells: std::array::from_fn(absent),
            reversed: None,
            unit: default_unit(format),
            traits: Traits::empty(),
            defs: parse_slots(defs, 2)?,
            srcs: parse_slots(srcs, 4)?,
            immediate: immediate.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect(),
            moves: None,
        };
        for word in opcodes.split_whitespace() {
            let (targets, word) = split_targets(word)?;
            let (own_format, number) = word.split_once('.').unwrap_or((section, word));
            for cell in &mut row.cells[targets] {
                cell.format = parse_format(own_format)?;
                cell.opcode = number.parse().map_err(|_| format!("`{number}` is not an opcode number"))?;
            }
        }
        for word in words.split_whitespace() {
            row.add_word(word)?;
        }
        row.add_implied_traits(words.contains("ignores_exec"));
        Ok(row)
    }

    fn add_word(&mut self, word: &str) -> Result<(), String> {
        let (targets, word) = split_targets(word)?;
        let cells = self.cells[targets].iter_mut();
        match word.split_once('=').unwrap_or((word, "")) {
            ("as", mnemonic) => cells.for_each(|cell| cell.mnemonic = mnemonic.into()),
            ("reversed", name) => self.reversed = Some(name.into()),
            ("moves", ty) => self.moves = Some(parse_type(ty)?),
            ("commutes", _) => self.reversed = Some(self.name.clone()),
            ("transcendental", _) => self.unit = Unit::Transcendental,
            ("matrix", _) => self.unit = Unit::Matrix,
            ("branch", _) => self.unit = Unit::Branch,
            ("control", _) => self.unit = Unit::Control,
            ("ignores_exec", _) => {}
            _ => match (Traits::from_name(&word.to_uppercase()), Options::from_name(&word.to_uppercase())) {
                (Some(traits), _) => self.traits |= traits,
                (_, Some(option)) => cells.for_each(|cell| cell.options |= option),
                _ => return Err(format!("unknown word `{word}`")),
            },
        }
        Ok(())
    }

    fn add_implied_traits(&mut self, ignores_exec: bool) {
        let (unit, traits) = (self.unit, &mut self.traits);
        let mut imply = |implied, condition| *traits |= if condition { implied } else { Traits::empty() };
        let has_lanes = unit.is_vector_alu() || unit.is_vector_memory() || matches!(unit, Unit::Lds | Unit::Export);
        imply(Traits::READS_EXEC, has_lanes && !ignores_exec);
        imply(Traits::CROSS_LANE, unit == Unit::Matrix);
        imply(Traits::ACCUMULATES, self.srcs[2].class == "Class::Tied");
        imply(Traits::SIDE_EFFECTS, matches!(unit, Unit::Branch | Unit::Control | Unit::Export));
        if traits.contains(Traits::ATOMIC) {
            *traits |= Traits::LOADS | Traits::STORES;
        }
        if traits.contains(Traits::STORES) {
            *traits |= Traits::SIDE_EFFECTS;
        }
    }

    /// The type of one memory access.
    fn data(&self) -> &str {
        let (result, stored) = (&self.defs[0].ty, &self.srcs[1].ty);
        match &self.moves {
            Some(ty) => ty,
            None if !self.traits.intersects(Traits::LOADS | Traits::STORES) => "Type::None",
            None if self.traits.contains(Traits::PAIRED) && self.name.ends_with("b64") => "Type::B64",
            None if self.traits.contains(Traits::PAIRED) => "Type::B32",
            None if result == "Type::None" => stored,
            None => result,
        }
    }

    /// The fields of its `Info` that do not refer to other rows.
    pub fn info_fields(&self) -> String {
        let types = |slots: &[Slot]| slots.iter().map(|slot| slot.ty.as_str()).collect::<Vec<_>>().join(", ");
        format!(
            "unit: Unit::{:?}, traits: Traits::from_bits_retain({}), defs: [{}], srcs: [{}], def_class: {}, \
             src_classes: [{}], immediate: Immediate::{}, data: {}",
            self.unit,
            self.traits.bits(),
            types(&self.defs),
            types(&self.srcs),
            self.defs[0].class,
            self.srcs.iter().map(|slot| slot.class).collect::<Vec<_>>().join(", "),
            self.immediate,
            self.data(),
        )
    }
}

fn parse_format(word: &str) -> Result<Format, String> {
    let found = Format::ALL.into_iter().find(|format| format!("{format:?}").eq_ignore_ascii_case(word));
    found.ok_or_else(|| format!("unknown format `{word}`"))
}

fn default_unit(format: Format) -> Unit {
    use Format::*;
    match format {
        Absent => Unit::Pseudo,
        Sop1 | Sop2 | Sopk | Sopc => Unit::Scalar,
        Sopp => Unit::Control,
        Smem => Unit::ScalarMemory,
        Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vintrp | Vinterp => Unit::Vector,
        Ds | Ldsdir => Unit::Lds,
        Flat => Unit::Flat,
        Global => Unit::Global,
        Scratch => Unit::Scratch,
        Mubuf | Mtbuf => Unit::Buffer,
        Image => Unit::Image,
        Exp => Unit::Export,
    }
}

/// Takes the range of targets off the front of a word.
fn split_targets(word: &str) -> Result<(RangeInclusive<usize>, &str), String> {
    let last = Isa::ALL.len() - 1;
    let Some((range, rest)) = word.split_once(':') else { return Ok((0..=last, word)) };
    let column = |name: &str| {
        Isa::ALL.iter().position(|isa| isa.name()[3..] == *name).ok_or_else(|| format!("unknown target `{name}`"))
    };
    Ok(match (range.strip_suffix('+'), range.split_once('-')) {
        (Some(from), _) => (column(from)?..=last, rest),
        (_, Some((from, to))) => (column(from)?..=column(to)?, rest),
        _ => (column(range)?..=column(range)?, rest),
    })
}

fn parse_slots(text: &str, count: usize) -> Result<Vec<Slot>, String> {
    let slot = |word: &str| {
        let (prefix, ty) = word.split_once(':').unwrap_or(("", word));
        let class = match prefix {
            "" => "Class::Any",
            "v" => "Class::Vector",
            "a" => "Class::Accumulator",
            "s" => "Class::Scalar",
            "r" => "Class::ScalarRegister",
            "k" => "Class::Literal",
            "t" => "Class::Tied",
            _ => return Err(format!("unknown prefix `{prefix}`")),
        };
        Ok(Slot { ty: parse_type(ty)?, class })
    };
    text.split_whitespace().chain(std::iter::repeat("_")).take(count).map(slot).collect()
}

fn parse_type(word: &str) -> Result<String, String> {
    let variant = match (word, word.split_once('x')) {
        ("_", _) => "None".into(),
        ("any", _) => "Any".into(),
        ("mask", _) => "Mask".into(),
        ("mix", _) => "Mixed".into(),
        (_, None) => word.to_uppercase(),
        (_, Some((element, "2"))) => format!("Packed{}", element.to_uppercase()),
        (_, Some((element, count))) => {
            let number = |digits: &str| digits.parse::<u32>().map_err(|_| format!("unknown type `{word}`"));
            let dwords = number(element.trim_start_matches(char::is_alphabetic))? * number(count)? / 32;
            format!("Tuple(Element::{}, {dwords})", element.to_uppercase())
        }
    };
    Ok(format!("Type::{variant}"))
}
