//! Marks the global loads of a kernel that no write can precede, which may then go through the scalar cache.

use wavefold_ir::{Flags, Function, Op, space};

use crate::alias::Aliases;
use crate::effects::is_plain;
use crate::flow::Flow;

pub(crate) fn run(function: &mut Function, flow: &Flow, aliases: &Aliases) {
    // For each block, what may have been written by its end. A header counts its whole loop, so one sweep is enough.
    let mut written_after = vec![0; function.blocks.len()];
    let mut events = aliases.events.iter().peekable();
    for &block in flow.loops.order() {
        let around = if flow.loops.is_header(block) { aliases.block_writes[block as usize] } else { 0 };
        let mut written =
            flow.graph.predecessors(block).iter().fold(around, |all, &from| all | written_after[from as usize]);
        while let Some(event) = events.next_if(|event| event.block == block) {
            let inst = &function[event.value];
            let is_global_load = inst.op == Op::Load && function[inst.value(0)].ty.detail == space::GLOBAL;
            if is_global_load && is_plain(inst) && event.reads & written == 0 {
                function[event.value].flags |= Flags::UNCLOBBERED;
            }
            written |= event.writes;
        }
        written_after[block as usize] = written;
    }
}
