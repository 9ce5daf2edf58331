//! Random kernels whose results are known, to find wrong code.
//!
//! [`Case::generate`] makes a kernel from a seed, and computes on the host what it must give. A [`Judge`] compiles it,
//! checks the code and runs it in the emulator; [`shrink`] cuts a failing case down, and [`Case::file_test`] writes it
//! as a file test.

mod emit;
mod expr;
mod generate;
mod host;
mod judge;
mod llc;
mod machine;
mod program;
mod shrink;
mod types;

pub use host::Case;
pub use judge::{Failure, Judge, Symptom};
pub use llc::judge_llc;
pub use machine::Machine;
pub use shrink::shrink;
