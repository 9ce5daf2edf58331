//! Machine IR: AMD GPU instructions on virtual registers, in SSA form.
//!
//! # Registers
//! Virtual registers are numbered by the dword. An instruction defines a run of fresh consecutive numbers, and an
//! operand reads any part of one such run, so taking a tuple apart costs nothing. `p_copy` and `p_tuple` put one
//! together. A boolean is a lane mask in scalar registers; its bits for inactive lanes are unspecified.
//!
//! One exception to SSA: a mask that collects lanes is updated in place, by an instruction whose result is also its
//! first source. Such a mask appears only in wave blocks, and its first definition comes first in layout order.
//!
//! SCC and M0 are physical. The instruction that reads one has its writer earlier in the same block.
//!
//! # Two graphs
//! Lanes follow `lane_predecessors`: vector registers are live along these edges. The wave follows each block's
//! `Exit`: scalar registers are live along those. *Wave blocks* hold the scalar code that changes EXEC, and are not
//! part of the lane graph; no other block changes EXEC. Blocks are in layout order, in which a definition precedes
//! its uses (phis aside) and each loop is contiguous. Critical edges are not split.
//!
//! # Pseudo-instructions
//! | Opcode | Meaning |
//! |---|---|
//! | `p_copy` | `defs[0] = srcs[0]`, of any size: within a bank, from scalar to vector, or from a constant |
//! | `p_tuple` | `defs[0]` is its list of operands, end to end; each as for `p_copy`, or undefined |
//! | `p_address` | the scalar pair `defs[0]` is the address of symbol `control`, plus `imm`; it clobbers SCC |
//! | `p_call` | performs `Function::calls[imm]`; it clobbers SCC |
//! | `p_sched_barrier` | only the instruction classes in the mask `imm` may be scheduled across it; with a count in its high half, that many of them go next |
//! | `p_wait` | waits until the kinds of memory operation in `imm` (see `wait`) have completed |

mod function;
mod origins;
mod parse;
mod print;
mod verify;

pub use function::*;
pub use origins::origin_of;
pub use parse::ParseError;
pub use print::Text;
pub use verify::*;
