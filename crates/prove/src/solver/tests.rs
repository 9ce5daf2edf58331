//! On constants the circuits reduce to constants, which must be what arithmetic on numbers gives.

use std::time::{Duration, Instant};

use wavefold_semantics::{Binary, Domain, FloatOp, Format, Number, Numbers, Rounding, Unary, low_bits};

use super::{Answer, Bit, Solver, Symbolic};

/// Seeded numbers, many of them with long runs of equal bits, as special floats and ties have.
struct Samples(u64);

impl Samples {
    fn random(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        self.0 ^ self.0 >> 32
    }

    fn next(&mut self, width: u32) -> Number {
        let (bits, choice) = (self.random(), self.random());
        let run = low_bits(1 + (choice >> 8) as u32 % width) << ((choice >> 16) as u32 % width);
        let near_one = bits & !(0x7c << (width - 8)) | 0x3c << (width - 8);
        Number::new(
            width,
            [bits, bits & !run, bits | run, run, near_one, near_one & !(run >> 8), bits & 1 << (width - 1)]
                [choice as usize % 7],
        )
    }
}

fn solve(args: &[Number], apply: impl Fn(&Solver, &[Symbolic]) -> Symbolic) -> u64 {
    let solver = Solver::default();
    let args: Vec<_> = args.iter().map(|arg| solver.constant(arg.width, arg.bits)).collect();
    let word = solver.word(apply(&solver, &args));
    word.iter().rev().fold(0, |bits, &bit| bits << 1 | u64::from(bit == Bit::TRUE))
}

#[test]
fn integer_circuits_agree_with_numbers() {
    use Binary::*;
    let mut samples = Samples(1);
    for width in [16, 32, 64].repeat(40) {
        let (a, b) = (samples.next(width), samples.next(width));
        for b in [b, Number::new(width, b.bits % 70)] {
            for op in [Add, Sub, Mul, And, Or, Xor, Shl, Lshr, Ashr, Equal, UnsignedLess, SignedLess] {
                assert_eq!(
                    solve(&[a, b], |solver, args| solver.binary(op, args[0], args[1])),
                    Numbers.binary(op, a, b).bits,
                    "{op:?} {a:x?} {b:x?}"
                );
            }
        }
        for op in [Unary::Not, Unary::Reverse, Unary::CountOnes, Unary::LeadingZeros] {
            assert_eq!(
                solve(&[a], |solver, args| solver.unary(op, args[0])),
                Numbers.unary(op, a).bits,
                "{op:?} {a:x?}"
            );
        }
    }
}

#[test]
fn float_circuits_agree_with_numbers() {
    use Rounding::*;
    let mut samples = Samples(2);
    for width in [16, 32, 16, 32, 64].repeat(150) {
        let args = [(); 3].map(|()| samples.next(width));
        let mut ops =
            vec![(FloatOp::Add, 2), (FloatOp::Mul, 2), (FloatOp::Fma, 3), (FloatOp::Less, 2), (FloatOp::Equal, 2)];
        for rounding in [NearestEven, TowardZero, Up, Down] {
            ops.push((FloatOp::RoundToIntegral(rounding), 1));
            ops.extend(
                [16, 32, 64]
                    .into_iter()
                    .filter(|&to| to != width)
                    .map(|width| (FloatOp::Resize { width, rounding }, 1)),
            );
        }
        for (to, signed) in [(16, false), (16, true), (32, false), (32, true)] {
            ops.push((FloatOp::ToInteger { width: to, signed }, 1));
            ops.extend((width <= 32).then_some((FloatOp::FromInteger { width: to, signed }, 1)));
        }
        for (op, arity) in ops {
            let (ours, expected) =
                (solve(&args[..arity], |solver, args| solver.float(op, args)), Numbers.float(op, &args[..arity]));
            let is_float = expected.width > 1 && !matches!(op, FloatOp::ToInteger { .. });
            let is_nan = |bits| is_float && Format::of_width(expected.width).decode(bits).is_nan();
            assert!(
                ours == expected.bits || is_nan(ours) && is_nan(expected.bits),
                "{op:?} {args:x?}: {ours:#x}, not {expected:x?}"
            );
        }
    }
}

#[test]
fn a_model_meets_the_goal() {
    let solver = Solver::default();
    let x = solver.variable(16);
    let goal =
        solver.binary(Binary::Equal, solver.binary(Binary::Mul, x, solver.constant(16, 12345)), solver.constant(16, 1));
    let Answer::Possible(model) = solver.satisfy(goal, Instant::now() + Duration::from_secs(600)) else {
        panic!("no model")
    };
    assert_eq!(solver.value(&model, x) * 12345 % 65536, 1);
}
