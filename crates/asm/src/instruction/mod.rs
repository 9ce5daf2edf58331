//! Parses one instruction: reads its operands and modifiers as they are written, then fits them to each encoding that
//! the mnemonic allows, shortest first, until `Target::validate` accepts one.

mod constant;
mod immediate;
mod mnemonic;
mod modifier;
mod operand;
mod slots;

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;
use wavefold_isa::{Encoding, Immediate, Inst, MAX_IMAGE_ADDRESSES, Modifiers, Operand, Unit};

use self::mnemonic::Mnemonic;
use self::modifier::Named;
use self::operand::{Form, Written};
use crate::cursor::Cursor;
use crate::data::FixupKind;
use crate::error::{Fault, Result, ensure, fail};
use crate::expression::Expression;
use crate::symbols::Symbols;

/// A search of all mnemonics takes as long as hundreds of lines.
const MAX_SUGGESTIONS: usize = 200;

/// A value that is not known yet, and where it is written.
pub type Pending = Option<(FixupKind, Expression, usize)>;

/// An instruction or a dual-issue pair.
pub struct Parsed {
    pub inst: Inst,
    pub second: Option<Inst>,
    pub pending: Pending,
}

/// The mnemonics that have been seen, as they were written.
#[derive(Default)]
pub struct Mnemonics {
    known: FxHashMap<Box<str>, Mnemonic>,
    failures: usize,
}

struct Reader<'a, 's> {
    cursor: Cursor<'a>,
    symbols: &'s mut Symbols,
    takes_virtual_registers: bool,
    /// Where the mnemonic is.
    at: usize,
    operands: ArrayVec<Written, 8>,
    modifiers: ArrayVec<Named<'a>, 16>,
    addresses: ArrayVec<Operand, MAX_IMAGE_ADDRESSES>,
    pending: Pending,
}

impl Mnemonics {
    /// Reads the rest of the line, after the mnemonic `name`.
    pub fn parse(
        &mut self,
        name: &str,
        at: usize,
        cursor: &Cursor,
        symbols: &mut Symbols,
        takes_virtual_registers: bool,
    ) -> Result<Parsed> {
        let first = self.get(name, at, symbols)?;
        let mut reader = Reader {
            cursor: *cursor,
            symbols,
            takes_virtual_registers,
            at,
            operands: ArrayVec::new(),
            modifiers: ArrayVec::new(),
            addresses: ArrayVec::new(),
            pending: None,
        };
        let mut inst = reader.instruction(first)?;
        let mut second = None;
        if inst.encoding == Encoding::DualY {
            if !reader.cursor.eat_text("::") {
                return Err(reader.cursor.unexpected("`::` and the second half of the pair"));
            }
            reader.at = reader.cursor.position();
            let mnemonic = self.get(reader.cursor.expect_word("an instruction")?, reader.at, reader.symbols)?;
            ensure!(
                mnemonic.encodings == [Encoding::DualY],
                reader.at,
                "the second half must be a `v_dual_` instruction"
            );
            let (y, target) = (reader.instruction(mnemonic)?, reader.symbols.target);
            inst.encoding = Encoding::DualX;
            ensure!(
                target.supports_encoding(inst.op, inst.encoding),
                at,
                "`{name}` can only be the second half of a pair"
            );
            target.validate_pair(&inst, &y).map_err(|refusal| Fault::new(reader.at, refusal.to_string()))?;
            second = Some(y);
        }
        reader.cursor.expect_end()?;
        Ok(Parsed { inst, second, pending: reader.pending })
    }

    #[inline]
    fn get(&mut self, name: &str, at: usize, symbols: &Symbols) -> Result<Mnemonic> {
        if let Some(&known) = self.known.get(name) {
            return Ok(known);
        }
        let lower = name.to_ascii_lowercase();
        let Some(found) = mnemonic::look_up(&symbols.target, &lower) else {
            self.failures += 1;
            return Err(mnemonic::explain(&symbols.target, &lower, at, self.failures <= MAX_SUGGESTIONS));
        };
        self.known.insert(name.into(), found);
        Ok(found)
    }
}

impl Reader<'_, '_> {
    fn instruction(&mut self, mnemonic: Mnemonic) -> Result<Inst> {
        self.read_operands(mnemonic)?;
        let (op, target, earlier) = (mnemonic.op, self.symbols.target, self.pending);
        let called_for = self.modifiers.iter().find_map(|named| Some((named, named.encodings()?)));
        let (cause, wanted) = called_for.map_or((None, None), |(named, encodings)| (Some(*named), Some(encodings)));
        let has_sext = self.operands.iter().any(|written| written.modifiers.contains(Modifiers::SEXT));
        let mut best_fault = None;
        for &encoding in mnemonic.encodings {
            if !target.supports_encoding(op, encoding) || wanted.is_some_and(|wanted| !wanted.contains(&encoding)) {
                continue;
            }
            self.pending = earlier;
            match self.fit(op, encoding) {
                Ok(inst) => return Ok(inst),
                // VOP3 is the most lenient, so its complaint is the one to act on.
                Err(fault)
                    if best_fault.is_none()
                        || matches!(encoding, Encoding::Long | Encoding::LongDpp16 | Encoding::LongDpp8)
                            && (wanted.is_some() || encoding == Encoding::Long)
                        || encoding == Encoding::Sdwa && has_sext =>
                {
                    best_fault = Some(fault);
                }
                Err(_) => {}
            }
        }
        Err(best_fault.unwrap_or_else(|| {
            let (at, name) = cause.map_or((self.at, ""), |named| (named.at, named.name));
            Fault::new(
                at,
                format!(
                    "`{name}` needs an encoding that this form of `{}` does not have on {}",
                    target.mnemonic(op),
                    target.name()
                ),
            )
        }))
    }

    fn read_operands(&mut self, Mnemonic { op, .. }: Mnemonic) -> Result<()> {
        let info = op.info();
        let has_bare_modifiers = !matches!(info.unit, Unit::Scalar | Unit::Branch | Unit::Control);
        self.operands.clear();
        self.modifiers.clear();
        while self.cursor.peek().is_some_and(|byte| byte != b':') {
            let at = self.cursor.position();
            // Two modifiers have the names of registers.
            let is_register = match self.cursor.rest().as_bytes() {
                [b's', b'c', b'c', ..] => !info.unit.is_memory(),
                [b'a', b'1', b'6', ..] => info.unit != Unit::Image || self.operands.is_empty(),
                _ => false,
            };
            if let Some(named) = self.modifier(has_bare_modifiers && !is_register)? {
                ensure!(self.modifiers.try_push(named).is_ok(), at, "there are too many modifiers");
            } else {
                if !self.modifiers.is_empty() {
                    return Err(self.cursor.unexpected("a modifier"));
                }
                let written = self.any_operand(info.unit, info.immediate)?;
                if self.operands.try_push(written).is_err() {
                    fail!(at, "there are too many operands");
                }
            }
            self.cursor.eat(b',');
        }
        Ok(())
    }

    #[inline(always)]
    fn any_operand(&mut self, unit: Unit, immediate: Immediate) -> Result<Written> {
        let (at, mut ahead) = (self.cursor.position(), self.cursor);
        let form = match (unit, immediate, self.operands.len()) {
            (Unit::Export, _, 0) => Some(Form::Named(self.export_target()?)),
            (Unit::Image, _, 1)
                if ahead.peek() == Some(b'[')
                    && self.symbols.target.generation() >= wavefold_isa::Generation::Gfx10 =>
            {
                return self.address_list();
            }
            _ if ahead.peek() == Some(b'o') && ahead.word() == Some("off") => {
                self.cursor = ahead;
                Some(Form::Off)
            }
            (_, Immediate::None, _) => None,
            (_, Immediate::Attribute, _) => self.interpolation_name()?.map(Form::Named),
            _ => self.immediate(immediate)?.map(Form::Named),
        };
        form.map_or_else(|| self.operand(), |form| Ok(Written::new(at, form)))
    }
}
