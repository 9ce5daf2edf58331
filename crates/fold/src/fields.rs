//! Bit fields that lie alike in several bytes of one register, as packed nibbles do.
//!
//! One mask isolates them all, each at the bottom of its byte, and their users then select a byte of that.

use wavefold_isa::{Op, Operand, View};

use crate::bytes::{Byte, Bytes, Register, ZERO};
use crate::graph::{Graph, State, is_plain, split_constant};
use crate::known::{self, Direction, Shape, low_bits};
use crate::log::Refusal;
use crate::views;

/// How many groups back a field looks for its own.
const RECENT: usize = 8;

/// What the fields of a group have in common.
#[derive(Clone, Copy, PartialEq)]
struct Layout {
    source: Operand,
    /// Within a byte.
    first_bit: u32,
    width: u32,
}

struct Group {
    layout: Layout,
    count: u32,
    /// The instruction of the earliest field.
    first: u32,
    isolated: Option<Operand>,
}

#[derive(Default)]
pub struct Fields {
    groups: Vec<Group>,
    /// Each field's instruction, in order, with its group and its byte.
    members: Vec<(u32, usize, u8)>,
    /// New instructions, each with the one that it goes before.
    deferred: Vec<(u32, u32)>,
}

/// The field that the root extracts, and its byte.
fn field_of(graph: &Graph) -> Option<(Layout, u8)> {
    let shifted = |inst| match known::constant_shift(inst) {
        Some((Direction::Right, slot, amount)) if is_plain(inst) => Some((inst.srcs[slot], amount)),
        _ => None,
    };
    let root = graph.root_inst();
    let ((source, first), mask) = match root.op {
        Op::v_lshrrev_b32 => shifted(root).map(|field| (field, u32::MAX >> field.1))?,
        Op::v_and_b32 if is_plain(root) => {
            let (masked, mask) = split_constant(root)?;
            (graph.definition(masked).and_then(shifted).unwrap_or((masked, 0)), mask)
        }
        _ => return None,
    };
    let layout = Layout { source, first_bit: first % 8, width: mask.count_ones() };
    let is_field =
        mask == low_bits(layout.width) && (1..8).contains(&layout.width) && layout.first_bit + layout.width <= 8;
    (is_field && source.is_vector() && graph.state(graph.root).contains(State::SIMPLE))
        .then_some((layout, (first / 8) as u8))
}

impl Fields {
    pub fn reset(&mut self) {
        self.groups.clear();
        self.members.clear();
    }

    /// Puts the root in its group, if it extracts a field.
    #[inline]
    pub fn survey(&mut self, graph: &mut Graph) {
        let Some((layout, byte)) = field_of(graph) else { return };
        let is_own =
            |&number: &usize| self.groups[number].layout == layout && self.groups[number].first >= graph.block_start;
        let number = (0..self.groups.len()).rev().take(RECENT).find(is_own).unwrap_or_else(|| {
            self.groups.push(Group { layout, count: 0, first: graph.root, isolated: None });
            self.groups.len() - 1
        });
        self.groups[number].count += 1;
        self.members.push((graph.root, number, byte));
        let result = graph.root_inst().defs[0];
        graph.values[result.value as usize].shape = Shape::Field;
    }

    /// Lets the root select the fields that it reads.
    #[inline]
    pub fn fold(&mut self, graph: &mut Graph) {
        for slot in 0..2 {
            let source = graph.root_inst().srcs[slot];
            if source.is_virtual()
                && graph.value(source).shape == Shape::Field
                && graph.state(graph.root).contains(State::PURE)
            {
                self.select(graph, slot);
            }
        }
    }

    fn select(&mut self, graph: &mut Graph, slot: usize) {
        let root = *graph.root_inst();
        let source = root.srcs[slot];
        let index = graph.defining_index(source).filter(|&index| index >= graph.block_start);
        let Some(member) = index.and_then(|index| self.members.binary_search_by_key(&index, |member| member.0).ok())
        else {
            return;
        };
        let (_, number, byte) = self.members[member];
        let Group { layout, count, first, isolated } = &mut self.groups[number];
        if *count < 2 + u32::from(layout.first_bit != 0) || source.view != View::PLAIN {
            return;
        }
        let checkpoint = graph.checkpoint();
        let is_alive = |shared: &Operand| graph.value(*shared).uses > 0;
        let shared = isolated.filter(is_alive).map_or_else(|| isolate(graph, *layout), Ok);
        let selecting = shared.and_then(|shared| {
            let bytes = Bytes([Byte::of(Register::new(shared), byte), ZERO, ZERO, ZERO]);
            Ok((shared, views::reading_bytes(graph, &root, slot, bytes)?))
        });
        let Ok((shared, inst)) = selecting else { return graph.roll_back(checkpoint) };
        *isolated = Some(shared);
        self.deferred.extend(graph.keep_draft().map(|index| (*first, index)));
        graph.rewrite("shared_mask", inst);
    }

    /// Hands over to be visited the new instructions that go after the instruction `next`, or at the block's start.
    #[inline]
    pub fn release(&mut self, graph: &mut Graph, next: Option<u32>) {
        if !self.deferred.is_empty() {
            graph
                .pending
                .extend(self.deferred.extract_if(.., |(before, _)| Some(*before) > next).map(|(_, index)| index));
        }
    }
}

fn isolate(graph: &mut Graph, Layout { source, first_bit, width }: Layout) -> Result<Operand, Refusal> {
    let shifted = if first_bit == 0 {
        source
    } else {
        graph.build(Op::v_lshrrev_b32, &[Operand::constant(first_bit), source])?
    };
    graph.build(Op::v_and_b32, &[Operand::constant(low_bits(width) * 0x0101_0101), shifted])
}
