//! Stack that is taken at run time.
//!
//! Frames grow up from the start of a lane's private segment, and this stack grows down from its end, which the
//! dispatch packet tells. Its pointer lives in the segment's last dword, so it can differ between lanes, and calls
//! and register allocation need not know of it.

use wavefold_ir::graph::{Dominators, Graph};
use wavefold_ir::{BlockId, Function, Inst, Module, Op, Type, Value, space};

use super::{Call, Expansion, Expansions};
use crate::edit::{self, Edit, Writer, expand_where};

const PRIVATE: Type = Type::pointer(space::PRIVATE);
/// Where the dispatch packet has the size of a lane's private segment.
const SEGMENT_SIZE: i64 = 24;
const DWORD: u32 = 4;

/// Puts what it can into the frame after all, marks the kernels that reach the rest, and tells for each function
/// whether it needs the stack pointer.
pub(super) fn plan(module: &mut Module, expansions: &Expansions) -> Vec<bool> {
    let functions = &mut module.functions;
    let mut has_stack = Vec::from_iter(functions.iter_mut().map(|function| move_to_frame(function, expansions)));
    // Node 0 leads to the functions that take stack, and node `n + 1` to the callers of function `n`.
    let mut callers = vec![Vec::new(); functions.len() + 1];
    for (node, function) in (1..).zip(functions.iter()) {
        callers[0].extend(has_stack[node as usize - 1].then_some(node));
        for call in function.insts.iter().filter(|inst| inst.op == Op::Call) {
            callers[call.args[0] as usize + 1].push(node);
        }
    }
    let (mut graph, mut search) = (Graph::default(), Dominators::default());
    graph.compute(callers.len(), |node| callers[node as usize].clone());
    search.compute(&graph);
    for (node, function) in (1..).zip(functions) {
        function.has_dynamic_stack = function.is_kernel && search.is_reachable(node);
        has_stack[node as usize - 1] |= function.has_dynamic_stack;
    }
    has_stack
}

/// An object of a constant size can have the same bytes each time, unless its address is kept. Tells whether another
/// object remains.
fn move_to_frame(function: &mut Function, expansions: &Expansions) -> bool {
    let is_alloca = |value: &Value| expansions.of(&function[*value]) == Some(Expansion::Alloca);
    let allocas = Vec::from_iter((0..function.insts.len() as u32).map(Value).filter(is_alloca));
    if allocas.is_empty() {
        return false;
    }
    let (is_kept, mut has_others) = (kept_pointers(function), false);
    for alloca in allocas {
        let constant = |&argument: &u32| function.constant(Value(argument));
        match Vec::from_iter(function.list(&function[alloca]).iter().map(constant))[..] {
            [Some(bytes), Some(align)] if !is_kept[alloca.0 as usize] && function[alloca].ty == PRIVATE => {
                let detail = align.trailing_zeros().min(31) as u8;
                function[alloca] = Inst { detail, ..Inst::new(Op::Alloca, PRIVATE, [bytes as u32, 0, 0]) };
            }
            _ => has_others = true,
        }
    }
    has_others
}

/// For each value, whether it or an address made from it is used for more than an access.
fn kept_pointers(function: &Function) -> Vec<bool> {
    let is_derived = |op| matches!(op, Op::PtrIndex | Op::PtrOffset | Op::AddrSpaceCast | Op::Bitcast);
    let mut is_kept = vec![false; function.insts.len()];
    for inst in
        (0..function.blocks.len() as u32).flat_map(|block| function.block(BlockId(block))).map(|&v| &function[v])
    {
        let mut keep = |mut value: Value| {
            while !std::mem::replace(&mut is_kept[value.0 as usize], true) && is_derived(function[value].op) {
                value = function[value].value(0);
            }
        };
        match inst.op {
            Op::Store => keep(inst.value(1)),
            Op::Load | Op::MemCopy | Op::MemMove | Op::MemSet => {}
            op if is_derived(op) => {}
            _ => function.for_each_operand(inst, keep),
        }
    }
    is_kept
}

/// Gives the address of the stack pointer. A kernel sets the pointer, and another function leaves it as it found it.
pub(super) fn enter_and_leave(function: &mut Function, module: &mut Module) -> Value {
    let (is_kernel, mut writer) = (function.is_kernel, Writer::new(function));
    let old = writer.open(0);
    let packet = writer.intrinsic(module, "llvm.amdgcn.dispatch.ptr", Type::pointer(space::CONSTANT), &[]);
    let field = writer.emit(Inst::ptr_offset(Type::pointer(space::CONSTANT), packet, SEGMENT_SIZE));
    let size = writer.emit(edit::load(Type::I32, field, DWORD));
    let end = writer.with_constant(Op::And, size, DWORD.wrapping_neg().into());
    let last = writer.with_constant(Op::Sub, end, DWORD.into());
    let stack_pointer = writer.cast(Op::IntToPtr, last, PRIVATE);
    let first = writer.emit(if is_kernel {
        edit::store(stack_pointer, last, DWORD)
    } else {
        edit::load(Type::I32, stack_pointer, DWORD)
    });
    writer.place_all(old);
    expand_where(
        function,
        |_, inst| inst.op == Op::Return && !is_kernel,
        |writer, exit| {
            writer.emit(edit::store(stack_pointer, first, DWORD));
            writer.place(exit);
        },
    );
    stack_pointer
}

impl Call<'_, '_> {
    pub(super) fn alloca(&mut self, stack_pointer: Value) -> Option<Value> {
        let &[bytes, align] = &self.arguments[..] else { return None };
        let align = self.writer.function.constant(align)?.max(DWORD.into());
        if (self.inst.ty, self.type_of(bytes)) != (PRIVATE, Type::I32) {
            return None;
        }
        let top = self.writer.emit(edit::load(Type::I32, stack_pointer, DWORD));
        let lowered = self.writer.binary(Op::Sub, top, bytes);
        let start = self.writer.with_constant(Op::And, lowered, align.wrapping_neg());
        self.writer.emit(edit::store(stack_pointer, start, DWORD));
        Some(self.writer.cast(Op::IntToPtr, start, PRIVATE))
    }

    /// In a function that takes no stack, there is nothing to save or to restore.
    pub(super) fn save_stack(&mut self, stack_pointer: Option<Value>) -> Option<Value> {
        let ty = Some(self.inst.ty).filter(|&ty| super::is_address(ty))?;
        let Some(stack_pointer) = stack_pointer else { return Some(self.writer.function.add_undef(ty)) };
        let top = self.writer.emit(edit::load(Type::I32, stack_pointer, DWORD));
        Some(self.writer.cast(Op::IntToPtr, top, ty))
    }

    pub(super) fn restore_stack(&mut self, stack_pointer: Option<Value>) -> Option<Value> {
        let (&[saved], Type::VOID) = (&self.arguments[..], self.inst.ty) else { return None };
        if let Some(stack_pointer) = super::is_address(self.type_of(saved)).then_some(stack_pointer)? {
            let top = self.writer.cast(Op::PtrToInt, saved, Type::I32);
            self.writer.emit(edit::store(stack_pointer, top, DWORD));
        }
        Some(saved)
    }
}
