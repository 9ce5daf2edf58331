//! Calibration: takes one wait or no-op at a time out of correct code, or weakens it, and sees whether that is noticed.
//!
//! A mutant that survives shows either a hole in the rules or caution in the compiler that made the code.

use wavefold_hazard::{Counter, Counts, Model, Roles};
use wavefold_isa::{Feature, Inst, Op};
use wavefold_object::CodeObject;

use crate::paths::Checker;
use crate::program::{self, Program};
use crate::{Place, Rules, UnknownTarget, order};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A wait for a memory counter.
    Wait,
    /// `s_nop`, `v_nop`, or a wait for the ALUs.
    NoOp,
}

#[derive(Clone, Debug)]
pub struct Mutant {
    pub kind: Kind,
    pub original: Place,
    /// What took its place, if anything did.
    pub replacement: Option<String>,
    pub is_reported: bool,
    /// How many of its kernel's mutants it stands for.
    pub weight: f64,
    /// Where it stands, which mostly tells why a compiler put it there.
    pub setting: &'static str,
}

/// Tries the mutants of a code object. Where a kernel has more than `most` of a kind, it tries one from each of that
/// many equal stretches.
pub fn mutants(object: &CodeObject, rules: Rules, most: usize) -> Result<Vec<Mutant>, UnknownTarget> {
    let (mut mutants, mut random) = (Vec::new(), fastrand::Rng::with_seed(0));
    program::for_each(object, |program| {
        rules.apply(program);
        let (mut model, mut checker) = (Model::new(&program.target), Checker::new(program));
        let mut count_faults = |program: &Program| {
            let mut faults = 0;
            checker.run(program, &mut |_, _, _| faults += 1);
            faults
        };
        let known_faults = count_faults(program);
        for kind in [Kind::Wait, Kind::NoOp] {
            let sites =
                program.nodes.iter().enumerate().filter(|&(node, _)| kind_at(program, node, &model) == Some(kind));
            let all: Vec<_> = sites
                .flat_map(|(number, node)| changes(&node.inst, &model).into_iter().map(move |change| (number, change)))
                .collect();
            // A fixed step would always meet the same change where each site has two.
            let tried = all.len().min(most);
            let weight = all.len() as f64 / tried as f64;
            for index in 0..tried {
                let (node, change) = all[random.usize(index * all.len() / tried..(index + 1) * all.len() / tried)];
                let removed = Inst::new(Op::p_sched_barrier, &[], &[]);
                let original = std::mem::replace(&mut program.nodes[node].inst, change.unwrap_or(removed));
                let is_reported = count_faults(program) > known_faults;
                program.nodes[node].inst = original;
                let replacement = change.map(|inst| inst.display(&program.target).to_string());
                let setting = setting(program, node, kind, &mut model);
                mutants.push(Mutant {
                    kind,
                    original: program.place(object, node),
                    replacement,
                    is_reported,
                    weight,
                    setting,
                });
            }
        }
    })?;
    Ok(mutants)
}

fn kind_of(inst: &Inst, model: &Model) -> Option<Kind> {
    match inst.op {
        Op::s_nop | Op::v_nop | Op::s_wait_alu => Some(Kind::NoOp),
        _ => (model.counts_of(inst) != Counts::ANY).then_some(Kind::Wait),
    }
}

fn kind_at(program: &Program, node: usize, model: &Model) -> Option<Kind> {
    // Where there are no wait states, `s_nop` only aligns loops, unless a message follows.
    let is_padding = program.nodes[node].inst.op == Op::s_nop
        && !program.target.has(Feature::WaitStates)
        && program.nodes.get(node + 1).is_none_or(|next| next.inst.op != Op::s_sendmsg);
    kind_of(&program.nodes[node].inst, model).filter(|_| !is_padding)
}

/// Its removal, and each way to make it weaker by one.
fn changes(inst: &Inst, model: &Model) -> Vec<Option<Inst>> {
    let counts = model.counts_of(inst);
    let weakened = |weaker: Counter| {
        counts.get(weaker)?;
        let mut changed = Counts::ANY;
        for counter in Counter::ALL {
            counts.get(counter).inspect(|count| changed.require(counter, count + u8::from(counter == weaker)));
        }
        model.wait_instructions(changed).next()
    };
    let shorter = (inst.op == Op::s_nop && inst.imm > 0).then(|| inst.with_imm(inst.imm - 1));
    std::iter::once(None).chain(Counter::ALL.into_iter().filter_map(weakened).chain(shorter).map(Some)).collect()
}

fn setting(program: &Program, node: usize, kind: Kind, model: &mut Model) -> &'static str {
    let is_work = |inst: &&Inst| {
        kind_of(inst, model).is_none()
            && !inst.op.name().starts_with("s_wait")
            && !matches!(inst.op, Op::s_delay_alu | Op::s_clause)
    };
    let (before, after) = program.nodes.split_at(node);
    let (before, after) =
        (before.iter().map(|node| &node.inst).rfind(is_work), after.iter().map(|node| &node.inst).find(is_work));
    let (Some(before), Some(after)) = (before, after) else { return "at a call, an entry or a return" };
    let (before, after) = (model.step(before), model.step(after));
    let is_boundary =
        before.roles.contains(Roles::JUMP) || before.inst.op == Op::s_endpgm || after.roles.contains(Roles::JUMP);
    let counts = model.counts_of(&program.nodes[node].inst);
    let drains_before = before.roles.intersects(Roles::VECTOR_MEMORY | Roles::LDS)
        && before.traffic().iter().any(|kind| counts.get(model.counter(kind)) == Some(0));
    let is_fence =
        after.roles.intersects(Roles::BARRIER | Roles::CACHE_CONTROL) || before.roles.contains(Roles::CACHE_CONTROL);
    let is_load = after.roles.intersects(Roles::MEMORY) && !after.results[0].is_empty();
    let is_packed = before.roles.contains(Roles::PACKED);
    match kind {
        Kind::Wait if is_boundary => "at a call, an entry or a return",
        Kind::Wait if is_fence => "at a fence or a barrier",
        Kind::Wait if drains_before && before.roles.contains(Roles::LDS) => "straight after an LDS access",
        Kind::Wait if drains_before && !order::must_lead(&program.target, &before) => "straight after a plain access",
        Kind::Wait if drains_before => "after the last of some volatile accesses",
        Kind::Wait if is_load => "before a load",
        Kind::NoOp if after.roles.contains(Roles::CARRY_IN) => "before a carry-in",
        Kind::NoOp if after.roles.contains(Roles::DPP) => "before DPP",
        Kind::NoOp if is_packed => "after packed arithmetic",
        Kind::NoOp if before.roles.intersects(Roles::MEMORY) && after.roles.intersects(Roles::MEMORY) => {
            "within a clause"
        }
        _ => "elsewhere",
    }
}
