//! A model of how long a launch takes on one compute unit. It replays the instructions that each wave executed.
//!
//! A wave issues in order, once its operands, its counters and the unit that it needs allow it. Among waves that can
//! issue, the oldest goes first. A work-group starts as soon as registers and LDS leave room for it.

use std::collections::VecDeque;

use wavefold_hazard::Model;
use wavefold_isa::{Feature, Inst, Op, Target, Traits, Unit};

use crate::dispatch::Dispatch;
use crate::pending::{Queue, is_counted_apart, wait_counts};
use crate::program::Instruction;
use crate::wave::SCALARS;

const SIMDS: usize = 4;
/// From a taken branch to the instruction at its target.
const BRANCH_CYCLES: u64 = 16;
const MEMORY_BYTES_PER_CYCLE: u64 = 64;
const LDS_BYTES_PER_CYCLE: u64 = 128;

/// What each wave of a work-group executed.
pub(crate) type Paths<'a> = Vec<Vec<&'a Instruction>>;

/// Each SIMD has its own of the first four, and all share the rest.
#[derive(Clone, Copy, PartialEq)]
enum Pipe {
    Scalar,
    Vector,
    Transcendental,
    Matrix,
    Lds,
    Memory,
}

struct TimedWave<'a> {
    path: Vec<&'a Instruction>,
    next: usize,
    group: u64,
    simd: usize,
    /// It cannot issue before this cycle; `u64::MAX` at a barrier.
    ready: u64,
    barriers: u64,
    /// When each register has its value, and when SCC has.
    registers: Vec<u64>,
    scc: u64,
    /// When the operations of each queue complete.
    queues: [VecDeque<u64>; 4],
}

pub(crate) struct ComputeUnit<'a> {
    target: Target,
    model: Model,
    /// The cycles in which a wave issues one simple instruction.
    slot: u64,
    most_waves: usize,
    /// Oldest first. They leave with their work-group.
    waves: Vec<TimedWave<'a>>,
    pipes: [[u64; 6]; SIMDS],
    groups: u64,
    now: u64,
    last_result: u64,
}

impl<'a> ComputeUnit<'a> {
    pub fn new(dispatch: &Dispatch) -> Self {
        let (target, file) = (*dispatch.target(), dispatch.program.file);
        let per_group = dispatch.waves_per_group as usize;
        let by_registers = target.occupancy(file.rows, file.scalars) as usize * SIMDS / per_group;
        // From gfx10 on, four SIMDs are two compute units, with the LDS of both.
        let is_double = target.has(Feature::Wave32);
        let by_lds = (target.lds_bytes() << u32::from(is_double)) as usize / dispatch.lds_bytes.max(1);
        Self {
            target,
            model: Model::new(&target),
            slot: if is_double { 1 } else { 4 },
            most_waves: by_registers.min(by_lds).max(1) * per_group,
            waves: Vec::new(),
            pipes: Default::default(),
            groups: 0,
            now: 0,
            last_result: 0,
        }
    }

    /// Lets time pass until there is room for another work-group, and starts it.
    pub fn start(&mut self, paths: Paths<'a>) {
        while self.waves.len() + paths.len() > self.most_waves {
            self.step();
        }
        for path in paths {
            let load = |&simd: &usize| self.waves.iter().filter(|wave| wave.simd == simd).count();
            let simd = (0..SIMDS).min_by_key(load).unwrap_or(0);
            let (registers, queues) = (vec![0; SCALARS + 512], Default::default());
            self.waves.push(TimedWave {
                path,
                next: 0,
                group: self.groups,
                simd,
                ready: self.now,
                barriers: 0,
                registers,
                scc: 0,
                queues,
            });
        }
        self.groups += 1;
    }

    /// The cycle in which the last wave has ended and the last store has completed.
    pub fn finish(mut self) -> u64 {
        while !self.waves.is_empty() {
            self.step();
        }
        self.now.max(self.last_result)
    }

    /// Issues one instruction, or finds out how much longer a wave has to wait.
    fn step(&mut self) {
        let Some(index) = (0..self.waves.len()).min_by_key(|&index| self.waves[index].ready) else { return };
        let wave = &self.waves[index];
        self.now = wave.ready;
        let instruction = wave.path[wave.next];
        let pipe = self.pipe(&instruction.inst);
        let earliest = self.earliest(wave, instruction, pipe);
        if earliest > self.now {
            self.waves[index].ready = earliest;
            return;
        }
        self.issue(index, instruction, pipe);
        if matches!(instruction.inst.op, Op::s_endpgm | Op::s_barrier | Op::s_barrier_signal | Op::s_barrier_wait) {
            self.synchronise(index, instruction.inst.op);
        }
    }

    fn pipe(&self, inst: &Inst) -> Option<Pipe> {
        let is_rdna = self.target.has(Feature::Wave32);
        Some(match inst.op.unit() {
            Unit::Scalar | Unit::ScalarMemory => Pipe::Scalar,
            Unit::Transcendental if is_rdna => Pipe::Transcendental,
            Unit::Matrix if !is_rdna => Pipe::Matrix,
            Unit::Vector | Unit::Transcendental | Unit::Matrix => Pipe::Vector,
            Unit::Lds => Pipe::Lds,
            unit if unit.is_vector_memory() => Pipe::Memory,
            _ => return None,
        })
    }

    fn earliest(&self, wave: &TimedWave, instruction: &Instruction, pipe: Option<Pipe>) -> u64 {
        let inst = &instruction.inst;
        let registers = instruction.touched.iter().flat_map(|registers| registers.clone());
        let operands = registers.map(|register| wave.registers[usize::from(register)]).max();
        let scc = inst.op.has(Traits::READS_SCC).then_some(wave.scc);
        let counters = wait_counts(&self.target, inst).into_iter().flat_map(|counts| wave.queues.iter().zip(counts));
        let counters = counters.filter_map(|(queue, count)| queue.iter().rev().nth(count as usize).copied()).max();
        let unit = pipe.map(|pipe| self.pipes[owner(wave.simd, pipe)][pipe as usize]);
        [operands, scc, counters, unit].into_iter().flatten().max().unwrap_or(0)
    }

    fn issue(&mut self, index: usize, instruction: &Instruction, pipe: Option<Pipe>) {
        let (inst, now, slot) = (&instruction.inst, self.now, self.slot);
        let (info, timing) = (inst.op.info(), self.model.timing(inst));
        let lanes = u64::from(self.target.wave_size());
        let bytes = lanes * u64::from(info.data.bytes().max(4)) * if info.has(Traits::PAIRED) { 2 } else { 1 };
        let passes = if self.target.has(Feature::Wave32) && info.unit != Unit::Matrix { lanes / 32 } else { 1 };
        let busy = match pipe {
            Some(Pipe::Lds) => bytes.div_ceil(LDS_BYTES_PER_CYCLE),
            Some(Pipe::Memory) => bytes.div_ceil(MEMORY_BYTES_PER_CYCLE),
            Some(Pipe::Scalar) | None => slot,
            Some(_) => u64::from(timing.issue) * slot * passes,
        };
        let done = now + busy + u64::from(timing.latency.saturating_sub(timing.issue)) * slot;

        let wave = &mut self.waves[index];
        if let Some(pipe) = pipe {
            self.pipes[owner(wave.simd, pipe)][pipe as usize] = now + busy;
        }
        for register in instruction.written.iter().flat_map(|registers| registers.clone()) {
            wave.registers[usize::from(register)] = done;
        }
        if info.has(Traits::WRITES_SCC) {
            wave.scc = done;
        }
        if info.unit.is_memory() {
            let queue = match info.unit {
                Unit::ScalarMemory => Queue::Scalar,
                Unit::Lds => Queue::Lds,
                _ if is_counted_apart(&self.target, inst) => Queue::Store,
                _ => Queue::Vector,
            };
            let queue = &mut wave.queues[queue as usize];
            while queue.pop_front_if(|completion| *completion <= now).is_some() {}
            queue.push_back(done.max(queue.back().copied().unwrap_or(0)));
            self.last_result = self.last_result.max(done);
        }

        wave.next += 1;
        let is_taken = wave.path.get(wave.next).is_some_and(|next| next.pc != instruction.pc + instruction.bytes);
        wave.ready = now
            + match inst.op {
                _ if is_taken => BRANCH_CYCLES,
                Op::s_nop => slot * (inst.imm as u64 % 16 + 1),
                // The hardware takes these together with the instruction before.
                Op::s_delay_alu | Op::s_clause => 0,
                _ => slot,
            };
    }

    /// Follows a wave's end, or its arrival at a barrier.
    fn synchronise(&mut self, index: usize, op: Op) {
        let wave = &mut self.waves[index];
        let group = wave.group;
        match op {
            Op::s_endpgm => (wave.ready, wave.barriers) = (u64::MAX, u64::MAX),
            Op::s_barrier => (wave.ready, wave.barriers) = (u64::MAX, wave.barriers + 1),
            Op::s_barrier_signal => wave.barriers += 1,
            _ => wave.ready = u64::MAX,
        }
        let completed = self.waves.iter().filter(|wave| wave.group == group).map(|wave| wave.barriers).min();
        if completed == Some(u64::MAX) {
            return self.waves.retain(|wave| wave.group != group);
        }
        for wave in self.waves.iter_mut().filter(|wave| wave.group == group && wave.ready == u64::MAX) {
            if Some(wave.barriers) <= completed {
                wave.ready = self.now + self.slot;
            }
        }
    }
}

/// The SIMD under which a pipe's state is kept.
fn owner(simd: usize, pipe: Pipe) -> usize {
    if matches!(pipe, Pipe::Lds | Pipe::Memory) { 0 } else { simd }
}
