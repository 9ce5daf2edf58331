//! Values that are made of bytes of other values: any tree of shifts, masks, ors and permutes.
//!
//! The tree is traced to its bytes and built again in the cheapest of three ways: as one operation on whole registers,
//! if all lanes compute alike; by having each lane's instruction write its own bytes of the result; or by shuffling.

mod merge;
mod provenance;
mod shuffle;

use wavefold_isa::Op;

pub use provenance::{Byte, Bytes, Register, ZERO, as_view, extending, may_move_bytes, selecting};
pub use shuffle::shuffled;

use crate::draft::Drafted;
use crate::graph::{Graph, State};
use crate::rules;

type Way = fn(&mut Graph, Bytes) -> Drafted;

const WAYS: [(&str, Way); 2] = [("destination_selection", merge::merged), ("byte_shuffle", shuffle::shuffled)];

#[inline]
pub fn fold(graph: &mut Graph) -> bool {
    let root = graph.root_inst();
    let result = root.defs[0];
    if !may_move_bytes(root.op) || !result.is_vector() || graph.state(graph.root).contains(State::SETTLED) {
        return false;
    }
    // A join needs zeros on both sides, and the others have a shape if they move whole bytes.
    let has_zeros = |slot: usize| graph.known_zero(root.srcs[slot]).to_le_bytes().contains(&0xff);
    let is_join = matches!(root.op, Op::v_or_b32 | Op::v_xor_b32 | Op::v_add_u32) && has_zeros(0) && has_zeros(1);
    let is_rotation =
        root.op == Op::v_alignbit_b32 && root.srcs[2].is_constant() && root.srcs[2].value.is_multiple_of(8);
    if !is_join && !is_rotation && !graph.value(result).shape.moves_bytes() {
        return false;
    }
    rebuild(graph, is_rotation)
}

#[inline(never)]
fn rebuild(graph: &mut Graph, is_rotation: bool) -> bool {
    let root = graph.root_inst();
    let result = root.defs[0];
    let wanted = Bytes::read(graph, result).only(graph.demanded);
    let Some(direct) = wanted.substituted(graph, Register::new(result), root) else { return false };
    let bytes = direct.traced(graph);
    let has_own_sources = |register: Register| !is_rotation && graph.sole_definition(register.operand()).is_some();
    let is_shortest = bytes == direct && root.op != Op::v_perm_b32 && graph.demanded == u32::MAX;
    if is_shortest && !bytes.registers().any(has_own_sources) {
        return false;
    }
    let [merging, shuffling] =
        WAYS.map(|(name, way)| (graph.appraise(|graph| way(graph, bytes)).unwrap_or(0), name, way));
    let (gain, name, way) = if merging.0 > shuffling.0 { merging } else { shuffling };
    graph.attempt_gaining(gain.max(0) + 1, "whole_register", |graph| rules::across_lanes(graph, bytes, 0))
        || gain > 0 && graph.attempt(name, |graph| way(graph, bytes))
}

/// Drafts a value with these bytes, for an instruction that works on them side by side.
pub fn gathered(graph: &mut Graph, bytes: Bytes, depth: u32) -> Drafted {
    let checkpoint = graph.checkpoint();
    rules::across_lanes(graph, bytes, depth).or_else(|_| {
        graph.roll_back(checkpoint);
        shuffle::shuffled(graph, bytes)
    })
}
