//! Finds the relative references that a linker has filled in, and makes relocations of them again. Without that, code
//! that is disassembled, edited and assembled would point at the wrong places.

use wavefold_isa::{Inst, Kind, Op, Target, Unit, decode};
use wavefold_object::{Descriptor, Layout, Object, Relocation, RelocationKind, Section, Symbol};

use crate::descriptor::ENTRY_OFFSET;
use crate::disassemble::words_of;

/// How many instructions after `s_getpc_b64` the additions can come.
const WINDOW: usize = 8;

/// Adds relocations for the entry offset of each kernel descriptor, and for each address that code computes from
/// `s_getpc_b64`.
pub fn recover_references(object: &mut Object, layout: &Layout) {
    let Some(target) = Target::from_elf_flags(object.flags) else { return };
    let mut recovery = Recovery::new(object, layout);
    recovery.entry_offsets();
    let words = words_of(&recovery.object[Section::Text].bytes);
    // Looking at every dword is cheaper than decoding them all, and a false match would need the additions too.
    let opcode = target.form(Op::s_getpc_b64).opcode();
    for start in (0..words.len()).filter(|&index| words[index] & 0xff80_ffff == 0xbe80_0000 | opcode << 8) {
        if let Some([low, high]) = additions(&target, &words, start) {
            let distance = u64::from(words[low]) | u64::from(words[high]) << 32;
            recovery.computed_address(4 * (start as u64 + 1), distance, [low, high].map(|index| 4 * index as u64));
        }
    }
}

/// The places of the literals that are added to the halves of the result of the `s_getpc_b64` at `start`.
fn additions(target: &Target, words: &[u32], start: usize) -> Option<[usize; 2]> {
    let pair = decode(target, &words[start..])?.inst.defs[0].value;
    let adds_literal = |inst: &Inst, op, register| {
        let [first, second, ..] = inst.srcs;
        (inst.op, first.kind, first.value, second.kind) == (op, Kind::Sgpr, register, Kind::Literal)
    };
    let (mut next, mut low) = (start + 1, None);
    for _ in 0..WINDOW {
        let decoded = decode(target, &words[next..])?;
        next += decoded.words;
        match low {
            None if adds_literal(&decoded.inst, Op::s_add_u32, pair) => low = Some(next - 1),
            Some(low) if adds_literal(&decoded.inst, Op::s_addc_u32, pair + 1) => return Some([low, next - 1]),
            _ if decoded.inst.op == Op::s_sext_i32_i16 || decoded.inst.op.unit() == Unit::Control => {}
            _ => return None,
        }
    }
    None
}

struct Recovery<'a> {
    object: &'a mut Object,
    layout: &'a Layout,
    /// The address and number of each symbol that the file defines, in order.
    defined: Vec<(u64, u32)>,
    slots: Vec<(u64, u32)>,
}

impl<'a> Recovery<'a> {
    fn new(object: &'a mut Object, layout: &'a Layout) -> Self {
        let address = |symbol: &Symbol| Some(layout.addresses[symbol.section? as usize].wrapping_add(symbol.offset));
        let named = object.symbols.iter().zip(0..).filter(|(symbol, _)| !symbol.name.is_empty());
        let mut defined = Vec::from_iter(named.filter_map(|(symbol, number)| Some((address(symbol)?, number))));
        let mut slots = layout.slots.clone();
        defined.sort_unstable();
        slots.sort_unstable();
        Self { object, layout, defined, slots }
    }

    /// A symbol and an addend for an address. If no symbol covers it, it gets a label.
    fn symbol_at(&mut self, address: u64) -> Option<(u32, i64)> {
        let nearest = self.defined[..self.defined.partition_point(|symbol| symbol.0 <= address)].last();
        if let Some(&(start, number)) = nearest {
            let symbol = &self.object.symbols[number as usize];
            if start == address || symbol.section != Some(Section::Text) && address - start < symbol.size {
                return Some((number, (address - start) as i64));
            }
        }
        let offset_in = |section: Section| address.checked_sub(self.layout.addresses[section as usize]);
        let (section, offset) = (Section::ALL.into_iter()).find_map(|section| {
            Some((section, offset_in(section).filter(|&offset| offset < self.object[section].size())?))
        })?;
        Some((self.object.add_symbol(Symbol { section: Some(section), offset, ..Symbol::default() }), 0))
    }

    fn add(&mut self, section: Section, relocation: Relocation, bytes: usize) {
        self.object[section].bytes[relocation.offset as usize..][..bytes].fill(0);
        self.object[section].relocations.push(relocation);
    }

    fn entry_offsets(&mut self) {
        for (address, number) in self.defined.clone() {
            let symbol = &self.object.symbols[number as usize];
            let Some((section, descriptor)) = descriptor_of(self.object, symbol) else { continue };
            let offset = symbol.offset + ENTRY_OFFSET;
            let entry = address.wrapping_add_signed(descriptor.entry_offset());
            if let Some((symbol, addend)) = self.symbol_at(entry).filter(|_| entry != address) {
                let addend = addend + ENTRY_OFFSET as i64;
                self.add(section, Relocation { offset, kind: RelocationKind::Relative64, symbol, addend }, 8);
            }
        }
    }

    /// The two dwords at `places` in the code hold the distance of an address from `base` there.
    fn computed_address(&mut self, base: u64, distance: u64, places: [u64; 2]) {
        use RelocationKind::*;
        let address = self.layout.addresses[Section::Text as usize].wrapping_add(base).wrapping_add(distance);
        let slot = self.slots.binary_search_by_key(&address, |slot| slot.0).ok().map(|index| (self.slots[index].1, 0));
        let kinds = if slot.is_some() { [Slot32Low, Slot32High] } else { [Relative32Low, Relative32High] };
        let Some((symbol, addend)) = slot.or_else(|| self.symbol_at(address)) else { return };
        for (offset, kind) in places.into_iter().zip(kinds) {
            self.add(
                Section::Text,
                Relocation { offset, kind, symbol, addend: addend.wrapping_add((offset - base) as i64) },
                4,
            );
        }
    }
}

/// The kernel descriptor that a symbol names, if it does.
pub fn descriptor_of(object: &Object, symbol: &Symbol) -> Option<(Section, Descriptor)> {
    let section = symbol.section.filter(|_| symbol.name.ends_with(".kd"))?;
    Some((section, Descriptor::from_bytes(object[section].bytes.get(symbol.offset as usize..)?.first_chunk()?)))
}
