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
    /// The metadata that intrinsics take, such as `round.dynamic`. Such an argument is an `i32` index into this.
    pub words: Vec<String>,
    /// Empty unless the reader was asked for them.
    pub lines: SourceLines,
}

/// The intrinsic that stands for an `alloca` whose memory is new each time. It takes the size and the alignment.
pub const DYNAMIC_ALLOCA: &str = "llvm.wavefold.alloca";

/// Where the input's debug information says that its instructions come from.
#[derive(Clone, Debug, Default)]
pub struct SourceLines {
    /// Each file's folder and name.
    pub files: Vec<[Vec<u8>; 2]>,
    /// By rising position.
    pub places: Vec<(Position, SourcePlace)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourcePlace {
    /// An index into `SourceLines::files`.
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

impl SourceLines {
    pub fn at(&self, position: Position) -> Option<SourcePlace> {
        self.places.binary_search_by_key(&position.0, |entry| entry.0.0).ok().map(|index| self.places[index].1)
    }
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

/// An address inside a global's initialiser.
#[derive(Clone, Copy, Debug)]
pub struct StoredAddress {
    pub offset: u64,
    pub symbol: Symbol,
    pub addend: i64,
    /// It has 64 bits. Only a relative one can have 32.
    pub is_wide: bool,
    /// Less the address of the global that holds it.
    pub is_relative: bool,
}

#[derive(Clone, Debug)]
pub struct InlineAsm {
    pub text: String,
    pub constraints: String,
    pub has_side_effects: bool,
}
