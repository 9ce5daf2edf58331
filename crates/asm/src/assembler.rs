//! The loop over lines, and the directives that concern symbols and the target.

use std::borrow::Cow;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use wavefold_isa::{Immediate, Inst, Target, encode_pair, encode_valid};
use wavefold_object::{Binding, Object, SymbolKind, Visibility};

use crate::cursor::Cursor;
use crate::data::{Fixup, FixupKind, Section};
use crate::descriptor::Kernel;
use crate::error::{Error, Fault, Result, ensure, fail};
use crate::instruction::{Mnemonics, Parsed, Pending};
use crate::known_lines::KnownLines;
use crate::macros::{Condition, Macro};
use crate::source::{Line, MAX_SOURCE_BYTES, Source, Text};
use crate::symbols::{Definition, NEXT_FREE, Place, SymbolId, Symbols};
use crate::{disassemble, metadata};

/// Reading stops after so many errors, or so many bytes of their lines.
const MAX_ERRORS: usize = 10_000;
const MAX_ERROR_BYTES: usize = 2 << 20;
const MAX_BLOCKS: usize = 1 << 16;
/// What a target ID follows in `.amdgcn_target`.
pub const TRIPLE: &str = "amdgcn-amd-amdhsa--";
/// Debug information and other directives that change nothing that is loaded.
const IGNORED: [&str; 9] =
    [".print", ".warning", ".file", ".loc", ".ident", ".addrsig", ".addrsig_sym", ".amd_amdgpu_isa", ".cg_profile"];

/// Takes the name after `.include` and the path of the file that has that line. Gives the found file's path and text.
pub type Include<'a> = &'a dyn Fn(&str, &str) -> std::result::Result<(String, String), String>;

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub target: Target,
    /// How errors name the input.
    pub path: &'a str,
    /// Without it, `.include` is an error.
    pub include: Option<Include<'a>>,
    /// Whether to fill `Assembled::listing`.
    pub lists_encodings: bool,
}

impl Options<'_> {
    pub fn new(target: Target) -> Self {
        Self { target, path: "<text>", include: None, lists_encodings: false }
    }
}

pub struct Assembled {
    /// The object, or all errors.
    pub object: std::result::Result<Object, Vec<Error>>,
    /// A line for each instruction that was accepted: its text, and its bytes as `; encoding: [0x..]`.
    pub listing: String,
}

/// The text is kept for the messages of late errors, so a `String` saves a copy.
pub fn assemble(source: impl Into<String>, options: &Options) -> Assembled {
    let source = source.into();
    if source.len() > MAX_SOURCE_BYTES {
        let message = format!("the text is longer than the limit of {} MiB", MAX_SOURCE_BYTES >> 20);
        let error = Error { path: options.path.into(), line: 1, message, ..Error::default() };
        return Assembled { object: Err(vec![error]), listing: String::new() };
    }
    let mut assembler = Assembler::new(source, options);
    assembler.read();
    if assembler.has_stopped && !options.lists_encodings {
        return Assembled { object: Err(assembler.errors), listing: String::new() };
    }
    let object = assembler.finish();
    let mut listing = String::new();
    for &(place, bytes) in &assembler.listed {
        let code = &object[assembler.sections[place.section].output()].bytes;
        let code = &code[(assembler.sections[place.section].start + place.offset) as usize..][..bytes];
        disassemble::list_encoding(&assembler.symbols.target, code, &mut listing);
    }
    Assembled { object: if assembler.errors.is_empty() { Ok(object) } else { Err(assembler.errors) }, listing }
}

/// The target that the first `.amdgcn_target` of a text names.
pub fn declared_target(source: &str) -> Option<Target> {
    source.trim_start_matches('\u{feff}').split(['\n', '\r']).find_map(|line| {
        let mut cursor = Cursor::new(line);
        cursor.word().filter(|word| word.eq_ignore_ascii_case(".amdgcn_target"))?;
        target_id(&mut cursor).ok()
    })
}

fn target_id(cursor: &mut Cursor) -> Result<Target> {
    let (at, text) = (cursor.position(), cursor.text_in_quotes()?);
    let id = text.find("-gfx").map_or(&*text, |start| &text[start + 1..]);
    id.parse().map_err(|error| Fault::new(at, format!("{error}")))
}

pub struct Assembler<'a> {
    options: &'a Options<'a>,
    pub source: Source,
    pub symbols: Symbols,
    pub errors: Vec<Error>,
    error_bytes: usize,
    /// Whether a limit has been passed.
    pub has_stopped: bool,

    pub macros: FxHashMap<String, Rc<Macro>>,
    /// What `\@` stands for.
    pub expansions: u64,
    pub has_alternate_macros: bool,
    pub conditions: Vec<Condition>,

    pub sections: Vec<Section>,
    pub section_numbers: FxHashMap<String, usize>,
    /// The current section, on top of those that `.pushsection` has saved.
    pub section_stack: Vec<usize>,
    pub previous_section: usize,
    pub total_bytes: u64,
    pub fixups: Vec<Fixup>,

    pub kernels: Vec<Kernel>,
    /// Whether the last of `kernels` still takes directives.
    pub is_in_kernel: bool,
    pub metadata: Vec<u8>,
    pub version: u8,

    /// For inline assembly, which takes virtual registers: the instructions so far. They are not encoded.
    pub inline: Option<Vec<Inst>>,
    mnemonics: Mnemonics,
    known_lines: KnownLines,
    /// The instruction at hand.
    words: Vec<u32>,
    listed: Vec<(Place, usize)>,
}

impl<'a> Assembler<'a> {
    pub fn new(source: String, options: &'a Options<'a>) -> Self {
        Self {
            options,
            known_lines: KnownLines::for_text(&source),
            source: Source::new(options.path, source),
            symbols: Symbols::new(options.target),
            errors: Vec::new(),
            error_bytes: 0,
            has_stopped: false,
            macros: FxHashMap::default(),
            expansions: 0,
            has_alternate_macros: false,
            conditions: Vec::new(),
            sections: vec![Section::text()],
            section_numbers: FxHashMap::from_iter([(".text".into(), 0)]),
            section_stack: vec![0],
            previous_section: 0,
            total_bytes: 0,
            fixups: Vec::new(),
            kernels: Vec::new(),
            is_in_kernel: false,
            metadata: Vec::new(),
            version: 6,
            inline: None,
            mnemonics: Mnemonics::default(),
            words: Vec::new(),
            listed: Vec::new(),
        }
    }

    pub fn report(&mut self, line: &Line, mut fault: Fault) {
        if self.has_stopped {
            return;
        }
        if self.errors.len() + 1 >= MAX_ERRORS || self.error_bytes > MAX_ERROR_BYTES {
            fault = Fault::fatal(fault.0.at, "there are too many errors to go on".into());
        }
        if fault.0.is_fatal {
            self.has_stopped = true;
            self.source.stop();
        }
        self.error_bytes += line.as_str().len();
        self.errors.push(line.error(fault));
    }

    pub fn read(&mut self) {
        let mut comment = None;
        while let Some(line) = self.source.next_line() {
            let text = self.source.without_block_comments(line.as_str());
            let is_plain = matches!(text, Cow::Borrowed(_)) && !self.is_skipping();
            let outcome = match self.known_lines.get(&text).filter(|_| is_plain) {
                Some(words) => {
                    self.words.clear();
                    words.iter().for_each(|&word| self.words.push(word));
                    self.emit_instruction(None, &line, Cursor::new(&text).position())
                }
                None => {
                    // A line with a block comment can mean something else another time.
                    self.symbols.was_consulted = !is_plain;
                    self.statement(&mut Cursor::new(&text), &line)
                }
            };
            if let Err(fault) = outcome {
                self.report(&line, fault);
            }
            if self.source.is_in_comment() != comment.is_some() {
                comment = comment.xor(Some(line));
            }
        }
        let kernel = self.kernels.last().filter(|_| self.is_in_kernel).map(|kernel| kernel.line.clone());
        let condition = self.conditions.pop().map(|condition| condition.line);
        for (line, closer) in [(comment, "*/"), (condition, ".endif"), (kernel, ".end_amdhsa_kernel")] {
            if let Some(line) = line {
                self.report(
                    &line,
                    Fault::new(Cursor::new(line.as_str()).position(), format!("this block has no `{closer}`")),
                );
            }
        }
    }

    fn statement(&mut self, cursor: &mut Cursor, line: &Line) -> Result<()> {
        loop {
            let at = cursor.position();
            let name = match cursor.peek() {
                None | Some(b'#') => return Ok(()),
                Some(b'"') if !self.is_skipping() => cursor.name()?,
                _ => cursor.run().into(),
            };
            if !cursor.eat_colon() {
                return self.command(&name, cursor, line, at);
            }
            if !self.is_skipping() {
                self.label(&name, at)?;
            }
        }
    }

    fn label(&mut self, name: &str, at: usize) -> Result<()> {
        ensure!(!name.is_empty(), at, "the label has no name");
        self.symbols.ensure_room(at)?;
        self.symbols.here = self.here();
        if name.bytes().all(|byte| byte.is_ascii_digit()) {
            self.symbols.define_numeric_label(name);
            return Ok(());
        }
        let id = self.symbols.id(name);
        self.symbols.define_label(id, self.symbols.here, at)
    }

    /// To be called before a directive, which adds at most a few of these.
    fn ensure_room(&self, at: usize) -> Result<()> {
        let lists = [self.conditions.len(), self.sections.len(), self.section_stack.len(), self.macros.len()];
        if lists.into_iter().any(|length| length > MAX_BLOCKS) {
            return Err(Fault::fatal(at, format!("there are more than {MAX_BLOCKS} sections, macros or open blocks")));
        }
        Ok(())
    }

    /// What follows the labels of a line.
    fn command(&mut self, name: &str, cursor: &mut Cursor, line: &Line, at: usize) -> Result<()> {
        let directive = name.starts_with('.').then(|| name.to_ascii_lowercase());
        self.symbols.here = self.here();
        if directive.is_some() {
            self.ensure_room(at)?;
        }
        if directive.as_ref().map_or(Ok(false), |name| self.conditional(name, cursor, line, at))? || self.is_skipping()
        {
            return Ok(());
        }
        if name.is_empty() {
            return Err(cursor.unexpected("an instruction, a directive or a label"));
        }
        if cursor.eat(b'=') {
            let id = self.symbols.id(name);
            self.assign(id, cursor, at)?;
        } else if let Some(definition) = self.macros.get(name).cloned() {
            self.expand_macro(&definition, cursor, line, at)?;
        } else if let Some(name) = directive {
            self.directive(&name, cursor, line, at)?;
        } else {
            return self.instruction(name, cursor, line, at);
        }
        cursor.expect_end()
    }

    fn instruction(&mut self, name: &str, cursor: &mut Cursor, line: &Line, at: usize) -> Result<()> {
        let Parsed { inst, second, pending } =
            self.mnemonics.parse(name, at, cursor, &mut self.symbols, self.inline.is_some())?;
        if let Some(insts) = &mut self.inline {
            let is_branch = inst.op.info().immediate == Immediate::Label;
            ensure!(is_branch || pending.is_none(), at, "inline assembly cannot refer to symbols");
            ensure!(!is_branch || pending.is_some(), at, "a branch in inline assembly must name a label");
            let (place, line) = (self.symbols.here, line.clone());
            self.fixups.extend(pending.map(|(kind, expression, at)| Fixup { place, kind, expression, line, at }));
            insts.extend([inst].into_iter().chain(second));
            return Ok(());
        }
        self.words.clear();
        match &second {
            None => encode_valid(&self.symbols.target, &inst, &mut self.words),
            Some(second) => encode_pair(&self.symbols.target, &inst, second, &mut self.words)
                .map_err(|refusal| Fault::new(at, refusal.to_string()))?,
        }
        if !self.symbols.was_consulted {
            self.known_lines.insert(line.excerpt(), &self.words);
        }
        self.emit_instruction(pending, line, at)
    }

    #[inline(always)]
    fn emit_instruction(&mut self, pending: Pending, line: &Line, at: usize) -> Result<()> {
        let (place, bytes) = (self.here(), 4 * self.words.len());
        self.reserve(bytes as u64, true, at)?;
        let section = &mut self.sections[place.section];
        self.words.iter().for_each(|word| section.bytes.extend_from_slice(&word.to_le_bytes()));
        section.align = section.align.max(4);
        if let Some((kind, expression, at)) = pending {
            let offset = place.offset + if kind == FixupKind::Literal { bytes as u64 - 4 } else { 0 };
            self.fixups.push(Fixup { place: Place { offset, ..place }, kind, expression, line: line.clone(), at });
        }
        if self.options.lists_encodings && section.kind.is_some() {
            self.listed.push((place, bytes));
        }
        Ok(())
    }

    fn assign(&mut self, id: SymbolId, cursor: &mut Cursor, at: usize) -> Result<()> {
        self.symbols.ensure_room(at)?;
        let (value, symbol) = (self.symbols.expression(cursor)?, &mut self.symbols[id]);
        ensure!(&*symbol.name != ".", at, "`.` cannot be set; `.org` moves it");
        ensure!(
            !matches!(symbol.definition, Definition::Label(_)),
            at,
            "`{}` is already a label",
            symbol.name.escape_debug()
        );
        symbol.definition = Definition::Variable(value);
        // The registers of an instruction must be counted again once a count is reset.
        if NEXT_FREE.contains(&&*symbol.name) {
            self.known_lines = KnownLines::default();
        }
        Ok(())
    }

    pub fn symbol(&mut self, cursor: &mut Cursor) -> Result<SymbolId> {
        self.symbols.ensure_room(cursor.position())?;
        cursor.name().map(|name| self.symbols.id(&name))
    }

    fn directive(&mut self, name: &str, cursor: &mut Cursor, line: &Line, at: usize) -> Result<()> {
        match name {
            ".set" | ".equ" | ".equiv" => {
                let id = self.symbol(cursor)?;
                let is_new = self.symbols[id].definition == Definition::Missing;
                ensure!(
                    is_new || name != ".equiv",
                    at,
                    "`{}` is already defined",
                    self.symbols[id].name.escape_debug()
                );
                cursor.expect(b',')?;
                self.assign(id, cursor, at)?;
            }
            ".macro" => {
                // It may have the name of an instruction.
                self.known_lines = KnownLines::default();
                self.define_macro(cursor, line)?
            }
            ".purgem" => ensure!(
                self.macros.remove(cursor.expect_word("a macro's name")?).is_some(),
                at,
                "there is no such macro"
            ),
            ".altmacro" | ".noaltmacro" => self.has_alternate_macros = name == ".altmacro",
            ".exitm" => self.exit_macro(line, at)?,
            ".rept" | ".rep" | ".irp" | ".irpc" => self.repeat(name, cursor, line, at)?,
            ".endm" | ".endmacro" | ".endr" | ".end_amdgpu_metadata" => fail!(at, "`{name}` closes no block"),
            ".error" => fail!(at, "{}", cursor.text_in_quotes()?.escape_debug()),
            ".err" | ".abort" => fail!(at, "`{name}` was reached"),
            ".end" => self.source.stop(),
            _ if IGNORED.contains(&name) || name.starts_with(".cfi_") => cursor.advance(cursor.rest().len()),
            _ if self.inline.is_some() => fail!(at, "inline assembly cannot have `{name}`"),
            _ => self.object_directive(name, cursor, line, at)?,
        }
        Ok(())
    }

    fn object_directive(&mut self, name: &str, cursor: &mut Cursor, line: &Line, at: usize) -> Result<()> {
        match name {
            ".include" => {
                let Some(include) = self.options.include else { fail!(at, "no files can be included here") };
                let (at, wanted) = (cursor.position(), cursor.text_in_quotes()?);
                let (path, content) = include(&wanted, &line.text.path).map_err(|reason| Fault::new(at, reason))?;
                self.source.push(Text { path: path.into(), content, first_line: 1, user: None }, 1, at)?;
            }
            ".globl" | ".global" | ".weak" | ".local" | ".hidden" | ".internal" | ".protected" | ".extern" => {
                self.attribute(name, cursor)?
            }
            ".type" => self.symbol_kind(cursor)?,
            ".size" => {
                let kind = FixupKind::Size(self.symbol(cursor)?);
                cursor.expect(b',')?;
                let (at, expression) = (cursor.position(), self.symbols.expression(cursor)?);
                self.fixups.push(Fixup { place: self.here(), kind, expression, line: line.clone(), at });
            }
            ".amdgcn_target" => self.declare_target(cursor)?,
            ".wavefold_features" => {
                let (at, features) = (cursor.position(), cursor.text_in_quotes()?);
                self.symbols.target =
                    self.symbols.target.with_features(&features).map_err(|error| Fault::new(at, error.to_string()))?;
                (self.mnemonics, self.known_lines) = Default::default();
            }
            ".amdhsa_code_object_version" => {
                self.version = self.symbols.integer_in(cursor, 4..=6, "the version")? as u8
            }
            ".amdgpu_metadata" => self.read_metadata(line, at)?,
            ".amdhsa_kernel" => self.begin_kernel(cursor, line, at)?,
            ".end_amdhsa_kernel" => ensure!(std::mem::take(&mut self.is_in_kernel), at, "`{name}` closes no block"),
            _ => match name.strip_prefix(".amdhsa_") {
                Some(setting) => self.kernel_setting(setting, cursor, line, at)?,
                None => self.data_directive(name, cursor, line, at)?,
            },
        }
        Ok(())
    }

    fn attribute(&mut self, name: &str, cursor: &mut Cursor) -> Result<()> {
        loop {
            let id = self.symbol(cursor)?;
            let symbol = &mut self.symbols[id];
            match name {
                ".globl" | ".global" => symbol.binding = Binding::Global,
                ".weak" => symbol.binding = Binding::Weak,
                ".local" => (symbol.binding, symbol.is_declared_local) = (Binding::Local, true),
                ".hidden" | ".internal" => symbol.visibility = Visibility::Hidden,
                ".protected" => symbol.visibility = Visibility::Protected,
                _ => {}
            }
            if !cursor.eat(b',') {
                return Ok(());
            }
        }
    }

    fn symbol_kind(&mut self, cursor: &mut Cursor) -> Result<()> {
        let id = self.symbol(cursor)?;
        cursor.eat(b',');
        let at = cursor.position();
        _ = cursor.eat(b'@') || cursor.eat(b'%');
        self.symbols[id].kind = match &*cursor.name()? {
            "function" | "STT_FUNC" => SymbolKind::Function,
            "object" | "STT_OBJECT" => SymbolKind::Data,
            "notype" | "STT_NOTYPE" => SymbolKind::Label,
            _ => fail!(at, "the type must be `@function`, `@object` or `@notype`"),
        };
        Ok(())
    }

    /// The text's settings of `xnack` and `sramecc` apply where the caller has left them open.
    fn declare_target(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (at, declared, ours) = (cursor.position(), target_id(cursor)?, self.symbols.target);
        let merged = ours.with_settings_of(&declared).filter(|_| ours.name() == declared.name());
        self.symbols.target =
            merged.ok_or_else(|| Fault::new(at, format!("the text is for {declared}, but the target is {ours}")))?;
        Ok(())
    }

    fn read_metadata(&mut self, line: &Line, at: usize) -> Result<()> {
        let mut lines = Vec::new();
        loop {
            let Some(inner) = self.source.next_in_text() else { fail!(at, "this block has no `.end_amdgpu_metadata`") };
            if Cursor::new(inner.as_str()).word().is_some_and(|word| word.eq_ignore_ascii_case(".end_amdgpu_metadata"))
            {
                break;
            }
            lines.push(inner);
        }
        ensure!(self.metadata.is_empty(), at, "there can be only one `.amdgpu_metadata` block");
        match metadata::from_yaml(lines.iter().map(Line::as_str)) {
            Ok(bytes) => self.metadata = bytes,
            Err((index, fault)) => self.report(index.and_then(|index| lines.get(index)).unwrap_or(line), fault),
        }
        Ok(())
    }
}
