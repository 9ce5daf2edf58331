//! The language of rules. The matcher and the prover both read it.

use std::fmt;

use wavefold_isa::{Op, View};
use wavefold_semantics::{Binary, Domain, Unary};

/// A pattern, or what replaces it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term {
    /// Any operand, and the same one wherever it appears.
    Variable(usize),
    /// As `Variable`, but only a 32-bit constant.
    Constant(usize),
    Number(u32),
    /// An instruction. In a pattern, sources that commute match in either order.
    Apply(Op, &'static [Term]),
    /// A float source with `neg`.
    Negated(&'static Term),
    /// An instruction with `clamp`.
    Clamped(&'static Term),
    /// In a pattern, a variable or a `ByteOf` whose value is in this range.
    Within(Range, &'static Term),
    /// In a pattern across bytes, a value whose lowest byte is that of a variable, or is one byte of a logic
    /// instruction on whole registers.
    ByteOf(&'static Term),
    /// Arithmetic on constants, done by the compiler. A comparison gives 0 or 1.
    Compute(Binary, &'static Term, &'static Term),
    CountOnes(&'static Term),
    /// In a replacement, a source with this view.
    Viewed(View, &'static Term),
    /// In a replacement, an instruction whose result has this view, and the value whose other bytes it keeps.
    Keeping(View, &'static Term, &'static Term),
    /// In the replacement of a rule across lanes, what a variable is in one lane.
    Lane(usize, &'static Term),
}

/// The values of a narrow integer, extended to 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub bytes: usize,
    pub is_signed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Going forwards, to bring a value into the form that other folds look for. The replacement is one instruction.
    Early,
    /// Going backwards, when it is known which values are still needed.
    Late,
    /// The pattern gives one lane of so many bytes, and matches in all lanes of a register. The replacement gives the
    /// register, and in it a variable stands for that variable's lanes, packed likewise.
    Lanes(usize),
}

bitflags::bitflags! {
    /// What a rule takes for granted about the float instructions that it matches.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Needs: u8 {
        const CONTRACT = 1;
        const NO_NANS = 1 << 1;
        const NO_SIGNED_ZEROS = 1 << 2;
        const F32_FLUSH = 1 << 3;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub name: &'static str,
    pub stage: Stage,
    pub pattern: Term,
    pub replacement: Term,
    /// It is not zero for the constants that the rule holds for.
    pub condition: Term,
    pub needs: Needs,
}

/// The variables, by number.
pub const NAMES: [&str; 6] = ["a", "b", "c", "d", "K", "L"];
pub const VARIABLES: usize = NAMES.len();

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Variable(number) | Self::Constant(number) => f.write_str(NAMES[number]),
            Self::Number(bits @ ..=64) => write!(f, "{bits}"),
            Self::Number(bits) => write!(f, "{bits:#x}"),
            Self::Apply(op, sources) => {
                write!(f, "({op}")?;
                sources.iter().try_for_each(|source| write!(f, " {source}"))?;
                f.write_str(")")
            }
            Self::Negated(inner) => write!(f, "(- {inner})"),
            Self::Clamped(inner) => write!(f, "(clamp {inner})"),
            Self::Within(range, inner) => {
                write!(f, "({}{} {inner})", if range.is_signed { 'i' } else { 'u' }, 8 * range.bytes)
            }
            Self::Compute(op, left, right) => write!(f, "[{left} {op:?} {right}]"),
            Self::ByteOf(inner) => write!(f, "(byte {inner})"),
            Self::CountOnes(inner) => write!(f, "[ones {inner}]"),
            Self::Viewed(view, inner) => {
                write!(f, "({} {:?} {inner})", if view.modifiers.is_empty() { "zext" } else { "sext" }, view.select)
            }
            Self::Keeping(View::PLAIN, inner, old) => write!(f, "(keeping {inner} {old})"),
            Self::Keeping(view, inner, old) => write!(f, "(into {:?} {inner} {old})", view.select),
            Self::Lane(lane, inner) => write!(f, "(lane {lane} {inner})"),
        }
    }
}

impl Term {
    /// The opcode of an instruction.
    pub const fn opcode(&self) -> Option<Op> {
        match *self {
            Self::Apply(op, _) => Some(op),
            Self::Negated(inner) | Self::Clamped(inner) | Self::Keeping(_, inner, _) => inner.opcode(),
            _ => None,
        }
    }

    /// The term and all terms within it.
    pub fn parts(&self) -> Vec<Term> {
        let inner = match *self {
            Self::Variable(_) | Self::Constant(_) | Self::Number(_) => Vec::new(),
            Self::Apply(_, sources) => sources.to_vec(),
            Self::Negated(inner) | Self::Clamped(inner) | Self::CountOnes(inner) | Self::ByteOf(inner) => vec![*inner],
            Self::Within(_, inner) | Self::Viewed(_, inner) | Self::Lane(_, inner) => vec![*inner],
            Self::Compute(_, left, right) | Self::Keeping(_, left, right) => vec![*left, *right],
        };
        std::iter::once(*self).chain(inner.iter().flat_map(Self::parts)).collect()
    }

    /// The value of a term that is made of constants.
    pub fn constant<D: Domain>(&self, domain: &D, variable: &impl Fn(usize) -> D::Value) -> Option<D::Value> {
        Some(match *self {
            Self::Number(bits) => domain.constant(32, bits.into()),
            Self::Constant(number) => variable(number),
            Self::CountOnes(inner) => domain.unary(Unary::CountOnes, inner.constant(domain, variable)?),
            Self::Compute(op, left, right) => {
                let value = domain.binary(op, left.constant(domain, variable)?, right.constant(domain, variable)?);
                if domain.width(value) == 1 { domain.extend(value, 32, false) } else { value }
            }
            _ => return None,
        })
    }
}

/// What rules are written with. Capital letters match constants only.
#[allow(non_upper_case_globals)]
pub mod names {
    pub use wavefold_isa::{Modifiers, Op, Select, View};
    pub use wavefold_semantics::Binary;

    pub use super::{Needs, Range, Rule, Stage, Term};
    pub use crate::{rules, term};

    pub const a: Term = Term::Variable(0);
    pub const b: Term = Term::Variable(1);
    pub const c: Term = Term::Variable(2);
    pub const d: Term = Term::Variable(3);
    pub const K: Term = Term::Constant(4);
    pub const L: Term = Term::Constant(5);
}

/// Writes a `Term`: `(opcode source...)` is an instruction, `[x op y]` is arithmetic on constants, and a name is a
/// constant of type `Term`.
#[macro_export]
macro_rules! term {
    (@binary +) => { Binary::Add };
    (@binary -) => { Binary::Sub };
    (@binary *) => { Binary::Mul };
    (@binary &) => { Binary::And };
    (@binary |) => { Binary::Or };
    (@binary ^) => { Binary::Xor };
    (@binary <<) => { Binary::Shl };
    (@binary >>) => { Binary::Lshr };
    (@binary ==) => { Binary::Equal };
    (@binary <) => { Binary::UnsignedLess };
    (@binary signed_less) => { Binary::SignedLess };
    (@within $bytes:literal $signed:literal $x:tt) => { Term::Within(Range { bytes: $bytes, is_signed: $signed }, &term!($x)) };
    (@view $select:ident $modifiers:expr) => { View { select: Select::$select, modifiers: $modifiers } };
    ([ones $x:tt]) => { Term::CountOnes(&term!($x)) };
    ([$left:tt $op:tt $right:tt]) => { Term::Compute(term!(@binary $op), &term!($left), &term!($right)) };
    ((- $x:tt)) => { Term::Negated(&term!($x)) };
    ((byte $x:tt)) => { Term::ByteOf(&term!($x)) };
    ((clamp $x:tt)) => { Term::Clamped(&term!($x)) };
    ((u8 $x:tt)) => { term!(@within 1 false $x) };
    ((i8 $x:tt)) => { term!(@within 1 true $x) };
    ((u16 $x:tt)) => { term!(@within 2 false $x) };
    ((i16 $x:tt)) => { term!(@within 2 true $x) };
    ((zext $select:ident $x:tt)) => { Term::Viewed(term!(@view $select Modifiers::empty()), &term!($x)) };
    ((sext $select:ident $x:tt)) => { Term::Viewed(term!(@view $select Modifiers::SEXT), &term!($x)) };
    ((into $select:ident $x:tt $old:tt)) => { Term::Keeping(term!(@view $select Modifiers::PRESERVE), &term!($x), &term!($old)) };
    ((keeping $x:tt $old:tt)) => { Term::Keeping(View::PLAIN, &term!($x), &term!($old)) };
    ((lane $lane:literal $x:tt)) => { Term::Lane($lane, &term!($x)) };
    (($op:ident $($source:tt)*)) => { Term::Apply(Op::$op, &[$(term!($source)),*]) };
    ($bits:literal) => { Term::Number($bits) };
    ($name:ident) => { $name };
}

/// Writes a list of rules for one stage, each as `name: pattern => replacement if condition needs FLAG;` with the last
/// two parts optional.
#[macro_export]
macro_rules! rules {
    (@condition) => { Term::Number(1) };
    (@condition $condition:tt) => { term!($condition) };
    ($stage:expr; $($name:ident: $pattern:tt => $replacement:tt $(if $condition:tt)? $(needs $need:ident)?;)*) => {
        &[$(Rule {
            name: stringify!($name),
            stage: $stage,
            pattern: term!($pattern),
            replacement: term!($replacement),
            condition: rules!(@condition $($condition)?),
            needs: Needs::empty()$(.union(Needs::$need))?,
        }),*]
    };
}
