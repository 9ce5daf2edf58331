//! The register pressure of an order, and orders that may need fewer registers than the source's.

use super::graph::{Graph, Region};
use crate::table::{NONE, refill};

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
    /// The longest chain that leads to it: of any nodes, or for `Layered` of matrix nodes.
    depth: u32,
    /// How many of its predecessors have yet to run; `NONE` once it has run itself.
    unplaced: u32,
}

/// Which nodes wait until something needs them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Laziness {
    /// Those that hold more registers after they have run than before. This keeps the source's grouping.
    #[default]
    Growing,
    /// All that have a result. This interleaves phases, such as a cipher's key schedule and its rounds.
    All,
    /// As `All`, but matrix instructions go in layers: one step of every sum, which shares its factors, then the next.
    Layered,
    /// None. This keeps phases interleaved where the source has them so.
    None,
}

#[derive(Default)]
pub struct Sinker {
    laziness: Laziness,
    nodes: Vec<Lazy>,
    /// The matrix nodes that wait for their layer, each after its depth.
    layers: Vec<(u32, u32)>,
    /// Nodes, each with whether what it depends on is above it.
    stack: Vec<(u32, bool)>,
    lazy_order: Vec<u32>,
    /// The nodes in their new order, each with its growth there.
    pub order: Vec<(u32, [i16; 2])>,
}

impl Sinker {
    pub fn peak(&self, region: &Region) -> [u32; 2] {
        peak(region, self.order.iter().map(|&(_, growth)| growth))
    }

    fn begin(&mut self, region: &Region, laziness: Laziness) {
        self.laziness = laziness;
        let unweighed = Lazy { share: WHOLE as u16, is_waiting: false, defines: [0; 2], depth: 0, unplaced: 0 };
        refill(&mut self.nodes, region.nodes.len(), unweighed);
        self.lazy_order.clear();
    }

    /// Places `leaders` in turn, each after what it depends on, and then the rest.
    pub fn follow(&mut self, graph: &mut Graph, region: &Region, leaders: &[u32]) {
        self.begin(region, Laziness::None);
        let first = region.nodes.start;
        for node in region.nodes.clone() {
            self.weigh(graph, first, node);
            self.nodes[(node - first) as usize].is_waiting = true;
        }
        for node in leaders.iter().copied().chain(region.nodes.clone()) {
            if self.nodes[(node - first) as usize].is_waiting {
                self.place(graph, first, node);
            }
        }
        self.hasten(graph, first, first);
    }

    /// `region` must be the graph's latest.
    pub fn run(&mut self, graph: &mut Graph, region: &Region, laziness: Laziness) {
        self.begin(region, laziness);
        let first = region.nodes.start;
        let movable = first..region.nodes.end - u32::from(region.has_fixed_tail);
        for node in movable.clone() {
            if !self.weigh(graph, first, node) {
                self.place_layers(graph, first);
                self.place(graph, first, node);
            } else if laziness == Laziness::Layered && graph.nodes[node as usize].passes > 0 {
                self.layers.push((self.nodes[(node - first) as usize].depth, node));
            }
        }
        self.place_layers(graph, first);
        // What is left feeds other blocks. Starting from the ends of its chains keeps it lazy.
        for node in movable.clone() {
            if self.nodes[(node - first) as usize].is_waiting
                && (laziness == Laziness::Growing || graph.is_last_of_chain(node))
            {
                self.place(graph, first, node);
            }
        }
        for node in movable.clone().filter(|_| laziness != Laziness::Growing) {
            if self.nodes[(node - first) as usize].is_waiting {
                self.place(graph, first, node);
            }
        }
        for node in movable.end..region.nodes.end {
            self.weigh(graph, first, node);
            self.lazy_order.push(node);
        }
        self.hasten(graph, first, movable.end);
    }

    /// Finds each node's growth, and on the way runs those before `end` that free vector registers as soon as it can.
    fn hasten(&mut self, graph: &mut Graph, first: u32, end: u32) {
        let Self { nodes, stack, order, lazy_order, .. } = self;
        order.clear();
        for &start in &*lazy_order {
            let mut next = Some(start).filter(|&node| nodes[(node - first) as usize].unplaced != NONE);
            while let Some(node) = next {
                let lazy = &mut nodes[(node - first) as usize];
                let (mut growth, (reads, registers)) = (lazy.defines, graph.reads(node));
                lazy.unplaced = NONE;
                for read in reads {
                    let readers = &mut registers[read.register as usize].readers;
                    *readers = readers.wrapping_sub(1);
                    growth[read.bank as usize] = growth[read.bank as usize].wrapping_sub((*readers == 0).into());
                }
                order.push((node, growth));
                graph.outgoing(node).for_each(|edge| {
                    let unplaced = &mut nodes[(edge.to - first) as usize].unplaced;
                    *unplaced -= 1;
                    if *unplaced == 0 && edge.to < end && graph.nodes[edge.to as usize].most_growth[1] < 0 {
                        stack.push((edge.to, false));
                    }
                });
                next = stack.pop().map(|(node, _)| node);
            }
        }
        graph.restore_readers();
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
        let mut lazy = Lazy {
            share: WHOLE as u16,
            is_waiting: kept < added * WHOLE,
            defines,
            depth: 0,
            unplaced: graph.incoming(node).len() as u32,
        };
        if self.laziness == Laziness::None {
            lazy.is_waiting = false;
        } else if self.laziness != Laziness::Growing {
            let depths = graph.incoming(node).iter().map(|edge| self.nodes[(edge.from - first) as usize].depth);
            let counts = self.laziness == Laziness::All || graph.nodes[node as usize].passes > 0;
            (lazy.is_waiting, lazy.depth) = (added > 0, depths.max().unwrap_or(0) + u32::from(counts));
        } else if lazy.is_waiting {
            lazy.share = (kept / added) as u16;
        }
        self.nodes[(node - first) as usize] = lazy;
        lazy.is_waiting
    }

    #[inline]
    fn place_layers(&mut self, graph: &Graph, first: u32) {
        if self.layers.is_empty() {
            return;
        }
        let mut layers = std::mem::take(&mut self.layers);
        layers.sort_unstable();
        for (_, node) in layers.drain(..) {
            if self.nodes[(node - first) as usize].is_waiting {
                self.place(graph, first, node);
            }
        }
        self.layers = layers;
    }

    /// Places the waiting nodes that `node` depends on, the deepest first if depths are known, and then `node`.
    #[inline]
    fn place(&mut self, graph: &Graph, first: u32, node: u32) {
        let Self { nodes, stack, lazy_order, .. } = self;
        nodes[(node - first) as usize].is_waiting = true;
        let mut next = Some((node, false));
        while let Some((node, is_expanded)) = next {
            if is_expanded {
                lazy_order.push(node);
            } else if std::mem::take(&mut nodes[(node - first) as usize].is_waiting) {
                stack.push((node, true));
                let above = stack.len();
                for edge in graph.incoming(node).iter().rev() {
                    if nodes[(edge.from - first) as usize].is_waiting {
                        stack.push((edge.from, false));
                    }
                }
                if self.laziness == Laziness::All {
                    stack[above..].sort_by_key(|&(node, _)| nodes[(node - first) as usize].depth);
                }
            }
            next = stack.pop();
        }
    }
}
