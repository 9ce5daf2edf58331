//! Writes an [`Object`] as ELF, linked or relocatable.
//!
//! Every section's size is known from the start, so the file is planned first and then written from front to back.

use gimli::write::RelocationTarget;
use object::elf;
use object::write::elf::{FileHeader, FileHeaderLayout, Rel, Sym};

use crate::lines::DebugSection;
use crate::plan::{NOTE_HEADER_BYTES, Part, Plan, SLOT_BYTES};
use crate::relocation::LOAD_ADDRESS;
use crate::{
    ABI_VERSION_BIAS, Binding, Error, NOTE_METADATA, NOTE_OWNER, Object, Relocation, RelocationKind, Result, Section,
    SymbolKind,
};

const HSA_OS_ABI: elf::OsAbi = elf::OsAbi(64);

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

impl Plan<'_> {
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
            Part::DynamicSymbols => self.write_symbols(0, &self.exported, out),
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
            Part::DynamicNames => out.extend_from_slice(&self.names[..self.exported_names_bytes]),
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
                let rows = self.rows(self.first_row(), &self.table);
                for &Relocation { offset, kind, symbol, addend } in &object[section].relocations {
                    self.write_relocation(offset, kind as u32, rows[symbol as usize], addend, out);
                }
            }
            Part::Symbols => self.write_symbols(object.debug.len(), &self.table, out),
            Part::Debug(index) => self.write_debug_section(&object.debug[index], out),
            Part::DebugRelocations(index) => self.write_debug_relocations(&object.debug[index], out),
            Part::Names => out.extend_from_slice(&self.names),
        }
        Ok(())
    }

    /// For each symbol, its row in a symbol table.
    fn rows(&self, first: u32, table: &[u32]) -> Vec<u32> {
        let mut rows = vec![0; self.object.symbols.len()];
        for (row, &symbol) in (first..).zip(table) {
            rows[symbol as usize] = row;
        }
        rows
    }

    fn write_debug_section(&self, section: &DebugSection, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend_from_slice(section.bytes.slice());
        for relocation in section.relocations.iter().filter(|_| self.linked) {
            let address = match relocation.target {
                RelocationTarget::Symbol(symbol) => self.symbol_address(symbol as u32).unwrap_or(0),
                RelocationTarget::Section(_) => 0,
            };
            let (bytes, size) = (address.wrapping_add_signed(relocation.addend).to_le_bytes(), relocation.size.into());
            out[start + relocation.offset..][..size].copy_from_slice(&bytes[..size]);
        }
    }

    fn write_debug_relocations(&self, section: &DebugSection, out: &mut Vec<u8>) {
        let rows = self.rows(self.first_row(), &self.table);
        for relocation in &section.relocations {
            let (kind, row) = match relocation.target {
                RelocationTarget::Symbol(symbol) => (RelocationKind::Absolute64, rows[symbol]),
                RelocationTarget::Section(id) => {
                    let index = self.object.debug.iter().position(|other| other.id == id);
                    (RelocationKind::Absolute32, index.map_or(0, |index| index as u32 + 1))
                }
            };
            self.write_relocation(relocation.offset as u64, kind as u32, row, relocation.addend, out);
        }
    }

    /// The symbols of so many debug sections, then those of the table.
    fn write_symbols(&self, debug_sections: usize, table: &[u32], out: &mut Vec<u8>) {
        self.encoder.null_symbol(out);
        for index in 0..debug_sections {
            let row = Sym {
                section: Some(self.number(Part::Debug(index))),
                st_name: 0,
                st_info: elf::SymbolInfo::new(elf::STB_LOCAL, elf::STT_SECTION),
                st_other: elf::SymbolOther::default(),
                st_shndx: elf::SHN_UNDEF,
                st_value: 0,
                st_size: 0,
            };
            self.encoder.symbol(out, &row);
        }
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

    /// The internal ones come first, as `DT_RELACOUNT` promises.
    fn write_dynamic_relocations(&self, out: &mut Vec<u8>) -> Result<()> {
        let (internal, external): (Vec<_>, Vec<_>) =
            self.dynamic_relocations().partition(|(_, relocation)| self.is_internal(relocation));
        for (part, Relocation { offset, symbol, addend, .. }) in internal {
            let addend = addend.wrapping_add_unsigned(self.symbol_address(symbol).unwrap_or(0));
            self.write_relocation(self.address(part) + offset, LOAD_ADDRESS, 0, addend, out);
        }
        let rows = self.rows(1, &self.exported);
        for (part, Relocation { offset, kind, symbol, addend }) in external {
            match rows[symbol as usize] {
                0 => return Err(Error::Relocation(self.name(symbol).into())),
                row => self.write_relocation(self.address(part) + offset, kind as u32, row, addend, out),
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
