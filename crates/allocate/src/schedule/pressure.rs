//! The register pressure of an order, and an order that needs fewer registers than the source's.

use super::graph::{Graph, Region};
use crate::table::refill;

/// The fixed-point scale of `Lazy::share`.
const WHOLE: u32 = 256;
/// What a register of each bank counts for. Scalar registers are the cheaper ones.
const WEIGHTS: [u32; 2] = [1, 4];

/// For each bank, the most registers that are live if the nodes of `region` add `growths` in turn.
#[inline]
pub fn peak(region: &Region, growths: impl Iterator<Item = [i16; 2]>) -> [u32; 2] {
    let mut live = region.pressure.map(|count| count as i32);
    let mut peak = live;
    for growth in growths {
        for bank in 0..2 {
            live[bank] += i32::from(growth[bank]);
            peak[bank] = peak[bank].max(live[bank]);
        }
    }
    peak.map(|count| count as u32)
}

#[derive(Clone, Copy)]
struct Lazy {
    /// The registers that waiting would keep alive for each one of its results, at most one.
    share: u16,
    is_waiting: bool,
    defines: [i16; 2],
}

/// Delays each node that holds more registers after it has run than before, until something needs it.
#[derive(Default)]
pub struct Sinker {
    nodes: Vec<Lazy>,
    /// Nodes, each with the number of its edges that were followed.
    stack: Vec<(u32, u32)>,
    /// The nodes in their new order, each with its growth there.
    pub order: Vec<(u32, [i16; 2])>,
}

impl Sinker {
    /// `region` must be the graph's latest. Its counts of readers are used up.
    pub fn run(&mut self, graph: &mut Graph, region: &Region) {
        let first = region.nodes.start;
        refill(&mut self.nodes, region.nodes.len(), Lazy { share: WHOLE as u16, is_waiting: false, defines: [0; 2] });
        self.order.clear();
        let movable = first..region.nodes.end - u32::from(region.has_fixed_tail);
        for node in movable.clone() {
            if !self.weigh(graph, first, node) {
                self.place(graph, first, node);
            }
        }
        for node in movable.clone() {
            if self.nodes[(node - first) as usize].is_waiting {
                self.place(graph, first, node);
            }
        }
        for node in movable.end..region.nodes.end {
            self.weigh(graph, first, node);
            self.order.push((node, [0; 2]));
        }
        for (node, growth) in &mut self.order {
            *growth = self.nodes[(*node - first) as usize].defines;
            let (reads, registers) = graph.reads(*node);
            for read in reads {
                let readers = &mut registers[read.register as usize].readers;
                *readers = readers.wrapping_sub(1);
                growth[read.bank as usize] = growth[read.bank as usize].wrapping_sub((*readers == 0).into());
            }
        }
    }

    /// Decides whether `node` waits. A source that several nodes read is charged to each in part.
    #[inline]
    fn weigh(&mut self, graph: &mut Graph, first: u32, node: u32) -> bool {
        let (mut defines, mut kept) = (graph.nodes[node as usize].most_growth, 0);
        let (reads, registers) = graph.reads(node);
        for read in reads {
            let register = &registers[read.register as usize];
            let share = self.nodes.get(register.def.wrapping_sub(first) as usize).map_or(WHOLE, |def| def.share.into());
            kept += WEIGHTS[read.bank as usize] * share / register.readers.max(1);
            defines[read.bank as usize] = defines[read.bank as usize].wrapping_add((register.readers == 1).into());
        }
        let added = (0..2).map(|bank| WEIGHTS[bank] * defines[bank].max(0) as u32).sum::<u32>();
        let is_waiting = kept < added * WHOLE;
        let share = if is_waiting { kept / added } else { WHOLE } as u16;
        self.nodes[(node - first) as usize] = Lazy { share, is_waiting, defines };
        is_waiting
    }

    /// Places the waiting nodes that `node` depends on, and then `node`.
    fn place(&mut self, graph: &Graph, first: u32, node: u32) {
        let mut next = Some((node, 0));
        while let Some((node, followed)) = next {
            self.nodes[(node - first) as usize].is_waiting = false;
            let edges = &graph.incoming(node)[followed as usize..];
            next = match edges.iter().position(|edge| self.nodes[(edge.from - first) as usize].is_waiting) {
                Some(found) => {
                    self.stack.push((node, followed + found as u32 + 1));
                    Some((edges[found].from, 0))
                }
                None => {
                    self.order.push((node, [0; 2]));
                    self.stack.pop()
                }
            };
        }
    }
}
