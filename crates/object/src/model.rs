//! A code object that is being built: sections, symbols and the references between them.

use crate::lines::DebugSection;
use crate::{Descriptor, Relocation, RelocationKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Section {
    ReadOnly,
    Text,
    Data,
    /// Writable, and with no bytes in the file.
    Zeroed,
}

impl Section {
    pub const ALL: [Self; 4] = [Self::ReadOnly, Self::Text, Self::Data, Self::Zeroed];

    pub const fn name(self) -> &'static str {
        [".rodata", ".text", ".data", ".bss"][self as usize]
    }
}

/// What one section holds.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    pub bytes: Vec<u8>,
    /// The size of `Section::Zeroed`, whose `bytes` stay empty.
    pub zeros: u64,
    /// A power of two, or 0.
    pub align: u64,
    pub relocations: Vec<Relocation>,
}

impl Contents {
    pub fn size(&self) -> u64 {
        self.bytes.len() as u64 + self.zeros
    }

    /// Pads with zeros to a multiple of `align`, appends `bytes`, and gives their offset.
    pub fn append(&mut self, bytes: &[u8], align: u64) -> u64 {
        self.align = self.align.max(align);
        let offset = self.size().next_multiple_of(align);
        self.bytes.resize(offset as usize, 0);
        self.bytes.extend_from_slice(bytes);
        offset
    }

    /// Like `append`, for `Section::Zeroed`.
    pub fn append_zeros(&mut self, size: u64, align: u64) -> u64 {
        self.align = self.align.max(align);
        let offset = self.zeros.checked_next_multiple_of(align).unwrap_or(u64::MAX);
        self.zeros = offset.saturating_add(size);
        offset
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SymbolKind {
    #[default]
    Label,
    Function,
    Data,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    #[default]
    Local,
    Global,
    Weak,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    /// Not offered to the loader.
    Hidden,
    /// Offered to the loader, but never replaced by another object's symbol.
    Protected,
}

#[derive(Clone, Debug, Default)]
pub struct Symbol {
    pub name: String,
    /// `None` for a symbol that another object defines.
    pub section: Option<Section>,
    pub offset: u64,
    pub size: u64,
    pub kind: SymbolKind,
    pub binding: Binding,
    pub visibility: Visibility,
}

/// The writer adds nothing to `.text`: the padding that instruction prefetch needs is part of its bytes.
#[derive(Clone, Debug, Default)]
pub struct Object {
    /// ELF's `e_flags`, which name the target.
    pub flags: u32,
    /// The code object version: 5 or 6.
    pub version: u8,
    sections: [Contents; 4],
    pub symbols: Vec<Symbol>,
    /// MessagePack, as [`crate::Metadata::write_message_pack`] gives it; empty for no note.
    pub metadata: Vec<u8>,
    pub(crate) debug: Vec<DebugSection>,
}

impl Object {
    /// The alignment of a kernel's first instruction.
    pub const KERNEL_ALIGN: u64 = 256;

    pub fn new(flags: u32, version: u8) -> Self {
        Self { flags, version, ..Self::default() }
    }

    /// Starts again, and keeps the buffers.
    pub fn reset(&mut self, flags: u32, version: u8) {
        (self.flags, self.version) = (flags, version);
        for contents in &mut self.sections {
            contents.bytes.clear();
            contents.relocations.clear();
            (contents.zeros, contents.align) = (0, 0);
        }
        self.symbols.clear();
        self.metadata.clear();
        self.debug.clear();
    }

    /// Gives the symbol's number.
    pub fn add_symbol(&mut self, symbol: Symbol) -> u32 {
        self.symbols.push(symbol);
        self.symbols.len() as u32 - 1
    }

    /// Appends the descriptor of the kernel with symbol number `kernel` to `.rodata`, and gives the number of its
    /// symbol, `NAME.kd`. The kernel need not be defined yet.
    pub fn add_descriptor(&mut self, kernel: u32, descriptor: &Descriptor) -> u32 {
        let (size, entry) = (Descriptor::BYTES as u64, Descriptor::ENTRY_OFFSET as u64);
        let contents = &mut self[Section::ReadOnly];
        let offset = contents.append(&descriptor.to_bytes(), size);
        let kind = RelocationKind::Relative64;
        contents.relocations.push(Relocation { offset: offset + entry, kind, symbol: kernel, addend: entry as i64 });

        let code = &mut self.symbols[kernel as usize];
        let (name, binding, visibility) = ([&code.name, ".kd"].concat(), code.binding, code.visibility);
        // A linker resolves the entry offset only if no other object can replace the kernel.
        if visibility == Visibility::Default {
            code.visibility = Visibility::Protected;
        }
        let section = Some(Section::ReadOnly);
        self.add_symbol(Symbol { name, section, offset, size, kind: SymbolKind::Data, binding, visibility })
    }
}

impl std::ops::Index<Section> for Object {
    type Output = Contents;

    fn index(&self, section: Section) -> &Contents {
        &self.sections[section as usize]
    }
}

impl std::ops::IndexMut<Section> for Object {
    fn index_mut(&mut self, section: Section) -> &mut Contents {
        &mut self.sections[section as usize]
    }
}
