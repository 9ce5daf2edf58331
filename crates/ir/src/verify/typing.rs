//! The types that each operation takes and gives.

use crate::{AtomicOp, Diagnostic, Function, Inst, Kind, Module, Op, Ordering, Result, Type, Value};

#[inline(always)]
pub(super) fn check(module: &Module, function: &Function, value: Value) -> Result<()> {
    if is_well_typed(module, function, &function[value]) { Ok(()) } else { Err(mismatch(module, function, value)) }
}

impl Module {
    /// Whether an instruction's types suit its operation.
    pub fn is_well_typed(&self, function: &Function, inst: &Inst) -> bool {
        is_well_typed(self, function, inst)
    }
}

#[cold]
fn mismatch(module: &Module, function: &Function, value: Value) -> Diagnostic {
    let inst = &function[value];
    let mut types = Vec::new();
    function.for_each_operand(inst, |operand| types.push(function[operand].ty.to_string()));
    let (types, result) = (types.join(", "), inst.ty);
    let message = match inst.op {
        Op::Call => {
            let callee = &module.functions[inst.args[0] as usize];
            let params: Vec<_> = callee.params.iter().map(|param| param.ty.to_string()).collect();
            match callee.is_kernel {
                true => format!("`{}` is a kernel, and cannot be called", callee.name),
                false => format!(
                    "`{}` is `{} ({})`, but is called as `{result} ({types})`",
                    callee.name,
                    callee.result,
                    params.join(", ")
                ),
            }
        }
        Op::Return => format!("the function's result is `{}`, but this returns ({types})", function.result),
        op => format!("`{op}` cannot take ({types}) and give `{result}`"),
    };
    super::error(function, value, message)
}

#[inline(always)]
fn is_well_typed(module: &Module, function: &Function, inst: &Inst) -> bool {
    use Op::*;
    let ty = inst.ty;
    let type_of = |value: u32| function[Value(value)].ty;
    let arg = |index: usize| type_of(inst.args[index]);
    let listed = || function.list(inst).iter().map(|&value| type_of(value));
    let is_integer = |ty: Type| ty.kind == Kind::Int && !ty.is_vector();
    let is_address = |ty: Type| ty.kind == Kind::Pointer && !ty.is_vector();
    let has_elements = |ty: Type| !matches!(ty.kind, Kind::Void | Kind::Aggregate);
    let is_atomic = |ty: Type| has_elements(ty) && ty.bits() >= 8 && ty.bits().is_power_of_two();
    let can_access = |ty: Type| ty != Type::VOID && (inst.access().ordering() == Ordering::NotAtomic || is_atomic(ty));
    let broadcasts = |operand: Type| !operand.is_vector() || operand.lanes() == ty.lanes();
    match inst.op {
        Param | Const | WideConst | Zero | Undef | Global | FunctionAddress | Fence | Jump | Unreachable => true,
        Composite if ty.kind == Kind::Aggregate => {
            listed().eq(module.aggregates[ty.detail as usize].leaves.iter().map(|leaf| leaf.0))
        }
        Composite => inst.args[2] == ty.lanes() && listed().all(|lane| lane == ty.element()),
        Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | And | Or | Xor => {
            ty.kind == Kind::Int && arg(0) == ty && arg(1) == ty
        }
        FNeg => ty.is_float() && arg(0) == ty,
        FAdd | FSub | FMul | FDiv | FRem => ty.is_float() && arg(0) == ty && arg(1) == ty,
        ICmp | FCmp => {
            let compared = arg(0);
            let fits =
                if inst.op == FCmp { compared.is_float() } else { matches!(compared.kind, Kind::Int | Kind::Pointer) };
            fits && arg(1) == compared && ty == Type::I1.with_lanes(compared.lanes())
        }
        Select => {
            arg(0).element() == Type::I1 && broadcasts(arg(0)) && arg(1) == ty && arg(2) == ty && ty != Type::VOID
        }
        Freeze => arg(0) == ty && ty != Type::VOID,
        Bitcast if ty.kind == Kind::Pointer || arg(0).kind == Kind::Pointer => arg(0) == ty,
        Bitcast => has_elements(ty) && arg(0).bits() == ty.bits(),
        Trunc | ZExt | SExt | FpTrunc | FpExt | FpToUi | FpToSi | UiToFp | SiToFp | PtrToInt | IntToPtr
        | AddrSpaceCast => converts(inst.op, arg(0), ty),
        PtrIndex => {
            let (base, index) = (arg(0), arg(1));
            let kinds_fit = ty.kind == Kind::Pointer && base.element() == ty.element() && index.kind == Kind::Int;
            kinds_fit && broadcasts(base) && broadcasts(index)
        }
        PtrOffset => ty.kind == Kind::Pointer && arg(0) == ty,
        ExtractElement => has_elements(ty) && arg(0).element() == ty && is_integer(arg(1)),
        InsertElement => has_elements(ty) && arg(0) == ty && arg(1) == ty.element() && is_integer(arg(2)),
        Shuffle => {
            let in_range =
                function.shuffle_mask(inst).iter().all(|&lane| lane < 2 * arg(0).lanes() || lane == u32::MAX);
            has_elements(ty) && arg(0) == arg(1) && arg(0).element() == ty.element() && in_range
        }
        ExtractValue => is_part(module, arg(0), inst.args[1], ty),
        InsertValue => arg(0) == ty && is_part(module, ty, inst.args[2], arg(1)),
        Alloca => is_address(ty),
        Load => is_address(arg(0)) && can_access(ty),
        Store => is_address(arg(0)) && can_access(arg(1)),
        AtomicRmw => {
            let fits = match AtomicOp::from_byte(inst.detail) {
                AtomicOp::Exchange => !ty.is_vector(),
                op if (AtomicOp::FAdd..=AtomicOp::FMinimum).contains(&op) => ty.is_float(),
                _ => is_integer(ty),
            };
            fits && is_address(arg(0)) && arg(1) == ty && is_atomic(ty)
        }
        CmpXchg => {
            let [expected, new] = [0, 1].map(|index| type_of(function.pool[inst.args[1] as usize + index]));
            is_address(arg(0)) && expected == new && is_atomic(new) && (is_integer(new) || is_address(new))
        }
        MemCopy | MemMove => is_address(arg(0)) && is_address(arg(1)) && is_integer(arg(2)),
        MemSet => is_address(arg(0)) && arg(1) == Type::I8 && is_integer(arg(2)),
        Call => {
            let callee = &module.functions[inst.args[0] as usize];
            !callee.is_kernel && callee.result == ty && listed().eq(callee.params.iter().map(|param| param.ty))
        }
        CallIndirect => is_address(arg(0)) && listed().all(|ty| ty != Type::VOID),
        InlineAsm => listed().all(|ty| ty != Type::VOID),
        Phi => ty != Type::VOID && function.incoming(inst).all(|(_, value)| function[value].ty == ty),
        Branch => arg(0) == Type::I1,
        Switch => is_integer(arg(0)) && function.cases(inst).all(|(case, _)| function[case].ty == arg(0)),
        Return if inst.args[0] == u32::MAX => function.result == Type::VOID,
        Return => arg(0) == function.result && function.result != Type::VOID,
    }
}

#[inline]
fn converts(op: Op, from: Type, to: Type) -> bool {
    let kinds = (from.kind, to.kind);
    let (narrows, widens) = (from.element_bits() > to.element_bits(), from.element_bits() < to.element_bits());
    from.lanes() == to.lanes()
        && match op {
            Op::Trunc => kinds == (Kind::Int, Kind::Int) && narrows,
            Op::ZExt | Op::SExt => kinds == (Kind::Int, Kind::Int) && widens,
            Op::FpTrunc => from.is_float() && to.is_float() && narrows,
            Op::FpExt => from.is_float() && to.is_float() && widens,
            Op::FpToUi | Op::FpToSi => from.is_float() && to.kind == Kind::Int,
            Op::UiToFp | Op::SiToFp => from.kind == Kind::Int && to.is_float(),
            Op::PtrToInt => kinds == (Kind::Pointer, Kind::Int),
            Op::IntToPtr => kinds == (Kind::Int, Kind::Pointer),
            _ => kinds == (Kind::Pointer, Kind::Pointer) && from != to,
        }
}

/// Whether the leaves of `whole`, from number `first` on, start with those of `part`.
fn is_part(module: &Module, whole: Type, first: u32, part: Type) -> bool {
    let leaves = |ty: Type| module.aggregates[ty.detail as usize].leaves.iter().map(|leaf| leaf.0);
    whole.kind == Kind::Aggregate
        && match part.kind {
            Kind::Aggregate => leaves(whole).skip(first as usize).take(leaves(part).len()).eq(leaves(part)),
            _ => leaves(whole).nth(first as usize) == Some(part),
        }
}
