//! Matches a rule's pattern against the graph, and drafts its replacement.

use wavefold_isa::{Flags, Inst, Kind, Modifiers, Op, Operand, Select, Traits, Type, View};
use wavefold_semantics::{Number, Numbers};

use super::term::{Needs, Rule, Stage, Term, VARIABLES};
use crate::bytes::{Byte, Bytes, extending, selecting};
use crate::draft::{Drafted, bare};
use crate::graph::{Graph, is_plain, number};
use crate::log::Refusal;
use crate::{encoding, known, signs};

/// A packed opcode, and the one that stands for each of its halves in the pattern of a rule across bytes.
pub const PACKED_FORMS: [(Op, Op); 10] = [
    (Op::v_pk_add_u16, Op::v_add_u32),
    (Op::v_pk_sub_u16, Op::v_sub_u32),
    (Op::v_pk_mul_lo_u16, Op::v_mul_u32_u24),
    (Op::v_pk_lshlrev_b16, Op::v_lshlrev_b32),
    (Op::v_pk_lshrrev_b16, Op::v_lshrrev_b32),
    (Op::v_pk_ashrrev_i16, Op::v_ashrrev_i32),
    (Op::v_pk_min_u16, Op::v_min_u32),
    (Op::v_pk_max_u16, Op::v_max_u32),
    (Op::v_pk_min_i16, Op::v_min_i32),
    (Op::v_pk_max_i16, Op::v_max_i32),
];

const FAST_MATH: Flags = Flags::CONTRACT.union(Flags::NO_NANS).union(Flags::NO_SIGNED_ZEROS);

/// An instruction, or one half of a packed one.
#[derive(Clone, Copy)]
pub struct Node {
    pub op: Op,
    pub flags: Flags,
    pub is_scaled: bool,
    /// If so, each source that is not a constant selects its half.
    pub is_half: bool,
    pub sources: [Operand; 3],
}

impl Node {
    #[inline]
    pub fn new(inst: &Inst) -> Self {
        let [a, b, c, _] = inst.srcs;
        Self { op: inst.op, flags: inst.flags, is_scaled: inst.output_scale != 0, is_half: false, sources: [a, b, c] }
    }

    /// In the top lane a right shift needs no mask, and takes the lane out by itself. This parts the two jobs again.
    fn in_lanes_of(self, bytes: usize) -> Self {
        let top = 32 - 8 * bytes as u32;
        let amount = number(self.sources[0]).filter(|&amount| (top + 1..32).contains(&amount) && !self.is_half);
        let view = match (self.op, known::selection(4 - bytes, bytes)) {
            (Op::v_lshrrev_b32, Some(select)) => selecting(select),
            (Op::v_ashrrev_i32, Some(select)) => extending(select),
            _ => return self,
        };
        match amount.filter(|_| self.sources[1].view == View::PLAIN) {
            Some(amount) => Self {
                sources: [Operand::constant(amount - top), Operand { view, ..self.sources[1] }, Operand::NONE],
                ..self
            },
            None => self,
        }
    }

    pub fn half(graph: &Graph, inst: &Inst, is_high: bool) -> Option<Self> {
        let &(_, op) = PACKED_FORMS.iter().find(|(packed, _)| *packed == inst.op)?;
        let element = |source: Operand| {
            let has = |modifier| source.view.modifiers.contains(modifier);
            let is_high = if is_high { !has(Modifiers::HIGH_FROM_LOW) } else { has(Modifiers::LOW_FROM_HIGH) };
            let select = if is_high { Select::Word1 } else { Select::Word0 };
            match Bytes::read(graph, Operand { view: extending(select), ..source }).as_constant() {
                Some(bits) => Operand::constant(bits),
                None => Operand { view: selecting(select), ..source },
            }
        };
        let sources = [element(inst.srcs[0]), element(inst.srcs[1]), Operand::NONE];
        Some(Self { op, is_half: true, sources, ..Self::new(inst) })
    }
}

#[derive(Clone, Copy)]
pub struct Match {
    /// Each variable's operand, and the type of the slot that gives its view a meaning.
    pub bound: [(Operand, Type); VARIABLES],
    /// Those that all float instructions have.
    flags: Flags,
    /// A bit for each choice between two orders of sources, the first one highest.
    swaps: u8,
    choices: u32,
    /// The size of a lane, in a rule across lanes.
    lane_bytes: Option<usize>,
    /// A bit for each variable of which only the lowest byte has been matched so far.
    loosely_bound: u8,
}

impl Match {
    /// Finds the next way in which a pattern matches. `next` starts at zero.
    pub fn find(graph: &Graph, rule: &Rule, node: &Node, next: &mut Option<u8>) -> Option<Self> {
        loop {
            let bound = [(Operand::NONE, Type::None); VARIABLES];
            let lane_bytes = if let Stage::Lanes(bytes) = rule.stage { Some(bytes) } else { None };
            let mut found = Self { bound, flags: FAST_MATH, swaps: (*next)?, choices: 0, lane_bytes, loosely_bound: 0 };
            let is_match = found.node(graph, &rule.pattern, node);
            // Orders that differ only in choices that were never reached would end the same way.
            *next = 1u8.checked_shl(u8::BITS - found.choices).and_then(|step| found.swaps.checked_add(step));
            if is_match {
                return Some(found);
            }
        }
    }

    fn node(&mut self, graph: &Graph, pattern: &Term, node: &Node) -> bool {
        let (op, sources, clamps) = match *pattern {
            Term::Apply(op, sources) => (op, sources, false),
            Term::Clamped(&Term::Apply(op, sources)) => (op, sources, true),
            _ => return false,
        };
        let in_lanes = self.lane_bytes.map(|bytes| node.in_lanes_of(bytes));
        let node = in_lanes.as_ref().unwrap_or(node);
        let commuted = node.op.commuted();
        if op != node.op && commuted != Some(op) || clamps != node.flags.contains(Flags::CLAMP) || node.is_scaled {
            return false;
        }
        let mut operands = node.sources;
        let is_choice = op == node.op && commuted == Some(op);
        if op != node.op || is_choice && self.swaps << self.choices & 0x80 != 0 {
            operands.swap(0, 1);
        }
        self.choices += u32::from(is_choice);
        let types = &op.info().srcs;
        if types[0].is_float() {
            self.flags &= node.flags;
        }
        (0..sources.len()).all(|slot| self.operand(graph, &sources[slot], operands[slot], types[slot], node.is_half))
    }

    fn operand(&mut self, graph: &Graph, pattern: &Term, operand: Operand, ty: Type, is_half: bool) -> bool {
        match *pattern {
            Term::Constant(_) if number(operand).is_none() => false,
            Term::Variable(variable) | Term::Constant(variable) => {
                let (bound, is_loose) = (&mut self.bound[variable], self.loosely_bound >> variable & 1 == 1);
                if bound.0.is_none() || is_loose && lowest_byte(graph, bound.0) == lowest_byte(graph, operand) {
                    *bound = (operand, if is_half { Type::B16 } else { ty });
                    self.loosely_bound &= !(1 << variable);
                }
                bound.0 == operand
            }
            Term::ByteOf(&Term::Variable(variable)) => {
                let bound = &mut self.bound[variable];
                if bound.0.is_none() {
                    *bound = (operand, Type::B32);
                    self.loosely_bound |= 1 << variable;
                }
                let byte = lowest_byte(graph, operand);
                byte != Byte::MIXED && (bound.0 == operand || lowest_byte(graph, bound.0) == byte)
            }
            Term::Number(bits) => {
                operand.view == View::PLAIN && operand.constant_bits(ty) == Operand::constant(bits).constant_bits(ty)
            }
            Term::Negated(inner) => {
                let view = View { select: Select::Dword, modifiers: signs::negation(ty) };
                operand.view == view && self.operand(graph, inner, bare(operand), ty, is_half)
            }
            Term::ByteOf(inner) => {
                let Some((register, index)) = lowest_byte(graph, operand).origin() else {
                    return false;
                };
                let Some(inst) = graph.definition(register.operand()).filter(|inst| is_plain(inst)) else {
                    return false;
                };
                let view = known::selection(index.into(), 1).map_or(View::PLAIN, selecting);
                let node = Node::new(inst);
                self.node(
                    graph,
                    inner,
                    &Node { sources: node.sources.map(|source| Operand { view, ..source }), ..node },
                )
            }
            Term::Within(range, inner) => {
                let demanded = if is_half { 0xffff } else { u32::MAX };
                Bytes::is_within(graph, operand, range, demanded) && self.operand(graph, inner, operand, ty, is_half)
            }
            _ => {
                let is_likely = |inst: &&Inst| {
                    is_half || pattern.opcode().is_some_and(|op| op == inst.op || inst.op.commuted() == Some(op))
                };
                let node = graph.definition(operand).filter(is_likely).and_then(|inst| match is_half {
                    true => Node::half(graph, inst, operand.view.select == Select::Word1),
                    false => (operand.view == View::PLAIN).then(|| Node::new(inst)),
                });
                node.is_some_and(|node| self.node(graph, pattern, &node))
            }
        }
    }

    fn constant(&self, term: &Term) -> Option<u32> {
        let value = term.constant(&Numbers, &|variable| Number::new(32, self.bound[variable].0.value.into()))?;
        Some(value.bits as u32)
    }

    /// Whether the rule holds for what was matched.
    pub fn check(&self, graph: &Graph, rule: &Rule) -> Result<(), Refusal> {
        let needs = [
            (Needs::CONTRACT, self.flags.contains(Flags::CONTRACT), Refusal::MayNotContract),
            (Needs::NO_NANS, self.flags.contains(Flags::NO_NANS), Refusal::MayBeNan),
            (Needs::NO_SIGNED_ZEROS, self.flags.contains(Flags::NO_SIGNED_ZEROS), Refusal::SignOfZero),
            (Needs::F32_FLUSH, !graph.function.float_mode.keeps_f32_denormals, Refusal::KeepsDenormals),
        ];
        if !rule.needs.is_empty()
            && let Some(&(.., refusal)) = needs.iter().find(|&&(need, holds, _)| rule.needs.contains(need) && !holds)
        {
            return Err(refusal);
        }
        // A rule about 16-bit results says nothing of the other half of the register.
        let is_half = |term: &Term| term.opcode().is_some_and(|op| op.info().defs[0].is_16_bit());
        if !matches!(rule.stage, Stage::Lanes(_)) && graph.demanded >> 16 != 0 && is_half(&rule.replacement) {
            let zeroes = |op: Op| graph.target.zeroes_high_half(op) && !op.has(Traits::PARTIAL);
            if !is_half(&rule.pattern) || !rule.replacement.opcode().is_some_and(zeroes) {
                return Err(Refusal::HighHalfNeeded);
            }
        }
        if rule.condition != Term::Number(1) && self.constant(&rule.condition) == Some(0) {
            Err(Refusal::Condition)
        } else {
            Ok(())
        }
    }

    /// Drafts a term for a slot of type `ty`. `across` drafts those terms that mean something else across lanes.
    pub fn build(&self, graph: &mut Graph, term: &Term, ty: Type, across: &mut Across) -> Drafted {
        match across(graph, term) {
            Err(Refusal::NoMatch) => {}
            drafted => return drafted,
        }
        match *term {
            Term::Variable(variable) => {
                let (operand, bound_as) = self.bound[variable];
                let means_the_same = bound_as == ty
                    || (bound_as, ty) == (Type::F32, Type::Mixed) && operand.view.select == Select::Dword;
                if operand.view == View::PLAIN || means_the_same { Ok(operand) } else { Err(Refusal::NoSelection) }
            }
            Term::Negated(inner) => Ok(signs::negated(self.build(graph, inner, ty, across)?, ty)),
            Term::Viewed(view, inner) => {
                // What a selection takes of a constant depends on how the constant is encoded, so it is taken here.
                let viewed = Operand { view, ..self.build(graph, inner, ty, across)? };
                Ok(Bytes::read(graph, viewed).as_constant().map_or(viewed, Operand::constant))
            }
            Term::Apply(..) | Term::Clamped(_) | Term::Keeping(..) => {
                let inst = self.instruction(graph, term, across)?;
                graph.draft(inst)
            }
            _ => self.constant(term).map(Operand::constant).ok_or(Refusal::NoMatch),
        }
    }

    fn instruction(&self, graph: &mut Graph, term: &Term, across: &mut Across) -> Result<Inst, Refusal> {
        match *term {
            Term::Apply(op, sources) => {
                let (info, mut inst) = (op.info(), Inst::new(op, &[], &[]));
                // Here and below, a refusal that is sure to come spares drafting the sources, which may go deep.
                encoding::check_opcode(&graph.target, op)?;
                for (slot, source) in sources.iter().enumerate() {
                    let ty = info.srcs[slot];
                    inst.srcs[slot] = match self.build(graph, source, ty, across)? {
                        constant @ Operand { kind: Kind::Const, value, .. } if ty.is_16_bit() => {
                            Operand { value: value & 0xffff, ..constant }
                        }
                        operand => operand,
                    };
                }
                if info.has(Traits::PARTIAL) {
                    inst.srcs[Inst::TIED] = Operand::new(Kind::Undef, 0, 1);
                }
                Ok(if info.srcs[0].is_float() { inst.with_flags(self.flags) } else { inst })
            }
            Term::Clamped(inner) => Ok(self.instruction(graph, inner, across)?.with_flags(Flags::CLAMP)),
            Term::Keeping(view, inner, old) => {
                if let Some(op) = inner.opcode() {
                    encoding::check(graph, &Inst::new(op, &[Operand { view, ..Operand::NONE }], &[]))?;
                }
                let old = self.build(graph, old, Type::B32, across)?;
                let mut inst = self.instruction(graph, inner, across)?;
                (inst.defs[0].view, inst.srcs[Inst::TIED]) = (view, old);
                Ok(inst)
            }
            _ => Err(Refusal::NoMatch),
        }
    }
}

fn lowest_byte(graph: &Graph, operand: Operand) -> Byte {
    Bytes::read(graph, operand).only(0xff).traced(graph).0[0]
}

pub type Across<'a> = dyn FnMut(&mut Graph, &Term) -> Drafted + 'a;
