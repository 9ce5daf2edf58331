//! Groups the loads, or the stores, of a block that touch neighbouring bytes, so that one instruction does each group.
//!
//! A group of loads runs where its first member stood, and a group of stores where its last one did.

use std::ops::Range;

use wavefold_ir::graph::refill;
use wavefold_isa::{self as isa, Generation};

use super::{Analysis, Class};
use crate::Job;
use crate::graph::{Access, Graph, LOW_HALVES, Op, Ref, Space};
use crate::shape::Shape;

const NO_GROUP: u32 = u32::MAX;

/// How many accesses are looked at together. It bounds both the time and how far an access can move.
const WINDOW: usize = 96;

#[derive(Clone, Debug)]
pub struct Group {
    /// A run of `Analysis::members`, by rising offset.
    pub members: Range<u32>,
    /// The member in whose place the group runs.
    pub leader: Ref,
    pub offset: i32,
    pub bytes: u32,
    /// Two LDS accesses of one size, at any two offsets.
    pub is_pair: bool,
}

/// Sorts so that accesses which may merge are adjacent.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    stream: (Space, [Ref; 3], Class, [bool; 2]),
    offset: i32,
    node: Ref,
}

#[derive(Default)]
pub struct Buffers {
    loads: Vec<Candidate>,
    stores: Vec<Candidate>,
    batch: Vec<Candidate>,
}

/// Whether access `b` may touch what the earlier store `a` wrote.
fn may_overlap(graph: &Graph, a: Ref, b: Ref) -> bool {
    let (first, second) = (graph.access(a), graph.access(b));
    let is_global = |access: &Access| matches!(access.space, Space::Global | Space::Buffer);
    if second.is_unclobbered || first.object.is_apart_from(second.object) {
        return false;
    }
    if first.space != second.space {
        return first.space == Space::Flat || second.space == Space::Flat || is_global(first) && is_global(second);
    }
    let end = |access: &Access| access.offset + i32::from(access.bytes);
    address_of(graph, a) != address_of(graph, b) || first.offset < end(second) && second.offset < end(first)
}

fn address_of(graph: &Graph, node: Ref) -> [Ref; 3] {
    let args = graph.args(node);
    [args[0], args[1], args.get(3).copied().unwrap_or(Ref::NONE)]
}

impl Analysis {
    pub(super) fn merge_accesses(&mut self, job: Job, shape: &Shape, graph: &Graph) {
        refill(&mut self.group_of, graph.accesses.len(), NO_GROUP);
        refill(&mut self.is_signed, graph.accesses.len(), false);
        self.groups.clear();
        self.members.clear();
        for block in 0..shape.blocks.len() as u32 {
            for index in 0..self.order.get(block).len() {
                let node = self.order.get(block)[index];
                match graph[node].op {
                    Op::Load | Op::Store if !graph.access(node).is_atomic() => self.consider(job, graph, node),
                    Op::Load | Op::Store | Op::Atomic | Op::Fence | Op::Call => self.close_all(job, graph),
                    Op::SignExtend => {
                        let load = graph[node].args[0];
                        if graph[load].op == Op::Load && self.uses[load.index()] == 1 {
                            self.is_signed[graph[load].imm as usize] =
                                8 * u32::from(graph.access(load).bytes) == graph[node].imm;
                        }
                    }
                    Op::Special => {
                        let special = &graph.specials[graph[node].imm as usize];
                        if special.has_effect || special.inst.op.has(isa::Traits::LOADS) {
                            self.close_all(job, graph);
                        }
                    }
                    _ => {}
                }
            }
            self.close_all(job, graph);
        }
        self.find_halves(job, graph);
    }

    /// Two words from LDS that are only ever joined can be loaded into the halves of one register.
    fn find_halves(&mut self, job: Job, graph: &Graph) {
        refill(&mut self.joins, graph.accesses.len(), Ref::NONE);
        let is_word = |access: &Access| access.space == Space::Local && access.bytes == 2 && !access.is_ordered();
        if !job.target.supports(isa::Op::ds_read_u16_d16)
            || !job.target.d16_loads_preserve()
            || !graph.accesses.iter().any(is_word)
        {
            return;
        }
        for (node, join) in graph.nodes.iter().zip((0..).map(Ref)).filter(|(node, _)| node.op == Op::Permute) {
            let [high, low, _] = node.args;
            let is_lone_word = |load: Ref| {
                graph[load].op == Op::Load
                    && is_word(graph.access(load))
                    && self.uses[load.index()] == 1
                    && self.group_of[graph[load].imm as usize] == NO_GROUP
            };
            if node.imm == LOW_HALVES
                && self.is_live(join)
                && graph[high].block == graph[low].block
                && is_lone_word(high)
                && is_lone_word(low)
            {
                [high, low].into_iter().for_each(|load| self.joins[graph[load].imm as usize] = join);
            }
        }
    }

    fn consider(&mut self, job: Job, graph: &Graph, node: Ref) {
        let (access, is_store) = (graph.access(node), graph[node].op == Op::Store);
        if !access.is_unclobbered && self.merging.stores.iter().any(|store| may_overlap(graph, store.node, node)) {
            self.close(job, graph, true, |_| true);
        }
        if is_store {
            // A later load that joined one of these would move above this store.
            let is_exposed = |load: &Candidate| {
                let other = graph.access(load.node);
                let is_unrelated = other.is_unclobbered || other.object.is_apart_from(access.object);
                !is_unrelated
                    && (other.space == access.space || other.space == Space::Flat || access.space >= Space::Flat)
            };
            self.close(job, graph, false, is_exposed);
        }
        if access.is_volatile {
            return;
        }
        let class = if is_store { Class::Divergent } else { self.class(node).min(Class::Uniform) };
        let stream = (access.space, address_of(graph, node), class, [access.is_nontemporal, access.is_unclobbered]);
        let open = if is_store { &mut self.merging.stores } else { &mut self.merging.loads };
        open.push(Candidate { stream, offset: access.offset, node });
        if open.len() == WINDOW {
            self.close(job, graph, is_store, |_| true);
        }
    }

    fn close_all(&mut self, job: Job, graph: &Graph) {
        self.close(job, graph, false, |_| true);
        self.close(job, graph, true, |_| true);
    }

    /// Forms groups from the open stores or loads that `is_due` picks.
    fn close(&mut self, job: Job, graph: &Graph, is_store: bool, is_due: impl Fn(&Candidate) -> bool) {
        let open = if is_store { &mut self.merging.stores } else { &mut self.merging.loads };
        if open.len() < 2 {
            return open.retain(|candidate| !is_due(candidate));
        }
        let mut batch = std::mem::take(&mut self.merging.batch);
        batch.clear();
        batch.extend(open.extract_if(.., |candidate| is_due(candidate)));
        batch.sort_unstable();
        for stream in batch.chunk_by_mut(|a, b| a.stream == b.stream).filter(|stream| stream.len() > 1) {
            match stream[0].stream.0 {
                // A range check covers a whole instruction.
                Space::Buffer => {}
                Space::Local => {
                    self.merge_runs(job, graph, is_store, stream);
                    self.merge_pairs(graph, is_store, stream);
                }
                _ => self.merge_runs(job, graph, is_store, stream),
            }
        }
        self.merging.batch = batch;
    }

    fn merge_runs(&mut self, job: Job, graph: &Graph, is_store: bool, mut stream: &[Candidate]) {
        let is_scalar = stream[0].stream.2 == Class::Scalar;
        let is_gfx8 = job.target.generation() == Generation::Gfx8;
        while let [first, ..] = stream {
            let access = graph.access(first.node);
            let align = u32::from(access.align);
            let most = match access.space {
                _ if is_scalar => 64,
                Space::Local | Space::Flat => align.min(16),
                Space::Private if is_gfx8 => align.min(4),
                _ => 16,
            };
            // A scalar load may take a few dwords between its members that nobody wants.
            let gap = if is_scalar && access.is_invariant { 16 } else { 0 };
            let (mut end, mut best) = (0, (1, 0));
            for (member, count) in stream.iter().zip(1..) {
                let (start, bytes) =
                    ((member.offset - first.offset) as u32, u32::from(graph.access(member.node).bytes));
                let fits = start % bytes.min(4) == 0 && start <= end + gap && start + bytes <= most;
                // Joining bytes pays only where each store would need an address of its own.
                let joins_bytes = is_gfx8 && access.space == Space::Global;
                if !fits || is_store && (start != end || bytes == 1 && !joins_bytes) {
                    break;
                }
                end = end.max(start + bytes);
                let exists = if is_scalar { end.is_power_of_two() } else { end == 2 || end % 4 == 0 };
                if exists && (end != 12 || access.space != Space::Local) {
                    best = (count, end);
                }
            }
            if best.0 > 1 {
                self.add_group(graph, is_store, &stream[..best.0], best.1, false);
            }
            stream = &stream[best.0..];
        }
    }

    fn merge_pairs(&mut self, graph: &Graph, is_store: bool, stream: &[Candidate]) {
        let mut waiting: Option<Candidate> = None;
        for &second in stream {
            let access = graph.access(second.node);
            let size = i32::from(access.bytes);
            if self.group_of[graph[second.node].imm as usize] != NO_GROUP
                || !matches!(size, 4 | 8)
                || i32::from(access.align) < size
            {
                continue;
            }
            let reaches = |unit: i32, offset: i32| offset % unit == 0 && (0..256).contains(&(offset / unit));
            let pairs_with = |first: &Candidate| {
                graph.access(first.node).bytes == access.bytes
                    && [size, 64 * size]
                        .into_iter()
                        .any(|unit| reaches(unit, first.offset) && reaches(unit, second.offset))
            };
            match waiting.take().filter(pairs_with) {
                Some(first) => self.add_group(graph, is_store, &[first, second], 2 * size as u32, true),
                None => waiting = Some(second),
            }
        }
    }

    fn add_group(&mut self, graph: &Graph, is_store: bool, members: &[Candidate], bytes: u32, is_pair: bool) {
        let start = self.members.len() as u32;
        let mut leader = members[0].node;
        for member in members {
            self.group_of[graph[member.node].imm as usize] = self.groups.len() as u32;
            self.members.push(member.node);
            leader = if is_store { leader.max(member.node) } else { leader.min(member.node) };
        }
        self.groups.push(Group {
            members: start..self.members.len() as u32,
            leader,
            offset: members[0].offset,
            bytes,
            is_pair,
        });
    }
}
