//! What is written is read back, linked or not.

use wavefold_object::{
    Binding, CodeObject, Descriptor, Error, Field, KernelMetadata, Metadata, Object, Relocation, RelocationKind,
    Section, Symbol, SymbolKind, Visibility,
};

const NAME: &str = "größe \"quoted\"\n";

fn define(object: &mut Object, name: &str, section: Section, kind: SymbolKind, bytes: &[u8]) -> u32 {
    let offset = object[section].append(bytes, 256);
    let (name, section, size) = (name.into(), Some(section), bytes.len() as u64);
    object.add_symbol(Symbol { name, section, offset, size, kind, binding: Binding::Global, ..Symbol::default() })
}

fn sample() -> Object {
    let mut object = Object::new(0x54c, 6);
    let kernel = define(&mut object, NAME, Section::Text, SymbolKind::Function, &[0; 16]);
    let mut descriptor = Descriptor::default();
    descriptor.set(Field::KERNARG_PTR, true);
    descriptor.set(Field::DISPATCH_PTR, true);
    object.add_descriptor(kernel, &descriptor);
    let table = define(&mut object, "table", Section::ReadOnly, SymbolKind::Data, &[1, 2, 3, 4]);
    define(&mut object, "pointer", Section::Data, SymbolKind::Data, &[0; 8]);
    object[Section::Zeroed].append_zeros(5000, 8);
    let reference = |offset, kind, addend| Relocation { offset, kind, symbol: table, addend };
    object[Section::Data].relocations.push(reference(0, RelocationKind::Absolute64, 2));
    object[Section::Text].relocations.push(reference(4, RelocationKind::Relative32Low, 0));
    object[Section::Text].relocations.push(reference(8, RelocationKind::Slot32Low, 0));
    let kernel = KernelMetadata { symbol: format!("{NAME}.kd"), wave_size: 64, ..KernelMetadata::default() };
    Metadata { kernels: vec![kernel], ..Metadata::default() }.write_message_pack(&mut object.metadata);
    object
}

#[test]
fn references_hold_after_loading() {
    for write in [Object::link, Object::write_relocatable] {
        let mut bytes = Vec::new();
        write(&sample(), &mut bytes).unwrap();
        let object = CodeObject::parse(&bytes).unwrap();
        assert_eq!((object.flags, object.version), (0x54c, 6));
        let kernel = object.kernel(NAME).unwrap();
        assert_eq!((kernel.code.start % 256, kernel.code.end - kernel.code.start), (0, 16));
        assert_eq!(kernel.descriptor.user_sgpr(Field::KERNARG_PTR), Some(2));
        assert_eq!(kernel.metadata.as_ref().unwrap().wave_size, 64);

        let base = 0x7000_0000_0000;
        let image = object.image_at(base).unwrap();
        let address = |name| object.symbols.iter().find(|symbol| symbol.name == name).unwrap().address;
        let stored = |at: u64| u64::from_le_bytes(*image[at as usize..].first_chunk().unwrap());
        let reached = |at: u64| at.wrapping_add_signed((stored(at) as i32).into());
        assert_eq!(stored(address("pointer")), base + address("table") + 2);
        assert_eq!(reached(kernel.code.start + 4), address("table"));
        assert_eq!(stored(reached(kernel.code.start + 8)), base + address("table"));
        assert!(image.len() as u64 >= address("pointer") + 5008);
    }
}

#[test]
fn a_linked_file_keeps_its_stored_addresses_and_slots() {
    let mut bytes = Vec::new();
    sample().link(&mut bytes).unwrap();
    let (object, layout) = Object::read(&bytes).unwrap();
    let name = |symbol: u32| object.symbols[symbol as usize].name.as_str();
    let [Relocation { offset, symbol, addend, .. }] = object[Section::Data].relocations[..] else { panic!() };
    assert_eq!((offset, name(symbol), addend), (0, "table", 2));
    let [(_, symbol)] = layout.unwrap().slots[..] else { panic!() };
    assert_eq!((name(symbol), object[Section::Zeroed].size()), ("table", 5000));
}

/// The addresses are those that lld 22 gives the relocatable form of the sample.
#[test]
fn sections_lie_where_lld_puts_them() {
    let (mut object, mut bytes) = (sample(), Vec::new());
    object.symbols.iter_mut().for_each(|symbol| symbol.visibility = Visibility::Protected);
    object.link(&mut bytes).unwrap();
    let layout = Object::read(&bytes).unwrap().1.unwrap();
    assert_eq!((layout.addresses, layout.slots[0].0), ([0x500, 0x1700, 0x3800, 0x3808], 0x27c0));
}

#[test]
fn an_undefined_symbol_is_named() {
    let mut object = sample();
    let symbol = object.add_symbol(Symbol { name: "missing".into(), ..Symbol::default() });
    object[Section::Text].relocations.push(Relocation {
        offset: 0,
        kind: RelocationKind::Relative32,
        symbol,
        addend: 0,
    });
    assert!(matches!(object.link(&mut Vec::new()), Err(Error::Undefined(name)) if name == "missing"));
}

#[test]
fn a_small_file_cannot_stand_for_a_huge_one() {
    let mut bytes = Vec::new();
    sample().link(&mut bytes).unwrap();
    // The third program header is that of the code, and its size in memory is its sixth field.
    bytes[64 + 2 * 56 + 40..][..8].copy_from_slice(&(400_u64 << 20).to_le_bytes());
    assert!(CodeObject::parse(&bytes).unwrap_err().to_string().contains("add more than 16 MiB"));
}

#[test]
fn damaged_files_are_read_or_refused() {
    for write in [Object::link, Object::write_relocatable] {
        let mut bytes = Vec::new();
        write(&sample(), &mut bytes).unwrap();
        let mut refused = 0;
        for index in 0..bytes.len() {
            assert!(CodeObject::parse(&bytes[..index]).is_err());
            bytes[index] ^= 0xa0;
            refused += usize::from(CodeObject::parse(&bytes).and_then(|object| object.image_at(0)).is_err());
            refused += usize::from(Object::read(&bytes).is_err());
            bytes[index] ^= 0xa0;
        }
        assert!(refused > 0);
    }
}
