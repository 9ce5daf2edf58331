//! Classes of operations, and access to the values and blocks that an instruction names.

use std::iter::StepBy;
use std::ops::Range;

use crate::{BlockId, Function, Inst, Op, Position, Type, Value};

impl Op {
    const fn is_within(self, first: Op, last: Op) -> bool {
        first as u8 <= self as u8 && self as u8 <= last as u8
    }

    /// A constant or the address of a symbol; not a constant expression.
    #[inline]
    pub const fn is_constant(self) -> bool {
        self.is_within(Op::Const, Op::FunctionAddress)
    }

    /// An operation whose result depends only on its operands, and that has no other effect.
    #[inline]
    pub const fn is_pure(self) -> bool {
        self.is_within(Op::Add, Op::InsertValue)
    }

    #[inline]
    pub const fn is_cast(self) -> bool {
        self.is_within(Op::Trunc, Op::AddrSpaceCast)
    }

    #[inline]
    pub const fn is_terminator(self) -> bool {
        self.is_within(Op::Jump, Op::Unreachable)
    }
}

impl Inst {
    /// How many of `args`, from the first on, are values.
    #[inline]
    pub const fn direct_operands(&self) -> usize {
        use Op::*;
        match self.op {
            Param | Const | WideConst | Zero | Undef | Composite | Global | FunctionAddress | Alloca | Fence | Call
            | InlineAsm | Phi | Jump | Unreachable => 0,
            FNeg | Freeze | Trunc | ZExt | SExt | FpTrunc | FpExt | FpToUi | FpToSi | UiToFp | SiToFp | PtrToInt
            | IntToPtr | Bitcast | AddrSpaceCast | PtrOffset | ExtractValue | Load | CmpXchg | CallIndirect
            | Branch | Switch => 1,
            Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | And | Or | Xor | FAdd | FSub | FMul
            | FDiv | FRem | ICmp | FCmp | PtrIndex | ExtractElement | Shuffle | InsertValue | Store | AtomicRmw => 2,
            Select | InsertElement | MemCopy | MemMove | MemSet => 3,
            Return => (self.args[0] != u32::MAX) as usize,
        }
    }

    /// The indices into `Function::pool` of the values that follow the direct ones, if the operation has such.
    #[inline]
    fn pooled_operands(&self) -> Option<StepBy<Range<usize>>> {
        let (start, len) = (self.args[1] as usize, self.args[2] as usize);
        match self.op {
            Op::Composite | Op::Call | Op::CallIndirect | Op::InlineAsm => Some((start..start + len).step_by(1)),
            Op::Phi | Op::Switch => Some((start + 1..start + len).step_by(2)),
            Op::CmpXchg => Some((start..start + 2).step_by(1)),
            _ => None,
        }
    }

    /// Which of `args` is an index into `Function::pool`, and how many words the instruction owns there.
    #[inline]
    pub const fn pooled_words(&self) -> Option<(usize, u32)> {
        use Op::*;
        match self.op {
            WideConst | Composite | Call | CallIndirect | InlineAsm | Phi | Switch => Some((1, self.args[2])),
            CmpXchg => Some((1, 2)),
            Shuffle => Some((2, self.ty.lanes())),
            _ => None,
        }
    }

    /// A `Const` with the low bits of `bits`.
    #[inline]
    pub const fn constant(ty: Type, bits: u64) -> Self {
        let bits = bits & u64::MAX >> (64 - ty.element_bits());
        Self::new(Op::Const, ty, [bits as u32, (bits >> 32) as u32, 0])
    }

    #[inline]
    pub const fn ptr_offset(ty: Type, pointer: Value, offset: i64) -> Self {
        Self::new(Op::PtrOffset, ty, [pointer.0, offset as u32, (offset >> 32) as u32])
    }

    /// The number that a `PtrOffset` adds.
    #[inline]
    pub const fn offset(&self) -> i64 {
        self.args[1] as i64 | (self.args[2] as i64) << 32
    }
}

impl Function {
    /// Visits each value that the instruction reads.
    #[inline(always)]
    pub fn for_each_operand(&self, inst: &Inst, mut visit: impl FnMut(Value)) {
        for &operand in &inst.args[..inst.direct_operands()] {
            visit(Value(operand));
        }
        if let Some(indices) = inst.pooled_operands() {
            for index in indices {
                visit(Value(self.pool[index]));
            }
        }
    }

    /// Replaces each value that the instruction reads.
    #[inline]
    pub fn map_operands(&mut self, value: Value, mut map: impl FnMut(Value) -> Value) {
        let inst = &mut self.insts[value.0 as usize];
        let direct = inst.direct_operands();
        for operand in &mut inst.args[..direct] {
            *operand = map(Value(*operand)).0;
        }
        if let Some(indices) = inst.pooled_operands() {
            indices.for_each(|index| self.pool[index] = map(Value(self.pool[index])).0);
        }
    }

    /// Replaces each block that a terminator or a phi names.
    #[inline]
    pub fn map_blocks(&mut self, value: Value, mut map: impl FnMut(BlockId) -> BlockId) {
        let inst = &mut self.insts[value.0 as usize];
        let (blocks, step) = match inst.op {
            Op::Jump => (&mut inst.args[..1], 1),
            Op::Branch => (&mut inst.args[1..], 1),
            Op::Switch | Op::Phi => (&mut self.pool[inst.args[1] as usize..][..inst.args[2] as usize], 2),
            _ => return,
        };
        blocks.iter_mut().step_by(step).for_each(|block| *block = map(BlockId(*block)).0);
    }

    /// A phi's predecessors and values. There is one pair for each edge, so a block may come twice.
    #[inline]
    pub fn incoming(&self, phi: &Inst) -> impl Iterator<Item = (BlockId, Value)> + Clone + use<'_> {
        self.list(phi).chunks_exact(2).map(|pair| (BlockId(pair[0]), Value(pair[1])))
    }

    /// A switch's constants and their blocks, without the default.
    #[inline]
    pub fn cases(&self, switch: &Inst) -> impl Iterator<Item = (Value, BlockId)> + Clone + use<'_> {
        self.list(switch)[1..].chunks_exact(2).map(|pair| (Value(pair[0]), BlockId(pair[1])))
    }

    /// The phis that lead a block.
    #[inline]
    pub fn phis(&self, block: BlockId) -> &[Value] {
        let values = self.block(block);
        &values[..values.iter().take_while(|&&value| self[value].op == Op::Phi).count()]
    }

    /// The lane indices of a `Shuffle`.
    #[inline]
    pub fn shuffle_mask(&self, shuffle: &Inst) -> &[u32] {
        &self.pool[shuffle.args[2] as usize..][..shuffle.ty.lanes() as usize]
    }

    /// The bits of a `Const`.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        let inst = &self[value];
        (inst.op == Op::Const).then(|| inst.constant_bits())
    }

    /// The number that a `Const` stands for, sign-extended.
    #[inline]
    pub fn signed_constant(&self, value: Value) -> Option<i64> {
        let bits = self.constant(value)?;
        let unused = 64 - self[value].ty.element_bits();
        Some((bits << unused) as i64 >> unused)
    }

    /// Adds an instruction that is in no block yet.
    #[inline]
    pub fn add(&mut self, inst: Inst, position: Position) -> Value {
        self.insts.push(inst);
        self.positions.push(position);
        Value(self.insts.len() as u32 - 1)
    }

    /// Stores a list, and gives the `args` of an instruction that has it after `first`.
    #[inline]
    pub fn add_list(&mut self, first: u32, words: impl IntoIterator<Item = u32>) -> [u32; 3] {
        let start = self.pool.len();
        self.pool.extend(words);
        [first, start as u32, (self.pool.len() - start) as u32]
    }
}
