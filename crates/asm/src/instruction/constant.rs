//! Turns a written number into the inline constant or the literal that LLVM makes of it.

use half::{bf16, f16};
use wavefold_isa::syntax::Spelling;
use wavefold_isa::{Kind, Modifiers, Operand, Select, Type};

use super::operand::{Form, Written};
use crate::error::{Result, ensure, fail};
use crate::expression::fitting;

/// Where a constant goes.
#[derive(Clone, Copy)]
pub struct Destination {
    pub ty: Type,
    pub spelling: Spelling,
    pub select: Select,
    pub takes_inline: bool,
}

/// `folded` are the modifiers to apply to the number itself, where the encoding has no bits for them.
pub fn operand(written: &Written, destination: Destination, folded: Modifiers) -> Result<Operand> {
    let (Destination { ty, spelling, select, takes_inline }, at) = (destination, written.at);
    let fold = |bits: u64, bytes: u32| {
        let sign = 1 << (8 * bytes - 1);
        let magnitude = if folded.contains(Modifiers::ABS) { bits & !sign } else { bits };
        if folded.contains(Modifiers::NEG) { magnitude ^ sign } else { magnitude }
    };
    let (code, literal) = match written.form {
        Form::Integer(value) => {
            let bytes = if written.is_literal { spelling.bytes.max(4) } else { spelling.bytes };
            let bits = fold(fitting(value, bytes, at)? as u64, spelling.bytes);
            let literal = match spelling.integers {
                Type::F64 if bits as u32 == 0 => Ok(bits as i64 >> 32),
                Type::F16 | Type::BF16 if bytes == 2 && takes_inline => Ok(bits as i64 & 0xffff),
                _ => fitting(bits as i64, 4, at),
            };
            (spelling.integers.inline_code(bits), literal.map(|literal| literal as u32))
        }
        Form::Float(value) => {
            let value = f64::from_bits(fold(value.to_bits(), 8));
            let bits = float_bits(value, spelling.floats, at)?;
            // 1 / (2 pi) is written with the digits of an `f32`, and as a `bf16` the hardware rounds it down.
            let is_inverse_two_pi = spelling.floats == Type::BF16 && value as f32 == 0.5 * std::f32::consts::FRAC_1_PI;
            let code = spelling.floats.inline_code(bits - u64::from(is_inverse_two_pi));
            let is_wide = spelling.floats == Type::F64;
            let is_integer = is_wide && spelling.integers != Type::F64;
            ensure!(
                code.is_some() || !is_integer,
                at,
                "a 64-bit integer takes only the floats that are inline constants"
            );
            (code, Ok(if is_wide { bits >> 32 } else { bits } as u32))
        }
        // A stand-in until the fixup is filled in.
        Form::Pending(_) => (None, Ok(0)),
        _ => fail!(at, "expected a register or a constant"),
    };
    match code.filter(|_| takes_inline && !written.is_literal).and_then(|code| Operand::inline(code, ty, select)) {
        Some(inline) => Ok(inline),
        None => Ok(Operand::new(Kind::Literal, literal?, ty.dwords().max(1))),
    }
}

/// A float can lose precision, but must neither overflow nor underflow.
fn float_bits(value: f64, format: Type, at: usize) -> Result<u64> {
    let (half, brain, single) = (f16::from_f64(value), bf16::from_f64(value), value as f32);
    let (bits, rounded, is_normal) = match format {
        Type::F16 => (half.to_bits().into(), half.to_f64(), half.is_normal()),
        Type::BF16 => (brain.to_bits().into(), brain.to_f64(), brain.is_normal()),
        Type::F32 => (single.to_bits().into(), single.into(), single.is_normal()),
        _ => (value.to_bits(), value, true),
    };
    ensure!(
        value.is_finite() && (is_normal || rounded == value),
        at,
        "{value:e} is out of range for the operand's type"
    );
    Ok(bits)
}
