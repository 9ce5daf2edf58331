//! Orders the instructions of each block. No instruction leaves its block, so liveness between blocks still holds.
//!
//! Each block first gets a *baseline*: the source's order, or a lazier one if that needs fewer registers. The highest
//! pressure among the baselines decides the function's occupancy. The registers that this occupancy leaves are then
//! spent on hiding latency. A block with scheduling groups gets the order that they ask for instead.

mod facts;
mod graph;
mod groups;
mod latency;
mod memory;
mod pressure;

use std::ops::Range;

use facts::Facts;
use graph::{Graph, Region};
use latency::{Duration, ListScheduler};
use pressure::{Laziness, Sinker, peak};
use wavefold_isa::{Inst, Target};
use wavefold_mir::Function;

use crate::liveness::Liveness;

#[derive(Default)]
pub struct Scheduler {
    facts: Option<Facts>,
    graph: Graph,
    regions: Vec<Region>,
    sinker: Sinker,
    list: ListScheduler,
    /// The nodes of all blocks, each block's in the places of its own.
    baseline: Vec<u32>,
    /// The instructions in the source's order.
    source: Vec<Inst>,
}

impl Scheduler {
    /// Chooses the baselines, and returns their highest pressure in each bank. Below `ample`, less is no better.
    pub fn analyse(
        &mut self,
        function: &mut Function,
        target: &Target,
        liveness: &Liveness,
        ample: [u32; 2],
    ) -> [u32; 2] {
        let mut kept = self.facts.take();
        let facts = Facts::reuse(&mut kept, target);
        self.graph.begin(function);
        self.regions.clear();
        self.baseline.clear();
        self.baseline.push(0);
        let mut highest = [0; 2];
        // Vector registers matter more.
        let excess = |peak: [u32; 2]| peak[0].saturating_sub(ample[0]) + 2 * peak[1].saturating_sub(ample[1]);
        for number in 0..function.blocks.len() as u32 {
            let region = self.graph.add(function, target, liveness, facts, number);
            let nodes = region.nodes.start as usize..region.nodes.end as usize;
            let mut most = peak(&region, self.graph.nodes[nodes.clone()].iter().map(|node| node.growth));
            self.baseline.extend(region.nodes.clone());
            if region.has_groups {
                let members = groups::members(&self.graph, &region, &function.insts);
                self.sinker.follow(&mut self.graph, &region, &members);
                most = self.sinker.peak(&region);
                self.adopt(nodes.clone());
            }
            for laziness in [Laziness::Growing, Laziness::Layered, Laziness::All, Laziness::None] {
                // The more drastic orders are for blocks that hold back the vector registers by their own doing.
                let is_peak = most[1] > ample[1].max(highest[1]).max(region.pressure[1] + 16);
                let is_wanted = match laziness {
                    Laziness::Growing => excess(most) > 0 && nodes.len() > 2,
                    Laziness::Layered => is_peak && self.graph.nodes[nodes.clone()].iter().any(|node| node.passes > 0),
                    Laziness::All => is_peak,
                    Laziness::None => is_peak && most[1] > region.pressure[1] + 64,
                };
                if !is_wanted || region.has_groups {
                    continue;
                }
                self.sinker.run(&mut self.graph, &region, laziness);
                let lazy = self.sinker.peak(&region);
                if excess(lazy) + u32::from(laziness != Laziness::Growing) <= excess(most) {
                    self.adopt(nodes.clone());
                    most = lazy;
                }
            }
            highest = [0, 1].map(|bank| highest[bank].max(most[bank]));
            self.regions.push(region);
        }
        self.facts = kept;
        self.source = std::mem::replace(&mut function.insts, std::mem::take(&mut function.spare));
        highest
    }

    /// Once the order is final, leaves the function the memory of the source's.
    pub fn finish(&mut self, function: &mut Function) {
        self.source.clear();
        function.spare = std::mem::take(&mut self.source);
    }

    /// Makes the sinker's order the baseline of `nodes`.
    fn adopt(&mut self, nodes: Range<usize>) {
        for (place, &(node, growth)) in self.baseline[nodes].iter_mut().zip(&self.sinker.order) {
            (*place, self.graph.nodes[node as usize].growth) = (node, growth);
        }
    }

    /// Gives the analysed function its instructions, in an order that stays within `budget` where the baseline does.
    /// Returns the time that a wave would take, if each loop ran a few times.
    pub fn order(&mut self, function: &mut Function, budget: [u32; 2]) -> Duration {
        let Function { insts, blocks, .. } = function;
        insts.clear();
        insts.reserve(self.source.len());
        let mut emit = |node: u32| self.source[self.graph.insts(node)].iter().for_each(|&inst| insts.push(inst));
        let mut sum = Duration::default();
        for (region, block) in self.regions.iter().zip(blocks) {
            let baseline = &self.baseline[region.nodes.start as usize..region.nodes.end as usize];
            let mut duration = Duration { total: baseline.len() as u64, starved: 0 };
            if region.has_latency && !region.has_groups && baseline.len() > 2 {
                duration = self.list.run(&self.graph, region, baseline, budget, &mut emit);
            } else {
                baseline.iter().for_each(|&node| emit(node));
            }
            let weight = 8u64.pow(block.loop_depth.min(4).into());
            sum.total += weight * duration.total;
            sum.starved += weight * duration.starved;
        }
        sum
    }
}
