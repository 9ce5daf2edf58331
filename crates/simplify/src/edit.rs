//! Changing a function in place.
//!
//! A block is rewritten by laying it out anew at the end of `Function::layout`. A value is replaced by turning it into
//! a *copy*, a `Bitcast` to its own type, so no pass needs lists of uses. `clean` removes what both leave behind.

use std::ops::Range;

use wavefold_ir::{Access, Block, BlockId, Function, Inst, IntPredicate, Op, Position, Type, Value};

pub(crate) const JUMP: Inst = Inst::new(Op::Jump, Type::VOID, [0; 3]);

pub(crate) fn jump(to: u32) -> Inst {
    Inst { args: [to, 0, 0], ..JUMP }
}

pub(crate) fn load(ty: Type, pointer: Value, align: u32) -> Inst {
    Inst::new(Op::Load, ty, [pointer.0, 0, Access::plain(align).0])
}

pub(crate) fn store(pointer: Value, value: Value, align: u32) -> Inst {
    Inst::new(Op::Store, Type::VOID, [pointer.0, value.0, Access::plain(align).0])
}

pub(crate) trait Edit {
    fn replace(&mut self, value: Value, with: Value);
    /// Makes an instruction without a result do nothing.
    fn erase(&mut self, value: Value);
    /// The value behind any number of copies.
    fn original(&self, value: Value) -> Value;
    fn add_constant(&mut self, ty: Type, bits: u64) -> Value;
    fn add_undef(&mut self, ty: Type) -> Value;
    /// A copy of an instruction, with a list of its own, in no block.
    fn add_clone(&mut self, value: Value) -> Value;
    /// An empty block.
    fn add_block(&mut self) -> u32;
    fn span(&self, block: u32) -> Range<usize>;
    fn last_in(&self, block: u32) -> Value;
    /// Makes the edges from `block` to `old` lead to `new`. Phis stay as they are.
    fn redirect(&mut self, block: u32, old: u32, new: u32);
    /// Renames the predecessors that the phis of `block` list.
    fn map_phi_blocks(&mut self, block: u32, map: impl Fn(u32) -> u32);
    /// Keeps only those of a phi's pairs for which `keep` gives a value.
    fn filter_phi(&mut self, phi: Value, keep: impl FnMut(&Self, u32, Value) -> Option<Value>);
    fn value_from(&self, phi: Value, block: u32) -> Option<Value>;
}

impl Edit for Function {
    #[inline]
    fn replace(&mut self, value: Value, with: Value) {
        self[value] = Inst::new(Op::Bitcast, self[value].ty, [with.0, 0, 0]);
    }

    fn erase(&mut self, value: Value) {
        self[value] = Inst::new(Op::Undef, Type::VOID, [0; 3]);
    }

    #[inline]
    fn original(&self, mut value: Value) -> Value {
        while self[value].op == Op::Bitcast && self[self[value].value(0)].ty == self[value].ty {
            value = self[value].value(0);
        }
        value
    }

    fn add_constant(&mut self, ty: Type, bits: u64) -> Value {
        self.add(Inst::constant(ty, bits), Position::UNKNOWN)
    }

    fn add_undef(&mut self, ty: Type) -> Value {
        self.add(Inst::new(Op::Undef, ty, [0; 3]), Position::UNKNOWN)
    }

    #[inline]
    fn add_clone(&mut self, value: Value) -> Value {
        let mut inst = self[value];
        if let Some((arg, len)) = inst.pooled_words() {
            let start = std::mem::replace(&mut inst.args[arg], self.pool.len() as u32) as usize;
            self.pool.extend_from_within(start..start + len as usize);
        }
        self.add(inst, self.positions[value.0 as usize])
    }

    fn add_block(&mut self) -> u32 {
        self.blocks.push(Block::default());
        self.blocks.len() as u32 - 1
    }

    #[inline]
    fn span(&self, block: u32) -> Range<usize> {
        let range = &self.blocks[block as usize].insts;
        range.start as usize..range.end as usize
    }

    #[inline]
    fn last_in(&self, block: u32) -> Value {
        self.layout[self.span(block).end - 1]
    }

    fn redirect(&mut self, block: u32, old: u32, new: u32) {
        self.map_blocks(self.last_in(block), |to| if to.0 == old { BlockId(new) } else { to });
    }

    fn map_phi_blocks(&mut self, block: u32, map: impl Fn(u32) -> u32) {
        for index in self.span(block).take(self.phis(BlockId(block)).len()) {
            self.map_blocks(self.layout[index], |from| BlockId(map(from.0)));
        }
    }

    #[inline]
    fn filter_phi(&mut self, phi: Value, mut keep: impl FnMut(&Self, u32, Value) -> Option<Value>) {
        let [_, start, len] = self[phi].args.map(|arg| arg as usize);
        let mut end = start;
        for index in (start..start + len).step_by(2) {
            let from = self.pool[index];
            if let Some(value) = keep(self, from, Value(self.pool[index + 1])) {
                self.pool[end..end + 2].copy_from_slice(&[from, value.0]);
                end += 2;
            }
        }
        self[phi].args[2] = (end - start) as u32;
    }

    fn value_from(&self, phi: Value, block: u32) -> Option<Value> {
        self.incoming(&self[phi]).find(|(from, _)| from.0 == block).map(|(_, value)| value)
    }
}

/// Lays out one block after another.
pub(crate) struct Writer<'a> {
    pub function: &'a mut Function,
    /// Given to new instructions.
    pub position: Position,
    block: u32,
    start: u32,
}

impl<'a> Writer<'a> {
    pub fn new(function: &'a mut Function) -> Self {
        Self { position: function.position, function, block: 0, start: 0 }
    }

    pub fn block(&self) -> u32 {
        self.block
    }

    /// Starts `block` afresh, and gives the place in the layout of what it held.
    #[inline]
    pub fn open(&mut self, block: u32) -> Range<usize> {
        (self.block, self.start) = (block, self.function.layout.len() as u32);
        self.function.span(block)
    }

    /// The value at a place in the layout; new instructions get its position.
    #[inline]
    pub fn visit(&mut self, index: usize) -> (Value, Inst) {
        let value = self.function.layout[index];
        self.position = self.function.positions[value.0 as usize];
        (value, self.function[value])
    }

    /// Appends an existing instruction to the open block.
    #[inline]
    pub fn place(&mut self, value: Value) {
        self.function.layout.push(value);
        self.function.blocks[self.block as usize].insts = self.start..self.function.layout.len() as u32;
    }

    pub fn place_all(&mut self, places: Range<usize>) {
        places.for_each(|index| self.place(self.function.layout[index]));
    }

    #[inline]
    pub fn emit(&mut self, inst: Inst) -> Value {
        let value = self.function.add(inst, self.position);
        self.place(value);
        value
    }

    /// Ends the open block with a jump to a new one, and opens that.
    pub fn continue_in_new_block(&mut self) -> u32 {
        let next = self.function.add_block();
        self.emit(jump(next));
        self.open(next);
        next
    }

    pub fn number(&mut self, number: u32) -> Value {
        self.function.add_constant(Type::I32, number.into())
    }

    pub fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.emit(Inst::new(op, self.function[left].ty, [left.0, right.0, 0]))
    }

    pub fn with_constant(&mut self, op: Op, left: Value, right: u64) -> Value {
        let right = self.function.add_constant(self.function[left].ty, right);
        self.binary(op, left, right)
    }

    pub fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.emit(Inst { detail: predicate as u8, ..Inst::new(Op::ICmp, Type::I1, [left.0, right.0, 0]) })
    }

    /// Emits nothing if the value has the type already.
    pub fn cast(&mut self, op: Op, value: Value, ty: Type) -> Value {
        if self.function[value].ty == ty { value } else { self.emit(Inst::new(op, ty, [value.0, 0, 0])) }
    }

    /// Truncates an integer, or extends it with `extension`.
    pub fn resize(&mut self, value: Value, ty: Type, extension: Op) -> Value {
        self.cast(if self.function[value].ty.bits() > ty.bits() { Op::Trunc } else { extension }, value, ty)
    }
}

/// After blocks were split, makes phis name the last part of each; `tails` has that for every block.
pub(crate) fn rename_split_blocks(function: &mut Function, tails: &[u32]) {
    for block in 0..function.blocks.len() as u32 {
        function.map_phi_blocks(block, |from| tails.get(from as usize).copied().unwrap_or(from));
    }
}
