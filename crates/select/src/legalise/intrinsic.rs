//! Finds out what a declaration stands for, and lowers LLVM's target-neutral intrinsics.

use wavefold_ir::{Diagnostic, Function, Inst, Kind, Result, Type, Value};
use wavefold_isa::Op::*;
use wavefold_isa::{self as isa};

use super::Legaliser;
use super::amdgcn::Amdgcn;
use super::amdgcn_names;
use super::buffers::{self, Buffer};
use super::float::{ADD, BySize, EXPONENT, FMA, MANTISSA, MUL, TRUNC};
use super::float_math::Base;
use super::packed::Packed;
use super::values::{Refs, is_packed};
use crate::graph::{Binary, Flags, Ref};

#[derive(Clone, Copy, Debug)]
pub enum Intrinsic {
    Lanewise(Lanewise),
    /// Folds a vector's lanes, after a starting value if it has one.
    Reduce(Lanewise),
    WithOverflow(Binary, bool),
    Frexp,
    /// The fraction and the whole part.
    Modf,
    SineAndCosine,
    IsConstant,
    /// Always the answer for an unknown object.
    ObjectSize,
    Buffer(Buffer),
    Amdgcn(Amdgcn),
}

/// Where a `bool` has no name, it says whether the integers are signed.
#[derive(Clone, Copy, Debug)]
pub enum Lanewise {
    Integer(Binary),
    Extreme(Binary),
    Saturating(Binary, bool),
    Absolute,
    ThreeWay(bool),
    Funnel {
        is_left: bool,
    },
    CountOnes,
    CountZeros {
        is_leading: bool,
    },
    Reverse {
        by_bytes: bool,
    },
    PointerMask,
    /// One instruction on halves, floats or doubles.
    Float(BySize),
    MultiplyAdd,
    FloatAbsolute,
    CopySign,
    FloatExtreme {
        is_max: bool,
        keeps_nans: bool,
    },
    /// A signalling NaN loses too.
    QuietExtreme {
        is_max: bool,
    },
    RoundedInteger {
        ties_to_even: bool,
    },
    Round,
    Canonicalise,
    SquareRoot,
    Exponential(Base),
    Logarithm(Base),
    Power,
    Trigonometric(BySize),
    Scale,
    IsInClass,
    ToSaturatedInteger(bool),
}

use Intrinsic::{Frexp, Reduce, WithOverflow};
use Lanewise::*;

const NEAREST: BySize = [v_rndne_f16, v_rndne_f32, v_rndne_f64];

const fn lanewise(lanewise: Lanewise) -> Intrinsic {
    Intrinsic::Lanewise(lanewise)
}

/// A name without its type suffixes, the signature (see `fits`), and the meaning.
pub type Row = (&'static str, &'static str, Intrinsic);

static NEUTRAL: &[Row] = &[
    ("abs", "i:ib", lanewise(Absolute)),
    ("smin", "i:ii", lanewise(Extreme(Binary::SMin))),
    ("smax", "i:ii", lanewise(Extreme(Binary::SMax))),
    ("umin", "i:ii", lanewise(Extreme(Binary::UMin))),
    ("umax", "i:ii", lanewise(Extreme(Binary::UMax))),
    ("scmp", "n:ii", lanewise(ThreeWay(true))),
    ("ucmp", "n:ii", lanewise(ThreeWay(false))),
    ("sadd.sat", "i:ii", lanewise(Saturating(Binary::Add, true))),
    ("uadd.sat", "i:ii", lanewise(Saturating(Binary::Add, false))),
    ("ssub.sat", "i:ii", lanewise(Saturating(Binary::Sub, true))),
    ("usub.sat", "i:ii", lanewise(Saturating(Binary::Sub, false))),
    ("sshl.sat", "i:ii", lanewise(Saturating(Binary::Shl, true))),
    ("ushl.sat", "i:ii", lanewise(Saturating(Binary::Shl, false))),
    ("sadd.with.overflow", "x:ii", WithOverflow(Binary::Add, true)),
    ("uadd.with.overflow", "x:ii", WithOverflow(Binary::Add, false)),
    ("ssub.with.overflow", "x:ii", WithOverflow(Binary::Sub, true)),
    ("usub.with.overflow", "x:ii", WithOverflow(Binary::Sub, false)),
    ("smul.with.overflow", "x:ii", WithOverflow(Binary::Mul, true)),
    ("umul.with.overflow", "x:ii", WithOverflow(Binary::Mul, false)),
    ("fshl", "i:iii", lanewise(Funnel { is_left: true })),
    ("fshr", "i:iii", lanewise(Funnel { is_left: false })),
    ("ctpop", "i:i", lanewise(CountOnes)),
    ("ctlz", "i:ib", lanewise(CountZeros { is_leading: true })),
    ("cttz", "i:ib", lanewise(CountZeros { is_leading: false })),
    ("bswap", "i:i", lanewise(Reverse { by_bytes: true })),
    ("bitreverse", "i:i", lanewise(Reverse { by_bytes: false })),
    ("ptrmask", "t:tn", lanewise(PointerMask)),
    ("fabs", "f:f", lanewise(FloatAbsolute)),
    ("copysign", "f:ff", lanewise(CopySign)),
    ("fma", "f:fff", lanewise(Float(FMA))),
    ("fmuladd", "f:fff", lanewise(MultiplyAdd)),
    ("minnum", "f:ff", lanewise(FloatExtreme { is_max: false, keeps_nans: false })),
    ("maxnum", "f:ff", lanewise(FloatExtreme { is_max: true, keeps_nans: false })),
    ("minimum", "f:ff", lanewise(FloatExtreme { is_max: false, keeps_nans: true })),
    ("maximum", "f:ff", lanewise(FloatExtreme { is_max: true, keeps_nans: true })),
    ("minimumnum", "f:ff", lanewise(QuietExtreme { is_max: false })),
    ("maximumnum", "f:ff", lanewise(QuietExtreme { is_max: true })),
    ("lrint", "n:f", lanewise(RoundedInteger { ties_to_even: true })),
    ("llrint", "n:f", lanewise(RoundedInteger { ties_to_even: true })),
    ("lround", "n:f", lanewise(RoundedInteger { ties_to_even: false })),
    ("llround", "n:f", lanewise(RoundedInteger { ties_to_even: false })),
    ("floor", "f:f", lanewise(Float([v_floor_f16, v_floor_f32, v_floor_f64]))),
    ("ceil", "f:f", lanewise(Float([v_ceil_f16, v_ceil_f32, v_ceil_f64]))),
    ("trunc", "f:f", lanewise(Float(TRUNC))),
    ("rint", "f:f", lanewise(Float(NEAREST))),
    ("nearbyint", "f:f", lanewise(Float(NEAREST))),
    ("roundeven", "f:f", lanewise(Float(NEAREST))),
    ("round", "f:f", lanewise(Round)),
    ("canonicalize", "f:f", lanewise(Canonicalise)),
    ("sqrt", "f:f", lanewise(SquareRoot)),
    ("exp2", "f:s", lanewise(Exponential(Base::Two))),
    ("exp", "f:s", lanewise(Exponential(Base::E))),
    ("exp10", "f:s", lanewise(Exponential(Base::Ten))),
    ("log2", "f:s", lanewise(Logarithm(Base::Two))),
    ("log", "f:s", lanewise(Logarithm(Base::E))),
    ("log10", "f:s", lanewise(Logarithm(Base::Ten))),
    ("pow", "f:ss", lanewise(Power)),
    ("sincos", "x:s", Intrinsic::SineAndCosine),
    ("modf", "x:f", Intrinsic::Modf),
    ("sin", "f:s", lanewise(Trigonometric([v_sin_f32; 3]))),
    ("cos", "f:s", lanewise(Trigonometric([v_cos_f32; 3]))),
    ("ldexp", "f:fn", lanewise(Scale)),
    ("frexp", "x:f", Frexp),
    ("is.fpclass", "b:fw", lanewise(IsInClass)),
    ("fptosi.sat", "n:f", lanewise(ToSaturatedInteger(true))),
    ("fptoui.sat", "n:f", lanewise(ToSaturatedInteger(false))),
    ("vector.reduce.add", "x:i", Reduce(Integer(Binary::Add))),
    ("vector.reduce.mul", "x:i", Reduce(Integer(Binary::Mul))),
    ("vector.reduce.and", "x:i", Reduce(Integer(Binary::And))),
    ("vector.reduce.or", "x:i", Reduce(Integer(Binary::Or))),
    ("vector.reduce.xor", "x:i", Reduce(Integer(Binary::Xor))),
    ("vector.reduce.smin", "x:i", Reduce(Extreme(Binary::SMin))),
    ("vector.reduce.smax", "x:i", Reduce(Extreme(Binary::SMax))),
    ("vector.reduce.umin", "x:i", Reduce(Extreme(Binary::UMin))),
    ("vector.reduce.umax", "x:i", Reduce(Extreme(Binary::UMax))),
    ("vector.reduce.fadd", "f:fx", Reduce(Float(ADD))),
    ("vector.reduce.fmul", "f:fx", Reduce(Float(MUL))),
    ("vector.reduce.fmin", "x:f", Reduce(FloatExtreme { is_max: false, keeps_nans: false })),
    ("vector.reduce.fmax", "x:f", Reduce(FloatExtreme { is_max: true, keeps_nans: false })),
    ("vector.reduce.fminimum", "x:f", Reduce(FloatExtreme { is_max: false, keeps_nans: true })),
    ("vector.reduce.fmaximum", "x:f", Reduce(FloatExtreme { is_max: true, keeps_nans: true })),
    ("readcyclecounter", "q:", Intrinsic::Amdgcn(Amdgcn::Cycles)),
    ("readsteadycounter", "q:", Intrinsic::Amdgcn(Amdgcn::SteadyTime)),
    ("is.constant", "b:x", Intrinsic::IsConstant),
    ("objectsize", "n:xbbb", Intrinsic::ObjectSize),
    ("prefetch", "v:xwww", Intrinsic::Amdgcn(Amdgcn::Hint)),
    ("trap", "v:", Intrinsic::Amdgcn(Amdgcn::Trap(2))),
    ("ubsantrap", "v:n", Intrinsic::Amdgcn(Amdgcn::Trap(2))),
    ("arithmetic.fence", "t:t", Intrinsic::Amdgcn(Amdgcn::Assembly("", "=v,0"))),
    ("debugtrap", "v:", Intrinsic::Amdgcn(Amdgcn::Trap(3))),
];

/// The name without the suffixes that spell overloaded types, such as `v4f32`, `p1` and tinygrad's `float`.
pub fn without_types(mut name: &str) -> impl Iterator<Item = &str> {
    let is_type = |word: &str| {
        let element = word.strip_prefix('v').map_or(word, |rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
        let stem = element.trim_end_matches(|c: char| c.is_ascii_digit());
        matches!(stem, "i" | "f" | "bf" | "p") && stem != element
            || matches!(word, "half" | "bfloat" | "float" | "double")
    };
    std::iter::once(name).chain(std::iter::from_fn(move || {
        name = name.rsplit_once('.').filter(|&(_, last)| is_type(last))?.0;
        Some(name)
    }))
}

fn row_for(rows: &'static [Row], name: &str) -> Option<&'static Row> {
    without_types(name).find_map(|stem| rows.iter().find(|row| row.0 == stem))
}

/// Whether the declaration is an intrinsic of an instruction or two, with no effect.
pub fn is_cheap_intrinsic(callee: &Function) -> bool {
    let stem = callee.name.strip_prefix("llvm.").and_then(|name| name.split('.').next());
    let is_cheap = |stem| {
        matches!(stem, "fshl" | "fshr" | "smin" | "smax" | "umin" | "umax" | "fabs" | "bswap" | "fma" | "fmuladd")
    };
    stem.is_some_and(is_cheap)
}

/// A signature is the result, a colon, and the parameters, of which `more` may follow.
///
/// | Letter | Type |
/// |---|---|
/// | `t`, `i`, `f`, `s` | that of the first parameter: any, integer, float, or float but not double |
/// | `n`, `b` | integers or booleans, scalar or with the first parameter's lanes |
/// | `w`, `q` | anything of 32 or of 64 bits |
/// | `v`, `x` | void; anything |
fn fits([signature, more]: [&str; 2], callee: &Function) -> bool {
    let first = callee.params.first().map_or(Type::VOID, |param| param.ty);
    let types = std::iter::once(callee.result).chain(callee.params.iter().map(|param| param.ty));
    let letters = signature.bytes().chain(more.bytes()).filter(|&letter| letter != b':');
    let has_lanes = |ty: Type| ty.kind == Kind::Int && [1, first.lanes()].contains(&ty.lanes());
    signature.len() + more.len() == callee.params.len() + 2
        && letters.zip(types).all(|(letter, ty)| match letter {
            b't' => ty == first && ty.bits() > 0,
            b'i' => ty == first && ty.kind == Kind::Int,
            b'f' => ty == first && ty.is_float(),
            b's' => ty == first && ty.is_float() && ty.kind != Kind::Double,
            b'n' => has_lanes(ty),
            b'b' => has_lanes(ty) && ty.element_bits() == 1,
            b'w' => ty.bits() == 32,
            b'q' => ty.bits() == 64,
            b'v' => ty == Type::VOID,
            _ => true,
        })
}

/// The intrinsics that the function at hand calls, by function number. They are few.
pub type Cache = Vec<(u32, Intrinsic)>;

impl Legaliser<'_> {
    pub(super) fn callee_name(&self) -> &str {
        &self.job.module.functions[self.job.function[self.current].args[0] as usize].name
    }

    #[cold]
    pub(super) fn malformed_call(&self) -> Diagnostic {
        self.unsupported(format_args!("`{}` with these types or arguments", self.callee_name()))
    }

    /// An argument that must be a constant.
    pub(super) fn immediate(&self, argument: u32) -> Result<u32> {
        self.job.function.constant(Value(argument)).map(|bits| bits as u32).ok_or_else(|| self.malformed_call())
    }

    fn resolve(&mut self, number: u32) -> Result<Intrinsic> {
        if let Some(&(_, known)) = self.buffers.intrinsics.iter().find(|entry| entry.0 == number) {
            return Ok(known);
        }
        let callee = &self.job.module.functions[number as usize];
        let name = callee.name.strip_prefix("llvm.").unwrap_or_default();
        let mut more = "";
        let row = match name.strip_prefix("amdgcn.") {
            Some(name) if let Some((layout @ ("raw" | "struct"), rest)) = name.split_once('.') => {
                more = if layout == "struct" { "w" } else { "" };
                row_for(buffers::ROWS, rest.strip_prefix("ptr.").unwrap_or(rest))
            }
            Some(name) => row_for(amdgcn_names::ROWS, name),
            None => row_for(NEUTRAL, name),
        };
        let intrinsic = match row {
            Some(&(_, signature, intrinsic)) if fits([signature, more], callee) => intrinsic,
            Some(_) => return Err(self.malformed_call()),
            None => {
                let named = name.strip_prefix("amdgcn.").and_then(Amdgcn::named_after_instruction);
                Intrinsic::Amdgcn(
                    named.ok_or_else(|| self.unsupported(format_args!("the intrinsic `{}`", callee.name)))?,
                )
            }
        };
        self.buffers.intrinsics.push((number, intrinsic));
        Ok(intrinsic)
    }

    pub(super) fn intrinsic(&mut self, value: Value, inst: &Inst) -> Result<()> {
        let args = self.job.function.list(inst);
        let source = args.first().map_or(Type::VOID, |&first| self.type_of(Value(first)));
        let only = |argument| [argument, Ref::NONE, Ref::NONE];
        match self.resolve(inst.args[0])? {
            Intrinsic::Lanewise(_) if source.lanes() != inst.ty.lanes() => return Err(self.malformed_call()),
            Intrinsic::Lanewise(lanewise) => self.define_lanewise(value, inst, lanewise, args)?,
            Reduce(lanewise) => {
                if args.iter().any(|&arg| self.type_of(Value(arg)).element() != inst.ty) {
                    return Err(self.malformed_call());
                }
                let lanes: Refs = args.iter().flat_map(|&arg| self.lanes(Value(arg))).collect();
                let step = |so_far, &next| self.lanewise(inst, lanewise, inst.ty, [so_far, next, Ref::NONE]);
                let result = lanes[1..].iter().fold(lanes[0], step);
                self.define(value, &[result]);
            }
            WithOverflow(op, is_signed) => self.two_results(value, args, Some(Type::I1), |this, [a, b], _| {
                this.with_overflow(op, is_signed, source.element_bits(), a, b)
            })?,
            Frexp => self.two_results(value, args, None, |this, [a, _], bits| this.frexp(source.element(), a, bits))?,
            Intrinsic::Modf => self.two_results(value, args, Some(source.element()), |this, [a, _], _| {
                let ty = source.element();
                let fraction = this.promoted(ty, &[Kind::BFloat], [a], |this, ty, [a]| this.signed_fraction(ty, a));
                [fraction, this.lanewise(inst, Float(TRUNC), ty, only(a))]
            })?,
            Intrinsic::SineAndCosine => self.two_results(value, args, Some(source.element()), |this, [a, _], _| {
                [v_sin_f32, v_cos_f32].map(|op| this.lanewise(inst, Trigonometric([op; 3]), source.element(), only(a)))
            })?,
            Intrinsic::Buffer(kind) => self.buffer(value, kind, args)?,
            Intrinsic::IsConstant => {
                let answer = self.graph.boolean(self.job.function.constant(Value(args[0])).is_some());
                self.define_checked(value, answer)?;
            }
            Intrinsic::ObjectSize => {
                let (bits, wants_least) = (inst.ty.bits(), self.immediate(args[1])? != 0);
                let size = self.low_ones(bits, if wants_least { 0 } else { bits });
                self.define_checked(value, size)?;
            }
            Intrinsic::Amdgcn(amdgcn) => self.amdgcn(value, amdgcn, args)?,
        }
        Ok(())
    }

    /// Defines a struct of a value like the first argument and one with elements of type `element`, or any integers.
    fn two_results(
        &mut self,
        value: Value,
        args: &[u32],
        element: Option<Type>,
        mut compute: impl FnMut(&mut Self, [Ref; 2], u32) -> [Ref; 2],
    ) -> Result<()> {
        let types: Vec<Type> = self.leaves(self.type_of(value)).map(|(leaf, _)| leaf).collect();
        let &[first, second] = &types[..] else { return Err(self.malformed_call()) };
        let expected = element.unwrap_or(Type::int(second.element_bits() as u16)).with_lanes(first.lanes());
        if (first, second) != (self.type_of(Value(args[0])), expected) {
            return Err(self.malformed_call());
        }
        let lane = |lane: u32| {
            let operands = [args[0], args[args.len() - 1]].map(|arg| self.lane(Value(arg), lane));
            compute(self, operands, second.element_bits()).into()
        };
        let (firsts, seconds): (Refs, Refs) = (0..first.lanes()).map::<(Ref, Ref), _>(lane).unzip();
        let mut pieces = self.pieces_from_lanes(first, firsts);
        pieces.extend(self.pieces_from_lanes(second, seconds));
        self.define(value, &pieces);
        Ok(())
    }

    fn frexp(&mut self, ty: Type, value: Ref, bits: u32) -> [Ref; 2] {
        let mut exponent = Ref::NONE;
        let mantissa = self.promoted(ty, &[Kind::BFloat], [value], |this, ty, [value]| {
            let found = this.float_op(EXPONENT, ty, Flags::empty(), &[value]);
            exponent = this.resize(found, ty.bits().min(32), bits, true);
            this.float_op(MANTISSA, ty, Flags::empty(), &[value])
        });
        [mantissa, exponent]
    }

    /// Defines `value` by an operation on the lanes of `args`, which have as many as it does.
    pub(super) fn define_lanewise(
        &mut self,
        value: Value,
        inst: &Inst,
        lanewise: Lanewise,
        args: &[u32],
    ) -> Result<()> {
        let source = self.type_of(Value(args[0]));
        if source.is_vector() && self.packed_intrinsic(value, inst, lanewise, args) {
            return Ok(());
        }
        self.lane_by_lane(value, args, |this, args| Ok(this.lanewise(inst, lanewise, source.element(), args)))
    }

    fn packed_intrinsic(&mut self, value: Value, inst: &Inst, lanewise: Lanewise, args: &[u32]) -> bool {
        let ty = inst.ty;
        let newest = |old: isa::Op, new: isa::Op| if self.supports(new) { new } else { old };
        let (op, flags) = match (lanewise, ty.kind, ty.element_bits()) {
            (FloatAbsolute, ..) if is_packed(ty) => {
                self.dword_by_dword(value, args, |this, args| {
                    this.graph.binary_with(Binary::And, args[0], 0x7fff_7fff)
                });
                return true;
            }
            (CopySign, ..) if is_packed(ty) => {
                let mask = self.graph.constant(0x7fff_7fff);
                self.dword_by_dword(value, args, |this, args| this.graph.pure(v_bfi_b32, &[mask, args[0], args[1]]));
                return true;
            }
            (Absolute, _, 16) if self.supports(v_pk_max_i16) => {
                self.dword_by_dword(value, &args[..1], |this, args| this.packed_absolute(args[0]));
                return true;
            }
            (Funnel { is_left }, _, 16) if self.supports(v_pk_lshlrev_b16) && args[0] == args[1] => {
                self.dword_by_dword(value, args, |this, args| this.packed_rotate(is_left, args[0], args[2]));
                return true;
            }
            (Float(FMA) | MultiplyAdd, Kind::Half, _) => (v_pk_fma_f16, self.float_flags(inst)),
            (Float(FMA) | MultiplyAdd, Kind::Float, _) => (v_pk_fma_f32, self.float_flags(inst)),
            (FloatExtreme { is_max, keeps_nans: false }, Kind::Half, _) => {
                let ops = [newest(v_pk_min_f16, v_pk_min_num_f16), newest(v_pk_max_f16, v_pk_max_num_f16)];
                (ops[usize::from(is_max)], self.float_flags(inst))
            }
            (Extreme(Binary::SMin), _, 16) => (v_pk_min_i16, Flags::empty()),
            (Extreme(Binary::SMax), _, 16) => (v_pk_max_i16, Flags::empty()),
            (Extreme(Binary::UMin), _, 16) => (v_pk_min_u16, Flags::empty()),
            (Extreme(_), _, 16) => (v_pk_max_u16, Flags::empty()),
            (Saturating(Binary::Add, is_signed), _, 16) => {
                (if is_signed { v_pk_add_i16 } else { v_pk_add_u16 }, Flags::CLAMP)
            }
            (Saturating(Binary::Sub, is_signed), _, 16) => {
                (if is_signed { v_pk_sub_i16 } else { v_pk_sub_u16 }, Flags::CLAMP)
            }
            _ => return false,
        };
        self.packed(value, Packed::new(op, flags), args, |this, args| this.lanewise(inst, lanewise, ty.element(), args))
    }

    /// One lane, for a first argument of type `ty`.
    fn lanewise(&mut self, inst: &Inst, lanewise: Lanewise, ty: Type, [a, b, c]: [Ref; 3]) -> Ref {
        let (bits, result_bits) = (ty.bits(), inst.ty.element_bits());
        match lanewise {
            Integer(op) => self.sized(op, bits, a, b),
            Extreme(op) => self.extreme(op, bits, a, b),
            Saturating(op, is_signed) => self.saturating(op, is_signed, bits, a, b),
            Absolute => self.absolute(bits, a),
            ThreeWay(is_signed) => {
                let order = self.three_way_compare(is_signed, bits, a, b);
                self.resize(order, 32, result_bits, true)
            }
            Funnel { is_left } => {
                let count = self.funnel_count(bits, c);
                self.funnel_shift(is_left, bits, a, b, count)
            }
            CountOnes => {
                let count = self.count_ones(bits, a);
                self.resize(count, 32, bits, false)
            }
            CountZeros { is_leading } => {
                let count = self.count_zeros(is_leading, bits, a, self.graph.constant_of(b) != Some(1));
                self.resize(count, 32, bits, false)
            }
            Reverse { by_bytes } => self.reverse(by_bytes, bits, a),
            PointerMask if bits == 160 => {
                self.on_buffer_offset(a, |this, offset| this.graph.binary(Binary::And, offset, this.graph.part(b, 0)))
            }
            PointerMask => {
                let mask = self.resize(b, 32 * u32::from(self.graph[b].dwords).max(1), bits, true);
                self.arithmetic(Binary::And, a, mask)
            }
            FloatAbsolute => self.absolute_float(ty, a),
            CopySign => self.copy_sign(ty, a, b),
            IsInClass => self.is_in_class(ty, a, self.graph.constant_of(b).unwrap_or(0)),
            ToSaturatedInteger(is_signed) => self.float_to_integer_saturating(ty, result_bits, is_signed, a),
            RoundedInteger { ties_to_even } => {
                let whole = self.lanewise(inst, if ties_to_even { Float(NEAREST) } else { Round }, ty, [a, b, c]);
                self.float_to_integer(ty, result_bits, true, whole)
            }
            Scale => {
                let exponent_bits = self.type_of(Value(self.job.function.list(inst)[1])).element_bits();
                self.promoted(ty, &[Kind::BFloat], [a], |this, ty, [a]| this.scale_float(ty, a, exponent_bits, b))
            }
            _ => self.promoted(ty, &[Kind::BFloat], [a, b, c], |this, ty, args| {
                this.float_lanewise(inst, lanewise, ty, args)
            }),
        }
    }

    fn float_lanewise(&mut self, inst: &Inst, lanewise: Lanewise, ty: Type, args: [Ref; 3]) -> Ref {
        let ([a, b, c], flags) = (args, self.float_flags(inst));
        match lanewise {
            Float(ops) => self.float_op(ops, ty, flags, &args[..args.iter().filter(|&&arg| arg != Ref::NONE).count()]),
            MultiplyAdd if ty.kind == Kind::Float && !self.job.target.has(isa::Feature::FastFma) => {
                let product = self.float_op(MUL, ty, flags | Flags::CONTRACT, &[a, b]);
                self.float_op(ADD, ty, flags | Flags::CONTRACT, &[product, c])
            }
            MultiplyAdd => self.float_op(FMA, ty, flags, &args),
            FloatExtreme { is_max, keeps_nans } => self.float_extreme(is_max, keeps_nans, ty, flags, [a, b]),
            QuietExtreme { is_max } => {
                let quiet = [a, b].map(|value| self.canonicalise(ty, value));
                self.float_extreme(is_max, false, ty, flags, quiet)
            }
            Round => self.round(ty, a),
            SquareRoot => self.square_root(inst, ty, a),
            Exponential(base) => self.exponential(inst, base, ty, a),
            Logarithm(base) => self.logarithm(inst, base, ty, a),
            Power => self.power(inst, ty, a, b),
            Trigonometric(ops) => self.trigonometric(ops, ty, a),
            _ => self.canonicalise(ty, a),
        }
    }
}
