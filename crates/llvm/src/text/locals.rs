//! The names of a function's values and blocks, which may be used before they are defined.

use rustc_hash::FxHashMap;
use wavefold_ir::graph::NONE;
use wavefold_ir::{BlockId, Diagnostic, Op, Position, Result, Type, Value};

use super::cursor::{Cursor, Name};
use crate::builder::Builder;

#[derive(Clone, Copy, Default)]
enum Local {
    #[default]
    Unknown,
    Value(Value),
    /// An index into `Locals::labels`.
    Label(u32),
}

#[derive(Default)]
pub(super) struct Locals<'a> {
    numbered: Vec<Local>,
    named: FxHashMap<&'a [u8], Local>,
    /// Numbers that are too far ahead to have a place in `numbered`, which then stops growing.
    scattered: FxHashMap<u64, Local>,
    /// How many more gaps `numbered` may have; this keeps its cost linear in the input.
    spare: u64,
    /// What a value or a block without a name is called.
    next_number: u64,
    /// For each label in order of first mention: its block, or `NONE` so far.
    labels: Vec<u32>,
    /// What was used before its definition, and where.
    early_uses: Vec<(Name<'a>, Position)>,
}

impl<'a> Locals<'a> {
    pub fn new(input_len: usize) -> Self {
        Self { spare: input_len as u64, ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.numbered.clear();
        self.named.clear();
        self.named.shrink_to(512);
        self.scattered = FxHashMap::default();
        self.labels.clear();
        self.early_uses.clear();
        self.next_number = 0;
    }

    /// Makes room for about `count` values, which are named in the manner of the last one in `body`.
    pub fn reserve(&mut self, count: usize, body: &[u8]) {
        match memchr::memrchr(b'%', body).and_then(|mark| body.get(mark + 1)) {
            Some(b'0'..=b'9') => self.numbered.reserve(count),
            _ => self.named.reserve(count),
        }
        self.labels.reserve(count / 32);
        self.early_uses.reserve(count / 16);
    }

    #[inline(always)]
    fn slot(&mut self, name: Name<'a>) -> &mut Local {
        match name {
            Name::Number(number) if number < self.numbered.len() as u64 => &mut self.numbered[number as usize],
            Name::Number(number) => self.new_number(number),
            Name::Text(text) => self.text_slot(text),
        }
    }

    #[inline(never)]
    fn text_slot(&mut self, text: &'a [u8]) -> &mut Local {
        self.named.entry(text).or_default()
    }

    #[cold]
    fn new_number(&mut self, number: u64) -> &mut Local {
        let gap = number - self.numbered.len() as u64;
        if gap > self.spare || !self.scattered.is_empty() {
            return self.scattered.entry(number).or_default();
        }
        self.spare -= gap;
        self.numbered.resize(number as usize + 64, Local::Unknown);
        &mut self.numbered[number as usize]
    }

    /// The slot of a definition, which may lack a name.
    #[inline(always)]
    fn defining(&mut self, name: Option<Name<'a>>) -> (Name<'a>, &mut Local) {
        let name = name.unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            self.next_number = number + 1;
        }
        (name, self.slot(name))
    }

    pub fn define_parameter(&mut self, name: Option<Name<'a>>, value: Value, at: &Cursor) -> Result<()> {
        let (name, slot) = self.defining(name);
        match std::mem::replace(slot, Local::Value(value)) {
            Local::Unknown => Ok(()),
            _ => Err(defined_twice(name, at.position())),
        }
    }

    #[inline(always)]
    pub fn define_value(&mut self, name: Option<Name<'a>>, value: Value, builder: &mut Builder) -> Result<()> {
        let (name, slot) = self.defining(name);
        match *slot {
            Local::Unknown => *slot = Local::Value(value),
            Local::Value(early) if builder.is_placeholder(early) => builder.fill_placeholder(early, value)?,
            _ => return Err(defined_twice(name, builder.position)),
        }
        Ok(())
    }

    pub fn define_block(&mut self, name: Option<Name<'a>>, block: u32, position: Position) -> Result<()> {
        let next = self.labels.len() as u32;
        let (name, slot) = self.defining(name);
        let known = *slot;
        match known {
            Local::Unknown => {
                *slot = Local::Label(next);
                self.labels.push(block);
            }
            Local::Label(label) if self.labels[label as usize] == NONE => self.labels[label as usize] = block,
            _ => return Err(defined_twice(name, position)),
        }
        Ok(())
    }

    #[inline(always)]
    pub fn value(&mut self, name: Name<'a>, ty: Type, position: Position, builder: &mut Builder) -> Result<Value> {
        match *self.slot(name) {
            Local::Value(value) if builder.type_of(value) == ty => Ok(value),
            _ => self.early_value(name, ty, position, builder),
        }
    }

    #[cold]
    fn early_value(&mut self, name: Name<'a>, ty: Type, position: Position, builder: &mut Builder) -> Result<Value> {
        let slot = self.slot(name);
        let found = match *slot {
            Local::Unknown => {
                let value = builder.placeholder(ty)?;
                *slot = Local::Value(value);
                self.early_uses.push((name, position));
                return Ok(value);
            }
            Local::Value(value) => builder.type_of(value).to_string(),
            Local::Label(_) => "label".to_owned(),
        };
        Err(Diagnostic::error(position, format!("{name} has the type `{found}`, but is used as `{ty}`")))
    }

    /// A number for the block, which `finish` replaces.
    pub fn label(&mut self, name: Name<'a>, position: Position) -> Result<u32> {
        let next = self.labels.len() as u32;
        let slot = self.slot(name);
        match *slot {
            Local::Label(label) => Ok(label),
            Local::Value(_) => Err(Diagnostic::error(position, format!("{name} is a value, not a block"))),
            Local::Unknown => {
                *slot = Local::Label(next);
                self.labels.push(NONE);
                self.early_uses.push((name, position));
                Ok(next)
            }
        }
    }

    /// Checks that all that was used is defined, and turns labels into blocks.
    pub fn finish(&mut self, builder: &mut Builder) -> Result<()> {
        for index in 0..self.early_uses.len() {
            let (name, position) = self.early_uses[index];
            let known = *self.slot(name);
            match known {
                Local::Value(value) if !builder.is_placeholder(value) => {}
                Local::Label(label) if self.labels[label as usize] != NONE => {}
                _ => return Err(Diagnostic::error(position, format!("{name} is not defined"))),
            }
        }
        let function = &mut builder.function;
        for index in 0..function.layout.len() {
            let value = function.layout[index];
            if function[value].op == Op::Phi || function[value].op.is_terminator() {
                function.map_blocks(value, |label| BlockId(self.labels[label.0 as usize]));
            }
        }
        Ok(())
    }
}

#[cold]
fn defined_twice(name: Name, position: Position) -> Diagnostic {
    Diagnostic::error(position, format!("{name} is defined twice, or used as both a value and a block"))
}
