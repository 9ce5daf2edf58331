//! Places stack objects. Those that are never in use at the same time share their bytes.
//!
//! An object is in use from its first access to its last in layout order, which no path runs against except in a
//! loop, unless one block has all its accesses and first writes it whole. One whose address goes anywhere but to a load or a store is in use throughout.

use std::collections::HashMap;
use std::ops::Range;

use wavefold_ir::{Op, Result, Value};
use wavefold_mir::FRAME_ALIGNMENT;

use super::Legaliser;
use crate::graph::{self, Binary, Flags};

/// The largest frame, in bytes for each lane.
const LARGEST_FRAME: u64 = 1 << 24;
/// With more objects than this, looking for gaps would take quadratic time.
const MOST_SHARING: usize = 256;

/// A block, and a count of instructions.
type Time = (u32, u32);

struct Object {
    alloca: Value,
    /// `None` until it is seen to be used.
    span: Option<(Time, Time)>,
    /// The same without regard to loops, if nothing in it outlives one visit to a block.
    own_span: Option<(Time, Time)>,
}

impl Legaliser<'_> {
    pub(super) fn lay_out_frame(&mut self) -> Result<()> {
        let function = self.job.function;
        // With a frame, however small, a kernel sets up scratch.
        self.graph.frame_bytes = 4 * u32::from(function.has_dynamic_stack);
        if !function.insts.iter().any(|inst| inst.op == Op::Alloca) {
            return Ok(());
        }
        let mut objects = self.find_objects();
        let is_sharing = objects.len() <= MOST_SHARING;
        objects
            .sort_by_key(|object| std::cmp::Reverse((function[object.alloca].detail, function[object.alloca].args[0])));
        let mut placed: Vec<(Range<u64>, (Time, Time))> = Vec::new();
        let mut size = 0u64;
        for Object { alloca, span, own_span } in objects {
            self.current = alloca;
            let (inst, span) = (&function[alloca], own_span.or(span).unwrap_or_default());
            let align = 1u64 << inst.detail.min(24);
            // A kernel's frame starts at 0. A callable function may need room to round up.
            let slack = if function.is_kernel { 0 } else { align.saturating_sub(FRAME_ALIGNMENT.into()) };
            let (bytes, mut start) = (u64::from(inst.args[0]) + slack, if is_sharing { 0 } else { size });
            for (taken, _) in placed.iter().filter(|(_, other)| other.0 <= span.1 && span.0 <= other.1) {
                if taken.start < start.next_multiple_of(align) + bytes {
                    start = start.max(taken.end);
                }
            }
            start = start.next_multiple_of(align);
            size = size.max(start + bytes);
            if size >= LARGEST_FRAME {
                return Err(self.unsupported("a stack frame of 16 MiB or more"));
            }
            if is_sharing {
                placed.insert(placed.partition_point(|(taken, _)| taken.start < start), (start..start + bytes, span));
            }
            let highest = self.graph.intern(graph::Op::Frame, 1, Flags::empty(), &[], (start + slack) as u32);
            self.graph.assume(highest, (align as u32).min(FRAME_ALIGNMENT) - 1, LARGEST_FRAME as u32);
            let address = self.graph.binary_with(Binary::And, highest, (align as u32).wrapping_neg());
            self.define(alloca, &[if slack == 0 { highest } else { address }]);
        }
        self.graph.frame_bytes = self.graph.frame_bytes.max(size.next_multiple_of(4) as u32);
        Ok(())
    }

    fn find_objects(&self) -> Vec<Object> {
        let (function, shape) = (self.job.function, self.shape);
        let (mut objects, mut phis) = (Vec::new(), Vec::new());
        let mut object_of: HashMap<Value, usize> = HashMap::new();
        let mut is_in_frame = vec![false; function.insts.len()];
        let throughout = ((0, 0), (u32::MAX, 0));
        for block in 0..shape.blocks.len() as u32 {
            let outermost = shape.loops_around(block).last().map(|index| &shape.loops[index]);
            for (&value, count) in shape.members(block).iter().flat_map(|member| function.block(member.source)).zip(0..)
            {
                let inst = &function[value];
                let now = outermost
                    .map_or(((block, count), (block, count)), |around| ((around.header, 0), (around.latch, u32::MAX)));
                if inst.op == Op::Alloca {
                    is_in_frame[value.0 as usize] = true;
                    object_of.insert(value, objects.len());
                    objects.push(Object { alloca: value, span: None, own_span: None });
                } else if inst.op == Op::Phi {
                    phis.push(inst);
                }
                let mut slot = 0;
                function.for_each_operand(inst, |operand| {
                    slot += 1;
                    if !is_in_frame[operand.0 as usize] {
                        return;
                    }
                    let object = object_of[&operand];
                    let (first, last) = match (inst.op, slot) {
                        (Op::PtrIndex | Op::PtrOffset, 1) => {
                            is_in_frame[value.0 as usize] = true;
                            object_of.insert(value, object);
                            return;
                        }
                        (Op::Load | Op::Store, 1) => now,
                        _ => throughout,
                    };
                    let Object { alloca, span, own_span } = &mut objects[object];
                    let fills = inst.op == Op::Store
                        && operand == *alloca
                        && function[inst.value(1)].ty.bits() / 8 >= function[operand].args[0];
                    let start = if span.is_none() && fills { Some((block, count)) } else { own_span.map(|own| own.0) };
                    *own_span = start
                        .filter(|start| start.0 == block && (first, last) == now)
                        .map(|start| (start, (block, count)));
                    *span = Some(span.map_or((first, last), |known| (known.0.min(first), known.1.max(last))));
                });
            }
        }
        // What a loop's phi gets from the latch comes after it.
        for (_, source) in phis.into_iter().flat_map(|phi| function.incoming(phi)) {
            object_of
                .get(&source)
                .into_iter()
                .for_each(|&object| (objects[object].span, objects[object].own_span) = (Some(throughout), None));
        }
        objects
    }
}
