//! What calls and other instructions do besides giving a result.

use wavefold_ir::{Flags, Function, Inst, Kind, Op, Ordering, Type};

use crate::Context;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// The result depends only on the operands and on the work-item.
    None,
    /// Leaves memory alone, but depends on when it runs or on which lanes run it.
    Pinned,
    Reads,
    /// Lets the writes of the work-group's other waves show.
    Barrier,
    /// May read and write any memory.
    Anything,
}

impl Effect {
    /// Intrinsics need not be declared, so this goes by their names and types, and errs towards `Anything`.
    pub fn of_calling(callee: &Function) -> Self {
        let Some(name) = callee.name.strip_prefix("llvm.") else { return Self::Anything };
        let takes_pointer = callee.params.iter().any(|param| param.ty.kind == Kind::Pointer);
        let starts_with_any = |name: &str, starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        let Some(name) = name.strip_prefix("amdgcn.") else {
            return match name {
                _ if takes_pointer || callee.result == Type::VOID => Self::Anything,
                _ if starts_with_any(name, &["read", "get.", "arithmetic.fence", "experimental."]) => Self::Pinned,
                _ => Self::None,
            };
        };
        const FIXED: [&str; 6] = ["workitem.", "workgroup.", "implicitarg.", "dispatch.", "is.", "make.buffer."];
        const MEMORY: [&str; 7] = ["store", "atomic", "lds", "gws", "image", "sendmsg", "barrier"];
        match name {
            _ if starts_with_any(name, &FIXED) => Self::None,
            _ if starts_with_any(name, &["sched.", "iglp.", "s.setprio", "s.nop"]) => Self::Pinned,
            _ if starts_with_any(name, &["s.barrier", "wave.barrier", "s.wait"]) => Self::Barrier,
            _ if callee.result == Type::VOID || MEMORY.iter().any(|word| name.contains(word)) => Self::Anything,
            _ if name.contains("load") || name.starts_with("ds.read") => Self::Reads,
            _ if takes_pointer => Self::Anything,
            _ => Self::Pinned,
        }
    }
}

/// Whether a load or a store is neither volatile nor atomic.
#[inline]
pub(crate) fn is_plain(inst: &Inst) -> bool {
    !inst.flags.contains(Flags::VOLATILE) && inst.access().ordering() == Ordering::NotAtomic
}

impl Context<'_> {
    /// Whether the instruction may be computed at another time, or twice.
    #[inline]
    pub fn is_pure(&self, inst: &Inst) -> bool {
        inst.op.is_pure() || inst.op == Op::Call && self.effects[inst.args[0] as usize] == Effect::None
    }

    /// Whether the instruction can go if nothing uses its result.
    #[inline]
    pub fn is_removable(&self, inst: &Inst) -> bool {
        match inst.op {
            Op::Phi | Op::Alloca | Op::Undef => true,
            Op::Load => is_plain(inst),
            _ => self.is_pure(inst),
        }
    }
}
