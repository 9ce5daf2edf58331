//! A function's block: its operands, branches, phis and calls.

use wavefold_ir::{BlockId, Function, Inst, Op, ParamAttributes, Position, Result, Type, Value};

use super::instructions::fast_math;
use super::module::{block, is_kernel};
use super::record::signed;
use super::stream::{Block, Item};
use super::types::TypeEntry;
use super::{Reader, entry, malformed};
use crate::builder::{Argument, Builder, Callee};

const BLOCK_COUNT: u64 = 1;
const RETURN: u64 = 10;
const BRANCH: u64 = 11;
const SWITCH: u64 = 12;
const UNREACHABLE: u64 = 15;
const PHI: u64 = 16;
const DEBUG_LOCATION_AGAIN: u64 = 33;
const CALL: u64 = 34;
const DEBUG_LOCATION: u64 = 35;
const OPERAND_BUNDLE: u64 = 55;
const FIRST_DEBUG_RECORD: u64 = 61;
const LAST_DEBUG_RECORD: u64 = 66;
const VALUE_NAME: u64 = 1;
const HAS_FAST_MATH: u64 = 1 << 17;

/// A low guess at the size of an instruction's record, for reserving memory.
const BYTES_PER_INSTRUCTION: usize = 5;

impl<'a> Reader<'a> {
    pub(super) fn read_body(&mut self, header: Function, body: Block<'a>, builder: &mut Builder) -> Result<()> {
        let (values, nodes, first_param) = (self.values.mark(), self.metadata.mark(), self.values.count());
        let named_params = header.params.len() - usize::from(builder.is_variadic);
        (0..named_params as u32).for_each(|number| self.values.push(Value(number)));
        builder.begin_function(header, body.len() / BYTES_PER_INSTRUCTION)?;
        self.instructions.clear();
        builder.position = self.next_position.map_or(Position::UNKNOWN, Position);
        let mut items = body.items();
        while let Some(item) = self.stream.next(&mut items)? {
            match item {
                Item::Record => self.statement(builder)?,
                Item::Block(inner) => match inner.id {
                    block::CONSTANTS => self.read_constants(inner)?,
                    block::METADATA => self.read_metadata(inner)?,
                    block::ATTACHMENTS => self.read_attachments(inner, builder)?,
                    block::VALUE_NAMES if builder.function.is_kernel => {
                        self.read_parameter_names(inner, first_param, builder)?
                    }
                    _ => {}
                },
            }
        }
        self.values.truncate(values);
        self.metadata.truncate(nodes);
        if !self.values.early.is_empty() {
            return Err(malformed("a value is used and never defined"));
        }
        check_blocks(&builder.function)
    }

    fn read_parameter_names(&mut self, names: Block<'a>, first_param: u64, builder: &mut Builder) -> Result<()> {
        let mut items = names.items();
        while let Some(code) = self.stream.next_record(&mut items)? {
            let number = self.stream.record.next()?.wrapping_sub(first_param);
            if let Some(param) = builder.function.params.get_mut(number as usize).filter(|_| code == VALUE_NAME) {
                param.name = String::from_utf8_lossy(&self.stream.record.bytes()).into_owned();
            }
        }
        Ok(())
    }

    #[inline]
    fn statement(&mut self, builder: &mut Builder) -> Result<()> {
        let mut value = match self.stream.record.code() {
            code @ (DEBUG_LOCATION | DEBUG_LOCATION_AGAIN) if self.next_position.is_some() => {
                return self.locate_instruction(code == DEBUG_LOCATION_AGAIN, builder);
            }
            BLOCK_COUNT
            | DEBUG_LOCATION
            | DEBUG_LOCATION_AGAIN
            | OPERAND_BUNDLE
            | FIRST_DEBUG_RECORD..=LAST_DEBUG_RECORD => {
                return Ok(());
            }
            CALL => self.call(builder)?,
            PHI => Some(self.phi(builder)?),
            SWITCH => Some(self.switch(builder)?),
            code @ (RETURN | BRANCH | UNREACHABLE) => {
                let (op, args) = self.terminator(code, builder)?;
                Some(builder.emit(Inst::new(op, Type::VOID, args))?)
            }
            code => Some(self.operation(code, builder)?),
        };
        if let Some(result) = value.as_mut().filter(|result| builder.type_of(**result) != Type::VOID) {
            if !self.values.early.is_empty()
                && let Some(early) = self.values.early.remove(&self.values.count())
            {
                builder.fill_placeholder(early, *result)?;
                *result = early;
            }
            self.values.push(*result);
        }
        self.instructions.push(value);
        if let Some(next) = &mut self.next_position {
            *next += 1;
            builder.position = Position(*next);
        }
        Ok(())
    }

    /// The number of the value that the next operand names, by its distance back from the current instruction.
    #[inline]
    fn relative(&mut self) -> Result<u64> {
        Ok((self.values.count() as u32).wrapping_sub(self.stream.record.next()? as u32).into())
    }

    /// An operand whose type follows if it is not defined yet.
    #[inline]
    pub(super) fn operand(&mut self, builder: &mut Builder) -> Result<Value> {
        let number = self.relative()?;
        self.numbered_operand(number, builder)
    }

    #[inline]
    fn numbered_operand(&mut self, number: u64, builder: &mut Builder) -> Result<Value> {
        if number < self.values.count() {
            return self.value(number, builder);
        }
        let ty = self.next_type()?;
        self.early_value(number, ty, builder)
    }

    /// An operand whose type the instruction implies.
    #[inline]
    pub(super) fn operand_of(&mut self, ty: Type, builder: &mut Builder) -> Result<Value> {
        let number = self.relative()?;
        self.value_of(number, ty, builder)
    }

    #[inline]
    fn value_of(&mut self, number: u64, ty: Type, builder: &mut Builder) -> Result<Value> {
        if number < self.values.count() { self.value(number, builder) } else { self.early_value(number, ty, builder) }
    }

    fn early_value(&mut self, number: u64, ty: Type, builder: &mut Builder) -> Result<Value> {
        if let Some(&known) = self.values.early.get(&number) {
            return Ok(known);
        }
        let placeholder = builder.placeholder(ty)?;
        self.values.early.insert(number, placeholder);
        Ok(placeholder)
    }

    fn block(&mut self) -> Result<u32> {
        Ok(self.stream.record.next()?.min(u32::MAX.into()) as u32)
    }

    fn terminator(&mut self, code: u64, builder: &mut Builder) -> Result<(Op, [u32; 3])> {
        Ok(match (code, self.stream.record.rest().len()) {
            (RETURN, 0) => (Op::Return, [u32::MAX, 0, 0]),
            (RETURN, _) => (Op::Return, [self.operand(builder)?.0, 0, 0]),
            (BRANCH, 1) => (Op::Jump, [self.block()?, 0, 0]),
            (BRANCH, _) => {
                let (if_true, if_false) = (self.block()?, self.block()?);
                (Op::Branch, [self.operand_of(Type::I1, builder)?.0, if_true, if_false])
            }
            _ => (Op::Unreachable, [0; 3]),
        })
    }

    fn switch(&mut self, builder: &mut Builder) -> Result<Value> {
        let ty = self.next_type()?;
        let (condition, default) = (self.operand_of(ty, builder)?, self.block()?);
        self.operands.push(Value(default));
        while let Some(number) = self.stream.record.optional() {
            let case = [self.value(number, builder)?, Value(self.block()?)];
            self.operands.extend(case);
        }
        let switch = builder.switch(condition, &mut self.operands);
        self.operands.clear();
        switch
    }

    fn phi(&mut self, builder: &mut Builder) -> Result<Value> {
        let ty = self.next_type()?;
        while self.stream.record.rest().len() >= 2 {
            let number = self.values.count().wrapping_sub(signed(self.stream.record.next()?));
            let value = self.value_of(number, ty, builder)?;
            let pair = [Value(self.block()?), value];
            self.operands.extend(pair);
        }
        let flags = fast_math(self.stream.record.optional().unwrap_or(0));
        let args = builder.function.add_list(0, self.operands.drain(..).map(|word| word.0));
        builder.emit(Inst { flags, ..Inst::new(Op::Phi, ty, args) })
    }

    /// Gives nothing for a call that is dropped.
    fn call(&mut self, builder: &mut Builder) -> Result<Option<Value>> {
        let record = &mut self.stream.record;
        let (attributes, convention) = (record.next()?, record.next()?);
        let flags = fast_math(if convention & HAS_FAST_MATH != 0 { record.next()? } else { 0 });
        let (signature, number) = (record.next()?, self.relative()?);
        is_kernel(convention >> 1 & 0x3ff, builder)?;
        let callee = match self.direct_callee(number, builder)? {
            Some(Callee::Symbol(symbol)) if builder.is_hint(symbol) => return Ok(None),
            Some(callee) => callee,
            None => Callee::Pointer(self.numbered_operand(number, builder)?),
        };
        self.arguments.clear();
        while !self.stream.record.rest().is_empty() {
            let value = match self.signature(signature)?.params.get(self.arguments.len()) {
                Some(&ty) if matches!(entry(&self.types, ty)?, TypeEntry::Metadata) => {
                    let number = self.relative()?;
                    builder.word_argument(self.metadata.word(number)).0.value
                }
                Some(&ty) => self.operand_of(self.ty(ty)?, builder)?,
                None => self.operand(builder)?,
            };
            self.arguments.push(Argument { value, align: None, by_value: None });
        }
        for group in self.attributes.list(attributes)? {
            let by_value = group
                .pointee
                .filter(|_| group.flags.contains(ParamAttributes::BY_VALUE))
                .map(|ty| self.ty(ty))
                .transpose()?;
            if let Some(argument) = self.arguments.get_mut(group.part.wrapping_sub(1) as usize) {
                argument.align = group.align.map(|bytes| builder.alignment(bytes)).transpose()?;
                argument.by_value = by_value;
            }
        }
        let signature = self.signature(signature)?;
        let (result, fixed) = (self.ty(signature.result)?, signature.params.len());
        if signature.has_variable_arguments {
            builder.pack_variable_arguments(&mut self.arguments, fixed)?;
        }
        builder.call(callee, result, flags, &mut self.arguments).map(Some)
    }
}

/// The verifier trusts the numbers of blocks, and sees only what lies in a block.
fn check_blocks(function: &Function) -> Result<()> {
    let count = function.blocks.len() as u32;
    if function.blocks.last().is_none_or(|last| last.insts.end as usize != function.layout.len()) {
        return Err(malformed("a block does not end in a branch or a return"));
    }
    let is_sound = |block: BlockId| {
        let sources = function.block(block).iter().filter(|&&value| function[value].op == Op::Phi);
        let sources = sources.flat_map(|&phi| function.incoming(&function[phi]).map(|(from, _)| from));
        sources.chain(function.successors(block)).all(|other| other.0 < count)
    };
    if (0..count).map(BlockId).all(is_sound) { Ok(()) } else { Err(malformed("a block does not exist")) }
}
