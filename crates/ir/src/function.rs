//! Functions: their signatures and bodies.

use std::ops::{Index, IndexMut, Range};
use std::sync::Arc;

use crate::{Attributes, BlockId, Inst, Op, Position, Type, Value};

/// A run of `Function::layout` that ends in a terminator.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub insts: Range<u32>,
}

#[derive(Clone, Debug)]
pub struct Param {
    /// Empty for a numbered parameter.
    pub name: String,
    pub ty: Type,
    pub attributes: ParamAttributes,
    /// The `align` attribute.
    pub align: Option<u32>,
    /// The size and natural alignment of the memory behind a `byval` or `byref` pointer.
    pub pointee: Option<(u32, u32)>,
}

impl Param {
    pub fn new(ty: Type) -> Self {
        Self { name: String::new(), ty, attributes: ParamAttributes::empty(), align: None, pointee: None }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ParamAttributes: u8 {
        const NO_ALIAS = 1;
        const READ_ONLY = 1 << 1;
        const WRITE_ONLY = 1 << 2;
        const READ_NONE = 1 << 3;
        const IN_REGISTER = 1 << 4;
        const BY_VALUE = 1 << 5;
        const BY_REFERENCE = 1 << 6;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    Weak,
    Internal,
}

/// A definition, or a declaration if it has no blocks. `Value(n)` is parameter `n` of a definition.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub position: Position,
    pub is_kernel: bool,
    /// A kernel that takes stack at run time, from the top of its private segment.
    pub has_dynamic_stack: bool,
    pub linkage: Linkage,
    pub params: Vec<Param>,
    pub result: Type,
    /// Keyword attributes (`noinline`) and string attributes, each with its value or an empty string.
    /// Most functions of a module have the same ones.
    pub attributes: Arc<Attributes>,
    /// Attachments that hold a flat list, such as `reqd_work_group_size` and `kernel_arg_type`; numbers in decimal.
    pub metadata: Vec<(String, Arc<[String]>)>,
    pub insts: Vec<Inst>,
    /// One for each of `insts`.
    pub positions: Vec<Position>,
    pub blocks: Vec<Block>,
    pub layout: Vec<Value>,
    pub pool: Vec<u32>,
}

impl Function {
    /// A declaration with no parameters and no result.
    pub fn new(name: String, position: Position) -> Self {
        Self {
            name,
            position,
            is_kernel: false,
            has_dynamic_stack: false,
            linkage: Linkage::External,
            params: Vec::new(),
            result: Type::VOID,
            attributes: Arc::default(),
            metadata: Vec::new(),
            insts: Vec::new(),
            positions: Vec::new(),
            blocks: Vec::new(),
            layout: Vec::new(),
            pool: Vec::new(),
        }
    }

    pub fn is_declaration(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.get(name)
    }

    #[inline]
    pub fn block(&self, block: BlockId) -> &[Value] {
        let range = &self.blocks[block.0 as usize].insts;
        &self.layout[range.start as usize..range.end as usize]
    }

    #[inline]
    pub fn terminator(&self, block: BlockId) -> &Inst {
        &self[self.layout[self.blocks[block.0 as usize].insts.end as usize - 1]]
    }

    /// The list of an instruction that has one.
    #[inline]
    pub fn list(&self, inst: &Inst) -> &[u32] {
        &self.pool[inst.args[1] as usize..][..inst.args[2] as usize]
    }

    /// A block comes once for each edge that leads to it.
    #[inline]
    pub fn successors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let inst = self.terminator(block);
        let (targets, step) = match inst.op {
            Op::Jump => (&inst.args[..1], 1),
            Op::Branch => (&inst.args[1..], 1),
            Op::Switch => (self.list(inst), 2),
            _ => (&inst.args[..0], 1),
        };
        targets.iter().step_by(step).map(|&target| BlockId(target))
    }
}

impl Default for Function {
    fn default() -> Self {
        Self::new(String::new(), Position::UNKNOWN)
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value.0 as usize]
    }
}

impl IndexMut<Value> for Function {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value.0 as usize]
    }
}
