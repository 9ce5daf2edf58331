//! Makes the object once all lines are read: joins the sections, fills in the fixups and lists the symbols.

use wavefold_object::{self as object, Binding, Object, Relocation, RelocationKind};

use crate::assembler::Assembler;
use crate::data::{Fixup, FixupKind};
use crate::error::{Result, ensure, fail};
use crate::expression::{Value, fitting, within};
use crate::symbols::{Definition, Place, SymbolId};

/// A relocation whose symbol is still one of the assembler's.
type Reference = (object::Section, Relocation);

impl Assembler<'_> {
    pub fn finish(&mut self) -> Object {
        let mut object = Object::new(self.symbols.target.elf_flags(), self.version);
        object.metadata = std::mem::take(&mut self.metadata);
        for section in &mut self.sections {
            section.start = match section.kind {
                Some(kind @ object::Section::Zeroed) => {
                    object[kind].append_zeros(section.bytes.len() as u64, section.align)
                }
                Some(kind) if object[kind].bytes.is_empty() => {
                    object[kind].bytes = std::mem::take(&mut section.bytes);
                    object[kind].align = object[kind].align.max(section.align);
                    0
                }
                Some(kind) => object[kind].append(&section.bytes, section.align),
                None => 0,
            };
        }
        for kernel in std::mem::take(&mut self.kernels) {
            match self.finish_kernel(&kernel) {
                Ok(descriptor) => self.write(&mut object, kernel.place, &descriptor.to_bytes()),
                Err((line, fault)) => self.report(line, fault),
            }
        }
        let mut references = Vec::new();
        for fixup in std::mem::take(&mut self.fixups) {
            match self.resolve(&fixup, &mut object) {
                Ok(reference) => references.extend(reference),
                Err(fault) => self.report(&fixup.line, fault),
            }
        }
        self.list_symbols(&mut object, references);
        object
    }

    /// The section of the object that a place is in, and its offset there.
    fn joined(&self, place: Place) -> Option<(object::Section, u64)> {
        let section = &self.sections[place.section];
        Some((section.kind?, section.start + place.offset))
    }

    fn write(&self, object: &mut Object, place: Place, bytes: &[u8]) {
        if let Some((section, offset)) = self.joined(place) {
            object[section].bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
    }

    fn resolve(&mut self, fixup: &Fixup, object: &mut Object) -> Result<Option<Reference>> {
        let &Fixup { place, kind, expression, at, .. } = fixup;
        let size = match kind {
            FixupKind::Size(id) => {
                self.symbols[id].size =
                    within(self.symbols.number(expression, at)?, 0..=u32::MAX.into(), "the size", at)? as u64;
                return Ok(None);
            }
            FixupKind::Branch => 2,
            FixupKind::Literal => 4,
            FixupKind::Data(size) => size,
        };
        let value = self.symbols.evaluate(expression, at)?;
        let Some((section, offset)) = self.joined(place) else { return Ok(None) };
        let reference = value.number().is_none().then(|| self.relocation(fixup, value)).transpose()?;
        let distance = reference.and_then(|Relocation { symbol, addend, .. }| {
            let (_, target) = self.joined(self.symbols.place(Some(symbol))?).filter(|target| target.0 == section)?;
            Some(addend.wrapping_add(target as i64 - offset as i64))
        });
        let (number, reference) = match (reference.map(|reference| reference.kind), distance) {
            (None, _) if value.specifier == Some(RelocationKind::Absolute32High) => (value.addend >> 32, None),
            (None, _) if value.specifier == Some(RelocationKind::Absolute32Low) => ((value.addend as u32).into(), None),
            (None, _) => (value.addend, None),
            (Some(RelocationKind::Branch), Some(bytes)) => {
                ensure!(bytes % 4 == 0, at, "the branch goes to the middle of a dword");
                (within(bytes / 4 - 1, i16::MIN.into()..=i16::MAX.into(), "the branch's distance in dwords", at)?, None)
            }
            (Some(RelocationKind::Relative32 | RelocationKind::Relative64), Some(bytes)) => (bytes, None),
            _ => (0, reference.map(|reference| (section, Relocation { offset, ..reference }))),
        };
        self.write(object, place, &fitting(number, size, at)?.to_le_bytes()[..size as usize]);
        Ok(reference)
    }

    /// The relocation that gives a value with an address in it, but for its offset.
    fn relocation(&self, fixup: &Fixup, value: Value) -> Result<Relocation> {
        use RelocationKind::*;
        let at = fixup.at;
        for id in [value.plus, value.minus].into_iter().flatten() {
            let (symbol, place) = (&self.symbols[id], self.symbols.place(Some(id)));
            let is_importable =
                !symbol.is_temporary() && (fixup.kind != FixupKind::Branch || symbol.binding != Binding::Local);
            ensure!(
                place.is_some() || is_importable && value.plus == Some(id),
                at,
                "`{}` is not defined",
                symbol.written_name()
            );
            ensure!(
                place.is_none_or(|place| self.joined(place).is_some()),
                at,
                "`{}` is in a section that is not loaded",
                symbol.written_name()
            );
        }
        let Some(symbol) = value.plus else { fail!(at, "an address cannot be negated") };
        let mut addend = value.addend;
        if let Some(from) = self.symbols.place(value.minus) {
            ensure!(from.section == fixup.place.section, at, "the address that is subtracted must be in this section");
            addend = addend.wrapping_add(fixup.place.offset as i64 - from.offset as i64);
        }
        let kind = match (fixup.kind, value.specifier, value.minus) {
            (FixupKind::Branch, None, None) => Branch,
            (FixupKind::Data(8), Some(kind @ (Absolute64 | Relative64)), None) => kind,
            (_, Some(Absolute64 | Relative64), _) => fail!(at, "a 64-bit relocation needs `.quad`"),
            (FixupKind::Literal | FixupKind::Data(4), Some(kind), None) => kind,
            (FixupKind::Literal, None, _) | (FixupKind::Data(4), None, Some(_)) => Relative32,
            (FixupKind::Data(4), None, None) => Absolute32,
            (FixupKind::Data(8), None, None) => Absolute64,
            (FixupKind::Data(8), None, Some(_)) => Relative64,
            _ => fail!(at, "no relocation can put this address here"),
        };
        Ok(Relocation { offset: 0, kind, symbol, addend })
    }

    fn list_symbols(&mut self, object: &mut Object, references: Vec<Reference>) {
        let mut is_referenced = vec![false; self.symbols.all.len()];
        references.iter().for_each(|(_, reference)| is_referenced[reference.symbol as usize] = true);
        let mut numbers = vec![0; self.symbols.all.len()];
        for (id, is_referenced) in is_referenced.into_iter().enumerate() {
            let (place, symbol) = (self.address_of(id as SymbolId), &self.symbols.all[id]);
            let is_listed = place.is_some() && (!symbol.is_temporary() || symbol.binding != Binding::Local);
            if is_listed || is_referenced {
                numbers[id] = object.add_symbol(object::Symbol {
                    name: if symbol.name.is_empty() { format!(".Lplace{id}") } else { symbol.name.to_string() },
                    section: place.map(|place| place.0),
                    offset: place.map_or(0, |place| place.1),
                    size: symbol.size,
                    kind: symbol.kind,
                    binding: if place.is_none() && symbol.binding == Binding::Local {
                        Binding::Global
                    } else {
                        symbol.binding
                    },
                    visibility: symbol.visibility,
                });
            }
        }
        for (section, reference) in references {
            object[section].relocations.push(Relocation { symbol: numbers[reference.symbol as usize], ..reference });
        }
    }

    /// Where a label is, or a variable that stands for one.
    fn address_of(&mut self, id: SymbolId) -> Option<(object::Section, u64)> {
        let value = match self.symbols[id].definition {
            Definition::Variable(expression) => {
                self.symbols.evaluate(expression, 0).ok().filter(|value| value.minus.is_none())?
            }
            _ => Value { plus: Some(id), ..Value::default() },
        };
        let (section, offset) = self.joined(self.symbols.place(value.plus)?)?;
        Some((section, offset.wrapping_add_signed(value.addend)))
    }
}
