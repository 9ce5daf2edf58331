//! Functions, blocks and calls.

use std::ops::Range;

use smallvec::SmallVec;
use wavefold_isa::{Inst, Kind, Op, Operand};

/// The bits of a `p_wait`.
pub mod wait {
    pub const VECTOR_LOADS: i32 = 1;
    pub const VECTOR_STORES: i32 = 2;
    pub const LDS: i32 = 4;
    pub const SCALAR_LOADS: i32 = 8;
}

/// The scalar register with a callable function's frame address, as a lane's scratch offset. A kernel's frame is at 0.
pub const FRAME_POINTER: u32 = 32;
/// Every frame starts at a multiple of this many bytes.
pub const FRAME_ALIGNMENT: u32 = 16;
/// The scalar pair in which a callable function receives its return address.
pub const RETURN_ADDRESS: u32 = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Jump(u32),
    /// `op` is an `s_cbranch_*` on SCC or EXEC. Neither target need be the next block.
    Branch {
        op: Op,
        taken: u32,
        otherwise: u32,
    },
    /// Ends the wave, or returns from a callable function with `Function::results`.
    Return,
}

impl Exit {
    /// The blocks that the wave may go to.
    pub fn successors(self) -> impl Iterator<Item = u32> {
        let targets = match self {
            Self::Jump(target) => [Some(target), None],
            Self::Branch { taken, otherwise, .. } => [Some(taken), (taken != otherwise).then_some(otherwise)],
            Self::Return => [None, None],
        };
        targets.into_iter().flatten()
    }
}

/// One dword, or a lane mask. The sources of a vector phi come from lane predecessors, and those of a scalar phi from
/// wave predecessors. A source is anything that `p_copy` takes, or undefined.
#[derive(Clone, Debug)]
pub struct Phi {
    pub def: Operand,
    /// A run of `Function::phi_sources`.
    pub sources: Range<u32>,
}

#[derive(Clone, Debug)]
pub struct Block {
    /// A run of `Function::phis`.
    pub phis: Range<u32>,
    /// A run of `Function::insts`. The runs follow each other in layout order.
    pub insts: Range<u32>,
    pub exit: Exit,
    pub lane_predecessors: SmallVec<[u32; 2]>,
    pub is_wave_block: bool,
    pub loop_depth: u16,
}

/// A value that a calling convention wants in a certain physical register.
#[derive(Clone, Copy, Debug)]
pub struct Pinned {
    pub value: Operand,
    pub register: Operand,
}

#[derive(Clone, Debug)]
pub struct Call {
    /// A function number of the module.
    pub callee: u32,
    pub arguments: Vec<Pinned>,
    pub results: Vec<Pinned>,
    /// Inline assembly, which runs in place of the callee.
    pub body: Option<InlineBody>,
}

#[derive(Clone, Debug)]
pub struct InlineBody {
    /// On physical registers. A branch has in `imm` the index of its target, which may be the end.
    pub insts: Vec<Inst>,
    /// The numbered registers that it uses.
    pub clobbers: Vec<Operand>,
}

/// Which precisions keep denormal numbers. IEEE mode and DX10 clamp are always on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatMode {
    pub keeps_f32_denormals: bool,
    pub keeps_f16_f64_denormals: bool,
}

impl Default for FloatMode {
    fn default() -> Self {
        Self { keeps_f32_denormals: true, keeps_f16_f64_denormals: true }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub is_kernel: bool,
    pub float_mode: FloatMode,
    pub blocks: Vec<Block>,
    pub insts: Vec<Inst>,
    /// Memory in which any stage may build its next list of instructions. Fresh pages cost more than most sweeps, so
    /// the stages share it. It is left empty, so that a clone does not copy it.
    pub spare: Vec<Inst>,
    pub phis: Vec<Phi>,
    /// A predecessor block, and the value that comes from it.
    pub phi_sources: Vec<(u32, Operand)>,
    /// The operands of each `p_tuple`: `control` of them, from index `imm` on.
    pub lists: Vec<Operand>,
    pub calls: Vec<Call>,
    /// Defined on entry.
    pub params: Vec<Pinned>,
    /// Read by `Exit::Return`.
    pub results: Vec<Pinned>,
    /// For each virtual register, the bits that are known to be zero. Its length is the number of registers.
    pub known_zero: Vec<u32>,
    /// If lines are kept: for the leading virtual registers, where in the input their instructions come from.
    pub origins: Vec<Option<u32>>,
    /// The bytes of scratch that each lane's stack objects take. Spills go above them.
    pub frame_bytes: u32,
}

impl Function {
    /// `kind` is `VirtualScalar` or `VirtualVector`.
    #[inline]
    pub fn new_register(&mut self, kind: Kind, dwords: u8) -> Operand {
        let first = self.known_zero.len();
        // Filling so few would cost a call.
        for _ in 0..dwords {
            self.known_zero.push(0);
        }
        Operand::new(kind, first as u32, dwords)
    }

    /// Takes a list of instructions that was built in `spare`. The old list becomes the spare one.
    pub fn replace_insts(&mut self, insts: Vec<Inst>) {
        self.spare = std::mem::replace(&mut self.insts, insts);
        self.spare.clear();
    }

    /// The operands of a `p_tuple`.
    #[inline]
    pub fn list(&self, inst: &Inst) -> &[Operand] {
        &self.lists[inst.imm as usize..][..inst.control as usize]
    }

    #[inline]
    pub fn insts_of(&self, block: &Block) -> &[Inst] {
        &self.insts[block.insts.start as usize..block.insts.end as usize]
    }

    #[inline]
    pub fn phis_of(&self, block: &Block) -> &[Phi] {
        &self.phis[block.phis.start as usize..block.phis.end as usize]
    }

    #[inline]
    pub fn sources_of(&self, phi: &Phi) -> &[(u32, Operand)] {
        &self.phi_sources[phi.sources.start as usize..phi.sources.end as usize]
    }

    /// Visits the virtual registers that `inst` reads, those of its list or call included.
    #[inline(always)]
    pub fn for_each_use(&self, inst: &Inst, mut visit: impl FnMut(Operand)) {
        if inst.op == Op::p_call {
            return Self::for_each_pinned(&self.calls[inst.imm as usize].arguments, visit);
        }
        for source in if inst.op == Op::p_tuple { self.list(inst) } else { &inst.srcs } {
            if source.is_virtual() {
                visit(*source);
            }
        }
    }

    #[inline(always)]
    fn for_each_pinned(list: &[Pinned], mut visit: impl FnMut(Operand)) {
        for pinned in list {
            if pinned.value.is_virtual() {
                visit(pinned.value);
            }
        }
    }

    /// Visits the virtual registers that `inst` writes, those of its call included.
    #[inline(always)]
    pub fn for_each_def(&self, inst: &Inst, mut visit: impl FnMut(Operand)) {
        if inst.op == Op::p_call {
            return Self::for_each_pinned(&self.calls[inst.imm as usize].results, visit);
        }
        for def in &inst.defs {
            if def.is_virtual() {
                visit(*def);
            }
        }
    }

    /// Empties the function and keeps its buffers.
    pub fn clear(&mut self) {
        self.blocks.clear();
        self.insts.clear();
        self.phis.clear();
        self.phi_sources.clear();
        self.lists.clear();
        self.calls.clear();
        self.params.clear();
        self.results.clear();
        self.known_zero.clear();
        self.origins.clear();
        self.frame_bytes = 0;
    }
}
