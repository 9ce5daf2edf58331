//! AMD GPU code objects: ELF files with kernel descriptors and a metadata note.
//!
//! To write one, fill an [`Object`] and call [`Object::link`] for a file that the ROCm loader takes, or
//! [`Object::write_relocatable`] for one that a linker takes. To read one of either sort, call [`CodeObject::parse`]
//! for the loader's view, or [`Object::read`] for the assembler's.

mod descriptor;
mod lines;
mod metadata;
mod model;
mod plan;
mod read;
mod relocation;
mod unlink;
mod write;

pub use descriptor::{Descriptor, Field};
pub use lines::LineRow;
pub use metadata::{Argument, KernelMetadata, Metadata};
pub use model::{Binding, Contents, Object, Section, Symbol, SymbolKind, Visibility};
pub use read::{CodeObject, Kernel, LoadedSymbol, Segment};
pub use relocation::{Relocation, RelocationKind};
pub use unlink::Layout;

/// The most bytes that a code object may take once it is loaded.
pub const MAX_IMAGE_BYTES: u64 = 1 << 29;

/// The owner and type of the note that holds the metadata.
const NOTE_OWNER: &[u8] = b"AMDGPU";
const NOTE_METADATA: u32 = 32;
/// ELF's ABI version is the code object version less this.
const ABI_VERSION_BIAS: u8 = 2;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("not a valid code object: {0}")]
    Elf(#[from] object::read::Error),
    #[error("not a valid code object: {0}")]
    Invalid(String),
    #[error("cannot read the code object's metadata: {0}")]
    Metadata(#[from] rmp_serde::decode::Error),
    #[error("cannot write the code object: {0}")]
    Write(#[from] object::write::Error),
    #[error("cannot write the line tables: {0}")]
    Lines(#[from] gimli::write::Error),
    #[error("`{}` is used but not defined", .0.escape_debug())]
    Undefined(String),
    #[error("the symbol name `{}` holds a zero byte, which ELF does not allow", .0.escape_debug())]
    Name(String),
    #[error("the reference to `{}` does not fit its field, or needs an address that only the loader knows", .0.escape_debug())]
    Relocation(String),
    #[error("the code object takes more than {MAX_IMAGE_BYTES} bytes of memory, which is the limit")]
    TooLarge,
}

pub type Result<T> = std::result::Result<T, Error>;
