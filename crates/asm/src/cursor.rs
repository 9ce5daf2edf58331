//! Reads the tokens of one line.

use crate::error::{Fault, Result, ensure, fail};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i64),
    Float(f64),
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

/// Whether a byte can be part of a name.
#[inline]
pub fn is_name_byte(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// What is left, blanks and comments included.
    #[inline]
    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    #[inline]
    fn byte(&self, ahead: usize) -> Option<u8> {
        self.text.as_bytes().get(self.at + ahead).copied()
    }

    #[inline]
    pub fn advance(&mut self, bytes: usize) {
        self.at += bytes;
    }

    /// Where the next token starts.
    #[inline]
    pub fn position(&mut self) -> usize {
        while matches!(self.byte(0), Some(b' ' | b'\t' | b'\r')) {
            self.at += 1;
        }
        self.at
    }

    /// The first byte of the next token. A comment ends the line.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        self.position();
        self.byte(0).filter(|&byte| byte != b';' && (byte != b'/' || self.byte(1) != Some(b'/')))
    }

    #[inline]
    pub fn is_at_end(&mut self) -> bool {
        self.peek().is_none()
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    #[inline]
    pub fn eat_text(&mut self, text: &str) -> bool {
        let is_next = self.peek() == text.bytes().next() && self.rest().starts_with(text);
        self.at += if is_next { text.len() } else { 0 };
        is_next
    }

    /// Takes a `:` that is not the start of `::`.
    #[inline]
    pub fn eat_colon(&mut self) -> bool {
        self.peek() == Some(b':') && self.byte(1) != Some(b':') && self.eat(b':')
    }

    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.unexpected(&format!("`{}`", char::from(byte)))) }
    }

    pub fn expect_end(&mut self) -> Result<()> {
        if self.is_at_end() { Ok(()) } else { Err(self.unexpected("the end of the line")) }
    }

    #[cold]
    pub fn unexpected(mut self, wanted: &str) -> Fault {
        let at = self.position();
        let found = match (self.peek(), self.run(), self.text[at..].chars().next()) {
            (Some(_), "", Some(character)) => format!("`{}`", character.escape_debug()),
            (Some(_), word, _) => format!("`{word}`"),
            (None, ..) => "the end of the line".into(),
        };
        Fault::new(at, format!("expected {wanted}, found {found}"))
    }

    /// Takes letters, digits and the other bytes of names.
    #[inline]
    pub fn run(&mut self) -> &'a str {
        let rest = self.rest();
        let length = rest.bytes().position(|byte| !is_name_byte(byte)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    #[inline]
    pub fn word(&mut self) -> Option<&'a str> {
        self.peek().filter(|&byte| is_name_byte(byte) && !byte.is_ascii_digit()).map(|_| self.run())
    }

    pub fn expect_word(&mut self, wanted: &str) -> Result<&'a str> {
        self.word().ok_or_else(|| self.unexpected(wanted))
    }

    /// A symbol's name, which may be in quotes.
    pub fn name(&mut self) -> Result<std::borrow::Cow<'a, str>> {
        match self.peek() {
            Some(b'"') => self.text_in_quotes().map(Into::into),
            _ => self.expect_word("a name").map(Into::into),
        }
    }

    pub fn text_in_quotes(&mut self) -> Result<String> {
        let at = self.position();
        String::from_utf8(self.string()?).map_err(|_| Fault::new(at, "the string is not UTF-8"))
    }

    pub fn string(&mut self) -> Result<Vec<u8>> {
        let (start, mut bytes) = (self.position(), Vec::new());
        self.expect(b'"')?;
        while self.byte(0) != Some(b'"') {
            ensure!(self.byte(0).is_some(), start, "the string does not end on its line");
            bytes.push(self.character()?);
        }
        self.at += 1;
        Ok(bytes)
    }

    /// One byte of a string, or an escape.
    fn character(&mut self) -> Result<u8> {
        let (start, first) = (self.at, self.byte(0).unwrap_or_default());
        self.at += 1;
        if first != b'\\' {
            return Ok(first);
        }
        let (radix, most) = if self.byte(0) == Some(b'x') { (16, 2) } else { (8, 3) };
        self.at += usize::from(radix == 16);
        let digits = (0..most)
            .take_while(|&ahead| self.byte(ahead).is_some_and(|byte| char::from(byte).is_digit(radix)))
            .count();
        if let Ok(value) = u8::from_str_radix(&self.rest()[..digits], radix) {
            self.at += digits;
            return Ok(value);
        }
        let escaped = match self.byte(0).filter(|_| radix == 8) {
            Some(b'b') => 8,
            Some(b'f') => 12,
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            Some(byte @ (b'"' | b'\'' | b'\\')) => byte,
            _ => fail!(start, "unknown escape"),
        };
        self.at += 1;
        Ok(escaped)
    }

    /// A character in single quotes.
    pub fn quoted_character(&mut self) -> Result<u8> {
        let start = self.position();
        self.expect(b'\'')?;
        ensure!(self.byte(0).is_some_and(|byte| byte.is_ascii()), start, "expected an ASCII character in quotes");
        let character = self.character()?;
        self.expect(b'\'').map(|()| character)
    }

    /// Takes up to nine decimal digits, with no blanks before them.
    #[inline]
    pub fn digits(&mut self) -> Option<u32> {
        let (start, mut number) = (self.at, 0);
        while let Some(digit @ b'0'..=b'9') = self.byte(0).filter(|_| self.at < start + 9) {
            (number, self.at) = (10 * number + u32::from(digit - b'0'), self.at + 1);
        }
        (self.at > start).then_some(number)
    }

    /// Takes a decimal number that nothing can follow within an expression, as most are.
    #[inline]
    pub fn lone_decimal(&mut self) -> Option<u32> {
        let (first, mut ahead) = (self.peek()?, *self);
        let number = ahead.digits().filter(|&number| first != b'0' || number == 0)?;
        matches!(ahead.byte(0), None | Some(b',' | b':' | b']' | b')')).then(|| *self = ahead).map(|()| number)
    }

    /// Whether a number comes next.
    #[inline]
    pub fn is_at_number(&mut self) -> bool {
        let is_digit = |byte: Option<u8>| byte.is_some_and(|byte| byte.is_ascii_digit());
        is_digit(self.peek()) || self.peek() == Some(b'.') && is_digit(self.byte(1))
    }

    /// Whether a number comes next that has a point or an exponent.
    #[inline]
    pub fn may_be_at_float(&mut self) -> bool {
        let (is_number, mut ahead) = (self.is_at_number(), *self);
        is_number && ahead.run().bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E' | b'p' | b'P'))
    }

    #[inline]
    pub fn number(&mut self) -> Result<Number> {
        let start = self.position();
        let mut digits = self.run();
        let (radix, rest) = match digits.as_bytes() {
            [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
            [.., b'h' | b'H'] => (16, &digits[..digits.len() - 1]),
            [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
            [b'0', _, ..] => (8, digits),
            _ => (10, digits),
        };
        if let Ok(value) = u64::from_str_radix(rest, radix) {
            return Ok(Number::Integer(value as i64));
        }
        if digits.ends_with(['e', 'E', 'p', 'P']) && matches!(self.byte(0), Some(b'+' | b'-')) {
            self.at += 1;
            self.run();
            digits = &self.text[start..self.at];
        }
        let decimal = || digits.parse().ok().filter(|_| digits.contains(['.', 'e', 'E']));
        match hexadecimal_float(digits).or_else(decimal) {
            Some(value) => Ok(Number::Float(value)),
            None => fail!(start, "`{digits}` is not a number that fits 64 bits"),
        }
    }
}

/// A float such as `0x1.8p-3`.
fn hexadecimal_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.strip_prefix("0x").or(text.strip_prefix("0X"))?.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u64::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let exponent = i32::from(exponent.parse::<i16>().ok()?) - 4 * i32::try_from(fraction.len()).ok()?;
    // One power of two alone would vanish before a denormal result does.
    Some(mantissa as f64 * 2_f64.powi(exponent / 2) * 2_f64.powi(exponent - exponent / 2))
}
