//! Writes out the intrinsics that need loops, branches or a stack pointer, and those that are other instructions under
//! another name. It looks only at declarations, unless one is of such an intrinsic.
//!
//! A call whose types do not fit stays, for the selector to refuse.

mod masked;
mod stack;
mod strict;
mod wave;

use wavefold_ir::{
    Access, AtomicOp, DYNAMIC_ALLOCA, Flags, Function, Inst, IntPredicate, Kind, Module, Op, Ordering, Scope, Type,
    Value,
};

use crate::edit::{Edit, Writer, expand_where};

#[derive(Clone, Copy, PartialEq)]
enum Expansion {
    Alloca,
    SaveStack,
    RestoreStack,
    Masked(masked::Form),
    Constrained,
    Reduce,
    /// An intrinsic that LLVM has since replaced by `atomicrmw`.
    Atomic(AtomicOp),
    IntegerPower,
    ReadRegister,
    CastAddress,
}

/// Names after `llvm.`, without their type suffixes.
const NAMES: &[(&str, Expansion)] = &[
    ("stacksave", Expansion::SaveStack),
    ("stackrestore", Expansion::RestoreStack),
    ("masked.load", Expansion::Masked(masked::Form::Load)),
    ("masked.gather", Expansion::Masked(masked::Form::Load)),
    ("masked.store", Expansion::Masked(masked::Form::Store)),
    ("masked.scatter", Expansion::Masked(masked::Form::Store)),
    ("masked.expandload", Expansion::Masked(masked::Form::Expand)),
    ("masked.compressstore", Expansion::Masked(masked::Form::Compress)),
    ("experimental.constrained", Expansion::Constrained),
    ("powi", Expansion::IntegerPower),
    ("read_register", Expansion::ReadRegister),
    ("read_volatile_register", Expansion::ReadRegister),
    ("amdgcn.wave.reduce", Expansion::Reduce),
    ("amdgcn.addrspacecast.nonnull", Expansion::CastAddress),
    ("amdgcn.atomic.inc", Expansion::Atomic(AtomicOp::IncrementWrap)),
    ("amdgcn.atomic.dec", Expansion::Atomic(AtomicOp::DecrementWrap)),
    ("amdgcn.atomic.cond.sub", Expansion::Atomic(AtomicOp::SubConditional)),
    ("amdgcn.global.atomic.csub", Expansion::Atomic(AtomicOp::SubSaturate)),
    ("amdgcn.global.atomic.fadd", Expansion::Atomic(AtomicOp::FAdd)),
    ("amdgcn.global.atomic.fmin", Expansion::Atomic(AtomicOp::FMin)),
    ("amdgcn.global.atomic.fmax", Expansion::Atomic(AtomicOp::FMax)),
    ("amdgcn.flat.atomic.fadd", Expansion::Atomic(AtomicOp::FAdd)),
    ("amdgcn.flat.atomic.fmin", Expansion::Atomic(AtomicOp::FMin)),
    ("amdgcn.flat.atomic.fmax", Expansion::Atomic(AtomicOp::FMax)),
    ("amdgcn.ds.fadd", Expansion::Atomic(AtomicOp::FAdd)),
    ("amdgcn.ds.fmin", Expansion::Atomic(AtomicOp::FMin)),
    ("amdgcn.ds.fmax", Expansion::Atomic(AtomicOp::FMax)),
];

impl Expansion {
    fn of(callee: &Function) -> Option<Self> {
        let name = callee.name.strip_prefix("llvm.")?;
        let has_stem =
            |stem: &str| name.as_bytes().get(stem.len()).is_none_or(|&next| next == b'.') && name.starts_with(stem);
        let named = NAMES.iter().find(|(stem, _)| has_stem(stem)).map(|&(_, expansion)| expansion);
        named.or((callee.name == DYNAMIC_ALLOCA).then_some(Self::Alloca))
    }
}

/// For each function that the module had at the start.
struct Expansions(Vec<Option<Expansion>>);

impl Expansions {
    fn of(&self, inst: &Inst) -> Option<Expansion> {
        self.0.get(inst.args[0] as usize).copied().flatten().filter(|_| inst.op == Op::Call)
    }
}

pub(crate) fn run(module: &mut Module) {
    if !module.functions.iter().any(|function| Expansion::of(function).is_some()) {
        return;
    }
    let expansions = Expansions(module.functions.iter().map(Expansion::of).collect());
    let changes_mode = strict::isolate_mode_changes(module);
    let has_stack = stack::plan(module, &expansions);
    for (number, has_stack) in has_stack.into_iter().enumerate() {
        if module.functions[number].is_declaration() {
            continue;
        }
        let mut function = std::mem::take(&mut module.functions[number]);
        let stack_pointer = has_stack.then(|| stack::enter_and_leave(&mut function, module));
        expand_where(
            &mut function,
            |_, inst| expansions.of(inst).is_some(),
            |writer, value| {
                let inst = writer.function[value];
                let arguments = writer.function.list(&inst).iter().map(|&argument| Value(argument)).collect();
                let mut call = Call { writer, module, inst, arguments };
                match expansions.of(&inst).and_then(|expansion| call.expand(expansion, stack_pointer, changes_mode)) {
                    Some(result) => writer.replace(value, result),
                    None => writer.place(value),
                }
            },
        );
        module.functions[number] = function;
    }
}

/// The call at hand. Each method that gives an option emits nothing if it gives `None`.
struct Call<'a, 'f> {
    writer: &'a mut Writer<'f>,
    module: &'a mut Module,
    inst: Inst,
    arguments: Vec<Value>,
}

fn is_address(ty: Type) -> bool {
    ty.kind == Kind::Pointer && !ty.is_vector()
}

impl Call<'_, '_> {
    fn expand(&mut self, expansion: Expansion, stack_pointer: Option<Value>, changes_mode: bool) -> Option<Value> {
        match expansion {
            Expansion::Alloca => self.alloca(stack_pointer?),
            Expansion::SaveStack => self.save_stack(stack_pointer),
            Expansion::RestoreStack => self.restore_stack(stack_pointer),
            Expansion::Masked(form) => self.masked(form),
            Expansion::Constrained => self.constrained(changes_mode),
            Expansion::Reduce => self.reduce_wave(),
            Expansion::Atomic(op) => self.atomic(op),
            Expansion::IntegerPower => self.integer_power(),
            Expansion::ReadRegister => self.read_register(),
            Expansion::CastAddress => match self.arguments[..] {
                [pointer] if is_address(self.type_of(pointer)) && is_address(self.inst.ty) => {
                    Some(self.writer.cast(Op::AddrSpaceCast, pointer, self.inst.ty))
                }
                _ => None,
            },
        }
    }

    fn type_of(&self, value: Value) -> Type {
        self.writer.function[value].ty
    }

    /// The word of the callee's name that has this many before it.
    fn name_part(&self, index: usize) -> Option<String> {
        self.module.functions[self.inst.args[0] as usize].name.split('.').nth(index).map(str::to_owned)
    }

    /// An argument of the type `metadata`.
    fn word(&self, argument: Value) -> Option<&str> {
        self.module.words.get(self.writer.function.constant(argument)? as usize).map(String::as_str)
    }

    fn intrinsic(&mut self, name: &str, ty: Type, arguments: &[Value]) -> Value {
        self.writer.intrinsic(self.module, name, ty, arguments)
    }

    /// As LLVM upgrades them. Some have an ordering, a scope and a volatile flag after the data.
    fn atomic(&mut self, op: AtomicOp) -> Option<Value> {
        let (&[pointer, data, ref rest @ ..], ty) = (&self.arguments[..], self.inst.ty) else { return None };
        let is_float = (AtomicOp::FAdd..=AtomicOp::FMin).contains(&op);
        // They are older than `bfloat`.
        let operated = if is_float && ty == Type::I16.with_lanes(2) { Type::BFLOAT.with_lanes(2) } else { ty };
        let fits = if is_float { operated.is_float() } else { ty == Type::int(ty.detail) };
        if !fits || !matches!(ty.bits(), 32 | 64) || self.type_of(data) != ty || !is_address(self.type_of(pointer)) {
            return None;
        }
        let constant = |index: usize| rest.get(index).and_then(|&argument| self.writer.function.constant(argument));
        let ordering = match constant(0) {
            Some(2) => Ordering::Monotonic,
            Some(4) => Ordering::Acquire,
            Some(5) => Ordering::Release,
            Some(6) => Ordering::AcquireRelease,
            _ => Ordering::SequentiallyConsistent,
        };
        let is_volatile = rest.len() > 2 && constant(2) != Some(0);
        let flags = Flags::COARSE_GRAINED | if is_volatile { Flags::VOLATILE } else { Flags::empty() };
        let access = Access::atomic(ty.stored_bytes(), ordering, Scope::Agent, false).0 | Access::MAY_FLUSH;
        let data = self.writer.cast(Op::Bitcast, data, operated);
        let args = [pointer.0, data.0, access];
        let old = self.writer.emit(Inst { op: Op::AtomicRmw, detail: op as u8, flags, ty: operated, args });
        Some(self.writer.cast(Op::Bitcast, old, ty))
    }

    /// By repeated squaring, without a loop if the exponent is a constant.
    fn integer_power(&mut self) -> Option<Value> {
        let (&[base, exponent], ty) = (&self.arguments[..], self.inst.ty) else { return None };
        let counter = self.type_of(exponent);
        if !ty.is_float() || self.type_of(base) != ty || ![Type::I16, Type::I32, Type::I64].contains(&counter) {
            return None;
        }
        let writer = &mut *self.writer;
        let (one, zero) = (writer.function.add_constant(ty, ty.float_one()), writer.function.add_constant(counter, 0));
        let Some(known) = writer.function.signed_constant(exponent) else {
            let (is_negative, negated) =
                (writer.compare(IntPredicate::Slt, exponent, zero), writer.binary(Op::Sub, zero, exponent));
            let size = writer.select(is_negative, negated, exponent);
            let [power, ..] = writer.repeat([one, base, size], |writer, [power, square, left]| {
                let (is_odd, product) =
                    (writer.cast(Op::Trunc, left, Type::I1), writer.binary(Op::FMul, power, square));
                let left = writer.with_constant(Op::LShr, left, 1);
                let next = [writer.select(is_odd, product, power), writer.binary(Op::FMul, square, square), left];
                (next, writer.compare(IntPredicate::Ne, left, zero))
            });
            let inverse = writer.binary(Op::FDiv, one, power);
            return Some(writer.select(is_negative, inverse, power));
        };
        let (mut power, mut square, mut left) = (None, base, known.unsigned_abs());
        while left != 0 {
            if left % 2 == 1 {
                power = Some(power.map_or(square, |power| writer.binary(Op::FMul, power, square)));
            }
            (square, left) = (writer.binary(Op::FMul, square, square), left / 2);
        }
        let power = power.unwrap_or(one);
        Some(if known < 0 { writer.binary(Op::FDiv, one, power) } else { power })
    }
}
