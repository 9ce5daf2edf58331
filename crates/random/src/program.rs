//! A kernel as blocks of statements on variables. It stays valid when parts of it are taken out.

use crate::expr::{Expr, Op, Space};
use crate::types::{Bits, Kind, Type};

pub(crate) const TABLE_BYTES: usize = 256;
/// How all work-items combine values into each of the shared totals. Their order does not matter.
pub(crate) const TOTALS: [&str; 8] = ["add", "xor", "umax", "or", "sub", "min", "add", "add"];
/// From this total on, what each update saw is used too: the first total gets the growth of this one's square, whose
/// sum does not depend on the order either.
pub(crate) const SQUARED_TOTALS: usize = 6;
/// The waves' arrays follow the totals in one buffer.
pub(crate) const TOTALS_BYTES: usize = 4 * TOTALS.len();
/// No array's start is known to be aligned further.
pub(crate) const MAX_ALIGN: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Statement {
    Assign(usize, Expr),
    Effect(Expr),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Exit {
    /// Goes to the target of the case that equals the value, or else to the last one.
    Branch(Expr, Vec<Bits>, Vec<usize>),
    Unreachable,
    Jump(usize),
    Return(Option<Expr>),
}

impl Exit {
    pub fn choice(condition: Expr, yes: usize, no: usize) -> Self {
        Self::Branch(condition, vec![1], vec![yes, no])
    }

    pub fn targets(&self) -> &[usize] {
        match self {
            Self::Branch(.., targets) => targets,
            Self::Jump(target) => std::slice::from_ref(target),
            Self::Return(_) | Self::Unreachable => &[],
        }
    }

    pub fn value(&self) -> Option<&Expr> {
        match self {
            Self::Branch(value, ..) | Self::Return(Some(value)) => Some(value),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Block {
    pub statements: Vec<Statement>,
    pub exit: Exit,
}

impl Block {
    /// The expressions at the top of its statements and its exit.
    pub fn roots(&self) -> impl Iterator<Item = &Expr> {
        let statements = self.statements.iter().map(|(Statement::Assign(_, value) | Statement::Effect(value))| value);
        statements.chain(self.exit.value())
    }

    pub fn roots_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut Expr> {
        let exit = match &mut self.exit {
            Exit::Branch(value, ..) | Exit::Return(Some(value)) => Some(value),
            _ => None,
        };
        self.statements.iter_mut().map(|(Statement::Assign(_, value) | Statement::Effect(value))| value).chain(exit)
    }
}

/// How a variable is written in the IR. It makes no difference to the results.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Home {
    Value,
    /// An `alloca` of its own.
    Slot,
    /// A field of the function's one struct.
    Field,
}

/// Where that struct is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Record {
    Value,
    /// In an `alloca`, whose fields are loaded and stored.
    Fields,
    /// In an `alloca` that is loaded and stored as a whole.
    Whole,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Variable {
    pub ty: Type,
    pub home: Home,
    /// It must not be read before it is assigned. The others start as zero.
    pub starts_as_poison: bool,
}

/// Nothing jumps to the first block. Lanes that have parted meet again at the first block that all of them reach.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Function {
    /// The first `parameters` come from the caller.
    pub variables: Vec<Variable>,
    pub parameters: usize,
    pub result: Option<Type>,
    pub record: Record,
    pub is_inlinable: bool,
    pub blocks: Vec<Block>,
}

impl Function {
    pub fn parameter_types(&self) -> impl Iterator<Item = Type> {
        self.variables[..self.parameters].iter().map(|variable| variable.ty)
    }

    /// The blocks that can run, each after one of its predecessors.
    pub fn reachable(&self) -> Vec<usize> {
        let (mut order, mut next) = (vec![0], 0);
        while let Some(&block) = order.get(next) {
            for target in self.blocks[block].exit.targets() {
                if !order.contains(target) {
                    order.push(*target);
                }
            }
            next += 1;
        }
        order
    }

    /// Those of the blocks that can run.
    pub fn operations(&self) -> impl Iterator<Item = &Op> {
        let mut stack: Vec<_> = self.reachable().into_iter().flat_map(|block| self.blocks[block].roots()).collect();
        std::iter::from_fn(move || {
            let expr = stack.pop()?;
            stack.extend(&expr.args);
            Some(&expr.op)
        })
    }
}

/// Which denormals are flushed to zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Flush {
    Nothing,
    Single,
    All,
}

impl Flush {
    pub fn applies_to(self, ty: Type) -> bool {
        ty.kind == Kind::Float && (self == Self::All || self == Self::Single && ty.bits == 32)
    }
}

/// A kernel with its one launch, which is a single work-group.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    /// The kernel is the last one. Each calls only itself and those before it.
    pub(crate) functions: Vec<Function>,
    /// The elements of each in turn.
    pub(crate) arguments: Vec<Bits>,
    pub(crate) input: Vec<u8>,
    pub(crate) items: usize,
    /// Into how many rows the work-items are cut.
    pub(crate) rows: usize,
    pub(crate) wave_size: usize,
    /// For each work-item, as is `array_bytes`. Both are multiples of `MAX_ALIGN`.
    pub(crate) output_bytes: usize,
    pub(crate) array_bytes: usize,
    pub(crate) flush: Flush,
    /// The kernel's attributes that limit its registers.
    pub(crate) limits: String,
    /// The attributes of its buffers.
    pub(crate) is_noalias: bool,
    pub(crate) is_aligned: bool,
    /// Whether it tells the compiler the size of its work-group.
    pub(crate) requires_size: bool,
    /// Whether results and every other argument of calls travel in structs.
    pub(crate) wraps_arguments: bool,
}

impl Program {
    pub(crate) fn kernel(&self) -> &Function {
        &self.functions[self.functions.len() - 1]
    }

    pub(crate) fn for_each_expression(&mut self, mut visit: impl FnMut(&mut Expr)) {
        let blocks = self.functions.iter_mut().flat_map(|function| &mut function.blocks);
        let mut stack: Vec<_> = blocks.flat_map(Block::roots_mut).collect();
        while let Some(expr) = stack.pop() {
            visit(expr);
            stack.extend(&mut expr.args);
        }
    }

    pub(crate) fn arguments(&self) -> impl Iterator<Item = (Type, &[Bits])> {
        let mut rest = &self.arguments[..];
        self.kernel().parameter_types().filter_map(move |ty| Some((ty, rest.split_off(..ty.count as usize)?)))
    }

    pub(crate) fn block(&self) -> [u32; 3] {
        [(self.items / self.rows) as u32, self.rows as u32, 1]
    }

    pub(crate) fn bytes_of(&self, space: Space) -> usize {
        match space {
            Space::Input => self.input.len(),
            Space::Table => self.input.len().min(TABLE_BYTES),
            Space::Output => self.output_bytes,
            _ => self.array_bytes,
        }
    }
}
