//! DWARF line tables, with the one unit and the functions through which tools find them.

use gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, LineProgram, LineString, RelocateWriter, Relocation, Sections,
};
use gimli::{Encoding, Format, LineEncoding, LittleEndian, SectionId};

use crate::{Object, Result};

/// The version that needs no string sections.
const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: 8 };

/// Where the code from an offset in its function on comes from.
#[derive(Clone, Copy, Debug)]
pub struct LineRow {
    pub offset: u64,
    /// An index into the files.
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

/// A section that is not loaded. Its references are to symbols, or to the starts of such sections.
#[derive(Clone, Debug)]
pub(crate) struct DebugSection {
    pub id: SectionId,
    pub bytes: EndianVec<LittleEndian>,
    pub relocations: Vec<Relocation>,
}

impl RelocateWriter for DebugSection {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

/// DWARF's strings end at a zero byte, and an empty one ends a list.
fn string(text: &[u8]) -> Vec<u8> {
    let text = text.split(|&byte| byte == 0).next().filter(|text| !text.is_empty());
    text.unwrap_or(b".").to_vec()
}

impl Object {
    /// `files` are folders and names. `functions` are defined symbols in the order of their addresses, each with its
    /// rows by rising offset.
    pub fn add_line_tables(&mut self, files: &[[Vec<u8>; 2]], functions: &[(u32, Vec<LineRow>)]) -> Result<()> {
        let (Some([folder, name]), Some(first), Some(last)) = (files.first(), functions.first(), functions.last())
        else {
            return Ok(());
        };
        let line_string = |text: &[u8]| LineString::String(string(text));
        let encoding = LineEncoding { minimum_instruction_length: 4, ..LineEncoding::default() };
        let mut program = LineProgram::new(ENCODING, encoding, line_string(folder), None, line_string(name), None);
        let file_ids = Vec::from_iter(files.iter().map(|[folder, name]| {
            let folder = program.add_directory(line_string(folder));
            program.add_file(line_string(name), folder, None)
        }));
        let (mut dwarf, start_of) = (DwarfUnit::new(ENCODING), |symbol| Address::Symbol { symbol, addend: 0 });
        let root = dwarf.unit.root();
        let mut describe = |entry: Option<_>, name: &[u8], symbol: u32, size: u64| {
            let entry = entry.unwrap_or_else(|| dwarf.unit.add(root, gimli::DW_TAG_subprogram));
            let entry = dwarf.unit.get_mut(entry);
            entry.set(gimli::DW_AT_name, AttributeValue::String(string(name)));
            entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(start_of(symbol as usize)));
            entry.set(gimli::DW_AT_high_pc, AttributeValue::Udata(size));
        };
        let (start, end) = (&self.symbols[first.0 as usize], &self.symbols[last.0 as usize]);
        describe(Some(root), name, first.0, end.offset + end.size - start.offset);
        for (number, rows) in functions {
            let symbol = &self.symbols[*number as usize];
            describe(None, symbol.name.as_bytes(), *number, symbol.size);
            program.begin_sequence(Some(start_of(*number as usize)));
            for &LineRow { offset, file, line, column } in rows {
                let row = program.row();
                (row.address_offset, row.file) = (offset, file_ids[file as usize]);
                (row.line, row.column) = (line.into(), column.into());
                program.generate_row();
            }
            program.end_sequence(symbol.size);
        }
        dwarf.unit.get_mut(root).set(gimli::DW_AT_comp_dir, AttributeValue::String(string(folder)));
        dwarf.unit.line_program = program;
        let blank =
            DebugSection { id: SectionId::DebugInfo, bytes: EndianVec::new(LittleEndian), relocations: Vec::new() };
        let mut sections = Sections::new(blank);
        dwarf.write(&mut sections)?;
        sections.for_each(|id, section| {
            self.debug.extend((!section.bytes.slice().is_empty()).then(|| DebugSection { id, ..section.clone() }));
            Ok(())
        })
    }
}
