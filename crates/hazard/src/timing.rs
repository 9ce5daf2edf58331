//! How long instructions take, for scheduling. These are typical figures, with data in the nearest caches.

use wavefold_isa::{Feature, Inst, Op, Type, Unit};

use crate::model::Model;

/// In issue slots: the time in which a wave issues one simple vector instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    /// Until its unit takes the next instruction.
    pub issue: u32,
    /// Until a dependent instruction can issue.
    pub latency: u32,
}

impl Model {
    /// Its registers may be virtual.
    pub fn timing(&mut self, inst: &Inst) -> Timing {
        // A slot is four cycles before gfx10 and one from then on, where the pipeline's depth shows.
        let is_pipelined = self.target().has(Feature::Wave32);
        let by_generation = |before, after| Timing { issue: 1, latency: if is_pipelined { after } else { before } };
        let issue = match inst.op.unit() {
            Unit::Scalar => return by_generation(1, 2),
            Unit::Export | Unit::Branch | Unit::Control | Unit::Pseudo => return by_generation(1, 1),
            Unit::Matrix if is_pipelined => 16 << u32::from(!self.target().has(Feature::SplitCounters)),
            Unit::Matrix => u32::from(self.step(inst).passes).max(1),
            Unit::Transcendental => 4 * self.vector_slots(inst.op).min(4),
            Unit::Vector => self.vector_slots(inst.op),
            memory => return Timing { issue: 1, latency: self.memory_latency(memory) },
        };
        Timing { issue, latency: issue + if is_pipelined { 4 } else { 0 } }
    }

    pub fn memory_latency(&self, unit: Unit) -> u32 {
        let (before, after) = match unit {
            Unit::ScalarMemory => (10, 30),
            Unit::Lds => (16, 40),
            _ => (80, 320),
        };
        if self.target().has(Feature::Wave32) { after } else { before }
    }

    fn vector_slots(&self, op: Op) -> u32 {
        let (info, has_fast_doubles) = (op.info(), self.target().has(Feature::Accumulators));
        match op {
            Op::v_mul_lo_u32 | Op::v_mul_hi_u32 | Op::v_mul_hi_i32 | Op::v_mad_u64_u32 | Op::v_mad_i64_i32 => 4,
            Op::v_fma_f32 if !self.target().has(Feature::FastFma) => 4,
            _ if has_fast_doubles => 1,
            _ if info.defs[0] == Type::F64 || info.srcs[0] == Type::F64 => 16,
            _ if matches!(info.srcs[1], Type::B64 | Type::I64) => 2,
            _ => 1,
        }
    }
}
