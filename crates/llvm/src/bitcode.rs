//! LLVM's bitcode, from LLVM 15 on.
//!
//! Opening a file reads only the module's tables. A function's body and a constant are read when something needs them,
//! so of a large library only the used part is read, and only there is an unsupported construct an error.

mod attributes;
mod body;
mod constants;
mod instructions;
mod memory;
mod metadata;
mod module;
mod record;
mod stream;
mod types;

use rustc_hash::FxHashMap;
use wavefold_ir::{Diagnostic, Position, Result, Value};

use crate::builder::{Argument, Builder, SymbolId};
use stream::Stream;

pub(crate) const MAGIC: &[u8] = b"BC\xc0\xde";

#[cold]
fn malformed(what: &str) -> Diagnostic {
    Diagnostic::error(Position::UNKNOWN, format!("the bitcode is malformed: {what}"))
}

/// The entry that a record names by its number.
#[inline]
fn entry<T>(table: &[T], number: u64) -> Result<&T> {
    table.get(number as usize).ok_or_else(|| malformed("a record names an entry that does not exist"))
}

pub(crate) struct Reader<'a> {
    stream: Stream<'a>,
    is_library: bool,
    strings: &'a [u8],
    types: Vec<types::TypeEntry>,
    attributes: attributes::Tables,
    scopes: Vec<Vec<u8>>,
    /// Of an `alloca` whose record does not say.
    alloca_space: u64,
    globals: Vec<module::GlobalEntry<'a>>,
    /// The definitions that other modules can see, by name.
    exports: FxHashMap<&'a [u8], usize>,
    /// The definitions that are needed and not read yet.
    wanted: Vec<usize>,
    values: constants::Values,
    metadata: metadata::Tables<'a>,
    /// What each instruction record of the current function has become.
    instructions: Vec<Option<Value>>,
    /// Bitcode has no positions. If its lines are kept, the instructions are numbered instead.
    next_position: Option<u32>,
    operands: Vec<Value>,
    arguments: Vec<Argument>,
}

pub(crate) fn read(input: &[u8], builder: &mut Builder) -> Result<()> {
    builder.position = Position::UNKNOWN;
    let mut reader = Reader::open(input, false, builder)?;
    (0..reader.globals.len()).try_for_each(|index| reader.define(index, builder))?;
    reader.named_metadata(builder)
}

/// Defines each symbol that the module uses and lacks, from the first library that has it.
pub(crate) fn link(libraries: &[&[u8]], builder: &mut Builder) -> Result<()> {
    let in_library = |index: usize| {
        move |error: Diagnostic| {
            let message = format!("in library {}: {}", index + 1, error.0.message);
            Diagnostic(Box::new(wavefold_ir::Report { message, ..*error.0 }))
        }
    };
    builder.begin_linking();
    let mut readers = Vec::new();
    for (index, library) in libraries.iter().enumerate() {
        readers.push(Reader::open(library, true, builder).map_err(in_library(index))?);
    }
    let mut next = SymbolId(0);
    while let Some(is_missing) = builder.is_missing(next) {
        let name = builder.name(next).as_bytes();
        let mut found =
            readers.iter().enumerate().filter_map(|(index, reader)| Some((index, *reader.exports.get(name)?)));
        if is_missing && let Some((index, global)) = found.next() {
            let reader = &mut readers[index];
            reader.wanted.push(global);
            while let Some(global) = reader.wanted.pop() {
                reader.define(global, builder).map_err(in_library(index))?;
            }
        }
        next.0 += 1;
    }
    Ok(())
}
