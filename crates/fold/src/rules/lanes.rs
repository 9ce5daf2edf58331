//! Applies the rules that turn one operation in each byte or word of a register into operations on whole registers.

use std::array;

use wavefold_isa::{Operand, Type, View};

use super::matcher::{Match, Node};
use super::outline::Outline;
use super::term::{Rule, Stage, Term, VARIABLES};
use crate::bytes::{self, Byte, Bytes};
use crate::draft::Drafted;
use crate::graph::Graph;
use crate::log::Refusal;

/// How many operations deep lanes are followed.
const DEPTH: u32 = 4;

/// Something for each lane. A lane that nobody reads has nothing.
type Lanes<T> = [Option<T>; 4];

pub fn across_lanes(graph: &mut Graph, bytes: Bytes, depth: u32) -> Drafted {
    let mut refusal = Refusal::NoMatch;
    for width in [1, 2].into_iter().filter(|_| depth < DEPTH) {
        let Some(nodes) = nodes(graph, bytes, width) else { continue };
        let Some(first) = nodes.iter().flatten().next() else { continue };
        let outline = Outline::of(graph, first);
        let entries = super::entries(first.op, Stage::Lanes(width)).filter(|entry| outline.has(entry.outline));
        for rule in entries.map(|entry| entry.rule) {
            let Some(matches) = match_all(graph, rule, &nodes) else { continue };
            let checkpoint = graph.checkpoint();
            match build(graph, rule, &matches, width, depth) {
                Ok(result) => return Ok(result),
                Err(reason) => refusal = reason,
            }
            graph.roll_back(checkpoint);
        }
    }
    Err(refusal)
}

/// The instruction behind each lane of `width` bytes, if there are several lanes.
fn nodes(graph: &Graph, bytes: Bytes, width: usize) -> Option<Lanes<Node>> {
    let mut nodes = [None; 4];
    for (node, lane) in nodes.iter_mut().zip(bytes.0.chunks(width)) {
        if lane.iter().all(|&byte| byte == Byte::ANY) {
            continue;
        }
        let (register, first) = lane[0].origin()?;
        if lane.get(1).is_some_and(|&high| first != 0 || high != Bytes::read(graph, register.operand()).0[1]) {
            return None;
        }
        let inst = graph.definition(register.operand()).filter(|_| register.operand().is_vector())?;
        *node = Some(match (inst.op.info().srcs[0].is_packed() && inst.op.info().defs[0].is_packed(), first, width) {
            (false, 0, _) => Node::new(inst),
            (true, 0 | 2, 1) => Node::half(graph, inst, first == 2)?,
            _ => return None,
        });
    }
    (nodes.iter().flatten().count() > 1).then_some(nodes)
}

/// The lowest bytes of what a variable is bound to.
fn traced(graph: &Graph, found: &Match, variable: usize, width: usize) -> Bytes {
    Bytes::read(graph, found.bound[variable].0).only(crate::known::low_bits(8 * width as u32)).traced(graph)
}

/// Lanes may match different rules with the same replacement. Where sources commute, a lane takes the order in which
/// its first variable is in the same register as before.
fn match_all(graph: &Graph, rule: &'static Rule, nodes: &Lanes<Node>) -> Option<Lanes<Match>> {
    let origin = |found: &Match| traced(graph, found, 0, 1).0[0].register();
    let constants = |found: &Match| [4, 5].map(|variable| found.bound[variable].0);
    let is_alike = |other: &Rule| {
        other.needs == rule.needs && other.replacement == rule.replacement && other.condition == rule.condition
    };
    let (mut matches, mut first): (Lanes<Match>, Option<Match>) = ([None; 4], None);
    for (lane, node) in nodes.iter().enumerate() {
        let Some(node) = node else { continue };
        let candidates = super::entries(node.op, rule.stage).map(|entry| entry.rule);
        let alike = candidates.filter(|&other| std::ptr::eq(other, rule) || first.is_some() && is_alike(other));
        let all = alike.flat_map(|rule| {
            let mut next = Some(0);
            std::iter::from_fn(move || Match::find(graph, rule, node, &mut next))
        });
        let mut fitting = all.filter(|found| first.is_none_or(|first| constants(&first) == constants(found)));
        let mut found = fitting.next()?;
        if let Some(wanted) = first.as_ref().map(origin).filter(|&wanted| wanted != origin(&found)) {
            found = fitting.find(|other| origin(other) == wanted).unwrap_or(found);
        }
        first.get_or_insert(found);
        matches[lane] = Some(found);
    }
    Some(matches)
}

fn build(graph: &mut Graph, rule: &Rule, matches: &Lanes<Match>, width: usize, depth: u32) -> Drafted {
    matches.iter().flatten().try_for_each(|found| found.check(graph, rule))?;
    let first = matches.iter().flatten().next().ok_or(Refusal::NoMatch)?;
    let mut gathered = [Operand::NONE; VARIABLES];
    let mut across = |graph: &mut Graph, term: &Term| match *term {
        Term::Lane(lane, &Term::Variable(variable)) => match matches[lane].as_ref().unwrap_or(first).bound[variable] {
            (operand, ty) if operand.view == View::PLAIN || ty == Type::F32 => Ok(operand),
            _ => Err(Refusal::NoSelection),
        },
        Term::Variable(variable) if gathered[variable].is_none() => {
            let lanes = matches
                .each_ref()
                .map(|found| found.as_ref().map_or(Bytes::ANY, |found| traced(graph, found, variable, width)));
            let bytes = Bytes(array::from_fn(|index| lanes[index / width].0[index % width]));
            let reason = |refusal| if refusal == Refusal::NoMatch { Refusal::NoSelection } else { refusal };
            gathered[variable] = bytes::gathered(graph, bytes, depth + 1).map_err(reason)?;
            Ok(gathered[variable])
        }
        Term::Variable(variable) => Ok(gathered[variable]),
        _ => Err(Refusal::NoMatch),
    };
    first.build(graph, &rule.replacement, Type::B32, &mut across)
}
