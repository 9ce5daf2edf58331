//! Finds faults in finished machine code that running it seldom shows.
//!
//! Each kernel is decoded with all that it can reach (`program`). Waits and hazards are then checked on the worst
//! path, by the model that the compiler uses too (`paths`), and registers against the descriptor (`registers`).
//! `mutation` measures how much of another compiler's caution the checks would miss.

mod finding;
pub mod mutation;
mod order;
mod paths;
pub mod program;
mod registers;

use wavefold_isa::Feature;
use wavefold_object::CodeObject;

pub use finding::{Fault, Finding, Place};
use program::Program;

#[derive(Debug, thiserror::Error)]
#[error("the code object is for an unknown target (its ELF flags are {0:#x})")]
pub struct UnknownTarget(u32);

/// All faults of a code object, by address.
pub fn check(object: &CodeObject) -> Result<Vec<Finding>, UnknownTarget> {
    check_by(object, Rules::Manuals)
}

/// Which hazards count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rules {
    Manuals,
    /// Also those that LLVM avoids although the manuals do not list them.
    Cautious,
}

impl Rules {
    fn apply(self, program: &mut Program) {
        program.target = program.target.with(Feature::ManualsSuffice, self == Self::Manuals);
    }
}

pub fn check_by(object: &CodeObject, rules: Rules) -> Result<Vec<Finding>, UnknownTarget> {
    let mut findings = Vec::new();
    program::for_each(object, |program| {
        rules.apply(program);
        let mut report = |node, fault, producer| findings.push(program.finding(object, node, fault, producer));
        paths::Checker::new(program).run(program, &mut report);
        registers::check(program, &mut report);
        findings.extend(program.dead_ends.iter().map(|&address| Finding::dead_end(object, address)));
    })?;
    // Several kernels may call one function.
    findings.sort_by_key(|finding| finding.place.address);
    findings.dedup();
    Ok(findings)
}

impl Program<'_> {
    fn finding(&self, object: &CodeObject, node: usize, fault: Fault, producer: Option<usize>) -> Finding {
        Finding { place: self.place(object, node), fault, producer: producer.map(|node| self.place(object, node)) }
    }
}
