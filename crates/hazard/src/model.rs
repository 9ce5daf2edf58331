//! The rules of one target, and instructions as those rules see them.

use wavefold_isa::{Feature, Inst, Op, Operand, Target};

use crate::counters::{Counter, Traffic};
use crate::events::{Event, Meeting};
use crate::matrix;
use crate::roles::{Roles, is_dpp};
use crate::span::Span;
use crate::table::{Cure, RULES, Rule, RuleSet, Subject, rules_in};

/// What the rules make of a set of roles.
#[derive(Clone, Copy, Debug, Default)]
struct Profile {
    roles: Roles,
    produces: RuleSet,
    consumes: RuleSet,
    passes: u8,
}

/// An instruction with physical registers, ready to be tested against a state.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    pub inst: &'a Inst,
    pub roles: Roles,
    pub results: [Span; 2],
    pub sources: [Span; 4],
    pub(crate) produces: RuleSet,
    pub(crate) consumes: RuleSet,
    pub(crate) passes: u8,
}

impl Step<'_> {
    #[inline]
    pub fn reads(&self, span: Span) -> bool {
        span.overlaps_any(&self.sources)
    }

    #[inline]
    pub fn writes(&self, span: Span) -> bool {
        span.overlaps_any(&self.results)
    }

    pub(crate) fn writes_exec(&self) -> bool {
        self.roles.contains(Roles::WRITES_EXEC) || self.writes(Span::EXEC)
    }

    /// The kinds of memory operation that it starts.
    pub fn traffic(&self) -> Traffic {
        if self.roles.contains(Roles::SCALAR_MEMORY) {
            return Traffic::SCALAR_LOADS;
        }
        let mut traffic = Traffic::empty();
        traffic.set(Traffic::LDS, self.roles.intersects(Roles::LDS | Roles::FLAT));
        traffic.set(Traffic::LDS_STORES, self.roles.contains(Roles::LDS | Roles::STORE) && self.results[0].is_empty());
        traffic.set(Traffic::TRANSFERS, self.roles.contains(Roles::TRANSFER));
        let writes_back = matches!(self.inst.op, Op::buffer_wbl2 | Op::global_wb | Op::global_wbinv);
        // Before gfx12, later accesses keep their place behind an invalidation, so nothing waits for one.
        let is_uncounted = self.roles.contains(Roles::CACHE_CONTROL | Roles::BUFFER) && !writes_back;
        if self.roles.contains(Roles::VECTOR_MEMORY) && !is_uncounted {
            let is_store = self.roles.contains(Roles::STORE) && self.results[0].is_empty() || writes_back;
            traffic |= if is_store { Traffic::VECTOR_STORES } else { Traffic::VECTOR_LOADS };
        }
        traffic
    }
}

/// The rules of one target. Keep one for many functions: it learns each opcode when it first meets it.
#[derive(Clone, Debug)]
pub struct Model {
    target: Target,
    rules: RuleSet,
    rules_by_subject: [RuleSet; Subject::COUNT],
    /// For each distance that a rule has, longest first, the rules with it.
    rules_by_distance: Vec<(u8, RuleSet)>,
    /// The rules for which producers are recorded.
    watched: RuleSet,
    /// The rules that a wait for all vector results ends.
    pub(crate) cured_by_results: RuleSet,
    pub(crate) counts_wait_states: bool,
    pub(crate) tracks_scalar_writes: bool,
    /// For each opcode, its place in `profiles`, or 0 if it is not known yet.
    places: Vec<u16>,
    profiles: Vec<Profile>,
    last_refined: Profile,
}

fn rules_where(among: RuleSet, test: impl Fn(&Rule) -> bool) -> RuleSet {
    RULES.iter().enumerate().fold(0, |set, (index, rule)| set | RuleSet::from(test(rule)) << index) & among
}

impl Model {
    pub fn new(target: &Target) -> Self {
        let applies =
            |rule: &Rule| target.has(rule.feature) && !(rule.is_cautious && target.has(Feature::ManualsSuffice));
        let rules = rules_where(RuleSet::MAX, applies);
        let mut distances: Vec<u8> = rules_in(rules).map(|rule| rule.distance).collect();
        distances.sort_unstable_by(|left, right| right.cmp(left));
        distances.dedup();
        let with_distance = |distance| (distance, rules_where(rules, |rule| rule.distance == distance));
        Self {
            target: *target,
            rules,
            watched: rules,
            rules_by_subject: std::array::from_fn(|subject| {
                rules_where(rules, |rule| rule.subject as usize == subject)
            }),
            rules_by_distance: distances.into_iter().map(with_distance).collect(),
            cured_by_results: rules_where(rules, |rule| matches!(rule.cure, Cure::AluWait(_))),
            counts_wait_states: target.has(Feature::WaitStates),
            tracks_scalar_writes: target.has(Feature::ScalarReadHazard)
                || target.has(Feature::HalfWaveHazards) && target.wave_size() == 64,
            places: vec![0; Op::all().len()],
            profiles: vec![Profile::default()],
            last_refined: Profile::default(),
        }
    }

    /// The model in `kept` if it is for `target`, or else a new one in its place.
    pub fn reuse<'a>(kept: &'a mut Option<Self>, target: &Target) -> &'a mut Self {
        kept.take_if(|model| model.target != *target);
        kept.get_or_insert_with(|| Self::new(target))
    }

    #[inline]
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Saves time on code that will only meet itself: until the next call, states keep only the producers that one of
    /// `insts` could consume.
    pub fn watch_only(&mut self, insts: &[Inst]) {
        let (mut roles, mut consumed) = (Roles::empty(), 0);
        for inst in insts {
            let profile = self.opcode_profile(inst.op);
            consumed |= profile.consumes;
            roles |= profile.roles | if is_dpp(inst) { Roles::DPP } else { Roles::empty() };
        }
        // The roles that other operands can give are taken for granted, since their producers are few.
        let by_operands = roles & Roles::DPP | Roles::READS_ZERO_FLAG | Roles::INDEXED_BY_M0 | Roles::SENDS_M0;
        self.watched =
            if roles.contains(Roles::JUMP) { self.rules } else { consumed | self.profile(by_operands, 0).consumes };
    }

    #[inline]
    fn opcode_profile(&mut self, op: Op) -> Profile {
        match self.places[op as usize] {
            0 => self.learn(op),
            place => self.profiles[usize::from(place)],
        }
    }

    #[inline(always)]
    pub fn step<'a>(&mut self, inst: &'a Inst) -> Step<'a> {
        let mut profile = self.opcode_profile(inst.op);
        let more = profile.roles.of_operands(inst);
        if !more.is_empty() || profile.roles.contains(Roles::VARIABLE_MATRIX) {
            profile = self.refine(profile, more, inst);
        }
        let Profile { roles, produces, consumes, passes } = profile;
        Step {
            inst,
            roles,
            results: inst.defs.map(Span::of),
            sources: inst.srcs.map(Span::of),
            produces,
            consumes,
            passes,
        }
    }

    #[cold]
    fn learn(&mut self, op: Op) -> Profile {
        let roles = Roles::of_opcode(op, &self.target);
        let passes = if roles.contains(Roles::MATRIX) { matrix::passes(op.name(), roles, &self.target) } else { 0 };
        let profile = self.profile(roles, passes);
        self.places[op as usize] = self.profiles.len() as u16;
        self.profiles.push(profile);
        profile
    }

    fn refine(&mut self, profile: Profile, more: Roles, inst: &Inst) -> Profile {
        let is_slow = profile.roles.contains(Roles::VARIABLE_MATRIX) && matrix::has_byte_input(inst.control);
        if self.last_refined.roles != profile.roles | more {
            self.last_refined = self.profile(profile.roles | more, 0);
        }
        Profile { passes: profile.passes << u8::from(is_slow), ..self.last_refined }
    }

    fn profile(&self, roles: Roles, passes: u8) -> Profile {
        let produces = rules_where(self.rules, |rule| rule.producer.has(roles));
        Profile { roles, produces, consumes: rules_where(self.rules, |rule| rule.consumer.has(roles)), passes }
    }

    #[inline]
    pub(crate) fn rules_on(&self, subject: Subject) -> RuleSet {
        self.rules_by_subject[subject as usize] & self.watched
    }

    /// The distance at which none of `rules` applies any more.
    #[inline]
    pub(crate) fn lifetime(&self, rules: RuleSet) -> u8 {
        self.rules_by_distance.iter().find(|(_, set)| set & rules != 0).map_or(0, |row| row.0)
    }

    /// The counter of one kind of operation.
    #[inline]
    pub fn counter(&self, kind: Traffic) -> Counter {
        match kind {
            Traffic::VECTOR_STORES | Traffic::WATCHED_STORES if self.target.has(Feature::StoreCounter) => {
                Counter::VectorStores
            }
            Traffic::SCALAR_LOADS if self.target.has(Feature::SplitCounters) => Counter::ScalarLoads,
            Traffic::SCALAR_LOADS | Traffic::LDS | Traffic::LDS_STORES => Counter::Lds,
            _ => Counter::VectorLoads,
        }
    }

    /// How many instructions must come between two, if source `source` of `consumer` reads result `result` of
    /// `producer`. Their registers may be virtual.
    pub fn wait_states(&mut self, producer: &Inst, result: usize, consumer: &Inst, source: usize) -> u32 {
        let (before, mut after) = (self.step(producer), self.step(consumer));
        let (written, read) = (producer.defs[result], consumer.srcs[source]);
        let subject = if written.is_vector() { Subject::VectorResult } else { Subject::ScalarResult };
        let rules = before.produces & after.consumes & self.rules_by_subject[subject as usize];
        if rules == 0 {
            return 0;
        }
        // Any registers will do, as long as the two meet in the same way.
        let stand_in = |operand: Operand| Span::of(Operand::vgpr(0, operand.dwords));
        (after.results, after.sources) = Default::default();
        after.sources[source] = stand_in(read);
        let event = Event::new(&before, stand_in(written), rules, 0, 0);
        Meeting { target: &self.target, event: &event, step: &after, others: &[] }.longest_distance().into()
    }
}
