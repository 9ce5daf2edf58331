//! Turns a written number into the inline constant or the literal that LLVM makes of it.

use half::{bf16, f16};
use wavefold_isa::{Kind, Modifiers, Operand, Select, Type};

use super::operand::{Form, Written};
use crate::error::{Result, ensure, fail};
use crate::expression::fitting;

/// The source code of 1 / (2 pi), and its bits as an `f32`.
const INVERSE_TWO_PI: (u32, u32) = (248, 0x3e22_f983);

/// Where a constant goes.
#[derive(Clone, Copy)]
pub struct Destination {
    pub ty: Type,
    /// See `syntax::written_type`.
    pub written_type: Type,
    pub select: Select,
    pub takes_inline: bool,
}

/// `folded` are the modifiers to apply to the number itself, where the encoding has no bits for them.
pub fn operand(written: &Written, destination: Destination, folded: Modifiers) -> Result<Operand> {
    let Destination { ty, written_type, select, takes_inline } = destination;
    let (at, ty, written_type) = (written.at, ty.of_constant(select), written_type.of_constant(select));
    let fold = |bits: u64, sign: u64| {
        let magnitude = if folded.contains(Modifiers::ABS) { bits & !sign } else { bits };
        if folded.contains(Modifiers::NEG) { magnitude ^ sign } else { magnitude }
    };
    let (code, literal) = match written.form {
        Form::Integer(value) => {
            let bytes = if ty.is_16_bit() && written_type == ty { 2 } else { ty.bytes().clamp(4, 8) };
            let bits = fold(
                fitting(value, if written.is_literal { bytes.max(4) } else { bytes }, at)? as u64,
                1 << (8 * ty.bytes().clamp(2, 8) - 1),
            );
            let literal = match ty {
                Type::F64 if bits as u32 == 0 && bits != 0 => Ok(bits as i64 >> 32),
                _ if written.is_literal => fitting(bits as i64, 4, at),
                _ if bytes == 2 => Ok(bits as i64 & 0xffff),
                Type::B16 => fitting(bits as i64, 2, at),
                _ => fitting(bits as i64, 4, at),
            };
            (written_type.inline_code(bits), literal.map(|literal| literal as u32))
        }
        Form::Float(value) => float(f64::from_bits(fold(value.to_bits(), 1 << 63)), ty, written_type, at),
        // A stand-in until the fixup is filled in.
        Form::Pending(_) => (None, Ok(0)),
        _ => fail!(at, "expected a register or a constant"),
    };
    match code.filter(|_| takes_inline && !written.is_literal).and_then(|code| Operand::inline(code, ty, select)) {
        Some(inline) => Ok(inline),
        None => Ok(Operand::new(Kind::Literal, literal?, ty.dwords().max(1))),
    }
}

/// The inline constant that a float is, if any, and its literal.
fn float(value: f64, ty: Type, written_type: Type, at: usize) -> (Option<u32>, Result<u32>) {
    let (single, is_wide) = (value as f32, ty.bytes() == 8 || ty == Type::Mask);
    let (bits, rounded, smallest) = match ty {
        _ if is_wide => (value.to_bits(), value, 0.0),
        Type::F16 | Type::PackedF16 if written_type == ty => {
            (f16::from_f64(value).to_bits().into(), f16::from_f64(value).to_f64(), f16::MIN_POSITIVE.to_f64())
        }
        Type::BF16 | Type::PackedBF16 => {
            (bf16::from_f64(value).to_bits().into(), bf16::from_f64(value).to_f64(), f32::MIN_POSITIVE.into())
        }
        _ => (single.to_bits().into(), single.into(), f32::MIN_POSITIVE.into()),
    };
    let is_in_range = rounded.is_finite() && (rounded == value || rounded.abs() >= smallest);
    let is_inverse_two_pi = !is_wide && single.to_bits() == INVERSE_TWO_PI.1;
    let code = if is_inverse_two_pi { Some(INVERSE_TWO_PI.0) } else { written_type.inline_code(bits) };
    let literal = || {
        ensure!(is_in_range, at, "{value:e} is out of range for the operand's type");
        ensure!(
            !is_wide || ty == Type::F64,
            at,
            "a 64-bit integer operand takes only the floats that are inline constants"
        );
        Ok(if is_wide { bits >> 32 } else { bits } as u32)
    };
    (code.filter(|_| is_in_range), literal())
}
