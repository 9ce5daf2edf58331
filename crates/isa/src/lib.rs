//! What the hardware is: targets, instructions and their encodings.

mod constant;
mod dual;
mod feature;
mod form;
mod inst;
mod op;
mod operand;
mod target;
mod traits;

pub use feature::*;
pub use form::*;
pub use inst::*;
pub use op::*;
pub use operand::*;
pub use target::*;
pub use traits::*;
