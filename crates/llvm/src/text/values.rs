//! Operands: local values, constants and constant expressions.

use std::borrow::Cow;

use wavefold_ir::{Kind, Result, Type, Value};

use super::Parser;
use super::cursor::unescape;
use super::instructions::operation;
use crate::builder::{Shape, SymbolId};

impl<'a> Parser<'a, '_> {
    #[inline]
    pub(super) fn typed_value(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        self.value(ty)
    }

    /// A comma, then a typed value.
    #[inline]
    pub(super) fn next_value(&mut self) -> Result<Value> {
        self.cursor.expect(b',')?;
        self.typed_value()
    }

    #[inline]
    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        if self.cursor.peek() != b'%' || self.builder.in_constant {
            return self.constant(ty);
        }
        let position = self.cursor.position();
        let name = self.cursor.local_name()?;
        self.locals.value(name, ty, position, self.builder)
    }

    #[inline]
    pub(super) fn symbol(&mut self) -> Result<SymbolId> {
        match (self.cursor.peek(), self.cursor.peek_at(1)) {
            (b'@', b'"') => self.builder.symbol(&unescape(self.cursor.marked_text()?)),
            (b'@', _) => {
                // Calls of one function tend to come in runs.
                let (name, symbol) = match self.last_symbol {
                    Some((name, symbol))
                        if self.cursor.rest()[1..].strip_prefix(name).is_some_and(|rest| rest.starts_with(b"(")) =>
                    {
                        self.cursor.advance(1 + name.len());
                        (name, symbol)
                    }
                    _ => self.cursor.marked_text().and_then(|name| Ok((name, self.builder.symbol(name)?)))?,
                };
                self.last_symbol = Some((name, symbol));
                Ok(symbol)
            }
            _ => Err(self.cursor.expected("a name that starts with `@`")),
        }
    }

    #[inline]
    pub(super) fn constant(&mut self, ty: Type) -> Result<Value> {
        match self.cursor.peek() {
            b'0'..=b'9' | b'-' if ty.kind == Kind::Int && !ty.is_vector() => self.integer(ty),
            _ => self.other_constant(ty),
        }
    }

    fn other_constant(&mut self, ty: Type) -> Result<Value> {
        let start = self.cursor;
        let is_float = ty.is_float() && !ty.is_vector();
        match (start.peek(), start.peek_at(1)) {
            (b'0'..=b'9' | b'-' | b'+', _) | (b'f', b'0') if is_float => return self.float(ty),
            (b'u', b'0') if ty.kind == Kind::Int && !ty.is_vector() => return self.integer(ty),
            (b'@', _) => {
                let symbol = self.symbol()?;
                return self.builder.address(symbol, ty);
            }
            (b'<' | b'[' | b'{', _) => return self.composite(ty),
            (b'c', b'"') => {
                let bytes = self.byte_string(ty)?;
                let members: Vec<_> = bytes.iter().map(|&byte| self.builder.constant(Type::I8, byte.into())).collect();
                return self.builder.composite(ty, &members);
            }
            _ => {}
        }
        match self.cursor.word() {
            b"poison" | b"undef" => self.builder.undef(ty),
            b"zeroinitializer" => self.builder.zero(ty),
            b"null" if ty.kind == Kind::Pointer => self.builder.zero(ty),
            b"true" if ty == Type::I1 => Ok(self.builder.constant(ty, 1)),
            b"false" if ty == Type::I1 => Ok(self.builder.constant(ty, 0)),
            b"inf" | b"qnan" | b"nan" | b"snan" if is_float => {
                self.cursor = start;
                self.float(ty)
            }
            b"splat" => {
                self.cursor.expect(b'(')?;
                let lane = self.in_constant(Self::typed_value)?;
                self.cursor.expect(b')')?;
                self.builder.splat(ty, lane)
            }
            word => {
                self.cursor = start;
                let value = match operation(&mut self.cursor).filter(|op| op.is_pure()) {
                    Some(op) => Some(self.in_constant(|parser| parser.pure_operation(op))?),
                    None if start.peek_at(word.len()) == b'(' => return Err(start.unsupported("the constant ", word)),
                    None => None,
                };
                let value = value.filter(|&value| self.builder.type_of(value) == ty);
                value.ok_or_else(|| start.expected(format_args!("a value of type `{ty}`")))
            }
        }
    }

    fn in_constant<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.builder.in_constant, true);
        let result = self.nested(read);
        self.builder.in_constant = outer;
        result
    }

    fn composite(&mut self, ty: Type) -> Result<Value> {
        let first = self.values.len();
        self.members(|parser, _| parser.typed_value().map(|member| parser.values.push(member)))?;
        let value = self.builder.composite(ty, &self.values[first..]);
        self.values.truncate(first);
        value
    }

    /// Reads the members of a constant vector, array or struct with its brackets, and counts them.
    pub(super) fn members(&mut self, member: impl FnMut(&mut Self, u64) -> Result<()>) -> Result<u64> {
        let is_angled = self.cursor.eat(b'<');
        let close = match self.cursor.peek() {
            b'{' => b'}',
            _ if is_angled => return self.in_constant(|parser| parser.separated(b'>', member)),
            b'[' => b']',
            _ => return Err(self.cursor.expected("a constant struct or array")),
        };
        self.cursor.advance(1);
        let count = self.in_constant(|parser| parser.separated(close, member))?;
        if is_angled {
            self.cursor.expect(b'>')?;
        }
        Ok(count)
    }

    /// A `c"..."` of the array type `ty`.
    pub(super) fn byte_string(&mut self, ty: Type) -> Result<Cow<'a, [u8]>> {
        let start = self.cursor;
        self.cursor.expect_word("c")?;
        let bytes = self.cursor.string()?;
        match self.builder.shape(ty) {
            Some(&Shape::Array { element: Type::I8, len }) if len == bytes.len() as u64 => Ok(bytes),
            _ => Err(start.error(format!("this string has the type `[{} x i8]`", bytes.len()))),
        }
    }
}
