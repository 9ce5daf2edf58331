//! Runs of memory instructions that a page fault starts again.
//!
//! Unless xnack is off, consecutive scalar or vector memory instructions form a clause, which is replayed as a whole.
//! So no result of a clause may replace one of its sources, and no store may follow a load whose memory it could
//! change. Any other instruction ends the clause, a branch too, so this follows the layout and needs no joins.

use crate::model::Step;
use crate::roles::Roles;
use crate::span::Span;

/// Why an instruction cannot join the clause before it.
#[derive(Clone, Copy, Debug)]
pub struct Replay {
    /// The other instruction of the conflict.
    pub other: u32,
    /// The result that replaces a source. It is empty for a store that follows a load.
    pub registers: Span,
}

#[derive(Debug)]
struct Member {
    number: u32,
    result: Span,
    sources: [Span; 4],
}

/// The open clause.
#[derive(Debug, Default)]
pub struct Clause {
    unit: Roles,
    members: Vec<Member>,
    last_load: Option<u32>,
    /// The footprints of all sources and of all results.
    read: u64,
    written: u64,
}

impl Clause {
    /// No counter lets more operations than this be in flight, so earlier members are complete.
    const MOST_IN_FLIGHT: usize = 64;

    #[inline]
    pub fn end(&mut self) {
        self.members.clear();
        (self.last_load, self.read, self.written) = (None, 0, 0);
    }

    /// Starts a new clause with `step`, as after a no-op.
    pub fn restart(&mut self, step: &Step, number: u32) {
        self.end();
        self.advance(step, number);
    }

    /// Advances over an instruction. If it cannot safely join the clause, this tells of the nearest conflict.
    #[inline]
    pub fn advance(&mut self, step: &Step, number: u32) -> Option<Replay> {
        let unit = step.roles & (Roles::SCALAR_LOAD | Roles::VECTOR_MEMORY);
        if unit != self.unit {
            self.end();
            self.unit = unit;
        }
        if unit.is_empty() {
            return None;
        }
        let member = Member { number, result: step.results[0], sources: step.sources };
        self.read = step.sources.iter().fold(self.read, |read, source| read | source.footprint());
        self.written |= member.result.footprint();
        let conflict = self.last_load.and_then(|last_load| self.conflict(step, &member, last_load));

        if !member.result.is_empty() {
            self.last_load = Some(number);
        }
        self.members.push(member);
        conflict
    }

    fn conflict(&self, step: &Step, new: &Member, last_load: u32) -> Option<Replay> {
        if step.roles.contains(Roles::STORE) {
            return Some(Replay { other: last_load, registers: Span::EMPTY });
        }
        if self.read & self.written == 0 {
            return None;
        }
        let replaces =
            |load: &Member, reader: &Member| load.result.overlaps_any(&reader.sources).then_some(load.result);
        let recent = &self.members[self.members.len().saturating_sub(Self::MOST_IN_FLIGHT)..];
        // The first load may replace its own source, or that of a store before it, only while it is the last member.
        let last = recent.last()?;
        recent.iter().rev().find_map(|old| {
            let registers = replaces(new, old)
                .or_else(|| replaces(old, new))
                .or_else(|| replaces(new, new))
                .or_else(|| replaces(last, old))?;
            Some(Replay { other: old.number, registers })
        })
    }
}
