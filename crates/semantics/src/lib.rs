//! What each scalar and vector ALU instruction computes for one lane.
//!
//! The meaning is written once, over a [`Domain`] of bit vectors. The emulator and the constant folder run it on
//! numbers, and the prover on a solver's terms. [`evaluate`] applies an instruction's constants, operand views and
//! output modifiers too, and never looks at a register's number, so it takes machine IR as well as decoded code.
//!
//! ```
//! use wavefold_isa::{Inst, Op, Operand, Target};
//! use wavefold_semantics::{Mode, Number, Numbers, evaluate};
//!
//! let target = Target::from_name("gfx942").unwrap();
//! let inst = Inst::new(Op::v_add_u32, &[Operand::vgpr(0, 1)], &[Operand::constant(2), Operand::vgpr(1, 1)]);
//! let outputs = evaluate(&Numbers, &target, Mode::default(), &inst, &|_, width| Number::new(width, 40)).unwrap();
//! assert_eq!(outputs.defs[0], Some(Number::new(32, 42)));
//! ```

mod bits;
mod compare;
mod concrete;
mod domain;
mod evaluate;
mod float;
mod format;
mod ieee;
mod integer;
mod opaque;
mod routes;
mod scalar;
mod views;

pub use concrete::{Lanewise, Number, Numbers};
pub use domain::{Binary, Domain, FloatOp, Rounding, Unary, low_bits, sign_extended};
pub use evaluate::{Input, Outputs, element_op, evaluate};
pub use format::Format;
pub use ieee::Mode;
pub use opaque::Opaque;
pub use routes::{dpp_source, dpp16_lane, swizzle_lane};
