//! Reads operands as they are written, before it is known which slot each is for.

use wavefold_isa::{Kind, Modifiers, Operand, SPECIAL_REGISTERS, Select};

use super::Reader;
use crate::cursor::Number;
use crate::error::{Result, ensure, fail};
use crate::expression::Expression;

/// The longest tuple.
const MAX_DWORDS: i64 = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// A size of zero stands for any size.
    Register(Operand),
    /// This many of `Reader::addresses`, which are not one tuple.
    Addresses(usize),
    Off,
    Integer(i64),
    Float(f64),
    Pending(Expression),
    /// The value of a name such as `attr0.x` or `mrt1`.
    Named(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Written {
    pub at: usize,
    pub form: Form,
    pub modifiers: Modifiers,
    /// `Word0` for `.l`, `Word1` for `.h`, or else `Dword`.
    pub half: Select,
    /// Whether it is in `lit()`.
    pub is_literal: bool,
}

impl Written {
    pub fn new(at: usize, form: Form) -> Self {
        Self { at, form, modifiers: Modifiers::empty(), half: Select::Dword, is_literal: false }
    }
}

impl Reader<'_, '_> {
    #[inline(always)]
    pub(super) fn operand(&mut self) -> Result<Written> {
        let mut written = Written::new(self.cursor.position(), Form::Off);
        written.form = match self.named_register(&mut written.half)? {
            Some(register) => Form::Register(register),
            None if self.cursor.is_at_number() => self.constant(false)?,
            None => return self.modified_operand(written),
        };
        Ok(written)
    }

    /// `sext(neg(abs(lit(x))))`, with any of the four left out, and `-x` or `|x|` for the middle two.
    fn modified_operand(&mut self, mut written: Written) -> Result<Written> {
        let mut parentheses = 0;
        for (name, modifier) in [("sext", Modifiers::SEXT), ("neg", Modifiers::NEG), ("abs", Modifiers::ABS)] {
            if self.opens(name) {
                written.modifiers |= modifier;
                parentheses += 1;
            } else if modifier == Modifiers::NEG && self.is_at_negation()? {
                self.cursor.advance(1);
                written.modifiers |= modifier;
            }
        }
        let has_bars = !written.modifiers.contains(Modifiers::ABS) && self.cursor.eat(b'|');
        written.is_literal = self.opens("lit");
        written.form = match self.register(&mut written.half)? {
            Some(register) if !written.is_literal => Form::Register(register),
            Some(_) => fail!(written.at, "`lit` takes a constant"),
            None => self.constant(has_bars && !written.is_literal)?,
        };
        if written.is_literal {
            self.cursor.expect(b')')?;
        }
        if has_bars {
            written.modifiers |= Modifiers::ABS;
            self.cursor.expect(b'|')?;
        }
        (0..parentheses).try_for_each(|_| self.cursor.expect(b')')).map(|()| written)
    }

    /// Takes `name(`.
    #[inline]
    pub(super) fn opens(&mut self, name: &str) -> bool {
        let mut ahead = self.cursor;
        let is_next = ahead.eat_text(name) && ahead.eat(b'(');
        if is_next {
            self.cursor = ahead;
        }
        is_next
    }

    /// Whether the next token is a minus sign that is a modifier, and not part of a number.
    fn is_at_negation(&mut self) -> Result<bool> {
        let start = self.cursor;
        let is_modifier = self.cursor.eat(b'-')
            && (self.cursor.peek() == Some(b'|') || self.opens("abs") || self.register(&mut Select::Dword)?.is_some());
        self.cursor = start;
        Ok(is_modifier)
    }

    fn constant(&mut self, is_between_bars: bool) -> Result<Form> {
        let mut ahead = self.cursor;
        let is_negative = ahead.eat(b'-');
        ensure!(
            !is_negative || ahead.peek() != Some(b'-'),
            self.cursor.position(),
            "`--` is ambiguous: write `neg(-1)` or `-(-1)`"
        );
        if let Some(Ok(Number::Float(value))) = ahead.may_be_at_float().then(|| ahead.number()) {
            self.cursor = ahead;
            return Ok(Form::Float(if is_negative { -value } else { value }));
        }
        let expression = if is_between_bars {
            self.symbols.term(&mut self.cursor)
        } else {
            self.symbols.expression(&mut self.cursor)
        };
        Ok(match expression? {
            Expression::Constant(value) => Form::Integer(value),
            pending => Form::Pending(pending),
        })
    }

    /// The register that comes next, if one does.
    fn register(&mut self, half: &mut Select) -> Result<Option<Operand>> {
        if self.cursor.peek() != Some(b'[') {
            return self.named_register(half);
        }
        let at = self.cursor.position();
        self.cursor.advance(1);
        let mut tuple = self.listed_register()?;
        while self.cursor.eat(b',') {
            let (at, next) = (self.cursor.position(), self.listed_register()?);
            let follows =
                (next.kind, next.value) == (tuple.kind, tuple.registers().end) && i64::from(tuple.dwords) < MAX_DWORDS;
            ensure!(follows, at, "the registers of a list must follow each other");
            tuple.dwords += 1;
        }
        self.cursor.expect(b']')?;
        self.checked(tuple, at).map(Some)
    }

    fn listed_register(&mut self) -> Result<Operand> {
        let start = self.cursor;
        self.named_register(&mut Select::Dword)?
            .filter(|register| register.dwords == 1)
            .ok_or_else(|| start.unexpected("one register"))
    }

    /// The operands of an image's address, in brackets.
    pub(super) fn address_list(&mut self) -> Result<Written> {
        let at = self.cursor.position();
        self.addresses.clear();
        while self.cursor.eat(if self.addresses.is_empty() { b'[' } else { b',' }) {
            let start = self.cursor;
            let register = self.register(&mut Select::Dword)?.ok_or_else(|| start.unexpected("a register"))?;
            ensure!(self.addresses.try_push(register).is_ok(), at, "the address has too many registers");
        }
        self.cursor.expect(b']')?;
        Ok(Written::new(at, Form::Addresses(self.addresses.len())))
    }

    #[inline(always)]
    fn named_register(&mut self, half: &mut Select) -> Result<Option<Operand>> {
        let (at, mut ahead, target) = (self.cursor.position(), self.cursor, &self.symbols.target);
        let (prefix, kind, numbers) = match ahead.rest().as_bytes() {
            [b'v', b'0'..=b'9' | b'[' | b' ', ..] => ("v", Kind::Vgpr, 0..256),
            [b's', b'0'..=b'9' | b'[' | b' ', ..] => ("s", Kind::Sgpr, 0..target.scalar_registers()),
            [b'a', b'c', b'c', ..] => ("acc", Kind::Agpr, 0..256),
            [b'a', ..] => ("a", Kind::Agpr, 0..256),
            [b't', b't', b'm', b'p', ..] => ("ttmp", Kind::Sgpr, target.trap_registers()),
            [b'%', b'v', ..] if self.takes_virtual_registers => ("%v", Kind::VirtualVector, 0..i32::MAX as u32),
            [b'%', b's', ..] if self.takes_virtual_registers => ("%s", Kind::VirtualScalar, 0..i32::MAX as u32),
            [b'a'..=b'z', ..] => return self.special_register(ahead.run(), at),
            _ => return Ok(None),
        };
        ahead.advance(prefix.len());
        let (first, last) = match ahead.digits() {
            Some(number) => (number.into(), number.into()),
            None if ahead.eat(b'[') => {
                let first = self.symbols.integer(&mut ahead)?;
                let last = if ahead.eat(b':') { self.symbols.integer(&mut ahead)? } else { first };
                ahead.expect(b']')?;
                (first, last)
            }
            None => return Ok(None),
        };
        *half = match ahead.run() {
            "" => Select::Dword,
            ".l" => Select::Word0,
            ".h" => Select::Word1,
            _ => return Ok(None),
        };
        self.cursor = ahead;
        let (count, target) = (numbers.len() as i64, &self.symbols.target);
        ensure!(first >= 0 && last < count, at, "{} has {prefix}0 to {prefix}{}", target.name(), count - 1);
        ensure!(
            first <= last && last - first < MAX_DWORDS,
            at,
            "a range must have from 1 to {MAX_DWORDS} registers, the lowest first"
        );
        let register = Operand::new(kind, numbers.start + first as u32, (last - first + 1) as u8);
        self.symbols.note_use(register);
        Ok(Some(register))
    }

    #[inline(always)]
    fn special_register(&mut self, word: &str, at: usize) -> Result<Option<Operand>> {
        let mut named = SPECIAL_REGISTERS
            .iter()
            .filter(|special| special.name == word || special.name.strip_prefix("src_") == Some(word));
        let Some(special) = named.next() else { return Ok(None) };
        ensure!(special.exists_on(&self.symbols.target), at, "{} does not have `{word}`", self.symbols.target.name());
        self.cursor.advance(word.len());
        Ok(Some(Operand::sgpr(special.number, special.dwords)))
    }

    fn checked(&self, tuple: Operand, at: usize) -> Result<Operand> {
        ensure!(
            tuple.kind != Kind::Sgpr || self.symbols.target.has_scalar_register(tuple),
            at,
            "these registers are not a tuple"
        );
        Ok(tuple)
    }
}
