//! The dependences among each block's instructions.
//!
//! A node is one instruction, or a stretch from a writer of SCC to its last reader. SCC is thus dead between any two
//! nodes, and needs no edges.

use std::ops::Range;

use wavefold_hazard::Model;
use wavefold_isa::{Encoding, Feature, Flags, Inst, Kind, Op, Operand, Select, Target, Traits, Unit};
use wavefold_mir::{Block, Exit, Function};

use super::memory::{Access, MemoryOrder};
use crate::constraints::Constraints;
use crate::liveness::Liveness;
use crate::table::{NONE, refill};
use crate::values::{Bank, is_copy};

#[derive(Clone, Copy, Default)]
pub struct Node {
    /// Where its instructions, incoming edges and reads begin. The next node tells where they end.
    first_inst: u32,
    first_edge: u32,
    first_read: u32,
    last_outgoing: u32,
    /// For each bank, the dwords that it defines and something reads.
    pub defines: [u16; 2],
    pub latency: u16,
    /// For how long it keeps the matrix unit busy.
    pub passes: u8,
    pub is_load: bool,
    /// It is expected to leave no instruction.
    pub is_free: bool,
    /// A reader may need wait states after it.
    is_hazardous: bool,
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: u32,
    pub to: u32,
    pub latency: u32,
    previous_outgoing: u32,
}

/// A node's use of one virtual dword.
#[derive(Clone, Copy)]
pub struct Read {
    /// An index into `Graph::locals`.
    pub local: u32,
    pub bank: Bank,
    node: u32,
    previous: u32,
}

/// A virtual dword as one block sees it.
#[derive(Clone, Copy)]
pub struct Local {
    /// The node that defines it, if the block has it.
    pub def: u32,
    pub readers: u32,
    last_read: u32,
    pub bank: Bank,
    /// It is needed when the block's instructions are done.
    pub survives: bool,
    is_live_out: bool,
}

#[derive(Clone)]
pub struct Region {
    pub nodes: Range<u32>,
    pub locals: Range<u32>,
    /// For each bank, the registers that are live before the first node.
    pub pressure: [u32; 2],
    /// The last node sets SCC for the branch.
    pub has_fixed_tail: bool,
}

#[derive(Default)]
pub struct Graph {
    /// With one more at the end.
    pub nodes: Vec<Node>,
    pub locals: Vec<Local>,
    /// One for each block.
    pub regions: Vec<Region>,
    edges: Vec<Edge>,
    reads: Vec<Read>,
    /// For each virtual register, its latest entry in `locals`.
    local_of: Vec<u32>,
    /// For each virtual register, the phi that takes it from its defining block.
    replaces: Vec<u32>,
    /// For each instruction of the block, whether SCC is live after it.
    is_glued: Vec<bool>,
    memory: MemoryOrder,
    m0_readers: Vec<u32>,
}

impl Graph {
    #[inline]
    fn span(&self, node: u32, first: impl Fn(&Node) -> u32) -> Range<usize> {
        first(&self.nodes[node as usize]) as usize..first(&self.nodes[node as usize + 1]) as usize
    }

    #[inline]
    pub fn insts(&self, node: u32) -> Range<usize> {
        self.span(node, |node| node.first_inst)
    }

    #[inline]
    pub fn incoming(&self, node: u32) -> &[Edge] {
        &self.edges[self.span(node, |node| node.first_edge)]
    }

    #[inline]
    pub fn outgoing(&self, node: u32) -> impl Iterator<Item = &Edge> {
        let last = self.edges.get(self.nodes[node as usize].last_outgoing as usize);
        std::iter::successors(last, |edge| self.edges.get(edge.previous_outgoing as usize))
    }

    #[inline]
    pub fn reads(&self, node: u32) -> &[Read] {
        &self.reads[self.span(node, |node| node.first_read)]
    }

    pub fn build(&mut self, function: &Function, target: &Target, liveness: &Liveness, model: &mut Model) {
        self.nodes.clear();
        self.locals.clear();
        self.regions.clear();
        self.edges.clear();
        self.reads.clear();
        refill(&mut self.local_of, function.known_zero.len(), NONE);
        refill(&mut self.replaces, function.known_zero.len(), NONE);
        let has_hazards = !target.has(Feature::Wave32);
        for (number, block) in (0..).zip(&function.blocks) {
            let (first_node, first_local) = (self.nodes.len() as u32, self.locals.len() as u32);
            let (node, barrier, m0_writer) = (first_node, NONE, NONE);
            Builder {
                graph: self,
                function,
                target,
                liveness,
                model,
                number,
                first_node,
                first_local,
                node,
                barrier,
                m0_writer,
                has_hazards,
            }
            .block(block);
        }
        self.begin_node(function.insts.len() as u32);
    }

    #[inline]
    fn begin_node(&mut self, first_inst: u32) -> u32 {
        let (first_edge, first_read) = (self.edges.len() as u32, self.reads.len() as u32);
        self.nodes.push(Node {
            first_inst,
            first_edge,
            first_read,
            last_outgoing: NONE,
            is_free: true,
            ..Node::default()
        });
        self.nodes.len() as u32 - 1
    }

    /// Makes the latest node follow `from`, which may be `NONE`.
    #[inline]
    fn follow(&mut self, from: u32, latency: u32) {
        let to = self.nodes.len() as u32 - 1;
        if from >= to {
            return;
        }
        let last = &mut self.nodes[from as usize].last_outgoing;
        match self.edges.get_mut(*last as usize).filter(|edge| edge.to == to) {
            Some(edge) => edge.latency = edge.latency.max(latency),
            None => {
                let previous_outgoing = std::mem::replace(last, self.edges.len() as u32);
                self.edges.push(Edge { from, to, latency, previous_outgoing });
            }
        }
    }
}

struct Builder<'a> {
    graph: &'a mut Graph,
    function: &'a Function,
    target: &'a Target,
    liveness: &'a Liveness,
    model: &'a mut Model,
    number: u32,
    first_node: u32,
    first_local: u32,
    node: u32,
    /// The latest node that nothing may cross.
    barrier: u32,
    m0_writer: u32,
    has_hazards: bool,
}

impl Builder<'_> {
    fn block(&mut self, block: &Block) {
        let (function, liveness) = (self.function, self.liveness);
        let has_fixed_tail = self.glue(block);
        self.graph.memory.clear();
        self.graph.m0_readers.clear();
        let copies = liveness.values.edge_copies.get(self.number);
        let edge_sources = || copies.iter().map(|copy| (copy.phi, function.phi_sources[copy.source as usize].1));
        for (phi, source) in edge_sources().filter(|(_, source)| source.is_virtual()) {
            self.graph.replaces[source.value as usize] = function.phis[phi as usize].def.value;
        }
        for (offset, index) in block.insts.clone().enumerate() {
            if offset == 0 || !self.graph.is_glued[offset - 1] {
                self.node = self.graph.begin_node(index);
                self.graph.follow(self.barrier, 0);
            }
            self.inst(&function.insts[index as usize]);
        }
        let results = function.results.iter().filter(|_| block.exit == Exit::Return).map(|pinned| pinned.value);
        for source in edge_sources().map(|(_, source)| source).chain(results).filter(|source| source.is_virtual()) {
            for register in source.registers() {
                let local = self.local(register, Bank::of(source));
                self.graph.locals[local as usize].survives = true;
            }
        }
        // What is live before the block is what is live out, less what it defines, plus what it uses up.
        let mut pressure = Bank::BOTH.map(|bank| liveness.live_out_count(bank, self.number));
        for local in &self.graph.locals[self.first_local as usize..] {
            let bank = local.bank as usize;
            pressure[bank] = pressure[bank] + u32::from(local.def == NONE) - u32::from(local.is_live_out);
            if let Some(node) = self.graph.nodes.get_mut(local.def as usize) {
                node.defines[bank] = node.defines[bank].saturating_add(u16::from(local.survives || local.readers > 0));
            }
        }
        let (nodes, locals) =
            (self.first_node..self.graph.nodes.len() as u32, self.first_local..self.graph.locals.len() as u32);
        self.graph.regions.push(Region { nodes, locals, pressure, has_fixed_tail });
    }

    /// Finds where SCC is live, and returns whether it is at the end. A wave block becomes a single node.
    fn glue(&mut self, block: &Block) -> bool {
        let branches_on_scc = matches!(block.exit, Exit::Branch { op, .. } if op.has(Traits::READS_SCC));
        let insts = self.function.insts_of(block);
        refill(&mut self.graph.is_glued, insts.len(), true);
        let mut is_live = branches_on_scc;
        for (inst, is_glued) in insts.iter().zip(&mut self.graph.is_glued).rev().filter(|_| !block.is_wave_block) {
            *is_glued = is_live;
            is_live = inst.op.has(Traits::READS_SCC) || is_live && !inst.op.has(Traits::WRITES_SCC);
        }
        branches_on_scc
    }

    #[inline]
    fn local(&mut self, register: u32, bank: Bank) -> u32 {
        let local = &mut self.graph.local_of[register as usize];
        if *local == NONE || *local < self.first_local {
            *local = self.graph.locals.len() as u32;
            let is_live_out = self.liveness.is_live_out(bank, register, self.number);
            self.graph.locals.push(Local {
                def: NONE,
                readers: 0,
                last_read: NONE,
                bank,
                survives: is_live_out,
                is_live_out,
            });
        }
        *local
    }

    #[inline]
    fn inst(&mut self, inst: &Inst) {
        let (function, info) = (self.function, inst.op.info());
        function.for_each_use(inst, |source| self.read(inst, source));
        function.for_each_def(inst, |def| self.define(def));
        if is_copy(inst) && inst.defs[0].is_virtual() {
            let node = &mut self.graph.nodes[self.node as usize];
            node.is_free &= inst.op == Op::p_tuple || inst.srcs[0].kind == inst.defs[0].kind;
            return;
        }
        let timing = self.model.timing(inst);
        let node = &mut self.graph.nodes[self.node as usize];
        node.is_free = false;
        node.latency = node.latency.max(timing.latency as u16);
        node.is_load |= info.unit.is_memory() && !inst.defs[0].is_none();
        node.is_hazardous |= match info.unit {
            Unit::Vector => inst.defs.iter().any(|def| def.is_scalar() || def.view.select != Select::Dword),
            unit => unit.is_vector_alu(),
        };
        if info.unit == Unit::Matrix {
            node.passes = timing.issue as u8;
        }
        let is_plain = info.unit.is_vector_alu() || info.unit == Unit::Scalar;
        let special = Traits::SIDE_EFFECTS | Traits::READS_M0 | Traits::WRITES_M0;
        if !is_plain || info.has(special) || inst.defs.iter().chain(&inst.srcs).any(|it| it.kind == Kind::Sgpr) {
            self.order(inst);
        }
        if info.has(Traits::ACCUMULATES | Traits::PARTIAL)
            || !inst.srcs[Inst::TIED].is_none()
            || info.unit == Unit::Matrix
        {
            let constraints = Constraints::of(inst, self.target);
            let shared = (0..)
                .zip(inst.srcs)
                .filter(|&(slot, source)| source.is_virtual() && constraints.shared_with(slot).is_some());
            shared.for_each(|(_, source)| self.follow_readers(source.value));
        }
    }

    #[inline]
    fn read(&mut self, inst: &Inst, source: Operand) {
        let mut producer = NONE;
        for register in source.registers() {
            let index = self.local(register, Bank::of(source));
            let local = &mut self.graph.locals[index as usize];
            if local.last_read == NONE || local.last_read < self.graph.nodes[self.node as usize].first_read {
                let previous = std::mem::replace(&mut local.last_read, self.graph.reads.len() as u32);
                local.readers += 1;
                self.graph.reads.push(Read { local: index, bank: local.bank, node: self.node, previous });
            }
            producer = local.def;
        }
        if producer < self.node {
            let node = self.graph.nodes[producer as usize];
            let is_exposed =
                inst.encoding != Encoding::Native || inst.op.has(Traits::CROSS_LANE) || inst.op.unit() == Unit::Matrix;
            let has_hazard = self.has_hazards && (node.is_hazardous || is_exposed) && !node.is_load && !is_copy(inst);
            let wait_states = if has_hazard { self.wait_states(producer, inst, source) } else { 0 };
            self.graph.follow(producer, u32::from(node.latency).max(wait_states + u32::from(wait_states > 0)));
        }
    }

    fn wait_states(&mut self, producer: u32, consumer: &Inst, source: Operand) -> u32 {
        let producer = &self.function.insts[self.graph.nodes[producer as usize].first_inst as usize];
        let result = producer.defs.iter().position(|def| def.is_virtual() && def.registers().contains(&source.value));
        match result.zip(consumer.srcs.iter().position(|&other| other == source)) {
            Some((result, slot)) => self.model.wait_states(producer, result, consumer, slot),
            None => 0,
        }
    }

    #[inline]
    fn define(&mut self, def: Operand) {
        for register in def.registers() {
            let is_update = self.liveness.values[register].is_mutable;
            let local = self.local(register, Bank::of(def));
            if !is_update {
                self.graph.locals[local as usize].def = self.node;
            }
            if self.graph.replaces[register as usize] != NONE {
                self.follow_readers(self.graph.replaces[register as usize]);
            }
        }
    }

    /// The latest node is to overwrite `register`. Going before one of its readers would cost a move.
    fn follow_readers(&mut self, register: u32) {
        let local = self.graph.local_of[register as usize];
        let Some(local) = self.graph.locals.get(local as usize).filter(|_| local >= self.first_local) else { return };
        let mut at = local.last_read;
        for _ in 0..MOST_READERS {
            let Some(&read) = self.graph.reads.get(at as usize) else { break };
            self.graph.follow(read.node, 0);
            at = read.previous;
        }
    }

    /// Adds the edges that no virtual register stands for.
    fn order(&mut self, inst: &Inst) {
        let (info, graph) = (inst.op.info(), &mut *self.graph);
        let is_m0 = |operand: &Operand| operand.kind == Kind::Sgpr && operand.value == Operand::M0;
        if info.has(Traits::WRITES_M0) || inst.defs.iter().any(is_m0) {
            graph.follow(std::mem::replace(&mut self.m0_writer, self.node), 0);
            while let Some(reader) = graph.m0_readers.pop() {
                graph.follow(reader, 0);
            }
        } else if self.target.reads_m0(inst) || inst.srcs.iter().any(is_m0) {
            graph.follow(self.m0_writer, 1);
            graph.m0_readers.push(self.node);
        }
        let is_fence = matches!(inst.op, Op::p_wait | Op::s_barrier | Op::s_barrier_signal | Op::s_barrier_wait);
        if is_fence || info.unit.is_memory() {
            if !inst.flags.contains(Flags::INVARIANT) || inst.flags.contains(Flags::ORDERED) {
                let mut memory = std::mem::take(&mut graph.memory);
                memory.add(Access::of(inst, self.node), |earlier| graph.follow(earlier, 0));
                graph.memory = memory;
            }
        } else if info.has(Traits::SIDE_EFFECTS)
            || inst.defs.iter().any(|def| def.kind == Kind::Sgpr && !is_m0(def) && def.value != Operand::NULL)
        {
            let first = if self.barrier == NONE { self.first_node } else { self.barrier };
            (first..self.node).for_each(|earlier| graph.follow(earlier, 0));
            self.barrier = self.node;
        }
    }
}

/// How many of a value's readers are kept before the instruction that overwrites it.
const MOST_READERS: usize = 64;
