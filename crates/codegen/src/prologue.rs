//! What comes before a kernel's own code.

use wavefold_isa::{Inst, Op, Operand, Target, Waits};
use wavefold_object::Object;

const LOADS: [(Op, u8); 4] =
    [(Op::s_load_dwordx8, 8), (Op::s_load_dwordx4, 4), (Op::s_load_dwordx2, 2), (Op::s_load_dword, 1)];

fn append(text: &mut Vec<u8>, inst: Inst, target: &Target) {
    let mut words = Vec::new();
    wavefold_isa::encode(target, &inst, &mut words).expect("the prologue's instructions exist wherever it is used");
    text.extend(words.into_iter().flat_map(u32::to_le_bytes));
}

fn gap(text: &[u8]) -> usize {
    text.len().next_multiple_of(Object::KERNEL_ALIGN as usize) - text.len()
}

/// Fills with no-ops up to where a kernel can start.
pub(crate) fn align_kernel(text: &mut Vec<u8>, target: &Target) {
    if gap(text) > 0 {
        let start = text.len();
        append(text, Inst::new(Op::s_nop, &[], &[]), target);
        while gap(text) > 0 {
            text.extend_from_within(start..text.len().min(start + gap(text)));
        }
    }
}

/// Firmware that preloads arguments starts a kernel 256 bytes after its entry point. Older firmware starts at the
/// entry point, so the code there loads the same `registers` from the argument `segment`.
pub(crate) fn load_arguments(text: &mut Vec<u8>, segment: Operand, registers: Operand, target: &Target) {
    let mut done = 0;
    let fits = |dwords: u8, done: u8| {
        let is_aligned =
            registers.part(done, dwords).value.is_multiple_of(target.tuple_alignment(registers.kind, dwords));
        is_aligned && done + dwords <= registers.dwords
    };
    while let Some((op, dwords)) = LOADS.into_iter().find(|&(_, dwords)| fits(dwords, done)) {
        append(text, Inst::new(op, &[registers.part(done, dwords)], &[segment]).with_imm(4 * i32::from(done)), target);
        done += dwords;
    }
    let loaded = target.pack_waits(Waits { lgkmcnt: 0, ..target.no_waits() });
    append(text, Inst::new(Op::s_waitcnt, &[], &[]).with_imm(loaded), target);
    append(text, Inst::new(Op::s_branch, &[], &[]).with_imm(gap(text) as i32 / 4 - 1), target);
    align_kernel(text, target);
}
