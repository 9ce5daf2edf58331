//! Reads LLVM IR into [`wavefold_ir`], in one pass over the bytes and with no syntax tree in between.
//!
//! A reader only decodes its format. What a construct means is decided in the builder, and whether the result is valid
//! in [`wavefold_ir::Verifier`], which every module passes before it is returned.

mod builder;
pub mod limits;
mod text;

use wavefold_ir::{Diagnostic, Module, Position, Result, Verifier};

use builder::Builder;

/// Reads and verifies a module.
pub fn read(input: &[u8]) -> Result<Module> {
    if input.len() > limits::INPUT_BYTES {
        let message = format!("the input has {} bytes; the limit is {}", input.len(), limits::INPUT_BYTES);
        return Err(Diagnostic::error(Position::UNKNOWN, message));
    }
    let mut builder = Builder::default();
    text::read(input, &mut builder)?;
    let module = builder.finish()?;
    Verifier::default().run(&module)?;
    Ok(module)
}
