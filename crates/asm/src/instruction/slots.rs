//! Puts written operands into the slots of an instruction in one encoding.

use wavefold_isa::syntax::{self, Item};
use wavefold_isa::{
    Class, Encoding, Feature, Flags, Format, Generation, Immediate, Inst, Kind, Modifiers, Op, Operand, Options,
    Select, Slot, Traits, Type, Unit, View, control,
};

use super::constant::{self, Destination};
use super::operand::{Form, Written};
use super::{Reader, modifier};
use crate::data::FixupKind;
use crate::error::{Fault, Result, ensure, fail};
use crate::expression::{Expression, fitting, within};

impl Reader<'_, '_> {
    pub(super) fn fit(&mut self, op: Op, encoding: Encoding) -> Result<Inst> {
        let (target, info) = (self.symbols.target, op.info());
        let mut inst = Inst { encoding, ..Inst::new(op, &[], &[]) };
        let op_sel = modifier::apply(&target, &mut inst, &self.modifiers, self.at)?;
        let items = syntax::items(&target, &inst);
        if target.needs_vcc(op, encoding) {
            let masks = Slot::ALL.into_iter().filter(|&slot| info.ty(slot) == Type::Mask);
            masks
                .filter(|&slot| slot != Slot::Def0 || !target.has_implied_result(op))
                .for_each(|slot| inst[slot] = target.vcc());
        }

        // Of the operands, one can be left out: a lone VCC, or a zero at the end.
        let is_vcc = |item: &&Item| matches!(item, Item::Operand(slot) if info.ty(*slot) == Type::Mask && !inst[*slot].is_none());
        let is_zero = |item: &&Item| **item == Item::ScalarOffset || info.immediate == Immediate::Optional;
        let optional = items
            .iter()
            .find(is_vcc)
            .filter(|_| info.defs[1] != Type::Mask && (encoding != Encoding::Sdwa || info.defs[0] != Type::Mask))
            .or(items.last().filter(is_zero));
        let omitted = optional.filter(|_| self.operands.len() + 1 == items.len()).copied();
        if self.operands.len() + usize::from(omitted.is_some()) != items.len() {
            let at = self.operands.get(items.len()).map_or(self.at, |extra| extra.at);
            let (wanted, plural) = (items.len(), if items.len() == 1 { "" } else { "s" });
            fail!(at, "`{}` takes {wanted} operand{plural} here, not {}", target.mnemonic(op), self.operands.len());
        }
        let mut positions = [self.at; Slot::ALL.len()];
        for (index, &item) in items.iter().filter(|&&item| Some(item) != omitted).enumerate() {
            let written = self.operands[index];
            if let Item::Operand(slot) = item {
                positions[slot as usize] = written.at;
                self.fill_slot(&mut inst, slot, &written, op_sel.is_some())?;
            } else {
                ensure!(written.modifiers.is_empty(), written.at, "the operand takes no modifier");
                self.fill_item(&mut inst, item, &written)?;
            }
        }
        if info.has(Traits::ATOMIC) && !inst.defs[0].is_none() && !items.contains(&Item::Operand(Slot::Def0)) {
            inst.defs[0] = Operand { dwords: target.dwords(&inst, Slot::Def0), ..inst.srcs[1] };
        }
        inst.fill_tied_operands();
        target.validate(&inst).map_err(|refusal| {
            let wanted = refusal.slot.map(|slot| (inst[slot], target.dwords(&inst, slot)));
            let wanted = wanted.filter(|(operand, dwords)| {
                (operand.is_scalar() || operand.is_vector()) && operand.dwords != *dwords && *dwords > 0
            });
            let help = wanted.map(|(operand, dwords)| format!("it takes {dwords} here, and has {}", operand.dwords));
            Fault::new(refusal.slot.map_or(self.at, |slot| positions[slot as usize]), refusal.to_string()).help(help)
        })?;
        Ok(inst)
    }

    #[inline]
    fn fill_slot(&mut self, inst: &mut Inst, slot: Slot, written: &Written, has_op_sel: bool) -> Result<()> {
        let mut modifiers = written.modifiers;
        if !modifiers.is_empty() {
            modifiers = self.encoded_modifiers(inst, slot, written)?;
        }
        let view = inst[slot].view;
        let operand = match written.form {
            Form::Register(register) if register.dwords == 0 => {
                Operand { dwords: self.symbols.target.dwords(inst, slot), ..register }
            }
            Form::Register(register) => register,
            Form::Off => Operand::NONE,
            _ => self.constant_operand(
                inst,
                slot,
                written,
                if modifiers.is_empty() { written.modifiers } else { Modifiers::empty() },
            )?,
        };
        inst[slot] = Operand { view: View { modifiers: view.modifiers | modifiers, ..view }, ..operand };
        if written.half != Select::Dword || self.symbols.target.has(Feature::HalfRegisterNames) {
            self.half(inst, slot, written, has_op_sel)?;
        }
        Ok(())
    }

    /// The modifiers of an operand's view. There are none if they are to be applied to the constant itself.
    fn encoded_modifiers(&self, inst: &Inst, slot: Slot, written: &Written) -> Result<Modifiers> {
        let (target, at, ty) = (self.symbols.target, written.at, inst.op.info().ty(slot));
        let (format, has_sext) = (target.format(inst.op, inst.encoding), written.modifiers.contains(Modifiers::SEXT));
        let extends_exponent = has_sext && inst.op == Op::v_ldexp_f16 && matches!(written.form, Form::Float(_));
        ensure!(!extends_exponent, at, "the exponent must be an integer");
        ensure!(!slot.is_def(), at, "a result takes no modifier");
        ensure!(
            format != Format::Vop3p || ty == Type::Mixed,
            at,
            "a packed operand takes its modifiers as `neg_lo` and `neg_hi`"
        );
        if format == Format::Vop3 && !ty.is_float() && target.form(inst.op).has(Options::SEXT) {
            ensure!(written.modifiers == Modifiers::SEXT, at, "an integer takes only `sext`");
            return Ok(Modifiers::NEG);
        }
        let has_no_bits = inst.encoding == Encoding::Native
            && format.is_short_vector()
            && inst.op.info().class(slot) == Class::Any
            && target.supports_encoding(inst.op, Encoding::Long);
        let is_number =
            matches!(written.form, Form::Float(_)) || matches!(written.form, Form::Integer(_)) && ty.bytes() < 8;
        let is_float = ty.is_float() || target.form(inst.op).has(Options::FLOAT_MODIFIERS);
        Ok(if has_no_bits && is_number && is_float && !has_sext { Modifiers::empty() } else { written.modifiers })
    }

    fn constant_operand(&mut self, inst: &Inst, slot: Slot, written: &Written, folded: Modifiers) -> Result<Operand> {
        let (target, info) = (self.symbols.target, inst.op.info());
        let is_buffer_offset = info.unit == Unit::Buffer && slot == Slot::Src3;
        ensure!(
            !is_buffer_offset || target.generation() < Generation::Gfx12,
            written.at,
            "the offset must be a scalar register or `null` on {}",
            target.name()
        );
        if let Form::Pending(expression) = written.form {
            self.defer(FixupKind::Literal, expression, written.at)?;
        }
        let (ty, select) = (info.ty(slot), inst[slot].view.select);
        let spelling = syntax::spelling(&target, inst.op, slot);
        let operand = constant::operand(
            written,
            Destination { ty, spelling, select, takes_inline: info.class(slot) != Class::Literal },
            folded,
        )?;
        let has_other_literal =
            inst.srcs.iter().any(|source| source.kind == Kind::Literal) && operand.kind == Kind::Literal;
        ensure!(!has_other_literal || self.pending.is_none(), written.at, "an instruction can have only one literal");
        Ok(operand)
    }

    fn defer(&mut self, kind: FixupKind, expression: Expression, at: usize) -> Result<()> {
        ensure!(
            self.pending.replace((kind, expression, at)).is_none(),
            at,
            "an instruction can refer to only one symbol"
        );
        Ok(())
    }

    /// Applies `.l` or `.h`, and insists on one where the target names halves.
    fn half(&self, inst: &mut Inst, slot: Slot, written: &Written, has_op_sel: bool) -> Result<()> {
        let (target, at) = (self.symbols.target, written.at);
        let is_half = target.has(Feature::HalfRegisterNames) && target.is_half(inst.op, slot) && inst[slot].is_vector();
        if written.half == Select::Dword {
            if is_half && !self.takes_virtual_registers {
                let help = "`--mattr=-real-true16` reads code that names whole registers".to_owned();
                return Err(
                    Fault::new(at, format!("a 16-bit operand needs `.l` or `.h` on {}", target.name())).help(help)
                );
            }
            return Ok(());
        }
        ensure!(is_half, at, "this operand cannot be half of a register on {}", target.name());
        let is_high = written.half == Select::Word1;
        ensure!(
            !has_op_sel || is_high == (inst[slot].view.select == Select::Word1),
            at,
            "`op_sel` names the other half of this operand"
        );
        if is_high {
            inst.select_high_half(slot);
        }
        Ok(())
    }

    fn integer(&mut self, written: &Written) -> Result<i64> {
        match written.form {
            Form::Integer(value) => Ok(value),
            Form::Pending(expression) => self.symbols.number(expression, written.at),
            _ => fail!(written.at, "expected an integer"),
        }
    }

    fn fill_item(&mut self, inst: &mut Inst, item: Item, written: &Written) -> Result<()> {
        let (target, at) = (self.symbols.target, written.at);
        match (item, written.form) {
            (Item::Immediate, _) => inst.imm = self.immediate_value(inst.op, written)?,
            (Item::ScalarOffset, Form::Register(register)) => {
                let has_offset = self.modifiers.iter().any(|named| named.name == "offset");
                inst.flags
                    .set(Flags::ZERO_OFFSET, has_offset && inst.imm == 0 && target.generation() <= Generation::Gfx9);
                inst.srcs[2] =
                    if register.value == Operand::NULL && register.is_scalar() { Operand::NONE } else { register };
            }
            (Item::ScalarOffset, _) => {
                ensure!(self.modifiers.iter().all(|named| named.name != "offset"), at, "the offset is given twice");
                inst.imm = modifier::offset(&target, inst.op, self.integer(written)?, at)?;
            }
            (Item::ScalarData, _) => {
                let value = within(self.integer(written)?, 0..=control::SCALAR_DATA.max().into(), "the value", at)?;
                inst.control = control::SCALAR_DATA.with(inst.control, value as u32);
            }
            (Item::Scale(index), _) => self.fill_scale(inst, index, written)?,
            (Item::ImageAddress, Form::Addresses(_)) => {
                inst.srcs[0] = self.addresses[0];
                self.addresses[1..].iter().for_each(|address| inst.push_image_address(address.value as u8));
                ensure!(
                    inst.image_addresses(&target).eq(self.addresses.iter().copied()),
                    at,
                    "the address does not match `dim` and `a16`"
                );
            }
            (Item::ImageAddress, Form::Register(register)) => inst.srcs[0] = register,
            (Item::Parameter, Form::Named(value @ 0..3)) => inst.control = control::PARAMETER.with(inst.control, value),
            (Item::ExportTarget, Form::Named(value)) => inst.control = control::EXPORT_TARGET.with(inst.control, value),
            (Item::Parameter, _) => fail!(at, "expected `p0`, `p10` or `p20`"),
            _ => fail!(at, "expected vector registers"),
        }
        Ok(())
    }

    fn fill_scale(&mut self, inst: &mut Inst, index: u8, written: &Written) -> Result<()> {
        let scale = match written.form {
            Form::Register(register) => Operand { dwords: register.dwords.max(1), ..register },
            _ => self.constant_operand(inst, Slot::Src3, written, Modifiers::empty())?,
        };
        let code = match scale.kind {
            Kind::Vgpr => Some(256 + scale.value),
            _ => scale.inline_code(Type::B32),
        };
        match code.filter(|_| scale.dwords == 1) {
            Some(_) if index == 0 => inst.srcs[3] = scale,
            Some(code) => inst.imm = code as i32,
            None => fail!(written.at, "a scale must be a vector register or an inline constant"),
        }
        Ok(())
    }

    fn immediate_value(&mut self, op: Op, written: &Written) -> Result<i32> {
        let (kind, at) = (op.info().immediate, written.at);
        let value = match (kind, written.form) {
            (_, Form::Named(value)) => return Ok(value as i32),
            (Immediate::Attribute, _) => fail!(at, "expected an attribute, such as `attr0.x`"),
            (Immediate::Label, Form::Pending(expression)) => {
                return self.defer(FixupKind::Branch, expression, at).map(|()| 0);
            }
            _ => self.integer(written)?,
        };
        Ok(match kind {
            Immediate::Prefetch => modifier::offset(&self.symbols.target, op, value, at)?,
            Immediate::Signed | Immediate::Label => (fitting(value, 2, at)? as i16).into(),
            Immediate::Optional | Immediate::Message => within(value, 0..=u16::MAX.into(), "the value", at)? as i32,
            Immediate::Unsigned if op.unit() == Unit::Scalar => {
                within(value, 0..=u16::MAX.into(), "the value", at)? as i32
            }
            _ => (fitting(value, 2, at)? as u16).into(),
        })
    }
}
