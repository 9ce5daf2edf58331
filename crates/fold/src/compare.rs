//! Folds logic on lane masks into the comparisons that give them: `not` inverts one, and two float comparisons of the
//! same operands, or tests of them for NaN, become one.

use wavefold_isa::{Flags, Inst, Modifiers, Op, Operand, Type, View};
use wavefold_semantics::Format;

use crate::draft::Drafted;
use crate::graph::{Graph, State, is_plain};
use crate::log::Refusal;
use crate::logic::{self, Gate};

macro_rules! predicates {
    ($($op:ident)*) => { [$(Op::$op),*] };
}

/// The float comparisons, numbered by the outcomes for which they hold: 1 for less, 2 for equal, 4 for greater and 8 for
/// unordered.
const PREDICATES: [[Op; 16]; 3] = [
    predicates!(v_cmp_f_f16 v_cmp_lt_f16 v_cmp_eq_f16 v_cmp_le_f16 v_cmp_gt_f16 v_cmp_lg_f16 v_cmp_ge_f16 v_cmp_o_f16
        v_cmp_u_f16 v_cmp_nge_f16 v_cmp_nlg_f16 v_cmp_ngt_f16 v_cmp_nle_f16 v_cmp_neq_f16 v_cmp_nlt_f16 v_cmp_tru_f16),
    predicates!(v_cmp_f_f32 v_cmp_lt_f32 v_cmp_eq_f32 v_cmp_le_f32 v_cmp_gt_f32 v_cmp_lg_f32 v_cmp_ge_f32 v_cmp_o_f32
        v_cmp_u_f32 v_cmp_nge_f32 v_cmp_nlg_f32 v_cmp_ngt_f32 v_cmp_nle_f32 v_cmp_neq_f32 v_cmp_nlt_f32 v_cmp_tru_f32),
    predicates!(v_cmp_f_f64 v_cmp_lt_f64 v_cmp_eq_f64 v_cmp_le_f64 v_cmp_gt_f64 v_cmp_lg_f64 v_cmp_ge_f64 v_cmp_o_f64
        v_cmp_u_f64 v_cmp_nge_f64 v_cmp_nlg_f64 v_cmp_ngt_f64 v_cmp_nle_f64 v_cmp_neq_f64 v_cmp_nlt_f64 v_cmp_tru_f64),
];

// The cases for two operands, as bits: less, equal and greater, and then which of them are NaN.
const ORDERED: u8 = 0b111;
const FIRST_IS_NAN: u8 = 0b101_000;
const SECOND_IS_NAN: u8 = 0b110_000;

#[inline]
pub fn fold(graph: &mut Graph) -> bool {
    let root = graph.root_inst();
    let is_compare =
        |source: &Operand| graph.definition(*source).is_some_and(|inst| inst.op.info().defs[0] == Type::Mask);
    if !root.defs[0].is_scalar()
        || !root.srcs[..2].iter().any(is_compare)
        || !graph.state(graph.root).contains(State::SIMPLE)
    {
        return false;
    }
    graph.attempt("invert_comparison", inverted) || graph.attempt("merge_comparisons", merged)
}

/// A sum that is below one of its addends has carried, which the addition can say itself.
#[inline]
pub fn fold_carry(graph: &mut Graph) -> bool {
    let root = graph.root_inst();
    let (sum, addend) = match (root.op, root.srcs) {
        (Op::v_cmp_lt_u32, [sum, addend, ..]) | (Op::v_cmp_gt_u32, [addend, sum, ..]) => (sum, addend),
        _ => return false,
    };
    let has_addend = |add: &&Inst| add.op == Op::v_add_u32 && is_plain(add) && add.srcs[..2].contains(&addend);
    if graph.definition(sum).filter(has_addend).is_none()
        || !is_plain(root)
        || !graph.state(graph.root).contains(State::SIMPLE)
    {
        return false;
    }
    let carry = graph.with_carry(graph.value(sum).definition);
    graph.attempt_gaining(i32::MIN, "carry_out", |_| Ok(carry))
}

fn inverted(graph: &mut Graph) -> Drafted {
    let root = graph.root_inst();
    let is_ones = |source: Operand| source.constant_bits(Type::B64) == Some(u64::MAX);
    let mask = match (logic::gate_of(root.op), root.srcs) {
        (Some(Gate::Not), [mask, ..]) => mask,
        (Some(Gate::Xor), [mask, ones, ..] | [ones, mask, ..]) if is_ones(ones) => mask,
        _ => return Err(Refusal::NoMatch),
    };
    let compare = *graph.definition(mask).filter(|_| is_plain(root)).ok_or(Refusal::NoMatch)?;
    graph.draft(Inst { op: compare.op.inverse().ok_or(Refusal::NoMatch)?, ..compare })
}

/// A float comparison: the outcomes for which it holds, and its operands.
#[derive(Clone, Copy)]
struct Comparison {
    outcomes: u8,
    operands: [Operand; 2],
    ty: Type,
}

impl Comparison {
    fn new(inst: &Inst, predicates: &[Op; 16]) -> Option<Self> {
        let outcomes =
            predicates.iter().position(|&op| op == inst.op).filter(|_| !inst.flags.contains(Flags::CLAMP))?;
        Some(Self { outcomes: outcomes as u8, operands: [inst.srcs[0], inst.srcs[1]], ty: inst.op.info().srcs[0] })
    }

    /// The cases of `operand` that are NaN, if it is one of `pair`, whatever its sign, or a constant that is not NaN.
    fn nan_cases(&self, operand: Operand, pair: [Operand; 2]) -> Option<u8> {
        let unsigned = |operand: Operand| {
            let modifiers = operand.view.modifiers - Modifiers::NEG - Modifiers::ABS;
            Operand { view: View { modifiers, ..operand.view }, ..operand }
        };
        match operand.constant_bits(self.ty) {
            Some(bits) => (operand.view == View::PLAIN && !Format::of_width(8 * self.ty.bytes()).decode(bits).is_nan())
                .then_some(0),
            None => (0..2)
                .find(|&place| unsigned(pair[place]) == unsigned(operand))
                .map(|place| [FIRST_IS_NAN, SECOND_IS_NAN][place]),
        }
    }

    /// The cases of `pair` in which it holds, if those tell.
    fn cases(&self, pair: [Operand; 2]) -> Option<u8> {
        let [first, second] = self.operands;
        let nan = self.nan_cases(first, pair)? | self.nan_cases(second, pair)?;
        let everywhere = |outcome: u8| if self.outcomes & outcome != 0 { !0 } else { 0 };
        let ordered = match self.outcomes & ORDERED {
            0 | ORDERED => everywhere(1),
            _ if first == second => everywhere(2),
            outcomes if self.operands == pair => outcomes,
            outcomes if [second, first] == pair => outcomes.reverse_bits() >> 5,
            _ => return None,
        };
        Some(ordered & !nan | everywhere(8) & nan)
    }

    fn is_nan_test(&self) -> bool {
        matches!(self.outcomes & ORDERED, 0 | ORDERED) || self.operands[0] == self.operands[1]
    }

    fn variable(&self) -> Operand {
        self.operands[usize::from(self.operands[0].is_constant())]
    }
}

fn merged(graph: &mut Graph) -> Drafted {
    let root = graph.root_inst();
    let gate = logic::gate_of(root.op).filter(|gate| gate.arity() == 2).ok_or(Refusal::NoMatch)?;
    let both = |predicates: &'static [Op; 16]| {
        let comparison = |slot: usize| Comparison::new(graph.definition(root.srcs[slot])?, predicates);
        Some((predicates, comparison(0)?, comparison(1)?))
    };
    let (predicates, left, right) = PREDICATES.iter().find_map(both).ok_or(Refusal::NoMatch)?;
    let pairs = [left.operands, right.operands, [left.variable(), right.variable()]];
    let as_one = |pair: [Operand; 2]| {
        let cases = gate.apply([left.cases(pair)?, right.cases(pair)?, 0]);
        let unordered = left.nan_cases(pair[0], pair)? | left.nan_cases(pair[1], pair)?;
        // The second operand's cases cannot occur if it is a constant, or the same as the first.
        let possible = if unordered.count_ones() == 2 { unordered & 0b011_000 } else { unordered };
        let outcomes = cases & ORDERED | u8::from(cases & possible != 0) << 3;
        (cases & possible == 0 || cases & possible == possible).then_some((predicates[usize::from(outcomes)], pair))
    };
    let is_near_miss = left.is_nan_test() || right.is_nan_test();
    let (op, pair) =
        pairs.into_iter().find_map(as_one).ok_or(if is_near_miss { Refusal::OtherViews } else { Refusal::NoMatch })?;
    graph.build(op, &pair)
}
