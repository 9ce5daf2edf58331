//! Atomic operations on any kind of memory. Lanes take their turns in order.

use wavefold_isa::{Inst, Traits, Unit};
use wavefold_semantics::{Format, low_bits, sign_extended};

use super::Executor;
use super::address::{Place, require_aligned};
use crate::error::{Step, Violation};
use crate::little_endian;

#[derive(Clone, Copy)]
enum Operation {
    Swap,
    /// `ds_cmpst` has the value to compare with first, and all others have it second.
    CompareSwap {
        compares_with_first: bool,
    },
    Add,
    Sub,
    ReverseSub,
    ClampedSub,
    ConditionalSub,
    Min,
    Max,
    And,
    Or,
    Xor,
    MaskOr,
    Increment,
    Decrement,
    Wrap,
}

pub(super) struct Atomic {
    operation: Operation,
    width: u32,
    signed: bool,
    /// Of the whole value, or of each of its halves.
    format: Option<Format>,
}

impl Atomic {
    /// The opcode's name says what it does, as in `ds_min_rtn_i64` and `global_atomic_pk_add_f16`.
    pub fn of(inst: &Inst) -> Option<Self> {
        let name = inst.op.name();
        let mut words = name.split('_').skip(1).filter(|word| !matches!(*word, "atomic" | "pk"));
        let (verb, last) = (words.next()?, words.last().unwrap_or_default());
        let operation = match verb {
            _ if inst.op.has(Traits::PAIRED | Traits::CROSS_LANE) => return None,
            "swap" | "wrxchg" => Operation::Swap,
            "cmpswap" | "cmpstore" | "cmpst" => Operation::CompareSwap { compares_with_first: verb == "cmpst" },
            "add" => Operation::Add,
            "sub" if name.contains("clamp") => Operation::ClampedSub,
            "sub" => Operation::Sub,
            "rsub" => Operation::ReverseSub,
            "cond" => Operation::ConditionalSub,
            "min" | "smin" | "umin" => Operation::Min,
            "max" | "smax" | "umax" => Operation::Max,
            "and" => Operation::And,
            "or" => Operation::Or,
            "xor" => Operation::Xor,
            "mskor" => Operation::MaskOr,
            "inc" => Operation::Increment,
            "dec" => Operation::Decrement,
            "wrap" => Operation::Wrap,
            _ => return None,
        };
        let format = match last {
            "f16" => Some(Format::F16),
            "bf16" => Some(Format::BF16),
            "f32" => Some(Format::F32),
            "f64" => Some(Format::F64),
            _ => None,
        };
        let width = if last == "x2" || last.ends_with("64") { 64 } else { 32 };
        let signed = matches!(verb, "smin" | "smax") || last.starts_with('i');
        (!name.contains("src2")).then_some(Self { operation, width, signed, format })
    }

    fn apply(&self, old: u64, first: u64, second: u64) -> u64 {
        let real = |bits: u64| self.format.map(|format| format.decode(bits));
        let is_less = |a: u64, b: u64| match (real(a), real(b)) {
            (Some(a), Some(b)) => a.total_cmp(&b).is_lt(),
            _ if self.signed => sign_extended(a, self.width) < sign_extended(b, self.width),
            _ => a < b,
        };
        let is_nan = |bits: u64| real(bits).is_some_and(f64::is_nan);
        let replace_if = |condition: bool, new: u64| if condition { new } else { old };
        match self.operation {
            Operation::Swap => first,
            Operation::CompareSwap { compares_with_first } => {
                let (expected, new) = if compares_with_first { (first, second) } else { (second, first) };
                replace_if(if self.format.is_some() { real(old) == real(expected) } else { old == expected }, new)
            }
            Operation::Add => self.format.map_or(old.wrapping_add(first), |format| {
                let half = |bits: u64, shift: u32| format.decode(bits >> shift & low_bits(format.width()));
                let shifts = (0..self.width).step_by(format.width() as usize);
                shifts.map(|shift| format.encode(half(old, shift) + half(first, shift)) << shift).sum()
            }),
            Operation::Sub => old.wrapping_sub(first),
            Operation::ReverseSub => first.wrapping_sub(old),
            Operation::ClampedSub => old.saturating_sub(first),
            Operation::ConditionalSub => old.checked_sub(first).unwrap_or(old),
            Operation::Min => replace_if(!is_nan(first) && (is_nan(old) || is_less(first, old)), first),
            Operation::Max => replace_if(!is_nan(first) && (is_nan(old) || is_less(old, first)), first),
            Operation::And => old & first,
            Operation::Or => old | first,
            Operation::Xor => old ^ first,
            Operation::MaskOr => old & !first | second,
            Operation::Increment => {
                if old >= first {
                    0
                } else {
                    old + 1
                }
            }
            Operation::Decrement => {
                if old == 0 || old > first {
                    first
                } else {
                    old - 1
                }
            }
            Operation::Wrap => old.checked_sub(first).unwrap_or(old.wrapping_add(second)),
        }
    }
}

impl Executor<'_> {
    pub(super) fn atomic(&mut self, inst: &Inst, atomic: &Atomic, place: Place, lane: usize) -> Step {
        let (data, dwords, length) = (inst.srcs[1], (atomic.width / 32) as u8, atomic.width as usize / 8);
        let first = self.wave.value(data.part(0, dwords), lane);
        let second = match inst.op.unit() {
            Unit::Lds => self.wave.value(inst.srcs[2], lane),
            _ if data.dwords > dwords => self.wave.value(data.part(dwords, dwords), lane),
            _ => 0,
        };
        match place {
            Place::Global(_) if self.memory.is_speculative() => return Err(Violation::new("has to run in its turn")),
            Place::Global(address) => require_aligned(address, length)?,
            Place::Scratch(_) if length > 4 => {
                return Err(Violation::new("reaches scratch, which has no 64-bit atomics"));
            }
            Place::Lds(address) | Place::Scratch(address) => require_aligned(address.into(), length)?,
            Place::OutOfRange => {}
        }
        let mut old = 0;
        if let Some(bytes) = self.bytes(place, lane, length, true)? {
            old = little_endian(bytes);
            bytes.copy_from_slice(&atomic.apply(old, first, second).to_le_bytes()[..length]);
        }
        if inst.defs[0].is_vector() {
            let rows = self.wave.rows_mut(inst.defs[0].part(0, dwords));
            rows.iter_mut().zip([0, 32]).for_each(|(row, shift)| row[lane] = (old >> shift) as u32);
        }
        Ok(())
    }
}
