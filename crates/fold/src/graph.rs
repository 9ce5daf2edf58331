//! A function as a graph of values: who defines each register, and how often it is read.

use std::mem;
use std::ops::Range;

use wavefold_isa::{Encoding, Flags, Inst, Kind, Op, Operand, Target, Traits, Unit, View};
use wavefold_mir::{Exit, Function};

use crate::encoding::Encodable;
use crate::known::Shape;
use crate::log::Event;

/// What is known about one virtual register.
#[derive(Clone, Copy)]
pub struct Value {
    /// An index into the instructions, or `NO_INST`.
    pub definition: u32,
    pub uses: u32,
    /// The bits that the users visited so far depend on.
    pub demanded: u32,
    pub shape: Shape,
    /// If its shape lets users do its work for free, what it costs each user that cannot.
    pub share: u8,
    /// Whether it may be another value with a different sign.
    pub may_change_sign: bool,
    /// Whether something other than a logic instruction reads it.
    pub leaves_logic: bool,
}

pub const NO_INST: u32 = u32::MAX;

impl Value {
    pub const UNUSED: Self = Self {
        definition: NO_INST,
        uses: 0,
        demanded: 0,
        shape: Shape::Other,
        share: 0,
        may_change_sign: false,
        leaves_logic: false,
    };
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct State: u8 {
        const DEAD = 1;
        /// It stays even if no result is read.
        const HAS_EFFECT = 1 << 1;
        /// Its results depend on its operands alone, so they can be computed anywhere in its block.
        const PURE = 1 << 2;
        /// It is pure, with one result, which it writes whole and in every active lane.
        const SIMPLE = 1 << 3;
        /// SCC is read after it and before the next write.
        const SCC_LIVE = 1 << 4;
        /// It is part of an arrangement that was chosen as a whole, and must not be taken apart again.
        const SETTLED = 1 << 5;
        /// A copy that only gives its source a second name.
        const ALIAS = 1 << 6;
        /// A gate that the logic mapper will merge with its sources, so that little is saved by taking it alone.
        const REMAPPED = 1 << 7;
    }
}

pub struct Graph {
    /// New instructions are added to the end of `function.insts`, outside any block.
    pub function: Function,
    pub target: Target,
    pub encodable: Encodable,
    pub values: Vec<Value>,
    pub states: Vec<State>,
    /// The first instruction of the block being visited.
    pub block_start: u32,
    /// The instruction being visited.
    pub root: u32,
    /// The bits of the root's result that a replacement must get right.
    pub demanded: u32,
    /// The instructions from this one on are a proposed replacement for the root.
    pub draft_start: u32,
    /// New instructions that go just before the root and have not been visited, in order.
    pub pending: Vec<u32>,
    /// The instructions that the last `release` found to be unused.
    pub dying: Vec<u32>,
    pub log: Option<Vec<Event>>,
}

impl Graph {
    pub fn new(target: Target) -> Self {
        Self {
            function: Function::default(),
            target,
            encodable: Encodable::default(),
            values: Vec::new(),
            states: Vec::new(),
            block_start: 0,
            root: 0,
            demanded: u32::MAX,
            draft_start: 0,
            pending: Vec::new(),
            dying: Vec::new(),
            log: None,
        }
    }

    /// Makes an instruction the root. Of a 16-bit result, the other half matters only if it is known to be zero.
    #[inline]
    pub fn visit(&mut self, index: u32, demanded: u32) {
        self.root = index;
        let inst = self.inst(index);
        let is_half = inst.op.info().defs[0].is_16_bit() && self.state(index).contains(State::SIMPLE);
        self.demanded = match () {
            _ if !self.is_replaceable() => u32::MAX,
            _ if is_half => demanded & (0xffff | self.known_zero(inst.defs[0])),
            _ => demanded,
        };
    }

    /// Whether the root's results are all that it gives to the instructions after it.
    #[inline]
    pub fn is_replaceable(&self) -> bool {
        !self.state(self.root).contains(State::SCC_LIVE) || !self.root_inst().op.has(Traits::WRITES_SCC)
    }

    #[inline]
    pub fn inst(&self, index: u32) -> &Inst {
        &self.function.insts[index as usize]
    }

    #[inline]
    pub fn root_inst(&self) -> &Inst {
        self.inst(self.root)
    }

    #[inline]
    pub fn state(&self, index: u32) -> State {
        self.states[index as usize]
    }

    #[inline]
    pub fn value(&self, register: Operand) -> &Value {
        &self.values[register.value as usize]
    }

    #[inline]
    pub fn is_used_once(&self, register: Operand) -> bool {
        self.value(register).uses == 1
    }

    /// The bits of a one-dword operand that are zero, before its view applies.
    #[inline]
    pub fn known_zero(&self, operand: Operand) -> u32 {
        match operand.kind {
            Kind::VirtualScalar | Kind::VirtualVector => self.function.known_zero[operand.value as usize],
            Kind::Const => !operand.value,
            _ => 0,
        }
    }

    /// The index of the instruction, in any block, whose first result is exactly this operand's registers.
    #[inline]
    pub fn defining_index(&self, operand: Operand) -> Option<u32> {
        self.defining(operand).map(|(index, _)| index)
    }

    #[inline(always)]
    fn defining(&self, operand: Operand) -> Option<(u32, &Inst)> {
        if !operand.is_virtual() {
            return None;
        }
        let index = self.value(operand).definition;
        let inst = self.function.insts.get(index as usize)?;
        (inst.defs[0].value == operand.value && inst.defs[0].dwords == operand.dwords).then_some((index, inst))
    }

    /// The simple instruction in this block that computes an operand, before its view applies.
    #[inline(always)]
    pub fn definition(&self, operand: Operand) -> Option<&Inst> {
        let (index, inst) = self.defining(operand)?;
        (index >= self.block_start && self.state(index).contains(State::SIMPLE)).then_some(inst)
    }

    /// As `definition`, if nothing else reads the operand.
    #[inline]
    pub fn sole_definition(&self, operand: Operand) -> Option<&Inst> {
        self.definition(operand).filter(|_| self.is_used_once(operand))
    }

    /// As `definition`, if it is not a gate that the logic mapper has other plans for.
    #[inline]
    pub fn mergeable_definition(&self, operand: Operand) -> Option<&Inst> {
        self.definition(operand).filter(|_| !self.state(self.value(operand).definition).contains(State::REMAPPED))
    }

    /// As `definition`, but in any block, provided that the sources still hold here what they held there. A scalar
    /// that a vector instruction read need not: it goes on changing after a lane has left a loop.
    #[inline]
    pub fn dominating_definition(&self, operand: Operand) -> Option<&Inst> {
        let (index, inst) = self.defining(operand).filter(|&(index, _)| self.state(index).contains(State::SIMPLE))?;
        let is_here = index >= self.block_start;
        (is_here
            || operand.is_scalar() && inst.op.unit() == Unit::Scalar
            || !inst.srcs.iter().any(|src| src.is_scalar()))
        .then_some(inst)
    }

    /// Finds each register's definition and counts its uses, leaving out dead instructions.
    pub fn count_uses(&mut self) {
        self.values.clear();
        self.values.resize(self.function.known_zero.len(), Value::UNUSED);
        self.states.clear();
        self.states.resize(self.function.insts.len(), State::DEAD);
        self.draft_start = self.function.insts.len() as u32;
        let Self { function, values, .. } = self;
        let phi_sources = function.phis.iter().flat_map(|phi| phi.sources.clone());
        let phi_sources = phi_sources.map(|source| function.phi_sources[source as usize].1);
        for operand in phi_sources.chain(function.results.iter().map(|result| result.value)) {
            read_whole(values, operand);
        }
        for block in (0..self.function.blocks.len()).rev() {
            self.count_uses_in(block);
        }
    }

    fn count_uses_in(&mut self, block: usize) {
        let block = &self.function.blocks[block];
        let (insts, phis, is_wave_block) = (block.insts.clone(), block.phis.clone(), block.is_wave_block);
        let mut is_scc_live = exit_reads_scc(block.exit);
        for index in insts.rev() {
            let inst = &self.function.insts[index as usize];
            let mut state = if is_wave_block { State::HAS_EFFECT } else { classify(inst) };
            state.set(State::SCC_LIVE, is_scc_live);
            if is_needless(&self.values, inst, state) {
                continue;
            }
            is_scc_live = is_scc_live_before(inst, is_scc_live);
            self.states[index as usize] = state;
            let is_logic = state.contains(State::SIMPLE) && crate::logic::gate_of(inst.op).is_some();
            let (function, values) = (&self.function, &mut self.values);
            if !is_wave_block {
                for_each_register(&inst.defs, |register| values[register].definition = index);
            }
            for_each_register(&inst.srcs, |register| {
                values[register].uses += 1;
                values[register].leaves_logic |= !is_logic;
            });
            for_each_listed_source(function, inst, |source| read_whole(values, source));
        }
        for phi in &mut self.function.phis[phis.start as usize..phis.end as usize] {
            if phi.def.registers().all(|register| self.values[register as usize].uses == 0) {
                let sources = mem::take(&mut phi.sources);
                let sources = &self.function.phi_sources[sources.start as usize..sources.end as usize];
                for (_, source) in sources.iter().filter(|(_, source)| source.is_virtual()) {
                    source.registers().for_each(|register| self.values[register as usize].uses -= 1);
                }
                phi.def = Operand::NONE;
            }
        }
    }

    /// Counts one more use of each source of an instruction.
    #[inline]
    pub fn acquire(&mut self, index: u32) {
        let Self { function, values, .. } = self;
        for_each_read(function, index, |register| values[register].uses += 1);
    }

    /// Takes away the uses that an instruction makes, and those of all that this leaves unused. Lists them in `dying`.
    pub fn release(&mut self, index: u32) {
        self.dying.clear();
        self.dying.push(index);
        let mut next = 0;
        while let Some(&index) = self.dying.get(next) {
            next += 1;
            let Self { function, values, states, dying, .. } = self;
            for_each_read(function, index, |register| {
                let value = &mut values[register];
                value.uses -= 1;
                let Value { definition, uses, .. } = *value;
                let has_died = |index: usize| is_needless(values, &function.insts[index], states[index]);
                if uses == 0 && definition != NO_INST && has_died(definition as usize) {
                    dying.push(definition);
                }
            });
        }
    }

    pub fn bury_dying(&mut self) {
        for &index in &self.dying {
            self.states[index as usize] = State::DEAD;
        }
    }
}

/// Visits the virtual registers that an instruction other than a call reads.
#[inline(always)]
pub fn for_each_read(function: &Function, index: u32, mut visit: impl FnMut(usize)) {
    let inst = &function.insts[index as usize];
    for source in if inst.op == Op::p_tuple { function.list(inst) } else { &inst.srcs } {
        for_each_register(&[*source], &mut visit);
    }
}

#[inline]
pub fn is_unused(values: &[Value], inst: &Inst) -> bool {
    let has_uses = |register: usize| values[register].uses != 0;
    let is_read = |def: Operand| def.is_virtual() && (has_uses(def.value as usize) || dwords(def).any(has_uses));
    !is_read(inst.defs[0]) && !is_read(inst.defs[1])
}

#[inline]
pub fn is_needless(values: &[Value], inst: &Inst, state: State) -> bool {
    let has_live_scc = || state.contains(State::SCC_LIVE) && inst.op.has(Traits::WRITES_SCC);
    is_unused(values, inst) && !state.contains(State::HAS_EFFECT) && !has_live_scc()
}

#[inline]
fn dwords(operand: Operand) -> Range<usize> {
    operand.value as usize..operand.value as usize + usize::from(operand.dwords)
}

/// Visits the virtual registers of some operands. Nearly all have one, which is kept out of the loop.
#[inline(always)]
pub fn for_each_register<const N: usize>(operands: &[Operand; N], mut visit: impl FnMut(usize)) {
    for operand in operands {
        if operand.is_virtual() {
            visit(operand.value as usize);
            if operand.dwords > 1 {
                (operand.value as usize + 1..dwords(*operand).end).for_each(&mut visit);
            }
        }
    }
}

fn read_whole(values: &mut [Value], operand: Operand) {
    if operand.is_virtual() {
        for register in operand.registers() {
            let value = &mut values[register as usize];
            *value = Value { uses: value.uses + 1, demanded: u32::MAX, leaves_logic: true, ..*value };
        }
    }
}

/// The sources that an instruction has outside its own slots.
#[inline]
fn for_each_listed_source(function: &Function, inst: &Inst, mut visit: impl FnMut(Operand)) {
    match inst.op {
        Op::p_tuple => function.list(inst).iter().copied().for_each(visit),
        Op::p_call => function.calls[inst.imm as usize].arguments.iter().for_each(|argument| visit(argument.value)),
        _ => {}
    }
}

pub fn exit_reads_scc(exit: Exit) -> bool {
    matches!(exit, Exit::Branch { op: Op::s_cbranch_scc0 | Op::s_cbranch_scc1, .. })
}

#[inline]
pub fn is_scc_live_before(inst: &Inst, is_live_after: bool) -> bool {
    inst.op.has(Traits::READS_SCC) || is_live_after && !inst.op.has(Traits::WRITES_SCC)
}

const PHYSICAL: u32 = 1 << Kind::Sgpr as u32 | 1 << Kind::Vgpr as u32 | 1 << Kind::Agpr as u32;

/// A bit for each kind among some operands.
#[inline]
pub fn kinds<const N: usize>(operands: &[Operand; N]) -> u32 {
    operands.iter().fold(0, |kinds, operand| kinds | 1 << operand.kind as u32)
}

#[inline]
pub fn classify(inst: &Inst) -> State {
    let info = inst.op.info();
    if info.has(Traits::SIDE_EFFECTS | Traits::STORES | Traits::WRITES_EXEC | Traits::WRITES_M0)
        || inst.flags.intersects(Flags::ORDERED | Flags::LDS)
        || kinds(&inst.defs) & PHYSICAL != 0
        || matches!(info.unit, Unit::Control | Unit::Branch | Unit::Export)
    {
        return State::HAS_EFFECT;
    }
    let is_pure = matches!(info.unit, Unit::Scalar | Unit::Vector | Unit::Transcendental)
        && !info.has(Traits::READS_SCC | Traits::READS_M0 | Traits::CROSS_LANE)
        && inst.encoding == Encoding::Native
        && inst.defs[0].is_virtual()
        && kinds(&inst.srcs) & (PHYSICAL | 1 << Kind::Undef as u32) == 0;
    let is_whole = inst.defs[1].is_none() && inst.defs[0].view == View::PLAIN && !info.has(Traits::PARTIAL);
    match (is_pure, is_whole) {
        (true, true) => State::PURE | State::SIMPLE,
        (true, false) => State::PURE,
        (false, _) => State::empty(),
    }
}

/// Whether an instruction has no view, clamp or output scale.
#[inline]
pub fn is_plain(inst: &Inst) -> bool {
    let views = inst.srcs.iter().fold(0, |all, source| all | source.view.select as u8 | source.view.modifiers.bits());
    has_plain_result(inst) && views == 0
}

#[inline]
pub fn has_plain_result(inst: &Inst) -> bool {
    !inst.flags.contains(Flags::CLAMP) && inst.output_scale == 0
}

/// The bits of a one-dword constant without a view.
#[inline]
pub fn number(operand: Operand) -> Option<u32> {
    (operand.kind == Kind::Const && operand.view == View::PLAIN).then_some(operand.value)
}

/// Of an instruction with two sources that commute, the other source and the constant one.
#[inline]
pub fn split_constant(inst: &Inst) -> Option<(Operand, u32)> {
    let [first, second, ..] = inst.srcs;
    number(second).map(|bits| (first, bits)).or_else(|| Some((second, number(first)?)))
}
