//! Types. A typed pointer is read as an opaque one.

use wavefold_ir::{Position, Result, Type};

use super::Parser;
use super::cursor::Cursor;
use crate::builder::Shape;

#[derive(Clone, Copy)]
pub(super) enum NamedType {
    /// Defined by the text at this position, which has not been read.
    At(Position),
    Known(Type),
}

/// Short vector and pointer types by their text. A function spells the same few on nearly every line.
#[derive(Default)]
pub(super) struct RecentTypes([Option<Spelling>; 8]);

#[derive(Clone, Copy)]
struct Spelling {
    text: u128,
    mask: u128,
    len: usize,
    ty: Type,
}

impl RecentTypes {
    /// The first sixteen bytes, and the place for a type that starts with them.
    #[inline(always)]
    fn locate(text: &[u8]) -> Option<(u128, usize)> {
        let head: &[u8; 16] = text.first_chunk()?;
        let telling = if head[0] == b'p' { head[14] } else { head[1].wrapping_add(head[5] ^ head[6] ^ head[7] >> 1) };
        Some((u128::from_le_bytes(*head), usize::from(telling % 8)))
    }

    #[inline(always)]
    fn recall(&self, cursor: &mut Cursor) -> Option<Type> {
        let (head, place) = Self::locate(cursor.rest())?;
        let known = self.0[place].as_ref().filter(|known| head & known.mask == known.text)?;
        cursor.advance(known.len);
        Some(known.ty)
    }

    /// `ty` and the blanks after it were the first `read` bytes of `text`.
    fn remember(&mut self, text: &[u8], read: usize, ty: Type) {
        let spelt = text[..read].trim_ascii_end();
        // What follows a closing bracket cannot be part of the type, unless the bracket is in a comment.
        let is_closed = || matches!(spelt.last(), Some(b'>' | b')')) && !spelt.contains(&b';');
        if let Some((head, place)) = Self::locate(text).filter(|_| spelt.len() <= 16 && is_closed()) {
            let mask = u128::MAX >> (128 - 8 * spelt.len());
            self.0[place] = Some(Spelling { text: head & mask, mask, len: spelt.len(), ty });
        }
    }
}

impl Parser<'_, '_> {
    #[inline(always)]
    pub(super) fn ty(&mut self) -> Result<Type> {
        let ty = if self.cursor.eat_word(b"i32") { Type::I32 } else { self.other_type()? };
        if matches!(self.cursor.peek(), b'*' | b'a' | b'(') { self.pointer_suffixes(ty) } else { Ok(ty) }
    }

    pub(super) fn sized_type(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        self.builder.sized(ty)
    }

    fn other_type(&mut self) -> Result<Type> {
        match self.cursor.peek() {
            b'i' if let Some(bits) = self.cursor.digits(1) => self.builder.int_type(bits),
            b'f' if self.cursor.eat_word(b"float") => Ok(Type::FLOAT),
            b'v' if self.cursor.eat_word(b"void") => Ok(Type::VOID),
            b'h' if self.cursor.eat_word(b"half") => Ok(Type::HALF),
            b'b' if self.cursor.eat_word(b"bfloat") => Ok(Type::BFLOAT),
            b'd' if self.cursor.eat_word(b"double") => Ok(Type::DOUBLE),
            b'p' | b'<' if let Some(ty) = self.recent_types.recall(&mut self.cursor) => Ok(ty),
            _ => self.new_type(),
        }
    }

    #[inline(never)]
    fn new_type(&mut self) -> Result<Type> {
        let start = self.cursor.rest();
        let ty = match self.cursor.peek() {
            b'p' if self.cursor.eat_word(b"ptr") => self.address_space(),
            b'<' | b'[' | b'{' => self.nested(Self::bracketed_type),
            b'%' => self.nested(Self::named_type),
            _ => Err(match self.cursor.peek_word() {
                [] => self.cursor.expected("a type"),
                word => self.cursor.unsupported("the type ", word),
            }),
        }?;
        self.recent_types.remember(start, start.len() - self.cursor.rest().len(), ty);
        Ok(ty)
    }

    /// The pointer type for an `addrspace(N)`, or for the lack of one.
    #[inline]
    pub(super) fn address_space(&mut self) -> Result<Type> {
        if !self.cursor.eat_word(b"addrspace") {
            return Ok(Type::pointer(0));
        }
        self.cursor.expect(b'(')?;
        let number = self.cursor.unsigned()?;
        self.cursor.expect(b')')?;
        self.builder.pointer_type(number)
    }

    /// Also steps over the parameters of a function type, which leaves its result.
    fn pointer_suffixes(&mut self, mut ty: Type) -> Result<Type> {
        loop {
            if self.cursor.peek() == b'(' {
                self.skip_parameter_types()?;
            }
            let start = self.cursor;
            let pointer = self.address_space()?;
            if !self.cursor.eat(b'*') {
                self.cursor = start;
                return Ok(ty);
            }
            (ty, self.fixed_parameters) = (pointer, None);
        }
    }

    fn skip_parameter_types(&mut self) -> Result<()> {
        let mut inside = self.cursor;
        self.cursor.skip_brackets()?;
        inside.advance(1);
        let (mut commas, mut depth) = (0, 0);
        while inside.position().0 < self.cursor.position().0 {
            match inside.peek() {
                b'(' | b'{' | b'[' | b'<' => depth += 1,
                b')' | b'}' | b']' | b'>' => depth -= 1,
                b',' if depth == 0 => commas += 1,
                b'.' if depth == 0 && inside.is_at_word(b"...") => self.fixed_parameters = Some(commas),
                b'%' => {
                    inside.marked_text()?;
                    continue;
                }
                _ => {}
            }
            inside.advance(1);
        }
        Ok(())
    }

    fn bracketed_type(&mut self) -> Result<Type> {
        let open = self.cursor.peek();
        self.cursor.advance(1);
        if open == b'{' || open == b'<' && self.cursor.eat(b'{') {
            let mut fields = Vec::new();
            self.separated(b'}', |parser, _| parser.sized_type().map(|field| fields.push(field)))?;
            if open == b'<' {
                self.cursor.expect(b'>')?;
            }
            return self.builder.aggregate_type(Shape::Struct { fields, is_packed: open == b'<' });
        }
        if self.cursor.peek() == b'v' {
            return Err(self.cursor.unsupported("", self.cursor.peek_word()));
        }
        let len = self.cursor.unsigned()?;
        self.cursor.expect_word("x")?;
        let element = self.ty()?;
        if open == b'<' {
            self.cursor.expect(b'>')?;
            self.builder.vector_type(element, len)
        } else {
            self.cursor.expect(b']')?;
            self.builder.aggregate_type(Shape::Array { element, len })
        }
    }

    /// A struct is read when it is first needed, so it may be defined anywhere, and point to itself.
    fn named_type(&mut self) -> Result<Type> {
        let start = self.cursor;
        let name = self.cursor.marked_text()?;
        if self.cursor.peek() == b'*' || self.cursor.peek_word() == b"addrspace" {
            let pointer = self.pointer_suffixes(Type::VOID)?;
            if pointer != Type::VOID {
                return Ok(pointer);
            }
        }
        if !self.named_types.contains_key(name) && !self.named_types.contains_key(ALL_FOUND) {
            self.find_type_definitions();
        }
        match self.named_types.get(name) {
            Some(&NamedType::Known(ty)) => Ok(ty),
            Some(&NamedType::At(position)) => {
                let after = std::mem::replace(&mut self.cursor, start.moved_to(position));
                let ty = if self.cursor.eat_word(b"opaque") { Type::VOID } else { self.ty()? };
                self.cursor = after;
                self.named_types.insert(name, NamedType::Known(ty));
                Ok(ty)
            }
            None => Err(start.error(format!("the type `%{}` is not defined", name.escape_ascii()))),
        }
    }

    pub(super) fn type_definition(&mut self) -> Result<()> {
        let name = self.cursor.marked_text()?;
        self.cursor.expect(b'=')?;
        self.cursor.expect_word("type")?;
        let body = self.cursor.position();
        if matches!(*self.named_types.entry(name).or_insert(NamedType::At(body)), NamedType::At(other) if other != body)
        {
            return Err(self.builder.error(format!("the type `%{}` is defined twice", name.escape_ascii())));
        }
        let is_packed = self.cursor.peek() == b'<' && self.cursor.peek_at(1) == b'{';
        if is_packed || self.cursor.peek() == b'{' {
            self.cursor.eat(b'<');
            self.cursor.skip_brackets()?;
            self.cursor.eat(b'>');
        } else if !self.cursor.eat_word(b"opaque") {
            self.ty()?;
        }
        Ok(())
    }

    /// Looks ahead for the lines that define a type.
    fn find_type_definitions(&mut self) {
        self.named_types.insert(ALL_FOUND, NamedType::Known(Type::VOID));
        for line in self.cursor.text().split(|byte| matches!(byte, b'\n' | b'\r')).scan(0, |start, line| {
            *start += line.len() + 1;
            Some((*start - 1 - line.trim_ascii_start().len(), line.trim_ascii_start().first()))
        }) {
            let (start, Some(b'%')) = line else { continue };
            let mut cursor = self.cursor.moved_to(Position(start as u32));
            if let Ok(name) = cursor.marked_text()
                && cursor.eat(b'=')
                && cursor.eat_word(b"type")
            {
                self.named_types.entry(name).or_insert(NamedType::At(cursor.position()));
            }
        }
    }
}

/// A key that no name can be, entered once the whole text has been searched.
const ALL_FOUND: &[u8] = b"\"";
