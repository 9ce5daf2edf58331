//! Orders the instructions of each block. No instruction leaves its block, so liveness between blocks still holds.
//!
//! Each block first gets a *baseline*: the source's order, or a lazier one if that needs fewer registers. The highest
//! pressure among the baselines decides the function's occupancy. The registers that this occupancy leaves are then
//! spent on hiding latency.

mod graph;
mod latency;
mod memory;
mod pressure;

use graph::Graph;
use latency::ListScheduler;
use pressure::Sinker;
use wavefold_hazard::Model;
use wavefold_isa::{Inst, Target};
use wavefold_mir::Function;

use crate::liveness::Liveness;

#[derive(Default)]
pub struct Scheduler {
    model: Option<Model>,
    graph: Graph,
    sinker: Sinker,
    list: ListScheduler,
    /// The nodes of all blocks.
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
        self.graph.build(function, target, liveness, Model::reuse(&mut self.model, target));
        std::mem::swap(&mut self.source, &mut function.insts);
        self.baseline.clear();
        self.baseline.extend(0..self.graph.nodes.len() as u32 - 1);
        let mut highest = [0; 2];
        // Vector registers matter more.
        let excess = |peak: [u32; 2]| peak[0].saturating_sub(ample[0]) + 2 * peak[1].saturating_sub(ample[1]);
        for region in &self.graph.regions {
            let baseline = &mut self.baseline[region.nodes.start as usize..region.nodes.end as usize];
            let mut peak = self.list.readers.measure(&self.graph, region, baseline, |_| {});
            if excess(peak) > 0 && baseline.len() > 2 {
                self.sinker.run(&self.graph, region);
                let lazy = self.list.readers.measure(&self.graph, region, &self.sinker.order, |_| {});
                if excess(lazy) <= excess(peak) {
                    baseline.copy_from_slice(&self.sinker.order);
                    peak = lazy;
                }
            }
            highest = [0, 1].map(|bank| highest[bank].max(peak[bank]));
        }
        highest
    }

    /// Gives the analysed function its instructions, in an order that stays within `budget` where the baseline does.
    pub fn order(&mut self, function: &mut Function, budget: [u32; 2]) {
        function.insts.clear();
        let mut emit =
            |node: u32| self.source[self.graph.insts(node)].iter().for_each(|&inst| function.insts.push(inst));
        for region in &self.graph.regions {
            let baseline = &self.baseline[region.nodes.start as usize..region.nodes.end as usize];
            if baseline.len() > 2 {
                self.list.run(&self.graph, region, baseline, budget, &mut emit);
            } else {
                baseline.iter().for_each(|&node| emit(node));
            }
        }
    }
}
