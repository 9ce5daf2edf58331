//! Reads the named modifiers after the operands, and applies them to an instruction.

use arrayvec::ArrayVec;
use wavefold_isa::syntax::{self, Home, Modifier, Style, names};
use wavefold_isa::{DIMENSIONS, Encoding, Generation, Inst, Op, Target, control};

use super::Reader;
use crate::error::{Fault, Result, ensure, fail};
use crate::expression::within;

/// The modifiers that have no value, other than DPP patterns. All others are known by their colon.
const BARE: [&str; 24] = [
    "clamp", "glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "offen", "idxen", "lds", "gds", "tfe", "unorm", "da",
    "r128", "a16", "lwe", "d16", "high", "done", "compr", "vm", "row_en",
];

#[derive(Clone, Copy, Debug)]
enum Argument<'a> {
    /// The name alone, or with `no` before it.
    Switch(bool),
    Number(i64),
    /// The numbers, three bits each, and how many there are.
    List(u32, usize),
    Word(&'a str),
    /// What a syntax of its own gave.
    Encoded(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Named<'a> {
    pub at: usize,
    pub name: &'a str,
    argument: Argument<'a>,
}

fn is_dpp_pattern(name: &str) -> bool {
    name == "quad_perm" || names::DPP_PATTERNS.iter().any(|pattern| pattern.name == name)
}

impl Named<'_> {
    fn is(&self, modifier: &Modifier) -> bool {
        match modifier.style {
            Style::OutputScale => matches!(self.name, "mul" | "div"),
            Style::Dpp => is_dpp_pattern(self.name),
            _ => self.name == modifier.name,
        }
    }

    /// The encodings that it calls for, if it belongs to SDWA or DPP alone.
    pub fn encodings(&self) -> Option<&'static [Encoding]> {
        match self.name {
            "dst_sel" | "dst_unused" | "src0_sel" | "src1_sel" => Some(&[Encoding::Sdwa]),
            "dpp8" => Some(Encoding::Dpp8.alternatives()),
            name => is_dpp_pattern(name).then_some(Encoding::Dpp16.alternatives()),
        }
    }
}

impl<'a> Reader<'a, '_> {
    /// The modifier that comes next, if one does. A word without a colon could also be a symbol or a register.
    #[inline]
    pub(super) fn modifier(&mut self, may_be_bare: bool) -> Result<Option<Named<'a>>> {
        let (at, mut ahead) = (self.cursor.position(), self.cursor);
        if matches!(ahead.rest().as_bytes(), [b'v' | b's', b'0'..=b'9' | b'[', ..]) {
            return Ok(None);
        }
        let Some(name) = ahead.word() else { return Ok(None) };
        if !ahead.eat_colon() {
            let positive = name.strip_prefix("no").unwrap_or(name);
            if !may_be_bare || !BARE.contains(&positive) && !name.ends_with("_mirror") {
                return Ok(None);
            }
            self.cursor = ahead;
            return Ok(Some(Named { at, name: positive, argument: Argument::Switch(positive == name) }));
        }
        self.cursor = ahead;
        let argument = match name {
            "offset" if self.opens("swizzle") => Argument::Encoded(self.swizzle()?),
            "format" if self.cursor.eat(b'[') => Argument::Encoded(self.buffer_format()?),
            "dst_sel" | "dst_unused" | "src0_sel" | "src1_sel" | "th" | "scope" | "dim" if !self.cursor.is_at_end() => {
                Argument::Word(self.cursor.run())
            }
            _ if self.cursor.peek() == Some(b'[') => self.list()?,
            _ => Argument::Number(self.symbols.integer(&mut self.cursor)?),
        };
        Ok(Some(Named { at, name, argument }))
    }

    fn list(&mut self) -> Result<Argument<'a>> {
        let (mut packed, mut count) = (0, 0);
        while count < 8 && self.cursor.eat(if count == 0 { b'[' } else { b',' }) {
            packed |= (self.symbols.integer_in(&mut self.cursor, 0..=7, "the number")? as u32) << (3 * count);
            count += 1;
        }
        self.cursor.expect(b']').map(|()| Argument::List(packed, count))
    }
}

/// Gives each modifier of an instruction its written value or its default. It returns the written `op_sel`.
pub fn apply(target: &Target, inst: &mut Inst, written: &[Named], at: usize) -> Result<Option<u32>> {
    let mut known = ArrayVec::new();
    syntax::modifiers(target, inst.op, inst.encoding, &mut known);
    if known.is_empty() && written.is_empty() {
        return Ok(None);
    }
    let mut values = [None; 16];
    let mut latest: Option<usize> = None;
    for named in written {
        let Some(index) = known.iter().position(|modifier| named.is(modifier)) else {
            return Err(unknown(target, inst.op, named, &known));
        };
        ensure!(values[index].is_none(), named.at, "`{}` is given twice", named.name);
        if let Some(later) =
            latest.filter(|&later| later > index && !(known[later].is_cache_bit() && known[index].is_cache_bit()))
        {
            let later = written.iter().find(|other| other.is(&known[later])).map_or("", |other| other.name);
            fail!(named.at, "`{}` must come before `{later}`", named.name);
        }
        latest = latest.max(Some(index));
        values[index] = Some(value(target, inst.op, &known[index], named, written)?);
    }
    let mut op_sel = None;
    for (modifier, value) in known.iter().zip(values) {
        match (value, modifier.style) {
            (Some(value), _) => modifier.set(target, inst, value),
            (None, Style::Dpp | Style::Dpp8) => {
                fail!(at, "DPP needs a pattern, such as `quad_perm:[0,1,2,3]` or `row_shl:1`")
            }
            (None, Style::Dimension) => fail!(at, "the instruction needs a `dim` on {}", target.name()),
            (None, _) if modifier.default != 0 => modifier.set(target, inst, modifier.default),
            (None, _) => {}
        }
        op_sel = op_sel.or(value.filter(|_| modifier.home == Home::OpSel));
    }
    Ok(op_sel)
}

#[cold]
fn unknown(target: &Target, op: Op, named: &Named, known: &[Modifier]) -> Fault {
    let fault = Fault::new(
        named.at,
        format!("this form of `{}` does not take `{}` on {}", target.mnemonic(op), named.name, target.name()),
    );
    let names = Vec::from_iter(known.iter().map(|modifier| modifier.name));
    fault.help((!names.is_empty()).then(|| format!("it takes {}", names.join(", "))))
}

fn value(target: &Target, op: Op, modifier: &Modifier, named: &Named, all: &[Named]) -> Result<u32> {
    let Named { at, name, argument } = *named;
    let numbers = |packed: u32, count| (0..count).map(move |index| packed >> (3 * index) & 7);
    let place = |names: &[&str], word| names.iter().position(|&name| name == word).map(|place| place as u32);
    Ok(match (modifier.style, argument) {
        (Style::Bare, Argument::Switch(is_on)) => is_on.into(),
        (Style::Swizzle | Style::BufferFormat, Argument::Encoded(value)) => value,
        (_, Argument::Number(offset)) if modifier.home == Home::Offset => self::offset(target, op, offset, at)? as u32,
        // `bound_ctrl:0` is the way to write `bound_ctrl:1` that predates gfx11.
        (_, Argument::Number(0))
            if modifier.home == Home::Control(control::ZERO_FILL) && target.generation() < Generation::Gfx11 =>
        {
            1
        }
        (Style::Decimal | Style::Hex | Style::Table | Style::BufferFormat, Argument::Number(number)) => {
            within(number, 0..=modifier.max().into(), name, at)? as u32
        }
        (Style::Bits(bits), Argument::List(packed, count))
            if count <= 4 && numbers(packed, count).all(|bit| bit <= 1) =>
        {
            let absent = bits.iter().fold(modifier.default, |absent, bit| absent & !(1 << bit));
            numbers(packed, count).zip(bits).fold(absent, |value, (is_set, bit)| value | is_set << bit) & modifier.max()
        }
        (Style::Bits(_), _) => fail!(at, "`{name}` takes a list of up to four zeros and ones"),
        (Style::Names(names), Argument::Word(word)) => {
            place(names, word).ok_or_else(|| Fault::new(at, format!("`{name}` must be one of {}", names.join(", "))))?
        }
        (Style::OutputScale, Argument::Number(factor)) => match (name, factor) {
            (_, 1) => 0,
            ("mul", 2 | 4) => factor as u32 / 2,
            ("div", 2) => 3,
            _ => fail!(at, "the output modifier must be `mul:2`, `mul:4` or `div:2`"),
        },
        (Style::Dpp, Argument::List(packed, 4)) if name == "quad_perm" && numbers(packed, 4).all(|lane| lane < 4) => {
            numbers(packed, 4).rev().fold(0, |pattern, lane| pattern << 2 | lane)
        }
        (Style::Dpp, _) => dpp_pattern(target, named)?,
        (Style::Dpp8, Argument::List(packed, 8)) => packed,
        (Style::Dimension, Argument::Word(word)) => {
            let dimension = place(
                &DIMENSIONS.map(|dimension| dimension.0),
                word.strip_prefix(names::DIMENSION_PREFIX).unwrap_or(word),
            );
            dimension.ok_or_else(|| Fault::new(at, format!("unknown dimension `{word}`")))?
        }
        (Style::Hint, Argument::Word(word)) => {
            let scope = all.iter().find_map(|other| match (other.name, other.argument) {
                ("scope", Argument::Word(scope)) => place(&names::SCOPES, scope),
                _ => None,
            });
            let (prefix, hints) = names::temporal_hints(op, scope.unwrap_or(0));
            let hint = word
                .strip_prefix(prefix)
                .filter(|hint| !hint.is_empty())
                .map(|hint| if hint == "RT_RETURN" { "RETURN" } else { hint });
            let number =
                word.strip_prefix("0x").and_then(|digit| digit.parse().ok()).filter(|&number| number <= modifier.max());
            let hint = hint.and_then(|hint| place(&hints, hint)).or(number).or((word == "TH_DEFAULT").then_some(0));
            hint.ok_or_else(|| {
                Fault::new(at, format!("`{word}` is not a `{prefix}` hint, or does not go with this scope"))
            })?
        }
        _ => fail!(at, "`{name}` cannot have this kind of value"),
    })
}

pub fn offset(target: &Target, op: Op, offset: i64, at: usize) -> Result<i32> {
    let (least, most) = target.offset_range(op).into_inner();
    ensure!(most > 0 || offset == 0, at, "`{}` takes no offset on {}", target.mnemonic(op), target.name());
    within(offset, least.into()..=most.into(), "the offset", at).map(|offset| offset as i32)
}

fn dpp_pattern(target: &Target, &Named { at, name, argument }: &Named) -> Result<u32> {
    ensure!(name != "quad_perm", at, "`quad_perm` takes a list of four lanes, each from 0 to 3");
    let mut family = target.dpp_patterns().filter(|pattern| pattern.name == name).peekable();
    ensure!(family.peek().is_some(), at, "{} DPP does not have `{name}`", target.name());
    let number = family.find_map(|pattern| match (pattern.arguments.clone(), argument) {
        (None, Argument::Switch(true)) => Some(pattern.first),
        (Some(mut arguments), Argument::Number(number)) => {
            Some(pattern.first + arguments.position(|known| i64::from(known) == number)? as u32)
        }
        _ => None,
    });
    number.ok_or_else(|| {
        let ranges = target.dpp_patterns().filter(|pattern| pattern.name == name).filter_map(|it| it.arguments.clone());
        let texts = Vec::from_iter(ranges.map(|range| match range.into_inner() {
            (least, most) if least == most => least.to_string(),
            (least, most) => format!("from {least} to {most}"),
        }));
        Fault::new(
            at,
            if texts.is_empty() {
                format!("`{name}` takes no value")
            } else {
                format!("`{name}` must be {}", texts.join(" or "))
            },
        )
    })
}
