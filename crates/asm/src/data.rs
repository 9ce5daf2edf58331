//! Sections, and the directives that put data in them.

use wavefold_object::{self as object, Binding, SymbolKind};

use crate::assembler::Assembler;
use crate::cursor::{Cursor, Number};
use crate::error::{Fault, Result, ensure, fail};
use crate::expression::{Expression, fitting};
use crate::source::Line;
use crate::symbols::{Place, SymbolId};

/// The most bytes that all sections together can have.
const MAX_BYTES: u64 = 256 << 20;
const MAX_ALIGN_BITS: i64 = 16;
/// What code is padded with.
pub const S_NOP: [u8; 4] = 0xbf80_0000_u32.to_le_bytes();

/// A section of the text. Those of one kind are joined at the end.
pub struct Section {
    /// `None` for one that is not loaded, and so is dropped.
    pub kind: Option<object::Section>,
    pub bytes: Vec<u8>,
    pub align: u64,
    /// Where it starts once it is joined.
    pub start: u64,
}

impl Section {
    fn new(kind: Option<object::Section>) -> Self {
        Self { kind, bytes: Vec::new(), align: 1, start: 0 }
    }

    pub fn text() -> Self {
        Self::new(Some(object::Section::Text))
    }

    /// The section of the object that it goes to, if it is kept.
    pub fn output(&self) -> object::Section {
        self.kind.unwrap_or(object::Section::Zeroed)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FixupKind {
    /// The place is that of the instruction.
    Branch,
    Literal,
    /// So many bytes.
    Data(u32),
    Size(SymbolId),
}

/// A value that is filled in once all symbols are known.
pub struct Fixup {
    pub place: Place,
    pub kind: FixupKind,
    pub expression: Expression,
    pub line: Line,
    pub at: usize,
}

impl Assembler<'_> {
    /// In inline assembly, which has no bytes yet, each instruction is a section: labels then have no distances.
    #[inline]
    pub fn here(&self) -> Place {
        if let Some(insts) = &self.inline {
            return Place { section: insts.len(), offset: 0 };
        }
        let section = self.section_stack.last().copied().unwrap_or(0);
        Place { section, offset: self.sections[section].bytes.len() as u64 }
    }

    fn section(&mut self) -> &mut Section {
        let section = self.here().section;
        &mut self.sections[section]
    }

    /// Checks that the current section can take so many more bytes.
    #[inline]
    pub fn reserve(&mut self, bytes: u64, has_content: bool, at: usize) -> Result<()> {
        ensure!(
            !has_content || self.section().kind != Some(object::Section::Zeroed),
            at,
            "this section can hold only zeros"
        );
        let total = self.total_bytes.saturating_add(bytes);
        if total > MAX_BYTES {
            return Err(Fault::fatal(at, format!("the sections take more than {} MiB", MAX_BYTES >> 20)));
        }
        self.total_bytes = total;
        Ok(())
    }

    /// Appends `bytes` so many times.
    pub fn emit(&mut self, bytes: &[u8], times: u64, at: usize) -> Result<()> {
        self.reserve(times.saturating_mul(bytes.len() as u64), bytes.iter().any(|&byte| byte != 0), at)?;
        let out = &mut self.section().bytes;
        match *bytes {
            [byte] => out.resize(out.len() + times as usize, byte),
            _ => out.extend(bytes.iter().cycle().take(times as usize * bytes.len())),
        }
        Ok(())
    }

    pub fn data_directive(&mut self, name: &str, cursor: &mut Cursor, line: &Line, at: usize) -> Result<()> {
        match name {
            ".text" | ".rodata" | ".data" | ".bss" => self.enter(name, None),
            ".section" => self.section_directive(cursor)?,
            ".pushsection" => {
                self.section_stack.push(self.here().section);
                self.section_directive(cursor)?;
            }
            ".popsection" => {
                ensure!(self.section_stack.len() > 1, at, "`.popsection` has no `.pushsection`");
                self.section_stack.pop();
            }
            ".previous" => self.switch_to(self.previous_section),
            ".comm" | ".lcomm" => self.common(name, cursor, at)?,
            // Debug information is dropped unread, for it has more directives than are known here.
            _ if self.section().kind.is_none() => cursor.advance(cursor.rest().len()),
            ".zero" | ".skip" | ".space" | ".org" => {
                let from = if name == ".org" { self.here().offset as i64 } else { 0 };
                let count = self.symbols.integer_in(cursor, from..=MAX_BYTES as i64, "the size")? - from;
                let value = self.optional(cursor)?.unwrap_or(0);
                self.emit(&[value as u8], count as u64, at)?;
            }
            ".fill" => {
                let count = self.symbols.integer_in(cursor, 0..=MAX_BYTES as i64, "the count")?;
                let (size, value) = (self.optional(cursor)?.unwrap_or(1), self.optional(cursor)?.unwrap_or(0));
                ensure!((0..=8).contains(&size), at, "the size must be from 0 to 8");
                self.emit(&u64::from(value as u32).to_le_bytes()[..size as usize], count as u64, at)?;
            }
            ".align" | ".balign" | ".balignw" | ".balignl" | ".p2align" | ".p2alignw" | ".p2alignl" => {
                self.align_directive(name, cursor, at)?
            }
            _ => loop {
                self.datum(name, cursor, line, at)?;
                if !cursor.eat(b',') {
                    break;
                }
            },
        }
        Ok(())
    }

    /// The next argument, which can be left out or empty.
    fn optional(&mut self, cursor: &mut Cursor) -> Result<Option<i64>> {
        let is_given = cursor.eat(b',') && cursor.peek() != Some(b',');
        is_given.then(|| self.symbols.integer(cursor)).transpose()
    }

    fn datum(&mut self, name: &str, cursor: &mut Cursor, line: &Line, directive_at: usize) -> Result<()> {
        let at = cursor.position();
        self.symbols.here = self.here();
        let size = match name {
            ".byte" => 1,
            ".short" | ".hword" | ".2byte" | ".value" => 2,
            ".long" | ".int" | ".4byte" => 4,
            ".quad" | ".8byte" => 8,
            ".ascii" => return self.emit(&cursor.string()?, 1, at),
            ".asciz" | ".string" => return self.emit(&[cursor.string()?, vec![0]].concat(), 1, at),
            ".float" | ".single" => return self.emit(&(float(cursor)? as f32).to_le_bytes(), 1, at),
            ".uleb128" | ".sleb128" => {
                let value = self.symbols.integer(cursor)?;
                return self.emit(
                    &leb128(if name == ".uleb128" { (value as u64).into() } else { value.into() }, name == ".sleb128"),
                    1,
                    at,
                );
            }
            ".double" => return self.emit(&float(cursor)?.to_le_bytes(), 1, at),
            _ => {
                return Err(Fault::new(directive_at, format!("unknown directive `{name}`"))
                    .suggest(name, COMMON_DIRECTIVES.split(' ')));
            }
        };
        let (place, expression) = (self.here(), self.symbols.expression(cursor)?);
        if let Expression::Constant(value) = expression {
            return self.emit(&fitting(value, size, at)?.to_le_bytes()[..size as usize], 1, at);
        }
        self.emit(&[0xff], size.into(), at)?;
        self.fixups.push(Fixup { place, kind: FixupKind::Data(size), expression, line: line.clone(), at });
        Ok(())
    }

    fn alignment(&mut self, cursor: &mut Cursor) -> Result<u64> {
        let (at, bytes) =
            (cursor.position(), self.symbols.integer_in(cursor, 0..=1 << MAX_ALIGN_BITS, "the alignment")?);
        ensure!(bytes.count_ones() <= 1, at, "the alignment must be a power of two");
        Ok(bytes.max(1) as u64)
    }

    fn align_directive(&mut self, name: &str, cursor: &mut Cursor, at: usize) -> Result<()> {
        let align = match name.starts_with(".p2") {
            true => 1 << self.symbols.integer_in(cursor, 0..=MAX_ALIGN_BITS, "the exponent")?,
            false => self.alignment(cursor)?,
        };
        let (fill, most) = (self.optional(cursor)?, self.optional(cursor)?);
        let size = if name.ends_with('l') { 4 } else { 1 + usize::from(name.ends_with('w')) };
        let offset = self.here().offset;
        if most.is_some_and(|most| (offset.next_multiple_of(align) - offset) as i64 > most) {
            return Ok(());
        }
        let fill = fill.map(i64::to_le_bytes);
        self.align(align, fill.as_ref().map(|fill| &fill[..size]), at)
    }

    pub fn align(&mut self, align: u64, fill: Option<&[u8]>, at: usize) -> Result<()> {
        // The section itself may need padding where it is joined to the one before.
        let stricter = align.saturating_sub(self.section().align);
        self.reserve(stricter, false, at)?;
        let (offset, section) = (self.here().offset, self.section());
        section.align = section.align.max(align);
        let fill = fill.unwrap_or(if section.kind == Some(object::Section::Text) { &S_NOP } else { &[0] });
        let (gap, size) = (offset.next_multiple_of(align) - offset, fill.len() as u64);
        self.emit(&[0], gap % size, at)?;
        self.emit(fill, gap / size, at)
    }

    fn common(&mut self, name: &str, cursor: &mut Cursor, at: usize) -> Result<()> {
        let id = self.symbol(cursor)?;
        cursor.expect(b',')?;
        let size = self.symbols.integer_in(cursor, 0..=MAX_BYTES as i64, "the size")? as u64;
        let align = if cursor.eat(b',') { self.alignment(cursor)? } else { 1 };
        let symbol = &mut self.symbols[id];
        (symbol.kind, symbol.size) = (SymbolKind::Data, size);
        if name == ".comm" && !symbol.is_declared_local {
            symbol.binding = Binding::Global;
        }
        let (current, previous) = (self.here().section, self.previous_section);
        self.enter(".bss", None);
        let placed = self.align(align, None, at).and_then(|()| self.symbols.define_label(id, self.here(), at));
        let filled = placed.and_then(|()| self.emit(&[0], size, at));
        self.switch_to(current);
        self.previous_section = previous;
        filled
    }

    /// Only the name and the flags matter.
    fn section_directive(&mut self, cursor: &mut Cursor) -> Result<()> {
        let mut name = cursor.name()?.into_owned();
        while cursor.rest().starts_with('-') {
            cursor.advance(1);
            name.extend(["-", cursor.run()]);
        }
        let mut flags = None;
        if cursor.eat(b',') {
            let letters = if cursor.peek() == Some(b'"') { cursor.text_in_quotes()? } else { String::new() };
            let has = |letter, word| letters.contains(letter) || cursor.rest().contains(word);
            flags = Some([
                has('a', "#alloc"),
                has('x', "#execinstr"),
                has('w', "#write"),
                cursor.rest().contains("nobits"),
            ]);
            cursor.advance(cursor.rest().len());
        }
        self.enter(&name, flags);
        Ok(())
    }

    /// The flags say whether a new section is loaded, executable, writable and empty in the file.
    fn enter(&mut self, name: &str, flags: Option<[bool; 4]>) {
        use object::Section::*;
        let is_named = |kind: &object::Section| {
            name.strip_prefix(kind.name()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let kind = object::Section::ALL.into_iter().find(is_named).or(match flags {
            None | Some([false, ..]) => None,
            Some([_, true, ..]) => Some(Text),
            Some([.., true]) => Some(Zeroed),
            Some([_, _, is_writable, _]) => Some(if is_writable { Data } else { ReadOnly }),
        });
        let number = *self.section_numbers.entry(name.into()).or_insert_with(|| {
            self.sections.push(Section::new(kind));
            self.sections.len() - 1
        });
        self.switch_to(number);
    }

    fn switch_to(&mut self, section: usize) {
        self.previous_section = self.section_stack.pop().unwrap_or(0);
        self.section_stack.push(section);
    }
}

/// What a misspelled directive is compared with.
const COMMON_DIRECTIVES: &str = ".text .rodata .data .section .globl .protected .hidden .type .size .set .macro .endm .rept .endr \
    .else .endif .include .byte .short .long .quad .float .ascii .asciz .zero .fill .p2align .amdgcn_target .amdhsa_kernel \
    .end_amdhsa_kernel .amdgpu_metadata .end_amdgpu_metadata";

/// Seven bits to a byte, lowest first, until only copies of the sign are left.
fn leb128(value: i128, is_signed: bool) -> Vec<u8> {
    let is_last = |rest: i128| matches!(rest >> if is_signed { 6 } else { 7 }, 0 | -1);
    let rests = std::iter::successors(Some(value), |&rest| (!is_last(rest)).then_some(rest >> 7));
    rests.map(|rest| rest as u8 & 0x7f | if is_last(rest) { 0 } else { 0x80 }).collect()
}

fn float(cursor: &mut Cursor) -> Result<f64> {
    let sign = if cursor.eat(b'-') { -1.0 } else { 1.0 };
    let at = cursor.position();
    let magnitude = match cursor.word().map(str::parse) {
        Some(Ok(infinity_or_nan)) => infinity_or_nan,
        Some(Err(_)) => fail!(at, "expected a number"),
        None => match cursor.number()? {
            Number::Integer(value) => value as f64,
            Number::Float(value) => value,
        },
    };
    Ok(f64::copysign(magnitude, sign))
}
