//! Puts compiled functions, descriptors, metadata and global variables together into one object.

use wavefold_abi::{FunctionAbi, Input, ModuleAbi, Resources};
use wavefold_allocate::Usage;
use wavefold_finish::{Code, Reference};
use wavefold_ir::{self as ir, Diagnostic, Global, Linkage, Module, Position, Result, SourcePlace};
use wavefold_isa::Target;
use wavefold_object::{
    Binding, KernelMetadata, LineRow, MAX_IMAGE_BYTES, Metadata, Object, Relocation, RelocationKind, Section, Symbol,
    SymbolKind, Visibility,
};

use crate::prologue;

/// For a module that does not name one.
const DEFAULT_VERSION: u32 = 6;
/// Scalar loads read whole dwords, so each variable has some to itself.
const DWORD: u64 = 4;

pub(crate) struct Linker<'a> {
    pub module: &'a Module,
    pub abi: &'a ModuleAbi,
    pub target: &'a Target,
    /// These two are by function number.
    pub code: &'a [Option<Code>],
    pub usage: &'a [Option<Usage>],
}

/// The object's symbol for each global and then for each function, as `p_address` numbers them.
struct Symbols(Vec<Option<u32>>);

impl Linker<'_> {
    pub fn run(&self, object: &mut Object) -> Result<Metadata> {
        let Self { module, abi, target, .. } = *self;
        object.reset(target.elf_flags(), module.code_object_version.unwrap_or(DEFAULT_VERSION) as u8);
        let symbols = self.declare(object)?;
        let recursive = self.recursive_usage();
        let (mut kernels, mut lines) = (Vec::new(), Vec::new());
        // Descriptors come before data: tinygrad's loader looks for one at the start of `.rodata`.
        for (number, code) in self.code.iter().enumerate() {
            let Some(code) = code else { continue };
            let symbol = self.symbol(&symbols, module.globals.len() + number)?;
            self.add_code(object, &symbols, number, code)?;
            if !module.lines.places.is_empty() {
                lines.push((symbol, self.line_rows(code, &object.symbols[symbol as usize])));
            }
            if module.functions[number].is_kernel {
                kernels.push(self.describe_kernel(object, number, symbol, &recursive)?);
            }
        }
        object
            .add_line_tables(&module.lines.files, &lines)
            .map_err(|error| Diagnostic::error(Position::UNKNOWN, error.to_string()))?;
        wavefold_finish::pad_end(target, &mut object[Section::Text].bytes);
        for &number in &abi.data {
            self.add_global(object, &symbols, number as usize)?;
        }
        let metadata = wavefold_abi::module_metadata(module, kernels, target);
        metadata.write_message_pack(&mut object.metadata);
        Ok(metadata)
    }

    fn declare(&self, object: &mut Object) -> Result<Symbols> {
        let Module { functions, globals, .. } = self.module;
        let mut symbols = vec![None; globals.len() + functions.len()];
        let mut declare = |index: usize, name: &str, position, kind, linkage| {
            if name.strip_suffix(".kd").is_some_and(|kernel| functions.iter().any(|f| f.is_kernel && f.name == kernel))
            {
                let message = format!("the name `{}` belongs to a kernel's descriptor", name.escape_debug());
                return Err(Diagnostic::error(position, message));
            }
            let (binding, visibility) = match linkage {
                Linkage::External => (Binding::Global, Visibility::Protected),
                Linkage::Weak => (Binding::Weak, Visibility::Protected),
                Linkage::Internal => (Binding::Local, Visibility::Default),
            };
            let symbol = Symbol { name: name.into(), kind, binding, visibility, ..Symbol::default() };
            symbols[index] = Some(object.add_symbol(symbol));
            Ok(())
        };
        for (number, function) in functions.iter().enumerate().filter(|&(number, _)| self.code[number].is_some()) {
            // Callable functions have a convention of our own, so no other object may call them.
            let linkage = if function.is_kernel { function.linkage } else { Linkage::Internal };
            declare(globals.len() + number, &function.name, function.position, SymbolKind::Function, linkage)?;
        }
        for &number in &self.abi.data {
            let global = &globals[number as usize];
            if !global.is_declaration {
                declare(number as usize, &global.name, global.position, SymbolKind::Data, global.linkage)?;
            }
        }
        Ok(Symbols(symbols))
    }

    fn symbol(&self, symbols: &Symbols, index: usize) -> Result<u32> {
        symbols.0[index].ok_or_else(|| {
            let Module { functions, globals, .. } = self.module;
            let (name, position, why) = match globals.get(index) {
                Some(global) if global.space == ir::space::LOCAL => {
                    (&global.name, global.position, "is in LDS, so no initialiser can hold its address")
                }
                Some(global) => (&global.name, global.position, "is used but not defined"),
                None => {
                    let function = &functions[index - globals.len()];
                    (&function.name, function.position, "is used but not defined")
                }
            };
            Diagnostic::error(position, format!("`{}` {why}", name.escape_debug()))
        })
    }

    fn add_code(&self, object: &mut Object, symbols: &Symbols, number: usize, code: &Code) -> Result<()> {
        let first_function = self.module.globals.len();
        let text = &mut object[Section::Text];
        text.align = Object::KERNEL_ALIGN;
        let is_kernel = self.module.functions[number].is_kernel;
        if is_kernel {
            prologue::align_kernel(&mut text.bytes, self.target);
        }
        let entry = text.size();
        let abi: &FunctionAbi = &self.abi.functions[number];
        if is_kernel && abi.preloaded_registers().dwords > 0 {
            prologue::load_arguments(
                &mut text.bytes,
                abi.register(Input::KernargPtr),
                abi.preloaded_registers(),
                self.target,
            );
        }
        let start = text.append(&code.bytes, DWORD);
        for fixup in &code.fixups {
            let symbol = match fixup.to {
                Reference::Symbol(index) => self.symbol(symbols, index as usize)?,
                Reference::Function(callee) => self.symbol(symbols, first_function + callee as usize)?,
            };
            for (place, kind) in
                [(fixup.low, RelocationKind::Relative32Low), (fixup.high, RelocationKind::Relative32High)]
            {
                let addend = i64::from(fixup.addend) + i64::from(place) - i64::from(fixup.base);
                text.relocations.push(Relocation { offset: start + u64::from(place), kind, symbol, addend });
            }
        }
        let size = text.size() - entry;
        define(object, self.symbol(symbols, first_function + number)?, Section::Text, entry, size);
        Ok(())
    }

    /// The first row also covers what comes before its instruction.
    fn line_rows(&self, code: &Code, function: &Symbol) -> Vec<LineRow> {
        let prologue = function.size - code.bytes.len() as u64;
        let mut rows = Vec::from_iter(code.origins.iter().filter_map(|&(offset, origin)| {
            let SourcePlace { file, line, column } = self.module.lines.at(Position(origin))?;
            Some(LineRow { offset: prologue + u64::from(offset), file, line, column })
        }));
        rows.dedup_by_key(|row| (row.file, row.line, row.column));
        rows.iter_mut().take(1).for_each(|first| first.offset = 0);
        rows
    }

    /// Enough for any recursive function. The usage of each leaves out the others in its cycle.
    fn recursive_usage(&self) -> Resources {
        let recursive = self.usage.iter().zip(&self.abi.functions).filter(|(_, abi)| abi.is_recursive);
        recursive
            .filter_map(|(usage, _)| usage.as_ref())
            .fold(Resources::default(), |most, usage| resources(usage, &most))
    }

    fn describe_kernel(
        &self,
        object: &mut Object,
        number: usize,
        symbol: u32,
        recursive: &Resources,
    ) -> Result<KernelMetadata> {
        let (kernel, abi) = (&self.module.functions[number], &self.abi.functions[number]);
        let usage = self.usage[number].as_ref().expect("a function with code has been allocated");
        let mut used = resources(usage, &if usage.is_recursive { *recursive } else { Resources::default() });
        if kernel.has_dynamic_stack {
            // The stack's pointer takes the last dword.
            (used.has_dynamic_stack, used.scratch_bytes) = (true, used.scratch_bytes + DWORD as u32);
        }
        used.code_bytes = object.symbols[symbol as usize].size as u32;
        object.add_descriptor(symbol, &abi.descriptor(kernel, &used, self.target)?);
        abi.metadata(self.module, kernel, &used, self.target)
    }

    fn add_global(&self, object: &mut Object, symbols: &Symbols, number: usize) -> Result<()> {
        let (global, symbol): (&Global, _) = (&self.module.globals[number], self.symbol(symbols, number)?);
        let section = match global {
            // The loader fills in stored addresses.
            _ if !global.addresses.is_empty() => Section::Data,
            _ if global.is_constant => Section::ReadOnly,
            _ if global.data.iter().all(|&byte| byte == 0) => Section::Zeroed,
            _ => Section::Data,
        };
        let align = u64::from(global.align).max(DWORD);
        let so_far: u64 = Section::ALL.into_iter().map(|section| object[section].size()).sum();
        if global.size.saturating_add(so_far + align) > MAX_IMAGE_BYTES {
            let (name, size) = (global.name.escape_debug(), global.size);
            let message = format!("`{name}` takes {size} bytes, and a code object can have {MAX_IMAGE_BYTES} in all");
            return Err(Diagnostic::error(global.position, message));
        }
        let (contents, padded) = (&mut object[section], global.size.next_multiple_of(DWORD));
        let start = if section == Section::Zeroed {
            contents.append_zeros(padded, align)
        } else {
            let start = contents.append(&global.data, align);
            contents.bytes.resize((start + padded) as usize, 0);
            start
        };
        for stored in &global.addresses {
            let index = match stored.symbol {
                ir::Symbol::Global(number) => number as usize,
                ir::Symbol::Function(number) => self.module.globals.len() + number as usize,
            };
            let (offset, symbol) = (start + stored.offset, self.symbol(symbols, index)?);
            let (kind, addend) = match (stored.is_relative, stored.is_wide) {
                (false, _) => (RelocationKind::Absolute64, stored.addend),
                (true, true) => (RelocationKind::Relative64, stored.addend.wrapping_add_unsigned(stored.offset)),
                (true, false) => (RelocationKind::Relative32, stored.addend.wrapping_add_unsigned(stored.offset)),
            };
            contents.relocations.push(Relocation { offset, kind, symbol, addend });
        }
        define(object, symbol, section, start, global.size);
        Ok(())
    }
}

fn define(object: &mut Object, symbol: u32, section: Section, offset: u64, size: u64) {
    let symbol = &mut object.symbols[symbol as usize];
    (symbol.section, symbol.offset, symbol.size) = (Some(section), offset, size);
}

/// A function's usage, with at least the registers of `least`.
fn resources(usage: &Usage, least: &Resources) -> Resources {
    Resources {
        sgprs: usage.sgprs.max(least.sgprs),
        vgprs: usage.vgprs.max(least.vgprs),
        agprs: usage.agprs.max(least.agprs),
        uses_vcc: usage.uses_vcc || least.uses_vcc,
        scratch_bytes: usage.scratch_bytes,
        has_dynamic_stack: usage.is_recursive,
        spilled_sgprs: usage.spilled_sgprs,
        spilled_vgprs: usage.spilled_vgprs,
        code_bytes: 0,
    }
}
