//! The domain in which vector instructions are evaluated: each value is a whole wave's numbers.

use std::cell::{Cell, RefCell};

use wavefold_semantics::Lanewise;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Value {
    /// The number in every lane, or which row has the lanes' numbers.
    bits: u64,
    width: u32,
    is_uniform: bool,
}

/// Holds the values of one instruction.
#[derive(Default)]
pub(crate) struct Lanes {
    rows: RefCell<Vec<[u64; 64]>>,
    used: Cell<usize>,
    /// The lanes after these are inactive.
    count: usize,
}

impl Lanes {
    /// Drops all values.
    pub fn begin(&mut self, active: u64) {
        self.used.set(0);
        self.count = 64 - active.leading_zeros() as usize;
    }

    /// A new value. `fill` gets the rows of the earlier ones, and the numbers to set.
    #[inline]
    fn produce(&self, width: u32, fill: impl FnOnce(&[[u64; 64]], &mut [u64])) -> Value {
        let (mut rows, index) = (self.rows.borrow_mut(), self.used.replace(self.used.get() + 1));
        if index == rows.len() {
            rows.push([0; 64]);
        }
        let (earlier, new) = rows.split_at_mut(index);
        fill(earlier, &mut new[0][..self.count]);
        Value { bits: index as u64, width, is_uniform: false }
    }

    #[inline]
    pub fn gather(&self, width: u32, number: impl Fn(usize) -> u64) -> Value {
        self.produce(width, |_, numbers| numbers.iter_mut().enumerate().for_each(|(lane, place)| *place = number(lane)))
    }

    fn row_of(&self, value: Value) -> usize {
        let spread = if value.is_uniform { self.gather(value.width, |_| value.bits) } else { value };
        spread.bits as usize
    }

    #[inline]
    pub fn with_numbers<T>(&self, value: Value, take: impl FnOnce(&[u64]) -> T) -> T {
        let row = self.row_of(value);
        take(&self.rows.borrow()[row][..self.count])
    }
}

impl Lanewise for Lanes {
    type Value = Value;

    #[inline]
    fn splat(&self, width: u32, bits: u64) -> Value {
        Value { bits, width, is_uniform: true }
    }

    #[inline]
    fn width_of(&self, value: Value) -> u32 {
        value.width
    }

    #[inline]
    fn widened(&self, value: Value, width: u32) -> Value {
        Value { width, ..value }
    }

    #[inline]
    fn map<const N: usize>(&self, width: u32, args: [Value; N], each: impl Fn([u64; N]) -> u64) -> Value {
        if args.iter().all(|arg| arg.is_uniform) {
            return self.splat(width, each(args.map(|arg| arg.bits)));
        }
        let args = args.map(|arg| self.row_of(arg));
        self.produce(width, |rows, numbers| {
            let args = args.map(|row| &rows[row]);
            for lane in 0..numbers.len().min(64) {
                numbers[lane] = each(std::array::from_fn(|slot| args[slot][lane]));
            }
        })
    }
}
