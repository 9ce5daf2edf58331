//! Changing a function in place.
//!
//! A block is rewritten by laying it out anew at the end of `Function::layout`. A value is replaced by turning it into
//! a *copy*, a `Bitcast` to its own type, so no pass needs lists of uses. `clean` removes what both leave behind.

use std::ops::Range;

use wavefold_ir::{
    Access, Block, BlockId, Function, Inst, IntPredicate, Kind, Module, Op, Param, Position, Type, Value,
};

pub(crate) fn jump(to: u32) -> Inst {
    Inst::new(Op::Jump, Type::VOID, [to, 0, 0])
}

pub(crate) fn branch(condition: Value, if_true: u32, if_false: u32) -> Inst {
    Inst::new(Op::Branch, Type::VOID, [condition.0, if_true, if_false])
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
    /// For each block, whether this writer has opened it.
    opened: Vec<bool>,
}

impl<'a> Writer<'a> {
    pub fn new(function: &'a mut Function) -> Self {
        Self { position: function.position, function, block: 0, start: 0, opened: Vec::new() }
    }

    pub fn block(&self) -> u32 {
        self.block
    }

    /// Starts `block` afresh, and gives the place in the layout of what it held.
    #[inline]
    pub fn open(&mut self, block: u32) -> Range<usize> {
        (self.block, self.start) = (block, self.function.layout.len() as u32);
        self.opened.resize(self.function.blocks.len(), false);
        self.opened[block as usize] = true;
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

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(Inst::new(Op::Select, self.function[if_true].ty, [condition.0, if_true.0, if_false.0]))
    }

    /// Calls an intrinsic, which is declared if need be.
    pub fn intrinsic(&mut self, module: &mut Module, name: &str, ty: Type, arguments: &[Value]) -> Value {
        let params: Vec<Type> = arguments.iter().map(|&argument| self.function[argument].ty).collect();
        let callee = declare(module, name, ty, &params);
        let args = self.function.add_list(callee, arguments.iter().map(|argument| argument.0));
        self.emit(Inst::new(Op::Call, ty, args))
    }

    /// The mask of the lanes that run this block.
    pub fn active_lanes(&mut self, module: &mut Module) -> Value {
        let all = self.function.add_constant(Type::I1, 1);
        self.intrinsic(module, "llvm.amdgcn.ballot.i64", Type::I64, &[all])
    }

    /// Makes `value`, which has been left out of its block, stand for `result`.
    pub fn replace(&mut self, value: Value, result: Value) {
        if self.function[value].ty == Type::VOID {
            return self.function.erase(value);
        }
        // Not a copy, because `clean` may never run.
        self.function[value] = Inst::new(Op::Freeze, self.function[value].ty, [result.0, 0, 0]);
        self.place(value);
    }

    /// A loop that runs at least once. From the values of its variables, `body` gives their next values and whether to
    /// go round again. The loop gives their last values.
    pub fn repeat<const N: usize>(
        &mut self,
        first: [Value; N],
        body: impl FnOnce(&mut Self, [Value; N]) -> ([Value; N], Value),
    ) -> [Value; N] {
        let (before, header) = (self.continue_in_new_block(), self.continue_in_new_block());
        let phis = first.map(|value| self.emit(Inst::new(Op::Phi, self.function[value].ty, [0; 3])));
        let (next, goes_on) = body(self, phis);
        for ((phi, first), next) in phis.into_iter().zip(first).zip(next) {
            self.function[phi].args = self.function.add_list(0, [before, first.0, self.block, next.0]);
        }
        let after = self.function.add_block();
        self.emit(branch(goes_on, header, after));
        self.open(after);
        next
    }

    /// The integer of type `ty` that lies `shift` bits up in a word.
    pub fn field(&mut self, word: Value, shift: Value, ty: Type) -> Value {
        let lowered = self.binary(Op::LShr, word, shift);
        self.cast(Op::Trunc, lowered, ty)
    }

    /// The word with the integer `part` put `shift` bits up in it.
    pub fn with_field(&mut self, word: Value, shift: Value, part: Value) -> Value {
        let ones = self.number((1 << self.function[part].ty.bits()) - 1);
        let field = self.binary(Op::Shl, ones, shift);
        let others = self.with_constant(Op::Xor, field, u64::MAX);
        let (kept, wide) = (self.binary(Op::And, word, others), self.cast(Op::ZExt, part, Type::I32));
        let raised = self.binary(Op::Shl, wide, shift);
        self.binary(Op::Or, kept, raised)
    }

    /// The same bytes as another type.
    pub fn convert(&mut self, mut value: Value, to: Type) -> Value {
        let from = self.function[value].ty;
        if from == to {
            return value;
        }
        let as_integers = |ty: Type| Type::int(ty.element_bits() as u16).with_lanes(ty.lanes());
        if from.kind == Kind::Pointer {
            value = self.cast(Op::PtrToInt, value, as_integers(from));
        }
        if from.bits() != to.bits() {
            value = self.cast(Op::Bitcast, value, Type::int(from.bits() as u16));
            value = self.resize(value, Type::int(to.bits() as u16), Op::ZExt);
        }
        if to.kind != Kind::Pointer {
            return self.cast(Op::Bitcast, value, to);
        }
        value = self.cast(Op::Bitcast, value, as_integers(to));
        self.cast(Op::IntToPtr, value, to)
    }

    /// Opens `block`, and makes `call` the phi of `results` there, which are pairs of a block and a value.
    pub fn join(&mut self, call: Value, block: u32, results: Vec<u32>) {
        let ty = self.function[call].ty;
        self.function.erase(call);
        self.open(block);
        if ty != Type::VOID {
            self.function[call] = Inst::new(Op::Phi, ty, self.function.add_list(0, results));
            self.place(call);
        }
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

/// Has `expand` write out each instruction that is `wanted`, and tells whether there was one. It may go on in new
/// blocks, but its own phis must not name the block that it started in. Blocks that it adds without opening them are
/// searched as well.
pub(crate) fn expand_where(
    function: &mut Function,
    wanted: impl Fn(&Function, &Inst) -> bool,
    mut expand: impl FnMut(&mut Writer, Value),
) -> bool {
    // For each block, the one that now holds its end.
    let mut tails = Vec::new();
    let mut writer = Writer::new(function);
    let mut has_expanded = false;
    while tails.len() < writer.function.blocks.len() {
        let (block, function) = (tails.len() as u32, &*writer.function);
        let is_new = writer.opened.get(block as usize) == Some(&true);
        if is_new || !function.block(BlockId(block)).iter().any(|&value| wanted(function, &function[value])) {
            tails.push(block);
            continue;
        }
        for index in writer.open(block) {
            let (value, inst) = writer.visit(index);
            if wanted(writer.function, &inst) { expand(&mut writer, value) } else { writer.place(value) }
        }
        tails.push(writer.block());
        has_expanded = true;
    }
    for block in (0..function.blocks.len() as u32).filter(|_| has_expanded) {
        function.map_phi_blocks(block, |from| tails[from as usize]);
    }
    has_expanded
}

/// The number of an intrinsic's declaration, which is added if it is not there.
pub(crate) fn declare(module: &mut Module, name: &str, result: Type, params: &[Type]) -> u32 {
    let types_fit = |known: &Function| known.result == result && known.params.iter().map(|param| &param.ty).eq(params);
    let found = module.functions.iter().rposition(|known| known.name == name && types_fit(known));
    found.unwrap_or_else(|| {
        let params = params.iter().map(|&ty| Param::new(ty)).collect();
        module.functions.push(Function { params, result, ..Function::new(name.into(), Position::UNKNOWN) });
        module.functions.len() - 1
    }) as u32
}
