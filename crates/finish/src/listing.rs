//! The function's final instructions in one list, without their waits and no-ops.

use std::ops::Range;

use wavefold_isa::{Feature, Immediate, Inst, Kind, Op, Operand, Target};
use wavefold_mir::{Exit, Function, RETURN_ADDRESS};

use crate::layout::Layout;
use crate::shorten::shorten;
use crate::{Fixup, Reference, wide_shift};

/// A *run* starts at the entry or at a branch target, and reaches to the next run. Branches may leave from its middle.
#[derive(Debug, Default)]
pub struct Listing {
    pub is_kernel: bool,
    pub has_origins: bool,
    /// A branch has the number of a run in `imm`. The only pseudo-instruction is `p_wait`. An empty one comes before
    /// each loop, with the place of the loop's end in `control`.
    pub insts: Vec<Inst>,
    /// Where each run starts, and then the end of the last.
    starts: Vec<u32>,
    /// The places of the branches.
    pub branches: Vec<u32>,
    /// Their places are still those of instructions in the list.
    pub addresses: Vec<Fixup>,
    /// For each block, its place in the list.
    places: Vec<u32>,
    /// The `p_wait` before each loop that is still open, and the loop's depth.
    open_loops: Vec<(u32, u16)>,
    vector_registers: Option<u32>,
}

fn opposite(branch: Op) -> Option<Op> {
    let pairs = [(Op::s_cbranch_scc0, Op::s_cbranch_scc1), (Op::s_cbranch_execz, Op::s_cbranch_execnz)];
    pairs
        .into_iter()
        .flat_map(|(one, other)| [(one, other), (other, one)])
        .find(|pair| pair.0 == branch)
        .map(|pair| pair.1)
}

fn vector_registers(function: &Function) -> u32 {
    let results = function.insts.iter().map(|inst| inst.defs[0]).filter(|result| result.kind == Kind::Vgpr);
    results.map(|result| result.registers().end).max().unwrap_or(0)
}

impl Listing {
    pub fn run_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn run(&self, run: usize) -> Range<usize> {
        self.starts[run] as usize..self.starts[run + 1] as usize
    }

    pub fn fill(&mut self, function: &Function, layout: &Layout, target: &Target) {
        (self.is_kernel, self.has_origins) = (function.is_kernel, !function.origins.is_empty());
        self.insts.clear();
        self.insts.reserve(function.insts.len() + function.blocks.len());
        self.branches.clear();
        self.addresses.clear();
        self.vector_registers = None;
        self.places.clear();
        self.places.resize(layout.blocks.len(), 0);
        let mut written = layout.blocks.iter().zip(0..).filter(|(block, _)| block.is_written).peekable();
        while let Some((block, number)) = written.next() {
            self.places[number as usize] = self.insts.len() as u32;
            for inst in &function.insts[block.insts.clone()] {
                self.add(inst, function, target);
            }
            let next = written.peek().map(|next| next.1);
            let depth = |block: u32| function.blocks[block as usize].loop_depth;
            let next_depth = next.map_or(0, depth);
            if next_depth > depth(number) {
                let place = self.push(Inst::new(Op::p_wait, &[], &[]));
                self.open_loops.push((place, next_depth));
            }
            self.add_exit(block.exit, next, layout);
            while let Some((place, _)) = self.open_loops.pop_if(|open| open.1 > next_depth) {
                self.insts[place as usize].control = self.insts.len() as u32;
            }
        }
        self.number_runs();
    }

    fn push(&mut self, inst: Inst) -> u32 {
        self.insts.push(inst);
        self.insts.len() as u32 - 1
    }

    #[inline]
    fn add(&mut self, inst: &Inst, function: &Function, target: &Target) {
        match inst.op {
            Op::p_sched_barrier => {}
            _ if target.has(Feature::WideShiftFault)
                && let Some((shift, swaps)) = wide_shift::moved(inst, || {
                    *self.vector_registers.get_or_insert_with(|| vector_registers(function))
                }) =>
            {
                self.insts.extend(swaps.into_iter().chain([shift]).chain(swaps));
            }
            Op::p_address => self.add_address(inst.defs[0], Reference::Symbol(inst.control), inst.imm, target),
            Op::p_call if let Some(body) = &function.calls[inst.imm as usize].body => self.add_inline(&body.insts),
            Op::p_call => {
                let link = Operand::sgpr(RETURN_ADDRESS, 2);
                self.add_address(link, Reference::Function(function.calls[inst.imm as usize].callee), 0, target);
                self.push(Inst::new(Op::s_swappc_b64, &[link], &[link]));
            }
            _ => {
                let place = self.push(*inst);
                shorten(&mut self.insts[place as usize], target);
            }
        }
    }

    fn add_inline(&mut self, body: &[Inst]) {
        let start = self.insts.len() as i32;
        for &inst in body {
            let place = self.push(inst);
            if inst.op.info().immediate == Immediate::Label {
                self.insts[place as usize].imm = !(start + inst.imm);
                self.branches.push(place);
            }
        }
    }

    fn add_address(&mut self, pair: Operand, to: Reference, addend: i32, target: &Target) {
        let (low, high, blank) = (pair.part(0, 1), pair.part(1, 1), Operand::new(Kind::Literal, 0, 1));
        let base = self.push(Inst::new(Op::s_getpc_b64, &[pair], &[]));
        if target.has(Feature::ZeroExtendedPc) {
            self.push(Inst::new(Op::s_sext_i32_i16, &[high], &[high]));
        }
        let low = self.push(Inst::new(Op::s_add_u32, &[low], &[low, blank]));
        let high = self.push(Inst::new(Op::s_addc_u32, &[high], &[high, blank]));
        self.addresses.push(Fixup { to, addend, base, low, high });
    }

    fn add_exit(&mut self, exit: Exit, next: Option<u32>, layout: &Layout) {
        let jump = match exit {
            Exit::Jump(target) => Some(target),
            Exit::Branch { op, taken, otherwise } => {
                let can_swap = next == Some(taken) && layout.blocks[otherwise as usize].is_written;
                let (op, taken, otherwise) = match opposite(op).filter(|_| can_swap) {
                    Some(opposite) => (opposite, otherwise, taken),
                    None => (op, taken, otherwise),
                };
                self.add_branch(op, taken);
                Some(otherwise)
            }
            Exit::Return => None,
        };
        match jump {
            Some(target) if next == Some(target) => {}
            Some(target) if !layout.blocks[target as usize].only_ends => self.add_branch(Op::s_branch, target),
            _ if self.is_kernel => self.insts.push(Inst::new(Op::s_endpgm, &[], &[])),
            _ => self.insts.push(Inst::new(Op::s_setpc_b64, &[], &[Operand::sgpr(RETURN_ADDRESS, 2)])),
        }
    }

    fn add_branch(&mut self, op: Op, block: u32) {
        let place = self.push(Inst::new(op, &[], &[]).with_imm(block as i32));
        self.branches.push(place);
    }

    /// Until now a branch has had a block in `imm`, or in inline assembly the complement of a place.
    fn number_runs(&mut self) {
        let place_of = |branch: &Inst| self.places.get(branch.imm as usize).copied().unwrap_or(!branch.imm as u32);
        self.starts.clear();
        self.starts.push(0);
        self.starts.extend(self.branches.iter().map(|&branch| place_of(&self.insts[branch as usize])));
        self.starts.sort_unstable();
        self.starts.dedup();
        for &branch in &self.branches {
            let branch = &mut self.insts[branch as usize];
            branch.imm = self.starts.partition_point(|&start| start < place_of(branch)) as i32;
        }
        self.starts.push(self.insts.len() as u32);
    }
}
