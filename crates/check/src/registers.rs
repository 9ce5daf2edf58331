//! Checks the registers that a kernel and its callees name against those that its descriptor asks for.

use wavefold_hazard::may_misread_shift_amount;
use wavefold_isa::{Feature, Generation, Kind, Operand, Unit};
use wavefold_object::Field;

use crate::Fault;
use crate::paths::Report;
use crate::program::{Node, Program};

pub fn check(program: &Program, report: &mut Report) {
    let (Some(kernel), target) = (program.kernel, &program.target) else { return };
    let field = |field| kernel.descriptor.get(field) + 1;
    let total = field(Field::VGPR_GRANULES) * target.vector_encoding_granule();
    let vector = if target.has(Feature::Accumulators) { total.min(4 * field(Field::ACCUM_OFFSET)) } else { total };
    if target.has(Feature::WideShiftFault) {
        let is_misread = |node: &Node| may_misread_shift_amount(&node.inst) && node.inst.srcs[0].value + 1 == total;
        program
            .nodes
            .iter()
            .enumerate()
            .filter(|(_, node)| is_misread(node))
            .for_each(|(node, _)| report(node, Fault::ShiftAmount, None));
    }
    let mut banks = vec![(Kind::Vgpr, "vector", vector, 0), (Kind::Agpr, "accumulation", total - vector, 0)];
    if target.generation() < Generation::Gfx10 {
        banks.push((Kind::Sgpr, "scalar", 8 * field(Field::SGPR_GRANULES), reserved_scalars(program)));
    }
    for (kind, bank, given, reserved) in banks {
        let is_counted = |operand: &Operand| {
            operand.kind == kind && (kind != Kind::Sgpr || operand.value < target.scalar_registers())
        };
        let ends = operands(program)
            .filter(|(_, operand)| is_counted(operand))
            .map(|(node, operand)| (node, operand.registers().end));
        if let Some((node, end)) =
            ends.min_by_key(|&(_, end)| std::cmp::Reverse(end)).filter(|&(_, end)| end + reserved > given)
        {
            report(node, Fault::Registers { kernel: kernel.name.clone(), bank, needed: end + reserved, given }, None);
        }
    }
}

fn operands<'a>(program: &'a Program) -> impl Iterator<Item = (usize, Operand)> + 'a {
    let nodes = program.nodes.iter().enumerate().filter(|(_, node)| !node.is_guessed);
    nodes.flat_map(|(number, node)| {
        node.insts().flat_map(|inst| inst.defs.into_iter().chain(inst.srcs)).map(move |operand| (number, operand))
    })
}

/// Before gfx10, the last six of a wave's scalar registers are the flat scratch address, the xnack mask and VCC.
fn reserved_scalars(program: &Program) -> u32 {
    let names =
        |first: u32| operands(program).any(|(_, operand)| operand.kind == Kind::Sgpr && operand.value & !1 == first);
    if names(Operand::FLAT_SCRATCH_LO) || program.nodes.iter().any(|node| node.inst.op.unit() == Unit::Scratch) {
        6
    } else if program.target.xnack().may_be_on() {
        4
    } else {
        2 * u32::from(names(Operand::VCC_LO))
    }
}
