//! Unrolls loops that run a constant number of times: fully if they are short or index an alloca, else by a small
//! factor, so that several loads are in flight at once. What the factor leaves over runs before the loop.
//!
//! The copies are put *before* the loop's own blocks, which thus hold the last iteration, so no use after the loop
//! needs changing. Needs a clean function, and leaves the folding to `clean`.

use wavefold_ir::graph::{NONE, refill};
use wavefold_ir::{BlockId, Function, Inst, LoopHint, Op, Type, Value, space};

use crate::edit::{Edit, Writer, jump};
use crate::flow::Flow;
use crate::trip_count::{CountedLoop, counted};

/// The most instructions that a loop may have once it is fully unrolled.
const FULL: u64 = 300;
/// The same if that puts loads side by side, if it can free an alloca, and if the source asks for it.
const FULL_FOR_LOADS: u64 = 600;
const FULL_FOR_ALLOCA: u64 = 3000;
const FULL_ON_REQUEST: u64 = 16_000;
/// The same for a loop that stays, and its largest factor.
const PARTIAL: u64 = 400;
const FACTOR: u64 = 16;
/// No function is unrolled past this many instructions.
const FUNCTION_SIZE: usize = 1 << 18;

#[derive(Default)]
pub(crate) struct Unroller {
    /// What each value and each block of the loop is in the copy being made; `NONE` outside the loop.
    values: Vec<u32>,
    blocks: Vec<u32>,
}

struct Contents {
    size: u64,
    indexes_alloca: bool,
    has_loads: bool,
    hint: LoopHint,
}

impl Contents {
    fn of(function: &Function, flow: &Flow, found: &CountedLoop) -> Self {
        let hints = [found.latch, found.exiting].map(|block| function.terminator(BlockId(block)).loop_hint());
        let mut contents = Self { size: 0, indexes_alloca: false, has_loads: false, hint: hints[0].max(hints[1]) };
        for &value in flow.loops.nodes(found.index).iter().flat_map(|&block| function.block(BlockId(block))) {
            let inst = &function[value];
            let is_free = matches!(
                inst.op,
                Op::Phi | Op::Jump | Op::Bitcast | Op::PtrOffset | Op::ExtractElement | Op::InsertElement
            );
            contents.size += u64::from(!is_free);
            contents.has_loads |= inst.op == Op::Load;
            contents.indexes_alloca |= inst.op == Op::PtrIndex && points_into_alloca(function, inst);
            // A copy of an alloca would be other memory.
            if inst.op == Op::Alloca {
                contents.hint = LoopHint::KeepRolled;
            }
        }
        contents
    }
}

fn points_into_alloca(function: &Function, pointer: &Inst) -> bool {
    let is_step = |inst: &Inst| matches!(inst.op, Op::PtrIndex | Op::PtrOffset | Op::AddrSpaceCast);
    let bases = std::iter::successors(Some(pointer), |inst| is_step(inst).then(|| &function[inst.value(0)]));
    bases.take(8).any(|inst| inst.ty.detail == space::PRIVATE)
}

impl Unroller {
    /// Whether a loop was unrolled.
    pub fn unroll_fully(&mut self, function: &mut Function, flow: &Flow) -> bool {
        self.unroll_where(function, flow, |found, contents| {
            let limit = match contents.hint {
                LoopHint::Unroll => FULL_ON_REQUEST,
                _ if contents.indexes_alloca => FULL_FOR_ALLOCA,
                _ if contents.has_loads => FULL_FOR_LOADS,
                _ => FULL,
            };
            // The test and its branch go.
            let size = contents.size.saturating_sub(2).max(1);
            (size.saturating_mul(found.trips - u64::from(found.exiting != found.latch)) <= limit).then_some(found.trips)
        })
    }

    pub fn unroll_partly(&mut self, function: &mut Function, flow: &Flow) -> bool {
        self.unroll_where(function, flow, |found, contents| {
            let most = FACTOR.min(PARTIAL / contents.size.saturating_sub(2).max(1));
            let is_simple = contents.has_loads && flow.loops.nodes(found.index).len() == 1;
            // An iteration that is left over costs as much code as one in the loop, and gains nothing.
            (2..=most)
                .filter(|_| is_simple && found.trips > most)
                .max_by_key(|&factor| factor as i64 - 2 * (found.trips % factor) as i64)
        })
    }

    fn unroll_where(
        &mut self,
        function: &mut Function,
        flow: &Flow,
        factor: impl Fn(&CountedLoop, &Contents) -> Option<u64>,
    ) -> bool {
        if flow.loops.all().is_empty() {
            return false;
        }
        // All are chosen before any is changed. A loop waits for the next round if one inside it is unrolled.
        let (mut chosen, mut size) = (Vec::new(), function.layout.len());
        let mut must_wait = vec![false; flow.loops.all().len()];
        for (index, found) in (0..).zip(flow.loops.all()) {
            if !must_wait[index as usize]
                && let Some(found) = counted(function, flow, index)
                && let contents = Contents::of(function, flow, &found)
                && let Some(factor) = factor(&found, &contents).filter(|_| contents.hint != LoopHint::KeepRolled)
            {
                let blocks = flow.loops.nodes(index).iter();
                size += factor as usize * blocks.map(|&block| function.span(block).len()).sum::<usize>();
                if size <= FUNCTION_SIZE {
                    must_wait[index as usize] = true;
                    chosen.push((found, factor));
                }
            }
            if must_wait[index as usize] && found.parent != NONE {
                must_wait[found.parent as usize] = true;
            }
        }
        refill(&mut self.values, function.insts.len(), NONE);
        refill(&mut self.blocks, function.blocks.len(), NONE);
        for (found, factor) in &chosen {
            self.unroll(function, flow.loops.nodes(found.index), found, *factor);
        }
        !chosen.is_empty()
    }

    fn mapped(&self, value: Value) -> Value {
        self.values.get(value.0 as usize).filter(|&&copy| copy != NONE).map_or(value, |&copy| Value(copy))
    }

    fn unroll(&mut self, function: &mut Function, blocks: &[u32], found: &CountedLoop, factor: u64) {
        let phis = function.phis(BlockId(found.header)).to_vec();
        let round: Vec<Value> = phis.iter().filter_map(|&phi| function.value_from(phi, found.latch)).collect();
        let mut carried: Vec<Value> = phis.iter().filter_map(|&phi| function.value_from(phi, found.entry)).collect();
        let mut writer = Writer::new(function);
        let (mut previous, mut top) = (found.entry, NONE);
        for step in 0..found.trips % factor + factor {
            if step == found.trips % factor {
                // A new block takes over the phis, and so becomes the header if the loop stays.
                top = writer.function.add_block();
                writer.open(top);
                for (carried, (&phi, repeated)) in carried.iter_mut().zip(phis.iter().zip(&round)) {
                    let args = writer.function.add_list(0, [previous, carried.0, found.latch, repeated.0]);
                    *carried = writer.emit(Inst { args, ..writer.function[phi] });
                }
                writer.emit(jump(found.header));
                writer.function.redirect(std::mem::replace(&mut previous, top), found.header, top);
            } else {
                self.copy(&mut writer, blocks, found, phis.iter().zip(&carried));
                writer.function.redirect(previous, found.header, self.blocks[found.header as usize]);
                previous = self.blocks[found.latch as usize];
                carried.iter_mut().zip(&round).for_each(|(carried, &value)| *carried = self.mapped(value));
            }
        }
        for &block in blocks {
            self.blocks[block as usize] = NONE;
            function.block(BlockId(block)).iter().for_each(|value| self.values[value.0 as usize] = NONE);
        }
        phis.iter().zip(carried).for_each(|(&phi, value)| function.replace(phi, value));
        function.redirect(found.latch, found.header, top);
        if factor == found.trips {
            let last = function.last_in(found.exiting);
            function[last].args[0] = function.add_constant(Type::I1, found.exits_if.into()).0;
        }
    }

    /// Copies one iteration that does not leave. Its back edge still leads to the loop's own header.
    fn copy<'a>(
        &mut self,
        writer: &mut Writer,
        blocks: &[u32],
        found: &CountedLoop,
        phis: impl ExactSizeIterator<Item = (&'a Value, &'a Value)>,
    ) {
        let phi_count = phis.len();
        phis.for_each(|(phi, value)| self.values[phi.0 as usize] = value.0);
        let first = writer.function.insts.len() as u32;
        for &block in blocks {
            self.blocks[block as usize] = writer.function.add_block();
            writer.open(self.blocks[block as usize]);
            for index in writer.function.span(block).skip(if block == found.header { phi_count } else { 0 }) {
                let value = writer.function.layout[index];
                let copy = writer.function.add_clone(value);
                self.values[value.0 as usize] = copy.0;
                writer.place(copy);
            }
        }
        let function = &mut *writer.function;
        let test = function.last_in(self.blocks[found.exiting as usize]);
        function[test] = jump(found.stay);
        for copy in (first..function.insts.len() as u32).map(Value) {
            let is_phi = function[copy].op == Op::Phi;
            function.map_operands(copy, |operand| self.mapped(operand));
            function.map_blocks(copy, |to| {
                if to.0 == found.header && !is_phi { to } else { BlockId(self.blocks[to.0 as usize]) }
            });
        }
    }
}
