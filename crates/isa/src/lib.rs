//! What the hardware is: targets, instructions, their encodings and their assembly syntax.
//!
//! The files in `tables/` state each opcode once, for all targets. `Target::validate` holds the operand constraints,
//! `encode` and `decode` share one description of each format, and `syntax` says how an instruction is written, for the
//! printer here and for the assembler's parser.

mod codec;
mod constant;
mod dual;
mod feature;
mod form;
mod image;
mod inst;
mod op;
mod op_sel;
mod operand;
mod register;
mod size;
pub mod syntax;
mod target;
mod traits;
mod validate;
mod waits;

pub use codec::{Decoded, MAX_WORDS, decode, encode, encode_pair, encode_valid, encode_valid_pair};
pub use feature::*;
pub use form::*;
pub use image::{DIMENSIONS, MAX_IMAGE_ADDRESSES};
pub use inst::*;
pub use op::*;
pub use operand::*;
pub use register::*;
pub use target::*;
pub use traits::*;
pub use validate::{Encodings, Refusal};
pub use waits::*;
