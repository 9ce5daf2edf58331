//! Constrained float intrinsics become the plain operations. Exceptions do not trap, and rounding follows the mode.
//!
//! If the module can change the mode, each operation is fenced in, so that it stays between the changes around it.

use wavefold_ir::{Function, Inst, Module, Op, Value};

use super::Call;

/// In the order of `FCmp`'s sets of outcomes, from 1 on.
const PREDICATES: [&str; 14] =
    ["oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une"];

/// Tells whether the module can change the mode. A strict function that does is not inlined, since its caller's plain
/// operations could then move in between the changes.
pub(super) fn isolate_mode_changes(module: &mut Module) -> bool {
    let is_setter = |function: &Function| function.name == "llvm.amdgcn.s.setreg";
    let Some(setter) = module.functions.iter().position(is_setter) else { return false };
    for function in module.functions.iter_mut().filter(|function| function.attribute("strictfp").is_some()) {
        if function.insts.iter().any(|inst| inst.op == Op::Call && inst.args[0] as usize == setter) {
            function.attributes = function.attributes.with([("noinline", "")]).into();
        }
    }
    true
}

impl Call<'_, '_> {
    pub(super) fn constrained(&mut self, changes_mode: bool) -> Option<Value> {
        let (name, ty) = (self.name_part(3)?, self.inst.ty);
        let (op, count) = match name.as_str() {
            "fadd" => (Op::FAdd, 2),
            "fsub" => (Op::FSub, 2),
            "fmul" => (Op::FMul, 2),
            "fdiv" => (Op::FDiv, 2),
            "frem" => (Op::FRem, 2),
            "fcmp" | "fcmps" => (Op::FCmp, 2),
            "fptrunc" => (Op::FpTrunc, 1),
            "fpext" => (Op::FpExt, 1),
            "fptosi" => (Op::FpToSi, 1),
            "fptoui" => (Op::FpToUi, 1),
            "sitofp" => (Op::SiToFp, 1),
            "uitofp" => (Op::UiToFp, 1),
            "fma" | "fmuladd" => (Op::Call, 3),
            "pow" | "powi" | "ldexp" | "minnum" | "maxnum" | "minimum" | "maximum" => (Op::Call, 2),
            _ => (Op::Call, 1),
        };
        let mut operands = self.arguments.get(..count)?.to_vec();
        let mut plain = Inst { op, args: [operands[0].0, operands[count - 1].0, 0], ..self.inst };
        if op == Op::FCmp {
            let predicate = self.word(*self.arguments.get(2)?)?;
            plain.detail = PREDICATES.iter().position(|&known| known == predicate)? as u8 + 1;
        }
        if ty.bits() == 0 || op != Op::Call && !self.module.is_well_typed(self.writer.function, &plain) {
            return None;
        }
        let fence = |this: &mut Self, value: Value| match this.type_of(value) {
            ty if changes_mode && op != Op::FCmp && ty.element_bits() > 1 => {
                this.intrinsic("llvm.arithmetic.fence", ty, &[value])
            }
            _ => value,
        };
        operands.iter_mut().for_each(|operand| *operand = fence(self, *operand));
        let result = match op {
            Op::Call if name == "powi" => {
                self.arguments = operands;
                self.integer_power()?
            }
            Op::Call => self.intrinsic(&format!("llvm.{name}"), ty, &operands),
            _ => {
                self.writer.emit(Inst { args: [operands[0].0, if count == 2 { operands[1].0 } else { 0 }, 0], ..plain })
            }
        };
        Some(fence(self, result))
    }
}
