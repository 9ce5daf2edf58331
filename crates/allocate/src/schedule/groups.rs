//! The order that scheduling groups ask for: so many instructions of one class, then so many of the next.

use wavefold_isa::{Inst, Op, Traits, Unit};

use super::graph::{Graph, Region};

/// The classes and the size of a group, if `inst` marks one.
#[inline]
pub fn group_of(inst: &Inst) -> Option<(u32, usize)> {
    let size = inst.imm as u32 >> 16;
    (inst.op == Op::p_sched_barrier && size > 0).then_some((inst.imm as u32 & 0xffff, size as usize))
}

/// The bits of `llvm.amdgcn.sched.group.barrier` that name an instruction.
fn classes(inst: &Inst) -> u32 {
    const ALU: u32 = 1;
    let access = |any: u32| any | if inst.op.has(Traits::STORES) { any << 2 } else { any << 1 };
    match inst.op.unit() {
        Unit::Vector => ALU | 0x2,
        Unit::Scalar => ALU | 0x4,
        Unit::Matrix => ALU | 0x8,
        Unit::Transcendental => ALU | 0x400,
        Unit::Lds => access(0x80),
        unit if unit.is_vector_memory() => access(0x10),
        _ => 0,
    }
}

/// The nodes that the groups take, in their order. Each takes the first ones that are left since the last barrier.
pub fn members(graph: &Graph, region: &Region, insts: &[Inst]) -> Vec<u32> {
    let inst_of = |node: u32| &insts[graph.insts(node).start];
    let (mut members, mut is_taken) = (Vec::new(), vec![false; region.nodes.len()]);
    // For each set of classes, the first node that has not been looked at.
    let (mut floor, mut cursors) = (region.nodes.start, std::collections::HashMap::new());
    for marker in region.nodes.clone().filter(|&node| inst_of(node).op == Op::p_sched_barrier) {
        let Some((wanted, mut size)) = group_of(inst_of(marker)) else {
            floor = marker;
            continue;
        };
        let node = cursors.entry(wanted).or_insert(floor);
        *node = floor.max(*node);
        while *node < marker && size > 0 {
            let is_taken = &mut is_taken[(*node - region.nodes.start) as usize];
            if classes(inst_of(*node)) & wanted != 0 && !std::mem::replace(is_taken, true) {
                members.push(*node);
                size -= 1;
            }
            *node += 1;
        }
    }
    members
}
