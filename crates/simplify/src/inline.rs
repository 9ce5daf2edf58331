//! Splices the bodies of the functions that the plan inlines into a caller, and theirs into those.
//!
//! Each call becomes a jump to the callee's blocks, and a phi of what they return. Leaves the blocks to be merged by
//! `clean`.

use wavefold_ir::{Block, BlockId, Function, Inst, Module, Op, Value};

use crate::calls::CallPlan;
use crate::edit::{Edit, Writer, expand_where, jump};

/// Whether a call was inlined. `function` is number `number`, taken out of `module`.
pub(crate) fn run(function: &mut Function, number: usize, module: &Module, plan: &CallPlan) -> bool {
    let expand = |writer: &mut Writer, call: Value| {
        splice(writer, call, &module.functions[writer.function[call].args[0] as usize])
    };
    plan.calls_definitions(number) && expand_where(function, |_, inst| plan.is_inlined(inst), expand)
}

/// Ends the open block at `call`, and opens the one that the callee returns to.
fn splice(writer: &mut Writer, call: Value, callee: &Function) {
    let after = writer.function.add_block();
    let first_block = after + 1;
    writer.emit(jump(first_block));

    let function = &mut *writer.function;
    let (first_value, first_word) = (function.insts.len() as u32, function.pool.len() as u32);
    let arguments = function.list(&function[call]).to_vec();
    let renumber = |value: Value| Value(arguments.get(value.0 as usize).copied().unwrap_or(value.0 + first_value));
    function.pool.extend_from_slice(&callee.pool);
    for (&(mut inst), &position) in callee.insts.iter().zip(&callee.positions) {
        if let Some((arg, _)) = inst.pooled_words() {
            inst.args[arg] += first_word;
        }
        let value =
            function.add(if inst.op == Op::Param { Inst::new(Op::Undef, inst.ty, [0; 3]) } else { inst }, position);
        function.map_operands(value, renumber);
        function.map_blocks(value, |block| BlockId(block.0 + first_block));
    }
    let mut returns = Vec::new();
    for block in 0..callee.blocks.len() as u32 {
        let start = function.layout.len() as u32;
        function.layout.extend(callee.block(BlockId(block)).iter().map(|&value| renumber(value)));
        function.blocks.push(Block { insts: start..function.layout.len() as u32 });
        let last = function.last_in(first_block + block);
        if function[last].op == Op::Return {
            returns.extend([first_block + block, function[last].args[0]]);
            function[last] = jump(after);
        }
    }
    writer.join(call, after, returns);
}
