//! Reads LLVM IR into [`wavefold_ir`], in one pass over the bytes and with no syntax tree in between.
//!
//! A reader only decodes its format. What a construct means is decided in the builder, and whether the result is valid
//! in [`wavefold_ir::Verifier`], which every module passes before it is returned.

mod bitcode;
mod builder;
pub mod limits;
mod text;

use wavefold_ir::{Diagnostic, Module, Position, Result, Verifier};

use builder::Builder;

/// Reads and verifies a module, from text or bitcode.
pub fn read(input: &[u8]) -> Result<Module> {
    read_linked(input, &[] as &[&[u8]], false, &mut Verifier::default())
}

/// Like [`read`], and takes what the module declares but does not define from `libraries`, which are bitcode.
/// If it `keeps_lines`, it fills in `Module::lines`.
pub fn read_linked(
    input: &[u8],
    libraries: &[impl AsRef<[u8]>],
    keeps_lines: bool,
    verifier: &mut Verifier,
) -> Result<Module> {
    let libraries: Vec<&[u8]> = libraries.iter().map(AsRef::as_ref).collect();
    if let Some(file) = libraries.iter().chain([&input]).find(|file| file.len() > limits::INPUT_BYTES) {
        let message = format!("the input has {} bytes; the limit is {}", file.len(), limits::INPUT_BYTES);
        return Err(Diagnostic::error(Position::UNKNOWN, message));
    }
    let mut builder = Builder::default();
    builder.keeps_lines = keeps_lines;
    if input.starts_with(bitcode::MAGIC) {
        bitcode::read(input, &mut builder)?
    } else {
        text::read(input, &mut builder)?
    }
    if !libraries.is_empty() {
        bitcode::link(&libraries, &mut builder)?;
    }
    let module = builder.finish()?;
    verifier.run(&module)?;
    Ok(module)
}
