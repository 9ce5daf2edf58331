//! Plans an ELF file: its sections with their sizes and addresses, its segments, and the order of its symbols.
//!
//! A linked file has its code and data at the addresses that `ld.lld -shared` would give them, so the distances that
//! descriptors and code hold are the same with either linker. For that, each table has the size of lld's.

use std::borrow::Cow;

use object::write::elf::{Encoder, GnuHashTable, ProgramHeader, SectionHeader};
use object::{LittleEndian, elf};

use crate::{Binding, Error, MAX_IMAGE_BYTES, Object, Relocation, RelocationKind, Result, Section, Visibility};

const PAGE: u64 = 0x1000;
pub const SLOT_BYTES: u64 = 8;
/// The three words that open a note, and its owner's name with padding.
pub const NOTE_HEADER_BYTES: u64 = 20;
const BLOOM_SHIFT: u32 = 26;
const BLOOM_BITS_PER_SYMBOL: u32 = 12;

/// A section of the file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Note,
    DynamicSymbols,
    GnuHash,
    Hash,
    DynamicNames,
    DynamicRelocations,
    Contents(Section),
    Dynamic,
    Slots,
    Relocations(Section),
    /// These two have an index into `Object::debug`.
    Debug(usize),
    DebugRelocations(usize),
    Symbols,
    Names,
}

/// A segment that the loader maps.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Load {
    ReadOnly,
    Code,
    /// Only the loader writes to it.
    Sealed,
    Writable,
}

impl Part {
    /// In file order, which groups them by their segments. The symbols and the names come last.
    const BEFORE_DEBUG: [Self; 15] = [
        Self::Note,
        Self::DynamicSymbols,
        Self::GnuHash,
        Self::Hash,
        Self::DynamicNames,
        Self::DynamicRelocations,
        Self::Contents(Section::ReadOnly),
        Self::Contents(Section::Text),
        Self::Dynamic,
        Self::Slots,
        Self::Contents(Section::Data),
        Self::Contents(Section::Zeroed),
        Self::Relocations(Section::ReadOnly),
        Self::Relocations(Section::Text),
        Self::Relocations(Section::Data),
    ];

    fn load(self) -> Option<Load> {
        match self {
            Self::Relocations(_) | Self::Debug(_) | Self::DebugRelocations(_) | Self::Symbols | Self::Names => None,
            Self::Contents(Section::Text) => Some(Load::Code),
            Self::Dynamic | Self::Slots => Some(Load::Sealed),
            Self::Contents(Section::Data | Section::Zeroed) => Some(Load::Writable),
            _ => Some(Load::ReadOnly),
        }
    }

    fn name(self, object: &Object) -> Cow<'static, str> {
        Cow::Borrowed(match self {
            Self::Note => ".note",
            Self::DynamicSymbols => ".dynsym",
            Self::GnuHash => ".gnu.hash",
            Self::Hash => ".hash",
            Self::DynamicNames => ".dynstr",
            Self::DynamicRelocations => ".rela.dyn",
            Self::Contents(section) => section.name(),
            Self::Dynamic => ".dynamic",
            Self::Slots => ".got",
            Self::Relocations(section) => [".rela.rodata", ".rela.text", ".rela.data"][section as usize],
            Self::Symbols => ".symtab",
            Self::Names => ".strtab",
            Self::Debug(index) => object.debug[index].id.name(),
            Self::DebugRelocations(index) => return format!(".rela{}", object.debug[index].id.name()).into(),
        })
    }
}

pub struct Plan<'a> {
    pub object: &'a Object,
    pub linked: bool,
    pub encoder: Encoder<LittleEndian>,
    /// The string table: exported symbols, the other symbols, and then sections.
    pub names: Vec<u8>,
    pub exported_names_bytes: usize,
    /// For each symbol, where its name starts.
    pub name_offsets: Vec<u32>,
    /// Symbol numbers as the file has them: local ones first.
    pub table: Vec<u32>,
    /// The symbols that the loader sees: undefined ones first, then the others by hash bucket.
    pub exported: Vec<u32>,
    /// The symbols that are reached through a slot, sorted.
    pub slots: Vec<u32>,
    pub sections: Vec<(Part, SectionHeader)>,
    pub segments: Vec<ProgramHeader>,
    pub section_headers_offset: u64,
}

impl<'a> Plan<'a> {
    pub fn new(object: &'a Object, linked: bool) -> Result<Self> {
        let extent = |section| object[section].size().saturating_add(object[section].align);
        if Section::ALL.into_iter().map(extent).fold(0, u64::saturating_add) > MAX_IMAGE_BYTES {
            return Err(Error::TooLarge);
        }
        let mut plan = Self {
            object,
            linked,
            encoder: Encoder::new(LittleEndian, true, elf::EM_AMDGPU),
            names: Vec::with_capacity(256),
            exported_names_bytes: 0,
            name_offsets: vec![0; object.symbols.len()],
            table: (0..object.symbols.len() as u32).collect(),
            exported: Vec::new(),
            slots: Vec::new(),
            sections: Vec::with_capacity(Part::BEFORE_DEBUG.len() + 2),
            segments: Vec::new(),
            section_headers_offset: 0,
        };
        plan.order_symbols()?;
        plan.choose_sections();
        plan.place_sections();
        Ok(plan)
    }

    fn add_name(&mut self, name: &str) -> u32 {
        let offset = self.names.len() as u32;
        self.names.extend_from_slice(name.as_bytes());
        self.names.push(0);
        offset
    }

    pub fn is_local(&self, symbol: u32) -> bool {
        let symbol = &self.object.symbols[symbol as usize];
        symbol.section.is_some()
            && (symbol.binding == Binding::Local || self.linked && symbol.visibility == Visibility::Hidden)
    }

    fn is_defined(&self, symbol: u32) -> bool {
        self.object.symbols[symbol as usize].section.is_some()
    }

    pub fn name(&self, symbol: u32) -> &'a str {
        &self.object.symbols[symbol as usize].name
    }

    fn relocations(&self) -> impl Iterator<Item = (Section, &'a Relocation)> + use<'a> {
        let object = self.object;
        Section::ALL.into_iter().flat_map(move |section| object[section].relocations.iter().map(move |r| (section, r)))
    }

    fn bucket_count(&self) -> u32 {
        (self.exported.iter().filter(|&&symbol| self.is_defined(symbol)).count() as u32 / 4).max(1)
    }

    fn name_symbols(&mut self, are_local: bool) {
        for symbol in 0..self.table.len() as u32 {
            if self.is_local(symbol) == are_local {
                self.name_offsets[symbol as usize] = self.add_name(self.name(symbol));
            }
        }
    }

    fn order_symbols(&mut self) -> Result<()> {
        if let Some(symbol) = self.object.symbols.iter().find(|symbol| symbol.name.contains('\0')) {
            return Err(Error::Name(symbol.name.clone()));
        }
        self.add_name("");
        self.name_symbols(false);
        self.exported_names_bytes = self.names.len();
        self.name_symbols(true);
        let mut table = std::mem::take(&mut self.table);
        table.sort_by_key(|&symbol| !self.is_local(symbol));
        self.table = table;
        if self.linked {
            self.exported = self.table.iter().copied().filter(|&symbol| !self.is_local(symbol)).collect();
            let buckets = self.bucket_count();
            self.exported.sort_by_key(|&symbol| {
                let symbol = &self.object.symbols[symbol as usize];
                symbol.section.map(|_| elf::gnu_hash(symbol.name.as_bytes()) % buckets)
            });
            self.slots = self.relocations().filter(|(_, r)| r.kind.uses_slot()).map(|(_, r)| r.symbol).collect();
            self.slots.sort_unstable();
            self.slots.dedup();
        }
        Ok(())
    }

    pub fn gnu_hash_table(&self) -> GnuHashTable {
        let undefined = self.exported.partition_point(|&symbol| !self.is_defined(symbol)) as u32;
        let symbol_count = self.exported.len() as u32 - undefined;
        GnuHashTable {
            bucket_count: self.bucket_count(),
            bloom_shift: BLOOM_SHIFT,
            bloom_count: (symbol_count * BLOOM_BITS_PER_SYMBOL / 64 + 1).next_power_of_two(),
            symbol_base: undefined + 1,
            symbol_count,
        }
    }

    /// The stored addresses and the slots, which the loader fills in, each with the part that it is in.
    pub fn dynamic_relocations(&self) -> impl Iterator<Item = (Part, Relocation)> {
        let stored = self.relocations().filter(|(_, relocation)| relocation.kind.is_absolute());
        let slot = |(index, &symbol)| Relocation {
            offset: index * SLOT_BYTES,
            kind: RelocationKind::Absolute64,
            symbol,
            addend: 0,
        };
        let slots = (0..).zip(&self.slots).map(slot).map(|relocation| (Part::Slots, relocation));
        stored.map(|(section, &relocation)| (Part::Contents(section), relocation)).chain(slots)
    }

    /// Whether a dynamic relocation needs only the load address, since no other object can replace its symbol.
    pub fn is_internal(&self, &Relocation { kind, symbol, .. }: &Relocation) -> bool {
        let is_protected = self.object.symbols[symbol as usize].visibility != Visibility::Default;
        kind == RelocationKind::Absolute64 && (self.is_local(symbol) || is_protected && self.is_defined(symbol))
    }

    /// The size of a part, or `None` if the file does without it.
    fn size(&self, part: Part) -> Option<u64> {
        let (object, encoder) = (self.object, self.encoder);
        let exported = self.exported.len() as u32 + 1;
        let if_linked = |size: u64| if self.linked { size } else { 0 };
        let size = match part {
            Part::Note if object.metadata.is_empty() => 0,
            Part::Note => NOTE_HEADER_BYTES + object.metadata.len().next_multiple_of(4) as u64,
            Part::DynamicSymbols => if_linked(u64::from(exported) * encoder.sym_size()),
            Part::GnuHash => {
                let table = self.gnu_hash_table();
                if_linked(encoder.gnu_hash_size(table.bloom_count, table.bucket_count, table.symbol_count))
            }
            Part::Hash => if_linked(encoder.hash_size(exported, exported)),
            Part::DynamicNames => if_linked(self.exported_names_bytes as u64),
            Part::DynamicRelocations => if_linked(self.dynamic_relocations().count() as u64 * encoder.rel_size(true)),
            Part::Contents(section) => {
                let has_symbol = || object.symbols.iter().any(|symbol| symbol.section == Some(section));
                return Some(object[section].size()).filter(|&size| size > 0 || has_symbol());
            }
            Part::Dynamic => if_linked(self.dynamic_entries().count() as u64 * encoder.dyn_size()),
            Part::Slots => self.slots.len() as u64 * SLOT_BYTES,
            Part::Debug(index) => object.debug[index].bytes.slice().len() as u64,
            Part::Relocations(_) | Part::DebugRelocations(_) if self.linked => 0,
            Part::DebugRelocations(index) => object.debug[index].relocations.len() as u64 * encoder.rel_size(true),
            Part::Relocations(section) => object[section].relocations.len() as u64 * encoder.rel_size(true),
            Part::Symbols => (self.table.len() as u64 + u64::from(self.first_row())) * encoder.sym_size(),
            Part::Names => (self.names.len() + part.name(object).len() + 1) as u64,
        };
        Some(size).filter(|&size| size > 0)
    }

    fn choose_sections(&mut self) {
        let debug = (0..self.object.debug.len()).flat_map(|index| [Part::Debug(index), Part::DebugRelocations(index)]);
        for part in Part::BEFORE_DEBUG.into_iter().chain(debug).chain([Part::Symbols, Part::Names]) {
            if let Some(sh_size) = self.size(part) {
                let sh_name = self.add_name(&part.name(self.object));
                self.sections.push((part, SectionHeader { sh_name, sh_size, ..SectionHeader::default() }));
            }
        }
        for index in 0..self.sections.len() {
            let (part, SectionHeader { sh_name, sh_size, .. }) = self.sections[index];
            self.sections[index].1 = SectionHeader { sh_name, sh_size, ..self.describe(part) };
        }
    }

    /// The row of the object's first symbol in `Part::Symbols`. The null symbol and the debug sections come before it.
    pub fn first_row(&self) -> u32 {
        1 + self.object.debug.len() as u32
    }

    /// The section number of a part; 0 if it is absent.
    pub fn number(&self, part: Part) -> u32 {
        self.sections.iter().position(|(other, _)| *other == part).map_or(0, |index| index as u32 + 1)
    }

    fn header(&self, part: Part) -> Option<&SectionHeader> {
        self.sections.iter().find(|(other, _)| *other == part).map(|(_, header)| header)
    }

    pub fn address(&self, part: Part) -> u64 {
        self.header(part).map_or(0, |header| header.sh_addr)
    }

    fn describe(&self, part: Part) -> SectionHeader {
        let encoder = self.encoder;
        let loaded = |sh_type, extra, sh_addralign| SectionHeader {
            sh_type,
            sh_flags: elf::SHF_ALLOC | extra,
            sh_addralign,
            ..SectionHeader::default()
        };
        let relocations_of = |part| SectionHeader {
            sh_flags: elf::SHF_INFO_LINK,
            sh_link: self.number(Part::Symbols),
            sh_info: self.number(part),
            ..encoder.relocation_section_header(true)
        };
        let read_only = elf::SectionFlags::default();
        match part {
            Part::Note => loaded(elf::SHT_NOTE, read_only, 4),
            Part::DynamicSymbols => encoder.dynsym_section_header(self.number(Part::DynamicNames), 1),
            Part::GnuHash => encoder.gnu_hash_section_header(self.number(Part::DynamicSymbols)),
            Part::Hash => encoder.hash_section_header(self.number(Part::DynamicSymbols)),
            Part::DynamicNames => encoder.dynstr_section_header(),
            Part::DynamicRelocations => SectionHeader {
                sh_flags: elf::SHF_ALLOC,
                sh_link: self.number(Part::DynamicSymbols),
                ..encoder.relocation_section_header(true)
            },
            Part::Contents(section) => {
                let sh_type = if section == Section::Zeroed { elf::SHT_NOBITS } else { elf::SHT_PROGBITS };
                let extra = [read_only, elf::SHF_EXECINSTR, elf::SHF_WRITE, elf::SHF_WRITE][section as usize];
                loaded(sh_type, extra, self.object[section].align.max(1))
            }
            Part::Dynamic => encoder.dynamic_section_header(self.number(Part::DynamicNames)),
            Part::Slots => loaded(elf::SHT_PROGBITS, elf::SHF_WRITE, SLOT_BYTES),
            Part::Relocations(section) => relocations_of(Part::Contents(section)),
            Part::Debug(_) => SectionHeader { sh_type: elf::SHT_PROGBITS, sh_addralign: 1, ..SectionHeader::default() },
            Part::DebugRelocations(index) => relocations_of(Part::Debug(index)),
            Part::Symbols => {
                let locals = self.table.partition_point(|&symbol| self.is_local(symbol)) as u32;
                encoder.symtab_section_header(self.number(Part::Names), locals + self.first_row())
            }
            Part::Names => encoder.strtab_section_header(),
        }
    }

    /// Gives each section its offset and, in a linked file, its address and segment.
    fn place_sections(&mut self) {
        let mut offset = self.encoder.file_header_size();
        if self.linked {
            offset = self.place_segments();
        }
        for (_, header) in self.sections.iter_mut().filter(|(part, _)| !self.linked || part.load().is_none()) {
            header.sh_offset = offset.next_multiple_of(header.sh_addralign.max(1));
            offset = file_end(header);
        }
        self.section_headers_offset = offset.next_multiple_of(8);
    }

    /// Places what is loaded, and gives its end in the file. Each segment starts on a new page of memory, but follows
    /// the last one closely in the file.
    fn place_segments(&mut self) -> u64 {
        let loaded = self.sections.partition_point(|(part, _)| part.load().is_some());
        let is_same_load = |one: &(Part, _), other: &(Part, _)| one.0.load() == other.0.load();
        // Beside the loads: the headers' own segment, the dynamic one, two for GNU's loader, and the note's.
        let count =
            self.sections[..loaded].chunk_by(is_same_load).count() + 4 + usize::from(self.number(Part::Note) != 0);
        let (first, table_bytes) = (self.encoder.file_header_size(), count as u64 * self.encoder.program_header_size());
        self.segments.reserve(count);
        self.segments.push(segment(elf::PT_PHDR, elf::PF_R, first, first, table_bytes));
        let (mut offset, mut address, mut sealed) = (first + table_bytes, first + table_bytes, None);
        for members in self.sections[..loaded].chunk_by_mut(is_same_load) {
            let (load, leader) = (members[0].0.load(), &members[0].1);
            let p_align = members.iter().map(|(_, header)| header.sh_addralign).fold(PAGE, u64::max);
            let mut whole = ProgramHeader { p_align, ..segment(elf::PT_LOAD, permissions(leader), 0, 0, 0) };
            if load != Some(Load::ReadOnly) {
                address = (address.next_multiple_of(PAGE) + address % PAGE).next_multiple_of(leader.sh_addralign);
                offset += address.wrapping_sub(offset) % p_align;
                (whole.p_offset, whole.p_vaddr, whole.p_paddr) = (offset, address, address);
            }
            for (_, header) in members {
                header.sh_addr = address.next_multiple_of(header.sh_addralign.max(1));
                address = header.sh_addr + header.sh_size;
                header.sh_offset = offset;
                if header.sh_type != elf::SHT_NOBITS {
                    header.sh_offset = whole.p_offset + (header.sh_addr - whole.p_vaddr);
                }
                offset = file_end(header);
            }
            (whole.p_filesz, whole.p_memsz) = (offset - whole.p_offset, address - whole.p_vaddr);
            if load == Some(Load::Sealed) {
                whole.p_memsz = address.next_multiple_of(PAGE) - whole.p_vaddr;
                sealed = Some(ProgramHeader { p_type: elf::PT_GNU_RELRO, p_flags: elf::PF_R, p_align: 1, ..whole });
            }
            self.segments.push(whole);
        }
        let covering = |part, p_type| {
            let header = self.header(part)?;
            let whole = segment(p_type, permissions(header), header.sh_offset, header.sh_addr, header.sh_size);
            Some(ProgramHeader { p_align: header.sh_addralign, ..whole })
        };
        let stack = ProgramHeader { p_align: 0, ..segment(elf::PT_GNU_STACK, elf::PF_R | elf::PF_W, 0, 0, 0) };
        let others =
            [covering(Part::Dynamic, elf::PT_DYNAMIC), sealed, Some(stack), covering(Part::Note, elf::PT_NOTE)];
        self.segments.extend(others.into_iter().flatten());
        offset
    }

    pub fn dynamic_entries(&self) -> impl Iterator<Item = (elf::DynamicTag, u64)> {
        let (count, entry_bytes) = (self.dynamic_relocations().count() as u64, self.encoder.rel_size(true));
        let relocations = [
            (elf::DT_RELA, self.address(Part::DynamicRelocations)),
            (elf::DT_RELASZ, count * entry_bytes),
            (elf::DT_RELAENT, entry_bytes),
        ];
        let internal = self.dynamic_relocations().filter(|(_, relocation)| self.is_internal(relocation)).count();
        let internal = (internal > 0).then_some((elf::DT_RELACOUNT, internal as u64));
        relocations.into_iter().filter(move |_| count > 0).chain(internal).chain([
            (elf::DT_SYMTAB, self.address(Part::DynamicSymbols)),
            (elf::DT_SYMENT, self.encoder.sym_size()),
            (elf::DT_STRTAB, self.address(Part::DynamicNames)),
            (elf::DT_STRSZ, self.exported_names_bytes as u64),
            (elf::DT_GNU_HASH, self.address(Part::GnuHash)),
            (elf::DT_HASH, self.address(Part::Hash)),
            (elf::DT_NULL, 0),
        ])
    }

    pub fn symbol_address(&self, symbol: u32) -> Option<u64> {
        let symbol = &self.object.symbols[symbol as usize];
        Some(self.address(Part::Contents(symbol.section?)).wrapping_add(symbol.offset))
    }
}

fn file_end(section: &SectionHeader) -> u64 {
    section.sh_offset + if section.sh_type == elf::SHT_NOBITS { 0 } else { section.sh_size }
}

fn permissions(section: &SectionHeader) -> elf::ProgramFlags {
    match section.sh_flags {
        flags if flags.contains(elf::SHF_EXECINSTR) => elf::PF_R | elf::PF_X,
        flags if flags.contains(elf::SHF_WRITE) => elf::PF_R | elf::PF_W,
        _ => elf::PF_R,
    }
}

fn segment(
    p_type: elf::ProgramType,
    p_flags: elf::ProgramFlags,
    offset: u64,
    address: u64,
    size: u64,
) -> ProgramHeader {
    ProgramHeader {
        p_type,
        p_flags,
        p_offset: offset,
        p_vaddr: address,
        p_paddr: address,
        p_filesz: size,
        p_memsz: size,
        p_align: 8,
    }
}
