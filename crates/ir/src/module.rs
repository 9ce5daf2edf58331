//! Modules and their global variables.

use crate::{Aggregate, Function, Linkage, Position};

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: Vec<Function>,
    pub globals: Vec<Global>,
    pub aggregates: Vec<Aggregate>,
    pub inline_asm: Vec<InlineAsm>,
    /// The `amdhsa_code_object_version` flag, as 5 or 6.
    pub code_object_version: Option<u32>,
    pub opencl_version: Option<[u32; 2]>,
    /// The strings of `!llvm.printf.fmts`.
    pub printf_formats: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Global(u32),
    Function(u32),
}

#[derive(Clone, Debug)]
pub struct Global {
    pub name: String,
    pub position: Position,
    pub space: u16,
    pub linkage: Linkage,
    pub is_constant: bool,
    /// Declared `external`, with no initialiser; in LDS, that is dynamic LDS.
    pub is_declaration: bool,
    pub size: u64,
    pub align: u32,
    /// The leading bytes; the rest is zero or undefined.
    pub data: Vec<u8>,
    pub addresses: Vec<StoredAddress>,
}

/// A 64-bit address inside a global's initialiser.
#[derive(Clone, Copy, Debug)]
pub struct StoredAddress {
    pub offset: u64,
    pub symbol: Symbol,
    pub addend: i64,
}

#[derive(Clone, Debug)]
pub struct InlineAsm {
    pub text: String,
    pub constraints: String,
    pub has_side_effects: bool,
}
