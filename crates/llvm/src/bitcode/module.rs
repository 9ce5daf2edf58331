//! The module block, and the functions, variables and aliases that it declares.

use wavefold_ir::{Diagnostic, Function, Global, Linkage, Param, Position, Result, Type};

use super::constants::Source;
use super::record::too_short;
use super::stream::{Block, Item, Stream};
use super::{MAGIC, Reader, entry, malformed};
use crate::builder::{Builder, SymbolId, check_triple};

pub(super) mod block {
    pub const BLOCK_INFO: u64 = 0;
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_LISTS: u64 = 9;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const VALUE_NAMES: u64 = 14;
    pub const METADATA: u64 = 15;
    pub const ATTACHMENTS: u64 = 16;
    pub const TYPES: u64 = 17;
    pub const METADATA_KINDS: u64 = 22;
    pub const STRINGS: u64 = 23;
    pub const SCOPES: u64 = 26;
}

const VERSION: u64 = 1;
const TRIPLE: u64 = 2;
const DATA_LAYOUT: u64 = 3;
const ASSEMBLY: u64 = 4;
const VARIABLE: u64 = 7;
const FUNCTION: u64 = 8;
const ALIAS: u64 = 14;
const INDIRECT_FUNCTION: u64 = 18;

#[derive(Clone, Copy)]
enum Kind<'a> {
    Variable { is_constant: bool, initialiser: Option<u64>, align: u64 },
    Function { convention: u64, attributes: u64, body: Option<Block<'a>> },
    Alias { target: u64 },
}

#[derive(Clone, Copy)]
pub(super) struct GlobalEntry<'a> {
    name: &'a [u8],
    ty: u64,
    pub space: u64,
    linkage: Linkage,
    is_definition: bool,
    kind: Kind<'a>,
    symbol: Option<SymbolId>,
}

fn linkage(code: u64) -> Linkage {
    match code {
        0 | 2 | 5 | 6 | 15 => Linkage::External,
        3 | 9 | 13 | 14 => Linkage::Internal,
        _ => Linkage::Weak,
    }
}

/// Whether the calling convention is a kernel's.
pub(super) fn is_kernel(convention: u64, builder: &Builder) -> Result<bool> {
    match convention {
        0 | 8 | 9 | 75 => Ok(false),
        76 | 91 => Ok(true),
        _ => {
            const NAMES: [&str; 10] = ["vs", "gs", "ps", "cs", "", "", "hs", "", "ls", "es"];
            let name = NAMES.get(convention.wrapping_sub(87) as usize).filter(|name| !name.is_empty());
            let name = name.map_or(format!("cc {convention}"), |stage| format!("amdgpu_{stage}"));
            Err(builder.unsupported(format_args!("the calling convention `{name}`")))
        }
    }
}

impl<'a> Reader<'a> {
    pub(super) fn open(input: &'a [u8], is_library: bool, builder: &mut Builder) -> Result<Self> {
        let content = input.strip_prefix(MAGIC).ok_or_else(|| builder.error("this is not LLVM bitcode"))?;
        let blocks = Block::top_level(content)?;
        let find = |id, missing| blocks.iter().find(|block| block.id == id).ok_or_else(|| malformed(missing));
        let mut stream = Stream::default();
        stream.next_record(&mut find(block::STRINGS, "it has no string table")?.items())?;
        let mut reader = Self {
            strings: stream.blob,
            stream,
            is_library,
            types: Vec::new(),
            attributes: Default::default(),
            scopes: Vec::new(),
            alloca_space: 0,
            globals: Vec::new(),
            exports: Default::default(),
            wanted: Vec::new(),
            values: Default::default(),
            metadata: Default::default(),
            instructions: Vec::new(),
            next_position: (builder.keeps_lines && !is_library).then_some(0),
            operands: Vec::new(),
            arguments: Vec::new(),
        };
        reader.read_module(*find(block::MODULE, "it has no module")?, builder)?;
        Ok(reader)
    }

    fn read_module(&mut self, module: Block<'a>, builder: &mut Builder) -> Result<()> {
        let (mut items, mut bodies, mut attribute_lists) = (module.items(), Vec::new(), Vec::new());
        while let Some(item) = self.stream.next(&mut items)? {
            let Item::Block(inner) = item else {
                self.module_record(builder)?;
                continue;
            };
            match inner.id {
                block::BLOCK_INFO => self.stream.read_block_info(inner)?,
                block::ATTRIBUTE_GROUPS => self.read_attributes(inner)?,
                block::ATTRIBUTE_LISTS => attribute_lists.push(inner),
                block::TYPES => self.read_types(inner, builder)?,
                block::CONSTANTS => self.read_constants(inner)?,
                block::METADATA | block::METADATA_KINDS => self.read_metadata(inner)?,
                block::FUNCTION => bodies.push(inner),
                block::SCOPES => {
                    let mut scopes = inner.items();
                    while self.stream.next_record(&mut scopes)?.is_some() {
                        self.scopes.push(self.stream.record.bytes());
                    }
                }
                _ => {}
            }
        }
        attribute_lists.into_iter().try_for_each(|lists| self.read_attributes(lists))?;
        let mut bodies = bodies.into_iter();
        for global in self.globals.iter_mut().filter(|global| global.is_definition) {
            if let Kind::Function { body, .. } = &mut global.kind {
                *body = Some(bodies.next().ok_or_else(|| malformed("a function's body is missing"))?);
            }
        }
        Ok(())
    }

    fn module_record(&mut self, builder: &mut Builder) -> Result<()> {
        let record = &self.stream.record;
        let (ty, space, linkage_code, is_definition, kind) = match (record.code(), record.rest()) {
            (VERSION, [2]) => return Ok(()),
            (VERSION, _) => return Err(builder.unsupported("this version of the bitcode format")),
            (TRIPLE, _) => return check_triple(&String::from_utf8_lossy(&record.bytes()), Position::UNKNOWN),
            (DATA_LAYOUT, _) => {
                let layout = String::from_utf8_lossy(&record.bytes()).into_owned();
                self.alloca_space =
                    layout.split('-').find_map(|part| part.strip_prefix('A')?.parse().ok()).unwrap_or(0);
                return Ok(());
            }
            (ASSEMBLY, _) => return Err(builder.unsupported("`module asm`")),
            (INDIRECT_FUNCTION, _) => return Err(builder.unsupported("`ifunc`")),
            (VARIABLE, &[_, _, ty, flags, initialiser, linkage, align, ref more @ ..]) => {
                if more.get(2).is_some_and(|&mode| mode != 0) {
                    return Err(builder.unsupported("`thread_local`"));
                }
                let is_constant = flags & 1 == 1 && more.get(4).is_none_or(|&set_outside| set_outside == 0);
                let kind = Kind::Variable { is_constant, initialiser: initialiser.checked_sub(1), align };
                (ty, flags >> 2, linkage, initialiser != 0, kind)
            }
            (FUNCTION, &[_, _, ty, convention, is_declaration, linkage, attributes, ..]) => {
                (ty, 0, linkage, is_declaration == 0, Kind::Function { convention, attributes, body: None })
            }
            (ALIAS, &[_, _, ty, space, target, linkage, ..]) => (ty, space, linkage, true, Kind::Alias { target }),
            (VARIABLE | FUNCTION | ALIAS, _) => return Err(too_short()),
            _ => return Ok(()),
        };
        let name = self.strings.get(record.rest()[0] as usize..).and_then(|rest| rest.get(..record.rest()[1] as usize));
        let name = name.ok_or_else(|| malformed("a name lies outside the string table"))?;
        let global = GlobalEntry { name, ty, space, linkage: linkage(linkage_code), is_definition, kind, symbol: None };
        if self.is_library && is_definition && global.linkage != Linkage::Internal {
            self.exports.insert(name, self.globals.len());
        }
        self.values.declare(Source::Global(self.globals.len()));
        self.globals.push(global);
        Ok(())
    }

    /// The first use of what is private to a library makes it wanted; the rest is found by name.
    #[inline]
    pub(super) fn symbol(&mut self, index: usize, builder: &mut Builder) -> Result<SymbolId> {
        let global = &mut self.globals[index];
        if let Some(symbol) = global.symbol {
            return Ok(symbol);
        }
        let is_private = self.is_library && global.linkage == Linkage::Internal;
        let symbol = if is_private || global.name.is_empty() {
            builder.private_symbol(global.name)?
        } else {
            builder.symbol(global.name)?
        };
        if is_private {
            self.wanted.push(index);
        }
        Ok(*global.symbol.insert(symbol))
    }

    /// Adds a function, a variable or an alias to the module.
    pub(super) fn define(&mut self, index: usize, builder: &mut Builder) -> Result<()> {
        let (symbol, global) = (self.symbol(index, builder)?, self.globals[index]);
        let linkage = if self.is_library { Linkage::Internal } else { global.linkage };
        let defined = match global.kind {
            Kind::Function { body: None, .. } if global.name.starts_with(b"llvm.") => Ok(()),
            Kind::Function { convention, attributes, body } => {
                self.header(&global, convention, attributes, builder).and_then(|header| {
                    let header = Function { name: builder.name(symbol).to_owned(), linkage, ..header };
                    match body {
                        Some(body) => self.read_body(header, body, builder).and_then(|()| builder.end_function(symbol)),
                        None => builder.define_function(symbol, header),
                    }
                })
            }
            Kind::Variable { .. } => self.define_variable(symbol, &GlobalEntry { linkage, ..global }, builder),
            Kind::Alias { target } => {
                self.value(target, builder).and_then(|target| builder.define_alias(symbol, target))
            }
        };
        self.values.forget();
        defined.map_err(|error: Diagnostic| error.note(format!("in `{}`", builder.name(symbol))))
    }

    fn header(
        &self,
        global: &GlobalEntry,
        convention: u64,
        attributes: u64,
        builder: &mut Builder,
    ) -> Result<Function> {
        let signature = self.signature(global.ty)?;
        let params =
            signature.params.iter().map(|&ty| builder.sized(self.ty(ty)?).map(Param::new)).collect::<Result<_>>()?;
        let (result, is_kernel) = (self.ty(signature.result)?, is_kernel(convention, builder)?);
        let mut header = Function { params, result, is_kernel, ..Function::default() };
        builder.is_variadic = signature.has_variable_arguments;
        if builder.is_variadic {
            Builder::add_variadic_parameter(&mut header);
        }
        for group in self.attributes.list(attributes)? {
            if let Some(param) = header.params.get_mut(group.part.wrapping_sub(1) as usize) {
                param.attributes = group.flags;
                param.align = group.align.map(|bytes| builder.alignment(bytes)).transpose()?;
                param.pointee = group
                    .pointee
                    .map(|ty| self.ty(ty))
                    .transpose()?
                    .map(|ty| (builder.size_of(ty), builder.align_of(ty)));
            }
        }
        Ok(Function { attributes: self.attributes.of_function(attributes)?, ..header })
    }

    fn define_variable(&mut self, symbol: SymbolId, global: &GlobalEntry, builder: &mut Builder) -> Result<()> {
        let Kind::Variable { is_constant, initialiser, align } = global.kind else { return Ok(()) };
        let (ty, pointer): (Type, Type) = (builder.sized(self.ty(global.ty)?)?, builder.pointer_type(global.space)?);
        let Some(blank) = builder.new_global(symbol, ty, pointer)? else { return Ok(()) };
        let align = super::memory::alignment(align)?.unwrap_or(blank.align);
        let mut variable =
            Global { linkage: global.linkage, is_constant, is_declaration: initialiser.is_none(), align, ..blank };
        if let Some(initialiser) = initialiser {
            self.initialise(&mut variable, 0, ty, initialiser, builder)?;
        }
        builder.define_global(symbol, variable)
    }

    pub(super) fn scope(&self, number: u64, builder: &Builder) -> Result<(wavefold_ir::Scope, bool)> {
        let name = entry(&self.scopes, number)?;
        crate::builder::scope_named(name)
            .ok_or_else(|| builder.unsupported(format_args!("the scope `{}`", name.escape_ascii())))
    }
}
