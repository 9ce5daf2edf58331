//! The smallest pieces of text. A cursor always stands on a token: each method skips the blanks and comments after
//! what it reads.

use std::borrow::Cow;
use std::fmt::Display;

use wavefold_ir::{Diagnostic, Position, Result};

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a [u8],
    /// The end of `text` that is yet to be read.
    rest: &'a [u8],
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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Word,
    /// A blank, or the start of a comment.
    Gap,
    Other,
}

static CLASSES: [Class; 256] = {
    let (mut table, mut byte) = ([Class::Other; 256], 0u8);
    while byte < 128 {
        if byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-') {
            table[byte as usize] = Class::Word;
        } else if matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b';' | b'/') {
            table[byte as usize] = Class::Gap;
        }
        byte += 1;
    }
    table
};

#[inline(always)]
fn starts_with(class: Class, text: &[u8]) -> bool {
    text.first().is_some_and(|&byte| CLASSES[byte as usize] == class)
}

/// Steps to the next token. Most have one space before them, or none.
#[inline(always)]
fn to_token(text: &[u8]) -> &[u8] {
    match text {
        [b' ', next, ..] if CLASSES[*next as usize] != Class::Gap => &text[1..],
        [next, _, ..] if CLASSES[*next as usize] != Class::Gap => text,
        _ => skip_blanks(text),
    }
}

#[inline(never)]
fn skip_blanks(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text {
            [b'\n', b' ', b' ', rest @ ..] if !starts_with(Class::Gap, rest) => return rest,
            [b' ', ..] if let Some(rest) = text.strip_prefix(b"        ") => rest,
            [b' ' | b'\n' | b'\t' | b'\r', rest @ ..] => rest,
            [b';', ..] => &text[memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len())..],
            [b'/', b'*', rest @ ..] if let Some(len) = memchr::memmem::find(rest, b"*/") => &rest[len + 2..],
            _ => return text,
        };
    }
}

/// 1 in each byte.
const EACH: u64 = u64::MAX / 255;

/// The first eight bytes, lowest first, with zeros past the end. Looking at them together spares a branch for each.
#[inline(always)]
fn head(text: &[u8]) -> u64 {
    #[cold]
    fn padded(text: &[u8]) -> u64 {
        text.iter().rfold(0, |bytes, &byte| bytes << 8 | u64::from(byte))
    }
    text.first_chunk().map_or_else(|| padded(text), |&bytes| u64::from_le_bytes(bytes))
}

/// Sets the top bit of each byte that is in the range; the bytes must be below 128.
#[inline(always)]
fn within(bytes: u64, first: u8, last: u8) -> u64 {
    (bytes + u64::from(0x80 - first) * EACH) & !(bytes + u64::from(0x7f - last) * EACH)
}

/// How many of the bytes, from the lowest on, are ASCII and get their top bit set by `test`.
#[inline(always)]
fn run_len(bytes: u64, test: impl Fn(u64) -> u64) -> usize {
    ((!test(bytes & (0x7f * EACH)) | bytes) & (0x80 * EACH)).trailing_zeros() as usize / 8
}

/// The number of word bytes that `text` starts with.
#[inline(always)]
fn word_len(text: &[u8]) -> usize {
    let mut len = 0;
    loop {
        let run = run_len(head(&text[len..]), |bytes| {
            let marks = within(bytes, b'-', b'.') | within(bytes, b'_', b'_') | within(bytes, b'$', b'$');
            within(bytes | (0x20 * EACH), b'a', b'z') | within(bytes, b'0', b'9') | marks
        });
        len += run;
        if run < 8 {
            return len;
        }
    }
}

/// The value of the digits that `text` starts with, and how many there are.
#[inline(always)]
fn leading_number(text: &[u8]) -> (u64, usize) {
    let (mut value, mut len) = (0u64, 0);
    while let Some(digit @ 0..10) = text.get(len).map(|&byte| u64::from(byte).wrapping_sub(b'0'.into())) {
        (value, len) = (value.wrapping_mul(10).wrapping_add(digit), len + 1);
    }
    (value, len)
}

/// If the cursor stands on one of the keywords, takes it and gives what it maps to. This compiles to a jump on the
/// first byte and a few comparisons of whole words, where `match` would first have to find the word's end.
macro_rules! keyword {
    ($cursor:expr, { $($($word:literal)|+ => $meaning:expr,)* }) => {{
        let first = $cursor.peek();
        let found = $($(if first == $word[0] && $cursor.is_at_word($word) { Some(($meaning, $word.len())) } else)+)* { None };
        found.map(|(meaning, len)| {
            $cursor.advance(len);
            meaning
        })
    }};
}
pub(super) use keyword;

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
        let mut cursor = Self { text, rest: text };
        cursor.advance(if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 });
        cursor
    }

    pub fn text(&self) -> &'a [u8] {
        self.text
    }

    /// A cursor on the first token from `position` on.
    pub fn moved_to(&self, position: Position) -> Self {
        let mut cursor = Self { text: self.text, rest: &self.text[position.0 as usize..] };
        cursor.advance(0);
        cursor
    }

    #[inline]
    pub fn position(&self) -> Position {
        Position((self.text.len() - self.rest.len()) as u32)
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// 0 at the end of the text.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline]
    pub fn peek_at(&self, offset: usize) -> u8 {
        self.rest.get(offset).copied().unwrap_or(0)
    }

    /// Steps over `len` bytes, and on to the next token.
    #[inline(always)]
    pub fn advance(&mut self, len: usize) {
        self.rest = to_token(&self.rest[len..]);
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
        let before = self.text[..self.position().0 as usize].iter().rfind(|byte| !matches!(byte, b' ' | b'\t'));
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
        match self.rest {
            [first, rest @ ..] if *first == byte => self.rest = to_token(rest),
            _ => return false,
        }
        true
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_byte(byte)) }
    }

    /// Takes a comma, unless metadata follows it.
    #[inline]
    pub fn eat_list_comma(&mut self) -> bool {
        match self.rest {
            [b',', rest @ ..] if !to_token(rest).starts_with(b"!") => self.rest = to_token(rest),
            _ => return false,
        }
        true
    }

    /// A keyword, a name or a number; empty if none starts here.
    #[inline]
    pub fn peek_word(&self) -> &'a [u8] {
        &self.rest[..word_len(self.rest)]
    }

    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline(always)]
    pub fn is_at_word(&self, word: &[u8]) -> bool {
        self.rest.strip_prefix(word).is_some_and(|rest| !starts_with(Class::Word, rest))
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &[u8]) -> bool {
        let found = self.is_at_word(word);
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word.as_bytes()) { Ok(()) } else { Err(self.expected(format_args!("`{word}`"))) }
    }

    /// Reads the digits at `offset`, if they are a whole word and cannot overflow.
    #[inline(always)]
    pub fn digits(&mut self, offset: usize) -> Option<u64> {
        let all = self.rest.get(offset..)?;
        let (value, len) = leading_number(all);
        let rest = &all[len..];
        if !matches!(len, 1..=19) || starts_with(Class::Word, rest) {
            return None;
        }
        self.rest = to_token(rest);
        Some(value)
    }

    #[inline]
    pub fn unsigned(&mut self) -> Result<u64> {
        self.digits(0).ok_or_else(|| self.expected("a number"))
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
        self.rest = self.rest.get(1..).unwrap_or_default();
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
        match self.digits(0) {
            Some(number) => Ok(Name::Number(number)),
            None => self.text_name().map(Name::Text),
        }
    }

    #[inline(always)]
    pub fn local_name(&mut self) -> Result<Name<'a>> {
        let [b'%', rest @ ..] = self.rest else { return Err(self.expected("a name that starts with `%`")) };
        self.rest = rest;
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
