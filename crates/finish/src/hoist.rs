//! Finds the loads from before a loop that are better waited for there than inside it.
//!
//! A wait in a loop runs in every round. If it is for a load from before the loop, then in all later rounds it only
//! stalls for the loop's own stores and prefetches.

use wavefold_hazard::{Counts, Model, Pending, Roles, Span};
use wavefold_isa::Inst;

/// Only so many of a loop's instructions are looked at, so that nested loops stay linear.
const REACH: usize = 256;

/// Only a loop's first loads are followed to their uses.
const MOST_LOADS: usize = 8;

/// The wait to put before the loop `body`, when `pending` is in flight.
pub fn counts_before_loop(body: &[Inst], pending: &[Pending], model: &mut Model) -> Counts {
    let mut counts = Counts::ANY;
    let mut outer: Vec<(Pending, bool)> = pending.iter().map(|&load| (load, false)).collect();
    let mut inner = Vec::new();
    for inst in body.iter().take(REACH) {
        if outer.is_empty() {
            break;
        }
        let step = model.step(inst);
        // A wait for one of the loop's own loads is needed anyway, and covers all that came before.
        for &(_, counter) in inner.iter().filter(|&&(registers, _): &&(Span, _)| step.reads(registers)) {
            outer.retain(|&(load, is_used)| is_used || load.counter != counter);
        }
        for (load, is_used) in &mut outer {
            *is_used |= step.reads(load.registers) || step.writes(load.registers);
        }
        if step.roles.intersects(Roles::MEMORY) && !step.results[0].is_empty() {
            // Registers that the loop loads again are a prefetch, whose wait belongs inside.
            outer.retain(|(load, _)| !step.writes(load.registers));
            inner.extend(
                step.traffic()
                    .iter()
                    .next()
                    .filter(|_| inner.len() < MOST_LOADS)
                    .map(|kind| (step.results[0], model.counter(kind))),
            );
        }
    }
    outer.iter().filter(|(_, is_used)| *is_used).for_each(|(load, _)| counts.require(load.counter, load.count));
    counts
}
