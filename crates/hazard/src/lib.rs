//! When an instruction must wait for an earlier one. The compiler and the checker share this one model.
//!
//! A [`State`] holds what is still in flight at one point of a program. Before each instruction it tells what that
//! instruction demands: the compiler inserts it, and the checker reports it. Then the state advances over the
//! instruction. A [`Flow`] carries states along branches and joins them until nothing changes, so a demand holds for
//! the worst path.
//!
//! | Module | Models |
//! |---|---|
//! | `counters` | loads in flight, and the waits that cover them |
//! | `table`, `events` | hazards that pass with distance, each stated once as a row |
//! | `scalar_writes` | scalar results that RDNA 3 and 4 do not forward |
//! | `replay` | runs of memory instructions that a page fault starts again |
//! | `timing` | issue cycles and latencies, for scheduling |

mod counters;
mod events;
mod flow;
mod matrix;
mod model;
mod replay;
mod roles;
mod scalar_writes;
mod span;
mod state;
mod table;
mod timing;

mod waits;

pub use counters::{Counter, Counts, Pending, Traffic};
pub use events::Hazard;
pub use flow::Flow;
pub use model::{Model, Step};
pub use replay::{Clause, Replay};
pub use roles::{Roles, may_misread_shift_amount};
pub use span::Span;
pub use state::State;
pub use table::{Cure, RULES, Rule};
pub use timing::Timing;
pub use waits::AluWait;
