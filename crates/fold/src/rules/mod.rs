//! Folds that are written as data: a pattern, its replacement, and when the two are equal.
//!
//! A rule says only what is right. Whether it pays is for the cost model, and a rule whose replacement the target
//! cannot encode does not apply there. Of the rules for one opcode, the first that pays wins.

mod float;
mod integer;
mod lanes;
mod matcher;
mod outline;
mod packed;
mod scalar;
mod term;

use wavefold_isa::{Flags, Op, Type};

pub(crate) use lanes::across_lanes;
pub(crate) use matcher::Node;
pub use matcher::PACKED_FORMS;
pub use term::{NAMES, Needs, Range, Rule, Stage, Term, names};

use crate::encoding::hardware_op;
use crate::graph::{Graph, State, has_plain_result};
use crate::log::Refusal;
use matcher::Match;
use outline::{Outline, signature};

const FAMILIES: &[&[&[Rule]]] = &[integer::RULES, scalar::RULES, float::RULES, packed::RULES];

/// Every rule.
pub fn all() -> impl Iterator<Item = &'static Rule> {
    FAMILIES.iter().copied().flatten().copied().flatten()
}

/// A rule in the list for one stage and opcode.
#[derive(Clone, Copy)]
struct Entry {
    rule: &'static Rule,
    /// The opcode of one of the pattern's sources. Most rules fail on this alone.
    inner: Option<Op>,
    /// Whether the first source must be a narrow integer.
    needs_range: bool,
    outline: Outline,
    /// The `signature` of this entry's `inner` and of all later ones'; all bits, if one has no `inner`.
    ahead: u64,
    next: u16,
}

/// One opcode for a comparison and its mirror image, of those that patterns have.
#[inline]
const fn canonical(op: Op) -> Op {
    match op {
        Op::v_cmp_lt_u32 => Op::v_cmp_gt_u32,
        Op::v_cmp_le_u32 => Op::v_cmp_ge_u32,
        _ => op,
    }
}

const MOST_RULES: usize = 512;
const END: u16 = u16::MAX;

struct Index {
    first: [[u16; 4]; Op::COUNT],
    entries: [Option<Entry>; MOST_RULES],
}

const fn stage_number(stage: Stage) -> usize {
    match stage {
        Stage::Early => 0,
        Stage::Late => 1,
        Stage::Lanes(bytes) => 1 + bytes,
    }
}

static INDEX: Index = {
    let mut index = Index { first: [[END; 4]; Op::COUNT], entries: [None; MOST_RULES] };
    let (mut families, mut count) = (FAMILIES, 0);
    while let [earlier @ .., family] = families {
        let mut groups = *family;
        while let [earlier @ .., group] = groups {
            let mut rules = *group;
            while let [earlier @ .., rule] = rules {
                let (Term::Apply(op, mut sources) | Term::Clamped(&Term::Apply(op, mut sources))) = rule.pattern else {
                    panic!("a pattern is an instruction");
                };
                let outline = Outline::of_pattern(sources);
                let (mut inner, needs_range) = (None, matches!(sources, [Term::Within(..), ..]));
                while let ([source, later @ ..], None) = (sources, inner) {
                    (inner, sources) = (source.opcode(), later);
                }
                let first = &mut index.first[op as usize][stage_number(rule.stage)];
                let later = if *first == END { None } else { index.entries[*first as usize] };
                let own = if let Some(op) = inner { signature(op) } else { u64::MAX };
                let ahead = own | if let Some(later) = later { later.ahead } else { 0 };
                index.entries[count] = Some(Entry { rule, inner, needs_range, outline, ahead, next: *first });
                *first = count as u16;
                (rules, count) = (earlier, count + 1);
            }
            groups = earlier;
        }
        families = earlier;
    }
    index
};

#[inline]
fn entries(op: Op, stage: Stage) -> impl Iterator<Item = &'static Entry> {
    let entry = |number: u16| INDEX.entries.get(usize::from(number))?.as_ref();
    std::iter::successors(entry(INDEX.first[op as usize][stage_number(stage)]), move |previous| entry(previous.next))
}

/// Applies to the root the first rule of a stage that matches and pays.
#[inline]
pub(crate) fn fold(graph: &mut Graph, stage: Stage) -> bool {
    let has_rules = INDEX.first[graph.root_inst().op as usize][stage_number(stage)] != END;
    has_rules && graph.state(graph.root).contains(State::SIMPLE) && apply_first(graph, stage)
}

#[inline(never)]
fn apply_first(graph: &mut Graph, stage: Stage) -> bool {
    let (sources, is_explaining) = (&graph.root_inst().srcs, graph.log.is_some());
    // The opcodes behind the sources. Late rules merge instructions, which saves nothing unless those die.
    let (mut inner, mut shared, mut has_extraction) = ([None; 3], [None; 3], false);
    let mut present = 1;
    for (slot, &source) in sources[..3].iter().enumerate().filter(|(_, source)| source.is_virtual()) {
        let value = graph.value(source);
        let may_die = stage == Stage::Early || value.uses <= u32::from(source.dwords);
        if !may_die && !is_explaining && !value.shape.is_extraction() {
            continue;
        }
        let Some(inst) = graph.definition(source) else { continue };
        has_extraction |= value.shape.is_extraction();
        let op = canonical(inst.op);
        if may_die && (stage == Stage::Early || !graph.state(value.definition).contains(State::REMAPPED)) {
            inner[slot] = Some(op);
        } else if value.uses > 1 && is_explaining {
            shared[slot] = Some(op);
        } else {
            continue;
        }
        present |= signature(op);
    }
    let may_match = |entry: &&Entry| match entry.inner {
        Some(op) => signature(op) & present != 0 && (inner.contains(&Some(op)) || shared.contains(&Some(op))),
        None => has_extraction || !entry.needs_range,
    };
    let mut candidates = entries(graph.root_inst().op, stage)
        .take_while(|entry| entry.ahead & present != 0)
        .filter(may_match)
        .peekable();
    if candidates.peek().is_none() {
        return false;
    }
    let root = *graph.root_inst();
    // A form that other folds look for need only be no worse.
    let least = i32::from(stage != Stage::Early);
    // What a float instruction does to its result can be done to that of its replacement.
    let has_output_modifiers = !has_plain_result(&root) && root.op.info().defs[0].is_float();
    let node = Node::new(&root);
    let node =
        if has_output_modifiers { Node { flags: root.flags - Flags::CLAMP, is_scaled: false, ..node } } else { node };
    let mut found_outline = None;
    for &Entry { rule, inner: key, outline, .. } in candidates {
        let is_possible =
            rule.replacement.opcode().is_none_or(|op| graph.target.supports(hardware_op(&graph.target, op)))
                && !(rule.needs.contains(Needs::F32_FLUSH) && graph.function.float_mode.keeps_f32_denormals);
        if !is_possible && !is_explaining
            || outline.is_demanding() && !found_outline.get_or_insert_with(|| Outline::of(graph, &node)).has(outline)
        {
            continue;
        }
        let mut next = Some(0);
        while let Some(found) = Match::find(graph, rule, &node, &mut next) {
            let applies = graph.attempt_gaining(least, rule.name, |graph| {
                found.check(graph, rule)?;
                if key.is_some() && !inner.contains(&key) {
                    return Err(Refusal::OtherUsers);
                }
                let result = found.build(graph, &rule.replacement, Type::B32, &mut |_, _| Err(Refusal::NoMatch))?;
                if has_output_modifiers { crate::output::modified_like(graph, result, &root) } else { Ok(result) }
            });
            if applies {
                return true;
            }
        }
    }
    false
}
