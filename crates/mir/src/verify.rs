//! Checks that a function keeps the rules in the crate's documentation, before register allocation.

use std::fmt;

use wavefold_isa::{Inst, Kind, Op, Operand, Target, Traits, View};

use crate::{Block, Exit, Function, Pinned, Text};

/// The most dwords that one definition may have.
pub const LONGEST_RUN: u8 = 32;

/// A broken rule, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub block: u32,
    /// An index into `Function::insts`, unless the fault is in the block's phis, exit or edges.
    pub inst: Option<u32>,
    pub rule: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "invalid machine IR in block {}: {}", self.block, self.rule)
    }
}

impl std::error::Error for Violation {}

#[derive(Clone, Copy)]
struct Definition {
    run: Operand,
    block: u32,
}

type Outcome = Result<(), String>;

fn require(holds: bool, rule: &str) -> Outcome {
    if holds { Ok(()) } else { Err(rule.into()) }
}

pub fn verify(function: &Function, target: &Target) -> Result<(), Violation> {
    let at = |block: u32, inst: Option<u32>| move |rule: String| Violation { block, inst, rule };
    require(!function.blocks.is_empty(), "a function has a block").map_err(at(0, None))?;
    let mut verifier = Verifier {
        function,
        target,
        definitions: vec![None; function.known_zero.len()],
        wave_predecessors: vec![Vec::new(); function.blocks.len()],
        block: 0,
        has_scc: false,
        has_m0: false,
    };
    for (number, block) in (0..).zip(&function.blocks) {
        verifier.shape(number, block).map_err(at(number, None))?;
    }
    function.params.iter().try_for_each(|pinned| verifier.receive(pinned)).map_err(at(0, None))?;
    for (number, block) in (0..).zip(&function.blocks) {
        (verifier.block, verifier.has_scc, verifier.has_m0) = (number, false, false);
        function.phis_of(block).iter().try_for_each(|phi| verifier.define(phi.def)).map_err(at(number, None))?;
        for (index, inst) in block.insts.clone().zip(function.insts_of(block)) {
            let with_inst = |rule| format!("{rule}: {}", Text(inst));
            verifier.inst(block, inst).map_err(with_inst).map_err(at(number, Some(index)))?;
        }
        verifier.exit(block).map_err(at(number, None))?;
    }
    for (number, block) in (0..).zip(&function.blocks) {
        verifier.phis(number, block).map_err(at(number, None))?;
    }
    Ok(())
}

struct Verifier<'a> {
    function: &'a Function,
    target: &'a Target,
    definitions: Vec<Option<Definition>>,
    wave_predecessors: Vec<Vec<u32>>,
    block: u32,
    has_scc: bool,
    has_m0: bool,
}

impl Verifier<'_> {
    fn shape(&mut self, number: u32, block: &Block) -> Outcome {
        let Function { blocks, insts, phis, phi_sources, .. } = self.function;
        let is_within = |run: &std::ops::Range<u32>, length: usize| run.start <= run.end && run.end as usize <= length;
        let start = number.checked_sub(1).map_or(0, |previous| blocks[previous as usize].insts.end);
        let is_whole = number as usize + 1 < blocks.len() || block.insts.end as usize == insts.len();
        require(
            block.insts.start == start && is_within(&block.insts, insts.len()) && is_whole,
            "blocks share out the instructions in order",
        )?;
        require(is_within(&block.phis, phis.len()), "its phis exist")?;
        require(
            self.function.phis_of(block).iter().all(|phi| is_within(&phi.sources, phi_sources.len())),
            "a phi's sources exist",
        )?;
        for successor in block.exit.successors() {
            require(
                (1..blocks.len()).contains(&(successor as usize)),
                "an exit leads to a block other than the first",
            )?;
            self.wave_predecessors[successor as usize].push(number);
        }
        let is_lane_block = |&block: &u32| blocks.get(block as usize).is_some_and(|block| !block.is_wave_block);
        require(
            block.lane_predecessors.iter().all(is_lane_block),
            "a lane predecessor is a block, and not a wave block",
        )?;
        require(
            block.lane_predecessors.is_empty() || number > 0 && !block.is_wave_block,
            "no lane goes to the first block or a wave block",
        )
    }

    fn define(&mut self, def: Operand) -> Outcome {
        require(def.is_virtual() && (1..=LONGEST_RUN).contains(&def.dwords), "a definition is 1 to 32 virtual dwords")?;
        let run = self.definitions.get_mut(def.value as usize..def.value as usize + usize::from(def.dwords));
        let run = run.ok_or("a virtual register's number is in range")?;
        require(run.iter().all(Option::is_none), "a register is defined once")?;
        run.fill(Some(Definition { run: def, block: self.block }));
        Ok(())
    }

    /// Checks a source that is read in `block`, after everything that has been defined there so far.
    fn read(&self, source: Operand, block: u32) -> Outcome {
        if !source.is_virtual() {
            return Ok(());
        }
        let definition = self.definitions.get(source.value as usize).copied().flatten().filter(|it| it.block <= block);
        let Definition { run, .. } =
            definition.ok_or_else(|| format!("%{} is defined before it is read", source.value))?;
        require(source.dwords > 0 && source.registers().end <= run.registers().end, "a source lies within one run")?;
        require(source.kind == run.kind, "a source has the bank of its definition")
    }

    fn copy(&self, to: Operand, from: Operand, block: u32) -> Outcome {
        self.read(from, block)?;
        require(from.view == View::PLAIN && !from.is_none(), "a copy has a source, without a view")?;
        require(from.dwords == to.dwords || from.kind == Kind::Undef, "a copy keeps its size")?;
        require(!from.is_vector() || to.is_vector(), "a copy does not go from vector to scalar")?;
        let is_movable = from.kind != Kind::Sgpr || from.value != Operand::NULL && from.value < Operand::EXEC_LO + 2;
        require(is_movable, "a copy does not read NULL or an aperture")
    }

    fn receive(&mut self, pinned: &Pinned) -> Outcome {
        let (value, register) = (pinned.value, pinned.register);
        require(
            value.dwords == register.dwords && (value.is_vector() || register.is_scalar()),
            "a pinned value fits its register",
        )?;
        self.define(value)
    }

    fn inst(&mut self, block: &Block, inst: &Inst) -> Outcome {
        let def = inst.defs[0];
        match inst.op {
            Op::p_copy => self.copy(def, inst.srcs[0], self.block)?,
            Op::p_tuple => {
                let list =
                    self.function.lists.get(inst.imm as usize..).and_then(|list| list.get(..inst.control as usize));
                let list = list.ok_or("a tuple's list exists")?;
                list.iter()
                    .try_for_each(|&part| self.copy(Operand { dwords: part.dwords, ..def }, part, self.block))?;
                require(
                    list.iter().map(|part| u32::from(part.dwords)).sum::<u32>() == def.dwords.into(),
                    "a tuple's parts fill it",
                )?;
            }
            Op::p_call => {
                let call = self.function.calls.get(inst.imm as usize).ok_or("the call exists")?;
                call.arguments.iter().try_for_each(|pinned| self.copy(pinned.register, pinned.value, self.block))?;
                call.results.iter().try_for_each(|pinned| self.receive(pinned))?;
                self.has_m0 = false;
            }
            _ => inst.srcs.iter().try_for_each(|&source| self.read(source, self.block))?,
        }
        let names = |operands: &[Operand], register: u32| {
            operands.iter().any(|it| it.kind == Kind::Sgpr && it.value & !1 == register)
        };
        let is_m0 = |operand: &Operand| operand.kind == Kind::Sgpr && operand.value == Operand::M0;
        require(self.has_scc || !inst.op.has(Traits::READS_SCC), "SCC is written earlier in the block")?;
        require(
            self.has_m0 || !self.target.reads_m0(inst) && !inst.srcs.iter().any(is_m0),
            "M0 is written earlier in the block",
        )?;
        self.has_scc |= inst.op.has(Traits::WRITES_SCC);
        self.has_m0 |= inst.op.has(Traits::WRITES_M0) || inst.defs.iter().any(is_m0);
        require(
            !names(&inst.defs, Operand::VCC_LO) && !names(&inst.srcs, Operand::VCC_LO),
            "VCC is left to the allocator",
        )?;
        let writes_exec = inst.op.has(Traits::WRITES_EXEC) || names(&inst.defs, Operand::EXEC_LO);
        require(block.is_wave_block || !writes_exec, "only wave blocks change EXEC")?;
        require(
            !block.is_wave_block || !inst.defs.iter().chain(&inst.srcs).any(|it| it.is_vector()),
            "a wave block has only scalar code",
        )?;
        let is_update = |def: &Operand| block.is_wave_block && *def == inst.srcs[0];
        inst.defs.iter().filter(|def| def.is_virtual() && !is_update(def)).try_for_each(|&def| self.define(def))
    }

    fn exit(&self, block: &Block) -> Outcome {
        match block.exit {
            Exit::Jump(_) => Ok(()),
            Exit::Branch { op: Op::s_cbranch_execz | Op::s_cbranch_execnz, .. } => Ok(()),
            Exit::Branch { op: Op::s_cbranch_scc0 | Op::s_cbranch_scc1, .. } => {
                require(self.has_scc, "a branch's SCC is written in its block")
            }
            Exit::Branch { .. } => require(false, "a branch tests SCC or EXEC"),
            Exit::Return => {
                self.function.results.iter().try_for_each(|pinned| self.copy(pinned.register, pinned.value, self.block))
            }
        }
    }

    fn phis(&self, number: u32, block: &Block) -> Outcome {
        let mut lane_predecessors = block.lane_predecessors.to_vec();
        lane_predecessors.sort_unstable();
        lane_predecessors.dedup();
        for phi in self.function.phis_of(block) {
            let sources = self.function.sources_of(phi);
            let mut from: Vec<u32> = sources.iter().map(|&(predecessor, _)| predecessor).collect();
            from.sort_unstable();
            from.dedup();
            let predecessors =
                if phi.def.is_vector() { &lane_predecessors } else { &self.wave_predecessors[number as usize] };
            let with_phi = |rule| format!("{rule}: the phi of %{}", phi.def.value);
            require(from == *predecessors, "a phi has a source for each predecessor in its graph").map_err(with_phi)?;
            sources
                .iter()
                .try_for_each(|&(predecessor, source)| self.copy(phi.def, source, predecessor))
                .map_err(with_phi)?;
        }
        Ok(())
    }
}
