//! Instruction scheduling, spilling and register allocation.

mod interface;
mod register_set;

pub use interface::*;
pub use register_set::RegisterSet;
use wavefold_isa::Target;
use wavefold_mir::Function;

#[derive(Default)]
pub struct Allocator {}

impl Allocator {
    /// `callees` is indexed by function number. One that is not compiled yet, as under recursion, is `None`.
    pub fn run(
        &mut self,
        _function: &mut Function,
        _target: &Target,
        _limits: &Limits,
        _callees: &[Option<Usage>],
    ) -> Result<Usage, Error> {
        Err(Error::Verification("not written yet".into()))
    }
}
