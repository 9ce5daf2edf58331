//! A compiler back end for AMD GPUs: LLVM IR in, code objects out, with no LLVM inside.

pub mod cli;
mod compiler;
mod error;

pub use wavefold_codegen::{Debugging, Stage, Trace};
pub use wavefold_object::{Argument, KernelMetadata};

pub use crate::compiler::{Compiler, Emit, Options, Output};
pub use crate::error::{Error, Location};

/// The assembly text of a code object.
pub fn disassemble(_code_object: &[u8]) -> Result<String, Error> {
    Err(Error::new("no disassembler yet")) // PENDING: asm
}
