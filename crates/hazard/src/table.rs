//! The hazards that pass with distance: one row for each, with its producer, its consumer and its cure.
//!
//! Before gfx10, distance is in wait states: one for each instruction in between, and `n + 1` for `s_nop n`. From
//! gfx10 on it is the number of vector ALU instructions in between.

use wavefold_isa::Feature;

use crate::events::Meeting;
use crate::roles::Roles;
use crate::waits::AluWait;

/// What to put before an instruction that comes too early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cure {
    /// As many wait states as are missing.
    WaitStates,
    /// Any vector ALU instruction.
    VectorNoOp,
    /// Any vector ALU instruction but `v_nop`, which is dropped before it gets far enough.
    VectorMove,
    AluWait(AluWait),
}

/// The instructions that have one of the roles `any` and none of `except`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Class {
    any: Roles,
    except: Roles,
}

impl Class {
    pub(crate) fn has(self, roles: Roles) -> bool {
        roles.intersects(self.any) && !roles.intersects(self.except)
    }

    const fn except(self, except: &[Roles]) -> Self {
        Self { except: any(except).any, ..self }
    }
}

const fn any(roles: &[Roles]) -> Class {
    match roles {
        [] => Class { any: Roles::empty(), except: Roles::empty() },
        [first, rest @ ..] => Class { any: first.union(any(rest).any), except: Roles::empty() },
    }
}

/// The registers of the producer that are at risk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    VectorResult,
    ScalarResult,
    /// EXEC, if the producer writes it.
    Exec,
    /// M0, if the producer writes it.
    M0,
    StoreData,
    Accumulator,
    /// The producer itself, whatever its registers.
    Itself,
}

impl Subject {
    pub(crate) const COUNT: usize = Self::Itself as usize + 1;
}

/// What the consumer must do with the subject to be at risk.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Contact {
    Always,
    Reads,
    Writes,
    ReadsOrWrites,
    /// Reads it through one of these source slots.
    ReadsIn(&'static [usize]),
}

/// One hazard.
#[derive(Debug)]
pub struct Rule {
    pub name: &'static str,
    /// The targets that have it.
    pub feature: Feature,
    pub(crate) producer: Class,
    pub(crate) subject: Subject,
    pub(crate) consumer: Class,
    pub(crate) contact: Contact,
    /// The distance that is always enough.
    pub distance: u8,
    /// The distance that a certain pair needs, where that can be less.
    pub(crate) exactly: Option<fn(&Meeting) -> u8>,
    pub cure: Cure,
    /// The compiler avoids it, and the checker only warns: the manuals lack it, and LLVM 22 does not always avoid it.
    pub is_advisory: bool,
    /// LLVM avoids it although the manuals do not list it. It counts only without `Feature::ManualsSuffice`.
    pub is_cautious: bool,
}

const fn rule(
    name: &'static str,
    feature: Feature,
    (producer, subject): (Class, Subject),
    (consumer, contact): (Class, Contact),
    distance: u8,
) -> Rule {
    Rule {
        name,
        feature,
        producer,
        subject,
        consumer,
        contact,
        distance,
        exactly: None,
        cure: Cure::WaitStates,
        is_advisory: false,
        is_cautious: false,
    }
}

impl Rule {
    const fn exactly(self, distance: fn(&Meeting) -> u8) -> Self {
        Self { exactly: Some(distance), ..self }
    }

    const fn advisory(self) -> Self {
        Self { is_advisory: true, ..self }
    }

    const fn cautious(self) -> Self {
        Self { is_cautious: true, ..self }
    }

    const fn cured_by(self, cure: Cure) -> Self {
        Self { cure, ..self }
    }
}

/// A set of rules, by their index in [`RULES`].
pub(crate) type RuleSet = u64;

pub(crate) fn rules_in(mut set: RuleSet) -> impl Iterator<Item = &'static Rule> {
    std::iter::from_fn(move || {
        let rule = RULES.get(set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(rule)
    })
}

/// Every hazard of every target.
#[rustfmt::skip]
pub static RULES: &[Rule] = {
    use Contact::{Always, Reads, ReadsIn, ReadsOrWrites, Writes};
    use Feature as F;
    use Subject::{Accumulator, Exec, Itself, M0, ScalarResult, StoreData, VectorResult};
    use Roles as R;

    const SCALAR: Class = any(&[R::SCALAR_ALU]);
    const VECTOR: Class = any(&[R::VECTOR_ALU]);
    const PLAIN_VECTOR: Class = VECTOR.except(&[R::MATRIX]);
    const MATRIX: Class = any(&[R::MATRIX]);
    const MEMORY: Class = any(&[R::VECTOR_MEMORY, R::LDS]);
    const VECTOR_OR_MEMORY: Class = any(&[R::VECTOR_ALU, R::VECTOR_MEMORY, R::LDS]).except(&[R::MATRIX]);
    const SET_REGISTER: Class = any(&[R::SET_REGISTER]);
    const RESULTS_WRITTEN: Cure = Cure::AluWait(AluWait::VECTOR_RESULTS);
    &[
        rule("hardware register after s_setreg", F::WaitStates,
            (SET_REGISTER, Itself), (any(&[R::SET_REGISTER, R::GET_REGISTER]), Always), 2)
            .exactly(|meeting| meeting.same_hardware_register()),
        rule("vector instruction after a change of vskip", F::WaitStates,
            (SET_REGISTER, Itself), (any(&[R::VECTOR_ALU, R::VECTOR_MEMORY, R::LDS]), Always), 2)
            .exactly(|meeting| meeting.changes_vector_skip()),
        rule("trap return after s_setreg", F::WaitStates,
            (SET_REGISTER, Itself), (any(&[R::TRAP_RETURN]), Always), 1),
        rule("message or GDS after a write of M0", F::WaitStates,
            (SCALAR, M0), (any(&[R::SENDS_M0]), Always), 1),
        rule("indexing after a write of M0", F::M0IndexHazard,
            (SCALAR, M0), (any(&[R::INDEXED_BY_M0]), Always), 1),
        rule("vccz or execz after a vector write", F::WaitStates,
            (VECTOR, ScalarResult), (any(&[R::READS_ZERO_FLAG]), Always), 5)
            .exactly(|meeting| meeting.reads_zero_flag()),
        rule("lane select after a vector write", F::WaitStates,
            (VECTOR, ScalarResult), (any(&[R::LANE_ACCESS]), ReadsIn(&[1])), 4),
        rule("v_div_fmas after a vector write of VCC", F::WaitStates,
            (VECTOR, ScalarResult), (any(&[R::DIVIDE_FMAS]), ReadsIn(&[3])), 4),
        rule("memory operand after a vector write", F::WaitStates,
            (VECTOR, ScalarResult), (any(&[R::VECTOR_MEMORY]), Reads), 5),
        rule("memory access after a vector write of EXEC", F::WaitStates,
            (VECTOR, Exec), (any(&[R::VECTOR_MEMORY]), Always), 5),
        rule("data of a wide store overwritten", F::WaitStates,
            (any(&[R::WIDE_STORE]), StoreData), (VECTOR, Writes), 2)
            .exactly(|meeting| meeting.store_data_read()),
        rule("DPP source after a vector write", F::WaitStates,
            (VECTOR, VectorResult), (any(&[R::DPP]), Reads), 2),
        rule("DPP after a vector write of EXEC", F::WaitStates,
            (VECTOR, Exec), (any(&[R::DPP]), Always), 5),

        // A carry-in is forwarded, and leaves no room for another scalar source.
        rule("scalar source after a vector write", F::ForwardingHazards,
            (VECTOR, ScalarResult), (VECTOR.except(&[R::CARRY_IN]), Reads), 2),
        rule("lane access after a vector write of EXEC", F::ForwardingHazards,
            (VECTOR, Exec), (any(&[R::LANE_ACCESS]), Always), 4),
        rule("lane read after a vector write", F::ForwardingHazards,
            (VECTOR, VectorResult), (any(&[R::LANE_ACCESS]), ReadsIn(&[0])), 1),
        rule("use of a partly written register", F::ForwardingHazards,
            (any(&[R::PARTIAL_WRITE]), VectorResult), (VECTOR, ReadsOrWrites), 1),
        rule("use of a packed 8-bit float result", F::ForwardingHazards,
            (any(&[R::PACKS_BYTE_FLOATS]), VectorResult), (VECTOR, ReadsOrWrites), 1)
            .advisory(),
        rule("data of a wide store with a register offset overwritten", F::ForwardingHazards,
            (any(&[R::WIDE_OFFSET_STORE]), StoreData), (VECTOR, Writes), 1)
            .advisory(),
        rule("use of a transcendental result", F::ForwardingHazards,
            (any(&[R::TRANSCENDENTAL]), VectorResult), (VECTOR.except(&[R::TRANSCENDENTAL]), Reads), 1),
        rule("lane swap after a vector write", F::ForwardingHazards,
            (VECTOR, VectorResult), (any(&[R::PERMUTES_LANES]), ReadsOrWrites), 2),
        rule("lane swap after a vector write of EXEC", F::ForwardingHazards,
            (VECTOR, Exec), (any(&[R::PERMUTES_LANES]), Always), 4),

        rule("carry-in after a vector write", F::ForwardingHazards,
            (VECTOR, ScalarResult), (any(&[R::CARRY_IN]), Reads), 2)
            .cautious(),
        rule("use of a packed result", F::ForwardingHazards,
            (any(&[R::PACKED]), VectorResult), (VECTOR, ReadsOrWrites), 1)
            .exactly(|meeting| meeting.packed_result())
            .cautious(),
        rule("DPP on a register that was just written or loaded", F::WaitStates,
            (any(&[R::VECTOR_ALU, R::VECTOR_MEMORY, R::LDS]), VectorResult), (any(&[R::DPP]), ReadsOrWrites), 2)
            .cautious(),

        rule("use of a dot product", F::MatrixHazards,
            (any(&[R::DOT]), VectorResult), (any(&[R::VECTOR_ALU, R::VECTOR_MEMORY, R::LDS]), ReadsOrWrites), 3)
            .exactly(|meeting| meeting.dot_result()),
        rule("matrix source after a vector write", F::MatrixHazards,
            (PLAIN_VECTOR, VectorResult), (MATRIX, Reads), 2),
        rule("matrix instruction after a vector write of EXEC", F::MatrixHazards,
            (VECTOR, Exec), (MATRIX, Always), 4),
        rule("matrix result as an accumulator", F::MatrixHazards,
            (MATRIX, VectorResult), (MATRIX, ReadsIn(&[2])), 18)
            .exactly(|meeting| meeting.matrix_result_accumulated()),
        rule("matrix result as the accumulator of another opcode", F::MatrixHazards,
            (MATRIX, VectorResult), (MATRIX, ReadsIn(&[2])), 18)
            .exactly(|meeting| meeting.matrix_result_handed_over())
            .advisory(),
        rule("matrix result as a factor", F::MatrixHazards,
            (MATRIX, VectorResult), (MATRIX, ReadsIn(&[0, 1, 3])), 20)
            .exactly(|meeting| meeting.matrix_result()),
        rule("matrix result read", F::MatrixHazards,
            (MATRIX, VectorResult), (PLAIN_VECTOR, Reads), 20)
            .exactly(|meeting| meeting.matrix_result()),
        rule("matrix result stored", F::MatrixHazards,
            (MATRIX, VectorResult), (MEMORY, Reads), 20)
            .exactly(|meeting| meeting.matrix_result_stored()),
        rule("matrix result overwritten", F::MatrixHazards,
            (MATRIX, VectorResult), (VECTOR_OR_MEMORY, Writes), 20)
            .exactly(|meeting| meeting.matrix_result_overwritten()),
        rule("matrix accumulator overwritten", F::MatrixHazards,
            (any(&[R::DENSE_MATRIX]), Accumulator), (VECTOR_OR_MEMORY, Writes), 15)
            .exactly(|meeting| meeting.matrix_accumulator_read()),
        rule("double fma after a double matrix instruction", F::MatrixHazards,
            (any(&[R::DOUBLE_MATRIX]), Itself), (any(&[R::DOUBLE_FMA]), Always), 2),
        rule("memory operand written before a double matrix instruction", F::DoubleMatrixHazard,
            (PLAIN_VECTOR, VectorResult), (MEMORY, Reads), 2)
            .exactly(|meeting| meeting.across_double_matrix()),

        rule("lane permute after a vector write of EXEC", F::VectorDistanceHazards,
            (VECTOR, Exec), (any(&[R::PERMUTES_LANES]), Always), 1)
            .cured_by(Cure::VectorMove),
        rule("WMMA result as a factor", F::VectorDistanceHazards,
            (any(&[R::WAVE_MATRIX]), VectorResult), (any(&[R::WAVE_MATRIX]), ReadsIn(&[0, 1, 3])), 1)
            .cured_by(Cure::VectorNoOp),
        rule("early use of a transcendental result", F::TranscendentalUseHazard,
            (any(&[R::TRANSCENDENTAL]), VectorResult), (VECTOR, Reads), 6)
            .exactly(|meeting| meeting.transcendental_result())
            .cured_by(RESULTS_WRITTEN),
        rule("sources from both sides of a write of EXEC", F::HalfWaveHazards,
            (any(&[R::TWO_HALVES]), VectorResult), (VECTOR, Reads), 8)
            .exactly(|meeting| meeting.across_exec_write())
            .advisory()
            .cured_by(RESULTS_WRITTEN),
    ]
};

const _: () = assert!(RULES.len() < RuleSet::BITS as usize);
