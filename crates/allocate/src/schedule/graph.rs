//! The dependences among each block's instructions, and what each does to the register pressure.
//!
//! A node is one instruction, or a stretch from a writer of SCC to its last reader. SCC is thus dead between any two
//! nodes, and needs no edges. Nodes are numbered through the whole function, from 1; node 0 stands for "elsewhere".

use std::ops::Range;

use wavefold_isa::{Encoding, Flags, Inst, Kind, Op, Operand, Select, Target, Traits, Unit};
use wavefold_mir::{Block, Exit, Function, wait};

use super::facts::Facts;
use super::groups::group_of;
use super::memory::{Access, MemoryOrder};
use crate::constraints::Constraints;
use crate::liveness::Liveness;
use crate::table::{NONE, refill};
use crate::values::{Bank, for_each_register, is_copy};

/// How many of a value's readers are kept before the instruction that overwrites it.
const MOST_READERS: usize = 64;
/// Added to the readers of a value that is needed when the block's instructions are done.
pub const SURVIVES: u32 = 1 << 30;

#[derive(Clone, Copy, Default)]
pub struct Node {
    /// Where its instructions, incoming edges and reads begin. The next node tells where they end.
    first_inst: u32,
    first_edge: u32,
    first_read: u32,
    last_outgoing: u32,
    /// For each bank, how many more registers are live after it than before, in the baseline.
    pub growth: [i16; 2],
    /// The most that this can be in any order: its results, less the sources that nothing else reads.
    pub most_growth: [i16; 2],
    /// 0 if it is expected to leave no instruction.
    pub latency: u16,
    /// For how long it keeps the matrix unit busy.
    pub passes: u8,
    /// A load or a matrix instruction, which is worth starting early.
    pub is_slow: bool,
    is_hazardous: bool,
    /// The bit of a `p_wait` that waits for it.
    traffic: u8,
}

impl Node {
    /// A load that goes beyond the compute unit.
    #[inline]
    pub fn is_far(&self) -> bool {
        self.traffic == wait::VECTOR_LOADS as u8
    }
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
    pub register: u32,
    pub bank: Bank,
    /// The register's read before this one, and the node that made it.
    previous: (u32, u32),
}

/// A virtual dword as the latest block sees it.
#[derive(Clone, Copy, Default)]
pub struct Register {
    /// The node that defines it, or 0.
    pub def: u32,
    pub readers: u32,
    /// The last node that defined or read it, and that read.
    last_node: u32,
    last_read: u32,
}

#[derive(Clone)]
pub struct Region {
    pub nodes: Range<u32>,
    /// For each bank, the registers that are live before the first node.
    pub pressure: [u32; 2],
    /// The last node sets SCC for the branch.
    pub has_fixed_tail: bool,
    /// Some node is slow, or must wait for another.
    pub has_latency: bool,
    pub has_groups: bool,
}

#[derive(Default)]
pub struct Graph {
    /// With one more at the end.
    pub nodes: Vec<Node>,
    edges: Vec<Edge>,
    /// Those of the latest block.
    reads: Vec<Read>,
    pub registers: Vec<Register>,
    /// For each virtual register, the phi that takes it from its defining block.
    replaces: Vec<u32>,
    /// For each instruction of the block, whether SCC is live before it.
    is_glued: Vec<bool>,
    memory: MemoryOrder,
    m0_readers: Vec<u32>,
}

impl Graph {
    #[inline]
    fn span(&self, node: u32, first: impl Fn(&Node) -> u32) -> Range<usize> {
        let pair = &self.nodes[node as usize..node as usize + 2];
        first(&pair[0]) as usize..first(&pair[1]) as usize
    }

    #[inline]
    pub fn insts(&self, node: u32) -> Range<usize> {
        self.span(node, |node| node.first_inst)
    }

    #[inline]
    pub fn incoming(&self, node: u32) -> &[Edge] {
        &self.edges[self.span(node, |node| node.first_edge)]
    }

    #[inline(always)]
    pub fn outgoing(&self, node: u32) -> impl Iterator<Item = &Edge> + Clone {
        let mut at = self.nodes[node as usize].last_outgoing;
        std::iter::from_fn(move || self.edges.get(at as usize).inspect(|edge| at = edge.previous_outgoing))
    }

    /// The reads of a node of the latest block, and the registers.
    #[inline]
    pub fn reads(&mut self, node: u32) -> (&[Read], &mut [Register]) {
        (&self.reads[self.span(node, |node| node.first_read)], &mut self.registers)
    }

    /// Counts each read of the latest block among its register's readers again.
    pub fn restore_readers(&mut self) {
        for read in &self.reads {
            let readers = &mut self.registers[read.register as usize].readers;
            *readers = readers.wrapping_add(1);
        }
    }

    pub fn is_last_of_chain(&self, node: u32) -> bool {
        self.nodes[node as usize].last_outgoing == NONE
    }

    pub fn begin(&mut self, function: &Function) {
        refill(&mut self.nodes, 2, Node::default());
        self.edges.clear();
        refill(&mut self.registers, function.known_zero.len(), Register::default());
        refill(&mut self.replaces, function.known_zero.len(), NONE);
    }

    /// Adds the next block.
    pub fn add(
        &mut self,
        function: &Function,
        target: &Target,
        liveness: &Liveness,
        facts: &mut Facts,
        number: u32,
    ) -> Region {
        let block = &function.blocks[number as usize];
        let has_fixed_tail = self.glue(function, block);
        self.reads.clear();
        self.memory.clear();
        self.m0_readers.clear();
        self.nodes.pop();
        let first_edge = self.edges.len();
        let (first_node, values) = (self.nodes.len() as u32, &liveness.values);
        let imports = |bank: Bank| values.imports[bank as usize].get(number).iter().copied();
        for bank in Bank::BOTH {
            imports(bank).for_each(|register| self.registers[register as usize] = Register::default());
        }
        let copies = values.edge_copies.get(number).iter();
        let copies = copies.map(|copy| (copy.phi, function.phi_sources[copy.source as usize].1));
        let copies = copies.filter(|(_, source)| source.is_virtual());
        for (phi, source) in copies.clone() {
            self.replaces[source.value as usize] = function.phis[phi as usize].def.value;
        }
        let mut builder = Builder {
            graph: self,
            function,
            target,
            facts,
            first_node,
            node: 0,
            barrier: 0,
            m0_writer: 0,
            has_groups: false,
        };
        builder.block(block);
        let has_groups = builder.has_groups;
        let end = self.nodes.len() as u32;
        self.begin_node(block.insts.end);
        let results = function.results.iter().filter(|_| block.exit == Exit::Return).map(|pinned| pinned.value);
        for source in copies.map(|(_, source)| source).chain(results.filter(|source| source.is_virtual())) {
            source.registers().for_each(|register| self.survive(register, Bank::of(source)));
        }
        let mut pressure = [0; 2];
        for bank in Bank::BOTH {
            let passing = imports(bank).filter(|&register| liveness.is_live_out(bank, register, number));
            passing.for_each(|register| self.survive(register, bank));
            values.globals[bank as usize].get(number).iter().for_each(|&register| self.survive(register, bank));
            pressure[bank as usize] = liveness.live_in_count(bank, number);
        }
        let params = function.params.iter().filter(|_| number == 0).map(|pinned| pinned.value);
        for def in function.phis_of(block).iter().map(|phi| phi.def).chain(params) {
            pressure[Bank::of(def) as usize] += u32::from(def.dwords);
        }
        let has_latency = self.edges[first_edge..].iter().any(|edge| edge.latency > 1)
            || self.nodes[first_node as usize..].iter().any(|node| node.is_slow);
        Region { nodes: first_node..end, pressure, has_fixed_tail, has_latency, has_groups }
    }

    /// Finds where SCC is live, and returns whether it is at the end. A wave block becomes a single node.
    fn glue(&mut self, function: &Function, block: &Block) -> bool {
        let branches_on_scc = matches!(block.exit, Exit::Branch { op, .. } if op.has(Traits::READS_SCC));
        let mut is_live = branches_on_scc;
        self.is_glued.clear();
        self.is_glued.extend(function.insts_of(block).iter().rev().map(|inst| {
            let traits = inst.op.info().traits;
            is_live = traits.contains(Traits::READS_SCC) | is_live & !traits.contains(Traits::WRITES_SCC);
            is_live | block.is_wave_block
        }));
        branches_on_scc
    }

    #[inline]
    fn begin_node(&mut self, first_inst: u32) {
        let (first_edge, first_read) = (self.edges.len() as u32, self.reads.len() as u32);
        self.nodes.push(Node { first_inst, first_edge, first_read, last_outgoing: NONE, ..Node::default() });
    }

    /// The last node that touched `register` leaves it live after all.
    #[inline(always)]
    fn prolong(nodes: &mut [Node], register: &Register, bank: Bank) {
        let last = &mut nodes[register.last_node as usize];
        last.growth[bank as usize] = last.growth[bank as usize].wrapping_add(1);
        last.most_growth[bank as usize] = last.most_growth[bank as usize].wrapping_add((register.readers <= 1).into());
    }

    fn survive(&mut self, register: u32, bank: Bank) {
        let register = &mut self.registers[register as usize];
        Self::prolong(&mut self.nodes, register, bank);
        (register.last_node, register.readers) = (0, register.readers | SURVIVES);
    }

    /// Makes `to`, the latest node, follow `from`, unless that is 0 or `to` itself.
    #[inline(always)]
    fn follow(&mut self, from: u32, to: u32, latency: u32) {
        if from.wrapping_sub(1) < to - 1 {
            let previous_outgoing =
                std::mem::replace(&mut self.nodes[from as usize].last_outgoing, self.edges.len() as u32);
            self.edges.push(Edge { from, to, latency, previous_outgoing });
        }
    }
}

struct Builder<'a> {
    graph: &'a mut Graph,
    function: &'a Function,
    target: &'a Target,
    facts: &'a mut Facts,
    first_node: u32,
    node: u32,
    /// The latest node that nothing may cross.
    barrier: u32,
    m0_writer: u32,
    has_groups: bool,
}

impl Builder<'_> {
    fn block(&mut self, block: &Block) {
        for (index, inst) in block.insts.clone().zip(self.function.insts_of(block)) {
            if self.graph.is_glued.pop() != Some(true) || self.node == 0 {
                self.node = self.graph.nodes.len() as u32;
                self.graph.begin_node(index);
                self.graph.follow(self.barrier, self.node, 0);
            }
            self.inst(inst);
        }
    }

    #[inline(always)]
    fn inst(&mut self, inst: &Inst) {
        let (function, facts) = (self.function, self.facts.of(inst.op));
        let is_exposed = facts.is_exposed | (inst.encoding != Encoding::Native);
        // For each bank, the sources, and those that nothing has read before.
        let (mut read, mut unread) = ([0i16; 2], [0i16; 2]);
        function.for_each_use(
            inst,
            #[inline(always)]
            |source| {
                let bank = Bank::of(source);
                let Graph { nodes, reads, registers, .. } = &mut *self.graph;
                let mut producer = 0;
                for_each_register(source, |number| {
                    let register = &mut registers[number as usize];
                    Graph::prolong(nodes, register, bank);
                    unread[bank as usize] += i16::from(register.readers == 0);
                    let previous = (register.last_read, register.last_node);
                    (register.last_read, register.last_node) = (reads.len() as u32, self.node);
                    register.readers += 1;
                    reads.push(Read { register: number, bank, previous });
                    producer = register.def;
                });
                read[bank as usize] += i16::from(source.dwords);
                let node = &nodes[producer as usize];
                let mut latency = node.latency.into();
                if (node.is_hazardous | is_exposed) && producer != 0 {
                    latency = self.latency_with_wait_states(producer, inst, source);
                }
                self.graph.follow(producer, self.node, latency);
            },
        );
        function.for_each_def(
            inst,
            #[inline(always)]
            |def| {
                for_each_register(def, |number| {
                    self.graph.registers[number as usize] =
                        Register { def: self.node, readers: 0, last_node: self.node, last_read: NONE };
                    if self.graph.replaces[number as usize] != NONE {
                        self.follow_readers(self.graph.replaces[number as usize]);
                    }
                });
            },
        );
        let (node, def) = (&mut self.graph.nodes[self.node as usize], inst.defs[0]);
        for bank in 0..2 {
            node.growth[bank] = node.growth[bank].wrapping_sub(read[bank]);
            node.most_growth[bank] = node.most_growth[bank].wrapping_sub(unread[bank]);
        }
        let is_free = inst.op == Op::p_tuple || inst.op == Op::p_copy && inst.srcs[0].kind == def.kind;
        node.latency = node.latency.max(if is_free { 0 } else { facts.latency });
        node.passes |= facts.passes;
        node.is_slow |= facts.is_memory & !def.is_none() | (facts.passes > 0);
        node.is_hazardous |= facts.is_hazardous | (def.view.select != Select::Dword);
        if facts.is_ordered | (def.kind == Kind::Sgpr) | inst.srcs[..2].iter().any(is_m0) {
            self.order(inst);
        }
        if facts.may_overwrite | inst.srcs[Inst::TIED].is_vector() {
            self.follow_readers_of_shared_sources(inst);
        }
    }

    #[inline(never)]
    fn latency_with_wait_states(&mut self, producer: u32, consumer: &Inst, source: Operand) -> u32 {
        let node = &self.graph.nodes[producer as usize];
        let producer = &self.function.insts[node.first_inst as usize];
        match consumer.srcs.iter().position(|other| other.value == source.value && other.is_virtual()) {
            Some(slot) if !is_copy(consumer) && !is_copy(producer) => {
                (self.facts.wait_states(producer, consumer, slot) + 1).max(node.latency.into())
            }
            _ => node.latency.into(),
        }
    }

    #[inline(never)]
    fn follow_readers_of_shared_sources(&mut self, inst: &Inst) {
        let constraints = Constraints::of(inst, self.target);
        for (slot, source) in (0..).zip(&inst.srcs) {
            if source.is_virtual() && constraints.shared_with(slot).is_some() {
                self.follow_readers(source.value);
            }
        }
    }

    /// The latest node is to overwrite `register`. Going before one of its readers would cost a move.
    #[inline(never)]
    fn follow_readers(&mut self, register: u32) {
        let Register { readers, mut last_node, mut last_read, .. } = self.graph.registers[register as usize];
        if last_node >= self.first_node {
            for _ in 0..MOST_READERS.min(readers as usize) {
                self.graph.follow(last_node, self.node, 0);
                (last_read, last_node) = self.graph.reads[last_read as usize].previous;
            }
        }
    }

    /// Adds the edges that no virtual register stands for.
    #[inline(never)]
    fn order(&mut self, inst: &Inst) {
        if group_of(inst).is_some() {
            self.has_groups = true;
            return;
        }
        let (info, graph, node) = (inst.op.info(), &mut *self.graph, self.node);
        if info.has(Traits::WRITES_M0) || is_m0(&inst.defs[0]) {
            graph.follow(std::mem::replace(&mut self.m0_writer, node), node, 0);
            while let Some(reader) = graph.m0_readers.pop() {
                graph.follow(reader, node, 0);
            }
        } else if self.m0_writer != 0 && (self.target.reads_m0(inst) || inst.srcs.iter().any(is_m0)) {
            graph.follow(self.m0_writer, node, 1);
            graph.m0_readers.push(node);
        }
        let def = inst.defs[0];
        if info.unit.is_memory() || is_fence(inst) {
            if inst.flags & (Flags::INVARIANT | Flags::ORDERED) != Flags::INVARIANT {
                let awaited = awaited_traffic(inst, self.target);
                for index in 0..graph.memory.add(Access::of(inst, node)) {
                    let earlier = graph.memory.predecessors[index];
                    let Node { traffic, latency, .. } = graph.nodes[earlier as usize];
                    graph.follow(earlier, node, if traffic & awaited != 0 { latency.into() } else { 0 });
                }
            }
            graph.nodes[node as usize].traffic = traffic(inst);
        } else if info.has(Traits::SIDE_EFFECTS)
            || def.kind == Kind::Sgpr && !matches!(def.value, Operand::M0 | Operand::NULL)
        {
            (self.first_node.max(self.barrier)..node).for_each(|earlier| graph.follow(earlier, node, 0));
            self.barrier = node;
        }
    }
}

fn traffic(inst: &Inst) -> u8 {
    let bit = match inst.op.unit() {
        Unit::Lds => wait::LDS,
        unit if !unit.is_vector_memory() => 0,
        _ if !inst.defs[0].is_none() => wait::VECTOR_LOADS,
        _ if inst.op.has(Traits::STORES) => wait::VECTOR_STORES,
        _ => 0,
    };
    bit as u8
}

/// The kinds of `traffic` that `inst` waits out.
fn awaited_traffic(inst: &Inst, target: &Target) -> u8 {
    let bits = match inst.op {
        Op::p_wait => inst.imm,
        Op::s_waitcnt => {
            let waits = target.unpack_waits(inst.imm);
            (i32::from(waits.vmcnt == 0) * wait::VECTOR_LOADS) | (i32::from(waits.lgkmcnt == 0) * wait::LDS)
        }
        _ => 0,
    };
    bits as u8
}

/// Whether `inst` holds back memory operations alone. A scheduling barrier that stops any ALU class stops everything.
fn is_fence(inst: &Inst) -> bool {
    const ANY_ALU: i32 = 1;
    const EACH_ALU: i32 = 0b1110;
    match inst.op {
        Op::p_sched_barrier => inst.imm & ANY_ALU != 0 || inst.imm & EACH_ALU == EACH_ALU,
        op => matches!(op, Op::p_wait | Op::s_waitcnt | Op::s_barrier | Op::s_barrier_signal | Op::s_barrier_wait),
    }
}

#[inline]
fn is_m0(operand: &Operand) -> bool {
    (operand.value == Operand::M0) & (operand.kind == Kind::Sgpr)
}
