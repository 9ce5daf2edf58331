//! Works around a fault of gfx90a: a 64-bit shift misreads an amount in the last register that the wave owns.

use wavefold_isa::{Inst, Kind, Op, Operand};

/// If `inst` might have that fault, the same shift with the amount's pair of registers exchanged for another, and the
/// swaps to run both before and after it.
pub fn moved(inst: &Inst, registers_in_use: impl FnOnce() -> u32) -> Option<(Inst, [Inst; 2])> {
    let amount = inst.srcs[0];
    if !wavefold_hazard::may_misread_shift_amount(inst) || registers_in_use() > amount.value + 1 {
        return None;
    }
    let is_in = |operand: &Operand, pair: u32| operand.kind == Kind::Vgpr && operand.value & !1 == pair;
    let (old, mut moved) = (amount.value & !1, *inst);
    let new = [0, 2, 4].into_iter().find(|&pair| !is_in(&inst.defs[0], pair) && !is_in(&inst.srcs[1], pair))?;
    for operand in moved.defs.iter_mut().chain(&mut moved.srcs).filter(|operand| is_in(operand, old)) {
        operand.value -= old - new;
    }
    let swap = |half| {
        let (one, other) = (Operand::vgpr(old + half, 1), Operand::vgpr(new + half, 1));
        Inst::new(Op::v_swap_b32, &[one, other], &[other, one])
    };
    Some((moved, [swap(0), swap(1)]))
}
