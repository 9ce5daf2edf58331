//! Calibration: takes one wait or no-op at a time out of correct code, or weakens it, and sees whether that is noticed.
//!
//! A mutant that survives shows either a hole in the rules or caution in the compiler that made the code.

use wavefold_hazard::{Counter, Counts, Model};
use wavefold_isa::{Inst, Op};
use wavefold_object::CodeObject;

use crate::paths::Checker;
use crate::program::{self, Program};
use crate::{Place, UnknownTarget};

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
    /// The opcodes before and after it, other than waits and no-ops.
    pub neighbours: [Option<Op>; 2],
}

/// Tries the mutants of a code object. Where a kernel has more than `most` of a kind, it tries that many, evenly spread.
pub fn mutants(object: &CodeObject, most: usize) -> Result<Vec<Mutant>, UnknownTarget> {
    let mut mutants = Vec::new();
    program::for_each(object, |program| {
        let (model, mut checker) = (Model::new(&program.target), Checker::new(program));
        let mut count_faults = |program: &Program| {
            let mut faults = 0;
            checker.run(program, &mut |_, fault, _| faults += usize::from(!fault.is_warning()));
            faults
        };
        let known_faults = count_faults(program);
        for kind in [Kind::Wait, Kind::NoOp] {
            let sites = program.nodes.iter().enumerate().filter(|(_, node)| kind_of(&node.inst, &model) == Some(kind));
            let all: Vec<_> = sites
                .flat_map(|(number, node)| changes(&node.inst, &model).into_iter().map(move |change| (number, change)))
                .collect();
            for &(node, change) in all.iter().step_by(all.len().div_ceil(most.max(1)).max(1)) {
                let removed = Inst::new(Op::p_sched_barrier, &[], &[]);
                let original = std::mem::replace(&mut program.nodes[node].inst, change.unwrap_or(removed));
                let is_reported = count_faults(program) > known_faults;
                program.nodes[node].inst = original;
                let replacement = change.map(|inst| inst.display(&program.target).to_string());
                let neighbours = neighbours(program, node, &model);
                mutants.push(Mutant {
                    kind,
                    original: program.place(object, node),
                    replacement,
                    is_reported,
                    neighbours,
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

fn neighbours(program: &Program, node: usize, model: &Model) -> [Option<Op>; 2] {
    let is_work = |inst: &&Inst| kind_of(inst, model).is_none() && !matches!(inst.op, Op::s_delay_alu | Op::s_clause);
    let (before, after) = program.nodes.split_at(node);
    [before.iter().map(|node| &node.inst).rfind(is_work), after.iter().map(|node| &node.inst).find(is_work)]
        .map(|inst| inst.map(|inst| inst.op))
}
