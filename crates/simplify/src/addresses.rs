//! Rewrites 32-bit indices so that neighbouring accesses share one address and differ by a constant, and so that what
//! a loop does not change is added before its counter.
//!
//! An index is a sum of terms and a constant as far as its operations cannot wrap. Front ends seldom say that of a
//! loop counter's multiples, so `bound_counters` works it out first. A part of such a sum could wrap where the whole
//! does not, so the terms are added to the pointer one by one. Needs a clean function.

use rustc_hash::FxHashMap;
use wavefold_ir::graph::{NONE, refill};
use wavefold_ir::{BlockId, Flags, Function, Inst, Op, Type, Value};

use crate::edit::{Edit, Writer};
use crate::flow::Flow;
use crate::trip_count::counted;

const TERMS: usize = 4;
/// How far into an index constants and counters are looked for.
const DEPTH: u32 = 6;

/// Each term is a value and its factor; those that are not used have the factor 0.
type Terms = [(Value, i64); TERMS];

#[derive(Clone, Copy)]
struct Sum {
    terms: Terms,
    len: usize,
    constant: i64,
}

#[derive(Default)]
pub(crate) struct Addresses {
    /// For each value, the least and the greatest number that it can be, if it follows from counters.
    ranges: Vec<Option<(i32, i32)>>,
    /// For each value, the number of loops around its definition.
    depths: Vec<u32>,
    /// For each value, how many operations deep a constant or a value of its own loop is added into it.
    splits: Vec<u32>,
    /// How many indices have this base, these terms and this scale.
    groups: FxHashMap<(Value, Terms, u32), u32>,
    candidates: Vec<(Value, Sum)>,
}

impl Addresses {
    /// Marks the arithmetic on the counters of counted loops that cannot wrap.
    pub fn bound_counters(&mut self, function: &mut Function, flow: &Flow) {
        if flow.loops.all().is_empty() {
            return;
        }
        refill(&mut self.ranges, function.insts.len(), None);
        for found in (0..flow.loops.all().len() as u32).filter_map(|index| counted(function, flow, index)) {
            if let Some((counter, range)) = found.counter {
                self.ranges[counter.0 as usize] = Some(range);
            }
        }
        for index in flow.dominators.order().iter().flat_map(|&block| function.span(block)).collect::<Vec<_>>() {
            let value = function.layout[index];
            if let Some(range) = self.range_of(function, &function[value]) {
                self.ranges[value.0 as usize] = Some(range);
                function[value].flags |= Flags::NO_SIGNED_WRAP;
            }
        }
    }

    fn range_of(&self, function: &Function, inst: &Inst) -> Option<(i32, i32)> {
        if inst.ty != Type::I32 || !matches!(inst.op, Op::Add | Op::Mul | Op::Shl) {
            return None;
        }
        let range = |value: Value| {
            self.ranges[value.0 as usize].or_else(|| function.constant(value).map(|bits| (bits as i32, bits as i32)))
        };
        let ((low, high), (other_low, other_high)) = (range(inst.value(0))?, range(inst.value(1))?);
        if inst.op == Op::Add {
            return low.checked_add(other_low).zip(high.checked_add(other_high));
        }
        let factor = factor_of(function, inst)?;
        let (first, second) = (low.checked_mul(factor)?, high.checked_mul(factor)?);
        Some((first.min(second), first.max(second)))
    }

    /// Whether an address was rewritten.
    pub fn split(&mut self, function: &mut Function, flow: &Flow) -> bool {
        refill(&mut self.depths, function.insts.len(), 0);
        refill(&mut self.splits, function.insts.len(), NONE);
        self.groups.clear();
        self.groups.shrink_to(function.insts.len());
        self.candidates.clear();
        for &block in flow.dominators.order() {
            for &value in function.block(BlockId(block)) {
                self.visit(function, value, flow.loops.depth(block));
            }
        }
        let key = |function: &Function, value: Value, sum: &Sum| {
            (function[value].value(0), sum.terms, function[value].args[2])
        };
        for (value, sum) in &self.candidates {
            *self.groups.entry(key(function, *value, sum)).or_default() += 1;
        }
        self.candidates.retain(|(value, sum)| {
            let depths = sum.terms[..sum.len].iter().map(|(term, _)| self.depths[term.0 as usize]);
            let is_split = sum.constant != 0 || sum.len > 1;
            is_split && (self.groups[&key(function, *value, sum)] > 1 || depths.clone().min() != depths.max())
        });
        if self.candidates.is_empty() {
            return false;
        }
        let (mut writer, mut candidates) = (Writer::new(function), self.candidates.iter().peekable());
        for &block in flow.dominators.order() {
            for index in writer.open(block) {
                let (value, inst) = writer.visit(index);
                if let Some((_, sum)) = candidates.next_if(|(candidate, _)| *candidate == value) {
                    writer.function[value] = emit_sum(&mut writer, &inst, sum);
                }
                writer.place(value);
            }
        }
        true
    }

    fn visit(&mut self, function: &Function, value: Value, loop_depth: u32) {
        let (inst, own) = (&function[value], value.0 as usize);
        self.depths[own] = loop_depth;
        if inst.op.is_pure() {
            self.depths[own] =
                inst.args[..inst.direct_operands()].iter().map(|&arg| self.depths[arg as usize]).max().unwrap_or(0);
        }
        let [left, right, _] = inst.args.map(|arg| arg as usize);
        let is_exact = inst.ty == Type::I32 && inst.flags.intersects(Flags::NO_SIGNED_WRAP | Flags::DISJOINT);
        match inst.op {
            Op::Add | Op::Or if is_exact => {
                let is_mixed = function[inst.value(1)].op == Op::Const || self.depths[left] != self.depths[right];
                self.splits[own] =
                    if is_mixed { 0 } else { self.splits[left].min(self.splits[right]).saturating_add(1) };
            }
            Op::Mul | Op::Shl if is_exact && factor_of(function, inst).is_some() => {
                self.splits[own] = self.splits[left].saturating_add(1);
            }
            Op::PtrIndex if inst.ty.bits() == 64 && !inst.ty.is_vector() && function[inst.value(1)].ty == Type::I32 => {
                let mut sum = Sum { terms: [(Value(0), 0); TERMS], len: 0, constant: 0 };
                let fits = |sum: &Sum| {
                    sum.terms.iter().all(|(_, factor)| u32::try_from(factor * i64::from(inst.args[2])).is_ok())
                };
                if self.add_to(&mut sum, function, inst.value(1), 1, DEPTH).is_some() && fits(&sum) {
                    sum.terms[..sum.len].sort_by_key(|(term, _)| self.depths[term.0 as usize]);
                    self.candidates.push((value, sum));
                }
            }
            _ => {}
        }
    }

    /// Adds `factor` times a value. A sum that holds no constant and belongs to one loop stays one term.
    fn add_to(&self, sum: &mut Sum, function: &Function, value: Value, factor: i32, depth: u32) -> Option<()> {
        let inst = &function[value];
        if let Some(number) = function.signed_constant(value) {
            sum.constant = sum.constant.checked_add(number * i64::from(factor))?;
        } else if self.splits[value.0 as usize] >= depth {
            *sum.terms.get_mut(sum.len)? = (value, factor.into());
            sum.len += 1;
        } else if let Some(inner) = factor_of(function, inst) {
            self.add_to(sum, function, inst.value(0), factor.checked_mul(inner)?, depth - 1)?;
        } else {
            self.add_to(sum, function, inst.value(0), factor, depth - 1)?;
            self.add_to(sum, function, inst.value(1), factor, depth - 1)?;
        }
        Some(())
    }
}

/// The constant by which a multiplication or a shift scales its first operand.
fn factor_of(function: &Function, inst: &Inst) -> Option<i32> {
    match inst.op {
        Op::Mul => function.constant(inst.value(1)).map(|bits| bits as i32),
        Op::Shl => function.constant(inst.value(1)).filter(|&count| count < 31).map(|count| 1 << count),
        _ => None,
    }
}

/// Emits the terms, and gives the instruction that adds the constant.
fn emit_sum(writer: &mut Writer, index: &Inst, sum: &Sum) -> Inst {
    let scale = i64::from(index.args[2]);
    let pointer = sum.terms[..sum.len].iter().fold(index.value(0), |pointer, &(term, factor)| {
        writer.emit(Inst::new(Op::PtrIndex, index.ty, [pointer.0, term.0, (factor * scale) as u32]))
    });
    Inst::ptr_offset(index.ty, pointer, sum.constant.wrapping_mul(scale))
}
