//! What the hardware is: targets, instructions, their encodings and their meaning.

mod inst;
mod operand;
mod target;

pub use inst::*;
pub use operand::*;
pub use target::*;

#[allow(non_camel_case_types)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u16)]
pub enum Op {
    s_nop,
}
