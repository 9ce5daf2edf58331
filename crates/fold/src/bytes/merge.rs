//! Destination selections: the instruction that computes a byte or a word writes it straight into its place.

use smallvec::SmallVec;
use wavefold_isa::{Inst, Modifiers, Op, Operand, Select, Type, View};

use super::provenance::{Byte, Bytes, Register, ZERO, selecting};
use super::shuffle::shuffled;
use crate::draft::Drafted;
use crate::encoding;
use crate::graph::{Graph, is_plain};
use crate::known::{self, low_bits};
use crate::log::Refusal;

pub fn merged(graph: &mut Graph, bytes: Bytes) -> Drafted {
    let mut writers: SmallVec<[Inst; 4]> =
        bytes.registers().filter_map(|register| writer(graph, bytes, register)).collect();
    let mut rest = bytes;
    for inst in &writers {
        let (first, count) = known::extent(inst.defs[0].view.select);
        rest.0[first..first + count].fill(Byte::ANY);
    }
    let opener = *writers.first().ok_or(Refusal::NoMatch)?;
    let (first, count) = known::extent(opener.defs[0].view.select);
    let original = Operand { view: View::PLAIN, ..opener.defs[0] };
    let written = |fill: Byte| Bytes(std::array::from_fn(|index| if index < first { ZERO } else { fill }));
    let padding = [(written(ZERO), Modifiers::empty()), (written(bytes.0[first + count - 1].sign()), Modifiers::SEXT)];
    let padded = padding.into_iter().find(|(written, _)| written.provides(rest)).map(|(_, modifiers)| {
        let mut inst = opener;
        inst.defs[0].view.modifiers = modifiers;
        inst
    });

    let is_in_place = first == 0 && bytes.0[0] == Byte::of(Register::new(original), 0);
    let (mut result, done) = match padded.filter(|inst| encoding::check(graph, inst).is_ok()) {
        _ if is_in_place && Bytes::read(graph, original).provides(rest) => (original, 1),
        Some(inst) => (graph.draft(inst)?, 1),
        None => (shuffled(graph, rest)?, 0),
    };
    for mut inst in writers.drain(done..) {
        inst.srcs[Inst::TIED] = result;
        result = graph.draft(inst)?;
    }
    Ok(result)
}

/// The instruction behind `register`, made to write the one field of `bytes` that comes from it and to keep the rest.
fn writer(graph: &Graph, bytes: Bytes, register: Register) -> Option<Inst> {
    let mut inst = *graph.sole_definition(register.operand()).filter(|_| register.operand().is_vector())?;
    let place = bytes.0.iter().position(|byte| byte.register() == Some(register))?;
    let (_, first) = bytes.0[place].origin()?;
    let count = bytes.0.iter().filter(|byte| byte.origin().is_some_and(|(from, _)| from == register)).count();
    let origin = |step: usize| bytes.0.get(place + step)?.origin();
    let is_run = (0..count).all(|step| origin(step) == Some((register, first + step as u8)));
    let select = known::selection(place, count).filter(|&select| is_run && select != Select::Dword)?;
    let is_whole_value = matches!(inst.op.info().defs[0], Type::B32 | Type::F32) || usize::from(first) + count <= 2;
    if !is_whole_value {
        return None;
    }
    if first != 0 {
        inst = from_upper_bytes(graph, &inst, first, count)?;
    }
    inst.defs[0].view = View { select, modifiers: Modifiers::PRESERVE };
    [Some(inst), encoding::on_words(&inst)].into_iter().flatten().find(|inst| encoding::check(graph, inst).is_ok())
}

/// An instruction whose lowest `count` bytes are those of the result of `inst` from `first` on.
fn from_upper_bytes(graph: &Graph, inst: &Inst, first: u8, count: usize) -> Option<Inst> {
    let is_clear = |slot: usize| !graph.known_zero(inst.srcs[slot]) & low_bits(8 * u32::from(first)) == 0;
    let (op, slots) = match inst.op {
        Op::v_and_b32 | Op::v_or_b32 | Op::v_xor_b32 | Op::v_cndmask_b32 => (inst.op, 0..2),
        Op::v_add_u32 if is_clear(0) || is_clear(1) => (inst.op, 0..2),
        Op::v_sub_u32 if is_clear(1) => (inst.op, 0..2),
        Op::v_mul_lo_u32 if is_clear(0) => (Op::v_mul_u32_u24, 0..1),
        Op::v_mul_lo_u32 if is_clear(1) => (Op::v_mul_u32_u24, 1..2),
        _ => return None,
    };
    let (mut lowered, field) = (Inst { op, ..*inst }, known::selection(first.into(), count)?);
    for source in &mut lowered.srcs[slots] {
        *source = Some(Operand { view: selecting(field), ..*source }).filter(|source| source.is_virtual())?;
    }
    is_plain(inst).then_some(lowered)
}
