//! Operations on dwords and lane masks, in SSA form, that any of the two ALUs may come to run.
//!
//! Nodes are made through a `Builder`, which folds constants, applies algebra, reuses an equal node that dominates,
//! and hoists what is invariant in a loop. A node names its block; within a block, nodes keep the order of creation.

mod builder;
mod bytes;
mod compare;
mod facts;
mod integer;
mod wide;

use std::ops::Index;

pub use builder::Builder;
pub use bytes::{Byte, LOW_HALVES};
pub use compare::unsigned;
pub use facts::Facts;
use wavefold_ir::{self as ir, IntPredicate, Position};
use wavefold_isa::{self as isa, Inst, Operand};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ref(pub u32);

impl Ref {
    pub const NONE: Self = Self(u32::MAX);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The `dwords` of a boolean, and of an operation that has no result.
pub const BOOL: u8 = 0;

/// On one dword. `Add`, `Sub`, the logic and the shifts also take two, and the logic takes booleans. A shift count is
/// one dword, of which only the low five or six bits count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    MulHighUnsigned,
    MulHighSigned,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    SMin,
    SMax,
    UMin,
    UMax,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// The dword or boolean `imm`.
    Const,
    Undef,
    /// Arrives in the register `Graph::inputs[imm]`.
    Input,
    /// The private address `imm` bytes into the frame.
    Frame,
    /// The address of symbol `imm`.
    Symbol,
    /// One argument for each predecessor.
    Phi,
    /// Dword `imm` of its argument. A node of several dwords is followed at once by its parts.
    Part,
    /// Its arguments, a dword each.
    Tuple,
    /// The lane mask or dword that its argument gives as a second result.
    SecondResult,
    /// Its argument as each lane last saw it, for use after a loop that lanes leave at different times.
    Escape,
    /// Its argument, whose wrap flags nothing may rely on.
    Frozen,
    /// Its argument, moved to a scalar register if it proves to be uniform.
    Scalarise,
    Binary(Binary),
    /// The low dword of `(first:second) >> third`.
    Funnel,
    /// Bytes of `first:second`, chosen by `imm` as `v_perm_b32` does.
    Permute,
    /// Extends the sign of the low `imm` bits.
    SignExtend,
    Select,
    Compare(IntPredicate),
    /// Each lane's own bit of a uniform mask.
    LaneBit,
    /// The full product of two dwords, plus a pair.
    MulAddWide {
        signed: bool,
    },
    /// A vector instruction that reads only its own lane. `imm` has a byte of `Modifiers` for each argument.
    Pure(isa::Op),
    /// `Graph::specials[imm]`.
    Special,
    /// These take the arguments of `Access`, and `imm` indexes `Graph::accesses`.
    Load,
    Store,
    Atomic,
    Fence,
    /// `Graph::calls[imm]`.
    Call,
}

impl Op {
    /// Its result differs between lanes even if its arguments do not.
    pub fn reads_lane_number(self) -> bool {
        matches!(self, Self::LaneBit | Self::Pure(isa::Op::v_mbcnt_lo_u32_b32 | isa::Op::v_mbcnt_hi_u32_b32))
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u8 {
        const NO_UNSIGNED_WRAP = 1;
        const NO_SIGNED_WRAP = 1 << 1;
        const NO_WRAP = 3;
        /// On a zero-extending `Tuple`: the low dword is not negative.
        const NOT_NEGATIVE = 1 << 2;
        /// On a `Mul`: only the low 24 bits of the result are read.
        const NARROW = 1 << 3;
        const CONTRACT = 1 << 4;
        const NO_NANS = 1 << 5;
        const NO_SIGNED_ZEROS = 1 << 6;
        const CLAMP = 1 << 7;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub op: Op,
    pub dwords: u8,
    pub flags: Flags,
    /// `POOLED` if `args` has the start and length of a run of `Graph::pool`.
    arity: u8,
    pub args: [Ref; 3],
    pub imm: u32,
    pub block: u32,
}

const POOLED: u8 = u8::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Space {
    Global,
    Local,
    Private,
    Flat,
    Buffer,
}

/// What a global access is known to lie in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    Unknown,
    /// The memory of a parameter that may overlap that of others.
    Argument,
    /// The memory of this `noalias` parameter.
    Own(u32),
}

impl Object {
    pub fn is_apart_from(self, other: Self) -> bool {
        self != other && self != Self::Unknown && other != Self::Unknown
    }
}

/// A memory operation. Its node's arguments are the base, a dword offset, the data and a buffer's scalar offset, of
/// which any may be `Ref::NONE`. In a structured buffer, the offset is a pair that starts with the record's number.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub space: Space,
    pub object: Object,
    pub offset: i32,
    pub bytes: u8,
    pub align: u8,
    /// Nothing in the kernel can have written the memory before.
    pub is_unclobbered: bool,
    /// Nor after.
    pub is_invariant: bool,
    pub is_volatile: bool,
    pub is_nontemporal: bool,
    pub atomicity: ir::Access,
    pub atomic: Option<Atomic>,
    /// A buffer intrinsic's cache policy.
    pub policy: u8,
    pub position: Position,
}

impl Access {
    pub fn is_ordered(&self) -> bool {
        self.is_volatile || self.is_atomic()
    }

    pub fn is_atomic(&self) -> bool {
        self.atomicity.ordering() != ir::Ordering::NotAtomic
    }
}

/// The data of `CompareExchange` is the new value, then the expected one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    Modify(ir::AtomicOp, ir::Type),
    CompareExchange,
}

/// Where an argument of a `Special` goes, and in what form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Any(u8),
    Vector(u8),
    /// A vector register or an inline constant, which stands for each dword.
    Accumulator(u8),
    /// Read from the first active lane, if it is in a vector register.
    Scalar(u8),
    /// The same, but not a constant.
    ScalarRegister(u8),
    M0,
}

/// An instruction that stays where it is: it reads other lanes, depends on EXEC, or has an effect.
#[derive(Clone, Copy, Debug)]
pub struct Special {
    /// Complete but for its registers. The views of its operands are kept.
    pub inst: Inst,
    pub slots: [Slot; 4],
    pub has_scalar_result: bool,
    pub has_effect: bool,
}

/// Its node's arguments are the values for `registers`; its result arrives in `results`, a dword each.
#[derive(Clone, Debug)]
pub struct Call {
    pub callee: u32,
    pub registers: Vec<Operand>,
    pub results: Vec<Operand>,
    pub body: Option<wavefold_mir::InlineBody>,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub facts: Vec<Facts>,
    /// If lines are kept: for the leading nodes, the instruction that each was made for.
    pub positions: Vec<Position>,
    pool: Vec<Ref>,
    /// For each block, the boolean that its branch tests, or `Ref::NONE`.
    pub conditions: Vec<Ref>,
    /// The dwords that a callable function returns.
    pub results: Vec<Ref>,
    /// The registers that it gives back unchanged. Their values are the last of `results`.
    pub kept: Vec<Operand>,
    pub inputs: Vec<(Operand, Ref)>,
    pub accesses: Vec<Access>,
    pub specials: Vec<Special>,
    pub calls: Vec<Call>,
    pub frame_bytes: u32,
    numbering: builder::Numbering,
}

impl Graph {
    #[inline]
    pub fn args(&self, node: Ref) -> &[Ref] {
        let node = &self[node];
        match node.arity {
            POOLED => &self.pool[node.args[0].index()..][..node.args[1].index()],
            arity => &node.args[..arity as usize],
        }
    }

    #[inline]
    pub fn args_mut(&mut self, node: Ref) -> &mut [Ref] {
        let node = &mut self.nodes[node.index()];
        match node.arity {
            POOLED => &mut self.pool[node.args[0].index()..][..node.args[1].index()],
            arity => &mut node.args[..arity as usize],
        }
    }

    #[inline]
    pub fn constant_of(&self, node: Ref) -> Option<u32> {
        let node = &self[node];
        (node.op == Op::Const).then_some(node.imm)
    }

    /// The value of a constant pair.
    #[inline]
    pub fn wide_constant_of(&self, node: Ref) -> Option<u64> {
        // Only a tuple has parts that are constants.
        if self[node].dwords > 1 && self[node].op != Op::Tuple {
            return None;
        }
        Some(u64::from(self.constant_of(self.part(node, 0))?) | u64::from(self.constant_of(self.part(node, 1))?) << 32)
    }

    /// The operands of a `Binary` whose second one is a constant dword.
    #[inline]
    pub fn with_constant(&self, node: Ref, binary: Binary) -> Option<(Ref, u32)> {
        let node = &self[node];
        if node.op != Op::Binary(binary) {
            return None;
        }
        Some((node.args[0], self.constant_of(node.args[1])?))
    }

    /// One dword of a value.
    #[inline(always)]
    pub fn part(&self, node: Ref, index: u32) -> Ref {
        match &self[node] {
            Node { dwords: 0 | 1, .. } => node,
            Node { op: Op::Tuple, .. } => self.args(node)[index as usize],
            _ => Ref(node.0 + 1 + index),
        }
    }

    #[inline]
    pub fn halves(&self, pair: Ref) -> [Ref; 2] {
        [self.part(pair, 0), self.part(pair, 1)]
    }

    #[inline]
    pub fn known(&self, node: Ref) -> Facts {
        self.facts[node.index()]
    }

    #[inline]
    pub fn access(&self, node: Ref) -> &Access {
        &self.accesses[self[node].imm as usize]
    }

    /// Puts a node and its parts in another block.
    pub fn move_to(&mut self, node: Ref, block: u32) {
        let parts = if self[node].dwords > 1 && self[node].op != Op::Tuple { self[node].dwords } else { 0 };
        self.nodes[node.index()..=node.index() + usize::from(parts)].iter_mut().for_each(|moved| moved.block = block);
    }

    /// Appends a node, and its parts, as it is.
    #[inline(always)]
    pub fn push(&mut self, op: Op, dwords: u8, args: &[Ref], imm: u32, block: u32, facts: Facts) -> Ref {
        let mut node = Node { op, dwords, flags: Flags::empty(), arity: POOLED, args: [Ref::NONE; 3], imm, block };
        if args.len() <= node.args.len() {
            node.arity = args.len() as u8;
            node.args = std::array::from_fn(|index| args.get(index).copied().unwrap_or(Ref::NONE));
        } else {
            node.args = [Ref(self.pool.len() as u32), Ref(args.len() as u32), Ref::NONE];
            self.pool.extend_from_slice(args);
        }
        let whole = Ref(self.nodes.len() as u32);
        self.nodes.push(node);
        self.facts.push(facts);
        if dwords > 1 && op != Op::Tuple {
            self.push_parts(whole);
        }
        whole
    }

    #[inline(never)]
    fn push_parts(&mut self, whole: Ref) {
        let (Node { dwords, block, .. }, args) = (self[whole], [whole, Ref::NONE, Ref::NONE]);
        let part = |imm| Node { op: Op::Part, dwords: 1, flags: Flags::empty(), arity: 1, args, imm, block };
        self.nodes.extend((0..u32::from(dwords)).map(part));
        self.facts.resize(self.nodes.len(), Facts::unknown(self.known(whole).is_divergent));
    }
}

impl Index<Ref> for Graph {
    type Output = Node;

    #[inline]
    fn index(&self, node: Ref) -> &Node {
        &self.nodes[node.index()]
    }
}
