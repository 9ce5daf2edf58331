//! Instructions.

use crate::Type;

/// An index into `Function::insts`. Every instruction is a value, also one of type void.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub u32);

/// An index into `Function::blocks`; block 0 is the entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(pub u32);

/// In the comments, `a`, `b` and `c` are `Inst::args`. A *list* is the run of `Function::pool` that starts at `b` and
/// has `c` words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    // These belong to no block. Nor does a constant expression, which is any pure operation on them.
    /// Parameter number `a`.
    Param,
    /// An integer, float or pointer of at most 64 bits, zero-extended: `a` is the low word and `b` the high one.
    /// With a vector type, that value in each lane.
    Const,
    /// A scalar of over 64 bits: the list holds its words, low first.
    WideConst,
    /// `zeroinitializer` or `null`, of any type.
    Zero,
    /// `undef` or `poison`, of any type.
    Undef,
    /// The list holds a constant for each lane of a vector, or each leaf of an aggregate.
    Composite,
    /// The address of `Module::globals[a]`.
    Global,
    /// The address of `Module::functions[a]`.
    FunctionAddress,

    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    FNeg,
    FAdd,
    FSub,
    FMul,
    /// `Inst::detail` is the error that `!fpmath` allows, in half ulps; 0 without it. The same holds for `Call`.
    FDiv,
    FRem,
    /// `Inst::detail` is an `IntPredicate`.
    ICmp,
    /// `Inst::detail` has a bit for each outcome that gives true: 1 equal, 2 greater, 4 less, 8 unordered.
    FCmp,
    /// `a ? b : c`.
    Select,
    Freeze,
    Trunc,
    ZExt,
    SExt,
    FpTrunc,
    FpExt,
    FpToUi,
    FpToSi,
    UiToFp,
    SiToFp,
    PtrToInt,
    IntToPtr,
    Bitcast,
    AddrSpaceCast,
    /// `a + sext(b) * c`, for a pointer `a`, an integer `b` of any width and an unsigned number `c`.
    /// Either value may be a scalar where the result is a vector.
    PtrIndex,
    /// The pointer `a` plus the signed 64-bit number in `b` (low word) and `c`.
    PtrOffset,
    /// Lane `b` of `a`.
    ExtractElement,
    /// `a` with `b` in lane `c`.
    InsertElement,
    /// Lanes of `a` and `b`. The pool, from `c` on, has an index for each result lane, or `u32::MAX` for poison.
    Shuffle,
    /// The leaves of `a` from number `b` on, as many as the result has.
    ExtractValue,
    /// `a` with the leaves of `b` from number `c` on.
    InsertValue,

    /// `a` bytes of the frame, aligned to `1 << Inst::detail`; the same bytes each time it runs.
    Alloca,
    /// Loads from `a`. `c` is an `Access`.
    Load,
    /// Stores `b` at `a`. `c` is an `Access`.
    Store,
    /// Applies the `AtomicOp` in `Inst::detail` to `a`, with `b`. `c` is an `Access`.
    AtomicRmw,
    /// At `a`; the pool has the expected and the new value at `b`. `c` is an `Access`. Gives `{old, i1}`.
    CmpXchg,
    /// `c` is an `Access`.
    Fence,
    /// Copies `c` bytes from `b` to `a`. `Inst::detail` has the log2 alignments: 4 low bits for `a`, 4 high for `b`.
    MemCopy,
    /// Like `MemCopy`, but the two may overlap.
    MemMove,
    /// Sets `c` bytes at `a` to the byte `b`. `Inst::detail` is the log2 alignment.
    MemSet,
    /// Calls `Module::functions[a]`, which may be an intrinsic's declaration, with the values in the list.
    Call,
    /// Calls the pointer `a` with the values in the list.
    CallIndirect,
    /// Runs `Module::inline_asm[a]` on the values in the list.
    InlineAsm,
    /// The list holds pairs: a predecessor block, then the value that comes from it. Phis lead their block.
    Phi,

    /// To block `a`. Here and in a `Branch`, `Inst::detail` is a `LoopHint` for the loop that the edge closes.
    Jump,
    /// To block `b` if `a`, else to block `c`.
    Branch,
    /// On `a`. The list holds the default block, then pairs: a constant value and its block.
    Switch,
    /// Returns `a`, or nothing if `a` is `u32::MAX`.
    Return,
    Unreachable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub detail: u8,
    pub flags: Flags,
    pub ty: Type,
    pub args: [u32; 3],
}

impl Inst {
    pub const fn new(op: Op, ty: Type, args: [u32; 3]) -> Self {
        Self { op, detail: 0, flags: Flags::empty(), ty, args }
    }

    pub const fn value(&self, index: usize) -> Value {
        Value(self.args[index])
    }

    /// The two words of a `Const`.
    pub const fn constant_bits(&self) -> u64 {
        self.args[0] as u64 | (self.args[1] as u64) << 32
    }

    pub const fn loop_hint(&self) -> LoopHint {
        LoopHint::from_byte(self.detail)
    }

    pub const fn access(&self) -> Access {
        Access(self.args[2])
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// `nuw`.
        const NO_UNSIGNED_WRAP = 1;
        /// `nsw`, and `inbounds` or `nusw` on an address.
        const NO_SIGNED_WRAP = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        /// `nneg`.
        const NOT_NEGATIVE = 1 << 4;
        const NO_NANS = 1 << 5;
        const NO_INFINITIES = 1 << 6;
        const NO_SIGNED_ZEROS = 1 << 7;
        /// `arcp`.
        const RECIPROCAL = 1 << 8;
        const CONTRACT = 1 << 9;
        /// `afn`.
        const APPROXIMATE = 1 << 10;
        const REASSOCIATE = 1 << 11;
        const VOLATILE = 1 << 12;
        const NONTEMPORAL = 1 << 13;
        /// Nothing in the kernel writes this memory before the load: `!amdgpu.noclobber` or `!invariant.load`.
        const UNCLOBBERED = 1 << 14;
        /// `!amdgpu.no.fine.grained.memory` on an atomic.
        const COARSE_GRAINED = 1 << 15;
    }
}

/// Declares an enum that is stored in a byte of an instruction.
macro_rules! byte_enum {
    ($(#[$doc:meta])* $name:ident { $($variant:ident),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name { $($variant),* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub const fn from_byte(byte: u8) -> Self {
                Self::ALL[byte as usize]
            }
        }
    };
}

byte_enum!(IntPredicate { Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle });
byte_enum!(Ordering { NotAtomic, Unordered, Monotonic, Acquire, Release, AcquireRelease, SequentiallyConsistent });
byte_enum!(
    /// What `!llvm.loop` asks of the unroller.
    LoopHint { None, Unroll, KeepRolled }
);
byte_enum!(Scope { SingleThread, Wavefront, Workgroup, Agent, System });
byte_enum!(AtomicOp {
    Exchange,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    Max,
    Min,
    UMax,
    UMin,
    FAdd,
    FSub,
    FMax,
    FMin,
    FMaximum,
    FMinimum,
    IncrementWrap,
    DecrementWrap,
    SubConditional,
    SubSaturate,
});

impl IntPredicate {
    /// True exactly where `self` is false.
    pub const fn inverse(self) -> Self {
        use IntPredicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// The same test with its operands exchanged.
    pub const fn swapped(self) -> Self {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }

    pub const fn is_signed(self) -> bool {
        self as u8 >= Self::Sgt as u8
    }

    /// Compares two numbers of `bits` bits, given zero-extended.
    pub fn holds(self, left: u64, right: u64, bits: u32) -> bool {
        use IntPredicate::*;
        let bias = u64::from(self.is_signed()) << (bits - 1);
        let (left, right) = (left ^ bias, right ^ bias);
        match self {
            Eq => left == right,
            Ne => left != right,
            Ugt | Sgt => left > right,
            Uge | Sge => left >= right,
            Ult | Slt => left < right,
            Ule | Sle => left <= right,
        }
    }
}

/// The alignment and atomicity of a memory operation. For `CmpXchg`, the ordering covers success and failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access(pub u32);

impl Access {
    /// The bit for `!amdgpu.no.remote.memory` on an atomic.
    pub const NOT_REMOTE: u32 = 1 << 25;
    /// The bit for `!amdgpu.ignore.denormal.mode` on an atomic.
    pub const MAY_FLUSH: u32 = 1 << 26;

    pub const fn plain(align: u32) -> Self {
        Self(align.trailing_zeros())
    }

    /// `one_space` is a `one-as` scope, which orders only the address space that is accessed.
    pub const fn atomic(align: u32, ordering: Ordering, scope: Scope, one_space: bool) -> Self {
        Self(align.trailing_zeros() | (ordering as u32) << 8 | (scope as u32) << 16 | (one_space as u32) << 24)
    }

    pub const fn align(self) -> u32 {
        1 << (self.0 & 31)
    }

    pub const fn ordering(self) -> Ordering {
        Ordering::from_byte((self.0 >> 8) as u8)
    }

    pub const fn scope(self) -> Scope {
        Scope::from_byte((self.0 >> 16) as u8)
    }

    pub const fn one_space(self) -> bool {
        self.0 >> 24 & 1 != 0
    }
}
