//! The symbol table.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use wavefold_isa::syntax::names::{VERSION_FLAGS, VERSIONS};
use wavefold_isa::{Kind, Operand, Target};
use wavefold_object::{Binding, SymbolKind, Visibility};

use crate::error::{Fault, Result, ensure};
use crate::expression::{Expression, Node};

pub type SymbolId = u32;

/// Symbols that hold one more than the highest register used so far.
pub const NEXT_FREE: [&str; 2] = [".amdgcn.next_free_vgpr", ".amdgcn.next_free_sgpr"];

/// The most symbols, and parts of expressions that have to wait for symbols.
const MAX_ENTRIES: usize = 1 << 20;

/// A byte of one of the assembler's sections.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub section: usize,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Definition {
    #[default]
    Missing,
    Label(Place),
    Variable(Expression),
}

#[derive(Clone, Debug, Default)]
pub struct Symbol {
    /// Empty for a place that `.` stood for.
    pub name: Rc<str>,
    pub definition: Definition,
    pub kind: SymbolKind,
    pub binding: Binding,
    pub visibility: Visibility,
    pub size: u64,
    /// Whether `.local` has named it, which keeps `.comm` from making it global.
    pub is_declared_local: bool,
}

impl Symbol {
    /// Its name for messages.
    pub fn written_name(&self) -> String {
        let numeric = self.name.strip_prefix(".L").and_then(|name| name.split_once('#'));
        numeric.map_or(&*self.name, |(number, _)| number).escape_debug().to_string()
    }

    /// Whether it is left out of the object's symbol table.
    pub fn is_temporary(&self) -> bool {
        self.name.is_empty() || self.name.starts_with(".L")
    }
}

pub struct Symbols {
    pub all: Vec<Symbol>,
    /// The parts of expressions that cannot be evaluated yet.
    pub nodes: Vec<Node>,
    /// What `.` stands for.
    pub here: Place,
    pub target: Target,
    /// Set whenever a symbol is looked up or made.
    pub was_consulted: bool,
    ids: FxHashMap<Rc<str>, SymbolId>,
    /// How often each numeric label has been defined.
    numeric_labels: FxHashMap<String, u32>,
}

impl Symbols {
    pub fn new(target: Target) -> Self {
        let (ids, numeric_labels) = Default::default();
        let mut symbols = Self {
            all: Vec::new(),
            nodes: Vec::new(),
            here: Place::default(),
            target,
            was_consulted: false,
            ids,
            numeric_labels,
        };
        let digit = |from_end: usize| target.name().chars().nth_back(from_end).and_then(|digit| digit.to_digit(16));
        let version = [
            (".amdgcn.gfx_generation_number", target.generation() as u32),
            (".amdgcn.gfx_generation_minor", digit(1).unwrap_or(0)),
            (".amdgcn.gfx_generation_stepping", digit(0).unwrap_or(0)),
            (".wavefold", 1),
        ];
        for (name, value) in
            NEXT_FREE.map(|name| (name, 0)).into_iter().chain(version).chain(VERSIONS).chain(VERSION_FLAGS)
        {
            let id = symbols.id(name);
            symbols[id].definition = Definition::Variable(Expression::Constant(value.into()));
        }
        symbols
    }

    pub fn id(&mut self, name: &str) -> SymbolId {
        self.was_consulted = true;
        self.ids.get(name).copied().unwrap_or_else(|| {
            let name = Rc::<str>::from(name);
            self.ids.insert(name.clone(), self.all.len() as SymbolId);
            self.add(Symbol { name, ..Symbol::default() })
        })
    }

    /// To be called before a few symbols or nodes are added.
    #[inline]
    pub fn ensure_room(&self, at: usize) -> Result<()> {
        if self.all.len() + self.nodes.len() >= MAX_ENTRIES {
            return Err(Fault::fatal(at, format!("there are more than {MAX_ENTRIES} symbols and uses of them")));
        }
        Ok(())
    }

    fn add(&mut self, symbol: Symbol) -> SymbolId {
        self.all.push(symbol);
        self.all.len() as SymbolId - 1
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.ids.get(name).is_some_and(|&id| self[id].definition != Definition::Missing)
    }

    /// A new symbol without a name, for the current place.
    pub fn mark(&mut self) -> SymbolId {
        self.was_consulted = true;
        self.add(Symbol { definition: Definition::Label(self.here), ..Symbol::default() })
    }

    pub fn define_label(&mut self, id: SymbolId, place: Place, at: usize) -> Result<()> {
        ensure!(
            self[id].definition == Definition::Missing,
            at,
            "`{}` is already defined",
            self[id].name.escape_debug()
        );
        self[id].definition = Definition::Label(place);
        Ok(())
    }

    /// The label with this number that comes last before this line, or else first after it.
    pub fn numeric_label(&mut self, number: &str, is_ahead: bool) -> SymbolId {
        let count = self.numeric_labels.get(number).copied().unwrap_or(0) + u32::from(is_ahead);
        self.id(&[".L", number, "#", itoa::Buffer::new().format(count)].concat())
    }

    pub fn define_numeric_label(&mut self, number: &str) {
        let id = self.numeric_label(number, true);
        self[id].definition = Definition::Label(self.here);
        *self.numeric_labels.entry(number.into()).or_default() += 1;
    }

    /// Keeps `NEXT_FREE` up to date.
    #[inline]
    pub fn note_use(&mut self, register: Operand) {
        let symbol = match register.kind {
            Kind::Vgpr => 0,
            Kind::Sgpr if register.value < self.target.scalar_registers() => 1,
            _ => return,
        };
        if let Definition::Variable(Expression::Constant(next)) = &mut self.all[symbol].definition {
            *next = (*next).max(register.registers().end.into());
        }
    }
}

impl std::ops::Index<SymbolId> for Symbols {
    type Output = Symbol;

    fn index(&self, id: SymbolId) -> &Symbol {
        &self.all[id as usize]
    }
}

impl std::ops::IndexMut<SymbolId> for Symbols {
    fn index_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.all[id as usize]
    }
}
