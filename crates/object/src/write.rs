//! Writes an [`Object`] as ELF, linked or relocatable.
//!
//! Every section's size is known from the start, so the file is planned first and then written from front to back.
//! A linked file has the sections and segments that `ld.lld -shared` would give it.

use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, GnuHashTable, ProgramHeader, Rel, SectionHeader, Sym};
use object::{LittleEndian, elf};

use crate::relocation::LOAD_ADDRESS;
use crate::{
    ABI_VERSION_BIAS, Binding, Error, MAX_IMAGE_BYTES, NOTE_METADATA, NOTE_OWNER, Object, Relocation, RelocationKind,
    Result, Section, SymbolKind, Visibility,
};

const HSA_OS_ABI: elf::OsAbi = elf::OsAbi(64);
const PAGE: u64 = 0x1000;
const SLOT_BYTES: u64 = 8;
/// The three words that open a note, and its owner's name with padding.
const NOTE_HEADER_BYTES: u64 = 20;
const BLOOM_SHIFT: u32 = 26;

/// A section of the file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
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
    Symbols,
    Names,
}

impl Part {
    /// In file order, which groups them by their permissions.
    const ALL: [Self; 17] = [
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
        Self::Symbols,
        Self::Names,
    ];

    fn name(self) -> &'static str {
        match self {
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
        }
    }
}

impl Object {
    /// Replaces `out` with a code object for the loader. References to undefined symbols are left to the loader
    /// where they are whole addresses or go through a slot.
    pub fn link(&self, out: &mut Vec<u8>) -> Result<()> {
        Plan::new(self, true)?.write(out)
    }

    /// Replaces `out` with an object for a linker.
    pub fn write_relocatable(&self, out: &mut Vec<u8>) -> Result<()> {
        Plan::new(self, false)?.write(out)
    }
}

struct Plan<'a> {
    object: &'a Object,
    linked: bool,
    encoder: Encoder<LittleEndian>,
    /// The string table of symbols and, after them, of sections.
    names: Vec<u8>,
    symbol_names_bytes: usize,
    /// For each symbol, where its name starts.
    name_offsets: Vec<u32>,
    /// Symbol numbers as the file has them: local ones first.
    table: Vec<u32>,
    /// The symbols that the loader sees: undefined ones first, then the others by hash bucket.
    exported: Vec<u32>,
    /// The symbols that are reached through a slot, sorted.
    slots: Vec<u32>,
    sections: Vec<(Part, SectionHeader)>,
    segments: Vec<ProgramHeader>,
    section_headers_offset: u64,
}

impl<'a> Plan<'a> {
    fn new(object: &'a Object, linked: bool) -> Result<Self> {
        let extent = |section| object[section].size().saturating_add(object[section].align);
        if Section::ALL.into_iter().map(extent).fold(0, u64::saturating_add) > MAX_IMAGE_BYTES {
            return Err(Error::TooLarge);
        }
        let mut plan = Self {
            object,
            linked,
            encoder: Encoder::new(LittleEndian, true, elf::EM_AMDGPU),
            names: Vec::with_capacity(256),
            symbol_names_bytes: 0,
            name_offsets: Vec::with_capacity(object.symbols.len()),
            table: (0..object.symbols.len() as u32).collect(),
            exported: Vec::new(),
            slots: Vec::new(),
            sections: Vec::with_capacity(Part::ALL.len()),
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

    fn is_local(&self, symbol: u32) -> bool {
        let symbol = &self.object.symbols[symbol as usize];
        symbol.section.is_some()
            && (symbol.binding == Binding::Local || self.linked && symbol.visibility == Visibility::Hidden)
    }

    fn is_defined(&self, symbol: u32) -> bool {
        self.object.symbols[symbol as usize].section.is_some()
    }

    fn name(&self, symbol: u32) -> &'a str {
        &self.object.symbols[symbol as usize].name
    }

    fn relocations(&self) -> impl Iterator<Item = (Section, &'a Relocation)> + use<'a> {
        let object = self.object;
        Section::ALL.into_iter().flat_map(move |section| object[section].relocations.iter().map(move |r| (section, r)))
    }

    fn bucket_count(&self) -> u32 {
        self.exported.len() as u32 / 4 + 1
    }

    fn order_symbols(&mut self) -> Result<()> {
        self.add_name("");
        for symbol in &self.object.symbols {
            if symbol.name.contains('\0') {
                return Err(Error::Name(symbol.name.clone()));
            }
            let offset = self.add_name(&symbol.name);
            self.name_offsets.push(offset);
        }
        self.symbol_names_bytes = self.names.len();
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

    fn gnu_hash_table(&self) -> GnuHashTable {
        let undefined = self.exported.partition_point(|&symbol| !self.is_defined(symbol)) as u32;
        let symbol_count = self.exported.len() as u32 - undefined;
        GnuHashTable {
            bucket_count: self.bucket_count(),
            bloom_shift: BLOOM_SHIFT,
            bloom_count: (symbol_count / 8).next_power_of_two(),
            symbol_base: undefined + 1,
            symbol_count,
        }
    }

    fn dynamic_relocation_count(&self) -> u64 {
        (self.relocations().filter(|(_, r)| r.kind.is_absolute()).count() + self.slots.len()) as u64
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
            Part::DynamicNames => if_linked(self.symbol_names_bytes as u64),
            Part::DynamicRelocations => if_linked(self.dynamic_relocation_count() * encoder.rel_size(true)),
            Part::Contents(section) => {
                let has_symbol = || object.symbols.iter().any(|symbol| symbol.section == Some(section));
                return Some(object[section].size()).filter(|&size| size > 0 || has_symbol());
            }
            Part::Dynamic => if_linked(self.dynamic_entries().count() as u64 * encoder.dyn_size()),
            Part::Slots => self.slots.len() as u64 * SLOT_BYTES,
            Part::Relocations(_) if self.linked => 0,
            Part::Relocations(section) => object[section].relocations.len() as u64 * encoder.rel_size(true),
            Part::Symbols => (self.table.len() as u64 + 1) * encoder.sym_size(),
            Part::Names => (self.names.len() + part.name().len() + 1) as u64,
        };
        Some(size).filter(|&size| size > 0)
    }

    fn choose_sections(&mut self) {
        for part in Part::ALL {
            if let Some(sh_size) = self.size(part) {
                let sh_name = self.add_name(part.name());
                self.sections.push((part, SectionHeader { sh_name, sh_size, ..SectionHeader::default() }));
            }
        }
        for index in 0..self.sections.len() {
            let (part, SectionHeader { sh_name, sh_size, .. }) = self.sections[index];
            self.sections[index].1 = SectionHeader { sh_name, sh_size, ..self.describe(part) };
        }
    }

    /// The section number of a part; 0 if it is absent.
    fn number(&self, part: Part) -> u32 {
        self.sections.iter().position(|(other, _)| *other == part).map_or(0, |index| index as u32 + 1)
    }

    fn header(&self, part: Part) -> Option<&SectionHeader> {
        self.sections.iter().find(|(other, _)| *other == part).map(|(_, header)| header)
    }

    fn address(&self, part: Part) -> u64 {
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
            Part::Relocations(section) => SectionHeader {
                sh_flags: elf::SHF_INFO_LINK,
                sh_link: self.number(Part::Symbols),
                sh_info: self.number(Part::Contents(section)),
                ..encoder.relocation_section_header(true)
            },
            Part::Symbols => {
                let locals = self.table.partition_point(|&symbol| self.is_local(symbol)) as u32;
                encoder.symtab_section_header(self.number(Part::Names), locals + 1)
            }
            Part::Names => encoder.strtab_section_header(),
        }
    }

    /// Gives each section its offset and, in a linked file, its address and segment. Each segment starts on a new
    /// page of memory but follows the last one closely in the file.
    fn place_sections(&mut self) {
        let has = |part| u64::from(self.number(part) != 0);
        // The program headers' own, the read-only, the writable and the dynamic segment are always there.
        let segment_count = u64::from(self.linked) * (4 + has(Part::Contents(Section::Text)) + has(Part::Note));
        let (first, table_bytes) =
            (self.encoder.file_header_size(), segment_count * self.encoder.program_header_size());
        let p_align = self.sections.iter().map(|(_, header)| header.sh_addralign).fold(PAGE, u64::max);
        let mut loads = vec![ProgramHeader { p_align, ..segment(elf::PT_LOAD, elf::PF_R, 0, 0, 0) }];
        let (mut offset, mut shift) = (first + table_bytes, 0);
        for (_, header) in &mut self.sections {
            header.sh_offset = offset.next_multiple_of(header.sh_addralign.max(1));
            if header.sh_type != elf::SHT_NOBITS {
                offset = header.sh_offset + header.sh_size;
            }
            if !self.linked || !header.sh_flags.contains(elf::SHF_ALLOC) {
                continue;
            }
            if loads.last().is_some_and(|load| load.p_flags != permissions(header)) {
                shift += p_align;
                let load = segment(elf::PT_LOAD, permissions(header), header.sh_offset, header.sh_offset + shift, 0);
                loads.push(ProgramHeader { p_align, ..load });
            }
            header.sh_addr = header.sh_offset + shift;
            if let Some(load) = loads.last_mut() {
                load.p_filesz = offset - load.p_offset;
                load.p_memsz = header.sh_addr + header.sh_size - load.p_vaddr;
            }
        }
        self.section_headers_offset = offset.next_multiple_of(8);
        if self.linked {
            let covering = [(Part::Dynamic, elf::PT_DYNAMIC), (Part::Note, elf::PT_NOTE)].map(|(part, p_type)| {
                let header = self.header(part)?;
                let whole = segment(p_type, permissions(header), header.sh_offset, header.sh_addr, header.sh_size);
                Some(ProgramHeader { p_align: header.sh_addralign, ..whole })
            });
            loads.insert(0, segment(elf::PT_PHDR, elf::PF_R, first, first, table_bytes));
            loads.extend(covering.into_iter().flatten());
            self.segments = loads;
        }
    }

    fn dynamic_entries(&self) -> impl Iterator<Item = (elf::DynamicTag, u64)> {
        let (count, entry_bytes) = (self.dynamic_relocation_count(), self.encoder.rel_size(true));
        let relocations = [
            (elf::DT_RELA, self.address(Part::DynamicRelocations)),
            (elf::DT_RELASZ, count * entry_bytes),
            (elf::DT_RELAENT, entry_bytes),
        ];
        relocations.into_iter().filter(move |_| count > 0).chain([
            (elf::DT_SYMTAB, self.address(Part::DynamicSymbols)),
            (elf::DT_SYMENT, self.encoder.sym_size()),
            (elf::DT_STRTAB, self.address(Part::DynamicNames)),
            (elf::DT_STRSZ, self.symbol_names_bytes as u64),
            (elf::DT_GNU_HASH, self.address(Part::GnuHash)),
            (elf::DT_HASH, self.address(Part::Hash)),
            (elf::DT_NULL, 0),
        ])
    }

    fn symbol_address(&self, symbol: u32) -> Option<u64> {
        let symbol = &self.object.symbols[symbol as usize];
        Some(self.address(Part::Contents(symbol.section?)).wrapping_add(symbol.offset))
    }

    fn write(&self, out: &mut Vec<u8>) -> Result<()> {
        let encoder = self.encoder;
        let header = FileHeader {
            os_abi: HSA_OS_ABI,
            abi_version: self.object.version.saturating_sub(ABI_VERSION_BIAS),
            e_type: if self.linked { elf::ET_DYN } else { elf::ET_REL },
            e_machine: elf::EM_AMDGPU,
            e_entry: 0,
            e_flags: elf::FileFlags(self.object.flags),
        };
        let layout = FileHeaderLayout {
            e_phoff: if self.linked { encoder.file_header_size() } else { 0 },
            segment_num: self.segments.len() as u32,
            e_shoff: self.section_headers_offset,
            section_num: self.sections.len() as u32 + 1,
            shstrtab_index: self.number(Part::Names),
        };
        out.clear();
        out.reserve((layout.e_shoff + u64::from(layout.section_num) * encoder.section_header_size()) as usize);
        encoder.file_header(out, &header, &layout)?;
        for segment in &self.segments {
            encoder.program_header(out, segment);
        }
        for (part, header) in self.sections.iter().filter(|(_, header)| header.sh_type != elf::SHT_NOBITS) {
            out.resize(header.sh_offset as usize, 0);
            self.write_part(*part, out)?;
        }
        out.resize(layout.e_shoff as usize, 0);
        encoder.null_section_header(out, &layout);
        for (_, header) in &self.sections {
            encoder.section_header(out, header);
        }
        Ok(())
    }

    /// Zeros at the end of a part may be left out.
    fn write_part(&self, part: Part, out: &mut Vec<u8>) -> Result<()> {
        let (object, encoder) = (self.object, self.encoder);
        match part {
            Part::Note => {
                let end = out.len() + NOTE_HEADER_BYTES as usize;
                let words = [NOTE_OWNER.len() as u32 + 1, object.metadata.len() as u32, NOTE_METADATA];
                out.extend(words.into_iter().flat_map(u32::to_le_bytes).chain(NOTE_OWNER.iter().copied()));
                out.resize(end, 0);
                out.extend_from_slice(&object.metadata);
            }
            Part::DynamicSymbols => self.write_symbols(&self.exported, out),
            Part::GnuHash => {
                let table = self.gnu_hash_table();
                let hashed = &self.exported[table.symbol_base as usize - 1..];
                encoder
                    .gnu_hash_table(out, &table, |index| elf::gnu_hash(self.name(hashed[index as usize]).as_bytes()));
            }
            Part::Hash => {
                let count = self.exported.len() as u32 + 1;
                let hash = |index: u32| elf::hash(self.name(self.exported[index as usize]).as_bytes());
                encoder.hash_table(out, count, count, |index| index.checked_sub(1).map(hash));
            }
            Part::DynamicNames => out.extend_from_slice(&self.names[..self.symbol_names_bytes]),
            Part::DynamicRelocations => self.write_dynamic_relocations(out)?,
            Part::Contents(section) => {
                let start = out.len();
                out.extend_from_slice(&object[section].bytes);
                if self.linked {
                    self.resolve(section, &mut out[start..])?;
                }
            }
            Part::Dynamic => self.dynamic_entries().try_for_each(|(tag, value)| encoder.dynamic(out, tag, value))?,
            Part::Slots => {}
            Part::Relocations(section) => {
                let rows = self.rows(&self.table);
                for &Relocation { offset, kind, symbol, addend } in &object[section].relocations {
                    self.write_relocation(offset, kind as u32, rows[symbol as usize], addend, out);
                }
            }
            Part::Symbols => self.write_symbols(&self.table, out),
            Part::Names => out.extend_from_slice(&self.names),
        }
        Ok(())
    }

    /// For each symbol, its row in a symbol table.
    fn rows(&self, table: &[u32]) -> Vec<u32> {
        let mut rows = vec![0; self.object.symbols.len()];
        for (row, &symbol) in (1..).zip(table) {
            rows[symbol as usize] = row;
        }
        rows
    }

    fn write_symbols(&self, table: &[u32], out: &mut Vec<u8>) {
        self.encoder.null_symbol(out);
        for &number in table {
            let symbol = &self.object.symbols[number as usize];
            let binding = match symbol.binding {
                _ if self.is_local(number) => elf::STB_LOCAL,
                Binding::Weak => elf::STB_WEAK,
                _ => elf::STB_GLOBAL,
            };
            let kind = match symbol.kind {
                SymbolKind::Label => elf::STT_NOTYPE,
                SymbolKind::Function => elf::STT_FUNC,
                SymbolKind::Data => elf::STT_OBJECT,
            };
            let visibility = [elf::STV_DEFAULT, elf::STV_HIDDEN, elf::STV_PROTECTED][symbol.visibility as usize];
            let row = Sym {
                section: symbol.section.map(|section| self.number(Part::Contents(section))),
                st_name: self.name_offsets[number as usize],
                st_info: elf::SymbolInfo::new(binding, kind),
                st_other: elf::SymbolOther::default().with_visibility(visibility),
                st_shndx: elf::SHN_UNDEF,
                st_value: self.symbol_address(number).unwrap_or(0),
                st_size: symbol.size,
            };
            self.encoder.symbol(out, &row);
        }
    }

    fn write_relocation(&self, r_offset: u64, kind: u32, r_sym: u32, r_addend: i64, out: &mut Vec<u8>) {
        self.encoder.relocation(out, true, &Rel { r_offset, r_sym, r_type: elf::RelocationType(kind), r_addend });
    }

    fn slot_address(&self, symbol: u32) -> u64 {
        self.address(Part::Slots) + self.slots.partition_point(|&other| other < symbol) as u64 * SLOT_BYTES
    }

    /// Leaves stored addresses and slots to the loader.
    fn write_dynamic_relocations(&self, out: &mut Vec<u8>) -> Result<()> {
        let stored = self.relocations().filter(|(_, relocation)| relocation.kind.is_absolute());
        let stored =
            stored.map(|(section, r)| Relocation { offset: self.address(Part::Contents(section)) + r.offset, ..*r });
        let slots = self.slots.iter().map(|&symbol| Relocation {
            offset: self.slot_address(symbol),
            kind: RelocationKind::Absolute64,
            symbol,
            addend: 0,
        });
        let rows = self.rows(&self.exported);
        for Relocation { offset, kind, symbol, addend } in stored.chain(slots) {
            match (self.symbol_address(symbol), rows[symbol as usize]) {
                (Some(address), _) if kind == RelocationKind::Absolute64 => {
                    self.write_relocation(offset, LOAD_ADDRESS, 0, addend.wrapping_add_unsigned(address), out);
                }
                (_, 0) => return Err(Error::Relocation(self.name(symbol).into())),
                (_, row) => self.write_relocation(offset, kind as u32, row, addend, out),
            }
        }
        Ok(())
    }

    /// Fills in the relative references of a section.
    fn resolve(&self, section: Section, bytes: &mut [u8]) -> Result<()> {
        let start = self.address(Part::Contents(section));
        for &Relocation { offset, kind, symbol, addend } in &self.object[section].relocations {
            if kind.is_absolute() {
                continue;
            }
            let address = if kind.uses_slot() { Some(self.slot_address(symbol)) } else { self.symbol_address(symbol) };
            let address = address.ok_or_else(|| Error::Undefined(self.name(symbol).into()))?;
            let distance = addend.wrapping_add_unsigned(address.wrapping_sub(start).wrapping_sub(offset));
            let filled = bytes.get_mut(offset as usize..).and_then(|place| kind.fill(place, distance));
            filled.ok_or_else(|| Error::Relocation(self.name(symbol).into()))?;
        }
        Ok(())
    }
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
