//! Targets.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {}
