//! Branches, waits, barriers and the mode register.

use wavefold_isa::{Inst, Op, Operand};
use wavefold_semantics::low_bits;

use super::Executor;
use crate::error::{Step, Violation};
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::pending::{Queue, wait_counts};

// The hardware registers of `s_getreg_b32` and `s_setreg_b32`.
const MODE: i32 = 1;
const MEMORY_BASES: i32 = 15;
const FLAT_SCRATCH_LOW: i32 = 20;
const FLAT_SCRATCH_HIGH: i32 = 21;
const CYCLES_LOW: i32 = 29;
const CYCLES_HIGH: i32 = 30;

/// The message of `s_sendmsg_rtn_b64` that asks for the time.
const REAL_TIME: i32 = 131;

/// The barrier of the whole work-group, among gfx12's named ones.
const GROUP_BARRIER: i16 = -1;

/// The register, the first bit and the mask in a `hwreg` immediate.
fn register_field(imm: i32) -> (i32, u32, u32) {
    let (first, size) = (imm as u32 >> 6 & 31, (imm as u32 >> 11 & 31) + 1);
    (imm & 63, first, (low_bits(size) as u32) << first)
}

fn replace_bits(register: u32, mask: u32, bits: u32) -> u32 {
    register & !mask | bits & mask
}

impl Executor<'_> {
    pub(super) fn control(&mut self, inst: &Inst) -> Step {
        use Op::*;
        let base = self.dispatch.program.base;
        let wave = &mut *self.wave;
        let (source, imm, next) = (wave.scalar(inst.srcs[0]), inst.imm as u32, wave.pc);
        let branch =
            |is_taken: bool| if is_taken { next.wrapping_add_signed(4 * i64::from(inst.imm as i16)) } else { next };
        if matches!(inst.op, s_getpc_b64 | s_swappc_b64 | s_call_b64) {
            wave.write_scalar(inst.defs[0], base + next);
        }
        match inst.op {
            s_branch | s_call_b64 => wave.pc = branch(true),
            s_cbranch_scc0 | s_cbranch_scc1 => wave.pc = branch(wave.scc == (inst.op == s_cbranch_scc1)),
            s_cbranch_vccz | s_cbranch_vccnz => wave.pc = branch((source == 0) == (inst.op == s_cbranch_vccz)),
            s_cbranch_execz | s_cbranch_execnz => wave.pc = branch((wave.exec() == 0) == (inst.op == s_cbranch_execz)),
            s_setpc_b64 | s_swappc_b64 => {
                wave.pc = source.wrapping_sub(base);
                if !self.dispatch.program.holds_code(wave.pc) {
                    return Err(Violation::new(format!("jumps to {source:#x}, where there is no code")));
                }
            }
            s_endpgm => wave.has_ended = true,
            s_trap | s_sethalt | s_sendmsghalt => return Err(Violation::new("stops the kernel")),

            s_barrier => {
                wave.barriers_signalled += 1;
                wave.barriers_awaited = wave.barriers_signalled;
            }
            s_barrier_signal if source as i16 == GROUP_BARRIER => {
                if wave.barriers_awaited < wave.barriers_signalled {
                    return Err(Violation::new("signals a barrier before the wave has waited for the last one"));
                }
                wave.barriers_signalled += 1;
            }
            s_barrier_wait if inst.imm as i16 == GROUP_BARRIER => {
                if wave.barriers_awaited == wave.barriers_signalled {
                    return Err(Violation::new("waits for a barrier that the wave has not signalled"));
                }
                wave.barriers_awaited += 1;
            }

            s_getreg_b32 => {
                let (register, first, mask) = register_field(inst.imm);
                let bits = match register {
                    MODE => wave.mode_register(),
                    // Clocks stand still.
                    CYCLES_LOW | CYCLES_HIGH => 0,
                    MEMORY_BASES => SHARED_APERTURE | PRIVATE_APERTURE >> 16,
                    _ => return Err(Violation::unsupported()),
                };
                wave.write_scalar(inst.defs[0], ((bits & mask) >> first).into());
            }
            s_setreg_b32 | s_setreg_imm32_b32 => {
                let (register, first, mask) = register_field(inst.imm);
                let replace = |old| replace_bits(old, mask, (source as u32) << first);
                match register {
                    MODE => wave.set_mode_register(replace(wave.mode_register())),
                    FLAT_SCRATCH_LOW | FLAT_SCRATCH_HIGH => {
                        let half = &mut wave.flat_scratch[(register - FLAT_SCRATCH_LOW) as usize];
                        *half = replace(*half);
                    }
                    _ => return Err(Violation::unsupported()),
                }
            }
            s_sendmsg_rtn_b64 if inst.imm == REAL_TIME => wave.write_scalar(inst.defs[0], 0),
            s_round_mode => wave.set_mode_register(replace_bits(wave.mode_register(), 0x0f, imm)),
            s_denorm_mode => wave.set_mode_register(replace_bits(wave.mode_register(), 0xf0, imm << 4)),

            s_set_gpr_idx_on | s_set_gpr_idx_idx | s_set_gpr_idx_mode => {
                let mask = match inst.op {
                    s_set_gpr_idx_idx => 0x00ff,
                    s_set_gpr_idx_mode => 0xf000,
                    _ => 0xf0ff,
                };
                wave.scalars[Operand::M0 as usize] = replace_bits(wave.m0(), mask, source as u32 & 0xff | imm << 12);
                wave.indexes_registers |= inst.op == s_set_gpr_idx_on;
            }
            s_set_gpr_idx_off => wave.indexes_registers = false,
            s_movrels_b32 | s_movrels_b64 | s_movreld_b32 | s_movreld_b64 | s_movrelsd_2_b32 => {
                return self.scalar_alu(&self.with_register_index(inst)?);
            }

            s_getpc_b64 | s_nop | s_sleep | s_sleep_var | s_wakeup | s_setprio | s_sendmsg | s_clause | s_delay_alu => {
            }
            s_wait_alu | s_wait_event | s_set_inst_prefetch_distance | s_icache_inv | s_version => {}
            s_incperflevel | s_decperflevel | s_ttracedata | s_ttracedata_imm => {}
            _ => {
                let counts = wait_counts(self.dispatch.target(), inst).ok_or_else(Violation::unsupported)?;
                Queue::ALL.into_iter().zip(counts).for_each(|(queue, count)| wave.pending.wait(queue, count as usize));
            }
        }
        Ok(())
    }
}
