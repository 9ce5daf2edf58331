//! Calls that disagree with their callee on the address space of a pointer, as when a library is older than clang.
//!
//! Under LLVM they work by the calling convention: the callee sees the low bits. Here they go through a function that
//! converts in that way.

use wavefold_ir::{Block, Function, Inst, Kind, Linkage, Module, Op, Param, Type, Value};

/// The number of the function that a call of function number `number` should go to.
pub(super) fn adapt(module: &mut Module, owner: usize, call: &Inst, number: u32) -> u32 {
    let (caller, callee) = (&module.functions[owner], &module.functions[number as usize]);
    let passed = caller.list(call).iter().map(|&argument| caller[Value(argument)].ty);
    let pairs = passed.clone().zip(callee.params.iter().map(|param| param.ty)).chain([(call.ty, callee.result)]);
    let is_pointer = |ty: Type| ty.kind == Kind::Pointer && !ty.is_vector();
    let mut differing = pairs.filter(|(one, other)| one != other).peekable();
    if differing.peek().is_none()
        || passed.len() != callee.params.len()
        || !differing.all(|(one, other)| is_pointer(one) && is_pointer(other))
    {
        return number;
    }
    let name = format!("{}.adapter.{}", callee.name, module.functions.len());
    let mut adapter = Function { linkage: Linkage::Internal, result: call.ty, ..Function::new(name, callee.position) };
    for (ty, index) in passed.zip(0..) {
        adapter.params.push(Param::new(ty));
        adapter.add(Inst::new(Op::Param, ty, [index, 0, 0]), callee.position);
    }
    let arguments = (0..).zip(&callee.params).map(|(index, param)| convert(&mut adapter, Value(index), param.ty).0);
    let arguments = Vec::from_iter(arguments);
    let args = adapter.add_list(number, arguments);
    let result = emit(&mut adapter, Inst::new(Op::Call, callee.result, args));
    let returned = if call.ty == Type::VOID { u32::MAX } else { convert(&mut adapter, result, call.ty).0 };
    emit(&mut adapter, Inst::new(Op::Return, Type::VOID, [returned, 0, 0]));
    adapter.blocks.push(Block { insts: 0..adapter.layout.len() as u32 });
    module.functions.push(adapter);
    module.functions.len() as u32 - 1
}

fn emit(function: &mut Function, inst: Inst) -> Value {
    let value = function.add(inst, function.position);
    function.layout.push(value);
    value
}

fn convert(function: &mut Function, value: Value, ty: Type) -> Value {
    if function[value].ty == ty {
        return value;
    }
    let bits = emit(function, Inst::new(Op::PtrToInt, Type::I64, [value.0, 0, 0]));
    emit(function, Inst::new(Op::IntToPtr, ty, [bits.0, 0, 0]))
}
