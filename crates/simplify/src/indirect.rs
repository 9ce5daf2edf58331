//! Turns a call through a pointer into tests of the pointer against each function that it can be, and direct calls.
//!
//! A module is a whole program, so those are the functions of the right type whose address is taken. Any other pointer
//! traps. A call with no such function stays, for the selector to refuse.

use wavefold_ir::{Function, Inst, IntPredicate, Module, Op, Symbol, Type, Value};

use crate::edit::{self, Edit, Writer, declare, jump};

/// The most pairs of a call and an address that are looked at in a module.
const PAIRS: usize = 1 << 18;

pub(crate) fn run(module: &mut Module) {
    if module.functions.iter().all(|function| function.is_kernel || function.is_declaration()) {
        return;
    }
    let insts = || module.functions.iter().flat_map(|function| &function.insts);
    let calls = insts().filter(|inst| inst.op == Op::CallIndirect).count();
    if calls == 0 {
        return;
    }
    let stored =
        module.globals.iter().flat_map(|global| &global.addresses).filter_map(|address| match address.symbol {
            Symbol::Function(number) => Some(number),
            Symbol::Global(_) => None,
        });
    let mut taken: Vec<u32> =
        insts().filter(|inst| inst.op == Op::FunctionAddress).map(|inst| inst.args[0]).chain(stored).collect();
    taken.sort_unstable();
    taken.dedup();
    taken.retain(|&number| !module.functions[number as usize].is_kernel);
    if calls * taken.len() > PAIRS {
        return;
    }
    let signature = |function: &Function| (function.result, function.params.iter().map(|param| param.ty).collect());
    let signatures: Vec<(Type, Vec<Type>)> =
        taken.iter().map(|&number| signature(&module.functions[number as usize])).collect();
    let targets = |function: &Function, call: &Inst| -> Vec<u32> {
        let types = || function.list(call).iter().map(|&argument| &function[Value(argument)].ty);
        let fitting =
            taken.iter().zip(&signatures).filter(|(_, (result, params))| *result == call.ty && types().eq(params));
        fitting.map(|(&number, _)| number).collect()
    };
    let trap = declare(module, "llvm.trap", Type::VOID, &[]);
    for function in &mut module.functions {
        let has_targets =
            |function: &Function, inst: &Inst| inst.op == Op::CallIndirect && !targets(function, inst).is_empty();
        edit::expand_where(function, has_targets, |writer, call| {
            let targets = targets(writer.function, &writer.function[call]);
            expand(writer, call, &targets, trap);
        });
    }
}

fn expand(writer: &mut Writer, call: Value, targets: &[u32], trap: u32) {
    let (inst, after) = (writer.function[call], writer.function.add_block());
    let pointer = writer.cast(Op::AddrSpaceCast, inst.value(0), Type::pointer(0));
    let mut results = Vec::new();
    for &target in targets {
        let (if_equal, otherwise) = (writer.function.add_block(), writer.function.add_block());
        let address =
            writer.function.add(Inst::new(Op::FunctionAddress, Type::pointer(0), [target, 0, 0]), writer.position);
        let is_equal = writer.compare(IntPredicate::Eq, pointer, address);
        writer.emit(edit::branch(is_equal, if_equal, otherwise));
        writer.open(if_equal);
        let direct = writer.function.add_clone(call);
        (writer.function[direct].op, writer.function[direct].args[0]) = (Op::Call, target);
        writer.place(direct);
        results.extend([if_equal, direct.0]);
        writer.emit(jump(after));
        writer.open(otherwise);
    }
    writer.emit(Inst::new(Op::Call, Type::VOID, [trap, 0, 0]));
    writer.emit(Inst::new(Op::Unreachable, Type::VOID, [0; 3]));
    writer.join(call, after, results);
}
