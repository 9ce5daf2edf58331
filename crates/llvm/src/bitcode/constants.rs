//! The table of values. A constant stays a record until a function or an initialiser uses it.

use rustc_hash::FxHashMap;
use wavefold_ir::{Flags, Global, InlineAsm, Inst, Kind, Op, Result, Type, Value};

use super::instructions::{address_flags, binary_op, cast_op, predicate};
use super::record::{signed, to_bytes, too_short};
use super::stream::Block;
use super::{Reader, entry, malformed};
use crate::builder::{Builder, Callee};
use crate::limits;

const SET_TYPE: u64 = 1;
const NULL: u64 = 2;
const UNDEF: u64 = 3;
const INTEGER: u64 = 4;
const WIDE_INTEGER: u64 = 5;
const FLOAT: u64 = 6;
const AGGREGATE: u64 = 7;
const STRING: u64 = 8;
const C_STRING: u64 = 9;
const BINARY: u64 = 10;
const CAST: u64 = 11;
const OLD_ADDRESS: u64 = 12;
const SELECT: u64 = 13;
const COMPARE: u64 = 17;
const OLD_ADDRESS_IN_BOUNDS: u64 = 20;
const DATA: u64 = 22;
const OLD_ADDRESS_IN_RANGE: u64 = 24;
const POISON: u64 = 26;
const INLINE_ASM: u64 = 30;
const ADDRESS_IN_RANGE: u64 = 31;
const ADDRESS: u64 = 32;

/// Constants can share their members, so a small file could describe an initialiser that takes hours to write.
const MAX_INITIALISER_STEPS: u64 = 1 << 25;

#[derive(Clone, Copy)]
pub(super) enum Source {
    /// An index into `Reader::globals`.
    Global(usize),
    Constant(Constant),
    /// A parameter or an instruction.
    Local,
}

#[derive(Clone, Copy)]
pub(super) struct Constant {
    code: u64,
    ty: u64,
    /// Its operands in `Values::operands`.
    start: usize,
    len: usize,
}

#[derive(Default)]
pub(super) struct Values {
    /// By number, as far as there are globals and constants.
    sources: Vec<Source>,
    operands: Vec<u64>,
    /// By number, what has been built of each value in the current function or initialiser.
    built: Vec<Option<Value>>,
    /// The numbers of the globals and constants among those.
    touched: Vec<usize>,
    /// The placeholders of the instructions that were used before their turn.
    pub early: FxHashMap<u64, Value>,
    depth: u32,
    steps: u64,
}

impl Values {
    pub fn declare(&mut self, source: Source) {
        self.sources.resize(self.built.len(), Source::Local);
        self.sources.push(source);
        self.built.push(None);
    }

    #[inline]
    pub fn push(&mut self, value: Value) {
        self.built.push(Some(value));
    }

    /// The number that the next value gets.
    #[inline]
    pub fn count(&self) -> u64 {
        self.built.len() as u64
    }

    /// Marks the end of the module's values, for `truncate`.
    pub fn mark(&self) -> (usize, usize) {
        (self.built.len(), self.operands.len())
    }

    pub fn truncate(&mut self, (values, operands): (usize, usize)) {
        self.forget();
        self.sources.truncate(values);
        self.built.truncate(values);
        self.operands.truncate(operands);
    }

    /// Built values belong to one function, so the next must build its own.
    pub fn forget(&mut self) {
        self.touched.drain(..).for_each(|number| self.built[number] = None);
    }

    fn operands(&self, constant: &Constant) -> &[u64] {
        &self.operands[constant.start..][..constant.len]
    }

    fn constant(&self, number: u64) -> Option<Constant> {
        match self.sources.get(number as usize) {
            Some(&Source::Constant(constant)) => Some(constant),
            _ => None,
        }
    }
}

impl<'a> Reader<'a> {
    pub(super) fn read_constants(&mut self, block: Block<'a>) -> Result<()> {
        let (mut items, mut ty) = (block.items(), u64::MAX);
        while let Some(code) = self.stream.next_record(&mut items)? {
            if code == SET_TYPE {
                ty = self.stream.record.next()?;
                continue;
            }
            let operands = self.stream.record.rest();
            self.values.declare(Source::Constant(Constant {
                code,
                ty,
                start: self.values.operands.len(),
                len: operands.len(),
            }));
            self.values.operands.extend_from_slice(operands);
        }
        Ok(())
    }

    /// A value that is defined already.
    #[inline]
    pub(super) fn value(&mut self, number: u64, builder: &mut Builder) -> Result<Value> {
        match *entry(&self.values.built, number)? {
            Some(value) => Ok(value),
            None => self.build(number as usize, builder),
        }
    }

    fn build(&mut self, number: usize, builder: &mut Builder) -> Result<Value> {
        if self.values.depth >= limits::NESTING {
            return Err(builder.too_deep());
        }
        self.values.depth += 1;
        let outer = std::mem::replace(&mut builder.in_constant, true);
        let value = match self.values.sources[number] {
            Source::Global(index) => {
                let symbol = self.symbol(index, builder)?;
                builder.address(symbol, builder.pointer_type(self.globals[index].space)?)
            }
            Source::Constant(constant) => self.build_constant(&constant, builder),
            Source::Local => Err(malformed("a value is missing")),
        }?;
        builder.in_constant = outer;
        self.values.depth -= 1;
        self.values.built[number] = Some(value);
        self.values.touched.push(number);
        Ok(value)
    }

    fn build_constant(&mut self, constant: &Constant, builder: &mut Builder) -> Result<Value> {
        let ty = self.ty(constant.ty)?;
        match (constant.code, self.values.operands(constant)) {
            (NULL, _) => builder.zero(ty),
            (UNDEF | POISON, _) => builder.undef(ty),
            (INTEGER, &[word]) if ty.kind == Kind::Int => builder.integer(ty, &[signed(word)]),
            (WIDE_INTEGER, words) if ty.kind == Kind::Int => {
                builder.integer(ty, &words.iter().map(|&word| signed(word)).collect::<Vec<_>>())
            }
            (FLOAT, &[bits]) if ty.is_float() => Ok(builder.constant(ty, bits)),
            (AGGREGATE | STRING | C_STRING | DATA, _) => {
                let (first, count) = (self.operands.len(), constant.len + usize::from(constant.code == C_STRING));
                for index in 0..count {
                    let member_type =
                        if ty.kind == Kind::Aggregate { builder.member(ty, index as u64)?.ty } else { ty.element() };
                    let member = self.member(constant, index, member_type, builder)?;
                    self.operands.push(member);
                }
                let value = builder.composite(ty, &self.operands[first..]);
                self.operands.truncate(first);
                value
            }
            _ => {
                let value = self.build_expression(constant, ty, builder)?;
                builder.check_member_type(ty, builder.type_of(value)).map(|()| value)
            }
        }
    }

    fn member(&mut self, constant: &Constant, index: usize, ty: Type, builder: &mut Builder) -> Result<Value> {
        let operand = self.values.operands(constant).get(index).copied().unwrap_or(0);
        match ty.element_bits() {
            _ if constant.code == AGGREGATE => self.value(operand, builder),
            1..=64 if !ty.is_vector() => Ok(builder.constant(ty, operand)),
            _ => Err(malformed("a constant has the wrong type")),
        }
    }

    fn build_expression(&mut self, constant: &Constant, ty: Type, builder: &mut Builder) -> Result<Value> {
        let operands = self.values.operands(constant).to_vec();
        let mut built = |numbers: &[u64], builder: &mut Builder| -> Result<[u32; 3]> {
            let mut args = [0; 3];
            for (arg, &number) in args.iter_mut().zip(numbers) {
                *arg = self.value(number, builder)?.0;
            }
            Ok(args)
        };
        let inst = match (constant.code, &operands[..]) {
            (BINARY, &[op, left, right, ..]) => Inst::new(binary_op(op, ty)?, ty, built(&[left, right], builder)?),
            (CAST, &[op, _, source, ..]) => Inst::new(cast_op(op)?, ty, built(&[source], builder)?),
            (SELECT, numbers @ [_, _, _]) => Inst::new(Op::Select, ty, built(numbers, builder)?),
            (COMPARE, &[_, left, right, code]) => {
                let (op, detail) = predicate(code)?;
                Inst { detail, ..Inst::new(op, ty, built(&[left, right], builder)?) }
            }
            (OLD_ADDRESS, &[pointee, ref pairs @ ..]) | (OLD_ADDRESS_IN_RANGE, &[pointee, _, ref pairs @ ..]) => {
                return self.build_address(pointee, Flags::empty(), pairs, builder);
            }
            (OLD_ADDRESS_IN_BOUNDS, &[pointee, ref pairs @ ..]) => {
                return self.build_address(pointee, Flags::NO_SIGNED_WRAP, pairs, builder);
            }
            (ADDRESS, &[pointee, flags, ref pairs @ ..])
            | (ADDRESS_IN_RANGE, &[pointee, flags, ..=64, _, _, ref pairs @ ..]) => {
                return self.build_address(pointee, address_flags(flags), pairs, builder);
            }
            (code, _) => return Err(builder.unsupported(format_args!("the constant with the code {code}"))),
        };
        builder.emit(inst)
    }

    /// `pairs` has a type and a value for the base, then for each index.
    fn build_address(&mut self, pointee: u64, flags: Flags, pairs: &[u64], builder: &mut Builder) -> Result<Value> {
        let values = pairs.chunks_exact(2).map(|pair| self.value(pair[1], builder)).collect::<Result<Vec<_>>>()?;
        let (&base, indices) = values.split_first().ok_or_else(too_short)?;
        builder.element_pointer(self.ty(pointee)?, base, indices, flags)
    }

    /// What a call of value `number` calls, unless that is a plain pointer.
    #[inline]
    pub(super) fn direct_callee(&mut self, number: u64, builder: &mut Builder) -> Result<Option<Callee>> {
        match self.values.sources.get(number as usize) {
            Some(&Source::Global(index)) => Ok(Some(Callee::Symbol(self.symbol(index, builder)?))),
            Some(Source::Constant(constant)) if constant.code == INLINE_ASM => {
                let &[_, flags, len, ref rest @ ..] = self.values.operands(constant) else { return Err(too_short()) };
                let Some((text, [_, constraints @ ..])) = rest.split_at_checked(len as usize) else {
                    return Err(too_short());
                };
                let (text, constraints) = (builder.text(&to_bytes(text))?, builder.text(&to_bytes(constraints))?);
                Ok(Some(Callee::Asm(InlineAsm { text, constraints, has_side_effects: flags & 1 == 1 })))
            }
            _ => Ok(None),
        }
    }

    /// Whether a value is a number or undefined, and so cannot name a symbol.
    pub(super) fn is_simple_constant(&self, number: u64) -> bool {
        self.values
            .constant(number)
            .is_some_and(|constant| matches!(constant.code, NULL | UNDEF | POISON | INTEGER | FLOAT))
    }

    /// Writes constant `number`, which must have the type `ty`, into the bytes of `global`.
    pub(super) fn initialise(
        &mut self,
        global: &mut Global,
        offset: u64,
        ty: Type,
        number: u64,
        builder: &mut Builder,
    ) -> Result<()> {
        self.values.steps += 1;
        if self.values.steps > MAX_INITIALISER_STEPS {
            return Err(builder.error(format!("the initialisers have over {MAX_INITIALISER_STEPS} parts")));
        }
        let Some(constant) = self.values.constant(number).filter(|_| ty.kind == Kind::Aggregate) else {
            let value = self.value(number, builder)?;
            builder.check_member_type(ty, builder.type_of(value))?;
            return builder.store_constant(global, offset, value);
        };
        builder.check_member_type(ty, self.ty(constant.ty)?)?;
        match constant.code {
            NULL | UNDEF | POISON => return Ok(()),
            AGGREGATE | STRING | C_STRING | DATA => {}
            _ => return Err(malformed("a constant has the wrong type")),
        }
        builder.check_member_count(ty, constant.len as u64 + u64::from(constant.code == C_STRING))?;
        self.values.steps += constant.len as u64;
        for index in 0..constant.len {
            let member = builder.member(ty, index as u64)?;
            if constant.code == AGGREGATE {
                self.initialise(
                    global,
                    offset + member.offset,
                    member.ty,
                    self.values.operands(&constant)[index],
                    builder,
                )?;
            } else {
                let value = self.member(&constant, index, member.ty, builder)?;
                builder.store_constant(global, offset + member.offset, value)?;
            }
        }
        Ok(())
    }
}
