//! The recent instructions that may still be the producer of a hazard, and the test of a consumer against them.

use wavefold_isa::{Feature, Op, Operand, Select, Target, Type};

use crate::flow::Mark;
use crate::model::{Model, Step};
use crate::roles::Roles;
use crate::span::Span;
use crate::table::{Contact, Cure, Rule, RuleSet, Subject, rules_in};
use crate::waits::AluWait;

/// An instruction that comes too soon after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hazard {
    pub rule: &'static str,
    pub cure: Cure,
    /// The producer's number, where the state keeps it.
    pub producer: Option<u32>,
    /// Empty if the hazard is not about a register.
    pub registers: Span,
    /// How much more distance it takes.
    pub missing: u8,
    /// See [`Rule::is_advisory`].
    pub is_advisory: bool,
}

/// One subject of a recent producer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Event {
    rules: RuleSet,
    pub(crate) roles: Roles,
    pub(crate) span: Span,
    producer: u32,
    pub(crate) op: Op,
    /// The producer's `hwreg` field.
    hardware_register: u16,
    pub(crate) passes: u8,
    /// Whether it is packed, and the high half of its first source goes to the high half of its result.
    keeps_high_source: bool,
    /// For a 16-bit result, whether it is the high half.
    half: Option<bool>,
    /// The distance so far.
    age: u8,
    /// The distance at which none of its rules applies any more.
    lifetime: u8,
    /// How many transcendental instructions have followed.
    transcendentals: u8,
    /// Its age when the scalar unit next wrote EXEC.
    age_at_exec_write: Option<u8>,
    /// The latest write over some of its registers. Other events cannot tell this, as they may be from other paths.
    overwritten: Span,
}

impl Event {
    #[inline]
    pub(crate) fn new(step: &Step, span: Span, rules: RuleSet, lifetime: u8, producer: u32) -> Self {
        let is_set = step.roles.contains(Roles::SET_REGISTER);
        Self {
            rules,
            roles: step.roles,
            span,
            producer,
            op: step.inst.op,
            hardware_register: if is_set { hardware_register(step) } else { 0 },
            passes: step.passes,
            keeps_high_source: step.roles.contains(Roles::PACKED) && step.inst.op_sel_hi() & 1 != 0,
            half: half(step.inst.defs[0], step.inst.op.info().defs[0]),
            age: 0,
            lifetime,
            transcendentals: 0,
            age_at_exec_write: None,
            overwritten: Span::EMPTY,
        }
    }

    fn hazard(&self, rule: &Rule, distance: u8) -> Option<Hazard> {
        let missing = distance.checked_sub(self.age).filter(|&missing| missing > 0)?;
        Some(Hazard {
            rule: rule.name,
            cure: rule.cure,
            producer: Some(self.producer),
            registers: self.span,
            missing,
            is_advisory: rule.is_advisory,
        })
    }
}

impl Mark for Event {
    fn absorb(&mut self, other: &Self) -> Option<bool> {
        (Self { producer: other.producer, ..*self } == *other).then_some(false)
    }
}

/// Whether an operand is the high half of its register, if it is a half.
#[inline]
fn half(operand: Operand, ty: Type) -> Option<bool> {
    ty.is_16_bit().then_some(operand.view.select == Select::Word1)
}

const MODE: u16 = 1;
const VECTOR_SKIP_BIT: u16 = 28;

/// A `hwreg` field holds a register in 6 bits, then a first bit and a width less one in 5 bits each.
fn hardware_register(step: &Step) -> u16 {
    if step.inst.op == Op::s_setvskip { MODE | VECTOR_SKIP_BIT << 6 } else { step.inst.imm as u16 }
}

/// A consumer that meets a producer's event.
pub(crate) struct Meeting<'a> {
    pub(crate) target: &'a Target,
    pub(crate) event: &'a Event,
    pub(crate) step: &'a Step<'a>,
    pub(crate) others: &'a [Event],
}

impl Meeting<'_> {
    /// The distance that the rule asks of this pair.
    #[inline]
    fn distance(&self, rule: &Rule) -> u8 {
        let (span, step) = (self.event.span, self.step);
        let touches = match rule.contact {
            Contact::Always => true,
            Contact::Reads => step.reads(span),
            Contact::Writes => step.writes(span),
            Contact::ReadsOrWrites => step.reads(span) | step.writes(span),
            Contact::ReadsIn(slots) => slots.iter().any(|&slot| span.overlaps(step.sources[slot])),
        };
        if touches { rule.exactly.map_or(rule.distance, |exactly| exactly(self)) } else { 0 }
    }

    /// The longest distance that any rule asks of this pair.
    pub(crate) fn longest_distance(&self) -> u8 {
        rules_in(self.event.rules & self.step.consumes).map(|rule| self.distance(rule)).max().unwrap_or(0)
    }

    pub(crate) fn same_hardware_register(&self) -> u8 {
        if (self.event.hardware_register ^ hardware_register(self.step)) & 63 == 0 { 2 } else { 0 }
    }

    pub(crate) fn changes_vector_skip(&self) -> u8 {
        let field = self.event.hardware_register;
        let (first, last) = (field >> 6 & 31, (field >> 6 & 31) + (field >> 11));
        if self.event.op != Op::s_setvskip && field & 63 == MODE && (first..=last).contains(&VECTOR_SKIP_BIT) {
            2
        } else {
            0
        }
    }

    pub(crate) fn reads_zero_flag(&self) -> u8 {
        let flags = [(Span::VCC, Span::VCC_IS_ZERO), (Span::EXEC, Span::EXEC_IS_ZERO)];
        if flags.iter().any(|&(mask, flag)| self.event.span.overlaps(mask) && self.step.reads(flag)) { 5 } else { 0 }
    }

    pub(crate) fn store_data_read(&self) -> u8 {
        1 + u8::from(self.target.has(Feature::ForwardingHazards))
    }

    /// LLVM keeps the first source's `op_sel_hi` in the bit that elsewhere sends a result to the high half.
    pub(crate) fn packed_result(&self) -> u8 {
        self.event.keeps_high_source.into()
    }

    /// A dot product is forwarded only to the accumulator of the same opcode.
    pub(crate) fn dot_result(&self) -> u8 {
        let is_factor = self.event.span.overlaps_any(&self.step.sources[..2]);
        if self.event.op == self.step.inst.op && !is_factor { 0 } else { 3 }
    }

    /// The hardware spaces a result and its use in memory by itself, but miscounts across a double matrix instruction.
    pub(crate) fn across_double_matrix(&self) -> u8 {
        let is_between = |other: &Event| other.roles.contains(Roles::DOUBLE_MATRIX) && other.age < self.event.age;
        if self.others.iter().any(is_between) { 2 } else { 0 }
    }

    pub(crate) fn transcendental_result(&self) -> u8 {
        let Step { inst, sources, .. } = self.step;
        let meets = |slot: usize| {
            let halves = self.event.half.zip(half(inst.srcs[slot], inst.op.info().srcs[slot]));
            sources[slot].overlaps(self.event.span) && halves.is_none_or(|(written, read)| written == read)
        };
        if self.event.transcendentals < 2 && (0..sources.len()).any(meets) { 6 } else { 0 }
    }

    /// One source was written just before a change of EXEC, and another just after it.
    pub(crate) fn across_exec_write(&self) -> u8 {
        let before = self.event;
        let Some(age_at_write) = before.age_at_exec_write else { return 0 };
        let is_just_after =
            |after: &Event| after.age <= 4 && (age_at_write + 1..=3).contains(&before.age.saturating_sub(after.age));
        let is_stale = |source: Span| before.overwritten.contains(source);
        let mut from_before =
            self.step.sources.into_iter().filter(|&source| source.overlaps(before.span) && !is_stale(source));
        let has_partner = |one: Span| {
            let others =
                self.step.sources.map(|other| if other.is_vector() && other != one { other } else { Span::EMPTY });
            self.others.iter().any(|after| is_just_after(after) && after.span.overlaps_any(&others))
        };
        if from_before.any(has_partner) { 8 } else { 0 }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Events {
    pub(crate) list: Vec<Event>,
}

impl Events {
    #[inline]
    pub(crate) fn hazards(&self, model: &Model, step: &Step, found: &mut impl FnMut(Hazard)) {
        for event in self.list.iter().filter(|event| event.rules & step.consumes != 0) {
            let meeting = Meeting { target: model.target(), event, step, others: &self.list };
            for rule in rules_in(event.rules & step.consumes) {
                if let Some(hazard) = event.hazard(rule, meeting.distance(rule)) {
                    found(hazard);
                }
            }
        }
    }

    /// The hazards of any consumer at all that follows the next instruction.
    pub(crate) fn hazards_after_jump(&self, found: &mut impl FnMut(Hazard)) {
        for event in &self.list {
            for rule in rules_in(event.rules) {
                let jump = u8::from(rule.cure == Cure::WaitStates);
                if let Some(hazard) = event.hazard(rule, rule.distance - jump) {
                    found(hazard);
                }
            }
        }
    }

    #[inline]
    pub(crate) fn advance(&mut self, model: &Model, step: &Step, number: u32) {
        if !self.list.is_empty() {
            if model.counts_wait_states {
                self.count_wait_states(step)
            } else {
                self.count_vector_instructions(model, step)
            }
        }
        self.record(model, step, number);
    }

    #[inline]
    fn count_wait_states(&mut self, step: &Step) {
        let distance = if step.inst.op == Op::s_nop { (step.inst.imm & 15) as u8 + 1 } else { 1 };
        self.list.retain_mut(|event| {
            event.age += distance;
            event.age < event.lifetime
        });
    }

    fn count_vector_instructions(&mut self, model: &Model, step: &Step) {
        // A memory instruction waits for all vector results.
        let has_waited = step.roles.intersects(Roles::VECTOR_MEMORY | Roles::LDS)
            || AluWait::of(step.inst).contains(AluWait::VECTOR_RESULTS);
        let ended = if has_waited { model.cured_by_results } else { 0 };
        let is_vector = step.roles.contains(Roles::VECTOR_ALU);
        let writes_exec = step.roles.contains(Roles::SCALAR_ALU) && step.writes_exec();
        self.list.retain_mut(|event| {
            let is_dropped =
                step.inst.op == Op::v_nop && rules_in(event.rules).any(|rule| rule.cure == Cure::VectorMove);
            event.rules &= !ended;
            event.age += u8::from(is_vector && !is_dropped);
            event.transcendentals += u8::from(step.roles.contains(Roles::TRANSCENDENTAL));
            if writes_exec {
                event.age_at_exec_write.get_or_insert(event.age);
            }
            event.age < event.lifetime && event.rules != 0
        });
    }

    #[inline]
    pub(crate) fn record(&mut self, model: &Model, step: &Step, number: u32) {
        let rules_on = |subject| step.produces & model.rules_on(subject);
        for span in step.results {
            if span.is_vector() {
                self.add(model, step, span, rules_on(Subject::VectorResult), number);
            } else if !span.is_empty() {
                let special = |register, subject| if span.overlaps(register) { rules_on(subject) } else { 0 };
                let rules = rules_on(Subject::ScalarResult)
                    | special(Span::EXEC, Subject::Exec)
                    | special(Span::M0, Subject::M0);
                self.add(model, step, span, rules, number);
            }
        }
        if step.roles.intersects(Roles::WRITES_EXEC | Roles::STORE | Roles::MATRIX | Roles::SET_REGISTER) {
            if step.roles.contains(Roles::WRITES_EXEC) {
                self.add(model, step, Span::EXEC, rules_on(Subject::Exec) | rules_on(Subject::ScalarResult), number);
            }
            self.add(model, step, step.sources[1], rules_on(Subject::StoreData), number);
            self.add(model, step, Span::EMPTY, rules_on(Subject::Itself), number);
            // Where the accumulator is also the result, the result's rules ask for more.
            if step.sources[2] != step.results[0] {
                self.add(model, step, step.sources[2], rules_on(Subject::Accumulator), number);
            }
        }
    }

    #[inline(always)]
    fn add(&mut self, model: &Model, step: &Step, span: Span, rules: RuleSet, number: u32) {
        if rules != 0 {
            self.push(model, step, span, rules, number);
        }
    }

    fn push(&mut self, model: &Model, step: &Step, span: Span, rules: RuleSet, number: u32) {
        let event = Event::new(step, span, rules, model.lifetime(rules), number);
        for older in self.list.iter_mut().filter(|older| older.span.overlaps(span)) {
            if (older.span, older.half) == (span, event.half) {
                older.rules &= !rules;
            } else if older.roles.contains(Roles::TWO_HALVES) {
                older.overwritten = span;
            }
        }
        self.list.push(event);
    }
}
