//! What each operation gives on one element, by the host's own arithmetic.
//!
//! An operation's name is looked up once, and gives a function that is then applied to all lanes' elements.

use std::cmp::Ordering;

use crate::expr::{Expr, Op};
use crate::program::Flush;
use crate::types::{Bits, Type, low_bits, signed};

/// Floats in this range convert to any integer type that the generator uses with them.
pub(crate) const CONVERTIBLE: f64 = 120.0;

/// Reads and writes the floats of one type, as arithmetic does.
#[derive(Clone, Copy)]
pub(super) struct Reals {
    ty: Type,
    flushes: bool,
}

impl Reals {
    pub fn new(ty: Type, flush: Flush) -> Self {
        Self { ty, flushes: flush.applies_to(ty) }
    }

    pub fn flushed(self, bits: Bits) -> Bits {
        if self.flushes && bits & self.ty.exponent_mask() == 0 { bits & 1 << (self.ty.bits - 1) } else { bits }
    }

    pub fn read(self, bits: Bits) -> f64 {
        self.ty.decode(self.flushed(bits))
    }

    pub fn write(self, value: f64) -> Bits {
        self.flushed(self.ty.encode(value))
    }
}

/// The first three operands' elements, side by side. The last operand stands in for missing ones.
pub(super) fn triples(args: &[Vec<Bits>]) -> impl Iterator<Item = (Bits, Bits, Bits)> {
    let operand = |slot: usize| &args[slot.min(args.len() - 1)];
    operand(0).iter().zip(operand(1)).zip(operand(2)).map(|((&a, &b), &c)| (a, b, c))
}

/// An operation that works element by element.
pub(super) fn apply(expr: &Expr, flush: Flush, args: &[Vec<Bits>]) -> Vec<Bits> {
    let (ty, from) = (expr.ty, expr.args[0].ty);
    let (results, operands) = (Reals::new(ty, flush), Reals::new(from, flush));
    let (elements, mask, sign) = (triples(args), low_bits(ty.bits), 1 << (ty.bits - 1));
    match expr.op {
        Op::Negate => elements.map(|(a, ..)| a ^ sign).collect(),
        Op::Intrinsic("fabs") => elements.map(|(a, ..)| a & !sign).collect(),
        Op::Intrinsic("copysign") => elements.map(|(a, b, _)| a & !sign | b & sign).collect(),
        Op::Intrinsic("ldexp") => elements.map(|(a, b, _)| results.write(scaled(operands.read(a), b as i32))).collect(),
        Op::Clamp => {
            let clamp = |a: f64| if a > 0.0 { a.min(1.0) } else { 0.0 };
            elements.map(|(a, ..)| results.write(clamp(operands.read(a)))).collect()
        }
        Op::Binary(name) | Op::Intrinsic(name) if ty.is_float() => {
            let (each, read) = (float(name, ty), |bits| operands.read(bits));
            elements.map(|(a, b, c)| results.write(each(read(a), read(b), read(c)))).collect()
        }
        Op::Binary(name) | Op::Intrinsic(name) => {
            let each = integer(name);
            elements.map(|(a, b, c)| each(ty.bits, a, b, c) & mask).collect()
        }
        Op::Compare(predicate) => {
            let (holds, is_signed) = (accepts(predicate), predicate.starts_with('s'));
            let order = |a, b| match from.is_float() {
                true => operands.read(a).partial_cmp(&operands.read(b)),
                false if is_signed => Some(signed(a, from.bits).cmp(&signed(b, from.bits))),
                false => Some(a.cmp(&b)),
            };
            elements.map(|(a, b, _)| order(a, b).map_or(predicate.starts_with('u'), holds).into()).collect()
        }
        Op::Overflows(name) => {
            let overflows = overflow(&name[1..], name.starts_with('s'), from.bits);
            elements.map(|(a, b, _)| overflows(a, b).into()).collect()
        }
        Op::IsClass(classes) => elements.map(|(a, ..)| (classes >> class(from, a) & 1).into()).collect(),
        Op::Cast(name) => {
            let each = cast(name);
            elements.map(|(a, ..)| each(operands, results, a) & mask).collect()
        }
        op => unreachable!("{op:?} does not work element by element"),
    }
}

/// Whether `add`, `sub`, `mul` or `shl` loses something in `width` bits.
pub(super) fn overflow(name: &str, is_signed: bool, width: u32) -> impl Fn(Bits, Bits) -> bool {
    type Checked<T> = fn(T, T) -> Option<T>;
    let (as_signed, as_unsigned): (Checked<i128>, Checked<Bits>) = match name {
        "add" => (i128::checked_add, Bits::checked_add),
        "sub" => (i128::checked_sub, Bits::checked_sub),
        "mul" => (i128::checked_mul, Bits::checked_mul),
        _ => (|a, b| (a << b >> b == a).then_some(a << b), |a, b| (a << b >> b == a).then_some(a << b)),
    };
    let is_shift = name == "shl";
    move |a, b| {
        let b = if is_shift { amount(width, b).into() } else { b };
        match is_signed {
            true => as_signed(signed(a, width), signed(b, width)).is_none_or(|sum| signed(sum as Bits, width) != sum),
            false => as_unsigned(a, b).is_none_or(|exact| exact > low_bits(width)),
        }
    }
}

pub(super) fn amount(width: u32, count: Bits) -> u32 {
    if width.is_power_of_two() { count as u32 & (width - 1) } else { (count % Bits::from(width)) as u32 }
}

pub(super) fn divisor(width: u32, value: Bits) -> Bits {
    if value == 0 || value == low_bits(width) { 1 } else { value }
}

fn saturated(width: u32, exact: i128) -> Bits {
    let highest = (low_bits(width) >> 1) as i128;
    exact.clamp(!highest, highest) as Bits
}

/// `high:low`, shifted right by at most `width` bits.
fn funnel(width: u32, high: Bits, low: Bits, count: u32) -> Bits {
    high.unbounded_shl(width - count) | low.unbounded_shr(count)
}

fn field(value: Bits, first: Bits, count: Bits, is_signed: bool) -> Bits {
    match count as u32 % 32 {
        0 => 0,
        count if is_signed => signed((signed(value, 32) >> (first % 32)) as Bits, count) as Bits,
        count => value >> (first % 32) & low_bits(count),
    }
}

fn permuted(high: Bits, low: Bits, selectors: Bits) -> Bits {
    let bytes = ((high << 32 | low) as u64).to_le_bytes();
    let byte = |selector: u8| match usize::from(selector) {
        index @ 0..8 => bytes[index],
        index @ 8..12 => (bytes[2 * (index - 8) + 1] as i8 >> 7) as u8,
        12 => 0,
        _ => 0xff,
    };
    u32::from_le_bytes((selectors as u32).to_le_bytes().map(byte)).into()
}

/// The function takes the width first. Its result's upper bits are of no account.
pub(super) fn integer(name: &str) -> fn(u32, Bits, Bits, Bits) -> Bits {
    match name {
        "add" => |_, a, b, _| a.wrapping_add(b),
        "sub" => |_, a, b, _| a.wrapping_sub(b),
        "mul" => |_, a, b, _| a.wrapping_mul(b),
        "and" => |_, a, b, _| a & b,
        "or" => |_, a, b, _| a | b,
        "xor" => |_, a, b, _| a ^ b,
        "shl" => |width, a, b, _| a << amount(width, b),
        "lshr" => |width, a, b, _| a >> amount(width, b),
        "ashr" => |width, a, b, _| (signed(a, width) >> amount(width, b)) as Bits,
        "udiv" => |width, a, b, _| a / divisor(width, b),
        "urem" => |width, a, b, _| a % divisor(width, b),
        "sdiv" => |width, a, b, _| (signed(a, width) / signed(divisor(width, b), width)) as Bits,
        "srem" => |width, a, b, _| (signed(a, width) % signed(divisor(width, b), width)) as Bits,
        "umin" => |_, a, b, _| a.min(b),
        "umax" => |_, a, b, _| a.max(b),
        "smin" | "min" => |width, a, b, _| signed(a, width).min(signed(b, width)) as Bits,
        "smax" | "max" => |width, a, b, _| signed(a, width).max(signed(b, width)) as Bits,
        "ucmp" => |_, a, b, _| a.cmp(&b) as i128 as Bits,
        "scmp" => |width, a, b, _| signed(a, width).cmp(&signed(b, width)) as i128 as Bits,
        "uadd.sat" => |width, a, b, _| a.saturating_add(b).min(low_bits(width)),
        "usub.sat" => |_, a, b, _| a.saturating_sub(b),
        "sadd.sat" => |width, a, b, _| saturated(width, signed(a, width).saturating_add(signed(b, width))),
        "ssub.sat" => |width, a, b, _| saturated(width, signed(a, width).saturating_sub(signed(b, width))),
        "fshl" => |width, a, b, c| funnel(width, a, b, width - amount(width, c)),
        "fshr" => |width, a, b, c| funnel(width, a, b, amount(width, c)),
        "abs" => |width, a, _, _| signed(a, width).unsigned_abs(),
        "ctpop" => |_, a, _, _| a.count_ones().into(),
        "ctlz" => |width, a, _, _| (a.leading_zeros() + width - Bits::BITS).into(),
        "cttz" => |width, a, _, _| a.trailing_zeros().min(width).into(),
        "bswap" => |width, a, _, _| a.swap_bytes() >> (Bits::BITS - width),
        "bitreverse" => |width, a, _, _| a.reverse_bits() >> (Bits::BITS - width),
        "amdgcn.ubfe" => |_, a, b, c| field(a, b, c, false),
        "amdgcn.sbfe" => |_, a, b, c| field(a, b, c, true),
        "amdgcn.perm" => |_, a, b, c| permuted(a, b, c),
        // The rest are for atomics, and `a` is what memory holds.
        "xchg" => |_, _, b, _| b,
        "nand" => |_, a, b, _| !(a & b),
        "uinc_wrap" => |_, a, b, _| if a >= b { 0 } else { a + 1 },
        "udec_wrap" => |_, a, b, _| if a == 0 || a > b { b } else { a - 1 },
        "cmpxchg" => |_, a, b, c| if a == b { c } else { a },
        _ => unreachable!("{name}"),
    }
}

fn extreme(a: f64, b: f64, wanted: Ordering) -> f64 {
    match a.total_cmp(&b) {
        _ if a.is_nan() || b.is_nan() => f64::NAN,
        order if order == wanted => a,
        _ => b,
    }
}

/// Only the last step rounds, unless the result is zero anyway.
fn scaled(value: f64, exponent: i32) -> f64 {
    let last = exponent.clamp(-1022, 1023);
    let rest = (exponent - last).clamp(-1100, 1100);
    [rest / 2, rest - rest / 2, last].into_iter().fold(value, |value, step| value * 2f64.powi(step))
}

/// Double precision is wide enough that rounding again to a narrower format gives the right result, but for a fused
/// multiply-add in single precision.
fn float(name: &str, ty: Type) -> fn(f64, f64, f64) -> f64 {
    match name {
        "fadd" => |a, b, _| a + b,
        "fsub" => |a, b, _| a - b,
        "fmul" => |a, b, _| a * b,
        "fdiv" => |a, b, _| a / b,
        "frem" => |a, b, _| a % b,
        "fma" if ty.bits == 32 => |a, b, c| (a as f32).mul_add(b as f32, c as f32).into(),
        "fma" => f64::mul_add,
        "canonicalize" => |a, _, _| a,
        "sqrt" => |a, _, _| a.sqrt(),
        "floor" => |a, _, _| a.floor(),
        "ceil" => |a, _, _| a.ceil(),
        "trunc" => |a, _, _| a.trunc(),
        "roundeven" => |a, _, _| a.round_ties_even(),
        "round" => |a, _, _| a.round(),
        "minnum" | "minimumnum" => |a, b, _| a.min(b) + 0.0,
        "maxnum" | "maximumnum" => |a, b, _| a.max(b) + 0.0,
        "minimum" => |a, b, _| extreme(a, b, Ordering::Less),
        "maximum" => |a, b, _| extreme(a, b, Ordering::Greater),
        _ => unreachable!("{name}"),
    }
}

fn accepts(predicate: &str) -> fn(Ordering) -> bool {
    match &predicate[predicate.len() - 2..] {
        "eq" => Ordering::is_eq,
        "ne" => Ordering::is_ne,
        "lt" => Ordering::is_lt,
        "le" => Ordering::is_le,
        "gt" => Ordering::is_gt,
        "ge" => Ordering::is_ge,
        _ if predicate == "ord" => |_| true,
        _ => |_| false,
    }
}

/// The number of a float's bit in the mask of `llvm.is.fpclass`.
fn class(ty: Type, bits: Bits) -> u32 {
    let (value, is_denormal) = (ty.decode(bits), bits & ty.exponent_mask() == 0);
    let rank = u32::from(value != 0.0) + u32::from(!is_denormal) + u32::from(value.is_infinite());
    match value {
        _ if value.is_nan() => 1,
        _ if value.is_sign_negative() => 5 - rank,
        _ => 6 + rank,
    }
}

/// For a narrower format, the bits that a double cannot hold become one odd bit, so that it rounds only once.
fn from_integer(to: Reals, magnitude: Bits, is_negative: bool) -> Bits {
    let dropped = if to.ty.bits == 64 { 0 } else { (Bits::BITS - magnitude.leading_zeros()).saturating_sub(53) };
    let odd = magnitude >> dropped | Bits::from(magnitude.trailing_zeros() < dropped);
    let value = (odd << dropped) as f64;
    to.write(if is_negative { -value } else { value })
}

pub(super) fn is_convertible(name: &str, real: f64) -> bool {
    real.abs() < CONVERTIBLE && (name == "fptosi" || real >= 0.0)
}

fn converted(name: &str, real: f64) -> Bits {
    if is_convertible(name, real) { real as i128 as Bits } else { 0 }
}

fn cast(name: &str) -> fn(Reals, Reals, Bits) -> Bits {
    match name {
        "trunc" | "zext" => |_, _, bits| bits,
        "sext" => |from, _, bits| signed(bits, from.ty.bits) as Bits,
        "fpext" | "fptrunc" => |from, to, bits| to.write(from.read(bits)),
        "uitofp" => |_, to, bits| from_integer(to, bits, false),
        "sitofp" => |from, to, bits| {
            let value = signed(bits, from.ty.bits);
            from_integer(to, value.unsigned_abs(), value < 0)
        },
        "fptoui.sat" => |from, to, bits| (from.read(bits) as Bits).min(low_bits(to.ty.bits)),
        "fptosi.sat" => |from, to, bits| saturated(to.ty.bits, from.read(bits) as i128),
        "fptoui" => |from, _, bits| converted("fptoui", from.read(bits)),
        "fptosi" => |from, _, bits| converted("fptosi", from.read(bits)),
        _ => unreachable!("{name}"),
    }
}
