//! LLVM's text format, from typed pointers to the literals of LLVM 24.
//!
//! This file reads the top level of a module. Attribute groups and metadata nodes come after their uses and are mostly
//! of no interest, so they are skipped at first; `metadata` goes back to those that are needed.

mod attributes;
mod body;
mod cursor;
mod instructions;
mod lines;
mod locals;
mod memory;
mod metadata;
mod numbers;
mod types;
mod values;

use rustc_hash::FxHashMap;
use wavefold_ir::{Function, Global, Kind, Linkage, Param, Result, Type, Value};

use crate::builder::{Argument, Builder, SymbolId, check_triple};
use cursor::Cursor;

pub(crate) fn read(input: &[u8], builder: &mut Builder) -> Result<()> {
    let mut parser = Parser {
        cursor: Cursor::new(input),
        builder,
        locals: locals::Locals::new(input.len()),
        named_types: FxHashMap::default(),
        deferred: metadata::Deferred::default(),
        last_symbol: None,
        recent_types: Default::default(),
        depth: 0,
        fixed_parameters: None,
        values: Vec::new(),
        arguments: Vec::new(),
    };
    while !parser.cursor.is_at_end() {
        parser.top_level()?;
    }
    parser.resolve_deferred()
}

struct Parser<'a, 'b> {
    cursor: Cursor<'a>,
    builder: &'b mut Builder,
    locals: locals::Locals<'a>,
    named_types: FxHashMap<&'a [u8], types::NamedType>,
    deferred: metadata::Deferred<'a>,
    last_symbol: Option<(&'a [u8], SymbolId)>,
    recent_types: types::RecentTypes,
    depth: u32,
    /// How many parameters come before the `...` of the function type that was read last.
    fixed_parameters: Option<usize>,
    /// A stack of the operand lists that are being read.
    values: Vec<Value>,
    arguments: Vec<Argument>,
}

/// What the keywords before a function's or a variable's type say.
#[derive(Default)]
struct Prefix {
    linkage: Linkage,
    is_external: bool,
    is_kernel: bool,
}

impl Parser<'_, '_> {
    fn top_level(&mut self) -> Result<()> {
        self.builder.position = self.cursor.position();
        match self.cursor.peek() {
            b'!' => return self.metadata_definition(),
            b'@' => return self.global(),
            b'%' => return self.type_definition(),
            b'$' | b'^' => {
                self.cursor.skip_line();
                return Ok(());
            }
            _ => {}
        }
        let start = self.cursor;
        match self.cursor.word() {
            b"define" => self.function(true),
            b"declare" => self.function(false),
            b"attributes" => self.attribute_group(),
            b"source_filename" => self.assigned_string().map(drop),
            b"target" if self.cursor.eat_word(b"datalayout") => self.assigned_string().map(drop),
            b"target" if self.cursor.eat_word(b"triple") => check_triple(&self.assigned_string()?, start.position()),
            b"module" => Err(self.builder.unsupported("`module asm`")),
            b"uselistorder" | b"uselistorder_bb" => {
                self.cursor.skip_line();
                Ok(())
            }
            _ => Err(start.expected("a function, a global variable, a type or metadata")),
        }
    }

    fn assigned_string(&mut self) -> Result<String> {
        self.cursor.expect(b'=')?;
        Ok(String::from_utf8_lossy(&self.cursor.string()?).into_owned())
    }

    /// Reads a linkage, a visibility, a calling convention and the like.
    fn prefix(&mut self) -> Result<Prefix> {
        let mut prefix = Prefix::default();
        loop {
            let word = self.cursor.peek_word();
            match word {
                b"private" | b"internal" => prefix.linkage = Linkage::Internal,
                b"linkonce" | b"linkonce_odr" | b"weak" | b"weak_odr" | b"common" | b"available_externally" => {
                    prefix.linkage = Linkage::Weak;
                }
                b"extern_weak" => (prefix.linkage, prefix.is_external) = (Linkage::Weak, true),
                b"external" => prefix.is_external = true,
                b"appending"
                | b"dso_local"
                | b"dso_preemptable"
                | b"default"
                | b"hidden"
                | b"protected"
                | b"unnamed_addr"
                | b"local_unnamed_addr" => {}
                _ => break,
            }
            self.cursor.advance(word.len());
        }
        prefix.is_kernel = self.calling_convention()?;
        Ok(prefix)
    }

    fn global(&mut self) -> Result<()> {
        self.locals.clear();
        let symbol = self.symbol()?;
        self.cursor.expect(b'=')?;
        let prefix = self.prefix()?;
        let pointer = self.address_space()?;
        let is_set_outside = self.cursor.eat_word(b"externally_initialized");
        let start = self.cursor;
        let is_constant = match self.cursor.word() {
            b"global" => false,
            b"constant" => !is_set_outside,
            b"alias" => {
                self.ty()?;
                let target = self.next_value()?;
                return self.builder.define_alias(symbol, target);
            }
            word @ (b"ifunc" | b"thread_local") => return Err(start.unsupported("", word)),
            _ => return Err(start.expected("`global` or `constant`")),
        };
        let ty = self.sized_type()?;
        let Some(global) = self.builder.new_global(symbol, ty, pointer)? else {
            if self.cursor.peek() == b'[' {
                self.cursor.skip_brackets()?;
            }
            self.cursor.skip_rest_of_line();
            return Ok(());
        };
        let mut global = Global { linkage: prefix.linkage, is_constant, is_declaration: prefix.is_external, ..global };
        if !global.is_declaration {
            self.initialiser(&mut global, ty, 0)?;
        }
        while self.cursor.eat(b',') {
            if self.cursor.eat_word(b"align") {
                global.align = self.alignment()?;
            } else if self.cursor.eat(b'!') {
                self.cursor.word();
                self.node_reference()?;
            } else if self.cursor.word().is_empty() {
                return Err(self.cursor.expected("a property of the variable"));
            } else {
                self.skip_keyword_argument()?;
            }
        }
        if self.cursor.eat(b'#') {
            self.cursor.unsigned()?;
        }
        self.builder.define_global(symbol, global)
    }

    /// Reads a constant into the bytes of `global`. An aggregate is never made a value, so it can have any size.
    fn initialiser(&mut self, global: &mut Global, ty: Type, offset: u64) -> Result<()> {
        if ty.kind != Kind::Aggregate {
            let value = self.constant(ty)?;
            return self.builder.store_constant(global, offset, value);
        }
        if [&b"zeroinitializer"[..], b"undef", b"poison"].iter().any(|word| self.cursor.eat_word(word)) {
            return Ok(());
        }
        if self.cursor.peek() == b'c' {
            let bytes = self.byte_string(ty)?;
            return self.builder.store_bytes(global, offset, &bytes);
        }
        let count = self.members(|parser, index| {
            let member = parser.builder.member(ty, index)?;
            let written = parser.ty()?;
            parser.builder.check_member_type(member.ty, written)?;
            parser.initialiser(global, member.ty, offset + member.offset)
        })?;
        self.builder.check_member_count(ty, count)
    }

    fn function(&mut self, has_body: bool) -> Result<()> {
        let position = self.builder.position;
        while !has_body && self.cursor.eat(b'!') {
            self.cursor.word();
            self.node_reference()?;
        }
        let prefix = self.prefix()?;
        self.parameter_attributes()?;
        let result = self.ty()?;
        let symbol = self.symbol()?;
        let name = self.builder.name(symbol).to_owned();
        // An intrinsic is declared by its first call, which spares reading one that is dropped or has no call.
        if !has_body && name.starts_with("llvm.") {
            self.cursor.skip_brackets()?;
            return self.function_attributes(None, false);
        }
        let mut header =
            Function { is_kernel: prefix.is_kernel, linkage: prefix.linkage, result, ..Function::new(name, position) };
        self.locals.clear();
        self.parameters(&mut header)?;
        self.function_attributes(Some(&mut header), has_body)?;
        if !has_body {
            return self.builder.define_function(symbol, header);
        }
        self.body(header)?;
        self.builder.end_function(symbol)
    }

    fn parameters(&mut self, header: &mut Function) -> Result<()> {
        self.cursor.expect(b'(')?;
        self.builder.is_variadic = false;
        self.separated(b')', |parser, index| {
            if parser.cursor.eat_word(b"...") {
                parser.builder.is_variadic = true;
                Builder::add_variadic_parameter(header);
                return Ok(());
            }
            let ty = parser.sized_type()?;
            let found = parser.parameter_attributes()?;
            let pointee = found.pointee.map(|ty| (parser.builder.size_of(ty), parser.builder.align_of(ty)));
            let mut param = Param { attributes: found.flags, align: found.align, pointee, ..Param::new(ty) };
            let start = parser.cursor;
            let name = if parser.cursor.peek() == b'%' { Some(parser.cursor.local_name()?) } else { None };
            if let Some(cursor::Name::Text(text)) = name {
                param.name = String::from_utf8_lossy(&cursor::unescape(text)).into_owned();
            }
            parser.locals.define_parameter(name, Value(index as u32), &start)?;
            header.params.push(param);
            Ok(())
        })
        .map(drop)
    }

    /// Reads items with commas between them, up to and including `close`, and counts them.
    fn separated(&mut self, close: u8, mut item: impl FnMut(&mut Self, u64) -> Result<()>) -> Result<u64> {
        let mut count = 0;
        while !self.cursor.eat(close) {
            if count != 0 && !self.cursor.eat(b',') {
                return Err(self.cursor.expected(format_args!("`,` or `{}`", close as char)));
            }
            item(self, count)?;
            count += 1;
        }
        Ok(count)
    }

    /// Runs `read` one level deeper, so that input cannot exhaust the stack.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= crate::limits::NESTING {
            return Err(self.builder.too_deep());
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }
}
