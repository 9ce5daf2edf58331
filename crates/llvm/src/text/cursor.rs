//! The smallest pieces of text. A cursor always stands on a token: each method skips the blanks and comments after
//! what it reads.

use std::borrow::Cow;
use std::fmt::Display;

use wavefold_ir::{Diagnostic, Position, Result};

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
}

/// Of a local value or a block.
#[derive(Clone, Copy)]
pub(super) enum Name<'a> {
    Number(u64),
    /// As written, escapes included.
    Text(&'a [u8]),
}

impl Display for Name<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Name::Number(number) => write!(f, "`%{number}`"),
            Name::Text(text) => write!(f, "`%{}`", String::from_utf8_lossy(text)),
        }
    }
}

static IS_WORD_BYTE: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-');
        byte += 1;
    }
    table
};

/// Replaces `\\` and `\XX`.
pub(super) fn unescape(mut raw: &[u8]) -> Cow<'_, [u8]> {
    let mut bytes = Vec::new();
    while let Some(index) = memchr::memchr(b'\\', raw) {
        let digit = |offset: usize| raw.get(index + offset).and_then(|&digit| char::from(digit).to_digit(16));
        let (byte, len) = match (digit(1), digit(2)) {
            (Some(high), Some(low)) => ((high << 4 | low) as u8, 3),
            _ => (b'\\', 1 + usize::from(raw.get(index + 1) == Some(&b'\\'))),
        };
        bytes.extend_from_slice(&raw[..index]);
        bytes.push(byte);
        raw = &raw[index + len..];
    }
    if bytes.is_empty() {
        return Cow::Borrowed(raw);
    }
    bytes.extend_from_slice(raw);
    Cow::Owned(bytes)
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let mut cursor = Self { text, at: 0 };
        cursor.advance(if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 });
        cursor
    }

    pub fn text(&self) -> &'a [u8] {
        self.text
    }

    /// A cursor on the first token from `position` on.
    pub fn moved_to(&self, position: Position) -> Self {
        let mut cursor = Self { text: self.text, at: position.0 as usize };
        cursor.advance(0);
        cursor
    }

    #[inline]
    pub fn position(&self) -> Position {
        Position(self.at as u32)
    }

    pub fn is_at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    /// 0 at the end of the text.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline]
    pub fn peek_at(&self, offset: usize) -> u8 {
        self.text.get(self.at + offset).copied().unwrap_or(0)
    }

    /// Steps over `len` bytes, and on to the next token.
    #[inline(always)]
    pub fn advance(&mut self, len: usize) {
        self.at += len;
        self.at += usize::from(self.peek() == b' ');
        if matches!(self.peek(), 0..=b' ' | b';' | b'/') {
            self.skip_blanks();
        }
    }

    fn skip_blanks(&mut self) {
        let mut at = self.at;
        loop {
            let rest = &self.text[at..];
            at += match rest {
                [b'\n', b' ', b' ', ..] => 3,
                [b' ' | b'\n' | b'\t' | b'\r', ..] => 1,
                [b';', ..] => memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
                [b'/', b'*', comment @ ..] => match memchr::memmem::find(comment, b"*/") {
                    Some(len) => len + 4,
                    None => break,
                },
                _ => break,
            };
        }
        self.at = at;
    }

    pub fn skip_line(&mut self) {
        self.advance(memchr::memchr2(b'\n', b'\r', self.rest()).unwrap_or(self.rest().len()));
    }

    pub fn skip_rest_of_line(&mut self) {
        if !self.starts_line() {
            self.skip_line();
        }
    }

    /// Whether this is the first token of its line.
    pub fn starts_line(&self) -> bool {
        let before = self.text[..self.at].iter().rfind(|byte| !matches!(byte, b' ' | b'\t'));
        matches!(before, None | Some(b'\n' | b'\r'))
    }

    /// Steps from an opening bracket to just past its partner.
    pub fn skip_brackets(&mut self) -> Result<()> {
        let (open, rest) = (self.peek(), self.rest());
        let close = match open {
            b'(' => b')',
            b'[' => b']',
            b'{' => b'}',
            _ => return Err(self.expected("an opening bracket")),
        };
        let (mut depth, mut in_string) = (0, false);
        for index in memchr::memchr3_iter(open, close, b'"', rest) {
            match rest[index] {
                b'"' => in_string = !in_string,
                _ if in_string => {}
                byte if byte == open => depth += 1,
                _ if depth > 1 => depth -= 1,
                _ => {
                    self.advance(index + 1);
                    return Ok(());
                }
            }
        }
        Err(self.error(format!("this `{}` is never closed", open as char)))
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_byte(byte)) }
    }

    /// Takes a comma, unless metadata follows it.
    #[inline]
    pub fn eat_list_comma(&mut self) -> bool {
        let mut after = *self;
        let found = after.eat(b',') && after.peek() != b'!';
        if found {
            *self = after;
        }
        found
    }

    /// A keyword, a name or a number; empty if none starts here.
    #[inline]
    pub fn peek_word(&self) -> &'a [u8] {
        let rest = self.rest();
        &rest[..rest.iter().position(|&byte| !IS_WORD_BYTE[byte as usize]).unwrap_or(rest.len())]
    }

    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &[u8]) -> bool {
        let found = self.rest().starts_with(word) && !IS_WORD_BYTE[self.peek_at(word.len()) as usize];
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word.as_bytes()) { Ok(()) } else { Err(self.expected(format_args!("`{word}`"))) }
    }

    /// The value and the length of the digits at `offset`, if they are a whole word and cannot overflow.
    #[inline(always)]
    pub fn peek_digits(&self, offset: usize) -> Option<(u64, usize)> {
        let (mut value, mut end) = (0u64, offset);
        while let digit @ b'0'..=b'9' = self.peek_at(end) {
            value = value.wrapping_mul(10).wrapping_add((digit - b'0').into());
            end += 1;
        }
        (matches!(end - offset, 1..=19) && !IS_WORD_BYTE[self.peek_at(end) as usize]).then_some((value, end))
    }

    #[inline]
    pub fn unsigned(&mut self) -> Result<u64> {
        let (value, end) = self.peek_digits(0).ok_or_else(|| self.expected("a number"))?;
        self.advance(end);
        Ok(value)
    }

    /// What stands between quotes, escapes included.
    pub fn quoted(&mut self) -> Result<&'a [u8]> {
        let [b'"', rest @ ..] = self.rest() else { return Err(self.expected("a string")) };
        let len = memchr::memchr(b'"', rest).ok_or_else(|| self.error("this string is never closed"))?;
        self.advance(len + 2);
        Ok(&rest[..len])
    }

    pub fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        self.quoted().map(unescape)
    }

    /// A word or a string, after the one byte that marks it.
    #[inline]
    pub fn marked_text(&mut self) -> Result<&'a [u8]> {
        self.at += 1;
        self.text_name()
    }

    #[inline]
    fn text_name(&mut self) -> Result<&'a [u8]> {
        match self.peek_word() {
            [] if self.peek() == b'"' => self.quoted(),
            [] => Err(self.expected("a name")),
            word => {
                self.advance(word.len());
                Ok(word)
            }
        }
    }

    #[inline(always)]
    pub fn name(&mut self) -> Result<Name<'a>> {
        let Some((number, end)) = self.peek_digits(0) else { return self.text_name().map(Name::Text) };
        self.advance(end);
        Ok(Name::Number(number))
    }

    #[inline(always)]
    pub fn local_name(&mut self) -> Result<Name<'a>> {
        if self.peek() != b'%' {
            return Err(self.expected("a name that starts with `%`"));
        }
        self.at += 1;
        self.name()
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.position(), message)
    }

    #[cold]
    fn expected_byte(&self, byte: u8) -> Diagnostic {
        self.expected(format_args!("`{}`", byte as char))
    }

    #[cold]
    pub fn expected(&self, what: impl Display) -> Diagnostic {
        let found = match self.peek_word() {
            [] if self.is_at_end() => "the end of the input".to_owned(),
            [] => format!("`{}`", self.peek().escape_ascii()),
            word => format!("`{}`", word[..word.len().min(60)].escape_ascii()),
        };
        self.error(format!("expected {what}, found {found}"))
    }

    /// `kind` is empty, or ends in a space.
    #[cold]
    pub fn unsupported(&self, kind: &str, word: &[u8]) -> Diagnostic {
        self.error(format!("{kind}`{}` is not supported", word[..word.len().min(60)].escape_ascii()))
    }
}
