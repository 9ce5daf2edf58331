//! Blocks, phis, branches, and the wave blocks that steer EXEC.
//!
//! Each block becomes up to four: a wave block that sets EXEC and skips on if no lane came, the body, a wave block
//! that saves and splits EXEC, and one for each edge that must record its lanes.

use wavefold_ir::Result;
use wavefold_ir::graph::{NONE, refill};
use wavefold_isa::Op::*;
use wavefold_isa::{Inst, Kind, Operand};
use wavefold_mir::{self as mir, Pinned};

use super::Emitter;
use super::compare::{AND, AND_NOT, ByWave, MOVE, OR};
use crate::analyse::{Class, Entry};
use crate::graph::{BOOL, Op, Ref, Space};
use crate::shape::Exit;

/// Until all blocks are written, a target with this bit is the entry of a block of the shape.
const SHAPE_BLOCK: u32 = 1 << 31;
/// Up to this cost, running blocks with no lanes is cheaper than testing for it.
const LONGEST_UNSKIPPED: u32 = 12;
/// The cost of what must not run with no lanes.
const UNSKIPPABLE: u32 = LONGEST_UNSKIPPED + 1;

#[derive(Clone, Default)]
struct Block {
    entry: u32,
    /// Its first and last lane blocks, which differ only around a waterfall loop.
    body: u32,
    tail: u32,
    /// The EXEC that it ran with, and its condition as a lane mask.
    exec: Operand,
    condition: Operand,
    /// The lanes that wait for it.
    waiting: Operand,
    /// A run of `Buffers::phis`, and how many predecessors have given their sources.
    phis: std::ops::Range<usize>,
    arrived: usize,
    /// The cost of all earlier blocks.
    cost_before: u32,
}

#[derive(Default)]
pub struct Buffers {
    blocks: Vec<Block>,
    phis: Vec<Ref>,
}

fn entry_of(block: u32) -> u32 {
    block | SHAPE_BLOCK
}

impl Emitter<'_> {
    fn state(&mut self, block: u32) -> &mut Block {
        &mut self.buffers.control.blocks[block as usize]
    }

    pub(super) fn blocks(&mut self) -> Result<()> {
        self.plan_blocks();
        let (shape, analysis) = (self.shape, self.analysis);
        for block in 0..shape.blocks.len() as u32 {
            (self.block, self.zero) = (block, Operand::NONE);
            self.memory.enter_block();
            self.state(block).entry = self.out.blocks.len() as u32;
            self.enter();
            let body = self.next();
            (self.state(block).body, self.state(block).tail) = (body, body);
            self.open(false);
            let phis = self.state(block).phis.clone();
            self.out.blocks[body as usize].phis = phis.start as u32..phis.end as u32;
            for &node in analysis.order.get(block) {
                let first = self.out.insts.len();
                self.node(node)?;
                if let Some(position) = self.graph.positions.get(node.index()) {
                    self.out.set_origin(first, position.0);
                }
            }
            self.leave();
        }
        self.link_blocks();
        Ok(())
    }

    /// Makes every phi, since its sources are filled in by predecessors, and prices the blocks.
    fn plan_blocks(&mut self) {
        let (shape, graph, analysis) = (self.shape, self.graph, self.analysis);
        refill(&mut self.buffers.control.blocks, shape.blocks.len() + 1, Block::default());
        self.buffers.control.phis.clear();
        let mut cost: u32 = 0;
        for block in 0..shape.blocks.len() as u32 {
            let (first, flow) = (self.out.phis.len(), analysis.flow(block));
            self.state(block).cost_before = cost;
            for &node in analysis.order.get(block) {
                cost += self.cost_with_no_lanes(node);
                if graph[node].op == Op::Phi {
                    let def = match graph[node].dwords {
                        BOOL if !flow.is_masked => self.mask_register(),
                        _ if analysis.class(node) == Class::Scalar => self.scalar_register(1),
                        _ => self.vector_register(1),
                    };
                    self.locate(node, def);
                    let start = self.out.phi_sources.len();
                    self.out.phi_sources.resize(start + graph.args(node).len(), (NONE, Operand::NONE));
                    self.out.phis.push(mir::Phi { def, sources: start as u32..self.out.phi_sources.len() as u32 });
                    self.buffers.control.phis.push(node);
                }
            }
            self.state(block).phis = first..self.out.phis.len();
            cost += match shape.block(block).exit {
                Exit::Jump(to) if to > block => 0,
                Exit::Branch(..) if flow.diverges => 3,
                _ => UNSKIPPABLE,
            };
            cost += if shape.is_header(block) { UNSKIPPABLE } else { 0 };
        }
    }

    fn cost_with_no_lanes(&self, node: Ref) -> u32 {
        match self.graph[node].op {
            Op::Const | Op::Undef | Op::Phi | Op::Part | Op::Tuple => 0,
            Op::Load | Op::Store
                if self.analysis.class(node) != Class::Scalar && !self.graph.access(node).is_ordered() =>
            {
                // A resource may have to be read from a lane, and there is none.
                if self.graph.access(node).space == Space::Buffer { UNSKIPPABLE } else { 3 }
            }
            Op::Store => 3,
            Op::Load | Op::Atomic | Op::Fence | Op::Call | Op::Special => UNSKIPPABLE,
            _ => 1,
        }
    }

    pub(super) fn open(&mut self, is_wave_block: bool) {
        let start = self.out.insts.len() as u32;
        (self.scc, self.has_lds_limit) = (Ref::NONE, false);
        self.out.blocks.push(mir::Block {
            phis: 0..0,
            insts: start..start,
            exit: mir::Exit::Return,
            lane_predecessors: Default::default(),
            is_wave_block,
            loop_depth: self.shape.innermost(self.block).map_or(0, |around| around.depth as u16),
        });
    }

    /// The number that the next block will get.
    pub(super) fn next(&self) -> u32 {
        self.out.blocks.len() as u32
    }

    pub(super) fn close(&mut self, exit: mir::Exit) {
        let end = self.out.insts.len() as u32;
        if let Some(block) = self.out.blocks.last_mut() {
            (block.insts.end, block.exit) = (end, exit);
        }
    }

    pub(super) fn continue_in_wave_block(&mut self) {
        self.close(mir::Exit::Jump(self.next()));
        self.open(true);
    }

    /// Goes on with the current block's body in a new block, `deeper` loops further in.
    pub(super) fn continue_in_lane_block(&mut self, deeper: u16) -> u32 {
        let next = self.next();
        self.close(mir::Exit::Jump(next));
        self.open(false);
        let previous = std::mem::replace(&mut self.state(self.block).tail, next);
        let block = &mut self.out.blocks[next as usize];
        block.lane_predecessors.push(previous);
        block.loop_depth += deeper;
        next
    }

    pub(super) fn set_exec(&mut self, ops: ByWave, sources: &[Operand]) {
        self.push(Inst::new(self.for_wave(ops), &[self.target.exec()], sources));
    }

    /// Whether all that is left to do is to end the wave, for which lanes do not matter.
    fn only_ends(&self, block: u32) -> bool {
        self.out.is_kernel
            && matches!(self.shape.block(block).exit, Exit::Return)
            && self.analysis.flow(block).resume == NONE
    }

    /// The mask operation that keeps the lanes which the divergent branch of `from` sends to `to`.
    fn side(&self, from: u32, to: u32) -> ByWave {
        if self.shape.block(from).exit.successors()[0] == to { AND } else { AND_NOT }
    }

    fn enter(&mut self) {
        let block = self.block;
        let entry = self.analysis.flow(block).entry;
        // The block before has narrowed EXEC for its own successor already.
        if entry == Entry::Direct || entry == Entry::Split(block.wrapping_sub(1)) || self.only_ends(block) {
            return;
        }
        self.open(true);
        match entry {
            Entry::Restore(dominator) => {
                let saved = self.state(dominator).exec;
                self.set_exec(MOVE, &[saved]);
                return self.close(mir::Exit::Jump(self.next()));
            }
            Entry::Split(from) => {
                let sources = [self.state(from).exec, self.state(from).condition];
                self.set_exec(self.side(from, block), &sources);
            }
            _ => {
                let waiting = self.state(block).waiting;
                self.set_exec(MOVE, &[waiting]);
            }
        }
        self.close_with_skip(block);
    }

    /// Goes on to the body of `block`, which comes next, or past what it dominates if no lane is active.
    fn close_with_skip(&mut self, block: u32) {
        let skip = self.analysis.flow(block).skip;
        let is_worth_it =
            skip != NONE && self.state(skip).cost_before - self.state(block).cost_before > LONGEST_UNSKIPPED;
        self.close(match is_worth_it {
            true => mir::Exit::Branch { op: s_cbranch_execz, taken: entry_of(skip), otherwise: self.next() },
            false => mir::Exit::Jump(self.next()),
        });
    }

    /// Whether the edge from the current block must add its lanes to a mask.
    fn records_lanes(&self, to: u32) -> bool {
        matches!(self.analysis.flow(to).entry, Entry::Collect(_)) && !self.only_ends(to)
    }

    fn record(&mut self, to: u32, lanes: Operand) {
        let waiting = self.state(to).waiting;
        self.push(Inst::new(self.for_wave(OR), &[waiting], &[waiting, lanes]));
    }

    fn leave(&mut self) {
        let (block, shape, analysis) = (self.block, self.shape, self.analysis);
        let (flow, exit, condition) =
            (analysis.flow(block), shape.block(block).exit, self.graph.conditions[block as usize]);
        exit.successors().iter().for_each(|&to| self.give_phi_sources(to));
        if flow.diverges {
            self.state(block).condition = self.mask(condition);
            self.continue_in_wave_block();
            return self.diverge(exit.successors());
        }
        let starts_masks = analysis.collects.get(block).iter().any(|&to| self.records_lanes(to));
        let is_jump_that_records = matches!(exit, Exit::Jump(to) if self.records_lanes(to));
        if flow.saves_exec || starts_masks || is_jump_that_records {
            self.continue_in_wave_block();
            self.start_masks(&[]);
            self.save_exec();
        }
        let destination =
            |index: usize| entry_of(if flow.defers[index] { flow.resume } else { exit.successors()[index] });
        match exit {
            Exit::Return if flow.resume != NONE => self.close(mir::Exit::Jump(entry_of(flow.resume))),
            Exit::Return => {
                let graph = self.graph;
                let returned =
                    (0..(graph.results.len() - graph.kept.len()) as u32).map(|number| Operand::vgpr(number, 1));
                let pin = |(&dword, register)| Pinned { value: self.at(dword), register };
                self.out.results =
                    graph.results.iter().zip(returned.chain(graph.kept.iter().copied())).map(pin).collect();
                self.close(mir::Exit::Return);
            }
            Exit::Jump(to) => {
                if is_jump_that_records {
                    self.record(to, self.target.exec());
                }
                self.close(mir::Exit::Jump(destination(0)));
                self.link_phis(to);
            }
            Exit::Branch(_, targets) => {
                self.set_scc(condition);
                let [first, second] = targets.map(|to| self.records_lanes(to));
                let taken = if first { self.next() } else { destination(0) };
                let otherwise = if second { self.next() + u32::from(first) } else { destination(1) };
                self.close(mir::Exit::Branch { op: s_cbranch_scc1, taken, otherwise });
                targets.iter().for_each(|&to| self.link_phis(to));
                for (index, &to) in targets.iter().enumerate() {
                    if self.records_lanes(to) {
                        self.open(true);
                        self.record(to, self.target.exec());
                        self.close(mir::Exit::Jump(destination(index)));
                    }
                }
            }
        }
    }

    fn save_exec(&mut self) {
        if self.analysis.flow(self.block).saves_exec {
            self.state(self.block).exec = self.mask_op(MOVE, &[self.target.exec()]);
        }
    }

    /// Starts the masks that this block is the dominator for, but for those of `except`.
    fn start_masks(&mut self, except: &[u32]) {
        for &to in self.analysis.collects.get(self.block) {
            if self.records_lanes(to) && !except.contains(&to) {
                self.state(to).waiting = self.mask_op(MOVE, &[self.mask_constant(false)]);
            }
        }
    }

    fn diverge(&mut self, targets: &[u32]) {
        let (block, exec) = (self.block, self.target.exec());
        let (flow, condition) = (self.analysis.flow(block), self.state(block).condition);
        self.start_masks(targets);
        for &to in targets {
            if self.records_lanes(to) {
                let lanes = self.mask_op(self.side(block, to), &[exec, condition]);
                match self.analysis.flow(to).entry {
                    Entry::Collect(dominator) if dominator == block => self.state(to).waiting = lanes,
                    _ => self.record(to, lanes),
                }
            }
        }
        let header = targets.iter().copied().find(|&to| to <= block);
        let narrowed =
            header.or_else(|| Some(block + 1).filter(|&to| self.analysis.flow(to).entry == Entry::Split(block)));
        let Some(to) = narrowed else {
            self.save_exec();
            self.close(mir::Exit::Jump(entry_of(flow.resume)));
            return targets.iter().for_each(|&to| self.link_phis(to));
        };
        let side = self.side(block, to);
        let saving = if side == AND {
            [s_and_saveexec_b32, s_and_saveexec_b64]
        } else {
            [s_andn1_saveexec_b32, s_andn1_saveexec_b64]
        };
        if flow.saves_exec && self.target.supports(self.for_wave(saving)) {
            self.state(block).exec = self.mask_op(saving, &[condition]);
        } else {
            self.save_exec();
            self.set_exec(side, &[exec, condition]);
        }
        match header {
            Some(header) => {
                self.close(mir::Exit::Branch {
                    op: s_cbranch_execnz,
                    taken: entry_of(header),
                    otherwise: entry_of(flow.resume),
                });
            }
            None => self.close_with_skip(to),
        }
        targets.iter().for_each(|&to| self.link_phis(to));
    }

    /// Fills in what the phis of `to` get from the current block.
    fn give_phi_sources(&mut self, to: u32) {
        let (body, slot) = (self.state(self.block).tail, self.state(to).arrived);
        for index in self.state(to).phis.clone() {
            let phi = self.buffers.control.phis[index];
            let source = self.graph.args(phi)[slot];
            let value = match self.graph[phi].dwords {
                BOOL if self.at(phi).is_vector() => self.boolean_in_vector(source),
                BOOL => self.mask(source),
                _ => self.at(source),
            };
            self.out.phi_sources[self.out.phis[index].sources.start as usize + slot] = (body, value);
        }
    }

    /// Scalar phis get their sources from the block that has just branched.
    fn link_phis(&mut self, to: u32) {
        let (from, slot) = (self.next() - 1, self.state(to).arrived);
        self.state(to).arrived += 1;
        for index in self.state(to).phis.clone() {
            let phi = &self.out.phis[index];
            if phi.def.kind == Kind::VirtualScalar {
                self.out.phi_sources[phi.sources.start as usize + slot].0 = from;
            }
        }
    }

    fn link_blocks(&mut self) {
        let states = &self.buffers.control.blocks;
        let resolve = |target: &mut u32| {
            if *target & SHAPE_BLOCK != 0 {
                *target = states[(*target ^ SHAPE_BLOCK) as usize].entry;
            }
        };
        for block in &mut self.out.blocks {
            match &mut block.exit {
                mir::Exit::Jump(to) => resolve(to),
                mir::Exit::Branch { taken, otherwise, .. } => [taken, otherwise].into_iter().for_each(resolve),
                mir::Exit::Return => {}
            }
        }
        for (state, block) in states.iter().zip(0..self.shape.blocks.len() as u32) {
            let bodies = self.shape.predecessors(block).iter().map(|&from| states[from as usize].tail);
            self.out.blocks[state.body as usize].lane_predecessors.extend(bodies);
        }
    }
}
