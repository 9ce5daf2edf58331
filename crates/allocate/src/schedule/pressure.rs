//! The register pressure of an order, and an order that needs fewer registers than the source's.

use super::graph::{Graph, Region};
use crate::table::{NONE, refill};

/// The fixed-point scale of `Sinker::shares`.
const WHOLE: u32 = 256;

/// Counts, for each local, the readers that have yet to run.
#[derive(Default)]
pub struct Readers(Vec<u32>);

impl Readers {
    pub fn reset(&mut self, graph: &Graph, region: &Region) {
        self.0.resize(graph.locals.len(), 0);
        for index in region.locals.start as usize..region.locals.end as usize {
            self.0[index] = graph.locals[index].readers + u32::from(graph.locals[index].survives);
        }
    }

    /// For each bank, how many more registers would be live if `node` ran now.
    #[inline]
    pub fn growth(&self, graph: &Graph, node: u32) -> [i32; 2] {
        let mut growth = graph.nodes[node as usize].defines.map(i32::from);
        for read in graph.reads(node) {
            growth[read.bank as usize] -= i32::from(self.0[read.local as usize] == 1);
        }
        growth
    }

    #[inline]
    pub fn run(&mut self, graph: &Graph, node: u32) {
        graph.reads(node).iter().for_each(|read| self.0[read.local as usize] -= 1);
    }

    /// Runs `order`, gives `record` the pressure after each node, and returns the peak.
    #[inline]
    pub fn measure(
        &mut self,
        graph: &Graph,
        region: &Region,
        order: &[u32],
        mut record: impl FnMut([i32; 2]),
    ) -> [u32; 2] {
        self.reset(graph, region);
        let mut live = region.pressure.map(|count| count as i32);
        let mut peak = live;
        for &node in order {
            let growth = self.growth(graph, node);
            self.run(graph, node);
            live = [0, 1].map(|bank| live[bank] + growth[bank]);
            peak = [0, 1].map(|bank| peak[bank].max(live[bank]));
            record(live);
        }
        peak.map(|count| count as u32)
    }
}

/// Delays each node that holds more registers after it has run than before, until something needs it.
#[derive(Default)]
pub struct Sinker {
    /// For each node, the registers that waiting would keep alive for each dword of its results, at most one.
    shares: Vec<u32>,
    is_waiting: Vec<bool>,
    /// Nodes, each with the number of its edges that were followed.
    stack: Vec<(u32, u32)>,
    pub order: Vec<u32>,
}

impl Sinker {
    pub fn run(&mut self, graph: &Graph, region: &Region) {
        let (first, count) = (region.nodes.start, region.nodes.len());
        refill(&mut self.shares, count, WHOLE);
        refill(&mut self.is_waiting, count, false);
        self.order.clear();
        let movable = first..region.nodes.end - u32::from(region.has_fixed_tail);
        for node in movable.clone() {
            // A source that several nodes read is charged to each in part.
            let mut kept = [0; 2];
            for read in graph.reads(node) {
                let local = &graph.locals[read.local as usize];
                let share = if local.def == NONE { WHOLE } else { self.shares[(local.def - first) as usize] };
                kept[read.bank as usize] += if local.survives { 0 } else { share / local.readers };
            }
            let defines = graph.nodes[node as usize].defines.map(u32::from);
            // Scalar registers are the cheaper ones.
            let weigh = |dwords: [u32; 2]| dwords[0] + 4 * dwords[1];
            if weigh(kept) < weigh(defines) * WHOLE {
                self.shares[(node - first) as usize] = weigh(kept) / weigh(defines);
                self.is_waiting[(node - first) as usize] = true;
            } else {
                self.place(graph, first, node);
            }
        }
        for node in movable.clone() {
            if self.is_waiting[(node - first) as usize] {
                self.place(graph, first, node);
            }
        }
        self.order.extend(movable.end..region.nodes.end);
    }

    /// Places the waiting nodes that `node` depends on, and then `node`.
    fn place(&mut self, graph: &Graph, first: u32, node: u32) {
        self.is_waiting[(node - first) as usize] = false;
        self.stack.push((node, 0));
        while let Some((node, followed)) = self.stack.pop() {
            let Some(edge) = graph.incoming(node).get(followed as usize) else {
                self.order.push(node);
                continue;
            };
            self.stack.push((node, followed + 1));
            if std::mem::take(&mut self.is_waiting[(edge.from - first) as usize]) {
                self.stack.push((edge.from, 0));
            }
        }
    }
}
