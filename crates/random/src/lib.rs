//! Random kernels whose results are known, to find wrong code.
//!
//! [`Program::generate`] makes a kernel from a seed. Every operation in it is defined for all operands, so the host
//! can compute what it must give. [`judge`] compiles it, checks the code and runs it in the emulator; [`shrink`] cuts
//! a failing kernel down, and [`Program::file_test`] writes it as a file test.

mod arithmetic;
mod emit;
mod expressions;
mod generate;
mod host;
mod instructions;
mod judge;
mod program;
mod shrink;

pub use judge::{Compile, Failure, Machine, Symptom, judge, with_wavefold};
pub use program::Program;
pub use shrink::shrink;
