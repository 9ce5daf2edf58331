//! A kernel as blocks of statements on variables. It stays valid when parts of it are taken out.

use std::fmt;

/// The size of the read-only input, and that of each work-item's arrays in scratch and LDS.
pub(crate) const INPUT_BYTES: usize = 512;
pub(crate) const ARRAY_BYTES: usize = 32;
/// How all work-items combine values into each of the shared totals. Their order does not matter.
pub(crate) const TOTALS: [&str; 4] = ["add", "xor", "umax", "or"];

/// A number or a vector, of at most 64 bits in all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub is_float: bool,
    /// Of one element.
    pub bits: u32,
    pub count: u32,
}

impl Type {
    pub const BOOL: Self = Self::int(1);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);

    pub const fn int(bits: u32) -> Self {
        Self { is_float: false, bits, count: 1 }
    }

    pub const fn float(bits: u32) -> Self {
        Self { is_float: true, bits, count: 1 }
    }

    pub const fn times(self, count: u32) -> Self {
        Self { count, ..self }
    }

    pub const fn element(self) -> Self {
        self.times(1)
    }

    pub const fn as_int(self) -> Self {
        Self { is_float: false, ..self }
    }

    pub const fn as_bool(self) -> Self {
        Self::BOOL.times(self.count)
    }

    pub const fn width(self) -> u32 {
        self.bits * self.count
    }

    pub const fn bytes(self) -> usize {
        self.width() as usize / 8
    }

    pub fn get(self, value: u64, index: u32) -> u64 {
        value >> (index * self.bits) & wavefold_semantics::low_bits(self.bits)
    }

    /// A value from its elements, of which only the low bits count.
    pub fn build(self, mut element: impl FnMut(u32) -> u64) -> u64 {
        (0..self.count).map(|index| self.get(element(index), 0) << (index * self.bits)).sum()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self { count: 2.., .. } => write!(f, "<{} x {}>", self.count, self.element()),
            Self { is_float: false, bits, .. } => write!(f, "i{bits}"),
            Self { bits: 16, .. } => write!(f, "half"),
            Self { bits: 32, .. } => write!(f, "float"),
            _ => write!(f, "double"),
        }
    }
}

/// An array. An index into one wraps around.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Input,
    /// Each work-item has these three to itself.
    Output,
    Private,
    Lds,
}

/// Names are LLVM's. Where LLVM leaves a result open, the comment says how it is closed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Op {
    Constant(u64),
    Variable(usize),
    ItemId,
    /// An instruction with two operands. Shift amounts wrap around; a divisor of 0 or -1 counts as 1.
    Binary(&'static str),
    /// An intrinsic whose operands have the result's type. `minnum` and `maxnum` give zero a plus sign.
    Intrinsic(&'static str),
    Negate,
    /// To the range from 0 to 1, by `maxnum` and `minnum`.
    Clamp,
    Compare(&'static str),
    Select,
    /// `fptosi` and `fptoui` give zero outside a safe range; `fptosi.sat` and `fptoui.sat` are the intrinsics.
    Cast(&'static str),
    /// A NaN becomes zero bits, and bits become a float with the top bit of the exponent clear.
    Bitcast,
    Extract,
    Insert,
    /// Each element's source, four bits apiece.
    Shuffle(u64),
    Load {
        space: Space,
        is_flat: bool,
    },
    Call(usize),
    Ballot,
    ReadFirstLane,
    ReadLane(u32),
    Dpp {
        pattern: u32,
        rows: u32,
        banks: u32,
        fills_with_zero: bool,
    },
    /// The value of the lane that the second operand names.
    Permute,
    /// The value of the lane whose number differs in these bits.
    Swizzle(u32),
    /// The value of the work-item that the second operand names, through LDS.
    Exchange,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Expr {
    pub ty: Type,
    pub op: Op,
    pub args: Vec<Expr>,
    /// A flag such as `nuw`, or nothing. A program in which one does not hold has no defined results.
    pub promise: &'static str,
}

impl Expr {
    pub fn new(ty: Type, op: Op, args: impl Into<Vec<Expr>>) -> Self {
        Self { ty, op, args: args.into(), promise: "" }
    }

    /// `bits` in each element.
    pub fn splat(ty: Type, bits: u64) -> Self {
        Self::new(ty, Op::Constant(ty.build(|_| bits)), [])
    }

    pub fn binary(self, name: &'static str, right: Self) -> Self {
        Self::new(self.ty, Op::Binary(name), [self, right])
    }

    pub fn with(self, name: &'static str, right: u64) -> Self {
        let right = Self::splat(self.ty, right);
        self.binary(name, right)
    }

    pub fn compare(self, predicate: &'static str, right: Self) -> Self {
        Self::new(self.ty.as_bool(), Op::Compare(predicate), [self, right])
    }

    /// An integer as one of another width.
    pub fn resize(self, bits: u32, signed: bool) -> Self {
        let name = match self.ty.bits {
            from if from == bits => return self,
            from if from > bits => "trunc",
            _ if signed => "sext",
            _ => "zext",
        };
        Self::new(Type { bits, ..self.ty }, Op::Cast(name), [self])
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Statement {
    Assign(usize, Expr),
    /// An index and an integer value.
    Store(Space, [Expr; 2]),
    /// An atomic update of one of `TOTALS`.
    Total(usize, Expr),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Exit {
    /// Goes to the target that the value numbers, or else to the last one. A truth value picks the first if it is set.
    Branch(Expr, Vec<usize>),
    Jump(usize),
    Return(Option<Expr>),
}

impl Exit {
    pub fn targets(&self) -> &[usize] {
        match self {
            Self::Branch(_, targets) => targets,
            Self::Jump(target) => std::slice::from_ref(target),
            Self::Return(_) => &[],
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
    pub fn roots(&mut self) -> Vec<&mut Expr> {
        let statements = self.statements.iter_mut().flat_map(|statement| match statement {
            Statement::Assign(_, value) | Statement::Total(_, value) => std::slice::from_mut(value),
            Statement::Store(_, operands) => operands,
        });
        let exit = match &mut self.exit {
            Exit::Branch(value, _) | Exit::Return(Some(value)) => Some(value),
            _ => None,
        };
        statements.chain(exit).collect()
    }
}

/// Nothing jumps to the first block. Lanes that have parted meet again at the first block that all of them reach.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Function {
    /// The first `parameters` come from the caller, and the others start as zero.
    pub variables: Vec<Type>,
    pub parameters: usize,
    pub result: Option<Type>,
    pub is_inlinable: bool,
    pub blocks: Vec<Block>,
}

impl Function {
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
}

/// A kernel with its one launch, which is a single work-group.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    /// The kernel is the last one. Each calls only those before it.
    pub(crate) functions: Vec<Function>,
    pub(crate) arguments: Vec<u64>,
    pub(crate) input: Vec<u8>,
    pub(crate) items: usize,
    pub(crate) wave_size: usize,
    /// For each work-item; a power of two.
    pub(crate) output_bytes: usize,
    /// Whether it asks for full occupancy, which leaves few registers.
    pub(crate) is_crowded: bool,
    /// Whether it tells the compiler that its buffers do not overlap.
    pub(crate) is_noalias: bool,
}

impl Program {
    pub(crate) fn kernel(&self) -> &Function {
        &self.functions[self.functions.len() - 1]
    }

    pub(crate) fn for_each_expression(&mut self, mut visit: impl FnMut(&mut Expr)) {
        let blocks = self.functions.iter_mut().flat_map(|function| &mut function.blocks);
        let mut stack: Vec<_> = blocks.flat_map(Block::roots).collect();
        while let Some(expr) = stack.pop() {
            visit(expr);
            stack.extend(&mut expr.args);
        }
    }

    pub(crate) fn array_bytes(&self, space: Space) -> usize {
        match space {
            Space::Input => self.input.len(),
            Space::Output => self.output_bytes,
            Space::Private | Space::Lds => ARRAY_BYTES,
        }
    }
}
