//! Rearranges trees of 32-bit additions.
//!
//! Products and distances of the bytes or words of the same registers become dot products and sums of differences.
//! Uniform terms are added on the scalar unit. The rest is put in the order in which the three-operand rules save most:
//! first the terms that can only be added, and then each term whose own instruction can add as well.

use smallvec::SmallVec;
use wavefold_isa::{Inst, Modifiers, Op, Operand, Select, View};

use crate::bytes::{self, Byte, Bytes, ZERO, as_view, selecting};
use crate::cost;
use crate::draft::Drafted;
use crate::graph::{Graph, State, has_plain_result, is_plain, number};
use crate::known::{self, Direction, Shape};
use crate::log::Refusal;
use crate::rules::{Node, Range};

/// The most terms that are rearranged at once, because all of them are then live together.
const TERMS: usize = 8;
/// The most if they are parts of a few registers.
const NARROW_TERMS: usize = 33;

type Terms = SmallVec<[Operand; NARROW_TERMS + 1]>;

/// A term that is made of two narrow factors. A narrow value alone is its product with one.
#[derive(Clone, Copy)]
struct Narrow {
    is_distance: bool,
    range: Range,
    factors: [Bytes; 2],
}

/// Terms that one instruction can add up, with their factors side by side.
struct Group {
    first: Narrow,
    factors: [Bytes; 2],
    terms: SmallVec<[Operand; 4]>,
}

#[inline]
pub fn fold(graph: &mut Graph) -> bool {
    let (root, state) = (graph.root_inst(), graph.state(graph.root));
    if root.op != Op::v_add_u32 || !is_plain(root) || !state.contains(State::SIMPLE) || state.contains(State::SETTLED) {
        return false;
    }
    let is_narrow = root.srcs[..2].iter().any(|&term| may_be_narrow(graph, term));
    let has_more_terms = root.srcs[..2].iter().any(|&term| inner_sum(graph, term).is_some());
    (is_narrow || has_more_terms) && rearrange(graph, is_narrow)
}

#[inline(never)]
fn rearrange(graph: &mut Graph, is_narrow: bool) -> bool {
    let mut terms = flattened(graph, if is_narrow { NARROW_TERMS } else { TERMS });
    let groups = if is_narrow || terms.iter().any(|&term| may_be_narrow(graph, term)) {
        grouped(graph, &terms)
    } else {
        SmallVec::new()
    };
    let fusing = terms.iter().filter(|&&term| can_add(graph, term)).count();
    let uniform = terms.iter().filter(|term| !term.is_vector()).count();
    if groups.is_empty() && (terms.len() < 3 || uniform < 2 && fusing < 2 && (fusing == 0 || terms.len() < 4)) {
        return false;
    }
    for term in groups.iter().flat_map(|group| &group.terms) {
        if let Some(place) = terms.iter().position(|other| other == term) {
            terms.remove(place);
        }
    }
    let age = |term: Operand| if term.is_vector() { graph.value(term).definition.wrapping_add(1) } else { 0 };
    let mut ranked: SmallVec<[_; TERMS]> =
        terms.iter().map(|&term| ((term.is_vector(), can_add(graph, term), age(term)), term)).collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    let name = if groups.is_empty() { "reassociate" } else { "dot_product" };
    graph.attempt_gaining(-cost::SCALAR_CONSTANT, name, |graph| {
        let checkpoint = graph.checkpoint();
        let sum = ranked.iter().try_fold(Operand::constant(0), |sum, &(_, term)| added(graph, sum, term))?;
        graph.settle_since(checkpoint);
        groups.iter().try_fold(sum, |sum, group| group.added_to(graph, sum))
    })
}

fn added(graph: &mut Graph, sum: Operand, term: Operand) -> Drafted {
    match (number(sum), number(term)) {
        (Some(sum), Some(term)) => Ok(Operand::constant(sum.wrapping_add(term))),
        (Some(0), _) => Ok(term),
        _ if term.is_vector() || graph.state(graph.root).contains(State::SCC_LIVE) => {
            graph.build(Op::v_add_u32, &[sum, term])
        }
        _ => graph.build(Op::s_add_i32, &[sum, term]),
    }
}

#[inline]
fn inner_sum(graph: &Graph, term: Operand) -> Option<&Inst> {
    graph.sole_definition(term).filter(|inst| inst.op == Op::v_add_u32 && is_plain(inst))
}

/// The terms of the root, through the additions that only it needs. Those are not looked at again.
fn flattened(graph: &mut Graph, most: usize) -> Terms {
    let (mut terms, mut next) = (Terms::from_slice(&graph.root_inst().srcs[..2]), 0);
    while next < terms.len() && terms.len() < most {
        match inner_sum(graph, terms[next]) {
            Some(inst) => {
                let ([first, second, ..], index) = (inst.srcs, graph.value(terms[next]).definition);
                graph.states[index as usize] |= State::SETTLED;
                terms[next] = first;
                terms.push(second);
            }
            None => next += 1,
        }
    }
    terms
}

fn shape(graph: &Graph, operand: Operand) -> Shape {
    if operand.is_virtual() { graph.value(operand).shape } else { Shape::Other }
}

/// Whether the instruction behind a term can be merged with an addition of it.
fn can_add(graph: &Graph, term: Operand) -> bool {
    if term.is_vector() && cost::is_absorbed(&graph.target, Op::v_add_u32, 0, shape(graph, term)) {
        return true;
    }
    let Some(inst) = graph.sole_definition(term).filter(|_| term.is_vector()) else { return false };
    let has_views = inst.srcs.iter().any(|&source| cost::absorbs(&graph.target, inst, 0, shape(graph, source)));
    let has_merged_form = match inst.op {
        Op::v_mul_u32_u24 | Op::v_mul_i32_i24 | Op::v_sad_u32 | Op::v_bcnt_u32_b32 => true,
        Op::v_lshlrev_b32 => graph.target.supports(Op::v_lshl_add_u32),
        Op::v_xor_b32 => graph.target.supports(Op::v_xad_u32) && graph.mergeable_definition(term).is_some(),
        _ => false,
    };
    has_merged_form && !has_views
}

fn may_be_narrow(graph: &Graph, term: Operand) -> bool {
    let is_part = |operand: Operand| shape(graph, operand).is_extraction();
    is_part(term)
        || graph.sole_definition(term).is_some_and(|inst| inst.srcs[..2].iter().any(|&source| is_part(source)))
}

impl Narrow {
    fn new(graph: &Graph, term: Operand) -> Option<Self> {
        let (is_distance, may_be_signed, [a, b], demanded) = match Self::of_half(graph, term) {
            Some((is_distance, factors)) => (is_distance, false, factors, 0xffff),
            None => {
                let (is_distance, may_be_signed, factors) = Self::of_whole(graph, term);
                (is_distance, may_be_signed, factors, u32::MAX)
            }
        };
        let ranges =
            [(1, false), (1, true), (2, false), (2, true)].map(|(bytes, is_signed)| Range { bytes, is_signed });
        let fits = |range: &Range| [a, b].iter().all(|&factor| Bytes::is_within(graph, factor, *range, demanded));
        let range = ranges.into_iter().filter(|range| may_be_signed || !range.is_signed).find(fits)?;
        let mut factors =
            [a, b].map(|factor| Bytes::read(graph, factor).only(known::low_bits(8 * range.bytes as u32)).traced(graph));
        factors.sort_by_key(|bytes| bytes.0[0].register().map_or(u32::MAX, |register| register.operand().value));
        Some(Self { is_distance, range, factors })
    }

    /// Whether a term is a distance, whether its factors may be signed, and its factors.
    fn of_whole(graph: &Graph, term: Operand) -> (bool, bool, [Operand; 2]) {
        let unmasked = as_view(graph, Bytes::read(graph, term).traced(graph), &[View::PLAIN]).unwrap_or(term);
        let Some(inst) = graph.sole_definition(unmasked).filter(|inst| is_plain(inst)) else {
            return (false, true, [term, Operand::constant(1)]);
        };
        let [a, b, c, _] = inst.srcs;
        match (inst.op, known::constant_shift(inst)) {
            (Op::v_sad_u32, _) if number(c) == Some(0) => (true, false, [a, b]),
            (Op::v_mul_u32_u24, _) => (false, false, [a, b]),
            (Op::v_mul_i32_i24 | Op::v_mul_lo_u32, _) => (false, true, [a, b]),
            (_, Some((Direction::Left, slot, amount))) => {
                (false, true, [inst.srcs[slot], Operand::constant(1 << amount)])
            }
            _ => (false, true, [term, Operand::constant(1)]),
        }
    }

    /// As `of_whole`, for a term that is one word of a packed instruction in which nothing can overflow.
    fn of_half(graph: &Graph, term: Operand) -> Option<(bool, [Operand; 2])> {
        let word =
            as_view(graph, Bytes::read(graph, term).traced(graph), &[Select::Word0, Select::Word1].map(selecting))?;
        let open = |word: Operand, op: Op| {
            let inst = graph.definition(word).filter(|inst| has_plain_result(inst))?;
            let node = Node::half(graph, inst, word.view.select == Select::Word1).filter(|node| node.op == op)?;
            Some([node.sources[0], node.sources[1]])
        };
        let are_bytes = |pair: &[Operand; 2]| {
            pair.iter().all(|&word| Bytes::is_within(graph, word, Range { bytes: 1, is_signed: false }, 0xffff))
        };
        let between_extremes = || {
            let [high, low] = open(word, Op::v_sub_u32)?;
            let ([a, b], least) = (open(high, Op::v_max_u32)?, open(low, Op::v_min_u32)?);
            (least == [a, b] || least == [b, a]).then_some([a, b])
        };
        let absolute = || {
            let [a, b] = open(word, Op::v_max_i32)?;
            let negates = |negated, value| open(negated, Op::v_sub_u32) == Some([Operand::constant(0), value]);
            open(if negates(a, b) { b } else { Some(a).filter(|_| negates(b, a))? }, Op::v_sub_u32).filter(are_bytes)
        };
        let product = open(word, Op::v_mul_u32_u24).filter(are_bytes).map(|factors| (false, factors));
        product.or_else(|| Some((true, between_extremes().or_else(absolute)?)))
    }

    fn is_like(&self, other: &Self) -> bool {
        let key = |narrow: &Self| (narrow.is_distance, narrow.range, narrow.factors.map(|bytes| bytes.0[0].register()));
        key(self) == key(other)
    }
}

/// The groups that are worth an instruction.
fn grouped(graph: &Graph, terms: &[Operand]) -> SmallVec<[Group; 2]> {
    let mut groups: SmallVec<[Group; 2]> = SmallVec::new();
    for &term in terms.iter().filter(|&&term| term.is_vector() && may_be_narrow(graph, term)) {
        let Some(narrow) = Narrow::new(graph, term) else { continue };
        let Some((_, first)) = narrow.factors[0].0[0].origin() else { continue };
        let lane = usize::from(first) / narrow.range.bytes * narrow.range.bytes;
        let has_room = |group: &Group| group.first.is_like(&narrow) && group.factors[0].0[lane] == Byte::ANY;
        let place = groups.iter().position(has_room).unwrap_or_else(|| {
            groups.push(Group { first: narrow, factors: [Bytes::ANY; 2], terms: SmallVec::new() });
            groups.len() - 1
        });
        for (all, one) in groups[place].factors.iter_mut().zip(narrow.factors) {
            all.0[lane..][..narrow.range.bytes].copy_from_slice(&one.0[..narrow.range.bytes]);
        }
        groups[place].terms.push(term);
    }
    groups.retain(|group| {
        let shuffles = |factors: [Bytes; 2]| {
            factors
                .iter()
                .filter(|&&bytes| bytes.as_constant().is_none() && as_view(graph, bytes, &[View::PLAIN]).is_none())
                .count()
        };
        group.instruction(graph).is_some_and(|(_, factors)| group.terms.len() >= 2 + shuffles(factors))
    });
    groups
}

impl Group {
    /// The opcode that adds the terms, and the bytes of its first two sources.
    fn instruction(&self, graph: &Graph) -> Option<(Op, [Bytes; 2])> {
        let Narrow { is_distance, range, .. } = self.first;
        let padded = |bytes: Bytes| Bytes(bytes.0.map(|byte| if byte == Byte::ANY { ZERO } else { byte }));
        let [a, b] = self.factors;
        let (sad, ones) = if range.bytes == 1 { (Op::v_sad_u8, 0x0101_0101) } else { (Op::v_sad_u16, 0x1_0001) };
        let dots: &[Op] = match (range.bytes, range.is_signed) {
            (1, false) => &[Op::v_dot4_u32_u8],
            (1, true) => &[Op::v_dot4_i32_i8, Op::v_dot4_i32_iu8],
            (_, false) => &[Op::v_dot2_u32_u16],
            (_, true) => &[Op::v_dot2_i32_i16],
        };
        let dot = dots.iter().find(|&&op| graph.target.supports(op)).map(|&op| (op, [a, padded(b)]));
        let is_plain_sum = !range.is_signed && Bytes::read(graph, Operand::constant(ones)).provides(b);
        let plain_sum = is_plain_sum.then_some((sad, [padded(a), Bytes([ZERO; 4])]));
        match is_distance {
            true => Some((sad, [padded(a), padded(b)])),
            false if a.0.contains(&Byte::ANY) => dot.or(plain_sum),
            false => plain_sum.or(dot),
        }
    }

    fn added_to(&self, graph: &mut Graph, sum: Operand) -> Drafted {
        let (op, [a, b]) = self.instruction(graph).ok_or(Refusal::NoMatch)?;
        let mut inst = Inst::new(op, &[], &[bytes::shuffled(graph, a)?, bytes::shuffled(graph, b)?, sum]);
        // This one takes `neg` to mean that a source is signed.
        if op == Op::v_dot4_i32_iu8 {
            inst.srcs[..2].iter_mut().for_each(|source| source.view.modifiers = Modifiers::NEG);
        }
        graph.draft(inst)
    }
}
