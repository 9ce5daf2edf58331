//! ALU instructions: registers go into the shared meanings, and their results come back.

use wavefold_isa::{Inst, Op, Operand, Traits, Type};
use wavefold_semantics::{Input, Lanewise, Number, Numbers, dpp_source, evaluate};

use super::Executor;
use super::cross_lane::Routes;
use crate::error::{Step, Violation};
use crate::lanes::Value;
use crate::wave::each_lane;

/// The results of a vector instruction, and the lanes that take them.
struct Computed {
    defs: [Option<Value>; 2],
    lanes: u64,
}

impl Executor<'_> {
    #[inline]
    fn require_known_mode(&self, inst: &Inst) -> Step {
        let info = inst.op.info();
        if self.wave.has_known_mode() || !(info.defs[0].is_float() || info.srcs[0].is_float()) {
            return Ok(());
        }
        Err(Violation::new(format!("is not emulated in float mode {:#04x}", self.wave.mode_register() & 0xff)))
    }

    pub(super) fn scalar_alu(&mut self, inst: &Inst) -> Step {
        self.require_known_mode(inst)?;
        let wave = &*self.wave;
        let read = |input, width| match input {
            Input::Source(slot) => Number::new(width, wave.scalar(inst.srcs[slot])),
            Input::Scc => Number::new(width, wave.scc.into()),
            _ => Number::new(width, wave.pair(Operand::EXEC_LO)),
        };
        let Some(outputs) = evaluate(&Numbers, self.target(), wave.mode, inst, &read) else {
            return self.control(inst);
        };
        if let Some(exec) = outputs.exec {
            self.wave.write_scalar(Operand::sgpr(Operand::EXEC_LO, (exec.width / 32) as u8), exec.bits);
        }
        if let Some(result) = outputs.defs[0] {
            self.wave.write_scalar(inst.defs[0], result.bits);
        }
        if let Some(scc) = outputs.scc {
            self.wave.scc = scc.bits != 0;
        }
        Ok(())
    }

    pub(super) fn vector_alu(&mut self, inst: &Inst, second: Option<&Inst>) -> Step {
        if matches!(inst.op, Op::v_nop | Op::v_pipeflush | Op::v_clrexcp) {
            return Ok(());
        }
        let indexed;
        let inst = if self.wave.indexes_registers || inst.op.has(Traits::READS_M0) {
            indexed = self.with_register_index(inst)?;
            &indexed
        } else {
            inst
        };
        // A scalar result is written even if no lane is active.
        self.lanes.begin(self.wave.exec() | 1);
        let computed = self.compute(inst)?;
        if let Some(second) = second {
            let computed = self.compute(second)?;
            self.commit(second, computed);
        }
        self.commit(inst, computed);
        Ok(())
    }

    fn compute(&self, inst: &Inst) -> Step<Computed> {
        self.require_known_mode(inst)?;
        let (wave, lanes) = (&*self.wave, &*self.lanes);
        let routes = Routes::of_dpp(inst, wave);
        let registers = |operand: Operand, width| match operand.is_vector().then(|| wave.rows(operand)) {
            Some([low, high, ..]) if width == 64 => {
                lanes.gather(64, |lane| u64::from(low[lane]) | u64::from(high[lane]) << 32)
            }
            Some([row, ..]) => lanes.gather(width, |lane| row[lane].into()),
            _ if width == 1 => {
                let mask = wave.scalar(operand);
                lanes.gather(1, |lane| mask >> lane & 1)
            }
            _ => lanes.splat(width, Number::new(width, wave.scalar(operand)).bits),
        };
        let read = |input, width| match (input, &routes) {
            (Input::Source(slot), Some(routes)) if slot == dpp_source(self.target(), inst.op) => {
                lanes.gather(width, |lane| routes.source(lane).map_or(0, |source| wave.value(inst.srcs[slot], source)))
            }
            (Input::Source(slot), _) => registers(inst.srcs[slot], width),
            (Input::Old, _) => registers(inst.defs[0], width),
            _ => lanes.gather(width, |lane| lane as u64),
        };
        let outputs = evaluate(lanes, self.target(), wave.mode, inst, &read).ok_or_else(Violation::unsupported)?;
        Ok(Computed { defs: outputs.defs, lanes: routes.map_or(wave.exec(), |routes| routes.written) })
    }

    fn commit(&mut self, inst: &Inst, Computed { defs, lanes }: Computed) {
        let wave = &mut *self.wave;
        for (slot, value) in defs.into_iter().enumerate() {
            let (Some(value), def) = (value, inst.defs[slot]) else { continue };
            self.lanes.with_numbers(value, |numbers| {
                if inst.op.info().defs[slot] == Type::Mask {
                    let mask = lanes & numbers.iter().rev().fold(0, |mask, bit| mask << 1 | bit);
                    wave.write_scalar(def, mask);
                    if inst.op.has(Traits::WRITES_EXEC) {
                        wave.write_scalar(self.dispatch.target().exec(), mask);
                    }
                } else if def.is_vector() {
                    for (row, shift) in wave.rows_mut(def).iter_mut().zip([0, 32]) {
                        if lanes.trailing_ones() as usize == numbers.len() {
                            row.iter_mut().zip(numbers).for_each(|(place, number)| *place = (number >> shift) as u32);
                        } else {
                            each_lane(lanes).for_each(|lane| row[lane] = (numbers[lane] >> shift) as u32);
                        }
                    }
                } else {
                    wave.write_scalar(def, numbers[0]);
                }
            });
        }
    }

    /// An instruction that addresses registers relative to M0, as the plain one that it comes to.
    pub(super) fn with_register_index(&self, inst: &Inst) -> Step<Inst> {
        use Op::*;
        let m0 = self.wave.m0();
        let by_mode = |bit: u32| (m0 >> (12 + bit) & 1) * (m0 & 0xff);
        let (op, result, sources) = match inst.op {
            s_movrels_b32 => (s_mov_b32, 0, [m0, 0, 0]),
            s_movrels_b64 => (s_mov_b64, 0, [m0, 0, 0]),
            s_movreld_b32 => (s_mov_b32, m0, [0; 3]),
            s_movreld_b64 => (s_mov_b64, m0, [0; 3]),
            s_movrelsd_2_b32 => (s_mov_b32, m0 >> 16 & 0x3ff, [m0 & 0x3ff, 0, 0]),
            v_movrels_b32 => (v_mov_b32, 0, [m0, 0, 0]),
            v_movreld_b32 => (v_mov_b32, m0, [0; 3]),
            v_movrelsd_b32 => (v_mov_b32, m0, [m0, 0, 0]),
            v_movrelsd_2_b32 => (v_mov_b32, m0 >> 16 & 0x3ff, [m0 & 0x3ff, 0, 0]),
            op => (op, by_mode(3), [0, 1, 2].map(by_mode)),
        };
        let mut plain = Inst { op, ..*inst };
        let operands = plain.srcs.iter_mut().zip(sources).map(|(source, index)| (source, index, false));
        for (operand, index, is_written) in operands.chain([(&mut plain.defs[0], result, true)]) {
            if if op.unit().is_vector_alu() { operand.is_vector() } else { operand.is_scalar() } {
                operand.value = operand.value.wrapping_add(index);
                self.require_unlocked(&self.wave.file.registers(*operand, is_written)?, None)?;
            }
        }
        Ok(plain)
    }
}
