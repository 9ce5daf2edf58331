//! Bounds on the input. Past one of them, reading stops with an error that names it.

pub const INPUT_BYTES: usize = 256 << 20;
/// Of types, constants and constant expressions inside one another.
pub const NESTING: u32 = 64;
pub const INTEGER_BITS: u64 = 8192;
/// Distinct struct and array types in a module.
pub const AGGREGATE_TYPES: usize = 1 << 16;
/// The size of one type, and so of one variable.
pub const TYPE_BYTES: u64 = u32::MAX as u64;
/// Scalars and vectors in a struct or array that is used as a value.
pub const VALUE_LEAVES: u64 = 1024;
/// The initialisers of a module together, each up to its last byte that is not zero.
pub const DATA_BYTES: u64 = 256 << 20;
/// Of one function.
pub const ATTRIBUTES: usize = 1024;
