//! Whole code objects, and their disassembly.

use wavefold_asm::{declared_target, disassemble, recover_references};
use wavefold_object::{CodeObject, Field, Object, Section};

use crate::{object, target};

pub const KERNEL: &str = include_str!("kernel.s");

fn linked(object: &Object) -> Vec<u8> {
    let mut bytes = Vec::new();
    object.link(&mut bytes).unwrap();
    bytes
}

fn text_of(file: &[u8]) -> String {
    let (mut object, layout) = Object::read(file).unwrap();
    layout.inspect(|layout| recover_references(&mut object, layout));
    disassemble(&object).unwrap()
}

#[test]
fn a_kernel_gets_its_descriptor_and_metadata() {
    assert_eq!(declared_target(KERNEL), Some(target("gfx942:xnack-")));
    let loaded = CodeObject::parse(&linked(&object("gfx942", KERNEL))).unwrap();
    assert_eq!(loaded.flags, target("gfx942:xnack-").elf_flags());
    let kernel = loaded.kernel("scale").unwrap();
    assert_eq!((kernel.code.start % 256, kernel.code.end - kernel.code.start), (0, 52));
    // Nine vector registers in granules of 8, and 32 + 6 scalar ones.
    let fields =
        [Field::LDS_BYTES, Field::USER_SGPR_COUNT, Field::VGPR_GRANULES, Field::SGPR_GRANULES, Field::ACCUM_OFFSET];
    assert_eq!(fields.map(|field| kernel.descriptor.get(field)), [1024, 2, 1, 4, 2]);
    let argument = &kernel.metadata.as_ref().unwrap().args[0];
    assert_eq!((&*argument.name, &*argument.type_name), ("n", "a;b: \"c\" // d"));
}

#[test]
fn disassembly_assembles_to_the_same_image() {
    let original = object("gfx942", KERNEL);
    let mut relocatable = Vec::new();
    original.write_relocatable(&mut relocatable).unwrap();
    // The tables before the first section may list the symbols in another order.
    let start = Object::read(&linked(&original)).unwrap().1.unwrap().addresses[Section::ReadOnly as usize] as usize;
    let image = |object: &Object| CodeObject::parse(&linked(object)).unwrap().image_at(0).unwrap().split_off(start);
    for file in [linked(&original), relocatable] {
        let text = text_of(&file);
        for wanted in [
            "table@rel32@lo+8",
            "\"odd name\"@gotpcrel32@hi+12",
            "s_cbranch_scc1 .LBB0",
            ".amdhsa_kernel scale",
            ".quad table+4",
        ] {
            assert!(text.contains(wanted), "{wanted}\n{text}");
        }
        assert!(image(&object("gfx942", &text)) == image(&original), "{text}");
    }
}

#[test]
fn disassembly_names_the_features_that_it_needs() {
    let source = "k: v_cmp_eq_u32 vcc, v0, v1\nv_mov_b16 v1.h, v2.l\n.rodata\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 3\n.end_amdhsa_kernel";
    let original = object("gfx1201 +wavefrontsize64,+real-true16", source);
    let again = object("gfx1201", &disassemble(&original).unwrap());
    for section in [Section::Text, Section::ReadOnly] {
        assert_eq!(again[section].bytes, original[section].bytes);
    }
}

#[test]
fn a_symbol_name_stays_a_name() {
    for name in ["v1", "vcc", "off", "a\\nb: s_trap 2", "\\\"; x", "7", "é", ".", ".LBB0"] {
        let original = object("gfx942", &format!("\"{name}\": s_mov_b32 s0, \"{name}\"@abs32@lo\ns_branch -1"));
        let again = object("gfx942", &disassemble(&original).unwrap());
        assert_eq!(again.symbols[0].name, original.symbols[0].name);
        assert_eq!((again[Section::Text].bytes.len(), again[Section::Text].relocations.len()), (12, 1));
    }
}

#[test]
fn metadata_that_yaml_cannot_hold_is_refused() {
    let text = format!(".amdgpu_metadata\n{}: 1\n.end_amdgpu_metadata", "é".repeat(200));
    assert!(disassemble(&object("gfx942", &text)).unwrap_err().contains("a key is too long"));
}
