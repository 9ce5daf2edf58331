//! Folds DPP moves into their users.
//!
//! A move and its user must be in one block, so that the same lanes are active for both.

use wavefold_isa::{Encoding, Inst, Kind, Op, Operand, View, control, dpp16_control};
use wavefold_semantics::dpp_source;

use crate::draft::Drafted;
use crate::graph::{Graph, State, has_plain_result, number};
use crate::known::Shape;
use crate::log::Refusal;
use crate::{cost, encoding};

/// A row or bank mask that leaves out no lane.
pub const ALL: u32 = 0xf;

#[inline]
pub fn fold(graph: &mut Graph) {
    for slot in 0..2 {
        let source = graph.root_inst().srcs[slot];
        if source.is_virtual()
            && graph.value(source).shape == Shape::LaneMove
            && graph.state(graph.root).contains(State::PURE)
        {
            let slot =
                if slot == 1 && graph.attempt_gaining(0, "swap_selection", swapped_selection) { 0 } else { slot };
            match absorbing(graph, slot) {
                Ok(inst) => return graph.rewrite("dpp_operand", inst),
                Err(refusal) => graph.refuse("dpp_operand", refusal),
            }
        }
    }
}

/// `v_cndmask_b32` commutes if its condition is inverted.
fn swapped_selection(graph: &mut Graph) -> Drafted {
    let root = *graph.root_inst();
    let [if_clear, if_set, mask, tied] = root.srcs;
    let compare = *graph.sole_definition(mask).filter(|_| root.op == Op::v_cndmask_b32).ok_or(Refusal::NoMatch)?;
    let inverse = graph.draft(Inst { op: compare.op.inverse().ok_or(Refusal::NoMatch)?, ..compare })?;
    graph.draft(Inst { srcs: [if_set, if_clear, inverse, tied], ..root })
}

/// The root, with the lane pattern of the move that gives this source.
fn absorbing(graph: &Graph, slot: usize) -> Result<Inst, Refusal> {
    let (target, root) = (&graph.target, graph.root_inst());
    let index =
        graph.defining_index(root.srcs[slot]).filter(|&index| index >= graph.block_start).ok_or(Refusal::NoMatch)?;
    let mov = graph.inst(index);
    // The pattern belongs to the first source, but on some opcodes the hardware exchanges the sources before it.
    let mut inst = *root;
    if slot != 0 && !encoding::commute(target, &mut inst) || dpp_source(target, inst.op) != 0 {
        return Err(Refusal::NoEncoding(root.op));
    }
    if !root.defs[0].is_virtual() || root.defs[0].view != View::PLAIN || !inst.srcs[Inst::TIED].is_none() {
        return Err(Refusal::NoEncoding(root.op));
    }
    inst.srcs[0] = Operand { view: inst.srcs[0].view, ..mov.srcs[0] };
    (inst.encoding, inst.control) = (mov.encoding, mov.control);

    let old = mov.srcs[Inst::TIED];
    let copy = graph.defining_index(old).map(|index| graph.inst(index)).filter(|copy| copy.op == Op::p_copy);
    let old = copy.map_or(old, |copy| copy.srcs[0]);
    if matches!(mov.encoding, Encoding::Dpp16 | Encoding::LongDpp16) {
        let is_unmasked = [control::ROW_MASK, control::BANK_MASK].iter().all(|mask| mask.get(mov.control) == ALL);
        let is_zero_filled = is_unmasked && (control::ZERO_FILL.get(mov.control) != 0 || number(old) == Some(0));
        if is_zero_filled || matches!(old.kind, Kind::None | Kind::Undef) {
            inst.control |= dpp16_control(0, ALL, ALL, true);
        } else if number(old).is_some_and(|old| is_identity(graph, &inst, old)) {
            inst.srcs[Inst::TIED] = inst.srcs[1];
        } else {
            return Err(Refusal::LanesMaskedOff);
        }
    }
    encoding::check(graph, &inst)?;
    if cost::moves(target, &inst) - cost::moves(target, root) < cost::VECTOR { Ok(inst) } else { Err(Refusal::NoGain) }
}

/// Whether an instruction gives its second source when `first` is its first.
fn is_identity(graph: &Graph, inst: &Inst, first: u32) -> bool {
    let identity = match inst.op {
        Op::v_add_u32 | Op::v_or_b32 | Op::v_xor_b32 | Op::v_max_u32 => 0,
        Op::v_and_b32 | Op::v_min_u32 => u32::MAX,
        Op::v_min_i32 => i32::MAX as u32,
        Op::v_max_i32 => i32::MIN as u32,
        Op::v_add_f32 if graph.function.float_mode.keeps_f32_denormals => (-0f32).to_bits(),
        _ => return false,
    };
    first == identity && has_plain_result(inst) && inst.srcs.iter().all(|source| source.view == View::PLAIN)
}
