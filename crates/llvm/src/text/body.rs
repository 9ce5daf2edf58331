//! A function's body: its blocks, branches, phis and calls.

use wavefold_ir::{Function, InlineAsm, Inst, Op, ParamAttributes, Result, Type, Value};

use super::Parser;
use super::cursor::{Name, keyword};
use super::instructions::operation;
use crate::builder::{Argument, Callee};

/// A low guess at the length of an instruction's line, for reserving memory.
const BYTES_PER_INSTRUCTION: usize = 40;

impl<'a> Parser<'a, '_> {
    pub(super) fn body(&mut self, header: Function) -> Result<()> {
        self.cursor.expect(b'{')?;
        let body = &self.cursor.rest()[..memchr::memchr(b'}', self.cursor.rest()).unwrap_or(0)];
        let guess = body.len() / BYTES_PER_INSTRUCTION + 16;
        self.builder.begin_function(header, guess)?;
        self.locals.reserve(guess, body);
        loop {
            let (position, block) = (self.cursor.position(), self.builder.function.blocks.len());
            let name = self.block_name();
            self.locals.define_block(name, block as u32, position)?;
            while self.builder.function.blocks.len() == block {
                self.statement()?;
            }
            while self.cursor.eat_word(b"uselistorder") {
                self.cursor.skip_line();
            }
            if self.cursor.eat(b'}') {
                return self.locals.finish(self.builder);
            }
        }
    }

    fn block_name(&mut self) -> Option<Name<'a>> {
        let mut after = self.cursor;
        let name = after.name().ok().filter(|_| after.eat(b':'))?;
        self.cursor = after;
        Some(name)
    }

    #[inline]
    fn statement(&mut self) -> Result<()> {
        self.builder.position = self.cursor.position();
        let name = match self.cursor.peek() {
            b'%' => {
                let name = self.cursor.local_name()?;
                self.cursor.expect(b'=')?;
                Some(name)
            }
            b'#' if self.cursor.rest().starts_with(b"#dbg_") => {
                self.cursor.marked_text()?;
                return self.cursor.skip_brackets();
            }
            _ => None,
        };
        let value = self.instruction()?;
        let needed = self.attachments(value)?;
        match value.filter(|&value| self.builder.type_of(value) != Type::VOID) {
            Some(value) => self.locals.define_value(name, value, self.builder)?,
            None if name.is_some() => {
                return Err(self.builder.error("an instruction without a result cannot have a name"));
            }
            None => {}
        }
        if let Some(node) = needed {
            self.defer_attachment(node);
        }
        Ok(())
    }

    /// Gives nothing for a call that is dropped.
    #[inline]
    fn instruction(&mut self) -> Result<Option<Value>> {
        if keyword!(self.cursor, { b"tail" | b"musttail" | b"notail" => (), }).is_some() {
            self.cursor.expect_word("call")?;
            return self.call();
        }
        let value = match operation(&mut self.cursor) {
            Some(Op::Call) => return self.call(),
            Some(Op::Load) => self.load(),
            Some(Op::Store) => self.store(),
            Some(Op::Branch) => self.branch(),
            Some(Op::Phi) => self.phi(),
            Some(Op::Switch) => self.switch(),
            Some(Op::Return) => self.ret(),
            Some(Op::Unreachable) => self.builder.emit(Inst::new(Op::Unreachable, Type::VOID, [0; 3])),
            Some(Op::Alloca) => self.alloca(),
            Some(Op::AtomicRmw) => self.atomic_update(),
            Some(Op::CmpXchg) => self.compare_exchange(),
            Some(Op::Fence) => self.fence(),
            Some(op) => self.pure_operation(op),
            None => Err(match self.cursor.peek_word() {
                [] => self.cursor.expected("an instruction"),
                word if self.cursor.peek_at(word.len()) == b':' => {
                    self.cursor.error("the block before this one does not end in a branch or a return")
                }
                word => self.cursor.unsupported("the instruction ", word),
            }),
        };
        value.map(Some)
    }

    fn label(&mut self) -> Result<u32> {
        let position = self.cursor.position();
        let name = self.cursor.local_name()?;
        self.locals.label(name, position)
    }

    /// A comma, then a block with its type.
    fn next_label(&mut self) -> Result<u32> {
        self.cursor.expect(b',')?;
        self.cursor.expect_word("label")?;
        self.label()
    }

    fn branch(&mut self) -> Result<Value> {
        let inst = if self.cursor.eat_word(b"label") {
            Inst::new(Op::Jump, Type::VOID, [self.label()?, 0, 0])
        } else {
            Inst::new(Op::Branch, Type::VOID, [self.typed_value()?.0, self.next_label()?, self.next_label()?])
        };
        self.builder.emit(inst)
    }

    fn ret(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        let result = if ty == Type::VOID { u32::MAX } else { self.value(ty)?.0 };
        self.builder.emit(Inst::new(Op::Return, Type::VOID, [result, 0, 0]))
    }

    fn switch(&mut self) -> Result<Value> {
        let (condition, default) = (self.typed_value()?, self.next_label()?);
        self.values.push(Value(default));
        self.cursor.expect(b'[')?;
        while !self.cursor.eat(b']') {
            let case = [self.typed_value()?, Value(self.next_label()?)];
            self.values.extend(case);
        }
        let switch = self.builder.switch(condition, &mut self.values);
        self.values.clear();
        switch
    }

    fn phi(&mut self) -> Result<Value> {
        let (flags, ty) = (self.flags(Op::Phi)?, self.ty()?);
        let mut has_more = self.cursor.peek() == b'[';
        while has_more {
            self.cursor.expect(b'[')?;
            let value = self.value(ty)?;
            self.cursor.expect(b',')?;
            let pair = [Value(self.label()?), value];
            self.values.extend(pair);
            self.cursor.expect(b']')?;
            has_more = self.cursor.eat_list_comma();
        }
        let args = self.builder.function.add_list(0, self.values.drain(..).map(|word| word.0));
        self.builder.emit(Inst { flags, ..Inst::new(Op::Phi, ty, args) })
    }

    fn call(&mut self) -> Result<Option<Value>> {
        let flags = self.flags(Op::Call)?;
        let mut pointer = Type::pointer(0);
        if !matches!(self.cursor.rest(), [b'i', b'0'..=b'9', ..] | [b'<', ..]) {
            self.calling_convention()?;
            self.parameter_attributes()?;
            pointer = self.address_space()?;
        }
        self.fixed_parameters = None;
        let (ty, fixed) = (self.ty()?, self.fixed_parameters);
        let callee = match self.cursor.peek() {
            b'@' => Callee::Symbol(self.symbol()?),
            b'a' if self.cursor.eat_word(b"asm") => Callee::Asm(self.inline_asm()?),
            _ => Callee::Pointer(self.value(pointer)?),
        };
        if matches!(callee, Callee::Symbol(symbol) if self.builder.is_hint(symbol)) {
            self.cursor.skip_brackets()?;
            self.call_attributes()?;
            return Ok(None);
        }
        self.arguments.clear();
        self.cursor.expect(b'(')?;
        self.separated(b')', |parser, _| parser.argument(&callee))?;
        self.call_attributes()?;
        if let Some(fixed) = fixed {
            self.builder.pack_variable_arguments(&mut self.arguments, fixed)?;
        }
        self.builder.call(callee, ty, flags, &mut self.arguments).map(Some)
    }

    #[inline]
    fn argument(&mut self, callee: &Callee) -> Result<()> {
        if let (b'm', &Callee::Symbol(symbol)) = (self.cursor.peek(), callee) {
            return self.metadata_argument(symbol);
        }
        let ty = self.ty()?;
        let found = self.parameter_attributes()?;
        let by_value = found.pointee.filter(|_| found.flags.contains(ParamAttributes::BY_VALUE));
        let value = self.value(ty)?;
        self.arguments.push(Argument { value, align: found.align, by_value });
        Ok(())
    }

    fn inline_asm(&mut self) -> Result<InlineAsm> {
        let has_side_effects = self.cursor.eat_word(b"sideeffect");
        self.cursor.eat_word(b"alignstack");
        let text = self.builder.text(&self.cursor.string()?)?;
        self.cursor.expect(b',')?;
        Ok(InlineAsm { text, constraints: self.builder.text(&self.cursor.string()?)?, has_side_effects })
    }
}
