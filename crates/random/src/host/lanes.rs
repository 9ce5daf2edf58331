//! Operations that read other lanes. They have no result if they need a lane that is not active.

use super::Values;
use crate::expr::{Expr, Layout, Matrix, Op};
use crate::program::Program;
use crate::types::Bits;

pub(super) fn apply(program: &Program, expr: &Expr, args: &[Values], active: &[usize]) -> Option<Values> {
    let size = program.wave_size;
    match expr.op {
        Op::Matrix(_) | Op::Exchange if active.len() < program.items => return None,
        Op::Matrix(matrix) => return multiply(matrix, size, expr, args),
        _ => {}
    }
    let mut by_item = vec![None; program.items.next_multiple_of(size)];
    active.iter().zip(&args[0]).for_each(|(&item, &value)| by_item[item] = Some(value));
    let each = active.iter().zip(&args[args.len() - 1]).map(|(&item, &second)| {
        let (wave, lane) = (&by_item[item / size * size..][..size], item % size);
        match expr.op {
            Op::Ballot => Some(wave.iter().rev().fold(0, |mask, bit| mask << 1 | bit.unwrap_or(0))),
            Op::ReadFirstLane => wave.iter().find_map(|&value| value),
            Op::ReadLane(source) => wave[source as usize],
            Op::Permute => wave[lane / 32 * 32 + second as usize % 32],
            Op::Swizzle(bits) => wave[lane ^ bits as usize],
            Op::Dpp { rows, banks, .. } if rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1 == 0 => Some(second),
            Op::Dpp { pattern, fills_with_zero, .. } => {
                let source = dpp_column(pattern as usize, lane % 16).and_then(|column| wave[lane / 16 * 16 + column]);
                Some(source.unwrap_or(if fills_with_zero { 0 } else { second }))
            }
            _ => by_item[second as usize % program.items],
        }
    });
    each.collect()
}

/// The source of a lane within its row of 16.
fn dpp_column(pattern: usize, column: usize) -> Option<usize> {
    let source = match pattern >> 4 {
        0x10 => column + pattern % 16,
        0x11 => column.wrapping_sub(pattern % 16),
        0x12 => (16 + column - pattern % 16) % 16,
        0x14 if pattern == 0x140 => 15 - column,
        0x14 => column / 8 * 8 + 7 - column % 8,
        _ => column / 4 * 4 + (pattern >> (column % 4 * 2)) % 4,
    };
    (source < 16).then_some(source)
}

/// Lane `i` of each run of `size` lanes has a part of row `i` of one factor, and the same part of the other's column.
fn multiply(Matrix { layout, size, .. }: Matrix, lanes: usize, expr: &Expr, args: &[Values]) -> Option<Values> {
    let (factor, size, count) = (expr.args[0].ty, size as usize, expr.ty.count as usize);
    let bytes = |values: &[Bits]| -> Vec<u8> {
        values.iter().flat_map(|element| element.to_le_bytes().into_iter().take(factor.element().bytes())).collect()
    };
    let (a, b, share, runs) = (bytes(&args[0]), bytes(&args[1]), factor.bytes(), lanes / size);
    if !a.len().is_multiple_of(lanes * share) {
        return None;
    }
    let is_repeated = layout == Layout::RepeatedWmma;
    let waves = a.chunks(lanes * share).zip(b.chunks(lanes * share));
    let mut sums = args[2].clone();
    for ((a, b), sums) in waves.zip(sums.chunks_mut(lanes * count)) {
        if is_repeated && [a, b].iter().any(|all| all.chunks(size * share).any(|run| !all.starts_with(run))) {
            return None;
        }
        for (index, sum) in sums.iter_mut().enumerate() {
            let (run, column, item) = (index / count / size, index / count % size, index % count);
            let row = match layout {
                Layout::Mfma => (item / 4 * runs + run) * 4 + item % 4,
                Layout::RepeatedWmma => item * runs + run,
                Layout::Wmma => run % 2 * 8 + run / 2 * 4 + item,
            };
            let dot = |run: usize| -> i32 {
                let pairs = a[(run * size + row) * share..][..share].iter().zip(&b[(run * size + column) * share..]);
                pairs.map(|(&a, &b)| i32::from(a as i8) * i32::from(b as i8)).sum()
            };
            *sum = (*sum as u32).wrapping_add_signed((0..if is_repeated { 1 } else { runs }).map(dot).sum()).into();
        }
    }
    Some(sums)
}
