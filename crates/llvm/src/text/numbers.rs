//! Integer and floating-point literals.

use wavefold_ir::{Kind, Result, Type, Value};

use super::Parser;

impl Parser<'_, '_> {
    /// A literal that is too large for its type wraps, as in LLVM.
    #[inline]
    pub(super) fn integer(&mut self, ty: Type) -> Result<Value> {
        let is_negative = self.cursor.peek() == b'-';
        match (ty.detail <= 64).then(|| self.cursor.digits(is_negative.into())).flatten() {
            Some(magnitude) => {
                Ok(self.builder.constant(ty, if is_negative { magnitude.wrapping_neg() } else { magnitude }))
            }
            None => self.long_integer(ty),
        }
    }

    fn long_integer(&mut self, ty: Type) -> Result<Value> {
        let start = self.cursor;
        let malformed = || start.expected(format_args!("a value of type `{ty}`"));
        let (digits, radix, is_negative) = match self.cursor.word() {
            [b'u', b'0', b'x', digits @ ..] => (digits, 16, false),
            [b'-', digits @ ..] => (digits, 10, true),
            digits => (digits, 10, false),
        };
        if digits.is_empty() || digits.len() > crate::limits::INTEGER_BITS as usize {
            return Err(malformed());
        }
        let mut words = vec![0u64; ty.element_bits().div_ceil(64) as usize];
        for &digit in digits {
            let digit = i128::from(char::from(digit).to_digit(radix).ok_or_else(malformed)?);
            let mut carry = if is_negative { -digit } else { digit };
            for word in &mut words {
                carry += i128::from(*word) * i128::from(radix);
                *word = carry as u64;
                carry >>= 64;
            }
        }
        self.builder.integer(ty, &words)
    }

    pub(super) fn float(&mut self, ty: Type) -> Result<Value> {
        let rest = self.cursor.rest();
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-');
        let mut len = rest.iter().take_while(|byte| is_part(byte)).count();
        if rest[..len].ends_with(b"nan") && rest.get(len) == Some(&b'(') {
            len += 1 + rest[len + 1..].iter().take_while(|byte| is_part(byte)).count();
            len += usize::from(rest.get(len) == Some(&b')'));
        }
        let bits = str::from_utf8(&rest[..len]).ok().and_then(|literal| float_bits(literal, ty));
        let bits = bits.ok_or_else(|| self.cursor.expected(format_args!("a value of type `{ty}`")))?;
        self.cursor.advance(len);
        Ok(self.builder.constant(ty, bits))
    }
}

fn float_bits(literal: &str, ty: Type) -> Option<u64> {
    let width = ty.element_bits();
    let fraction_bits = match ty.kind {
        Kind::Half => 10,
        Kind::BFloat => 7,
        Kind::Float => 23,
        _ => 52,
    };
    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    let own_bits = |digits| hex(digits).filter(|bits| bits >> 1 >> (width - 1) == 0);
    match (literal.as_bytes(), ty.kind) {
        ([b'f', b'0', b'x', ..], _) | ([b'0', b'x', b'H', ..], Kind::Half) | ([b'0', b'x', b'R', ..], Kind::BFloat) => {
            return own_bits(&literal[3..]);
        }
        ([b'0', b'x', ..], _) => return hex(&literal[2..]).map(|bits| narrow(bits, width, fraction_bits)),
        _ => {}
    }
    let magnitude = literal.strip_prefix(['+', '-']).unwrap_or(literal);
    let infinity = (u64::MAX >> (65 - width)) & u64::MAX << fraction_bits;
    let quiet = 1 << (fraction_bits - 1);
    let payload = |prefix| hex(magnitude.strip_prefix(prefix)?.strip_suffix(')')?).filter(|&payload| payload < quiet);
    let bits = match magnitude.as_bytes() {
        b"inf" => infinity,
        b"qnan" => infinity | quiet,
        [b'n', ..] => infinity | quiet | payload("nan(0x")?,
        [b's', ..] => infinity | payload("snan(0x").filter(|&payload| payload != 0)?,
        [b'0'..=b'9', ..] if !magnitude.contains(['.', 'e', 'E']) => return None,
        [b'0'..=b'9', ..] if ty.kind == Kind::Float => magnitude.parse::<f32>().ok()?.to_bits().into(),
        [b'0'..=b'9', ..] => narrow(magnitude.parse::<f64>().ok()?.to_bits(), width, fraction_bits),
        _ => return None,
    };
    Some(bits | u64::from(literal.starts_with('-')) << (width - 1))
}

/// Rounds a double to a narrower format, ties to even. Unlike a conversion, it leaves a signalling NaN as it is.
fn narrow(double: u64, width: u32, fraction_bits: u32) -> u64 {
    if width == 64 {
        return double;
    }
    let (exponent, fraction) = ((double >> 52 & 0x7ff) as i64, double & ((1 << 52) - 1));
    let top_exponent = (1u64 << (width - 1 - fraction_bits)) - 1;
    let (infinity, dropped) = (top_exponent << fraction_bits, 52 - fraction_bits);
    let magnitude = if exponent == 0x7ff {
        let kept = fraction >> dropped;
        infinity | if kept == 0 && fraction != 0 { 1 << (fraction_bits - 1) } else { kept }
    } else {
        let exponent = exponent - 1023 + (top_exponent / 2) as i64;
        let shift = (i64::from(dropped) + (1 - exponent).max(0)).min(60);
        let significand = fraction | 1 << 52;
        let rounded = (significand + (1 << (shift - 1)) - 1 + (significand >> shift & 1)) >> shift;
        ((((exponent - 1).max(0) as u64) << fraction_bits) + rounded).min(infinity)
    };
    double >> 63 << (width - 1) | magnitude
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_float_gives_its_bits() {
        for (literal, ty, bits) in [
            ("1.0", Type::HALF, 0x3c00),
            ("-0.000000e+00", Type::BFLOAT, 0x8000),
            ("65520.0", Type::HALF, 0x7c00),
            ("5.9604644775390625e-08", Type::HALF, 1),
            ("0xH3C01", Type::HALF, 0x3c01),
            ("0xR3F80", Type::BFLOAT, 0x3f80),
            ("0x3FF7154760000000", Type::FLOAT, 0x3fb8_aa3b),
            ("0x36A0000000000000", Type::FLOAT, 1),
            ("0x7FF0000020000000", Type::FLOAT, 0x7f80_0001),
            ("f0x3FB8AA3B", Type::FLOAT, 0x3fb8_aa3b),
            ("-inf", Type::FLOAT, 0xff80_0000),
            ("+qnan", Type::DOUBLE, 0x7ff8 << 48),
            ("+snan(0x1)", Type::HALF, 0x7c01),
        ] {
            assert_eq!(float_bits(literal, ty), Some(bits), "{literal}");
        }
        for literal in ["1", "0xH3C00", "f0x100000000", "infinity", "--1.0", ""] {
            assert_eq!(float_bits(literal, Type::FLOAT), None, "{literal}");
        }
    }
}
