//! Prints a whole object as text that assembles to the same bytes, relocations and metadata.

mod code;
mod lines;
mod names;

use std::collections::VecDeque;
use std::fmt::Write;
use std::ops::Range;

pub use code::{disassemble_bytes, list_encoding, words_of};
use rustc_hash::{FxHashMap, FxHashSet};
use wavefold_isa::{Feature, Target};
use wavefold_object::{
    Binding, Descriptor, Field, Object, Relocation, RelocationKind, Section, Symbol, SymbolKind, Visibility,
};

use self::lines::{Line, Lines};
use crate::assembler::TRIPLE;
use crate::descriptor::{self, ENTRY_OFFSET};
use crate::expression::SPECIFIERS;
use crate::metadata;
use crate::references::descriptor_of;

/// The text of an object, or why it has none. For a linked one, call `recover_references` first.
pub fn disassemble(object: &Object) -> Result<String, String> {
    let chip = Target::from_elf_flags(object.flags);
    let chip =
        chip.ok_or_else(|| format!("the code object is for an unknown target, number {:#x}", object.flags as u8))?;
    let is_outside = |symbol: &&Symbol| symbol.section.is_some_and(|section| symbol.offset > object[section].size());
    if let Some(symbol) = object.symbols.iter().find(is_outside) {
        return Err(format!("the symbol `{}` lies outside its section", symbol.name.escape_debug()));
    }
    let out = String::with_capacity(8 * object[Section::Text].bytes.len() + 4096);
    let mut printer = Printer {
        object,
        target: chip,
        names: names::of(object),
        kernels: FxHashMap::default(),
        labels: Vec::new(),
        label_prefix: names::label_prefix(object),
        lines: Lines::new(chip),
        unprinted: VecDeque::new(),
        out,
    };
    printer.header()?;
    for section in [Section::Text, Section::ReadOnly, Section::Data, Section::Zeroed] {
        printer.section(section)?;
    }
    if !object.metadata.is_empty() {
        printer.out += "\n\t.amdgpu_metadata\n";
        metadata::to_yaml(&object.metadata, &mut printer.out)
            .map_err(|reason| format!("cannot print the metadata: {reason}"))?;
        printer.out += "\t.end_amdgpu_metadata\n";
    }
    Ok(printer.out)
}

/// Appends a line to the text.
macro_rules! line {
    ($printer:expr, $($text:tt)*) => {{
        _ = writeln!($printer.out, $($text)*);
    }};
}

/// What happens at an offset of a section. Ends come before starts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    End(usize),
    Start(usize),
    SectionEnd,
}

/// A descriptor that an `.amdhsa_kernel` block gives.
struct KernelBlock {
    code: usize,
    settings: Vec<(&'static str, u32)>,
}

struct Printer<'a> {
    object: &'a Object,
    target: Target,
    /// How each symbol is written.
    names: Vec<String>,
    /// By the number of the descriptor's symbol.
    kernels: FxHashMap<usize, KernelBlock>,
    /// The offsets in the code that branches go to, in order.
    labels: Vec<u64>,
    label_prefix: String,
    lines: Lines,
    /// The rest of the code, as the survey read it.
    unprinted: VecDeque<Line>,
    out: String,
}

impl Printer<'_> {
    fn header(&mut self) -> Result<(), String> {
        let object = self.object;
        line!(self, "\t.amdgcn_target \"{TRIPLE}{}\"", self.target);
        line!(self, "\t.amdhsa_code_object_version {}", object.version);
        let first = object.symbols.iter().find_map(|symbol| descriptor_of(object, symbol));
        let is_wave64 =
            self.target.has(Feature::Wave32) && first.is_some_and(|(_, descriptor)| !descriptor.has(Field::WAVE32));
        if is_wave64 {
            self.add_feature("+wavefrontsize64")?;
        }
        self.survey_code();
        if self.lines.needs_half_names && !self.target.has(Feature::HalfRegisterNames) {
            self.add_feature("+real-true16")?;
            self.survey_code();
        }
        self.find_kernels();
        // A linker gives out slots in the order in which their symbols are first named.
        let slots = object[Section::Text].relocations.iter().filter(|relocation| relocation.kind.uses_slot());
        let slots = FxHashSet::from_iter(slots.map(|relocation| relocation.symbol as usize));
        for (number, symbol) in object.symbols.iter().enumerate() {
            if symbol.section.is_none() {
                self.attributes(number, symbol.visibility);
            } else if slots.contains(&number) {
                self.attributes(number, Visibility::Default);
            }
        }
        Ok(())
    }

    /// LLVM's assembler passes over the directive, and takes the feature on its command line.
    fn add_feature(&mut self, feature: &str) -> Result<(), String> {
        self.target = self.target.with_features(feature).map_err(|error| error.to_string())?;
        line!(self, ".ifdef .wavefold\n\t.wavefold_features \"{feature}\"\n.endif");
        Ok(())
    }

    fn events(&self, section: Section) -> Vec<(u64, Event)> {
        let size = self.object[section].size();
        let mut events = vec![(size, Event::SectionEnd)];
        for (number, symbol) in
            self.object.symbols.iter().enumerate().filter(|(_, symbol)| symbol.section == Some(section))
        {
            events.push((symbol.offset, Event::Start(number)));
            if (1..=size - symbol.offset).contains(&symbol.size) {
                events.push((symbol.offset + symbol.size, Event::End(number)));
            }
        }
        events.sort_unstable();
        events
    }

    fn relocations(&self, section: Section) -> Vec<Relocation> {
        let mut relocations = self.object[section].relocations.clone();
        relocations.sort_by_key(|relocation| relocation.offset);
        relocations
    }

    /// Finds the descriptors that a block can give: those with ordinary fields, and with nothing else inside.
    fn find_kernels(&mut self) {
        let (object, events, relocations) =
            (self.object, self.events(Section::ReadOnly), self.relocations(Section::ReadOnly));
        for pair in events.windows(2) {
            let [(start, Event::Start(number)), (end, Event::End(ending))] = *pair else { continue };
            let (symbol, size) = (&object.symbols[number], Descriptor::BYTES as u64);
            let Some((_, descriptor)) = descriptor_of(object, symbol) else { continue };
            let &[Relocation { offset, kind: RelocationKind::Relative64, symbol: code, addend }] =
                within(&relocations, start..end)
            else {
                continue;
            };
            let (code, is_whole) = (code as usize, ending == number && end - start == size && start % size == 0);
            let is_entry = offset == start + ENTRY_OFFSET && addend == ENTRY_OFFSET as i64;
            let is_named_alike = names::written(&format!("{}.kd", object.symbols[code].name)) == self.names[number]
                && names::written(&object.symbols[code].name) == self.names[code];
            let is_bound_alike = symbol.binding == object.symbols[code].binding;
            let settings = descriptor::settings(&self.target, &descriptor);
            if let Some(settings) = settings.filter(|_| is_whole && is_entry && is_named_alike && is_bound_alike) {
                self.kernels.insert(number, KernelBlock { code, settings });
            }
        }
    }

    fn attributes(&mut self, number: usize, visibility: Visibility) {
        let (symbol, name) = (&self.object.symbols[number], &self.names[number]);
        match symbol.binding {
            Binding::Global => line!(self, "\t.globl {name}"),
            Binding::Weak => line!(self, "\t.weak {name}"),
            Binding::Local => {}
        }
        match visibility {
            Visibility::Protected => line!(self, "\t.protected {name}"),
            Visibility::Hidden => line!(self, "\t.hidden {name}"),
            Visibility::Default => {}
        }
        match symbol.kind {
            SymbolKind::Function => line!(self, "\t.type {name},@function"),
            SymbolKind::Data => line!(self, "\t.type {name},@object"),
            SymbolKind::Label => {}
        }
    }

    fn section(&mut self, section: Section) -> Result<(), String> {
        let (contents, events, relocations) = (&self.object[section], self.events(section), self.relocations(section));
        if contents.size() == 0 && events.len() == 1 {
            return Ok(());
        }
        line!(self, "\n\t.section {}\n\t.p2align {}", section.name(), contents.align.max(1).ilog2());
        // A block gives its descriptor the visibility that its kernel has so far, and then protects the kernel.
        let visibilities =
            self.kernels.iter().map(|(&number, block)| (block.code, self.object.symbols[number].visibility));
        let visibilities = FxHashMap::from_iter(visibilities);
        let (mut offset, mut function_end) = (0, 0);
        for (next, event) in events {
            let is_kernel = matches!(event, Event::Start(number) if visibilities.contains_key(&number))
                && next % Object::KERNEL_ALIGN == 0;
            if next > offset && section == Section::Text {
                self.code(offset..next, within(&relocations, offset..next), offset >= function_end, is_kernel)?;
            } else if next > offset {
                self.data(section, offset..next, within(&relocations, offset..next))?;
            }
            offset = offset.max(next);
            match event {
                Event::Start(number) | Event::End(number) if self.kernels.contains_key(&number) => {
                    if event == Event::Start(number) {
                        self.kernel_block(number);
                        offset += Descriptor::BYTES as u64;
                    }
                }
                Event::Start(number) => {
                    let symbol = &self.object.symbols[number];
                    self.out += if symbol.kind == SymbolKind::Label { "" } else { "\n" };
                    self.attributes(number, visibilities.get(&number).copied().unwrap_or(symbol.visibility));
                    self.out += if is_kernel { "\t.p2align 8\n" } else { "" };
                    line!(self, "{}:", self.names[number]);
                    function_end =
                        function_end.max(if symbol.size == 0 { u64::MAX } else { next.saturating_add(symbol.size) });
                }
                Event::End(number) => line!(self, "\t.size {0}, .-{0}", self.names[number]),
                Event::SectionEnd => {}
            }
        }
        Ok(())
    }

    fn kernel_block(&mut self, number: usize) {
        let block = &self.kernels[&number];
        line!(self, "\n\t.p2align 6\n\t.amdhsa_kernel {}", self.names[block.code]);
        for (name, value) in &block.settings {
            line!(self, "\t\t.amdhsa_{name} {value}");
        }
        line!(self, "\t.end_amdhsa_kernel");
    }

    /// How a relocation is written, and the bytes that it fills.
    fn reference(&self, relocation: &Relocation) -> (String, u64) {
        use RelocationKind::*;
        let name = &self.names[relocation.symbol as usize];
        let addend = if relocation.addend == 0 { String::new() } else { format!("{:+}", relocation.addend) };
        let specifier =
            SPECIFIERS.iter().find(|specifier| specifier.1 == relocation.kind).map_or("", |specifier| specifier.0);
        match relocation.kind {
            Branch => (format!("{name}{addend}"), 2),
            Absolute64 => (format!("{name}{addend}"), 8),
            Relative64 => (format!("{name}-.{addend}"), 8),
            Relative32 => (format!("{name}-.{addend}"), 4),
            _ => (format!("{name}@{specifier}{addend}"), 4),
        }
    }

    fn data(&mut self, section: Section, range: Range<u64>, relocations: &[Relocation]) -> Result<(), String> {
        if section == Section::Zeroed {
            line!(self, "\t.zero {}", range.end - range.start);
            return Ok(());
        }
        let (bytes, mut offset) = (&self.object[section].bytes, range.start);
        for relocation in relocations {
            let (text, size) = self.reference(relocation);
            if size == 2 || relocation.offset < offset || relocation.offset + size > range.end {
                return Err(format!(
                    "no directive gives the relocation at {}+{:#x}",
                    section.name(),
                    relocation.offset
                ));
            }
            plain_data(&bytes[offset as usize..relocation.offset as usize], &mut self.out);
            line!(self, "\t{} {text}", if size == 8 { ".quad" } else { ".long" });
            offset = relocation.offset + size;
        }
        plain_data(&bytes[offset as usize..range.end as usize], &mut self.out);
        Ok(())
    }
}

/// The relocations, of a sorted list, that start in a range.
fn within(relocations: &[Relocation], range: Range<u64>) -> &[Relocation] {
    let [start, end] =
        [range.start, range.end].map(|bound| relocations.partition_point(|relocation| relocation.offset < bound));
    &relocations[start..end]
}

fn plain_data(bytes: &[u8], out: &mut String) {
    const ROW: usize = 8;
    let (mut words, tail) = bytes.as_chunks::<4>();
    while let Some(&first) = words.first() {
        let repeats = words.iter().take_while(|&&word| word == first).count();
        let row = &words[..if repeats >= ROW { repeats } else { ROW.min(words.len()) }];
        if repeats >= ROW {
            _ = writeln!(out, "\t.fill {repeats}, 4, {:#x}", u32::from_le_bytes(first));
        } else {
            list(".long", row.iter().map(|&word| u32::from_le_bytes(word)), out);
        }
        words = &words[row.len()..];
    }
    if !tail.is_empty() {
        list(".byte", tail.iter().map(|&byte| byte.into()), out);
    }
}

fn list(directive: &str, values: impl Iterator<Item = u32>, out: &mut String) {
    out.extend(["\t", directive]);
    for (index, value) in values.enumerate() {
        _ = write!(out, "{} {value:#x}", if index > 0 { "," } else { "" });
    }
    out.push('\n');
}
