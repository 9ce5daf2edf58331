//! Folds `clamp` and `omod` into the float instruction whose result they change.

use wavefold_isa::{Feature, Flags, Inst, Op, Operand, Type, View};
use wavefold_semantics::Format;

use crate::bytes::Bytes;
use crate::draft::Drafted;
use crate::graph::{Graph, State, has_plain_result};
use crate::log::Refusal;

const EXTREMES: [(Op, Op); 8] = [
    (Op::v_min_f32, Op::v_max_f32),
    (Op::v_min_f16, Op::v_max_f16),
    (Op::v_min_f64, Op::v_max_f64),
    (Op::v_pk_min_f16, Op::v_pk_max_f16),
    (Op::v_min_num_f32, Op::v_max_num_f32),
    (Op::v_min_num_f16, Op::v_max_num_f16),
    (Op::v_min_num_f64, Op::v_max_num_f64),
    (Op::v_pk_min_num_f16, Op::v_pk_max_num_f16),
];

/// The factors that the `omod` field names, from 1 on.
const SCALES: [f64; 3] = [2.0, 4.0, 0.5];

#[inline]
pub fn fold(graph: &mut Graph) -> bool {
    let root = graph.root_inst();
    let is_candidate = root.op.info().defs[0].is_float() && root.srcs.iter().any(|source| source.is_constant());
    is_candidate
        && graph.state(graph.root).contains(State::SIMPLE)
        && (graph.attempt("clamp", clamp) || graph.attempt("omod", scale))
}

/// Whether an operand is this number, in all its elements.
fn is(graph: &Graph, operand: Operand, ty: Type, number: f64) -> bool {
    match ty {
        Type::PackedF16 => {
            Bytes::read(graph, operand).as_constant() == Some(Format::F16.encode(number) as u32 * 0x1_0001)
        }
        Type::F16 | Type::F32 | Type::F64 if operand.view == View::PLAIN => {
            operand.constant_bits(ty) == Some(Format::of_width(8 * ty.bytes()).encode(number))
        }
        _ => false,
    }
}

/// Of an instruction that has this number as one of two sources, the other one.
fn beside(graph: &Graph, inst: &Inst, number: f64) -> Option<Operand> {
    let slot = (0..2).find(|&slot| is(graph, inst.srcs[slot], inst.op.info().srcs[slot], number))?;
    Some(inst.srcs[1 - slot])
}

/// The instruction that gives `value`, if its result can be modified in the root's stead.
fn producer(graph: &Graph, value: Operand) -> Result<Inst, Refusal> {
    let ty = graph.root_inst().op.info().defs[0];
    // Hardware ignores the modifiers of some conversions that pack.
    let honours = |inst: &&Inst| inst.op.info().defs[0] == ty && inst.op.info().srcs[0].is_packed() == ty.is_packed();
    let inst = graph.definition(value).filter(|_| value.view == View::PLAIN && value.is_vector()).filter(honours);
    let inst = *inst.ok_or(Refusal::NoMatch)?;
    if ty.is_16_bit() && graph.demanded >> 16 != 0 && !graph.target.zeroes_high_half(inst.op) {
        return Err(Refusal::HighHalfNeeded);
    }
    if graph.is_used_once(value) { Ok(inst) } else { Err(Refusal::OtherUsers) }
}

/// `clamp` takes NaN to 0, as `min(max(x, 0), 1)` does for the quiet NaN that arithmetic gives. The other order takes
/// it to 1.
fn clamp(graph: &mut Graph) -> Drafted {
    let root = graph.root_inst();
    let inner = |bound: f64, op: Op| {
        let source = beside(graph, root, bound).filter(|source| source.view == View::PLAIN)?;
        graph.definition(source).filter(|inst| inst.op == op && has_plain_result(inst))
    };
    let value = match EXTREMES.iter().find(|(min, max)| [min, max].contains(&&root.op)) {
        Some(&(min, max)) if root.op == min => inner(1.0, max).and_then(|max| beside(graph, max, 0.0)),
        Some(&(min, _)) => {
            let min = inner(0.0, min).ok_or(Refusal::NoMatch)?;
            let value = beside(graph, min, 1.0).ok_or(Refusal::NoMatch)?;
            Some(Some(value).filter(|_| min.flags.contains(Flags::NO_NANS)).ok_or(Refusal::MayBeNan)?)
        }
        None if matches!(root.op, Op::v_med3_f32 | Op::v_med3_f16 | Op::v_med3_num_f32 | Op::v_med3_num_f16) => {
            let is_bound = |slot: usize, bound| is(graph, root.srcs[slot], root.op.info().srcs[slot], bound);
            (is_bound(1, 0.0) && is_bound(2, 1.0)).then_some(root.srcs[0])
        }
        None => None,
    };
    let inst = producer(graph, value.filter(|_| has_plain_result(root)).ok_or(Refusal::NoMatch)?)?;
    graph.draft(inst.with_flags(Flags::CLAMP))
}

/// `omod` does nothing in IEEE mode, which is always on where it exists. Elsewhere it turns denormals and -0 into +0.
fn scale(graph: &mut Graph) -> Drafted {
    let root = *graph.root_inst();
    let scaled = |(field, factor): (u8, f64)| Some((field, beside(graph, &root, factor)?));
    let is_product = matches!(root.op, Op::v_mul_f32 | Op::v_mul_f16 | Op::v_mul_f64) && root.output_scale == 0;
    let (output_scale, value) = (1..).zip(SCALES).filter(|_| is_product).find_map(scaled).ok_or(Refusal::NoMatch)?;
    let (inst, mode) = (producer(graph, value)?, graph.function.float_mode);
    let keeps_denormals =
        if root.op == Op::v_mul_f32 { mode.keeps_f32_denormals } else { mode.keeps_f16_f64_denormals };
    match () {
        _ if !has_plain_result(&inst) => Err(Refusal::NoMatch),
        _ if keeps_denormals => Err(Refusal::KeepsDenormals),
        _ if graph.target.has(Feature::IeeeMode) => Err(Refusal::IeeeMode),
        _ if !root.flags.contains(Flags::NO_SIGNED_ZEROS) => Err(Refusal::SignOfZero),
        _ => graph.draft(Inst { output_scale, ..inst }.with_flags(root.flags & Flags::CLAMP)),
    }
}

/// Drafts the instruction behind `result` again, with the `clamp` and `omod` of `model`.
pub fn modified_like(graph: &mut Graph, result: Operand, model: &Inst) -> Drafted {
    let inst = *graph.inst(graph.drafted(result).ok_or(Refusal::NoMatch)?);
    if inst.op.info().defs[0] != model.op.info().defs[0] || !has_plain_result(&inst) {
        return Err(Refusal::NoMatch);
    }
    graph.draft(Inst { output_scale: model.output_scale, ..inst }.with_flags(model.flags & Flags::CLAMP))
}
