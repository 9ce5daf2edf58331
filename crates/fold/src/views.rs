//! Folds the extraction of bytes and words into the operands that read them: SDWA selections, `op_sel`, the halves of
//! mixed-precision instructions, and the opcodes that name a byte or a half themselves.
//!
//! Selections compose, they do not replace each other: `BYTE_0` of `WORD_1` is `BYTE_2`, while `WORD_1` of `WORD_1` is
//! only extension bits. So an operand's bytes are traced first, and then a view is looked for that reads just those.

use smallvec::SmallVec;
use wavefold_isa::{Encoding, Inst, Modifiers, Op, Operand, Select, Traits, Type, Unit, View};

use crate::bytes::{Bytes, Register, as_view, extending, selecting};
use crate::graph::{Graph, State, has_plain_result};
use crate::known::{self, Shape};
use crate::log::Refusal;
use crate::{cost, encoding, signs};

/// How many instructions an operand is followed through.
const DEPTH: usize = 4;
const SIGNS: Modifiers = Modifiers::NEG.union(Modifiers::ABS).union(Modifiers::NEG_HIGH);

const SELECTIONS: [View; 13] = {
    use Select::*;
    [
        View::PLAIN,
        selecting(Word1),
        selecting(Word0),
        selecting(Byte0),
        selecting(Byte1),
        selecting(Byte2),
        selecting(Byte3),
        extending(Word1),
        extending(Word0),
        extending(Byte0),
        extending(Byte1),
        extending(Byte2),
        extending(Byte3),
    ]
};

const fn arranging(modifiers: Modifiers) -> View {
    View { select: Select::Dword, modifiers }
}

const ARRANGEMENTS: [View; 4] = [
    View::PLAIN,
    arranging(Modifiers::LOW_FROM_HIGH),
    arranging(Modifiers::HIGH_FROM_LOW),
    arranging(Modifiers::LOW_FROM_HIGH.union(Modifiers::HIGH_FROM_LOW)),
];

const BYTE_CONVERSIONS: [Op; 4] =
    [Op::v_cvt_f32_ubyte0, Op::v_cvt_f32_ubyte1, Op::v_cvt_f32_ubyte2, Op::v_cvt_f32_ubyte3];

/// Each narrow store, and the one that takes its data from the high half.
const HIGH_STORES: [(Op, Op); 10] = [
    (Op::global_store_byte, Op::global_store_byte_d16_hi),
    (Op::global_store_short, Op::global_store_short_d16_hi),
    (Op::flat_store_byte, Op::flat_store_byte_d16_hi),
    (Op::flat_store_short, Op::flat_store_short_d16_hi),
    (Op::scratch_store_byte, Op::scratch_store_byte_d16_hi),
    (Op::scratch_store_short, Op::scratch_store_short_d16_hi),
    (Op::buffer_store_byte, Op::buffer_store_byte_d16_hi),
    (Op::buffer_store_short, Op::buffer_store_short_d16_hi),
    (Op::ds_write_b8, Op::ds_write_b8_d16_hi),
    (Op::ds_write_b16, Op::ds_write_b16_d16_hi),
];

#[inline]
pub fn fold(graph: &mut Graph) {
    let has_shape = |graph: &Graph, slot: usize, is_wanted: fn(Shape) -> bool| {
        let source = graph.root_inst().srcs[slot];
        source.is_virtual() && source.dwords == 1 && is_wanted(graph.value(source).shape)
    };
    if (0..3).any(|slot| has_shape(graph, slot, |shape| shape == Shape::Widening)) {
        mix(graph);
    }
    for slot in 0..3 {
        if has_shape(graph, slot, Shape::moves_bytes) && select(graph, slot) {
            signs::fold(graph);
        }
    }
}

#[inline(never)]
fn select(graph: &mut Graph, slot: usize) -> bool {
    let root = *graph.root_inst();
    let (info, source) = (root.op.info(), root.srcs[slot]);
    let is_store = slot == 1 && HIGH_STORES.iter().any(|(store, _)| *store == root.op);
    let is_alu = graph.state(graph.root).contains(State::PURE)
        && !info.has(Traits::ACCUMULATES)
        && info.srcs[slot] != Type::Mask;
    if !is_alu && !is_store {
        return false;
    }
    let is_mixed_half = info.srcs[slot] == Type::Mixed && source.view.select != Select::Dword;
    let demanded = if is_mixed_half { 0xffff } else { known::demanded_of_source(&root, slot, graph.demanded) };
    let views = match info.srcs[slot] {
        _ if is_store => &SELECTIONS[..2],
        _ if is_mixed_half => &SELECTIONS[1..3],
        Type::PackedB16 | Type::PackedF16 => &ARRANGEMENTS[..],
        Type::B32 | Type::B16 if info.unit != Unit::Scalar => &SELECTIONS[..],
        Type::F16 if info.unit != Unit::Scalar => &SELECTIONS[..3],
        _ => &SELECTIONS[..1],
    };
    let unsigned = View { modifiers: source.view.modifiers - SIGNS, ..source.view };
    let mut bytes = Bytes::read(graph, Operand { view: unsigned, ..source }).only(demanded);
    let (mut register, mut steps) = (source, SmallVec::<[_; DEPTH]>::new());
    for _ in 0..DEPTH {
        let inst = graph.dominating_definition(register);
        let Some(next) = inst.and_then(|inst| bytes.substituted(graph, Register::new(register), inst)) else { break };
        let Some(only) = next.registers().next().filter(|_| next.registers().len() == 1) else { break };
        (bytes, register) = (next, only.operand());
        steps.push(bytes);
    }
    // The furthest register that can be read is best. If none can, it says why.
    let mut candidates = steps.iter().rev().map(|&bytes| {
        let refusal = if views.len() > 1 { Refusal::NoSelection } else { Refusal::NoMatch };
        reading(graph, &root, slot, as_view(graph, bytes, views).ok_or(refusal)?, bytes)
    });
    let furthest = candidates.next().unwrap_or(Err(Refusal::NoMatch));
    let best = furthest.or_else(|refusal| candidates.find_map(Result::ok).ok_or(refusal));
    // A literal that no longer fits takes a register, which must not cost more than the extraction did.
    let saved = i32::from(graph.value(source).share).max(cost::SCALAR_CONSTANT);
    let pays = |inst: &Inst| {
        let price = cost::moves(&graph.target, inst);
        price <= saved || price - cost::moves(&graph.target, &root) <= saved
    };
    match best.and_then(|inst| Some(inst).filter(pays).ok_or(Refusal::NoGain)) {
        Ok(inst) => graph.rewrite("source_selection", inst),
        Err(refusal) => graph.refuse("source_selection", refusal),
    }
    graph.root_inst().srcs[slot] != source
}

/// `inst` with `source` in a slot, or with an opcode that does what the view of `source` asks.
fn reading(graph: &Graph, inst: &Inst, slot: usize, mut source: Operand, bytes: Bytes) -> Result<Inst, Refusal> {
    let mut inst = *inst;
    source.view.modifiers |= inst.srcs[slot].view.modifiers & SIGNS;
    if let Some(&(store, high)) = HIGH_STORES.iter().find(|(store, _)| *store == inst.op) {
        (inst.op, inst.srcs[slot]) =
            (if source.view == View::PLAIN { store } else { high }, Operand { view: View::PLAIN, ..source });
        return if source.is_vector() && graph.target.supports(inst.op) { Ok(inst) } else { Err(Refusal::NoMatch) };
    }
    if matches!(inst.op, Op::v_cvt_f32_u32 | Op::v_cvt_f32_i32 | Op::v_cvt_f32_ubyte0)
        && let Some(byte) = as_view(graph, bytes, &SELECTIONS[3..7])
    {
        (inst.op, source) =
            (BYTE_CONVERSIONS[known::extent(byte.view.select).0], Operand { view: View::PLAIN, ..byte });
    }
    inst.srcs[slot] = source;
    encoding::check(graph, &inst).map(|()| inst).or_else(|refusal| {
        let narrow =
            encoding::on_words(&inst).filter(|_| graph.demanded >> 16 == 0 && inst.defs[0].view == View::PLAIN);
        narrow.filter(|narrow| encoding::check(graph, narrow).is_ok()).ok_or(refusal)
    })
}

/// `inst` with a source that reads these bytes of one register, if that takes no copies.
pub fn reading_bytes(graph: &Graph, inst: &Inst, slot: usize, bytes: Bytes) -> Result<Inst, Refusal> {
    let is_integer = matches!(inst.op.info().srcs[slot], Type::B32 | Type::B16) && !inst.op.has(Traits::ACCUMULATES);
    let source = as_view(graph, bytes, &SELECTIONS[3..7]).filter(|_| is_integer).ok_or(Refusal::NoSelection)?;
    let viewing = reading(graph, inst, slot, source, bytes)?;
    let is_free = cost::moves(&graph.target, &viewing) <= cost::moves(&graph.target, inst) + cost::SCALAR_CONSTANT;
    if is_free { Ok(viewing) } else { Err(Refusal::NoGain) }
}

/// Lets single-precision arithmetic read halves without converting them first.
#[inline(never)]
fn mix(graph: &mut Graph) {
    let root = *graph.root_inst();
    let ([a, b, c, tied], one) = (root.srcs, Operand::constant(1f32.to_bits()));
    let (op, sources) = match root.op {
        Op::v_fma_mix_f32 | Op::v_fma_mixlo_f16 | Op::v_fma_mixhi_f16 => (root.op, [a, b, c]),
        Op::v_fma_f32 => (Op::v_fma_mix_f32, [a, b, c]),
        Op::v_mad_f32 => (Op::v_mad_mix_f32, [a, b, c]),
        // The addend that changes no product is -0.
        Op::v_mul_f32 => (Op::v_fma_mix_f32, [a, b, Operand::constant((-0f32).to_bits())]),
        Op::v_add_f32 => (Op::v_fma_mix_f32, [a, one, b]),
        Op::v_sub_f32 => (Op::v_fma_mix_f32, [a, one, signs::negated(b, Type::F32)]),
        _ => return,
    };
    let has_selection = op != root.op && sources.iter().any(|source| source.view.select != Select::Dword);
    if has_selection || root.encoding != Encoding::Native || !graph.state(graph.root).contains(State::PURE) {
        return;
    }
    let half = |source: Operand| {
        let widening = graph.dominating_definition(source).filter(|_| source.view.select == Select::Dword)?;
        let half = Some(widening.srcs[0]).filter(|_| widening.op == Op::v_cvt_f32_f16 && has_plain_result(widening))?;
        let select = match half.view.select {
            Select::Dword => Select::Word0,
            word @ (Select::Word0 | Select::Word1) => word,
            _ => return None,
        };
        Some(Operand {
            view: View { select, modifiers: signs::composed(source.view.modifiers, half.view.modifiers) },
            ..half
        })
    };
    let [a, b, c] = sources.map(|source| half(source).unwrap_or(source));
    let inst = Inst { op, srcs: [a, b, c, tied], ..root };
    let pays = || cost::moves(&graph.target, &inst) - cost::moves(&graph.target, &root) < cost::VECTOR / 2;
    match encoding::check(graph, &inst) {
        Ok(()) if [a, b, c] == sources => {}
        Ok(()) if pays() => graph.rewrite("mixed_precision", inst),
        checked => graph.refuse("mixed_precision", checked.err().unwrap_or(Refusal::NoGain)),
    }
}
