//! Assembly text for AMD GPUs, in LLVM's syntax, to code objects and back.
//!
//! [`assemble`] makes one pass over the text. What depends on a later line becomes a fixup, and always takes a literal,
//! so no instruction changes its size afterwards. [`disassemble`] prints an object as text that assembles to the same
//! code. The syntax of single instructions comes from `wavefold_isa::syntax`, which both directions follow.

mod assembler;
mod cursor;
mod data;
mod descriptor;
mod disassemble;
mod error;
mod expression;
mod finish;
mod inline;
mod instruction;
mod known_lines;
mod macros;
mod metadata;
mod references;
mod source;
mod symbols;

pub use assembler::{Assembled, Include, Options, assemble, declared_target};
pub use disassemble::{disassemble, disassemble_bytes};
pub use error::Error;
pub use inline::parse_inline;
pub use references::recover_references;
