//! Reads a code object as the loader would see it.

use std::collections::HashMap;
use std::ops::Range;

use object::read::elf::{ElfFile64, FileHeader, ProgramHeader, Rela, SectionHeader, Sym, SymbolTable};
use object::{LittleEndian as Le, SymbolIndex, elf};

use crate::relocation::LOAD_ADDRESS;
use crate::{
    ABI_VERSION_BIAS, Descriptor, Error, KernelMetadata, MAX_IMAGE_BYTES, Metadata, NOTE_METADATA, NOTE_OWNER, Object,
    RelocationKind, Result, SymbolKind,
};

const MAX_GROWTH_BYTES: u64 = 16 << 20;

pub(crate) type Elf<'a> = ElfFile64<'a, Le>;

/// A loaded code object. Addresses are offsets into `image`.
#[derive(Clone, Debug)]
pub struct CodeObject {
    /// ELF's `e_flags`, which name the target.
    pub flags: u32,
    /// The code object version.
    pub version: u8,
    /// All segments at their addresses, with stored addresses not yet filled in: see [`CodeObject::image_at`].
    pub image: Vec<u8>,
    pub segments: Vec<Segment>,
    /// Sorted by address.
    pub symbols: Vec<LoadedSymbol>,
    /// In the order of their descriptors.
    pub kernels: Vec<Kernel>,
    /// The whole note, if there is one.
    pub metadata: Option<Metadata>,
    stored_addresses: Vec<StoredAddress>,
}

#[derive(Clone, Debug)]
pub struct Segment {
    pub addresses: Range<u64>,
    pub is_writable: bool,
    pub is_executable: bool,
}

#[derive(Clone, Debug)]
pub struct LoadedSymbol {
    pub name: String,
    pub address: u64,
    /// A function that states no size reaches to the next function, or to the end of its segment.
    pub size: u64,
    pub kind: SymbolKind,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    pub descriptor: Descriptor,
    pub descriptor_address: u64,
    /// From the entry point to the end of the kernel's own function.
    pub code: Range<u64>,
    /// Assembly need not describe its kernels.
    pub metadata: Option<KernelMetadata>,
}

#[derive(Clone, Debug)]
pub(crate) struct StoredAddress {
    pub place: u64,
    pub kind: RelocationKind,
    /// A symbol that the object does not define. Without one, `addend` is an address in the image.
    pub import: Option<String>,
    pub addend: i64,
}

pub(crate) fn open(bytes: &[u8]) -> Result<Elf<'_>> {
    let file = Elf::parse(bytes)?;
    let is_ours = file.elf_header().e_machine(Le) == elf::EM_AMDGPU;
    if !is_ours {
        return Err(invalid("it is not for an AMD GPU"));
    }
    // Many symbols can share one long name.
    for table in [file.elf_symbol_table(), file.elf_dynamic_symbol_table()] {
        table.iter().try_fold(0, |total, symbol| {
            let total = total + table.symbol_name(Le, symbol).map_or(0, |name| name.len() as u64);
            check_growth(total, &file).map(|()| total)
        })?;
    }
    Ok(file)
}

/// The full table, or in a stripped file the loader's.
pub(crate) fn symbol_table<'a, 'b>(file: &'b Elf<'a>) -> &'b SymbolTable<'a, elf::FileHeader64<Le>> {
    let full = file.elf_symbol_table();
    if full.is_empty() { file.elf_dynamic_symbol_table() } else { full }
}

pub(crate) fn invalid(why: impl Into<String>) -> Error {
    Error::Invalid(why.into())
}

/// Keeps a small file from standing for a great many bytes, by gaps or by parts that overlap.
pub(crate) fn check_growth(bytes: u64, file: &Elf) -> Result<()> {
    let is_modest = bytes <= file.data().len() as u64 + MAX_GROWTH_BYTES;
    if is_modest {
        Ok(())
    } else {
        Err(invalid(format!("its gaps and overlaps add more than {} MiB", MAX_GROWTH_BYTES >> 20)))
    }
}

impl CodeObject {
    /// Reads a linked code object, or links and reads a relocatable one.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let file = open(bytes)?;
        let header = file.elf_header();
        if header.e_type(Le) == elf::ET_REL {
            let mut linked = Vec::new();
            Object::read(bytes)?.0.link(&mut linked)?;
            return Self::parse(&linked);
        }
        let mut object = Self {
            flags: header.e_flags(Le).0,
            version: version(&file),
            image: Vec::new(),
            segments: Vec::new(),
            symbols: Vec::new(),
            kernels: Vec::new(),
            metadata: metadata_note(&file)?.map(Metadata::from_message_pack).transpose()?,
            stored_addresses: stored_addresses(&file)?,
        };
        object.load_segments(&file)?;
        object.load_symbols(&file)?;
        object.kernels = object.find_kernels()?;
        Ok(object)
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }

    /// Kernels and callable functions, by address. Their bytes lie within an executable segment.
    pub fn functions(&self) -> impl Iterator<Item = &LoadedSymbol> {
        self.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function)
    }

    /// The bytes of a segment, a function or a kernel's code.
    pub fn bytes(&self, addresses: Range<u64>) -> &[u8] {
        &self.image[addresses.start as usize..addresses.end as usize]
    }

    /// The image as it is when loaded at `base`.
    pub fn image_at(&self, base: u64) -> Result<Vec<u8>> {
        let mut image = self.image.clone();
        for StoredAddress { place, kind, import, addend } in &self.stored_addresses {
            if let Some(name) = import {
                return Err(Error::Undefined(name.clone()));
            }
            let address = addend.wrapping_add_unsigned(base);
            let filled = image.get_mut(*place as usize..).and_then(|place| kind.fill(place, address));
            filled.ok_or_else(|| invalid(format!("the relocation at {place:#x} does not fit")))?;
        }
        Ok(image)
    }

    fn load_segments(&mut self, file: &Elf) -> Result<()> {
        let mut contents = Vec::new();
        let end_of = |segments: &[Segment]| segments.last().map_or(0, |segment| segment.addresses.end);
        for header in file.elf_program_headers().iter().filter(|header| header.p_type(Le) == elf::PT_LOAD) {
            let bytes = header.data(Le, file.data()).map_err(|()| invalid("a segment lies outside the file"))?;
            let start = header.p_vaddr(Le);
            let end = start.saturating_add(header.p_memsz(Le).max(bytes.len() as u64));
            if end > MAX_IMAGE_BYTES {
                return Err(Error::TooLarge);
            }
            if start < end_of(&self.segments) {
                return Err(invalid("its segments overlap or are out of order"));
            }
            contents.push((start as usize, bytes));
            let flags = header.p_flags(Le);
            if flags.contains(elf::PF_X) {
                check_growth(end - start, file)?;
            }
            let (is_writable, is_executable) = (flags.contains(elf::PF_W), flags.contains(elf::PF_X));
            self.segments.push(Segment { addresses: start..end, is_writable, is_executable });
        }
        check_growth(contents.iter().map(|(_, bytes)| bytes.len() as u64).sum(), file)?;
        // Zeros that are made this way take no memory until they are touched.
        self.image = vec![0; end_of(&self.segments) as usize];
        for (start, bytes) in contents {
            self.image[start..][..bytes.len()].copy_from_slice(bytes);
        }
        Ok(())
    }

    /// The end of the executable segment that holds `address`.
    fn code_end(&self, address: u64) -> Option<u64> {
        let segment = self.segments.get(self.segments.partition_point(|segment| segment.addresses.end <= address))?;
        (segment.is_executable && segment.addresses.start <= address).then_some(segment.addresses.end)
    }

    fn load_symbols(&mut self, file: &Elf) -> Result<()> {
        let table = symbol_table(file);
        for (index, symbol) in table.enumerate() {
            let (Some(kind), Some(_)) = (symbol_kind(symbol), table.symbol_section(Le, symbol, index)?) else {
                continue;
            };
            let name = String::from_utf8_lossy(table.symbol_name(Le, symbol)?).into_owned();
            let address = symbol.st_value(Le);
            let kind =
                if kind == SymbolKind::Function && self.code_end(address).is_none() { SymbolKind::Label } else { kind };
            self.symbols.push(LoadedSymbol { name, address, size: symbol.st_size(Le), kind });
        }
        self.symbols.sort_by_key(|symbol| symbol.address);
        let starts: Vec<u64> = self.functions().map(|function| function.address).collect();
        for index in 0..self.symbols.len() {
            let LoadedSymbol { address, size, kind, .. } = self.symbols[index];
            if let (SymbolKind::Function, Some(limit)) = (kind, self.code_end(address)) {
                let next = starts.get(starts.partition_point(|&start| start <= address)).map_or(limit, |&next| next);
                let size = if size == 0 { next - address } else { size };
                self.symbols[index].size = size.min(limit - address);
            }
        }
        Ok(())
    }

    fn find_kernels(&self) -> Result<Vec<Kernel>> {
        let described = self.metadata.iter().flat_map(|metadata| &metadata.kernels);
        let described: HashMap<&str, &KernelMetadata> = described.map(|kernel| (&*kernel.symbol, kernel)).collect();
        let sizes: HashMap<u64, u64> = self.functions().map(|function| (function.address, function.size)).collect();
        let mut kernels = Vec::new();
        for symbol in self.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Data) {
            let Some(name) = symbol.name.strip_suffix(".kd") else { continue };
            let misplaced = |what| invalid(format!("the {what} of `{}` lies outside its segment", name.escape_debug()));
            let bytes = self.image.get(symbol.address as usize..).and_then(<[u8]>::first_chunk);
            let descriptor = Descriptor::from_bytes(bytes.ok_or_else(|| misplaced("descriptor"))?);
            let entry = symbol.address.wrapping_add_signed(descriptor.entry_offset());
            let limit = self.code_end(entry).ok_or_else(|| misplaced("entry point"))?;
            kernels.push(Kernel {
                name: name.into(),
                descriptor,
                descriptor_address: symbol.address,
                code: entry..sizes.get(&entry).map_or(limit, |size| entry + size),
                metadata: described.get(&*symbol.name).map(|&metadata| metadata.clone()),
            });
        }
        Ok(kernels)
    }
}

pub(crate) fn version(file: &Elf) -> u8 {
    file.elf_header().e_ident().abi_version.saturating_add(ABI_VERSION_BIAS)
}

pub(crate) fn symbol_kind(symbol: &elf::Sym64<Le>) -> Option<SymbolKind> {
    match symbol.st_type() {
        elf::STT_NOTYPE => Some(SymbolKind::Label),
        elf::STT_FUNC => Some(SymbolKind::Function),
        elf::STT_OBJECT => Some(SymbolKind::Data),
        _ => None,
    }
}

pub(crate) fn relocation_kind(number: u32) -> Result<RelocationKind> {
    RelocationKind::from_number(number).ok_or_else(|| invalid(format!("unknown relocation type {number}")))
}

pub(crate) fn metadata_note<'a>(file: &Elf<'a>) -> Result<Option<&'a [u8]>> {
    for section in file.elf_section_table().iter() {
        for note in section.notes(Le, file.data())?.into_iter().flatten() {
            let note = note?;
            if note.name() == NOTE_OWNER && note.n_type(Le).0 == NOTE_METADATA {
                return Ok(Some(note.desc()));
            }
        }
    }
    Ok(None)
}

pub(crate) fn stored_addresses(file: &Elf) -> Result<Vec<StoredAddress>> {
    let (mut found, mut name_bytes, symbols) = (Vec::new(), 0, file.elf_dynamic_symbol_table());
    for section in file.elf_section_table().iter().filter(|section| section.sh_flags(Le).contains(elf::SHF_ALLOC)) {
        for entry in section.rela(Le, file.data())?.into_iter().flat_map(|(entries, _)| entries) {
            let (place, addend) = (entry.r_offset(Le), entry.r_addend(Le));
            let (kind, import, addend) = match entry.r_type(Le, false).0 {
                LOAD_ADDRESS => (RelocationKind::Absolute64, None, addend),
                number => {
                    let symbol = symbols.symbol(SymbolIndex(entry.r_sym(Le, false) as usize))?;
                    let name = String::from_utf8_lossy(symbols.symbol_name(Le, symbol)?);
                    name_bytes += name.len() as u64;
                    check_growth(name_bytes, file)?;
                    let import = symbol.is_undefined(Le).then(|| name.into_owned());
                    (relocation_kind(number)?, import, addend.wrapping_add_unsigned(symbol.st_value(Le)))
                }
            };
            if !kind.is_absolute() {
                return Err(invalid(format!("the loader cannot resolve the relative reference at {place:#x}")));
            }
            found.push(StoredAddress { place, kind, import, addend });
        }
        check_growth((found.len() * size_of::<elf::Rela64<Le>>()) as u64, file)?;
    }
    Ok(found)
}
