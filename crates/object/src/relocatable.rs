//! Reads a relocatable object back into an [`Object`], merging its sections by their permissions.

use object::read::elf::{FileHeader, Rela, SectionHeader, Sym};
use object::{LittleEndian as Le, elf};

use crate::read::{Elf, invalid, metadata_note, relocation_kind, symbol_kind, version};
use crate::{Binding, Error, MAX_IMAGE_BYTES, Object, Relocation, Result, Section, Symbol, Visibility};

/// Where an input section starts in the merged ones, if it is loaded at all.
type Placement = Option<(Section, u64)>;

pub(crate) fn read(file: &Elf) -> Result<Object> {
    let mut object = Object::new(file.elf_header().e_flags(Le).0, version(file));
    object.metadata = metadata_note(file)?.unwrap_or_default().to_vec();
    let sections = file.elf_section_table();
    let placements = sections.iter().map(|header| merge(&mut object, file, header)).collect::<Result<Vec<_>>>()?;
    let placement = |index: usize| placements.get(index).copied().flatten();

    let table = file.elf_symbol_table();
    let mut numbers = Vec::new();
    for (index, symbol) in table.enumerate() {
        let place = table.symbol_section(Le, symbol, index)?.and_then(|section| placement(section.0));
        let is_import = symbol.is_undefined(Le) && !symbol.is_local();
        let name = String::from_utf8_lossy(table.symbol_name(Le, symbol)?);
        numbers.push((place.is_some() || is_import).then(|| {
            object.add_symbol(Symbol {
                name: name.into_owned(),
                section: place.map(|(section, _)| section),
                offset: place.map_or(0, |(_, start)| start.wrapping_add(symbol.st_value(Le))),
                size: symbol.st_size(Le),
                kind: symbol_kind(symbol).unwrap_or_default(),
                binding: if symbol.is_local() { Binding::Local } else { Binding::Global },
                visibility: Visibility::Default,
            })
        }));
    }

    for header in sections.iter() {
        let Some((entries, _)) = header.rela(Le, file.data())? else { continue };
        let Some((section, start)) = placement(header.sh_info(Le) as usize) else { continue };
        for entry in entries {
            let symbol = numbers.get(entry.r_sym(Le, false) as usize).copied().flatten();
            let symbol = symbol.ok_or_else(|| invalid("a relocation names a symbol that has no address"))?;
            let offset = start.saturating_add(entry.r_offset(Le));
            if offset >= object[section].bytes.len() as u64 {
                return Err(invalid("a relocation lies outside its section"));
            }
            let kind = relocation_kind(entry.r_type(Le, false).0)?;
            object[section].relocations.push(Relocation { offset, kind, symbol, addend: entry.r_addend(Le) });
        }
    }
    Ok(object)
}

fn merge(object: &mut Object, file: &Elf, header: &elf::SectionHeader64<Le>) -> Result<Placement> {
    let flags = header.sh_flags(Le);
    let section = match header.sh_type(Le) {
        _ if !flags.contains(elf::SHF_ALLOC) => return Ok(None),
        elf::SHT_NOTE => return Ok(None),
        elf::SHT_NOBITS => Section::Zeroed,
        _ if flags.contains(elf::SHF_EXECINSTR) => Section::Text,
        _ if flags.contains(elf::SHF_WRITE) => Section::Data,
        _ => Section::ReadOnly,
    };
    let (contents, size, align) = (&mut object[section], header.sh_size(Le), header.sh_addralign(Le).max(1));
    if !align.is_power_of_two() {
        return Err(invalid("a section's alignment is not a power of two"));
    }
    if contents.size().saturating_add(size).saturating_add(align) > MAX_IMAGE_BYTES {
        return Err(Error::TooLarge);
    }
    let start = match section {
        Section::Zeroed => contents.append_zeros(size, align),
        _ => contents.append(header.data(Le, file.data())?, align),
    };
    Ok(Some((section, start)))
}
