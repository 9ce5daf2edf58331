//! Runs an instruction whose scalar operands differ between lanes once for each set of values.

use wavefold_isa::Op::*;
use wavefold_isa::{Inst, Kind, Operand};
use wavefold_mir as mir;

use super::Emitter;
use super::compare::{AND, MOVE};
use super::operands::Operands;

/// The sources of a buffer instruction that must be scalar.
const SCALAR_SLOTS: [usize; 2] = [2, 3];

impl Emitter<'_> {
    /// Has `issue` push a buffer instruction, in a loop if its resource or scalar offset is in vector registers.
    pub(super) fn with_scalar_operands(&mut self, mut inst: Inst, issue: impl FnOnce(&mut Self, Inst)) {
        if inst.op.unit() != wavefold_isa::Unit::Buffer || !SCALAR_SLOTS.iter().any(|&slot| inst.srcs[slot].is_vector())
        {
            return issue(self, inst);
        }
        self.continue_in_wave_block();
        let (exec, lanes) = (self.target.exec(), self.target.mask_dwords());
        let all = self.mask_op(MOVE, &[exec]);

        // Lanes that wait for their turn go round this block alone.
        let header = self.continue_in_lane_block(1);
        self.out.blocks[header as usize].lane_predecessors.push(header);
        let mut agrees = Operand::NONE;
        for slot in SCALAR_SLOTS {
            let source = inst.srcs[slot];
            if source.is_vector() {
                let firsts: Operands = (0..source.dwords).map(|index| self.in_scalar(source.part(index, 1))).collect();
                for (&first, index) in firsts.iter().zip(0..) {
                    let is_same = self.scalar_op(v_cmp_eq_u32, lanes, &[first, source.part(index, 1)]);
                    agrees = if agrees.is_none() { is_same } else { self.mask_op(AND, &[agrees, is_same]) };
                }
                inst.srcs[slot] = self.collect(Kind::VirtualScalar, &firsts);
            }
        }
        self.continue_in_wave_block();
        let remaining = self.mask_op([s_and_saveexec_b32, s_and_saveexec_b64], &[agrees]);

        self.continue_in_lane_block(1);
        issue(self, inst);
        self.continue_in_wave_block();
        self.set_exec([s_xor_b32, s_xor_b64], &[exec, remaining]);
        self.close(mir::Exit::Branch { op: s_cbranch_execnz, taken: header, otherwise: self.next() });
        self.out.blocks[header as usize..]
            .iter_mut()
            .filter(|block| block.is_wave_block)
            .for_each(|block| block.loop_depth += 1);

        self.open(true);
        self.set_exec(MOVE, &[all]);
        self.continue_in_lane_block(0);
    }
}
