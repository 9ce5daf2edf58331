//! Reads a file back into an [`Object`], merging its sections by their permissions.

use std::collections::HashMap;

use object::read::elf::{FileHeader, Rela, SectionHeader, Sym};
use object::{LittleEndian as Le, elf};

use crate::read::{
    Elf, StoredAddress, check_growth, invalid, metadata_note, open, relocation_kind, stored_addresses, symbol_kind,
    symbol_table, version,
};
use crate::{Binding, Error, MAX_IMAGE_BYTES, Object, Relocation, Result, Section, Symbol, Visibility};

/// Where a linked file had the parts of its [`Object`]. Its relative references are filled in for these addresses.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// By [`Section`].
    pub addresses: [u64; 4],
    /// The address of each slot, and the number of the symbol whose address the loader puts there.
    pub slots: Vec<(u64, u32)>,
}

/// Which of the merged sections holds an input section, and what turns a position in that one into an offset.
type Placement = Option<(Section, u64)>;

impl Object {
    /// Reads a relocatable object, or a linked one with its layout. The only relocations that a linked one has left
    /// are its stored addresses.
    pub fn read(bytes: &[u8]) -> Result<(Self, Option<Layout>)> {
        let file = &open(bytes)?;
        let mut object = Self::new(file.elf_header().e_flags(Le).0, version(file));
        let mut layout = (file.elf_header().e_type(Le) != elf::ET_REL).then(Layout::default);
        object.metadata = metadata_note(file)?.unwrap_or_default().to_vec();
        let placements = file.elf_section_table().iter().map(|header| object.merge(file, header, layout.as_mut()));
        let placements = placements.collect::<Result<Vec<_>>>()?;
        let numbers = object.read_symbols(file, &placements)?;
        match &mut layout {
            Some(layout) => object.restore_addresses(stored_addresses(file)?, layout),
            None => object.read_relocations(file, &placements, &numbers)?,
        }
        Ok((object, layout))
    }

    fn merge(
        &mut self,
        file: &Elf,
        header: &elf::SectionHeader64<Le>,
        layout: Option<&mut Layout>,
    ) -> Result<Placement> {
        let (flags, name) = (header.sh_flags(Le), file.elf_section_table().section_name(Le, header)?);
        let section = match header.sh_type(Le) {
            _ if !flags.contains(elf::SHF_ALLOC) || name == b".got" || name == b".relro_padding" => return Ok(None),
            elf::SHT_NOBITS => Section::Zeroed,
            elf::SHT_PROGBITS if flags.contains(elf::SHF_EXECINSTR) => Section::Text,
            elf::SHT_PROGBITS if flags.contains(elf::SHF_WRITE) => Section::Data,
            elf::SHT_PROGBITS => Section::ReadOnly,
            _ => return Ok(None),
        };
        let (contents, size, align) = (&mut self[section], header.sh_size(Le), header.sh_addralign(Le).max(1));
        if !align.is_power_of_two() {
            return Err(invalid(format!("a section is aligned to {align} bytes")));
        }
        check_growth(align, file)?;
        let (start, shift) = match layout.map(|layout| &mut layout.addresses[section as usize]) {
            Some(base) => {
                *base = if contents.align == 0 { header.sh_addr(Le) } else { *base };
                (header.sh_addr(Le).wrapping_sub(*base), base.wrapping_neg())
            }
            None => [contents.size().next_multiple_of(align); 2].into(),
        };
        if start.saturating_add(size) > MAX_IMAGE_BYTES {
            return Err(Error::TooLarge);
        }
        if start < contents.size() {
            return Err(invalid("its sections overlap or are out of order"));
        }
        contents.align = contents.align.max(align);
        if section == Section::Zeroed {
            contents.zeros = start + size;
        } else {
            check_growth(start + size, file)?;
            contents.bytes.resize(start as usize, 0);
            contents.bytes.extend_from_slice(header.data(Le, file.data())?);
        }
        Ok(Some((section, shift)))
    }

    /// Gives the new number of each of the file's symbols that has or needs an address.
    fn read_symbols(&mut self, file: &Elf, placements: &[Placement]) -> Result<Vec<Option<u32>>> {
        let (table, mut numbers) = (symbol_table(file), Vec::new());
        for (index, symbol) in table.enumerate() {
            let place = table.symbol_section(Le, symbol, index)?.and_then(|section| *placements.get(section.0)?);
            if place.is_none() && (symbol.is_local() || !symbol.is_undefined(Le)) {
                numbers.push(None);
                continue;
            }
            numbers.push(Some(self.add_symbol(Symbol {
                name: String::from_utf8_lossy(table.symbol_name(Le, symbol)?).into_owned(),
                section: place.map(|(section, _)| section),
                offset: place.map_or(0, |(_, shift)| shift.wrapping_add(symbol.st_value(Le))),
                size: symbol.st_size(Le),
                kind: symbol_kind(symbol).unwrap_or_default(),
                binding: match symbol.st_bind() {
                    elf::STB_LOCAL => Binding::Local,
                    elf::STB_WEAK => Binding::Weak,
                    _ => Binding::Global,
                },
                visibility: match symbol.st_visibility() {
                    elf::STV_DEFAULT => Visibility::Default,
                    elf::STV_PROTECTED => Visibility::Protected,
                    _ => Visibility::Hidden,
                },
            })));
        }
        Ok(numbers)
    }

    fn read_relocations(&mut self, file: &Elf, placements: &[Placement], numbers: &[Option<u32>]) -> Result<()> {
        for header in file.elf_section_table().iter() {
            let Some((entries, _)) = header.rela(Le, file.data())? else { continue };
            let Some(&Some((section, start))) = placements.get(header.sh_info(Le) as usize) else { continue };
            for entry in entries {
                let symbol = numbers.get(entry.r_sym(Le, false) as usize).copied().flatten();
                let symbol = symbol.ok_or_else(|| invalid("a relocation names a symbol that has no address"))?;
                let offset = start.saturating_add(entry.r_offset(Le));
                if offset >= self[section].bytes.len() as u64 {
                    return Err(invalid("a relocation lies outside its section"));
                }
                let kind = relocation_kind(entry.r_type(Le, false).0)?;
                self[section].relocations.push(Relocation { offset, kind, symbol, addend: entry.r_addend(Le) });
            }
            check_growth((self[section].relocations.len() * size_of::<elf::Rela64<Le>>()) as u64, file)?;
        }
        Ok(())
    }

    /// Names each stored address by the nearest symbol at or below it. One that lies in no section is a slot.
    fn restore_addresses(&mut self, stored: Vec<StoredAddress>, layout: &mut Layout) {
        let address = |symbol: &Symbol| Some(layout.addresses[symbol.section? as usize].wrapping_add(symbol.offset));
        let mut defined: Vec<_> =
            (0..).zip(&self.symbols).filter_map(|(number, symbol)| Some((address(symbol)?, number))).collect();
        defined.sort_unstable();
        let undefined = (0..).zip(&self.symbols).filter(|(_, symbol)| symbol.section.is_none());
        let undefined: HashMap<_, _> = undefined.map(|(number, symbol)| (symbol.name.clone(), number)).collect();
        for StoredAddress { place, kind, import, addend } in stored {
            let found = match import {
                Some(name) => undefined.get(&name).map(|&number| (0, number)),
                None => defined.get(defined.partition_point(|&(at, _)| at <= addend as u64).saturating_sub(1)).copied(),
            };
            let Some((at, symbol)) = found else { continue };
            let offsets = Section::ALL.map(|section| (section, place.wrapping_sub(layout.addresses[section as usize])));
            match offsets.into_iter().find(|&(section, offset)| offset < self[section].bytes.len() as u64) {
                Some((section, offset)) => {
                    self[section].relocations.push(Relocation {
                        offset,
                        kind,
                        symbol,
                        addend: addend.wrapping_sub_unsigned(at),
                    });
                }
                None => layout.slots.push((place, symbol)),
            }
        }
    }
}
