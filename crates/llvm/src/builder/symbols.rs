//! Names of functions and global variables, and binding their uses once the whole module is read.

use rustc_hash::FxHashMap;
use wavefold_ir::{Diagnostic, Function, Global, Inst, Kind, Module, Op, Param, Position, Result, Symbol, Type, Value};

use super::Builder;
use super::adapter::adapt;
use super::calls::Role;
use crate::limits;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct SymbolId(pub u32);

struct Entry {
    name: String,
    role: Role,
    definition: Option<Definition>,
}

#[derive(Clone, Copy)]
enum Definition {
    Own(Symbol),
    Alias(SymbolId),
}

#[derive(Default)]
pub(super) struct Symbols {
    entries: Vec<Entry>,
    by_name: FxHashMap<Box<[u8]>, SymbolId>,
    /// The instructions whose first argument is still a symbol.
    references: Vec<Value>,
    /// For each function with a body, its index and the end of its part of `references`.
    owners: Vec<(u32, usize)>,
    kept: usize,
    /// While set, a definition may replace a declaration.
    is_linking: bool,
}

impl Symbols {
    #[inline]
    pub fn role(&self, symbol: SymbolId) -> Role {
        self.entries[symbol.0 as usize].role
    }

    #[inline]
    pub fn note_reference(&mut self, value: Value) {
        self.references.push(value);
    }

    pub fn move_reference(&mut self, from: Value, to: Value) {
        if let Some(last) = self.references[self.kept..].last_mut().filter(|last| **last == from) {
            *last = to;
        }
    }

    pub fn keep_references(&mut self) {
        self.kept = self.references.len();
    }

    pub fn drop_references(&mut self) {
        self.references.truncate(self.kept);
    }

    fn bound(&self, symbol: u32, position: Position) -> Result<Symbol> {
        let mut entry = &self.entries[symbol as usize];
        for _ in 0..limits::NESTING {
            match entry.definition {
                Some(Definition::Own(symbol)) => return Ok(symbol),
                Some(Definition::Alias(other)) => entry = &self.entries[other.0 as usize],
                None => return Err(Diagnostic::error(position, format!("`@{}` is not defined", entry.name))),
            }
        }
        Err(Diagnostic::error(position, format!("the chain of aliases through `@{}` is too long", entry.name)))
    }
}

pub(crate) fn check_triple(triple: &str, position: Position) -> Result<()> {
    let mut parts = triple.split('-');
    let architecture = parts.next().unwrap_or_default();
    let is_gpu = architecture == "amdgcn" || architecture.starts_with("amdgpu");
    if triple.is_empty() || is_gpu && matches!(parts.nth(1), None | Some("" | "amdhsa" | "unknown")) {
        return Ok(());
    }
    Err(Diagnostic::error(position, format!("the target triple `{triple}` is not supported"))
        .help("compile for `amdgcn-amd-amdhsa`"))
}

impl Builder {
    #[inline]
    pub fn symbol(&mut self, name: &[u8]) -> Result<SymbolId> {
        if let Some(&symbol) = self.symbols.by_name.get(name) {
            return Ok(symbol);
        }
        let symbol = SymbolId(self.symbols.entries.len() as u32);
        let text = self.text(name)?;
        if text.is_empty() || text.contains('\0') {
            return Err(self.error("a symbol's name cannot be empty or hold a null byte"));
        }
        self.symbols.entries.push(Entry { role: Role::of(&text), name: text, definition: None });
        self.symbols.by_name.insert(name.into(), symbol);
        Ok(symbol)
    }

    /// A symbol that no other module can name. Its own name gets a suffix that keeps it apart.
    pub fn private_symbol(&mut self, name: &[u8]) -> Result<SymbolId> {
        let mut name = [name, format!(".{}", self.symbols.entries.len()).as_bytes()].concat();
        while self.symbols.by_name.contains_key(&name[..]) {
            name.push(b'_');
        }
        self.symbol(&name)
    }

    pub fn begin_linking(&mut self) {
        self.forget_values();
        self.position = Position::UNKNOWN;
        self.symbols.is_linking = true;
    }

    /// Whether the symbol has no definition; nothing if there is no such symbol.
    pub fn is_missing(&self, symbol: SymbolId) -> Option<bool> {
        Some(match self.symbols.entries.get(symbol.0 as usize)?.definition {
            Some(Definition::Own(Symbol::Function(index))) => self.module.functions[index as usize].is_declaration(),
            Some(Definition::Own(Symbol::Global(index))) => self.module.globals[index as usize].is_declaration,
            Some(Definition::Alias(_)) => false,
            None => true,
        })
    }

    pub fn name(&self, symbol: SymbolId) -> &str {
        &self.symbols.entries[symbol.0 as usize].name
    }

    pub fn text(&self, bytes: &[u8]) -> Result<String> {
        self.utf8(bytes).map(str::to_owned)
    }

    pub fn utf8<'a>(&self, bytes: &'a [u8]) -> Result<&'a str> {
        str::from_utf8(bytes).map_err(|_| self.error("a name or a string is not valid UTF-8"))
    }

    pub fn address(&mut self, symbol: SymbolId, ty: Type) -> Result<Value> {
        if ty.kind != Kind::Pointer || ty.is_vector() {
            return Err(self.error(format!("`@{}` is a pointer, but is used as `{ty}`", self.name(symbol))));
        }
        let value = self.add(Inst::new(Op::Global, ty, [symbol.0, 0, 0]))?;
        self.symbols.note_reference(value);
        Ok(value)
    }

    fn define(&mut self, symbol: SymbolId, definition: Definition, position: Position) -> Result<()> {
        let may_replace = self.symbols.is_linking && self.is_missing(symbol) == Some(true);
        let entry = &mut self.symbols.entries[symbol.0 as usize];
        match entry.definition.replace(definition) {
            Some(_) if !may_replace => Err(Diagnostic::error(position, format!("`@{}` is declared twice", entry.name))),
            _ => Ok(()),
        }
    }

    /// Adds a declaration or a definition.
    pub fn define_function(&mut self, symbol: SymbolId, function: Function) -> Result<()> {
        let index = self.module.functions.len() as u32;
        self.define(symbol, Definition::Own(Symbol::Function(index)), function.position)?;
        if !function.is_declaration() {
            if function.name.starts_with("llvm.") {
                return Err(Diagnostic::error(function.position, "an intrinsic cannot have a body"));
            }
            self.symbols.owners.push((index, self.symbols.kept));
        }
        if function.is_kernel && function.result != Type::VOID {
            return Err(Diagnostic::error(function.position, "a kernel must return `void`"));
        }
        self.module.functions.push(function);
        Ok(())
    }

    pub fn define_global(&mut self, symbol: SymbolId, global: Global) -> Result<()> {
        self.forget_values();
        self.define(symbol, Definition::Own(Symbol::Global(self.module.globals.len() as u32)), global.position)?;
        self.module.globals.push(global);
        Ok(())
    }

    pub fn define_alias(&mut self, symbol: SymbolId, target: Value) -> Result<()> {
        let target = self.function[target];
        if target.op != Op::Global {
            return Err(self.unsupported("an alias of anything but a function or a whole variable"));
        }
        self.forget_values();
        self.define(symbol, Definition::Alias(SymbolId(target.args[0])), self.position)
    }

    pub fn finish(mut self) -> Result<Module> {
        let mut start = 0;
        for (function, end) in std::mem::take(&mut self.symbols.owners) {
            for index in start..end {
                self.bind(function as usize, self.symbols.references[index])?;
            }
            start = end;
        }
        for global in &mut self.module.globals {
            for address in &mut global.addresses {
                let (Symbol::Global(symbol) | Symbol::Function(symbol)) = address.symbol;
                address.symbol = self.symbols.bound(symbol, global.position)?;
            }
        }
        Ok(self.module)
    }

    #[inline]
    fn bind(&mut self, owner: usize, value: Value) -> Result<()> {
        let function = &self.module.functions[owner];
        let (inst, position) = (function[value], function.positions[value.0 as usize]);
        let symbol = SymbolId(inst.args[0]);
        let entry = &self.symbols.entries[symbol.0 as usize];
        if entry.definition.is_none() && inst.op == Op::Call && entry.name.starts_with("llvm.") {
            let params =
                function.list(&inst).iter().map(|&argument| Param::new(function[Value(argument)].ty)).collect();
            let declaration = Function { params, result: inst.ty, ..Function::new(entry.name.clone(), position) };
            self.define_function(symbol, declaration)?;
        }
        let (op, index) = match (inst.op, self.symbols.bound(symbol.0, position)?) {
            (Op::Call, Symbol::Function(index)) if self.module.functions[index as usize].is_declaration() => {
                (Op::Call, index)
            }
            (Op::Call, Symbol::Function(index)) => (Op::Call, adapt(&mut self.module, owner, &inst, index)),
            (Op::Global, Symbol::Function(index)) if inst.ty == Type::pointer(0) => (Op::FunctionAddress, index),
            (Op::Global, Symbol::Global(index)) if self.module.globals[index as usize].space == inst.ty.detail => {
                (Op::Global, index)
            }
            (Op::Call, _) => {
                return Err(Diagnostic::error(position, format!("`@{}` is no function", self.name(symbol))));
            }
            _ => return Err(Diagnostic::error(position, format!("`@{}` is not a `{}`", self.name(symbol), inst.ty))),
        };
        let inst = &mut self.module.functions[owner][value];
        (inst.op, inst.args[0]) = (op, index);
        Ok(())
    }
}
