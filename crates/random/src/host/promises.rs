//! Whether the flags of arithmetic hold. A fast-math flag holds only if it leaves the compiler no choice of result.

use super::arithmetic::{Reals, amount, divisor, is_convertible, overflow, triples};
use crate::expr::{Expr, Op};
use crate::program::Flush;
use crate::types::{Bits, Type, low_bits, signed};

pub(super) fn are_kept(expr: &Expr, flush: Flush, args: &[Vec<Bits>], results: &[Bits]) -> bool {
    let (ty, from) = (expr.ty, expr.args[0].ty);
    let name = if let Op::Binary(name) | Op::Intrinsic(name) | Op::Cast(name) = expr.op { name } else { "" };
    let all_pairs = |holds: &dyn Fn(Bits, Bits) -> bool| triples(args).all(|(a, b, _)| holds(a, b));
    let all_floats = |holds: fn(f64) -> bool| {
        let values = expr.args.iter().zip(args).map(|(arg, values)| (arg.ty, &values[..])).chain([(ty, results)]);
        values.filter(|(ty, _)| ty.is_float()).all(|(ty, values)| values.iter().all(|&bits| holds(ty.decode(bits))))
    };
    let reals = Reals::new(ty, flush);
    expr.promise.split(' ').all(|flag| match (flag, name) {
        ("nuw", "trunc") => all_pairs(&|a, _| a <= low_bits(ty.bits)),
        ("nsw", "trunc") => all_pairs(&|a, _| signed(a, ty.bits) == signed(a, from.bits)),
        ("nuw" | "nsw", _) => {
            let overflows = overflow(name, flag == "nsw", ty.bits);
            all_pairs(&|a, b| !overflows(a, b))
        }
        ("disjoint", _) => all_pairs(&|a, b| a & b == 0),
        ("nneg", _) => all_pairs(&|a, _| signed(a, from.bits) >= 0),
        ("samesign", _) => all_pairs(&|a, b| signed(a ^ b, from.bits) >= 0),
        ("exact", "udiv") => all_pairs(&|a, b| a % divisor(ty.bits, b) == 0),
        ("exact", "sdiv") => all_pairs(&|a, b| signed(a, ty.bits) % signed(divisor(ty.bits, b), ty.bits) == 0),
        ("exact", _) => all_pairs(&|a, b| a.trailing_zeros() >= amount(ty.bits, b)),
        ("nnan", _) => all_floats(|value| !value.is_nan()),
        ("ninf", _) => all_floats(|value| !value.is_infinite()),
        ("nsz", _) if !ty.is_float() => true,
        // Their guard loses the sign of a zero anyway.
        ("nsz", _) if !expr.is_bare && (expr.op == Op::Clamp || name.ends_with("num")) => true,
        ("nsz", _) => results.iter().all(|&bits| reals.read(bits) != 0.0),
        ("contract", "fmul" | "fma") => all_pairs(&|a, b| has_exact_product(ty, reals, a, b)),
        ("contract", _) => true,
        _ => unreachable!("{flag}"),
    })
}

pub(super) fn needs_guard(expr: &Expr, flush: Flush, args: &[Vec<Bits>], results: &[Bits]) -> bool {
    let (ty, from) = (expr.ty, expr.args[0].ty);
    let any = |slot: usize, holds: &dyn Fn(Bits) -> bool| args[slot].iter().any(|&bits| holds(bits));
    let reals = Reals::new(from, flush);
    match expr.op {
        Op::Binary("shl" | "lshr" | "ashr") => any(1, &|count| count >= ty.bits.into()),
        Op::Binary(_) => any(1, &|bits| divisor(ty.bits, bits) != bits),
        Op::Intrinsic("ctlz" | "cttz") => any(0, &|bits| bits == 0),
        Op::Intrinsic("abs") => any(0, &|bits| bits == 1 << (ty.bits - 1)),
        Op::Intrinsic(_) | Op::Clamp => {
            let is_minus_zero = |bits| reals.flushed(bits) == 1 << (ty.bits - 1);
            triples(args).zip(results).any(|((a, b, _), &result)| result == 0 && (is_minus_zero(a) || is_minus_zero(b)))
        }
        Op::Cast(name) => any(0, &|bits| !is_convertible(name, reals.read(bits))),
        Op::Extract => any(1, &|index| index >= from.count.into()),
        Op::Insert => any(2, &|index| index >= ty.count.into()),
        _ if ty.is_float() => any(0, &|bits| ty.decode(bits).is_nan()),
        _ => any(0, &|bits| from.decode(bits).is_nan() || flush.applies_to(from) && bits & from.exponent_mask() == 0),
    }
}

fn has_exact_product(ty: Type, reals: Reals, a: Bits, b: Bits) -> bool {
    let (a, b) = (reals.read(a), reals.read(b));
    let rounded = reals.read(reals.write(a * b));
    // The error of a tiny product of doubles is itself lost.
    a.mul_add(b, -rounded) == 0.0 && (ty.bits < 64 || rounded.abs() > 1e-200 || a == 0.0 || b == 0.0)
}
