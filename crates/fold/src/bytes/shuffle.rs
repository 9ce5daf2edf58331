//! Builds a value from bytes of others, with as few instructions and literals as it can.

use wavefold_isa::{Inst, Op, Operand, View};

use super::provenance::{Byte, Bytes, Register, ZERO, as_view, moved_by};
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
    let even_sign =
        bytes.0.iter().find_map(|byte| if let Byte::Sign(register, 0 | 2) = *byte { Some(register) } else { None });
    if let Some(register) = even_sign
        .filter(|&register| bytes.registers().count() > 1 || without_selector(graph, bytes, register, None).is_none())
    {
        let raised = Register::new(graph.build(Op::v_lshlrev_b32, &[Operand::constant(8), register.operand()])?);
        let moved = |byte| match byte {
            Byte::Sign(from, index @ (0 | 2)) if from == register => Byte::Sign(raised, index + 1),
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
        Register::new(shuffled(graph, Bytes(bytes.0.map(|byte| if is_paired(&byte) { byte } else { Byte::Any })))?);
    let mut rest = bytes;
    for (index, byte) in rest.0.iter_mut().enumerate().filter(|(_, byte)| is_paired(byte)) {
        *byte = Byte::Of(pair, index as u8);
    }
    shuffled(graph, rest)
}

/// A shift, mask, extraction or join with inline constants, or with a literal that a short encoding takes.
fn without_selector(graph: &Graph, bytes: Bytes, first: Register, second: Option<Register>) -> Option<Inst> {
    let bits = |bytes: i32| Operand::constant(8 * bytes.rem_euclid(4) as u32);
    let new = |op, sources: &[Operand]| Inst::new(op, &[], sources);
    let distance = |register: Register| {
        let moved = |(place, byte): (usize, Byte)| match byte {
            Byte::Of(from, index) if from == register => Some(i32::from(index) - place as i32),
            _ => None,
        };
        bytes.0.into_iter().enumerate().find_map(moved)
    };
    let (a, down) = (first.operand(), distance(first)?);
    let provides = |inst: &Inst| {
        graph.target.supports(inst.op) && moved_by(graph, inst).is_some_and(|moved| moved.provides(bytes))
    };
    if let Some(second) = second {
        let (b, up) = (second.operand(), -distance(second)?);
        let joins = [
            new(Op::v_or_b32, &[a, b]),
            new(Op::v_alignbit_b32, &[b, a, bits(down)]),
            new(Op::v_lshl_or_b32, &[b, bits(up), a]),
        ];
        return joins.into_iter().find(provides);
    }
    let kept = u32::from_le_bytes(bytes.0.map(|byte| if matches!(byte, ZERO | Byte::Any) { 0 } else { 0xff }));
    let width = bits(bytes.0.iter().rposition(|byte| matches!(byte, Byte::Of(..)))? as i32 + 1);
    let moves = [
        new(Op::v_lshrrev_b32, &[bits(down), a]),
        new(Op::v_lshlrev_b32, &[bits(-down), a]),
        new(Op::v_ashrrev_i32, &[bits(down), a]),
        new(Op::v_and_b32, &[Operand::constant(kept), a]),
        new(Op::v_bfe_u32, &[a, bits(down), width]),
        new(Op::v_bfe_i32, &[a, bits(down), width]),
        new(Op::v_alignbit_b32, &[a, a, bits(down)]),
    ];
    moves.into_iter().find(provides)
}

fn permutation(bytes: Bytes, low: Register, high: Register) -> Option<Inst> {
    let start = |register: Register| if register == low { 0 } else { 4 };
    let selector = |byte: Byte| match byte {
        Byte::Of(register, index) => Some(start(register) + index),
        Byte::Sign(register, index @ (1 | 3)) => Some(8 + (start(register) + index) / 2),
        ZERO | Byte::Any => Some(12),
        Byte::Const(0xff) => Some(13),
        _ => None,
    };
    let selectors = bytes.0.into_iter().rev().try_fold(0, |all, byte| Some(all << 8 | u32::from(selector(byte)?)))?;
    Some(Inst::new(Op::v_perm_b32, &[], &[high.operand(), low.operand(), Operand::constant(selectors)]))
}
