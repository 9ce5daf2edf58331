//! Improves a baseline order for latency, without taking the pressure past a budget.
//!
//! Time is simulated. Loads and matrix instructions that lie a little way ahead are *urgent*, with all that they depend
//! on, and go as soon as they can. Otherwise the first node of the baseline that would not stall goes. A node may jump
//! the queue only if the registers that it adds fit at every place that it jumps over. The baseline's next node
//! therefore always fits, and there is no dead end.

use super::graph::{Graph, Region};
use super::pressure::Readers;
use crate::table::{NONE, refill};

/// More than any latency.
const WHEEL: usize = 512;
/// How far ahead in the baseline a node may be taken from.
const HORIZON: u32 = 512;
/// How many nodes may be refused in one search.
const MOST_REFUSALS: u32 = 6;

/// A node, by its place in the baseline.
#[derive(Clone, Copy)]
struct Entry {
    unplaced_predecessors: u32,
    ready_at: u32,
    /// It is urgent once the head of the baseline has come this far.
    urgent_from: u32,
    /// The next entry that becomes ready at the same time.
    next_waiting: u32,
}

/// Places in the baseline.
#[derive(Default)]
struct Places(Vec<u64>);

impl Places {
    #[inline]
    fn set(&mut self, place: u32, is_member: bool) {
        let word = &mut self.0[place as usize / 64];
        *word = *word & !(1 << (place % 64)) | u64::from(is_member) << (place % 64);
    }

    #[inline]
    fn contains(&self, place: u32) -> bool {
        self.0[place as usize / 64] >> (place % 64) & 1 != 0
    }

    /// The first member from `start` on, if it is before `end`.
    #[inline]
    fn next(&self, start: u32, end: u32) -> Option<u32> {
        let mut word = start / 64;
        let mut bits = self.0[word as usize] & u64::MAX << (start % 64);
        while bits == 0 && 64 * (word + 1) < end {
            word += 1;
            bits = self.0[word as usize];
        }
        Some(64 * word + bits.trailing_zeros()).filter(|&place| bits != 0 && place < end)
    }
}

#[derive(Default)]
pub struct ListScheduler {
    pub readers: Readers,
    entries: Vec<Entry>,
    /// For each node of the region, its place in the baseline.
    places: Vec<u32>,
    /// For each bank and place, the pressure after it, with what has jumped over it.
    profile: [Vec<i16>; 2],
    placed: Places,
    ready: Places,
    /// The ready ones that are urgent or will be.
    urgent: Places,
    /// By time, the first entry that becomes ready then.
    wheel: Vec<u32>,
    waiting: u32,
    now: u32,
    matrix_free_at: u32,
    head: u32,
}

struct Task<'a> {
    graph: &'a Graph,
    baseline: &'a [u32],
    first_node: u32,
    budget: [i32; 2],
}

impl ListScheduler {
    /// Visits the nodes of `baseline` in their new order.
    pub fn run(
        &mut self,
        graph: &Graph,
        region: &Region,
        baseline: &[u32],
        budget: [u32; 2],
        mut emit: impl FnMut(u32),
    ) {
        let task = Task { graph, baseline, first_node: region.nodes.start, budget: budget.map(|count| count as i32) };
        self.prepare(&task, region);
        let end = baseline.len() as u32 - u32::from(region.has_fixed_tail);
        while self.head < end {
            match self.choose(&task, end.min(self.head + HORIZON)) {
                Some(place) => {
                    emit(baseline[place as usize]);
                    self.place(&task, place);
                }
                None => self.stall(),
            }
        }
        baseline[end as usize..].iter().for_each(|&node| emit(node));
        while self.waiting > 0 {
            self.stall();
        }
    }

    fn prepare(&mut self, task: &Task, region: &Region) {
        let Task { graph, baseline, first_node, .. } = *task;
        self.profile.iter_mut().for_each(Vec::clear);
        self.readers.measure(graph, region, baseline, |live| {
            (0..2).for_each(|bank| self.profile[bank].push(live[bank].min(i32::from(i16::MAX / 2)) as i16));
        });
        self.readers.reset(graph, region);
        self.places.resize(baseline.len(), 0);
        (0..).zip(baseline).for_each(|(place, &node)| self.places[(node - first_node) as usize] = place);
        for places in [&mut self.placed, &mut self.ready, &mut self.urgent] {
            refill(&mut places.0, baseline.len() / 64 + 1, 0);
        }
        self.wheel.resize(WHEEL, NONE);
        (self.now, self.matrix_free_at, self.head) = (0, 0, 0);
        let unknown = Entry { unplaced_predecessors: 0, ready_at: 0, urgent_from: NONE, next_waiting: NONE };
        refill(&mut self.entries, baseline.len(), unknown);
        for (place, &node) in baseline.iter().enumerate().rev() {
            let (info, incoming) = (&graph.nodes[node as usize], graph.incoming(node));
            let entry = &mut self.entries[place];
            entry.unplaced_predecessors = incoming.len() as u32;
            if info.is_load || info.passes > 0 {
                entry.urgent_from = entry.urgent_from.min((place as u32).saturating_sub(4 * u32::from(info.latency)));
            }
            let urgent_from = entry.urgent_from;
            if incoming.is_empty() {
                self.make_ready(place as u32);
            } else if urgent_from <= place as u32 {
                for edge in incoming {
                    let earlier = &mut self.entries[self.places[(edge.from - first_node) as usize] as usize];
                    earlier.urgent_from = earlier.urgent_from.min(urgent_from);
                }
            }
        }
    }

    #[inline]
    fn make_ready(&mut self, place: u32) {
        self.ready.set(place, true);
        self.urgent.set(place, self.entries[place as usize].urgent_from <= place);
    }

    #[inline]
    fn make_ready_at(&mut self, place: u32, time: u32) {
        if time <= self.now {
            return self.make_ready(place);
        }
        let slot = &mut self.wheel[time.min(self.now + WHEEL as u32 - 1) as usize % WHEEL];
        self.entries[place as usize].next_waiting = std::mem::replace(slot, place);
        self.waiting += 1;
    }

    /// Lets one issue slot pass, and tells whether that made anything ready.
    #[inline]
    fn tick(&mut self) -> bool {
        self.now += 1;
        let first = std::mem::replace(&mut self.wheel[self.now as usize % WHEEL], NONE);
        let mut place = first;
        while place != NONE {
            self.make_ready(place);
            self.waiting -= 1;
            place = self.entries[place as usize].next_waiting;
        }
        first != NONE
    }

    fn stall(&mut self) {
        while !self.tick() {}
    }

    #[inline]
    fn choose(&mut self, task: &Task, end: u32) -> Option<u32> {
        // Once a node has been refused for its registers, later ones must not take those that come free.
        let mut is_full = [false; 2];
        for is_urgent in [true, false] {
            let (mut from, mut refusals) = (self.head, 0);
            while let Some(place) = (if is_urgent { &self.urgent } else { &self.ready }).next(from, end) {
                from = place + 1;
                let node = task.baseline[place as usize];
                if task.graph.nodes[node as usize].passes > 0 && self.matrix_free_at > self.now {
                    self.ready.set(place, false);
                    self.urgent.set(place, false);
                    self.make_ready_at(place, self.matrix_free_at);
                    continue;
                }
                let is_due = !is_urgent || self.entries[place as usize].urgent_from <= self.head;
                if is_due && (place == self.head || self.try_to_jump(task, place, &mut is_full)) {
                    return Some(place);
                }
                refusals += 1;
                if refusals == if is_urgent { 2 } else { MOST_REFUSALS } {
                    break;
                }
            }
        }
        None
    }

    fn try_to_jump(&mut self, task: &Task, place: u32, is_full: &mut [bool; 2]) -> bool {
        let growth = self.readers.growth(task.graph, task.baseline[place as usize]);
        let skipped = self.head as usize..place as usize;
        for bank in (0..2).filter(|&bank| growth[bank] > 0) {
            // The pressure before the head counts as well.
            let peak = || self.profile[bank][skipped.start.max(1) - 1..skipped.end].iter().copied().fold(0, i16::max);
            if is_full[bank] || i32::from(peak()) + growth[bank] > task.budget[bank] {
                is_full[bank] = true;
                return false;
            }
        }
        for bank in (0..2).filter(|&bank| growth[bank] != 0) {
            let profile = &mut self.profile[bank][skipped.start.max(1) - 1..skipped.end];
            profile.iter_mut().for_each(|live| *live = live.saturating_add(growth[bank] as i16));
        }
        true
    }

    #[inline]
    fn place(&mut self, task: &Task, place: u32) {
        let node = task.baseline[place as usize];
        let (info, issued_at) = (&task.graph.nodes[node as usize], self.now);
        self.readers.run(task.graph, node);
        self.ready.set(place, false);
        self.urgent.set(place, false);
        self.placed.set(place, true);
        while self.placed.contains(self.head) {
            self.head += 1;
        }
        if info.passes > 0 {
            self.matrix_free_at = issued_at + u32::from(info.passes);
        }
        if !info.is_free {
            self.tick();
        }
        for edge in task.graph.outgoing(node) {
            let successor = self.places[(edge.to - task.first_node) as usize];
            let entry = &mut self.entries[successor as usize];
            entry.ready_at = entry.ready_at.max(issued_at + edge.latency);
            entry.unplaced_predecessors -= 1;
            if let Entry { unplaced_predecessors: 0, ready_at, .. } = *entry {
                self.make_ready_at(successor, ready_at);
            }
        }
    }
}
