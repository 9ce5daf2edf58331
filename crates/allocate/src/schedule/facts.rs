//! What the scheduler asks about opcodes, remembered so that each question is worked out once.

use wavefold_hazard::Model;
use wavefold_isa::{Feature, Inst, Op, Select, Target, Traits, Type, Unit};

use crate::table::refill;

const REMEMBERED_PAIRS: usize = 256;

#[derive(Clone, Copy, Default)]
#[repr(align(8))]
pub struct OpFacts {
    /// 0 until the opcode has been met.
    pub latency: u16,
    /// For how long it keeps the matrix unit busy.
    pub passes: u8,
    pub is_memory: bool,
    /// It touches memory or M0, or has side effects.
    pub is_ordered: bool,
    /// It may share a register between a source and its result.
    pub may_overwrite: bool,
    /// Any reader may need wait states after it.
    pub is_hazardous: bool,
    /// It may need wait states after any writer of its sources.
    pub is_exposed: bool,
}

pub struct Facts {
    model: Model,
    ops: Vec<OpFacts>,
    /// Recent questions about wait states, with their answers.
    pairs: Vec<(u64, u32)>,
}

impl Facts {
    /// The facts in `kept` if they are for `target`, or else new ones in their place.
    pub fn reuse<'a>(kept: &'a mut Option<Self>, target: &Target) -> &'a mut Self {
        kept.take_if(|facts| facts.model.target() != target);
        let facts = kept.get_or_insert_with(|| {
            let mut facts = Self { model: Model::new(target), ops: Vec::new(), pairs: Vec::new() };
            refill(&mut facts.ops, Op::all().len(), OpFacts::default());
            facts
        });
        // A pair's key leaves out details that can change its answer, so no function may see another's answers.
        refill(&mut facts.pairs, REMEMBERED_PAIRS, (u64::MAX, 0));
        facts
    }

    #[inline]
    pub fn of(&mut self, op: Op) -> OpFacts {
        let facts = self.ops[op as usize];
        if facts.latency == 0 { self.learn(op) } else { facts }
    }

    #[cold]
    fn learn(&mut self, op: Op) -> OpFacts {
        let (info, timing) = (op.info(), self.model.timing(&Inst::new(op, &[], &[])));
        let has_wait_states = !self.model.target().has(Feature::Wave32) && info.unit.is_vector_alu();
        let is_matrix = info.unit == Unit::Matrix;
        let crosses_lanes = info.has(Traits::CROSS_LANE);
        // Where instructions issue in pairs, twice as many fit between a result and its use.
        let pairs =
            self.model.target().has(Feature::DualIssue) && matches!(op, Op::v_fma_f32 | Op::v_mul_f32 | Op::v_add_f32);
        self.ops[op as usize] = OpFacts {
            latency: (timing.latency.max(1) << u32::from(pairs)) as u16,
            passes: if is_matrix { timing.issue as u8 } else { 0 },
            is_memory: info.unit.is_memory(),
            is_ordered: info.unit.is_memory() || info.has(Traits::SIDE_EFFECTS | Traits::READS_M0 | Traits::WRITES_M0),
            may_overwrite: is_matrix || info.has(Traits::ACCUMULATES | Traits::PARTIAL),
            is_hazardous: has_wait_states
                && (info.unit != Unit::Vector || crosses_lanes || info.defs.contains(&Type::Mask)),
            is_exposed: has_wait_states && (is_matrix || crosses_lanes),
        };
        self.ops[op as usize]
    }

    /// How many instructions must come between the writer of `consumer.srcs[slot]` and `consumer`.
    pub fn wait_states(&mut self, producer: &Inst, consumer: &Inst, slot: usize) -> u32 {
        let source = consumer.srcs[slot];
        let result = usize::from(producer.defs[1].is_virtual() && producer.defs[1].value == source.value);
        let def = producer.defs[result];
        let (is_partial, is_whole) = (def.view.select != Select::Dword, def.dwords == source.dwords);
        let details = [consumer.encoding as u8, (2 * slot + result) as u8, is_partial.into(), is_whole.into()];
        let key = (producer.op as u64) << 48 | (consumer.op as u64) << 32 | u64::from(u32::from_le_bytes(details));
        let pair = &mut self.pairs[(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize % REMEMBERED_PAIRS];
        if pair.0 != key {
            *pair = (key, self.model.wait_states(producer, result, consumer, slot));
        }
        pair.1
    }
}
