//! Improves a baseline order for latency, without taking the pressure past a budget.
//!
//! Time is simulated. Loads and matrix instructions that lie a little way ahead are *urgent*, with all that they depend
//! on, and go as soon as they can: first the loads from memory, which take longest, and their addresses.
//! Otherwise the first node of the baseline that would not stall goes. A node may jump
//! the queue only if the registers that it adds fit at every place that it jumps over. The baseline's next node
//! therefore always fits, and there is no dead end.

use super::graph::{Graph, Node, Region};
use crate::table::{NONE, refill};

/// More than any latency.
const WHEEL: usize = 512;
/// How far ahead in the baseline a node may be taken from.
const HORIZON: u32 = 512;
/// The classes of node that are looked for in turn.
const FAR: usize = 0;
const URGENT: usize = 1;
const ANY: usize = 2;
/// How many nodes may be refused in one search for each class.
const MOST_REFUSALS: [u32; 3] = [2, 2, 6];

/// Simulated issue slots.
#[derive(Clone, Copy, Default)]
pub struct Duration {
    pub total: u64,
    /// Those that were lost while something was held back for want of vector registers.
    pub starved: u64,
}

/// What is known of a node.
#[derive(Clone, Copy)]
struct Entry {
    /// Its place in the baseline.
    place: u32,
    unplaced_predecessors: u32,
    /// When its sources are ready. While it waits for that, the next node that waits for the same time.
    ready_at: u32,
    /// It is `FAR`, and `URGENT`, once the head of the baseline has come this far.
    due_from: [u32; 2],
}

/// Each of these has one bit for each of 64 places in the baseline.
#[derive(Clone, Copy, Default)]
struct Places {
    placed: u64,
    /// For each class, the ready ones that are in it or will be.
    ready: [u64; 3],
}

#[derive(Default)]
pub struct ListScheduler {
    entries: Vec<Entry>,
    profile: [Vec<i16>; 2],
    places: Vec<Places>,
    wheel: Vec<u32>,
}

struct Simulation<'a> {
    graph: &'a Graph,
    baseline: &'a [u32],
    first_node: u32,
    budget: [i32; 2],

    entries: &'a mut [Entry],
    /// For each bank and place, the pressure before it, with what has jumped over it.
    profile: [&'a mut [i16]; 2],
    places: &'a mut [Places],
    /// By time, the first node that becomes ready then.
    wheel: &'a mut [u32; WHEEL],
    waiting: u32,
    now: u32,
    matrix_free_at: u32,
    /// The first place whose node has not run.
    head: u32,
    /// Nothing is `FAR`, or `URGENT`, until the head has come this far.
    calm_until: [u32; 2],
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
    ) -> Duration {
        for (bank, profile) in self.profile.iter_mut().enumerate() {
            let mut live = region.pressure[bank] as i32;
            profile.clear();
            profile.push(live.min(i32::from(i16::MAX / 2)) as i16);
            profile.extend(baseline.iter().map(|&node| {
                live += i32::from(graph.nodes[node as usize].growth[bank]);
                live.min(i32::from(i16::MAX / 2)) as i16
            }));
        }
        refill(
            &mut self.entries,
            baseline.len(),
            Entry { place: 0, unplaced_predecessors: 0, ready_at: 0, due_from: [NONE; 2] },
        );
        refill(&mut self.places, baseline.len() / 64 + 1, Places::default());
        self.wheel.resize(WHEEL, NONE);
        let mut simulation = Simulation {
            graph,
            baseline,
            first_node: region.nodes.start,
            budget: budget.map(|count| count as i32),
            entries: &mut self.entries,
            profile: self.profile.each_mut().map(Vec::as_mut_slice),
            places: &mut self.places,
            wheel: self.wheel.first_chunk_mut().expect("it was just sized"),
            waiting: 0,
            now: 0,
            matrix_free_at: 0,
            head: 0,
            calm_until: [NONE; 2],
        };
        simulation.prepare();
        let end = baseline.len() as u32 - u32::from(region.has_fixed_tail);
        let mut starved = 0;
        while simulation.head < end {
            // Once a node has been refused for its registers, later ones must not take those that come free.
            let (mut is_full, before) = ([false; 2], simulation.now);
            if let Some(place) = simulation.choose(end, &mut is_full) {
                emit(simulation.place(place));
            } else {
                simulation.stall();
                starved += u64::from(is_full[1]) * u64::from(simulation.now - before);
            }
        }
        let duration = Duration { total: simulation.now.into(), starved };
        baseline[end as usize..].iter().for_each(|&node| emit(node));
        while simulation.waiting > 0 {
            simulation.stall();
        }
        duration
    }
}

impl Simulation<'_> {
    #[inline(always)]
    fn entry(&mut self, node: u32) -> &mut Entry {
        &mut self.entries[(node - self.first_node) as usize]
    }

    #[inline(always)]
    fn prepare(&mut self) {
        for (place, &node) in self.baseline.iter().enumerate().rev() {
            let (info, incoming) = (&self.graph.nodes[node as usize], self.graph.incoming(node));
            let (place, entry) = (place as u32, self.entry(node));
            (entry.place, entry.unplaced_predecessors) = (place, incoming.len() as u32);
            let own = place.saturating_sub((4 * u32::from(info.latency)).min(HORIZON - 1));
            for (due_from, applies) in entry.due_from.iter_mut().zip([info.is_far(), info.is_slow]) {
                *due_from = if applies {
                    own.min(*due_from)
                } else if *due_from > place {
                    NONE
                } else {
                    *due_from
                };
            }
            let [far, urgent] = entry.due_from;
            if urgent != NONE {
                for edge in incoming {
                    let is_operand = edge.latency > 0 || self.graph.nodes[edge.from as usize].latency == 0;
                    let earlier = &mut self.entry(edge.from).due_from;
                    *earlier = [earlier[FAR].min(if is_operand { far } else { NONE }), earlier[URGENT].min(urgent)];
                }
            }
            if incoming.is_empty() {
                self.make_ready(node);
            }
        }
    }

    #[inline(always)]
    fn make_ready(&mut self, node: u32) {
        let Entry { place, due_from, .. } = *self.entry(node);
        let ready = &mut self.places[place as usize / 64].ready;
        ready[ANY] |= 1 << (place % 64);
        for class in [FAR, URGENT] {
            ready[class] |= u64::from(due_from[class] != NONE) << (place % 64);
            self.calm_until[class] = self.calm_until[class].min(due_from[class]);
        }
    }
    #[inline(always)]
    fn withdraw(&mut self, place: u32) -> &mut Places {
        let places = &mut self.places[place as usize / 64];
        places.ready = places.ready.map(|ready| ready & !(1 << (place % 64)));
        places
    }

    #[inline(always)]
    fn make_ready_at(&mut self, node: u32, time: u32) {
        if time <= self.now {
            return self.make_ready(node);
        }
        let slot = &mut self.wheel[time.min(self.now + WHEEL as u32 - 1) as usize % WHEEL];
        self.entry(node).ready_at = std::mem::replace(slot, node);
        self.waiting += 1;
    }

    /// Lets one issue slot pass.
    #[inline(always)]
    fn tick(&mut self) {
        self.now += 1;
        let mut node = std::mem::replace(&mut self.wheel[self.now as usize % WHEEL], NONE);
        while node != NONE {
            self.make_ready(node);
            self.waiting -= 1;
            node = self.entry(node).ready_at;
        }
    }

    /// Lets time pass until something becomes ready.
    #[inline(always)]
    fn stall(&mut self) {
        while self.wheel[(self.now as usize + 1) % WHEEL] == NONE {
            self.now += 1;
        }
        self.tick();
    }

    /// The first ready place of a class from `start` on, if it is before `end`.
    #[inline(always)]
    fn next(&self, class: usize, start: u32, end: u32) -> Option<u32> {
        let members = |word: u32| self.places[word as usize].ready[class];
        let mut word = start / 64;
        let mut bits = members(word) & u64::MAX << (start % 64);
        while bits == 0 && 64 * (word + 1) < end {
            word += 1;
            bits = members(word);
        }
        Some(64 * word + bits.trailing_zeros()).filter(|&place| bits != 0 && place < end)
    }

    #[inline(always)]
    fn choose(&mut self, end: u32, is_full: &mut [bool; 2]) -> Option<u32> {
        let end = end.min(self.head + HORIZON);
        for class in [FAR, URGENT] {
            if self.head >= self.calm_until[class] {
                self.calm_until[class] = self.head + HORIZON / 16;
                if let Some(place) = self.search(class, end, is_full) {
                    return Some(place);
                }
            }
        }
        self.search(ANY, end, is_full)
    }
    #[inline(always)]
    fn search(&mut self, class: usize, end: u32, is_full: &mut [bool; 2]) -> Option<u32> {
        let (mut from, mut refusals) = (self.head, 0);
        while let Some(place) = self.next(class, from, end) {
            from = place + 1;
            let node = self.baseline[place as usize];
            if self.matrix_free_at > self.now && self.graph.nodes[node as usize].passes > 0 {
                self.withdraw(place);
                self.make_ready_at(node, self.matrix_free_at);
                continue;
            }
            let mut is_due = true;
            if class != ANY {
                let due_from = self.entry(node).due_from[class];
                self.calm_until[class] = self.calm_until[class].min(due_from);
                is_due = due_from <= self.head;
            }
            if is_due && (place == self.head || self.try_to_jump(node, place, class, is_full)) {
                return Some(place);
            }
            refusals += 1;
            if refusals == MOST_REFUSALS[class] {
                break;
            }
        }
        None
    }

    #[inline(always)]
    fn try_to_jump(&mut self, node: u32, place: u32, class: usize, is_full: &mut [bool; 2]) -> bool {
        let Node { growth: in_baseline, most_growth: mut growth, .. } = self.graph.nodes[node as usize];
        if in_baseline[1] < growth[1] && self.is_last_reader(node) {
            growth[1] = in_baseline[1];
        }
        let skipped = self.head as usize..place as usize + 1;
        for bank in 0..2 {
            // Far loads hold their registers for long, so they leave some to the loads in between.
            let spared = if class == FAR { self.budget[bank] / 8 } else { 0 };
            let room = (self.budget[bank] - spared - i32::from(growth[bank])) as i16;
            if growth[bank] > 0 && (is_full[bank] || exceeds(&self.profile[bank][skipped.clone()], room)) {
                is_full[bank] |= class != FAR;
                return false;
            }
        }
        for bank in (0..2).filter(|&bank| growth[bank] != 0) {
            raise(&mut self.profile[bank][skipped.clone()], growth[bank]);
        }
        true
    }

    /// Whether all else that reads its sources has run. Sources with many readers, such as constants, do not count.
    fn is_last_reader(&self, node: u32) -> bool {
        const MOST_READERS: usize = 6;
        let has_run = |reader: u32| {
            let place = self.entries[(reader - self.first_node) as usize].place;
            reader == node || self.places[place as usize / 64].placed >> (place % 64) & 1 != 0
        };
        self.graph.incoming(node).iter().all(|edge| {
            let mut readers = self.graph.outgoing(edge.from).map(|edge| edge.to);
            readers.clone().nth(MOST_READERS).is_some() || readers.all(has_run)
        })
    }

    /// Runs the node at `place`, and returns it.
    #[inline(always)]
    fn place(&mut self, place: u32) -> u32 {
        let (graph, node, issued_at) = (self.graph, self.baseline[place as usize], self.now);
        let info = &graph.nodes[node as usize];
        self.withdraw(place).placed |= 1 << (place % 64);
        loop {
            let done = (self.places[self.head as usize / 64].placed >> (self.head % 64)).trailing_ones();
            self.head += done;
            if done == 0 || !self.head.is_multiple_of(64) {
                break;
            }
        }
        self.matrix_free_at = self.matrix_free_at.max(issued_at + u32::from(info.passes));
        if info.latency > 0 {
            self.tick();
        }
        graph.outgoing(node).for_each(|edge| {
            let entry = self.entry(edge.to);
            entry.ready_at = entry.ready_at.max(issued_at + edge.latency);
            entry.unplaced_predecessors -= 1;
            if let Entry { unplaced_predecessors: 0, ready_at, .. } = *entry {
                self.make_ready_at(edge.to, ready_at);
            }
        });
        node
    }
}

fn exceeds(profile: &[i16], limit: i16) -> bool {
    profile[0] > limit || profile.iter().copied().fold(0, i16::max) > limit
}

fn raise(profile: &mut [i16], growth: i16) {
    profile.iter_mut().for_each(|live| *live = live.wrapping_add(growth));
}
