//! Operations that move bits and elements within one lane's values.

use super::Values;
use super::arithmetic::{Reals, integer};
use crate::expr::{Expr, Op};
use crate::program::Flush;
use crate::types::{Bits, MAX_WIDTH, Type, low_bits};

/// Any of `Select`, `Build`, `Extract`, `Insert`, `Shuffle` and `Reduce`.
pub(super) fn rearrange(expr: &Expr, args: &[Values]) -> Values {
    let (count, first_count) = (expr.ty.count as usize, expr.args[0].ty.count as usize);
    let lanes = args[0].len() / first_count;
    let mut results = Vec::with_capacity(lanes * count);
    for (lane, first) in args[0].chunks(first_count).enumerate() {
        let indices = 0..count;
        let own = |slot: usize, index: usize| args[slot][lane * expr.args[slot].ty.count as usize + index];
        match expr.op {
            // One truth value may select among whole vectors.
            Op::Select => results.extend(indices.map(|at| own(2 - first[at.min(first_count - 1)] as usize, at))),
            Op::Build => results.extend(indices.map(|index| own(index, 0))),
            Op::Extract => results.push(first[own(1, 0) as usize % first_count]),
            Op::Insert => {
                results.extend(first);
                results[lane * count + own(2, 0) as usize % count] = own(1, 0);
            }
            Op::Shuffle(mask) => {
                let sources = mask[..count].iter().map(|&source| usize::from(source));
                results.extend(sources.map(|source| own(source / first_count, source % first_count)));
            }
            Op::Reduce(name) => {
                let (each, bits) = (integer(name), expr.ty.bits);
                results.extend(first.iter().copied().reduce(|a, b| each(bits, a, b, 0) & low_bits(bits)));
            }
            op => unreachable!("{op:?}"),
        }
    }
    results
}

pub(super) fn bitcast(from: Type, to: Type, flush: Flush, mut values: Values) -> Values {
    if from.is_float() {
        let reals = Reals::new(from, flush);
        values.iter_mut().for_each(|bits| *bits = if from.decode(*bits).is_nan() { 0 } else { reals.flushed(*bits) });
    }
    if from.bits != to.bits {
        values = values.chunks(from.count as usize).flat_map(|value| regroup(value, from.bits, to)).collect();
    }
    if to.is_float() {
        values.iter_mut().for_each(|bits| *bits = if to.decode(*bits).is_nan() { 0 } else { *bits });
    }
    values
}

fn regroup(elements: &[Bits], width: u32, to: Type) -> impl Iterator<Item = Bits> {
    let mut words = [0; (MAX_WIDTH / Bits::BITS) as usize];
    let place = |index: u32, width: u32| ((index * width / Bits::BITS) as usize, index * width % Bits::BITS);
    // An element's width is a power of two, or it is the only one, so none straddles two words.
    for (index, element) in (0..).zip(elements) {
        let (word, shift) = place(index, width);
        words[word] |= element << shift;
    }
    (0..to.count).map(move |index| {
        let (word, shift) = place(index, to.bits);
        words[word] >> shift & low_bits(to.bits)
    })
}
