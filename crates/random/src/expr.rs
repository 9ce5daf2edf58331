//! Expressions: trees of operations, which are evaluated from left to right.

use crate::types::{Bits, Kind, MAX_COUNT, Route, Type, low_bits};

/// An array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Input,
    /// A constant of the module, which holds the start of the input.
    Table,
    /// Global memory that each wave has to itself. All its lanes store the same to the same place.
    Wave,
    /// Each work-item has the rest to itself.
    Output,
    Lds,
    /// The kernel's, which it passes to the functions that it calls.
    Private,
    /// That of one call.
    Frame,
}

impl Space {
    pub const ALL: [Self; 7] =
        [Self::Input, Self::Table, Self::Wave, Self::Output, Self::Lds, Self::Private, Self::Frame];

    pub const fn route(self) -> Route {
        match self {
            Self::Input | Self::Wave | Self::Output => Route::Global,
            Self::Table => Route::Constant,
            Self::Lds => Route::Lds,
            Self::Private | Self::Frame => Route::Private,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Access {
    /// A promise, which is lowered if it does not hold.
    pub align: u32,
    pub is_volatile: bool,
}

/// How a matrix instruction spreads its operands over the lanes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Layout {
    Mfma,
    /// Each row of 16 lanes has the whole of both factors.
    RepeatedWmma,
    Wmma,
}

/// An intrinsic that multiplies matrices of signed bytes, and adds a square one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Matrix {
    pub name: &'static str,
    pub layout: Layout,
    /// The rows of the result.
    pub size: u32,
}

/// Names are LLVM's. Where LLVM leaves a result open, the comment says how it is closed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Op {
    /// The same in each element.
    Constant(Bits),
    Variable(usize),
    ItemId,
    /// An instruction with two operands. Shift amounts wrap around; a divisor of 0 or -1 counts as 1.
    Binary(&'static str),
    /// An intrinsic whose first operand has the result's type. `minnum` and its like give zero a plus sign.
    Intrinsic(&'static str),
    Negate,
    Freeze,
    /// To the range from 0 to 1, by `maxnum` and `minnum`.
    Clamp,
    Compare(&'static str),
    /// The flag of `uadd.with.overflow` or its like.
    Overflows(&'static str),
    /// `llvm.is.fpclass`.
    IsClass(u32),
    Select,
    /// `fptosi` and `fptoui` give zero outside a safe range; `fptosi.sat` and `fptoui.sat` are the intrinsics.
    Cast(&'static str),
    /// A NaN becomes zero. On the way from a float, a denormal is flushed if the program's are.
    Bitcast,

    /// A vector of its operands.
    Build,
    /// These two indices wrap around.
    Extract,
    Insert,
    /// Each element's source.
    Shuffle([u8; MAX_COUNT]),
    Reduce(&'static str),

    /// A pointer to the start of an array.
    Base(Space),
    /// A pointer plus a signed index times this many bytes. If it is bare, they are added as integers.
    Offset(u32),
    Load(Access),
    /// `atomicrmw`, or `cmpxchg` with the expected value before the new one.
    Atomic(&'static str),
    /// This and the next two have no result. It stores integers only.
    Store(Access),
    /// `memcpy`, `memmove` or `memset`, with LLVM's operands.
    Bulk(&'static str),
    /// An atomic update of one of `TOTALS`.
    Total(usize),

    Call(usize),
    /// Through a pointer. The first operand, which is not passed, picks the first function.
    CallEither([usize; 2]),

    LaneId,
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
    Matrix(Matrix),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Expr {
    pub ty: Type,
    pub op: Op,
    pub args: Vec<Expr>,
    /// Flags such as `nuw`, or nothing. A program in which one does not hold has no defined results.
    pub promise: &'static str,
    /// Another promise: that the guard which closes its result changes nothing, so that it is left out.
    pub is_bare: bool,
}

impl Expr {
    pub fn new(ty: Type, op: Op, args: impl Into<Vec<Expr>>) -> Self {
        Self { ty, op, args: args.into(), promise: "", is_bare: false }
    }

    /// An operation that has no result.
    pub fn effect(op: Op, args: impl Into<Vec<Expr>>) -> Self {
        Self::new(Type::BOOL, op, args)
    }

    /// The low bits of `bits` in each element.
    pub fn splat(ty: Type, bits: impl Into<i128>) -> Self {
        Self::new(ty, Op::Constant(bits.into() as Bits & low_bits(ty.bits)), [])
    }

    pub fn item_id() -> Self {
        Self::new(Type::I32, Op::ItemId, [])
    }

    pub fn binary(self, name: &'static str, right: Self) -> Self {
        Self::new(self.ty, Op::Binary(name), [self, right])
    }

    pub fn with(self, name: &'static str, right: impl Into<i128>) -> Self {
        let right = Self::splat(self.ty, right);
        self.binary(name, right)
    }

    pub fn intrinsic(name: &'static str, args: impl Into<Vec<Expr>>) -> Self {
        let args = args.into();
        Self::new(args[0].ty, Op::Intrinsic(name), args)
    }

    pub fn compare(self, predicate: &'static str, right: Self) -> Self {
        Self::new(self.ty.as_bool(), Op::Compare(predicate), [self, right])
    }

    pub fn cast(self, name: &'static str, ty: Type) -> Self {
        Self::new(ty, Op::Cast(name), [self])
    }

    pub fn bitcast(self, ty: Type) -> Self {
        if ty == self.ty { self } else { Self::new(ty, Op::Bitcast, [self]) }
    }

    /// An integer as one of another width.
    pub fn resize(self, bits: u32, signed: bool) -> Self {
        let name = match self.ty.bits {
            from if from == bits => return self,
            from if from > bits => "trunc",
            _ if signed => "sext",
            _ => "zext",
        };
        let ty = Type { bits, ..self.ty };
        self.cast(name, ty)
    }

    /// The value as integers of whole bytes.
    pub fn storable(self) -> Self {
        let ty = Type { kind: Kind::Int, ..self.ty };
        self.bitcast(ty).resize(ty.bits.max(8), false)
    }

    pub fn base(space: Space) -> Self {
        Self::new(Type::pointer(space.route()), Op::Base(space), [])
    }

    pub fn offset(self, index: Self, scale: usize) -> Self {
        Self::new(self.ty, Op::Offset(scale as u32), [self, index])
    }

    pub fn advanced(self, bytes: i128) -> Self {
        let index = Self::splat(self.ty.as_int(), bytes);
        if index.op == Op::Constant(0) { self } else { self.offset(index, 1) }
    }

    pub fn load(self, ty: Type, align: usize) -> Self {
        Self::new(ty, Op::Load(Access { align: align as u32, is_volatile: false }), [self])
    }

    pub fn store(self, value: Self, align: usize) -> Self {
        Self::effect(Op::Store(Access { align: align as u32, is_volatile: false }), [self, value])
    }
}
