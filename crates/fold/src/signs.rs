//! Folds changes to a float's sign bit into the `neg` and `abs` of the operand that reads it.
//!
//! A mask counts only if it is exactly the sign of the part that the operand selects.

use wavefold_isa::{Inst, Kind, Modifiers, Op, Operand, Select, Type, View};

use crate::encoding;
use crate::graph::{Graph, NO_INST, is_plain, split_constant};
use crate::known::{self, low_bits};
use crate::log::Refusal;

/// The modifiers that negate all of a source of this type.
pub fn negation(ty: Type) -> Modifiers {
    if ty.is_packed() { Modifiers::NEG | Modifiers::NEG_HIGH } else { Modifiers::NEG }
}

pub fn negated(mut operand: Operand, ty: Type) -> Operand {
    match (operand.kind, ty) {
        (Kind::Const, Type::F32 | Type::Mixed) | (Kind::ConstHigh, Type::F64) if operand.view == View::PLAIN => {
            operand.value ^= 1 << 31;
        }
        (Kind::Const, Type::F16) if operand.view == View::PLAIN => operand.value ^= 1 << 15,
        _ => operand.view.modifiers ^= negation(ty),
    }
    operand
}

/// The `neg` and `abs` of a source that has `outer` and reads the result of applying `inner`.
pub fn composed(outer: Modifiers, inner: Modifiers) -> Modifiers {
    if outer.contains(Modifiers::ABS) { outer } else { outer ^ (inner & (Modifiers::NEG | Modifiers::ABS)) }
}

/// Whether it changed the root.
#[inline]
pub fn fold(graph: &mut Graph) -> bool {
    let may_change_sign = |source: &Operand| source.is_virtual() && graph.value(*source).may_change_sign;
    graph.root_inst().srcs[..3].iter().any(may_change_sign) && fold_sources(graph)
}

#[inline(never)]
fn fold_sources(graph: &mut Graph) -> bool {
    let mut has_changed = false;
    for slot in 0..3 {
        // Two steps are enough for `neg` of `abs`.
        for _ in 0..2 {
            let root = graph.root_inst();
            let source = root.srcs[slot];
            if !source.is_virtual()
                || !graph.value(source).may_change_sign
                || !encoding::takes_signs(&graph.target, root.op, slot)
            {
                break;
            }
            let mut inst = *root;
            let folded = through_mask(graph, source, inst.op.info().srcs[slot]).and_then(|source| {
                inst.srcs[slot] = source;
                encoding::check(graph, &inst)
            });
            match folded {
                Ok(()) => graph.rewrite("sign_modifier", inst),
                Err(refusal) => {
                    graph.refuse("sign_modifier", refusal);
                    break;
                }
            }
            has_changed = true;
        }
    }
    has_changed
}

/// The register that a logic instruction masks, the bits that it changes, and what it would do to a sign among them.
fn masking(graph: &Graph, result: Operand) -> Option<(Operand, u32, Modifiers)> {
    let inst = graph.dominating_definition(result).filter(|inst| is_plain(inst))?;
    let (source, mask) = split_constant(inst)?;
    match inst.op {
        Op::v_xor_b32 | Op::s_xor_b32 => Some((source, mask, Modifiers::NEG)),
        Op::v_and_b32 | Op::s_and_b32 => Some((source, !mask, Modifiers::ABS)),
        Op::v_or_b32 | Op::s_or_b32 => Some((source, mask, Modifiers::NEG | Modifiers::ABS)),
        _ => None,
    }
}

fn through_mask(graph: &Graph, operand: Operand, ty: Type) -> Result<Operand, Refusal> {
    if operand.dwords == 2 {
        return through_pair(graph, operand, ty).ok_or(Refusal::NoMatch);
    }
    let (source, changed, effect) = masking(graph, operand).ok_or(Refusal::NoMatch)?;
    let View { select, modifiers } = operand.view;
    let (first, bytes) = known::extent(select);
    let modifiers = match ty {
        Type::PackedF16 if effect == Modifiers::NEG && changed & !0x8000_8000 == 0 => {
            negated_elements(modifiers, [changed & 1 << 15 != 0, changed >> 31 != 0])
        }
        Type::B32 if !graph.is_used_once(operand) => return Err(Refusal::NoMatch),
        Type::F16 | Type::F32 | Type::B32 | Type::Mixed => {
            let width = if ty == Type::Mixed { 8 * bytes as u32 } else { 8 * ty.bytes() };
            let is_whole_float = 8 * bytes as u32 >= width;
            match changed >> (8 * first) & low_bits(width) {
                sign if is_whole_float && sign == 1 << (width - 1) => composed(modifiers, effect),
                _ if select == Select::Dword => return Err(Refusal::NoMatch),
                _ => return Err(Refusal::SignMoves),
            }
        }
        _ => return Err(Refusal::NoMatch),
    };
    Ok(Operand { view: View { select, modifiers }, ..source })
}

/// The modifiers of a packed source, once the register's low and high elements are to be negated as `flips` says.
fn negated_elements(mut modifiers: Modifiers, flips: [bool; 2]) -> Modifiers {
    let low = usize::from(modifiers.contains(Modifiers::LOW_FROM_HIGH));
    let high = usize::from(!modifiers.contains(Modifiers::HIGH_FROM_LOW));
    for (element, modifier) in [(low, Modifiers::NEG), (high, Modifiers::NEG_HIGH)] {
        if flips[element] {
            modifiers.toggle(modifier);
        }
    }
    modifiers
}

/// Through a tuple that rejoins the halves of one register pair, after a mask on either.
fn through_pair(graph: &Graph, operand: Operand, ty: Type) -> Option<Operand> {
    let index = graph.defining_index(operand)?;
    let tuple: &Inst = Some(graph.inst(index)).filter(|inst| inst.op == Op::p_tuple)?;
    let [(low, on_low), (high, on_high)] = <[Operand; 2]>::try_from(graph.function.list(tuple)).ok()?.map(|part| {
        let masked = masking(graph, part).filter(|&(_, changed, _)| changed == 1 << 31);
        masked.map_or((part, Modifiers::empty()), |(source, _, effect)| (source, effect))
    });
    let is_pair = low.is_virtual() && high == Operand { value: low.value + 1, ..low };
    let is_one_run =
        || graph.value(low).definition == graph.value(high).definition && graph.value(low).definition != NO_INST;
    if !is_pair || !is_one_run() || low.is_scalar() && operand.is_vector() && index < graph.block_start {
        return None;
    }
    let modifiers = match ty {
        Type::F64 if on_low.is_empty() => composed(operand.view.modifiers, on_high),
        Type::PackedF32 if !(on_low | on_high).contains(Modifiers::ABS) => {
            negated_elements(operand.view.modifiers, [!on_low.is_empty(), !on_high.is_empty()])
        }
        _ => return None,
    };
    Some(Operand { dwords: 2, view: View { modifiers, ..operand.view }, ..low })
}
