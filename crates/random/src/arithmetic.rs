//! What each operation gives on one element, by the host's own arithmetic.

use wavefold_semantics::{Format, low_bits, sign_extended};

use crate::program::{Op, Type};

/// Floats in this range convert to any integer type that the generator uses with them.
pub(crate) const CONVERTIBLE: f64 = 120.0;

/// `from` is the type of the first operand. The result's upper bits are of no account.
pub(crate) fn element(op: Op, ty: Type, from: Type, args: [u64; 3]) -> u64 {
    match op {
        Op::Select => {
            if args[0] != 0 {
                args[1]
            } else {
                args[2]
            }
        }
        Op::Compare(predicate) => compare(predicate, from, args[0], args[1]).into(),
        Op::Cast(name) => cast(name, ty, from, args[0]),
        Op::Negate => float("fneg", ty, args),
        Op::Clamp => float("clamp", ty, args),
        Op::Binary(name) | Op::Intrinsic(name) if ty.is_float => float(name, ty, args),
        Op::Binary(name) | Op::Intrinsic(name) => integer(name, ty.bits, args),
        _ => unreachable!("{op:?} does not work element by element"),
    }
}

/// Whether an integer instruction keeps its flag on one element. `from` is the type of its operands.
pub(crate) fn keeps_promise(promise: &str, name: &str, ty: Type, from: Type, [a, b]: [u64; 2]) -> bool {
    let signed = promise == "nsw";
    let number = |bits, width| if signed { i128::from(sign_extended(bits, width)) } else { i128::from(bits) };
    let (x, y, scale) = (number(a, from.bits), number(b, from.bits), 1 << (b % u64::from(from.bits)));
    let exact = match (promise, name) {
        ("disjoint", _) => return a & b == 0,
        ("nneg", _) => return a >> (from.bits - 1) == 0,
        ("exact", _) => return x % scale == 0,
        (_, "add") => Some(x + y),
        (_, "sub") => Some(x - y),
        (_, "mul") => x.checked_mul(y),
        (_, "shl") => x.checked_mul(scale),
        _ => Some(x),
    };
    exact.is_some_and(|exact| number(exact as u64 & low_bits(ty.bits), ty.bits) == exact)
}

fn integer(name: &str, bits: u32, [a, b, c]: [u64; 3]) -> u64 {
    let (mask, signed) = (low_bits(bits), |value| sign_extended(value, bits));
    let amount = |value: u64| value % u64::from(bits);
    let divisor = if b == 0 || b == mask { 1 } else { b };
    let joined = u128::from(a) << bits | u128::from(b);
    let saturate = |exact: i128| exact.clamp(!i128::from(mask >> 1), i128::from(mask >> 1)) as u64;
    match name {
        "add" => a.wrapping_add(b),
        "sub" => a.wrapping_sub(b),
        "mul" => a.wrapping_mul(b),
        "and" => a & b,
        "or" => a | b,
        "xor" => a ^ b,
        "shl" => a << amount(b),
        "lshr" => a >> amount(b),
        "ashr" => (signed(a) >> amount(b)) as u64,
        "udiv" => a / divisor,
        "urem" => a % divisor,
        "sdiv" => (signed(a) / signed(divisor)) as u64,
        "srem" => (signed(a) % signed(divisor)) as u64,
        "umin" => a.min(b),
        "umax" => a.max(b),
        "smin" => signed(a).min(signed(b)) as u64,
        "smax" => signed(a).max(signed(b)) as u64,
        "uadd.sat" => a.saturating_add(b).min(mask),
        "usub.sat" => a.saturating_sub(b),
        "sadd.sat" => saturate(i128::from(signed(a)) + i128::from(signed(b))),
        "ssub.sat" => saturate(i128::from(signed(a)) - i128::from(signed(b))),
        "fshl" => (joined << amount(c) >> bits) as u64,
        "fshr" => (joined >> amount(c)) as u64,
        "abs" => signed(a).unsigned_abs(),
        "ctpop" => a.count_ones().into(),
        "ctlz" => (a.leading_zeros() + bits - 64).into(),
        "cttz" => a.trailing_zeros().min(bits).into(),
        "bswap" => a.swap_bytes() >> (64 - bits),
        "bitreverse" => a.reverse_bits() >> (64 - bits),
        _ => unreachable!("{name}"),
    }
}

/// Double precision is wide enough that rounding again to a narrower format gives the right result, but for a fused
/// multiply-add in single precision.
fn float(name: &str, ty: Type, args: [u64; 3]) -> u64 {
    let format = Format::of_width(ty.bits);
    let [a, b, c] = args.map(|bits| format.decode(bits));
    let by_order = |is_maximum: bool| if a.total_cmp(&b).is_gt() == is_maximum { a } else { b };
    let result = match name {
        "fadd" => a + b,
        "fsub" => a - b,
        "fmul" => a * b,
        "fdiv" => a / b,
        "fma" if ty.bits == 32 => (a as f32).mul_add(b as f32, c as f32).into(),
        "fma" => a.mul_add(b, c),
        "fneg" => -a,
        "fabs" => a.abs(),
        "copysign" => a.copysign(b),
        "sqrt" => a.sqrt(),
        "floor" => a.floor(),
        "ceil" => a.ceil(),
        "trunc" => a.trunc(),
        "roundeven" => a.round_ties_even(),
        "round" => a.round(),
        "minnum" => a.min(b) + 0.0,
        "maxnum" => a.max(b) + 0.0,
        "minimum" | "maximum" if a.is_nan() || b.is_nan() => f64::NAN,
        "minimum" | "maximum" => by_order(name == "maximum"),
        "clamp" => {
            if a > 0.0 {
                a.min(1.0)
            } else {
                0.0
            }
        }
        _ => unreachable!("{name}"),
    };
    format.encode(result)
}

fn compare(predicate: &str, ty: Type, a: u64, b: u64) -> bool {
    let order = match ty.is_float {
        true => Format::of_width(ty.bits).decode(a).partial_cmp(&Format::of_width(ty.bits).decode(b)),
        false if predicate.starts_with('s') => Some(sign_extended(a, ty.bits).cmp(&sign_extended(b, ty.bits))),
        false => Some(a.cmp(&b)),
    };
    order.map_or(predicate.starts_with('u'), |order| match &predicate[predicate.len() - 2..] {
        "eq" => order.is_eq(),
        "ne" => order.is_ne(),
        "lt" => order.is_lt(),
        "le" => order.is_le(),
        "gt" => order.is_gt(),
        "ge" => order.is_ge(),
        _ => predicate == "ord",
    })
}

fn cast(name: &str, to: Type, from: Type, bits: u64) -> u64 {
    let (real, format) = (|| Format::of_width(from.bits).decode(bits), Format::of_width(to.bits));
    let from_integer = |exact: i128| format.encode(if to.bits == 32 { (exact as f32).into() } else { exact as f64 });
    let highest = i128::from(low_bits(to.bits));
    match name {
        "trunc" | "zext" => bits,
        "sext" => sign_extended(bits, from.bits) as u64,
        "fpext" | "fptrunc" => format.encode(real()),
        "uitofp" => from_integer(bits.into()),
        "sitofp" => from_integer(sign_extended(bits, from.bits).into()),
        "fptoui.sat" => (real() as i128).clamp(0, highest) as u64,
        "fptosi.sat" => (real() as i128).clamp(!(highest >> 1), highest >> 1) as u64,
        _ if real().abs() < CONVERTIBLE && (name == "fptosi" || real() >= 0.0) => real() as i64 as u64,
        _ => 0,
    }
}
