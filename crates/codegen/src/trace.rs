//! What a compile can tell about itself: the time in each stage, and the program after a stage.

use std::fmt::{Display, Write};
use std::time::{Duration, Instant};

use wavefold_fold::{Event, Fold};

/// The stages of a compile, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Read,
    Simplify,
    Abi,
    Select,
    Fold,
    Allocate,
    Finish,
    Link,
}

impl Stage {
    pub const ALL: [Self; 8] =
        [Self::Read, Self::Simplify, Self::Abi, Self::Select, Self::Fold, Self::Allocate, Self::Finish, Self::Link];
    /// Those after which the program can be printed and verified.
    pub const PRINTABLE: [Self; 5] = [Self::Read, Self::Simplify, Self::Select, Self::Fold, Self::Allocate];

    pub const fn name(self) -> &'static str {
        ["read", "simplify", "abi", "select", "fold", "allocate", "finish", "link"][self as usize]
    }
}

/// Help for those who work on the compiler. None of it changes the code.
#[derive(Clone, Debug, Default)]
pub struct Debugging {
    /// Check the program after each stage.
    pub verify: bool,
    /// Add the program to [`Trace::listing`] after these stages.
    pub print_after: Vec<Stage>,
    /// Fill in [`Trace::times`].
    pub time_stages: bool,
    /// Add to [`Trace::listing`] which folds were made, and why others were refused.
    pub explain: bool,
    /// Fill in [`Trace::folds`].
    pub record_folds: bool,
}

/// What [`Debugging`] asked for.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// By stage, summed over all threads.
    pub times: [Duration; Stage::ALL.len()],
    /// The instructions in the input.
    pub instructions: u64,
    pub listing: String,
    /// Each fold that was made, with all that it takes to prove it.
    pub folds: Vec<Fold>,
}

impl Trace {
    pub fn add(&mut self, other: Self) {
        self.times.iter_mut().zip(other.times).for_each(|(sum, time)| *sum += time);
        self.instructions += other.instructions;
        self.listing += &other.listing;
        self.folds.extend(other.folds);
    }

    /// Does the work of a stage.
    pub fn time<T>(&mut self, stage: Stage, debugging: &Debugging, work: impl FnOnce() -> T) -> T {
        let start = debugging.time_stages.then(Instant::now);
        let result = work();
        self.times[stage as usize] += start.map_or(Duration::ZERO, |start| start.elapsed());
        result
    }

    pub(crate) fn note_folds(&mut self, debugging: &Debugging, name: &str, events: Vec<Event>) {
        if debugging.explain {
            let _ = writeln!(self.listing, "; folds in {}", name.escape_debug());
            self.listing.extend(events.iter().map(|event| format!("{event}\n")));
        }
        self.folds.extend(events.into_iter().filter(|_| debugging.record_folds).filter_map(Event::into_fold));
    }

    pub(crate) fn print(&mut self, stage: Stage, debugging: &Debugging, name: &str, program: impl Display) {
        if debugging.print_after.contains(&stage) {
            let _ = writeln!(self.listing, "; {} after {}\n{program}", name.escape_debug(), stage.name());
        }
    }
}
