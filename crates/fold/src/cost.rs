//! The one cost model. A full-rate vector instruction costs `VECTOR`.
//!
//! An instruction that only extracts a byte or a word, or moves lanes, costs nothing itself, because most users can
//! do that for free. Those that cannot share its price, which is how a three-operand merge loses to SDWA when it should.

use wavefold_isa::{Encoding, Feature, Inst, Op, Operand, Options, Target, Type, Unit};

use crate::encoding;
use crate::graph::Graph;
use crate::known::Shape;

pub const VECTOR: i32 = 16;
/// The scalar unit works beside the vector unit, but takes an issue slot and space.
pub const SCALAR: i32 = 9;
/// Constants in registers are often shared.
pub const SCALAR_CONSTANT: i32 = 3;
const VECTOR_CONSTANT: i32 = 11;
const MEMORY: i32 = 4 * VECTOR;

/// Of an instruction in a computation that ends in `result`.
pub fn of(graph: &Graph, index: u32, result: Operand) -> i32 {
    let inst = graph.inst(index);
    let def = inst.defs[0];
    let is_shared_out = def.is_virtual() && graph.value(def).share != 0;
    if is_shared_out && def.value != result.value {
        return 0;
    }
    let mut price = issue(&graph.target, inst) + moves(&graph.target, inst);
    for (slot, &source) in inst.srcs.iter().enumerate().filter(|(_, source)| source.is_virtual()) {
        let value = graph.value(source);
        if value.share != 0 && (is_shared_out || !absorbs(&graph.target, inst, slot, value.shape)) {
            price += i32::from(value.share);
        }
    }
    price
}

/// As `is_absorbed`, and without a copy of another source.
#[inline]
pub fn absorbs(target: &Target, inst: &Inst, slot: usize, shape: Shape) -> bool {
    let needs_vectors = target.has(Feature::Sdwa) && !target.has(Feature::SdwaScalarOperands);
    is_absorbed(target, inst.op, slot, shape)
        && (!needs_vectors || inst.srcs[..2].iter().all(|source| source.is_vector() || source.is_none()))
}

/// Whether an opcode can do for itself what gives a source of this shape.
#[inline]
pub fn is_absorbed(target: &Target, op: Op, slot: usize, shape: Shape) -> bool {
    let op = encoding::hardware_op(target, op);
    let has = |encoding| target.supports_encoding(op, encoding);
    let ty = op.info().srcs[slot];
    let has_selection = slot < 2 && has(Encoding::Sdwa);
    match shape {
        Shape::Byte => has_selection,
        Shape::LowWord => has_selection || ty.is_16_bit(),
        Shape::HighWord => has_selection || ty.is_16_bit() && target.form(op).has(Options::OP_SEL),
        Shape::LaneMove => slot < 2 && (has(Encoding::Dpp16) || has(Encoding::LongDpp16)),
        Shape::Shuffle | Shape::Field | Shape::Widening | Shape::Other => false,
    }
}

/// Of making the root's result a copy of `result`.
pub fn of_becoming(graph: &Graph, result: Operand) -> i32 {
    match graph.root_inst().defs[0] {
        def if def.kind != result.kind => copy(def),
        _ if graph.drafted(result).is_some() => 0,
        _ => graph.value(result).share.into(),
    }
}

fn copy(def: Operand) -> i32 {
    if def.is_vector() { VECTOR_CONSTANT } else { SCALAR_CONSTANT }
}

fn issue(target: &Target, inst: &Inst) -> i32 {
    match (inst.op, inst.op.unit()) {
        (Op::v_fma_f32, _) if !target.has(Feature::FastFma) => 4 * VECTOR,
        (Op::v_mul_lo_u32 | Op::v_mul_hi_u32 | Op::v_mul_hi_i32, _) | (_, Unit::Transcendental) => 3 * VECTOR,
        (_, Unit::Scalar) => SCALAR,
        (_, Unit::Vector) if inst.op.info().defs[0] == Type::F64 => 2 * VECTOR,
        (_, Unit::Vector) => VECTOR,
        (_, Unit::Pseudo) => copy(inst.defs[0]),
        _ => MEMORY,
    }
}

/// Of the copies that make an instruction's operands legal.
#[inline]
pub fn moves(target: &Target, inst: &Inst) -> i32 {
    if !encoding::needs_plan(target, inst) {
        return 0;
    }
    let mut inst = *inst;
    let plan = encoding::plan(target, &mut inst);
    let to_vector = encoding::slots(plan.to_vector);
    let to_vector = to_vector.map(|slot| if inst.srcs[slot].is_constant() { VECTOR_CONSTANT } else { VECTOR });
    to_vector.sum::<i32>() + plan.to_scalar.count_ones() as i32 * SCALAR_CONSTANT
}
