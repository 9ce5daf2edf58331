//! Turns LLVM's constructs into IR, for both readers.
//!
//! While a module is read, calls and addresses name *symbols*, which need not be defined yet. `finish` binds them.

mod adapter;
mod calls;
mod constants;
mod globals;
mod instructions;
mod metadata;
mod symbols;
mod types;
mod variadic;

use rustc_hash::FxHashMap;
use wavefold_ir::{Block, Diagnostic, Function, Inst, Kind, Module, Op, Position, Result, Type, Value};

pub(crate) use calls::{Argument, Callee};
pub(crate) use instructions::{FAST_MATH, allowed_flags, merged_ordering, scope_named};
pub(crate) use symbols::{SymbolId, check_triple};
pub(crate) use types::Shape;

#[derive(Default)]
pub(crate) struct Builder {
    pub module: Module,
    /// The function being read; between functions, it holds the constants of an initialiser.
    pub function: Function,
    /// Of the construct being read.
    pub position: Position,
    /// While set, instructions are constant expressions and join no block.
    pub in_constant: bool,
    pub keeps_lines: bool,
    /// The last parameter of the function being read points to its variable arguments.
    pub is_variadic: bool,
    /// For a folder and a name, their index in `SourceLines::files`.
    files: FxHashMap<[Vec<u8>; 2], u32>,
    types: types::Types,
    symbols: symbols::Symbols,
    constants: FxHashMap<(u64, u32), Value>,
    /// Where the open block starts in the layout.
    block_start: u32,
    data_bytes: u64,
}

/// The result of an instruction that has been used, but not read yet.
const PLACEHOLDER: [u32; 3] = [u32::MAX; 3];

impl Builder {
    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.position, message)
    }

    #[cold]
    pub fn unsupported(&self, what: impl std::fmt::Display) -> Diagnostic {
        self.error(format!("{what} is not supported"))
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        self.function[value].ty
    }

    /// Starts on the body of `header`, which is thought to have about `size` instructions.
    pub fn begin_function(&mut self, header: Function, size: usize) -> Result<()> {
        self.forget_values();
        self.function = header;
        self.function.insts.reserve(size);
        self.function.positions.reserve(size);
        self.function.layout.reserve(size);
        self.function.blocks.reserve(size / 32);
        self.function.pool.reserve(size / 2);
        self.constants.reserve(size / 8);
        self.block_start = 0;
        for index in 0..self.function.params.len() {
            self.add(Inst::new(Op::Param, self.function.params[index].ty, [index as u32, 0, 0]))?;
        }
        Ok(())
    }

    pub fn end_function(&mut self, symbol: SymbolId) -> Result<()> {
        let function = std::mem::take(&mut self.function);
        self.symbols.keep_references();
        self.forget_values();
        self.define_function(symbol, function)
    }

    fn forget_values(&mut self) {
        self.function.insts.clear();
        self.function.positions.clear();
        self.function.pool.clear();
        self.symbols.drop_references();
        // Clearing takes time in proportion to the capacity, which one large function must not leave to all others.
        self.constants.clear();
        self.constants.shrink_to(512);
    }

    /// Adds a value that is in no block.
    #[inline(always)]
    fn add(&mut self, inst: Inst) -> Result<Value> {
        if inst.ty.kind == Kind::Aggregate {
            self.flatten(inst.ty)?;
        }
        Ok(self.function.add(inst, self.position))
    }

    /// Adds an instruction to the open block; a terminator closes it.
    #[inline(always)]
    pub fn emit(&mut self, inst: Inst) -> Result<Value> {
        let value = self.add(inst)?;
        if !self.in_constant {
            self.function.layout.push(value);
        }
        if inst.op.is_terminator() {
            let end = self.function.layout.len() as u32;
            self.function.blocks.push(Block { insts: std::mem::replace(&mut self.block_start, end)..end });
        }
        Ok(value)
    }

    /// Stands for a value that is defined further on.
    pub fn placeholder(&mut self, ty: Type) -> Result<Value> {
        self.add(Inst::new(Op::Param, ty, PLACEHOLDER))
    }

    #[inline]
    pub fn is_placeholder(&self, value: Value) -> bool {
        self.function[value].op == Op::Param && self.function[value].args == PLACEHOLDER
    }

    /// Moves the instruction just emitted into the slot of its placeholder, so that no use has to be found.
    pub fn fill_placeholder(&mut self, placeholder: Value, value: Value) -> Result<()> {
        let (used, defined) = (self.type_of(placeholder), self.type_of(value));
        if used != defined {
            let position = self.function.positions[placeholder.0 as usize];
            return Err(Diagnostic::error(position, format!("a value of type `{defined}` is used as `{used}`")));
        }
        self.function[placeholder] = self.function[value];
        self.function.positions[placeholder.0 as usize] = self.position;
        self.function.layout.pop();
        self.function.layout.push(placeholder);
        self.symbols.move_reference(value, placeholder);
        self.function[value] = Inst::new(Op::Undef, Type::VOID, [0; 3]);
        Ok(())
    }
}
