//! Target-neutral SSA, close to LLVM IR, in flat arrays.
//!
//! It departs from LLVM where that makes later stages simpler: addresses are byte arithmetic, aggregates are flat
//! lists of leaves, constants are values that belong to no block, and `select` conditions, wrap flags and fast-math
//! flags are all that is left of the optimisation hints.

mod attributes;
mod diagnostic;
mod evaluate;
mod function;
pub mod graph;
mod inst;
mod module;
mod operands;
mod print;
mod types;
mod verify;

pub use attributes::Attributes;
pub use diagnostic::*;
pub use function::*;
pub use inst::*;
pub use module::*;
pub use types::*;
pub use verify::Verifier;
