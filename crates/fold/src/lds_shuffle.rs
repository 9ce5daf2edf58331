//! Turns a `ds_bpermute` or `ds_swizzle` with a fixed pattern into a DPP move, where one takes the same lanes.

use smallvec::SmallVec;
use wavefold_isa::{Encoding, Inst, Op, Operand, dpp16_control};
use wavefold_semantics::{Input, Mode, Number, Numbers, dpp16_lane, evaluate, swizzle_lane};

use crate::dpp::ALL;
use crate::encoding;
use crate::graph::Graph;
use crate::log::Refusal;

/// The most instructions in an address that is evaluated for each lane.
const ADDRESS_SIZE: usize = 12;

/// LDS gives zero for an inactive lane, as DPP does when it fills with zeros.
#[inline]
pub fn fold(graph: &mut Graph) -> bool {
    matches!(graph.root_inst().op, Op::ds_bpermute_b32 | Op::ds_swizzle_b32)
        && graph.attempt("shuffle_to_dpp", |graph| {
            let inst = as_dpp(graph)?;
            graph.draft(inst)
        })
}

fn as_dpp(graph: &Graph) -> Result<Inst, Refusal> {
    let (root, lanes) = (graph.root_inst(), graph.target.wave_size() as usize);
    let offset = usize::from(root.imm as u16);
    let is_swizzle = root.op == Op::ds_swizzle_b32;
    let address =
        if is_swizzle { SmallVec::new() } else { computation(graph, root.srcs[0]).ok_or(Refusal::NoMatch)? };
    let source = |lane: usize| match is_swizzle {
        true => Some(swizzle_lane(offset, lane)),
        false => Some((value_in_lane(graph, &address, lane)? as usize + offset) / 4 % lanes),
    };
    let mut quad = 0;
    for lane in 0..4 {
        quad |= (source(lane).ok_or(Refusal::NoMatch)? & 3) << (2 * lane);
    }
    let mut patterns: SmallVec<[usize; 128]> = std::iter::once(quad).chain(0x121..=0x16f).collect();
    for lane in 0..lanes {
        let wanted = source(lane);
        patterns.retain(|pattern| wanted.is_some() && dpp16_lane(*pattern, lane) == wanted);
        if patterns.is_empty() {
            break;
        }
    }
    let moves = patterns.into_iter().map(|pattern| Inst {
        encoding: Encoding::Dpp16,
        control: dpp16_control(pattern as u32, ALL, ALL, true),
        ..Inst::new(Op::v_mov_b32, &[], &[root.srcs[usize::from(!is_swizzle)]])
    });
    moves.into_iter().find(|inst| encoding::check(graph, inst).is_ok()).ok_or(Refusal::NoLanePattern)
}

/// The instructions that compute `value` from constants and the lane's number, in order.
fn computation(graph: &Graph, value: Operand) -> Option<SmallVec<[Inst; ADDRESS_SIZE]>> {
    let (mut insts, mut wanted) =
        (SmallVec::<[Inst; ADDRESS_SIZE]>::new(), SmallVec::<[Operand; 8]>::from_slice(&[value]));
    while let Some(value) = wanted.pop() {
        let inst = graph.dominating_definition(value).filter(|_| insts.len() < ADDRESS_SIZE && value.dwords == 1)?;
        insts.push(*inst);
        wanted.extend(inst.srcs.into_iter().filter(|source| source.is_virtual()));
    }
    insts.reverse();
    Some(insts)
}

fn value_in_lane(graph: &Graph, insts: &[Inst], lane: usize) -> Option<u64> {
    let mut values = SmallVec::<[(u32, u64); ADDRESS_SIZE]>::new();
    for inst in insts {
        let read = |input, width| {
            let value = |slot: usize| values.iter().find(|(register, _)| *register == inst.srcs[slot].value);
            let bits = match input {
                Input::Source(slot) => value(slot).map_or(0, |&(_, bits)| bits),
                _ => lane as u64,
            };
            Number::new(width, bits)
        };
        let is_integer = !inst.op.info().srcs[0].is_float() && !inst.op.info().defs[0].is_16_bit();
        let outputs = evaluate(&Numbers, &graph.target, Mode::default(), inst, &read).filter(|_| is_integer)?;
        values.push((inst.defs[0].value, outputs.defs[0]?.bits));
    }
    values.last().map(|&(_, bits)| bits)
}
