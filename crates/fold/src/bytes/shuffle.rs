//! Builds a value from bytes of others, with as few instructions and literals as it can.

use wavefold_isa::{Inst, Op, Operand, View};

use super::provenance::{Byte, Bytes, ONES, Register, ZERO, as_view, moved_by};
use crate::draft::Drafted;
use crate::graph::Graph;
use crate::log::Refusal;

pub fn shuffled(graph: &mut Graph, bytes: Bytes) -> Drafted {
    if let Some(bits) = bytes.as_constant() {
        return Ok(Operand::constant(bits));
    }
    if let Some(same) = as_view(graph, bytes, &[View::PLAIN]) {
        return Ok(same);
    }
    // A permutation can spread the sign of odd bytes only, so even ones are moved up first.
    let even_sign = |byte: Byte| byte.sign_origin().filter(|(_, index)| index % 2 == 0);
    if let Some(register) = bytes
        .0
        .into_iter()
        .find_map(even_sign)
        .map(|(register, _)| register)
        .filter(|&register| bytes.registers().len() > 1 || without_selector(graph, bytes, register, None).is_none())
    {
        let raised = Register::new(graph.build(Op::v_lshlrev_b32, &[Operand::constant(8), register.operand()])?);
        let moved = |byte| match even_sign(byte) {
            Some((from, index)) if from == register => Byte::of(raised, index + 1).sign(),
            _ => byte,
        };
        return shuffled(graph, Bytes(bytes.0.map(moved)));
    }
    let mut registers = bytes.registers();
    let first = registers.next().ok_or(Refusal::NoMatch)?;
    let (second, third) = (registers.next(), registers.next());
    if third.is_none() {
        let inst = without_selector(graph, bytes, first, second)
            .or_else(|| permutation(bytes, first, second.unwrap_or(first)));
        return graph.draft(inst.ok_or(Refusal::NoMatch)?);
    }
    // Two of the registers are joined first.
    let is_paired = |byte: &Byte| byte.register().is_some_and(|register| register == first || Some(register) == second);
    let pair =
        Register::new(shuffled(graph, Bytes(bytes.0.map(|byte| if is_paired(&byte) { byte } else { Byte::ANY })))?);
    let mut rest = bytes;
    for (index, byte) in rest.0.iter_mut().enumerate().filter(|(_, byte)| is_paired(byte)) {
        *byte = Byte::of(pair, index as u8);
    }
    shuffled(graph, rest)
}

/// A shift, mask, extraction or join with inline constants, or with a literal that a short encoding takes.
fn without_selector(graph: &Graph, bytes: Bytes, first: Register, second: Option<Register>) -> Option<Inst> {
    let bits = |bytes: i32| Operand::constant(8 * bytes.rem_euclid(4) as u32);
    let distance = |register: Register| {
        let moved = |(place, byte): (usize, Byte)| match byte.origin() {
            Some((from, index)) if from == register => Some(i32::from(index) - place as i32),
            _ => None,
        };
        bytes.0.into_iter().enumerate().find_map(moved)
    };
    let (a, down) = (first.operand(), distance(first)?);
    let providing = |op, sources: &[Operand]| {
        let inst = Inst::new(op, &[], sources);
        (graph.target.supports(op) && moved_by(graph, &inst)?.provides(bytes)).then_some(inst)
    };
    if let Some(second) = second {
        let (b, up) = (second.operand(), -distance(second)?);
        return providing(Op::v_or_b32, &[a, b])
            .or_else(|| providing(Op::v_alignbit_b32, &[b, a, bits(down)]))
            .or_else(|| providing(Op::v_lshl_or_b32, &[b, bits(up), a]));
    }
    let kept = u32::from_le_bytes(bytes.0.map(|byte| if matches!(byte, ZERO | Byte::ANY) { 0 } else { 0xff }));
    let width = bits(bytes.0.iter().rposition(|byte| byte.origin().is_some())? as i32 + 1);
    providing(Op::v_lshrrev_b32, &[bits(down), a])
        .or_else(|| providing(Op::v_lshlrev_b32, &[bits(-down), a]))
        .or_else(|| providing(Op::v_ashrrev_i32, &[bits(down), a]))
        .or_else(|| providing(Op::v_and_b32, &[Operand::constant(kept), a]))
        .or_else(|| providing(Op::v_bfe_u32, &[a, bits(down), width]))
        .or_else(|| providing(Op::v_bfe_i32, &[a, bits(down), width]))
        .or_else(|| providing(Op::v_alignbit_b32, &[a, a, bits(down)]))
}

fn permutation(bytes: Bytes, low: Register, high: Register) -> Option<Inst> {
    let start = |register: Register| if register == low { 0 } else { 4 };
    let selector = |byte: Byte| match (byte, byte.origin(), byte.sign_origin()) {
        (_, Some((register, index)), _) => Some(start(register) + index),
        (.., Some((register, index @ (1 | 3)))) => Some(8 + (start(register) + index) / 2),
        (ZERO | Byte::ANY, ..) => Some(12),
        (ONES, ..) => Some(13),
        _ => None,
    };
    let selectors = bytes.0.into_iter().rev().try_fold(0, |all, byte| Some(all << 8 | u32::from(selector(byte)?)))?;
    Some(Inst::new(Op::v_perm_b32, &[], &[high.operand(), low.operand(), Operand::constant(selectors)]))
}
